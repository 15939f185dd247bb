import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, test } from "@jest/globals";
import { catalogFromUrl } from "varve";
import { installJdbcDrivers } from "../support/install/catalog-peers.js";
import { installSpark } from "../support/install/peers.js";
import { startPostgres } from "../support/postgres.js";
import { icebergCatalogSettings, takeTurnsWithSpark } from "../support/spark-turns.js";
import { startSpark } from "../support/spark.js";

let postgres, spark, warehouse;
beforeAll(async () => {
  postgres = await startPostgres();
  warehouse = await mkdtemp(join(tmpdir(), "varve-jdbc-"));
  const jars = [(await installSpark()).jars, await installJdbcDrivers()];
  const jdbc = (name, uri, layout, more) =>
    icebergCatalogSettings(name, {
      type: "jdbc",
      uri,
      warehouse: join(warehouse, name),
      "jdbc.schema-version": layout,
      ...more,
    });
  spark = await startSpark({
    settings: {
      "spark.driver.extraClassPath": jars.map((folder) => join(folder, "*")).join(delimiter),
      ...jdbc("pg", `jdbc:postgresql://127.0.0.1:${postgres.port}/postgres`, "V0", {
        "jdbc.user": "postgres",
        "jdbc.password": postgres.password,
      }),
      ...jdbc("lite", `jdbc:sqlite:${warehouse}/catalog.db?busy_timeout=30000`, "V1"),
    },
  });
}, 900_000);
afterAll(async () => {
  await spark?.close();
  await postgres?.stop();
  await rm(warehouse, { recursive: true, force: true });
});

test("PostgreSQL, in the older layout, is shared with Spark's JDBC catalog", async () => {
  await takeTurnsWithSpark(spark, "pg", catalogFromUrl(postgres.url(), { warehouse }));
}, 600_000);

test("SQLite, in the later layout, is shared with Spark's JDBC catalog", async () => {
  await takeTurnsWithSpark(spark, "lite", catalogFromUrl(`sqlite:${warehouse}/catalog.db`));
}, 600_000);
