import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { Table } from "varve";
import { deltaName, sortRows, startSpark } from "../support/spark.js";

let spark;
beforeAll(async () => {
  spark = await startSpark();
}, 900_000);
afterAll(() => spark?.close());

const pathOf = (name) => join(spark.warehouse, "db", name);
const ours = async (table) => sortRows(await table.scan().toArray(), "id");
const theirs = async (name) => sortRows(await spark.sql(`SELECT * FROM ${name}`), "id");
const schema = "id int, name string";
const rows = [2, 3, 1].map((id) => ({ id, name: id === 3 ? null : `n${id}` }));

async function expectEqual(table, name, count) {
  const mine = await ours(table);
  expect(mine).toHaveLength(count);
  expect(await theirs(name)).toEqual(mine);
}

test("Spark follows our sort order, and we follow Spark's", async () => {
  const name = "iceberg.db.sorted";
  const table = await Table.create(pathOf("sorted"), {
    format: "iceberg",
    schema,
    sortBy: ["name desc"],
    rows,
  });
  expect(await spark.sql(`SELECT sort_order_id AS id FROM ${name}.files`)).toEqual([{ id: 1 }]);
  await spark.sql(`INSERT OVERWRITE ${name} SELECT * FROM ${name} ORDER BY id`);
  expect((await table.scan().toArray()).map(({ id }) => id)).toEqual([2, 1, 3]);

  await spark.sql(`ALTER TABLE ${name} WRITE ORDERED BY name ASC NULLS LAST, bucket(2, id)`);
  expect((await table.snapshot()).sortBy).toEqual(["name nulls last", "bucket(2, id)"]);
  await table.optimize();
  expect(await spark.sql(`SELECT id FROM ${name}`)).toEqual([1, 2, 3].map((id) => ({ id })));

  // Only the current order needs its columns.
  await table.alter({ sortBy: ["id"] });
  await table.alter({ dropColumns: "name" });
  await spark.sql(`INSERT INTO ${name} VALUES (4)`);
  await expectEqual(table, name, 4);
}, 900_000);

test("both write to write.data.path, and our vacuum deletes Spark's expired files there", async () => {
  const [name, data] = ["iceberg.db.placed", join(spark.warehouse, "elsewhere")];
  const properties = { "write.data.path": data };
  const table = await Table.create(pathOf("placed"), {
    format: "iceberg",
    schema,
    properties,
    rows,
  });
  await spark.sql(`INSERT INTO ${name} VALUES (4, 'n4')`);
  await table.delete({ where: "id = 1" });
  await expectEqual(table, name, 3);
  await table.optimize({ rewriteAll: true });
  await table.vacuum({ retainMs: 0, allowShortRetention: true });
  expect(readdirSync(data).filter((file) => file.endsWith(".parquet"))).toHaveLength(1);
  await expectEqual(table, name, 3);
}, 900_000);

test("Spark reads a folder that we converted to Iceberg, and writes on", async () => {
  const folder = pathOf("converted");
  await spark.run(
    `spark.sql("""SELECT int(id) AS id, tinyint(id) AS small, named_struct('xs', array(id)) AS p, map('k', id) AS m,
      timestamp '2026-01-02 03:04:05' AS at, concat('a b/', id % 2) AS shop FROM range(4)""").write.partitionBy("shop").parquet(args[0])`,
    [folder],
  );
  await Table.convert(folder, { format: "iceberg" });
  const table = await Table.open(folder);
  await expectEqual(table, "iceberg.db.converted", 4);
  await spark.sql("UPDATE iceberg.db.converted SET small = 9 WHERE id = 1");
  await table.delete({ where: "id = 2" });
  await expectEqual(table, "iceberg.db.converted", 3);
}, 900_000);

test("Spark sees our clustering, checks our version checksums, and writes on", async () => {
  const path = pathOf("clustered");
  const name = deltaName(path);
  const properties = {
    "delta.columnMapping.mode": "name",
    "delta.enableDeletionVectors": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointInterval": "3",
  };
  const table = await Table.create(path, { schema, clusterBy: ["id"], properties, rows });
  const clustering = () =>
    spark.run("result = list(spark.sql(f'DESCRIBE DETAIL {args[0]}').first().clusteringColumns)", [
      name,
    ]);
  const isChecked = () =>
    spark.run(
      `log = spark._jvm.org.apache.spark.sql.delta.DeltaLog
log.clearCache()
table = log.forTable(spark._jsparkSession, args[0])
snapshot = table.unsafeVolatileSnapshot()
empty = getattr(getattr(spark._jvm.scala.collection.immutable, "Map$"), "MODULE$").empty()
result = snapshot.checksumOpt().isDefined() and snapshot.validateChecksum(empty)`,
      [path],
    );
  expect(await clustering()).toEqual(["id"]);
  const steps = [
    [() => spark.sql(`INSERT INTO ${name} VALUES (4, 'n4')`), 4],
    [() => table.delete({ where: "id = 1" }), 3],
    [() => table.alter({ clusterBy: ["name", "id"] }), 3],
    [() => spark.sql(`OPTIMIZE ${name}`), 3],
    [async () => (await Table.open(path)).append([{ id: 5 }]), 4],
    [() => table.optimize(), 4],
    [() => spark.sql(`DELETE FROM ${name} WHERE id = 2`), 3],
  ];
  for (const [step, count] of steps) {
    await step();
    expect(await isChecked()).toBe(true);
    await expectEqual(table, name, count);
  }
  expect(await clustering()).toEqual(["name", "id"]);
  expect((await table.verify({ deep: true })).faults).toEqual([]);
}, 900_000);
