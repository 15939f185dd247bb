/** Files of kinds that only other engines write. */
import { expect, test } from "@jest/globals";
import { columnOf } from "../../src/columns/scalars.js";
import { writtenMetrics } from "../../src/iceberg/manifests/metrics.js";
import { FILE_PATH_FIELD, POSITION_FIELD } from "../../src/iceberg/read/delete-reader.js";
import { newSnapshotId, SnapshotWriter } from "../../src/iceberg/write/snapshot-writer.js";
import { parseSchema } from "../../src/schema/type-text.js";
import { failureOf, rowsOf } from "../support/tables.js";
import { COMMIT, icebergTable, idsOf, manifestsOf, withIds } from "./support.js";

/** Commits files, each given by its `fields`, its `columns` as lists, and what its entry says. */
async function commitFiles(table, ...wanted) {
  const { format } = (await table.reopen()).context;
  const { files, shape, snapshot: parent, loaded } = await format.latest();
  const writer = new SnapshotWriter(files, shape, newSnapshotId());
  const entries = [];
  for (const { fields = shape.schema, columns, ...recorded } of wanted) {
    const path = `data/${crypto.randomUUID()}.parquet`;
    const batch = {
      fields,
      columns: columns.map((values, at) => columnOf(fields[at].type, values)),
      length: columns[0].length,
    };
    const written = await writer.writeParquet(path, fields, [[batch]]);
    const metrics = () => (fields === shape.schema ? writtenMetrics(written, fields) : {});
    const defaults = { content: 0, format: "PARQUET", specId: 0, partition: [], metrics };
    const file = { ...defaults, ...written, path: files.paths.record(path), ...recorded };
    entries.push({ status: 1, snapshotId: writer.snapshotId, file });
  }
  const manifests = [
    ...(await writer.writeManifests(entries)),
    ...(await files.manifestsOf(parent)),
  ];
  const timestamp = Date.now();
  const summary = { operation: "overwrite" };
  const snapshot = await writer.writeSnapshot(manifests, { parent, summary, timestamp });
  const head = { "ref-name": "main", type: "branch", "snapshot-id": writer.snapshotId };
  const updates = [
    { action: "add-snapshot", snapshot },
    { action: "set-snapshot-ref", ...head },
  ];
  await format.catalog.commit(loaded, { requirements: [], updates, timestamp });
}

async function firstRowsDeleted(table) {
  const paths = (await manifestsOf(table)).data.map(({ file }) => file.path);
  const fields = [FILE_PATH_FIELD, POSITION_FIELD];
  return { content: 1, fields, columns: [paths, paths.map(() => 0n)] };
}

test.each([1, 10 ** 9])("a recorded size of %i does not matter", async (size) => {
  const table = await icebergTable();
  await commitFiles(table, { columns: [[1], ["a"]], size });
  expect(await idsOf(table)).toEqual([1]);
});

test("a data file of an unknown format is refused by name", async () => {
  const table = await icebergTable();
  await commitFiles(table, { columns: [[1], ["a"]], format: "LANCE" });
  expect(await failureOf(idsOf(table))).toMatchObject({
    code: "UNSUPPORTED_FEATURE",
    details: { feature: "lance" },
  });
});

test("a delete file of an unknown format is refused by name", async () => {
  const table = await icebergTable({ rows: [{ id: 1, name: "a" }] });
  await commitFiles(table, { ...(await firstRowsDeleted(table)), format: "LANCE" });
  expect(await failureOf(idsOf(table))).toMatchObject({
    code: "UNSUPPORTED_FEATURE",
    details: { feature: "lance" },
  });
});

test("a file without field ids is read by the name mapping, and its partition fills a missing column", async () => {
  const mapping = JSON.stringify([{ "field-id": 1, names: ["id", "legacy"] }]);
  const properties = { "schema.name-mapping.default": mapping };
  const table = await icebergTable({ properties, partitionBy: ["name"] });
  await commitFiles(table, { fields: parseSchema("legacy int"), columns: [[7]], partition: ["p"] });
  expect(await rowsOf(table)).toEqual([{ id: 7, name: "p" }]);
});

test("an equality delete is not pruned on its other columns, and spares its own commit", async () => {
  const table = await icebergTable({ rows: [{ id: 1, name: "old" }] });
  const keys = { content: 2, equalityIds: [1], columns: [[1], ["zzz"]] };
  await commitFiles(table, keys, { columns: [[1], ["new"]] });
  expect(await rowsOf(table, { where: "name < 'z'" })).toEqual([{ id: 1, name: "new" }]);
});

test("a position delete file that names several files stays until all are rewritten", async () => {
  const table = await icebergTable({ rows: withIds(1, 2, 3) });
  await table.append(withIds(4, 5));
  await commitFiles(table, await firstRowsDeleted(table));
  await table.delete({ where: "id = 2" });
  expect(await idsOf(table)).toEqual([3, 5]);
  expect(await table.scan().count()).toBe(2);
  await table.optimize({ rewriteAll: true, where: "id <= 3" });
  expect(await idsOf(table)).toEqual([3, 5]);
  await table.optimize({ rewriteAll: true });
  expect((await manifestsOf(table)).deletes).toEqual([]);
  expect(await idsOf(table)).toEqual([3, 5]);
});

test("such a file makes a racing compaction start again", async () => {
  const table = await icebergTable({ rows: withIds(1, 2) });
  await table.append(withIds(3, 4));
  const deletes = await firstRowsDeleted(table);
  table.storage.before(COMMIT, () => commitFiles(table, deletes));
  await table.optimize();
  expect(await idsOf(table)).toEqual([2, 4]);
});
