import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { catalogFromUrl, LocalStore } from "varve";
import { testCatalogContract } from "../../packages/core/test/catalog/catalog-contract.js";
import { interceptDeltaCommits } from "../../packages/core/test/catalog/faults.js";
import { startMetastore } from "../support/catalog-servers.js";
import { installHive4 } from "../support/install/catalog-peers.js";
import { installSpark } from "../support/install/peers.js";
import { icebergCatalogSettings, takeTurnsWithSpark } from "../support/spark-turns.js";
import { startSpark } from "../support/spark.js";
import { startThriftFaults } from "../support/thrift-faults.js";

const idsOf = async (table) => (await table.scan().toArray()).map(({ id }) => id).sort();

describe.each([2, 4])("Hive %i", (version) => {
  let server;
  beforeAll(async () => {
    server = await startMetastore(version);
  }, 900_000);
  afterAll(() => server?.stop());

  async function start() {
    const storage = new LocalStore(server.folder);
    const fixture = { storage, warehouse: `file://${server.folder}/elsewhere` };
    const { url, stop } = await startThriftFaults(server.port, fixture);
    interceptDeltaCommits(fixture);
    return Object.assign(fixture, { stop, connect: () => catalogFromUrl(url, { storage }) });
  }

  describe("the contract", () => testCatalogContract({ formats: ["iceberg", "delta"], start }));

  test("a lock whose reply is lost is released, and either guard works alone", async () => {
    const fixture = await start();
    const catalog = fixture.connect();
    await catalog.createNamespace("locks");
    const table = await catalog.createTable("locks", "t", { schema: "id int" });
    fixture.loseReplyTo = "lock";
    await expect(table.append([{ id: 0 }])).rejects.toMatchObject({ code: "CATALOG_UNAVAILABLE" });
    fixture.cannotCompare = true;
    await table.append([{ id: 1 }]);
    fixture.cannotCompare = false;

    await table.alter({ properties: { "engine.hive.lock-enabled": "false" } });
    fixture.loseReplyTo = "lock";
    const writers = [2, 3, 4].map(async (id) =>
      (await catalog.openTable("locks", "t")).append([{ id }]),
    );
    await Promise.all(writers);
    expect([fixture.loseReplyTo, await idsOf(table)]).toEqual(["lock", [1, 2, 3, 4]]);
    fixture.stop();
  });

  /** Spark's own Hive client calls `get_table`, which Hive 4 lacks, so there it gets Hive 4's. */
  async function sparkSettings() {
    if (version === 2) {
      return {
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": server.url,
      };
    }
    const client = join(await installHive4(), "hive-standalone-metastore-common-4.0.1.jar");
    return {
      "spark.driver.extraClassPath": [client, join((await installSpark()).jars, "*")].join(
        delimiter,
      ),
    };
  }

  test("tables are shared with Spark", async () => {
    const iceberg = icebergCatalogSettings("hive", { type: "hive", uri: server.url });
    const spark = await startSpark({ settings: { ...iceberg, ...(await sparkSettings()) } });
    try {
      const catalog = catalogFromUrl(server.url);
      await takeTurnsWithSpark(spark, "hive", catalog);
      // Delta tables go through Spark's session catalog, which works only with its own client.
      if (version === 4) return;
      await catalog.createTable("db", "our_delta", { schema: "id int", format: "delta" });
      await spark.sql("CREATE TABLE db.their_delta (id int) USING delta");
      for (const name of ["our_delta", "their_delta"]) {
        const table = await catalog.openTable("db", name);
        await table.append([{ id: 1 }]);
        await spark.sql(`INSERT INTO db.${name} SELECT id + 1 FROM db.${name}`);
        expect(await idsOf(table)).toEqual([1, 2]);
      }
    } finally {
      await spark.close();
    }
  }, 900_000);
});
