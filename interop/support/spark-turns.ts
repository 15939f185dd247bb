import { expect } from "@jest/globals";

const sorted = (rows) => rows.map(({ id }) => id).sort((a, b) => a - b);

/**
 * Takes turns with Spark on an Iceberg table that each of them creates, and then races it. `name` is
 * what Spark calls the catalog, which has no namespace `db` yet.
 */
export async function takeTurnsWithSpark(spark, name, catalog) {
  const theirs = async (table) => sorted(await spark.sql(`SELECT id FROM ${name}.${table}`));
  await spark.sql(`CREATE NAMESPACE ${name}.db`);
  await spark.sql(`CREATE TABLE ${name}.db.theirs (id int, old string) USING iceberg`);
  await catalog.createTable("db", "ours", { schema: "id int, old string" });
  for (const each of ["ours", "theirs"]) {
    const table = await catalog.openTable("db", each);
    await table.append([{ id: 1 }, { id: 2 }]);
    await spark.sql(`INSERT INTO ${name}.db.${each} VALUES (3, 'x')`);
    await table.delete({ where: "id = 1" });
    await table.alter({ dropColumns: "old", addColumns: "more array<int>" });
    expect(await theirs(`db.${each}`)).toEqual([2, 3]);
  }

  await catalog.renameTable("db", "ours", { name: "raced" });
  const table = await catalog.openTable("db", "raced");
  await table.alter({
    properties: { "commit.retry.num-retries": "50", "commit.retry.max-wait-ms": "200" },
  });
  let running = true;
  const code = `for id in range(4, 9): spark.sql(f"INSERT INTO ${name}.db.raced (id) VALUES ({id})")`;
  const peer = spark.run(code).finally(() => (running = false));
  const written = [2, 3, 4, 5, 6, 7, 8];
  for (let id = 100; running && id < 140; id++) {
    await table.append([{ id }]);
    written.push(id);
  }
  await peer;
  expect(sorted(await table.scan().toArray())).toEqual(written);
  expect(await theirs("db.raced")).toEqual(written);
}

export function icebergCatalogSettings(name, settings) {
  const key = `spark.sql.catalog.${name}`;
  const all = Object.entries({ "cache-enabled": "false", ...settings });
  return {
    [key]: "org.apache.iceberg.spark.SparkCatalog",
    ...Object.fromEntries(all.map(([option, value]) => [`${key}.${option}`, value])),
  };
}
