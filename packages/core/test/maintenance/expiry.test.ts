import { describe, expect, test } from "@jest/globals";
import { failureOf } from "../support/tables.js";
import {
  ALL,
  DAY,
  drain,
  HOUR,
  idsOf,
  NOW,
  pass,
  pathsOf,
  putFile,
  replacedTable,
  rows,
} from "./support.js";

const versionsOf = async (table) => (await (await table.reopen()).history()).map((c) => c.version);
const logPath = (version, rest) => `_delta_log/${String(version).padStart(20, "0")}.${rest}`;
const textOf = async (table, path) =>
  Buffer.from((await table.storage.get(`table/${path}`)).bytes).toString();

describe("the Delta log", () => {
  test("the oldest retained version loads, although the only checkpoint was later", async () => {
    const table = await replacedTable({}, 0);
    for (let id = 1; id <= 9; id++) {
      await table.append(rows(id));
      if (id === 5) pass(31 * DAY);
    }
    await table.checkpoint();
    expect(await table.vacuum()).toMatchObject({ versionsExpired: 5, logFilesDeleted: 10 });
    expect(await versionsOf(table)).toEqual([9, 8, 7, 6, 5]);
    expect(await idsOf(await table.reopen(), { version: 5 })).toEqual([1, 2, 3, 4, 5]);
    expect(JSON.parse(await textOf(table, "_delta_log/_last_checkpoint")).version).toBe(9);
  });

  test("goes one file at a time, oldest first, after the data files", async () => {
    const table = await replacedTable({ properties: { "delta.checkpointInterval": "2" } }, 5);
    const calls = [];
    const isOfTable = ({ method, path }) => method === "delete" && !path.includes("leases");
    table.storage.before(isOfTable, ({ paths }) => calls.push(paths), { times: Infinity });
    await table.vacuum(ALL);
    expect(calls[0]).toHaveLength(4);
    const checkpointOf = (version) =>
      version === 2 || version === 4 ? ["checkpoint.parquet"] : [];
    const names = [0, 1, 2, 3, 4].flatMap((version) =>
      [...checkpointOf(version), "crc", "json"].map((suffix) => `${version} ${suffix}`),
    );
    expect(calls.slice(1)).toEqual(names.map((name) => [`table/${logPath(...name.split(" "))}`]));
  });

  test("keeps txn versions, and the files of tombstones that outlive their commits", async () => {
    const table = await replacedTable({
      properties: { "delta.logRetentionDuration": "interval 1 hour" },
    });
    await table.append(rows(4), { txn: { appId: "app", version: 7n } });
    await table.append(rows(5));
    pass(2 * DAY);
    expect(await table.vacuum()).toMatchObject({ filesDeleted: 0, versionsExpired: 5 });
    const reopened = await table.reopen();
    expect(await reopened.txnVersion("app")).toBe(7n);
    expect((await reopened.vacuum()).filesDeleted).toBe(0);
    pass(6 * DAY);
    expect((await reopened.vacuum()).filesDeleted).toBe(2);
  });

  test("a tag holds the log from its version on", async () => {
    const table = await replacedTable({}, 4);
    await table.createTag("old", { version: 2 });
    expect((await table.vacuum(ALL)).held).toMatchObject([{ name: "old", files: 5 }]);
    expect(await versionsOf(table)).toEqual([4, 3, 2]);
  });

  test.each([
    [{ "delta.enableExpiredLogCleanup": "false" }, [3, 2, 1, 0]],
    [{ "varve.vacuum.minVersions": "2" }, [3, 2]],
    [{ "delta.logRetentionDuration": "interval 100 days" }, [3, 2, 1, 0]],
    [{ "delta.enableInCommitTimestamps": "true" }, [3]],
    [{ "delta.checkpointPolicy": "v2" }, [3]],
  ])("follows %j", async (properties, left) => {
    const table = await replacedTable({ properties });
    pass(40 * DAY);
    await table.vacuum();
    expect(await versionsOf(table)).toEqual(left);
    expect(await idsOf(await table.reopen(), { version: 3 })).toEqual([3]);
  });

  test("a mistyped least number of versions is refused", async () => {
    const table = await replacedTable({ properties: { "varve.vacuum.minVersions": "ten" } });
    expect((await failureOf(table.vacuum(ALL))).message).toContain("varve.vacuum.minVersions");
  });

  test("nothing is deleted beneath a checkpoint that cannot be read", async () => {
    const table = await replacedTable({});
    await putFile(table, logPath(2, "checkpoint.parquet"), "torn");
    await table.checkpoint();
    const before = await pathsOf(table);
    expect((await failureOf(table.vacuum({ ...ALL, minVersions: 2 }))).code).toBe("CORRUPT_LOG");
    expect(await pathsOf(table)).toEqual(before);
  });

  test("a sidecar goes once it is a day old and no retained checkpoint uses it", async () => {
    const table = await replacedTable({ properties: { "delta.checkpointPolicy": "v2" } });
    await table.checkpoint();
    const { bytes } = await table.storage.get(`table/${logPath(3, "checkpoint.parquet")}`);
    await table.storage.delete([`table/${logPath(3, "checkpoint.parquet")}`]);
    for (const name of ["used", "unused"])
      await table.storage.put(`table/_delta_log/_sidecars/${name}.parquet`, bytes);
    const head = (await textOf(table, logPath(0, "json")))
      .split("\n")
      .filter((line) => /^{"(protocol|metaData)/.test(line));
    const own = [
      { checkpointMetadata: { version: 3 } },
      { sidecar: { path: "used.parquet", sizeInBytes: bytes.length } },
    ];
    const name = "checkpoint.00000000-0000-4000-8000-000000000000.json";
    await putFile(
      table,
      logPath(3, name),
      [...head, ...own.map((each) => JSON.stringify(each))].join("\n"),
    );
    pass(2 * DAY);
    await putFile(table, "_delta_log/_sidecars/young.parquet");
    await (await table.reopen()).vacuum(ALL);
    expect(await pathsOf(table, /_sidecars/)).toEqual(
      ["used", "young"].map((each) => `_delta_log/_sidecars/${each}.parquet`),
    );
    expect(await idsOf(await table.reopen())).toEqual([3]);
  });
});

describe.each([1, 2])("Iceberg V%d snapshots", (formatVersion) => {
  const iceberg = (properties = {}) => ({ format: "iceberg", formatVersion, properties });

  /** Rewrites the current metadata file, as text, so that its long ids stay exact. */
  async function editMetadata(table, edit) {
    const path = `metadata/v${await textOf(table, "metadata/version-hint.text")}.metadata.json`;
    await putFile(table, path, edit(await textOf(table, path)));
    return table.reopen();
  }

  test("expire by the table's age and count, and keep their version numbers", async () => {
    const table = await replacedTable(
      iceberg({
        "history.expire.max-snapshot-age-ms": String(HOUR),
        "history.expire.min-snapshots-to-keep": "2",
      }),
      4,
    );
    pass(2 * HOUR);
    expect((await table.vacuum()).versionsExpired).toBe(2);
    expect(await versionsOf(table)).toEqual([4, 3]);
    for (const id of [5, 6, 7]) await table.append(rows(id));
    await table.vacuum();
    expect(await versionsOf(table)).toEqual([7, 6, 5, 4]);
    expect(await pathsOf(table, /snap-/)).toHaveLength(4);
    expect(await idsOf(await table.reopen())).toEqual([4, 5, 6, 7]);
  });

  test("a branch keeps its head, and a rolled-back snapshot expires by its age", async () => {
    const table = await replacedTable(iceberg(), 2);
    await table.createBranch("work");
    await (await table.reopen({ branch: "work" })).overwrite(rows(3));
    await table.restore({ version: 1 });
    await table.vacuum();
    expect(await idsOf(table, { version: 2 })).toEqual([2]);
    pass(6 * DAY);
    expect(await table.vacuum()).toMatchObject({
      versionsExpired: 1,
      held: [{ kind: "branch", name: "work" }],
    });
    const reopened = await table.reopen();
    expect([await idsOf(reopened), await idsOf(reopened, { ref: "work" })]).toEqual([[1], [3]]);
  });

  test("a consumer keeps the parent of its first commit, although versions lie between", async () => {
    const table = await replacedTable(iceberg(), 2);
    await table.restore({ version: 1 });
    await table.overwrite(rows(3));
    const crash = () => Promise.reject(new Error("crash"));
    await failureOf(table.consume("c", crash, { fromVersion: 3, follow: false }));
    await table.vacuum(NOW);
    expect((await drain(await table.reopen(), "c")).sort()).toEqual(["delete 1", "insert 3"]);
  });

  test("a tag that another engine gave a lifetime expires with it", async () => {
    const created = await replacedTable(iceberg());
    await created.createTag("weekly", { version: 1 });
    const table = await editMetadata(created, (text) =>
      text.replace('"type":"tag"', `$&,"max-ref-age-ms":${7 * DAY}`),
    );
    pass(6 * DAY);
    await table.vacuum();
    expect(await idsOf(table, { ref: "weekly" })).toEqual([1]);
    pass(2 * DAY);
    await table.vacuum();
    expect(await table.refs()).toMatchObject([{ name: "main" }]);
    expect(await pathsOf(created, /parquet$/)).toHaveLength(1);
  });

  test("statistics files go with their snapshot", async () => {
    const created = await replacedTable(iceberg(), 2);
    const entries = [];
    for (const { version, snapshotId } of await created.history()) {
      await putFile(created, `metadata/${version}.stats`);
      entries.push(
        `{"snapshot-id":${snapshotId},"statistics-path":"${created.url}/metadata/${version}.stats"}`,
      );
    }
    const table = await editMetadata(created, (text) =>
      text.replace(/}\s*$/, `,"statistics":[${entries}]}`),
    );
    pass(6 * DAY);
    await table.vacuum();
    await table.vacuum();
    expect(await pathsOf(created, /\.stats$/)).toEqual(["metadata/2.stats"]);
  });

  test("metadata files go once they have left the log", async () => {
    const table = await replacedTable(
      iceberg({
        "write.metadata.delete-after-commit.enabled": "false",
        "write.metadata.previous-versions-max": "1",
      }),
    );
    expect((await table.vacuum()).logFilesDeleted).toBe(0);
    await table.vacuum(NOW);
    expect(await pathsOf(table, /metadata\.json/)).toEqual(
      [3, 4, 5].map((n) => `metadata/v${n}.metadata.json`),
    );
    expect((await (await table.reopen()).append(rows(4))).version).toBe(4);
  });
});
