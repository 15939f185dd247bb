/**
 * A made-up lake with two months of history, for looking at reports. Its Delta logs are written
 * directly, and its data files are sparse, so that gigabytes take no room.
 */
import { randomUUID } from "node:crypto";
import { mkdirSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Table } from "varve";

const DAY = 86_400_000;
const MB = 2 ** 20;
const SCHEMA = JSON.stringify({
  type: "struct",
  fields: ["id", "region"].map((name) => ({ name, type: "string", nullable: true, metadata: {} })),
});
const REGIONS = ["us", "eu", "apac", "latam", "africa"];

/** `rewriteOn` is the day on which the files so far are replaced, which leaves them for vacuum. */
export function sampleTable(path, { days, perDay = 1, megabytes, skew = 1, rewriteOn, deleted }) {
  mkdirSync(join(path, "_delta_log"), { recursive: true });
  let version = 0;
  function commit(time, actions) {
    const file = join(path, "_delta_log", `${String(version++).padStart(20, "0")}.json`);
    writeFileSync(file, actions.map((action) => `${JSON.stringify(action)}\n`).join(""));
    utimesSync(file, time / 1000, time / 1000);
  }
  function newFile(region, size, time) {
    const name = `region=${region}/part-00000-${randomUUID()}-c000.snappy.parquet`;
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), "");
    truncateSync(join(path, name), size);
    const numRecords = Math.ceil(size / 48);
    const cardinality = Math.floor(numRecords * deleted);
    const vector = {
      storageType: "u",
      pathOrInlineDv: "^-aqEH.-t@S}K{vb[*k^",
      offset: 1,
      sizeInBytes: 40,
    };
    return {
      ...{
        path: name,
        size,
        partitionValues: { region },
        modificationTime: time,
        dataChange: true,
      },
      stats: JSON.stringify({ numRecords }),
      ...(deleted && { deletionVector: { ...vector, cardinality } }),
    };
  }
  const start = Date.now() - days * DAY;
  const features = {
    readerFeatures: ["deletionVectors"],
    writerFeatures: ["deletionVectors", "changeDataFeed"],
  };
  const format = { provider: "parquet", options: {} };
  const metaData = {
    id: randomUUID(),
    format,
    schemaString: SCHEMA,
    partitionColumns: ["region"],
    configuration: { "delta.enableChangeDataFeed": "true" },
  };
  commit(start, [
    { protocol: { minReaderVersion: 3, minWriterVersion: 7, ...features } },
    { metaData },
  ]);
  let live = [];
  for (let day = 0; day < days; day++) {
    const commits = day % 7 > 4 ? Math.ceil(perDay / 3) : perDay + (perDay > 1 ? day % 3 : 0);
    for (let index = 0; index < commits; index++) {
      const time = Math.round(start + (day + (index + 1) / (commits + 1)) * DAY);
      const region = REGIONS[version % REGIONS.length];
      const size = megabytes * MB * (0.6 + day / days) * (region === "us" ? skew : 1);
      live.push(newFile(region, Math.round(size), time));
      commit(time, [{ add: live.at(-1) }]);
    }
    if (day !== rewriteOn) continue;
    const time = start + (day + 1) * DAY;
    const removes = live.map((file) => ({ remove: { ...file, deletionTimestamp: time } }));
    live = live.map(({ partitionValues, size }) =>
      newFile(partitionValues.region, Math.round(size * 0.6), time),
    );
    commit(time, [...removes, ...live.map((add) => ({ add }))]);
  }
}

export async function sampleLake(root) {
  const shapes = {
    "web/clicks": { days: 60, perDay: 4, megabytes: 3 },
    "web/sessions": { days: 52, megabytes: 420, skew: 14 },
    "sales/orders": { days: 60, megabytes: 900, rewriteOn: 33 },
    "sales/customers": { days: 45, megabytes: 140, deleted: 0.23 },
    "finance/ledger": { days: 58, megabytes: 610, skew: 3, rewriteOn: 20 },
    "ops/sensors": { days: 24, perDay: 2, megabytes: 260, deleted: 0.04 },
  };
  for (const [name, shape] of Object.entries(shapes)) sampleTable(join(root, name), shape);
  const open = (name) => Table.open(join(root, name));
  await (await open("finance/ledger")).createTag("quarter-end", { version: 18 });
  const orders = await open("sales/orders");
  const startAtEnd = (table, name) =>
    table.consume(name, () => {}, { from: "latest", follow: false });
  await startAtEnd(await open("web/clicks"), "billing");
  await startAtEnd(orders, "search-index");
  await orders.resetConsumer("search-index", { fromVersion: 58 });
  const products = await Table.create(join(root, "sales/products"), {
    format: "iceberg",
    schema: "id int",
  });
  for (let id = 0; id < 3; id++) await products.append([{ id }]);
}
