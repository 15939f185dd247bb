import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { FILTERS, PARTITIONINGS, ROWS, SCHEMA } from "../support/iceberg-samples.js";
import { sortRows, startPython } from "../support/python.js";

let python, folder;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "varve-iceberg-"));
  python = await startPython();
}, 600_000);
afterAll(async () => {
  await python?.close();
  await rm(folder, { recursive: true });
});

let tables = 0;
const create = (options) =>
  Table.create(join(folder, `t${++tables}`), { format: "iceberg", ...options });
const ours = async (table, options) => sortRows(await table.scan(options).toArray(), "id");

async function theirs(table, { where = "true", snapshotId = null } = {}) {
  const code = "result = rows(iceberg_table(url).scan(where, snapshot_id=snapshotId).to_arrow())";
  return sortRows(await python.run(code, { url: table.url, where, snapshotId }), "id");
}

describe.each([1, 2])("PyIceberg reads our V%i table", (formatVersion) => {
  test.each(Object.entries(PARTITIONINGS))(
    "partitioned by %s, also under filters",
    async (_, partitionBy) => {
      const table = await create({ schema: SCHEMA, partitionBy, formatVersion });
      for (const row of ROWS) await table.append([row]);
      expect(await theirs(table)).toEqual(ROWS);
      for (const [where, ids] of FILTERS) {
        for (const read of [theirs, ours]) {
          expect([where, (await read(table, { where })).map(({ id }) => id)]).toEqual([where, ids]);
        }
      }
    },
  );

  test.each([[[]], [["t", "fx"]], [["bucket(5, t)", "bucket(5, u)", "bucket(5, fx)"]], [["u"]]])(
    "with time, uuid and fixed, partitioned by %j",
    async (partitionBy) => {
      const rows = [
        {
          id: 1,
          t: "23:59:59.000001",
          u: "f79c3e09-677c-4bbd-a479-3f349cb785e7",
          fx: Uint8Array.of(1, 255),
        },
        {
          id: 2,
          t: "00:00:00.000000",
          u: "00000000-0000-0000-0000-000000000001",
          fx: Uint8Array.of(0, 0),
        },
      ];
      const schema = "id int, t time, u uuid, fx fixed(2)";
      const table = await create({ schema, rows, partitionBy, formatVersion });
      expect(await theirs(table)).toEqual(rows);
      expect(await theirs(table, { where: "t = '23:59:59.000001'" })).toEqual([rows[0]]);
      // PyIceberg matches no identity partition of UUIDs: it compares a UUID object with bytes.
      if (partitionBy.includes("u")) return;
      expect(await theirs(table, { where: `u = '${rows[0].u}'` })).toEqual([rows[0]]);
    },
  );

  test("after each kind of change, and at each earlier snapshot", async () => {
    const rows = Array.from({ length: 12 }, (_, id) => ({ id, group: `g${id % 3}`, n: id }));
    const table = await create({
      schema: "id int, group string, n int",
      partitionBy: ["group"],
      properties: { "commit.manifest.min-count-to-merge": "2" },
      formatVersion,
      rows,
    });
    const steps = [
      () => table.delete({ where: "id = 1" }),
      () => table.update({ set: { n: 100 }, where: "id in (4, 5)" }),
      () =>
        table.alter({
          renameColumns: { n: "count" },
          widenColumns: "count long",
          addColumns: "x date",
        }),
      () => table.alter({ partitionBy: ["bucket(2, id)"] }),
      () =>
        table.upsert(
          [
            { id: 7, count: 2n ** 40n },
            { id: 20, x: "2026-01-01" },
          ],
          { on: ["id"] },
        ),
      () => table.alter({ properties: { "format-version": "2" } }),
      () => table.delete({ where: "id = 3" }),
      () => table.optimize({ rewriteAll: true }),
      () => table.overwrite([{ id: 30, group: "g0" }], { where: "`group` = 'g0'" }),
      () => table.restore({ version: 3 }),
      () => table.append([{ id: 40 }]),
    ];
    for (const step of steps) {
      await step();
      expect(await theirs(table)).toEqual(await ours(table));
    }
    for (const { snapshotId } of await table.history()) {
      expect(await theirs(table, { snapshotId })).toEqual(
        await ours(await table.snapshot({ snapshotId })),
      );
    }
  });
});

describe.each([1, 2])("we read PyIceberg's V%i table", (formatVersion) => {
  test.each(["none", "bucket", "truncate", "month", "hour"])(
    "partitioned by %s, also under filters",
    async (name) => {
      const source = await create({ schema: SCHEMA, partitionBy: PARTITIONINGS[name], rows: ROWS });
      const location = await python.run(
        `
      source = iceberg_table(url)
      table = iceberg_catalog(folder).create_table(
          ("db", name), source.schema(), partition_spec=source.spec(),
          properties={"format-version": str(formatVersion)})
      table.append(source.scan().to_arrow())
      table.append(source.scan("id = 4").to_arrow())
      table.overwrite(source.scan("id = 4").to_arrow(), overwrite_filter="id = 4")
      result = table.metadata_location`,
        { url: source.url, folder, name: `${name}${formatVersion}`, formatVersion },
      );
      const table = await Table.open(location);
      expect(await ours(table)).toEqual(ROWS);
      for (const [where, ids] of FILTERS) {
        expect([where, (await ours(table, { where })).map(({ id }) => id)]).toEqual([where, ids]);
      }
      await expect(table.append([{ id: 5 }])).rejects.toMatchObject({ code: "READ_ONLY" });
    },
  );
});

test("PyIceberg refuses our equality deletes, and reads the table once they are folded in", async () => {
  const table = await create({ schema: "id int, n int", rows: [{ id: 1, n: 1 }] });
  await table.upsert([{ id: 1, n: 2 }], { on: ["id"], equalityDeletes: true });
  await expect(theirs(table)).rejects.toThrow(/equality deletes/);
  await table.optimize({ rewriteAll: true });
  expect(await theirs(table)).toEqual([{ id: 1, n: 2 }]);
});

test("PyIceberg ignores our manifests' checksums, and takes archived snapshots for expired", async () => {
  const properties = { "varve.snapshot-archive.after-ms": "0" };
  const table = await create({ schema: "id int", properties, rows: [{ id: 1 }, { id: 2 }] });
  await table.delete({ where: "id = 1" });
  for (let version = 3; version <= 200; version++) {
    await table.append([], { txn: { appId: "app", version } });
  }
  const code = "result = len(iceberg_table(url).snapshots())";
  expect(await python.run(code, { url: table.url })).toBe(100);
  expect(await theirs(table)).toEqual([{ id: 2 }]);
  expect(await ours(await table.snapshot({ version: 1 }))).toEqual([{ id: 1 }, { id: 2 }]);
});

test("a V1 table's versions keep their rows after PyIceberg expires snapshots", async () => {
  const [before, after] = await python.run(
    `
      import pyarrow as pa
      table = iceberg_catalog(folder).create_table(
          ("db", "expiring"), pa.schema([("id", pa.int32())]), properties={"format-version": "1"})
      for id in range(1, 6):
          table.append(pa.table({"id": pa.array([id], pa.int32())}))
      result = [table.metadata_location]
      for expiring in (table.snapshots()[:2], table.snapshots()[3:4]):
          table.maintenance.expire_snapshots().by_ids([s.snapshot_id for s in expiring]).commit()
      result.append(table.refresh().metadata_location)`,
    { folder },
  );
  const expired = await Table.open(after);
  for (const version of [3, 5]) {
    expect(await (await expired.snapshot({ version })).scan().count()).toBe(version);
  }
  for (const version of [1, 2, 4]) {
    await expect(expired.snapshot({ version })).rejects.toMatchObject({
      code: "VERSION_NOT_FOUND",
    });
  }
  expect((await (await Table.open(before)).snapshot()).version).toBe(5);
});
