import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { RestCatalog } from "varve";
import { diskTable, memoryTable, rowsOf } from "../../packages/core/test/support/tables.js";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startProxy } from "../../packages/storage/test/support/http-proxy.js";
import { compileJava } from "../support/compile-java.js";
import { runTool } from "../support/install/clients.js";
import { installIcebergAws, installSpark } from "../support/install/peers.js";
import { startRestCatalog } from "../support/rest-catalog.js";
import { deltaName, icebergName, sortRows, startSpark } from "../support/spark.js";

const TIME_LIMIT_MS = 900_000;
/** Spark's vacuum knows nothing of consumers, so this must exceed the consumer's lag. */
const RETENTION_S = 45;
const APPEND_EVERY_MS = 700;
const LOG_STORE = new URL("../../examples/spark-log-store", import.meta.url);
const SCHEMA = "id int, origin string, v string";
const FEED = { "delta.enableChangeDataFeed": "true" };

let spark, server, front;
beforeAll(async () => {
  const { python, jars } = await installSpark();
  const home = await runTool(python, ["-c", "import pyspark; print(pyspark.__path__[0], end='')"]);
  const jarFolders = [jars, join(home.stdout, "jars"), await installIcebergAws()];
  server = await startRestCatalog();
  front = await oneRequestAtATime(server.uri);
  const catalog = {
    ...server.properties,
    uri: front.origin,
    "client.region": server.properties["s3.region"],
  };
  Object.assign(catalog, { "s3.path-style-access": "true", "cache-enabled": "false" });
  catalog["io-impl"] = "org.apache.iceberg.aws.s3.S3FileIO";
  spark = await startSpark({
    settings: {
      "spark.driver.extraClassPath": await compileJava(LOG_STORE, jarFolders, temporaryFolder()),
      "spark.delta.logStore.class": "LinkLogStore",
      "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
      ...Object.fromEntries(
        Object.entries(catalog).map(([key, value]) => [`spark.sql.catalog.lake.${key}`, value]),
      ),
    },
  });
}, 900_000);
afterAll(async () => {
  await spark?.close();
  await front?.stop();
  await server?.stop();
});

/** SeaweedFS can accept two simultaneous commits on one base. Behind this, the later one conflicts. */
async function oneRequestAtATime(uri) {
  const proxy = await startProxy(uri);
  let last = Promise.resolve(undefined);
  proxy.handle = (_, forward) => (last = last.then(forward));
  return proxy;
}

const row = (id, origin = "node", v = "first") => ({ id, origin, v });

const merge = (name) => `
  MERGE INTO ${name} t
  USING (SELECT * FROM VALUES (-1, 'merged'), (-2, NULL), (-4, 'new') AS given(id, v)) s
  ON t.origin = 'spark' AND t.id = s.id
  WHEN MATCHED AND s.v IS NULL THEN DELETE
  WHEN MATCHED THEN UPDATE SET v = s.v
  WHEN NOT MATCHED THEN INSERT (id, origin, v) VALUES (s.id, 'spark', s.v)`;

/** Appends to a table and mirrors it while `work` runs, and then checks every row on all sides. */
async function alongside(table, name, work, positions = undefined) {
  await table.append([-1, -2, -3].map((id) => row(id, "spark")));
  const copy = await memoryTable({ schema: SCHEMA });
  const mirror = (options) =>
    table
      .consumer("copy", { positions, allowUnprotected: true, ...options })
      .mirrorTo(copy, { on: ["id"] });
  await mirror({ follow: false });

  const stop = new AbortController();
  const appended = [];
  async function keepAppending() {
    while (!stop.signal.aborted) {
      await table.append([row(appended.length)]);
      appended.push(row(appended.length));
      await sleep(APPEND_EVERY_MS);
    }
  }
  const working = work().finally(() => stop.abort());
  await Promise.all([working, keepAppending(), mirror({ signal: stop.signal })]);
  await mirror({ follow: false });

  expect(appended.length).toBeGreaterThan(1);
  const merged = [row(-4, "spark", "new"), row(-3, "spark"), row(-1, "spark", "merged")];
  const expected = [...merged, ...appended];
  expect(await rowsOf(table)).toEqual(expected);
  expect(await rowsOf(copy)).toEqual(expected);
  expect(sortRows(await spark.sql(`SELECT * FROM ${name}`), "id")).toEqual(expected);
  expect(await table.verify()).toMatchObject({ faults: [] });
}

test(
  "Spark runs MERGE, OPTIMIZE and VACUUM on a Delta table while we append and consume",
  async () => {
    const properties = {
      ...FEED,
      "delta.enableDeletionVectors": "true",
      "delta.deletedFileRetentionDuration": `interval ${RETENTION_S} seconds`,
    };
    const table = await diskTable({ schema: SCHEMA, partitionBy: ["origin"], properties });
    await table.append([row(-9, "gone")]);
    const stale = join(table.path, (await table.files())[0].path);
    await table.delete({ where: "origin = 'gone'" });
    const ripe = sleep((RETENTION_S + 1) * 1000);
    const name = deltaName(table.path);

    const work = async () => {
      await spark.sql(merge(name));
      await spark.sql(`OPTIMIZE ${name}`);
      await ripe;
      await spark.sql(`VACUUM ${name}`);
    };
    await alongside(table, name, work);
    expect(existsSync(stale)).toBe(false);
    const operations = (await table.history()).map(({ operation }) => operation);
    expect(operations).toEqual(expect.arrayContaining(["MERGE", "OPTIMIZE"]));
  },
  TIME_LIMIT_MS,
);

test(
  "Spark merges, rewrites and expires an Iceberg table in a REST catalog while we append and consume",
  async () => {
    const catalog = new RestCatalog(front.origin, {
      warehouse: server.warehouse,
      storage: server.storage,
    });
    await catalog.createNamespace("db");
    const properties = {
      "write.merge.mode": "merge-on-read",
      "commit.retry.num-retries": "30",
      "commit.retry.max-wait-ms": "1000",
    };
    const table = await catalog.createTable("db", "t", {
      schema: SCHEMA,
      partitionBy: ["origin"],
      properties,
    });
    await table.append([row(-9, "gone")]);
    await table.delete({ where: "origin = 'gone'" });
    await sleep(5);
    const cutoff = new Date().toISOString();

    const work = async () => {
      await spark.sql(merge("lake.db.t"));
      const [rewritten] = await spark.sql(
        "CALL lake.system.rewrite_data_files(table => 'db.t', options => map('rewrite-all', 'true'))",
      );
      expect(rewritten.rewritten_data_files_count).toBeGreaterThan(2);
      const [expired] = await spark.sql(
        `CALL lake.system.expire_snapshots(table => 'db.t', older_than => TIMESTAMP '${cutoff}')`,
      );
      expect(expired.deleted_data_files_count).toBe(1n);
    };
    // This catalog's store takes nothing but data and metadata in a table's folder.
    await alongside(table, "lake.db.t", work, temporaryFolder());
  },
  TIME_LIMIT_MS,
);

/** Starts a streaming query, and gives a function that waits for it to catch up and gives its rows. */
async function stream(name, reader, source) {
  const start = `${name} = spark.readStream${reader}.writeStream.format("memory").queryName("${name}").start()`;
  await spark.run(start, { source });
  return async () => {
    await spark.run(`${name}.processAllAvailable()`);
    return spark.sql(`SELECT * FROM ${name}`);
  };
}
const stopStreams = () => spark.run("for query in spark.streams.active: query.stop()");

test.each([
  ["Delta", {}, '.format("delta").load(source)', (path) => path],
  ["Iceberg", { format: "iceberg" }, ".table(source)", icebergName],
])(
  "Structured Streaming reads our %s appends once each, across a compaction",
  async (format, options, reader, sourceOf) => {
    const table = await diskTable({ schema: SCHEMA, ...options, rows: [row(1)] });
    const caughtUp = await stream(`appends_${format}`, reader, sourceOf(table.path));
    expect(await caughtUp()).toEqual([row(1)]);
    await table.append([row(2)]);
    expect((await table.optimize()).committed).toBe(true);
    await table.append([row(3)]);
    expect(sortRows(await caughtUp(), "id")).toEqual([row(1), row(2), row(3)]);
    await stopStreams();
  },
  TIME_LIMIT_MS,
);

test(
  "Structured Streaming reads the same changes as our consumer",
  async () => {
    const properties = { ...FEED, "delta.enableDeletionVectors": "true" };
    const table = await diskTable({ schema: SCHEMA, properties, rows: [row(1), row(2), row(3)] });
    const reader = '.format("delta").option("readChangeFeed", "true").load(source)';
    const caughtUp = await stream("changes", reader, table.path);
    const ours = [];
    const consume = () =>
      table.consume("node", (batch) => ours.push(...batch.rows()), { follow: false });
    await Promise.all([caughtUp(), consume()]);
    await table.upsert([row(1, "node", "second"), row(4)], { on: ["id"] });
    await table.delete({ where: "id = 2" });
    await consume();

    const comparable = (rows) =>
      sortRows(rows.map((change) => ({ ...change, _commit_timestamp: null })));
    expect(ours).toHaveLength(7);
    expect(comparable(await caughtUp())).toEqual(comparable(ours));
    await stopStreams();
  },
  TIME_LIMIT_MS,
);
