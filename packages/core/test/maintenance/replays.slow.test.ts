import { describe, expect, test } from "@jest/globals";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf, FLAVOURS, memoryTable } from "../support/tables.js";
import {
  ALL,
  commitActions,
  idsOf,
  pathsOf,
  putFile,
  removeAction,
  replacedTable,
  rows,
  SCHEMA,
} from "./support.js";

const txn = (version, appId = "app") => ({ txn: { appId, version } });

/** Versions 1 to 3 add the rows 1 to 3, each with its id as the txn version. */
async function loadedTable(options) {
  const table = await memoryTable({ schema: SCHEMA, ...options }, new FaultyStore());
  for (const id of [1, 2, 3]) await table.append(rows(id), txn(id));
  return table;
}

async function replayAll(table) {
  const landed = [];
  for (const id of [1, 2, 3])
    if ((await table.append(rows(id), txn(id))).committed) landed.push(id);
  expect(await idsOf(table)).toEqual([1, 2, 3]);
  return landed;
}

describe.each(FLAVOURS)("on %s", (_, flavour) => {
  test.each([
    ["an append", (table) => table.append(rows(9)), [3, 9]],
    ["a delete", (table) => table.delete({ where: "id = 3" }), []],
    ["another restore", (table) => table.restore({ version: 2 }), [2]],
  ])("a restore does not undo %s that lands while it runs", async (_, write, ids) => {
    for (const moment of ["putIfAbsent", { method: "put", path: "leases" }]) {
      const table = await replacedTable(flavour);
      const competitor = await table.reopen();
      table.storage.before(moment, () => write(competitor));
      expect((await failureOf(table.restore({ version: 1 }))).code).toBe("COMMIT_CONFLICT");
      expect(await idsOf(await table.reopen())).toEqual(ids);
    }
  });

  test.each([0, 1])("the writes that a restore to %d undid land again, once", async (version) => {
    const table = await loadedTable(flavour);
    await table.restore({ version });
    await table.vacuum(ALL);
    const reopened = await table.reopen();
    expect(await reopened.txnVersion("app")).toBe(version ? 1n : undefined);
    expect(await replayAll(reopened)).toEqual([1, 2, 3].slice(version));
    expect(await replayAll(table)).toEqual([]);
  });

  test("undoing a restore brings the txn versions back", async () => {
    const table = await loadedTable(flavour);
    await table.restore({ version: 1 });
    await table.restore({ version: 3 });
    expect(await replayAll(table)).toEqual([]);
  });

  test("a tag keeps its txn versions when the history after it expires", async () => {
    const table = await loadedTable(flavour);
    await table.createTag("first", { version: 1 });
    await table.append(rows(4), txn(1, "__proto__"));
    await table.append(rows(5));
    await table.vacuum(ALL);
    await table.restore({ ref: "first" });
    expect(await table.txnVersion("__proto__")).toBeUndefined();
    expect(await replayAll(table)).toEqual([2, 3]);
  });

  test("a restore that changes only txn versions is committed", async () => {
    const table = await loadedTable(flavour);
    await table.append([], txn(4));
    expect((await table.restore({ version: 3 })).committed).toBe(true);
    expect(await table.txnVersion("app")).toBe(3n);
  });

  test("a buffered writer stops at a restore instead of leaving a gap", async () => {
    const table = await loadedTable(flavour);
    const writer = table.writer({ maxDelayMs: 0 });
    await writer.writeDurably(rows(4), txn(4));
    await table.restore({ version: 1 });
    expect((await failureOf(writer.writeDurably(rows(5), txn(5)))).code).toBe("TXN_MISMATCH");
  });

  test("an append conflicts with changes to what its snapshot's scans read", async () => {
    const table = await loadedTable(flavour);
    const appendAfter = async (where, write) => {
      const basedOn = await table.snapshot();
      if (where) await basedOn.scan({ where }).count();
      await write();
      return table.append(rows(100), { basedOn }).then(
        () => "landed",
        ({ code }) => code,
      );
    };
    expect(await appendAfter("id = 7", () => table.append(rows(7)))).toBe("COMMIT_CONFLICT");
    expect(await appendAfter("id = 1", () => table.delete({ where: "id = 1" }))).toBe(
      "COMMIT_CONFLICT",
    );
    expect(await appendAfter(undefined, () => table.append(rows(8)))).toBe("COMMIT_CONFLICT");
    expect(await appendAfter("id = 2", () => table.append(rows(9)))).toBe("landed");
    expect(await appendAfter(undefined, () => undefined)).toBe("landed");
    expect(await idsOf(table)).toEqual([2, 3, 7, 8, 9, 100, 100]);
  });

  test("any write conflicts with changes to what its snapshot's scans read", async () => {
    const table = await loadedTable(flavour);
    const basedOn = await table.snapshot();
    await basedOn.scan({ where: "id = 1" }).toArray();
    await table.delete({ where: "id = 1" });
    for (const write of [
      () => table.delete({ where: "id = 2", basedOn }),
      () => table.transaction((writes) => writes.append(rows(9)), { basedOn }),
      async () => table.commitStaged(await table.stage(rows(9)), { basedOn }),
    ]) {
      expect((await failureOf(write())).code).toBe("COMMIT_CONFLICT");
    }
    expect(await idsOf(table)).toEqual([2, 3]);
  });
});

test("a replay that another engine's Delta restore undid is refused, with the reason", async () => {
  const table = await loadedTable({});
  const kept = (await (await table.snapshot({ version: 1 })).files())[0].path;
  const undone = (await table.files()).filter(({ path }) => path !== kept);
  const commitInfo = { operation: "RESTORE", operationParameters: { version: 1 } };
  await commitActions(table, 4, { commitInfo }, ...undone.map(({ path }) => removeAction(path)));
  expect((await table.append(rows(1), txn(1))).committed).toBe(false);
  const { code, message } = await failureOf(table.append(rows(2), txn(2)));
  expect([code, message]).toEqual([
    "TXN_MISMATCH",
    expect.stringContaining("restore to version 1"),
  ]);
  await table.restore({ version: 1 });
  expect(await replayAll(table)).toEqual([2, 3]);
});

describe.each([1, 2])("on Iceberg V%d", (formatVersion) => {
  async function branched() {
    const table = await memoryTable(
      { schema: SCHEMA, format: "iceberg", formatVersion },
      new FaultyStore(),
    );
    await table.append(rows(1), txn(1));
    await table.createBranch("audit");
    const branch = await table.reopen({ branch: "audit" });
    for (const id of [2, 3]) await branch.append(rows(id), txn(id));
    return { table, branch };
  }

  /** Commits the next metadata file as another engine would. Snapshot ids are handled as text. */
  async function editMetadata(table, edit) {
    const next = (await pathsOf(table, /metadata\.json$/)).length + 1;
    const { bytes } = await table.storage.get(`table/metadata/v${next - 1}.metadata.json`);
    const metadata = JSON.parse(
      Buffer.from(bytes)
        .toString()
        .replace(/(snapshot-id":\s*)(\d+)/g, '$1"#$2"'),
    );
    edit(metadata);
    await putFile(
      table,
      `metadata/v${next}.metadata.json`,
      JSON.stringify(metadata).replace(/"#(\d+)"/g, "$1"),
    );
  }

  const moveMain = (index) => (metadata) => {
    const id = metadata.snapshots[index]["snapshot-id"];
    metadata["current-snapshot-id"] = metadata.refs.main["snapshot-id"] = id;
  };

  test("the writes of a dropped branch land again", async () => {
    const { table } = await branched();
    await table.dropBranch("audit");
    await table.vacuum(ALL);
    expect(await replayAll(table)).toEqual([2, 3]);
  });

  test("a branch keeps its txn versions through expiry, and a fast-forward hands them on", async () => {
    const { table, branch } = await branched();
    await table.fastForward("main", "audit");
    await branch.append(rows(4), txn(4));
    await branch.append(rows(5));
    await table.vacuum(ALL);
    expect([await table.txnVersion("app"), await branch.txnVersion("app")]).toEqual([3n, 4n]);
    await table.dropBranch("audit");
    expect(await replayAll(table)).toEqual([]);
  });

  test("a branch that takes a write while it is dropped is kept", async () => {
    const { table, branch } = await branched();
    table.storage.before("putIfAbsent", () => branch.append(rows(4)));
    expect((await failureOf(table.dropBranch("audit"))).code).toBe("COMMIT_CONFLICT");
    expect(await idsOf(branch)).toEqual([1, 2, 3, 4]);
  });

  test("txn versions follow another engine's rollback", async () => {
    const table = await loadedTable({ format: "iceberg", formatVersion });
    await editMetadata(table, moveMain(0));
    await table.vacuum(ALL);
    expect(await replayAll(table)).toEqual([2, 3]);
  });

  test("txn versions follow another engine's fast-forward", async () => {
    const { table } = await branched();
    await editMetadata(table, moveMain(2));
    expect(await replayAll(table)).toEqual([]);
  });

  test("txn versions that are stored as properties alone hold on every branch", async () => {
    const table = await replacedTable({ format: "iceberg", formatVersion }, 1);
    await editMetadata(table, ({ properties, refs }) => {
      properties["varve.txn.app"] = "7";
      refs.audit = refs.main;
    });
    await table.append(rows(2), txn(8));
    const branch = await table.reopen({ branch: "audit" });
    expect([await table.txnVersion("app"), await branch.txnVersion("app")]).toEqual([8n, 7n]);
  });
});
