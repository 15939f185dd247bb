import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import {
  addAction,
  ALL,
  commitActions,
  DAY,
  idsOf,
  NOW,
  pass,
  pathsOf,
} from "../maintenance/support.js";
import { putFile, replacedTable, rows, SCHEMA, VECTORS } from "../maintenance/support.js";
import { seededRandom } from "../support/random.js";
import { diskTable, failureOf, memoryTable, rowsOf, temporaryFolder } from "../support/tables.js";

const ON_COMMIT = { "varve.publish.iceberg": "true" };
const MAPPED = { "delta.columnMapping.mode": "name" };
const SIDE_COMMIT = { method: "putIfAbsent", path: "_varve/iceberg/metadata/v" };

const sideOf = ({ url, storage }) => Table.open(`${url}/_varve/iceberg`, { storage });
const newTable = (options) => memoryTable({ schema: SCHEMA, ...options }, new FaultyStore());

async function expectSameRows(table, options) {
  expect(await rowsOf(await sideOf(table), options)).toEqual(await rowsOf(table, options));
}

async function publishAndCompare(table) {
  const result = await table.publish();
  await expectSameRows(table);
  return result;
}

describe("publish", () => {
  test("copies nothing, changes no Delta file, and does nothing the second time", async () => {
    const table = await newTable({ rows: rows(1, 2) });
    const before = await pathsOf(table);
    expect(await table.publish({ dryRun: true })).toMatchObject({
      published: false,
      metrics: { filesAdded: 1 },
    });
    expect(await pathsOf(table)).toEqual(before);

    const result = await publishAndCompare(table);
    expect(result).toMatchObject({
      version: 0,
      published: true,
      location: `${table.url}/_varve/iceberg`,
    });
    expect(await pathsOf(table, /^(?!_varve\/iceberg\/metadata\/)/)).toEqual(before);
    expect(await table.publish()).toMatchObject({
      published: false,
      snapshotId: result.snapshotId,
    });
    expect((await table.reopen()).format).toBe("delta");
  });

  test("its Iceberg side refuses every change", async () => {
    const table = await newTable({ rows: rows(1) });
    await table.publish();
    const side = await sideOf(table);
    expect((await side.describe()).properties["gc.enabled"]).toBe("false");
    for (const change of [
      () => side.append(rows(2)),
      () => side.vacuum(NOW),
      () => side.createTag("a"),
      () => side.restore({ version: 1 }),
      () => side.alter({ properties: { "gc.enabled": "true" } }),
    ]) {
      expect((await failureOf(change())).code).toBe("READ_ONLY");
    }
    expect((await failureOf(side.publish())).code).toBe("UNSUPPORTED_FEATURE");
  });

  test("is incremental: it opens only new files, and converts only new vectors", async () => {
    const table = await newTable({ rows: rows(1, 2, 3), properties: VECTORS });
    await table.delete({ where: "id = 1" });
    expect((await publishAndCompare(table)).metrics).toEqual({
      filesAdded: 1,
      filesRemoved: 0,
      deleteFilesAdded: 1,
    });
    const old = await pathsOf(table, /^part-|^deletion_vector/);
    await table.append(rows(4));
    const cold = await table.reopen();
    table.storage.inject("fail-before", ({ path }) => old.some((name) => path.endsWith(name)));
    expect((await cold.publish()).metrics).toEqual({
      filesAdded: 1,
      filesRemoved: 0,
      deleteFilesAdded: 0,
    });
    table.storage.heal();
    await table.delete({ where: "id = 2" });
    expect((await publishAndCompare(table)).metrics).toEqual({
      filesAdded: 0,
      filesRemoved: 0,
      deleteFilesAdded: 1,
    });
    expect(
      (await (await sideOf(table)).files()).map(({ deleteFiles }) => deleteFiles).sort(),
    ).toEqual([0, 1]);
  });

  test.each([1, 2, 3])("follows random operations, seed %d", async (seed) => {
    const random = seededRandom(seed);
    const properties = { ...(seed > 1 && VECTORS), ...(seed === 3 && MAPPED) };
    const table = await newTable({ schema: "id int, p string", partitionBy: ["p"], properties });
    let next = 0;
    const fresh = () =>
      Array.from({ length: 6 }, () => ({ id: next++, p: random.pick(["a b", "é%", null]) }));
    const steps = [
      () => table.append(fresh()),
      () => table.append(fresh()),
      () => table.delete({ where: `id % 5 = ${random.below(5)}` }),
      () => table.update({ set: { p: "a b" }, where: `id % 7 = ${random.below(7)}` }),
      () => table.optimize(),
      async () => table.restore({ version: random.below((await table.snapshot()).version + 1) }),
    ];
    for (let step = 0; step < 30; step++) {
      await random.pick(steps)();
      if (random.below(3) > 0) await publishAndCompare(table);
    }
    await table.vacuum(ALL);
    await publishAndCompare(table);
    expect((await (await sideOf(table)).verify({ deep: true })).faults).toEqual([]);
  });

  test("bounds never hide a row", async () => {
    const schema =
      "id int, s string, f double, t timestamp, b byte, n struct<a: long>, l array<int>, m map<string, int>";
    const table = await newTable({ schema });
    const long = "x".repeat(100);
    await table.append([
      { id: 1, s: `${long}b`, f: 1, t: "2026-01-01T00:00:00.000902Z", b: 1, n: { a: 5 }, l: [1] },
    ]);
    await table.append([
      { id: 2, s: "\u{10ffff}".repeat(50), f: NaN, m: { a: 1 } },
      { id: 3, f: 2, n: { a: null } },
    ]);
    await publishAndCompare(table);
    for (const where of [
      `s > '${long}a'`,
      "f > 5",
      "t > '2026-01-01 00:00:00'",
      "b = 1",
      "n.a = 5",
      "n.a is null",
      "s is null",
      "t is not null",
    ]) {
      expect(await rowsOf(table, { where })).not.toEqual([]);
      await expectSameRows(table, { where });
    }
    const side = await sideOf(table);
    expect(await side.files({ where: "id > 1" })).toHaveLength(1);
    expect((await side.verify({ deep: true })).faults).toEqual([]);
  });

  test("follows added, widened, renamed and dropped columns", async () => {
    const table = await newTable({
      rows: rows(1),
      properties: { "delta.enableTypeWidening": "true" },
    });
    await table.publish();
    await table.alter({ addColumns: "extra int", widenColumns: "id long" });
    await table.append([{ id: 2, extra: 7 }]);
    expect((await publishAndCompare(table)).metrics.filesAdded).toBe(1);
    await table.alter({ properties: MAPPED, renameColumns: { name: "label" } });
    await table.append([{ id: 3, label: "new" }]);
    await publishAndCompare(table);
    await table.alter({ renameColumns: { label: "title" } });
    expect((await publishAndCompare(table)).metrics.filesAdded).toBe(0);
    await table.alter({ dropColumns: "extra" });
    await table.alter({ addColumns: "extra string" });
    await publishAndCompare(table);
  });

  test("reads a file that spells a column in another case", async () => {
    const other = await memoryTable({
      schema: "ID int, Name string, more int",
      rows: [{ ID: 1, Name: "a", more: 2 }],
    });
    const [{ path, size }] = await other.files();
    const table = await newTable({});
    await putFile(table, path, (await other.storage.get(`table/${path}`)).bytes);
    await commitActions(table, 1, addAction(path, size));
    await table.publish();
    await table.append(rows(2));
    await table.publish();
    expect(await rowsOf(await sideOf(table))).toEqual([{ id: 1, name: "a" }, ...rows(2)]);
  });

  test("refuses what Iceberg would misread, until the files are rewritten", async () => {
    const table = await newTable({
      rows: rows(1),
      properties: { "delta.enableTypeWidening": "true" },
    });
    await table.publish();
    await table.alter({ widenColumns: "id double" });
    expect((await failureOf(table.publish())).message).toMatch(
      /column id is stored as int.*--rewrite-all/,
    );
    expect(await idsOf(await sideOf(table))).toEqual([1]);
    await table.optimize({ rewriteAll: true });
    await publishAndCompare(table);
  });

  test.each([
    ["variant", { schema: "id int, v variant" }],
    [
      "no field id",
      { schema: "id int, l array<int>", rows: [{ id: 1, l: [1] }], properties: MAPPED },
    ],
  ])("refuses a column with %s, and stores nothing", async (cause, options) => {
    const table = await newTable(options);
    expect(await failureOf(table.publish())).toMatchObject({
      code: "UNSUPPORTED_FEATURE",
      message: expect.stringContaining(cause),
    });
    expect(await pathsOf(table, /_varve/)).toEqual([]);
  });

  test("takes an array under column mapping from a table made with icebergCompatV2", async () => {
    const options = { schema: "id int, l array<int>", rows: [{ id: 1, l: [1] }] };
    const mapped = await newTable({ ...options, properties: MAPPED });
    await expect(mapped.publish()).rejects.toThrow(
      /new table that has delta.enableIcebergCompatV2/,
    );
    const properties = { "delta.enableIcebergCompatV2": "true" };
    await publishAndCompare(await newTable({ ...options, properties }));
  });

  test("starts afresh in a copy of the table, and for a table that replaced it", async () => {
    const original = await diskTable({ schema: SCHEMA, rows: rows(1) });
    await original.publish();
    const path = join(temporaryFolder(), "copy");
    cpSync(original.path, path, { recursive: true });
    rmSync(original.path, { recursive: true });
    const copy = await Table.open(path);
    expect((await copy.verify()).faults).toMatchObject([
      { message: expect.stringContaining("Publish again") },
    ]);
    await publishAndCompare(copy);
    rmSync(join(path, "_delta_log"), { recursive: true });
    await publishAndCompare(
      await Table.create(path, {
        schema: "id long, p int",
        partitionBy: ["p"],
        rows: [{ id: 5, p: 0 }],
      }),
    );
  });
});

describe("on each commit", () => {
  test("the property publishes every kind of write, and history stays short", async () => {
    const table = await newTable({ rows: rows(1, 2), properties: { ...ON_COMMIT, ...VECTORS } });
    await expectSameRows(table);
    await table.delete({ where: "id = 1" });
    await expectSameRows(table);
    for (let id = 3; id < 105; id++) await table.append(rows(id));
    await table.optimize();
    await expectSameRows(table);
    expect(await (await sideOf(table)).history()).toHaveLength(100);
  });

  test("a failure is a warning, and the next commit catches up", async () => {
    const created = await newTable({ properties: ON_COMMIT });
    const warnings = [];
    const table = await created.reopen({ onWarning: (warning) => warnings.push(warning.message) });
    created.storage.inject("fail-before", { method: "put", path: ".avro" });
    expect((await table.append(rows(1))).committed).toBe(true);
    expect(warnings).toEqual([expect.stringContaining("publishing it failed")]);
    await table.append(rows(2));
    expect(await idsOf(await sideOf(created))).toEqual([1, 2]);
  });
});

describe("racing publishers", () => {
  test("a slow one never moves the side backwards, and cleans up after itself", async () => {
    const table = await newTable({ rows: rows(1) });
    const competitor = await table.reopen();
    table.storage.before(SIDE_COMMIT, () =>
      competitor.append(rows(2)).then(() => competitor.publish()),
    );
    expect(await table.publish()).toMatchObject({ version: 1, published: false });
    expect(await idsOf(await sideOf(table))).toEqual([1, 2]);
    expect(await pathsOf(table, /\.avro$/)).toHaveLength(2);
  });

  test("one that loses to an older version builds on it", async () => {
    const table = await newTable({ rows: rows(1) });
    const gate = table.storage.pause(SIDE_COMMIT);
    const slow = (await table.reopen()).publish();
    await gate.reached;
    await table.append(rows(2));
    table.storage.before(SIDE_COMMIT, () => (gate.resume(), slow));
    expect(await publishAndCompare(table)).toMatchObject({
      version: 1,
      metrics: { filesAdded: 1 },
    });
  });

  test("a lost reply counts once", async () => {
    const table = await newTable({ rows: rows(1) });
    table.storage.inject("fail-after", SIDE_COMMIT);
    expect((await publishAndCompare(table)).published).toBe(true);
    expect(await (await sideOf(table)).history()).toHaveLength(1);
  });

  test("many writers that each publish end with equal sides", async () => {
    const table = await newTable({ properties: ON_COMMIT });
    table.storage.injectRandomly({ seed: 1, rate: 0.3, faults: ["delay"] });
    const writers = await Promise.all([0, 1, 2, 3].map(() => table.reopen()));
    await Promise.all(
      writers.map(async (writer, at) => {
        for (let round = 0; round < 4; round++) await writer.append(rows(at * 10 + round));
      }),
    );
    expect(await idsOf(await sideOf(table))).toHaveLength(16);
    await expectSameRows(table);
  });
});

describe("vacuum", () => {
  test("keeps the files of a publication that has fallen behind, and says so", async () => {
    const table = await replacedTable({}, 1);
    await table.publish();
    const [{ size }] = await table.files();
    await table.overwrite(rows(2));
    pass(60 * DAY);
    expect((await table.vacuum()).held).toEqual([
      { kind: "publish", name: "iceberg", version: 1, files: 1, bytes: size },
    ]);
    expect(await idsOf(await sideOf(table))).toEqual([1]);
    await publishAndCompare(table);
    expect((await table.vacuum()).held).toEqual([]);
    expect(await pathsOf(table, /^part-/)).toHaveLength(1);
  });

  test("expires the side's snapshots with their versions, and deletes their files", async () => {
    const table = await newTable({ rows: rows(1, 2, 3), properties: { ...ON_COMMIT, ...VECTORS } });
    await table.delete({ where: "id = 1" });
    await table.delete({ where: "id = 2" });
    pass(8 * DAY);
    await table.overwrite(rows(4));
    await table.vacuum();
    const side = await sideOf(table);
    const history = await side.history();
    expect(await Promise.all(history.map(({ snapshotId }) => idsOf(side, { snapshotId })))).toEqual(
      [[4], [3]],
    );
    expect(await pathsOf(table, /-positions/)).toHaveLength(1);
    expect(await pathsOf(table, /snap-/)).toHaveLength(2);
  });

  test("spares the files of a publication that is under way", async () => {
    const table = await replacedTable({}, 1);
    const competitor = await table.reopen();
    table.storage.before(SIDE_COMMIT, () =>
      competitor.overwrite(rows(2)).then(() => competitor.vacuum(ALL)),
    );
    expect((await table.publish()).version).toBe(1);
    expect(await idsOf(await sideOf(table))).toEqual([1]);
  });

  test("of another engine breaks a stale publication, which verify reports and publish mends", async () => {
    const table = await replacedTable({}, 1);
    await table.publish();
    const [{ path }] = await table.files();
    await table.overwrite(rows(2));
    await table.storage.delete([`table/${path}`]);
    expect((await table.verify()).faults).toMatchObject([{ kind: "ref", path }]);
    await publishAndCompare(table);
    expect((await table.verify()).ok).toBe(true);
  });
});
