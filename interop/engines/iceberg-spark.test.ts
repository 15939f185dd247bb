import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { FILTERS, PARTITIONINGS, ROWS, SCHEMA } from "../support/iceberg-samples.js";
import { sortRows, startSpark } from "../support/spark.js";

let spark;
beforeAll(async () => {
  spark = await startSpark();
}, 900_000);
afterAll(() => spark?.close());

const pathOf = (name) => join(spark.warehouse, "db", name);
const create = (name, options) => Table.create(pathOf(name), { format: "iceberg", ...options });
const ours = async (table) => sortRows(await table.scan().toArray(), "id");
const theirs = async (name, rest = "") =>
  sortRows(await spark.sql(`SELECT * FROM iceberg.db.${name} ${rest}`), "id");
const numbered = (count) =>
  Array.from({ length: count }, (_, id) => ({ id, part: `p${id % 3}`, n: id }));

test.each(Object.entries(PARTITIONINGS))(
  "Spark reads every type partitioned by %s, and puts rows in the same partitions",
  async (name, partitionBy) => {
    const table = await create(name, { schema: SCHEMA, partitionBy, rows: ROWS });
    expect(await theirs(name)).toEqual(ROWS);
    const filtered = FILTERS.map(
      ([where], at) => `SELECT ${at} AS at, id FROM iceberg.db.${name} WHERE ${where}`,
    );
    expect(sortRows(await spark.sql(filtered.join(" UNION ALL ")))).toEqual(
      FILTERS.flatMap(([, ids], at) => ids.map((id) => ({ at, id }))),
    );

    const partitions = async () => new Set((await table.files()).map((file) => file.partition));
    const before = await partitions();
    await spark.sql(`INSERT OVERWRITE iceberg.db.${name} SELECT * FROM iceberg.db.${name}`);
    expect((await table.snapshot()).version).toBe(2);
    expect(await ours(table)).toEqual(ROWS);
    expect(await partitions()).toEqual(before);
  },
);

describe.each([1, 2])("on V%i", (formatVersion) => {
  test("Spark and Varve take turns with every kind of change", async () => {
    const name = `turns${formatVersion}`;
    const sql = (text) => () => spark.sql(text.replace("$", `iceberg.db.${name}`));
    const call = (procedure, more = "") =>
      sql(`CALL iceberg.system.${procedure}(table => 'db.${name}'${more})`);
    const table = await create(name, {
      schema: "id int, part string, n int",
      partitionBy: ["part"],
      properties: {
        "commit.manifest.min-count-to-merge": "3",
        ...(formatVersion === 2 && { "write.delete.mode": "merge-on-read" }),
      },
      formatVersion,
      rows: numbered(12),
    });
    const steps = [
      [() => table.delete({ where: "id = 0" }), 11],
      [sql("DELETE FROM $ WHERE id = 3"), 10],
      [() => table.update({ set: { n: -1 }, where: "id in (6, 7)" }), 10],
      [sql("UPDATE $ SET n = n + 100 WHERE id in (1, 6)"), 10],
      [
        () =>
          table.alter({
            renameColumns: { n: "v" },
            widenColumns: "v long",
            partitionBy: ["bucket(2, id)"],
          }),
        10,
      ],
      [sql("INSERT INTO $ VALUES (20, 'p0', 5000000000)"), 11],
      [sql("ALTER TABLE $ ADD COLUMN x date"), 11],
      [() => table.upsert([{ id: 2, x: "2026-01-01" }, { id: 21 }], { on: ["id"] }), 12],
      [call("rewrite_manifests"), 12],
      [() => table.alter({ properties: { "format-version": "2" } }), 12],
      [() => table.delete({ where: "id = 9" }), 11],
      [call("rewrite_data_files", ", options => map('rewrite-all', 'true')"), 11],
      [() => table.delete({ where: "id = 4" }), 10],
      [() => table.optimize({ rewriteAll: true }), 10],
      [() => table.restore({ version: 1 }), 12],
      [sql("DELETE FROM $ WHERE id = 11"), 11],
    ];
    for (const [step, count] of steps) {
      await step();
      const rows = await ours(table);
      expect(rows).toHaveLength(count);
      expect(await theirs(name)).toEqual(rows);
    }
  }, 300_000);
});

test.each([
  ["global", ["part"]],
  ["scoped", ["bucket(2, id)"]],
  ["unpartitioned", []],
])("Spark applies our %s equality deletes, and compacts them away", async (name, partitionBy) => {
  const table = await create(name, {
    schema: "id int, part string, n int",
    partitionBy,
    rows: numbered(6),
  });
  const options = { on: ["id"], equalityDeletes: true, deleteWhen: "n < 0" };
  await table.upsert(
    [
      { id: 1, part: "moved", n: 10 },
      { id: 2, n: -1 },
    ],
    options,
  );
  await table.upsert(
    [
      { id: 1, part: "p0", n: 11 },
      { id: 9, part: null, n: 9 },
    ],
    options,
  );
  const expected = await ours(table);
  expect(expected.map(({ n }) => n)).toEqual([0, 11, 3, 4, 5, 9]);
  expect(await theirs(name)).toEqual(expected);
  expect(await theirs(name, "WHERE part = 'p1'")).toEqual([expected[3]]);

  await spark.sql(
    `CALL iceberg.system.rewrite_data_files(table => 'db.${name}', options => map('rewrite-all', 'true'))`,
  );
  expect(await ours(table)).toEqual(expected);
});

test("we extend Spark's table and its branch, and each reads the other's refs", async () => {
  const name = "iceberg.db.sparks";
  await spark.sql(
    `CREATE TABLE ${name} (id int, ts timestamp) USING iceberg PARTITIONED BY (days(ts))`,
  );
  await spark.sql(
    `INSERT INTO ${name} VALUES (1, timestamp '2026-01-01'), (2, timestamp '2026-01-01')`,
  );
  await spark.sql(`ALTER TABLE ${name} CREATE BRANCH audit`);
  const table = await Table.open(pathOf("sparks"));
  await table.createTag("first");
  await (await Table.open(pathOf("sparks"), { branch: "audit" })).append([{ id: 3 }]);
  await table.delete({ where: "id = 1" });
  const idsAt = async (ref) =>
    (await theirs("sparks", `VERSION AS OF '${ref}'`)).map(({ id }) => id);
  expect([await idsAt("main"), await idsAt("first"), await idsAt("audit")]).toEqual([
    [2],
    [1, 2],
    [1, 2, 3],
  ]);

  await spark.sql(`CALL iceberg.system.expire_snapshots('db.sparks', timestamp '2999-01-01')`);
  await table.append([{ id: 4 }]);
  expect(await theirs("sparks")).toEqual(await ours(table));
  expect((await table.history()).map(({ operation }) => operation)).toEqual([
    "WRITE",
    "DELETE",
    "WRITE",
  ]);
});
