import { describe, expect, test } from "@jest/globals";
import { MemoryStore } from "varve";
import { failureOf, FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";
import {
  ALL,
  DAY,
  drain,
  FORMATS,
  HOUR,
  idsOf,
  NOW,
  pass,
  pathsOf,
  putFile,
  WRITERS_NAME,
} from "./support.js";
import { replacedTable, rows, SCHEMA, VECTORS } from "./support.js";

const DATA = /^(?!_delta_log|_change_data).*\.parquet$/;

describe.each(FLAVOURS)("vacuum on %s", (_, flavour) => {
  test("keeps everything inside retention, and only the live files after it", async () => {
    const table = await replacedTable(flavour);
    expect(await table.vacuum()).toMatchObject({ version: 3, filesDeleted: 0, bytesDeleted: 0 });
    expect(await idsOf(table, { version: 1 })).toEqual([1]);

    pass(8 * DAY);
    const result = await table.vacuum();
    expect(result.filesDeleted).toBeGreaterThanOrEqual(2);
    expect(await pathsOf(table, DATA)).toEqual((await table.files()).map(({ path }) => path));
    expect(await idsOf(await table.reopen())).toEqual([3]);
    expect(await table.vacuum()).toMatchObject({ filesDeleted: 0, logFilesDeleted: 0 });
  });

  test("live deletes survive, however old, and no deleted row returns", async () => {
    const table = await memoryTable({ schema: SCHEMA, ...flavour });
    await table.append(rows(1, 2, 3, 4));
    await table.delete({ where: "id = 1" });
    await table.delete({ where: "id = 2" });
    pass(40 * DAY);
    await table.vacuum();
    await table.vacuum(ALL);
    const reopened = await table.reopen();
    expect(await idsOf(reopened)).toEqual([3, 4]);
    expect((await reopened.verify({ deep: true })).faults).toEqual([]);
    expect((await pathsOf(table, /deletion_vector|-positions/)).length).toBeLessThan(2);
  });

  test("a partition value that needs escaping is really deleted", async () => {
    const values = ["a b", "a%20b", "a+b", "é", "/a", "..", "a=b", null];
    const table = await memoryTable({
      schema: "id int, _p string",
      partitionBy: ["_p"],
      ...flavour,
    });
    await table.append(values.map((_p, id) => ({ id, _p })));
    const replacement = values.map((_p, id) => ({ id: id + 10, _p }));
    await table.overwrite(replacement);
    const live = (await table.files()).map(({ path }) => path).sort();
    await putFile(table, live[0].replace(/[^/]+$/, WRITERS_NAME));
    pass(2 * DAY);
    await table.vacuum(NOW);
    expect(await pathsOf(table, DATA)).toEqual(live);
    expect(await rowsOf(await table.reopen())).toEqual(replacement);
  });
});

describe.each(FORMATS)("vacuum on %s", (_, format) => {
  test("refuses a short retention, and a mistyped option, and deletes nothing", async () => {
    const table = await replacedTable(format);
    const before = await pathsOf(table);
    const error = await failureOf(table.vacuum({ retainMs: HOUR }));
    expect(error.code).toBe("RETENTION_TOO_SHORT");
    expect(error.message).toMatch(/1 hour is below the table's [57] days.*--allow-short-retention/);
    expect((await failureOf(table.vacuum({ retainLogMs: 0 }))).code).toBe("RETENTION_TOO_SHORT");
    for (const options of [
      { ...NOW, dryrun: true },
      { ...NOW, dryRun: "true" },
      { retainMs: 0, allowShortRetention: "false" },
      { ...NOW, retainMs: -1 },
      { ...NOW, retainMs: NaN },
      { ...NOW, minVersions: 0 },
    ]) {
      expect((await failureOf(table.vacuum(options))).code).toBe("INVALID_ARGUMENT");
    }
    const readOnly = await table.reopen({ readOnly: true });
    expect((await failureOf(readOnly.vacuum(NOW))).code).toBe("READ_ONLY");
    expect(await pathsOf(table)).toEqual(before);
  });

  test("a dry run writes nothing, and lists exactly what a real one deletes", async () => {
    const table = await replacedTable(format);
    const before = await pathsOf(table);
    const readOnly = await table.reopen({ readOnly: true });
    table.storage.inject("fail-before", ({ method }) => /put|delete/.test(method));
    const { files, ...dry } = await readOnly.vacuum({ ...ALL, dryRun: true });
    table.storage.heal();
    expect(await pathsOf(table)).toEqual(before);

    const phases = new Set();
    const real = await table.vacuum({ ...ALL, onProgress: ({ phase }) => phases.add(phase) });
    expect(real).toEqual({ ...dry, dryRun: false });
    const after = await pathsOf(table);
    expect(before.filter((path) => !after.includes(path))).toEqual(files.map((f) => f.path).sort());
    expect([...phases]).toEqual(["listing", "deleting"]);
  });

  test("a file in flight survives any retention, and can then be committed", async () => {
    const table = await replacedTable(format);
    const staged = await table.stage(rows(9));
    pass(22 * HOUR);
    expect(await table.vacuum(ALL)).toMatchObject({ recentOrphans: 1 });
    await table.commitStaged(staged);
    expect(await idsOf(await table.reopen())).toEqual([3, 9]);
  });

  test("a file too old to commit is deleted, once it is past retention too", async () => {
    const table = await replacedTable(format, 1);
    const staged = await table.stage(rows(9));
    pass(25 * HOUR);
    expect(await table.vacuum()).toMatchObject({ filesDeleted: 0, recentOrphans: 1 });
    expect(await table.vacuum(NOW)).toMatchObject({ filesDeleted: 1, recentOrphans: 0 });
    expect((await failureOf(table.commitStaged(staged))).code).toBe("STAGED_FILES_EXPIRED");
  });

  test("a tag holds its files, is reported, and releases them when dropped", async () => {
    const table = await replacedTable(format);
    await table.createTag("audit", { version: 1 });
    const [{ size }] = await (await table.snapshot({ version: 1 })).files();
    const { held } = await table.vacuum(NOW);
    expect(held).toMatchObject([{ kind: "tag", name: "audit", version: 1 }]);
    expect(held[0].bytes).toBeGreaterThanOrEqual(size);
    expect(await idsOf(await table.reopen(), { ref: "audit" })).toEqual([1]);
    expect(await pathsOf(table, DATA)).toHaveLength(2);

    await table.dropTag("audit");
    expect(await table.vacuum(NOW)).toMatchObject({ held: [], bytesDeleted: held[0].bytes });
  });

  test("a consumer keeps what it has not read, and no more once it has", async () => {
    const table = await replacedTable(format, 2);
    await drain(table, "index", { fromVersion: 1 });
    await table.overwrite(rows(3, 4));
    await table.delete({ where: "id = 4" });
    await table.overwrite(rows(5));
    pass(60 * DAY);
    const { held } = await table.vacuum(ALL);
    expect(held).toMatchObject([{ kind: "consumer", name: "index", version: 2 }]);
    expect((await drain(await table.reopen(), "index")).sort()).toEqual([
      "delete 2",
      "delete 3",
      "delete 4",
      "insert 3",
      "insert 4",
      "insert 5",
    ]);
    expect((await table.vacuum(ALL)).held).toEqual([]);
    expect(await pathsOf(table, /^(?!_delta_log).*\.(parquet|bin)$/)).toHaveLength(1);
  });

  test("an unprotected consumer counts when vacuum is given its positions", async () => {
    const table = await replacedTable(format, 1);
    const positions = new MemoryStore();
    const reader = await table.reopen({ readOnly: true });
    await drain(reader, "outside", { fromVersion: 1, positions, allowUnprotected: true });
    await table.overwrite(rows(2));
    await table.overwrite(rows(3));
    expect((await table.vacuum({ ...ALL, positions })).held).toMatchObject([{ name: "outside" }]);
    expect(await drain(table, "outside", { positions })).toHaveLength(4);
  });

  test("changes that were vacuumed are an error that says where to resume", async () => {
    const table = await replacedTable(format);
    await table.vacuum(NOW);
    await table.append(rows(4));
    const reopened = await table.reopen();
    const error = await failureOf(reopened.changes({ fromVersion: 1 }).toArray());
    expect(error.code).toBe("CHANGES_EXPIRED");
    const resumed = await reopened.changes({ fromVersion: error.details.resumeFrom }).toArray();
    expect(resumed.at(-1)).toMatchObject({ id: 4, _commit_version: 4n });
  });

  test("minVersions keeps that many versions readable", async () => {
    const table = await replacedTable(format, 5);
    await table.vacuum({ ...ALL, minVersions: 3 });
    const reopened = await table.reopen();
    expect((await reopened.history()).map(({ version }) => version)).toEqual([5, 4, 3]);
    expect(await idsOf(reopened, { version: 3 })).toEqual([3]);
    expect((await failureOf(reopened.snapshot({ version: 2 }))).code).toBe("VERSION_NOT_FOUND");
  });

  test("an abort reports the work done, and the next run finishes it", async () => {
    const table = await replacedTable(format);
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === "deleting" && controller.abort();
    const error = await failureOf(table.vacuum({ ...ALL, signal: controller.signal, onProgress }));
    expect(error.code).toBe("ABORTED");
    expect(error.details.completed.filesDeleted).toBeGreaterThanOrEqual(2);
    expect(await pathsOf(table, /leases/)).toEqual([]);
    expect((await table.vacuum(ALL)).logFilesDeleted).toBeGreaterThan(0);
    expect(await idsOf(await table.reopen())).toEqual([3]);
  });

  test("a failure at any storage call leaves the table and its tag whole", async () => {
    for (let nth = 1, failed = true; failed; nth++) {
      const table = await replacedTable(format);
      await table.createTag("kept", { version: 2 });
      const cold = await table.reopen();
      table.storage.inject(nth % 2 ? "fail-after" : "fail-before", {}, { nth });
      await cold.vacuum(ALL).catch((error) => expect(error.code).toBe("STORAGE_UNAVAILABLE"));
      failed = table.storage.injected.length > 0;
      table.storage.heal();
      const reopened = await table.reopen();
      expect([await idsOf(reopened), await idsOf(reopened, { ref: "kept" })]).toEqual([[3], [2]]);
      pass(2 * DAY);
      await reopened.vacuum(ALL);
      expect(await pathsOf(table, DATA)).toHaveLength(2);
      expect(await pathsOf(table, /leases/)).toEqual([]);
    }
  });
});

test("change files and replaced vectors stay for as long as their commit is retained", async () => {
  const properties = { ...VECTORS, "delta.enableChangeDataFeed": "true" };
  const table = await memoryTable({ schema: SCHEMA, properties });
  await table.append(rows(1, 2, 3));
  await table.update({ set: { name: "old" }, where: "id = 1" });
  pass(6 * DAY);
  await table.update({ set: { name: "new" }, where: "id = 2" });
  pass(2 * DAY);
  const { files } = await table.vacuum({ dryRun: true });
  expect(files).toMatchObject([{ path: expect.stringMatching(/^_change_data/) }]);
  await table.vacuum();
  expect(await table.changes({ fromVersion: 3 }).toArray()).toHaveLength(2);
  expect(await idsOf(table, { version: 2 })).toEqual([1, 2, 3]);
});
