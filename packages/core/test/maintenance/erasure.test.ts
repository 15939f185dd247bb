/** Runs the recipe of docs/guides/erasure.md, and then searches all that is left. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { inflateRawSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import avro from "avsc";
import { expr, LocalStore } from "varve";
import { batchToRows } from "../../src/columns/to-rows.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { diskTable, rowsOf } from "../support/tables.js";
import { ALL, drain, filesOnDisk, VECTORS } from "./support.js";

/** It sorts last, so that it is a maximum in the statistics, and needs no escaping in a path. */
const PERSON = "zz-forget-me";
const SCHEMA = "id int, person string, note string";
const FEED = { "delta.enableChangeDataFeed": "true", "delta.checkpointInterval": "2" };
const ZSTD = { "delta.parquet.compression.codec": "zstd" };
const SYNC_BYTES = 16;

function avroBlocks(bytes) {
  const long = avro.Type.forSchema("long");
  const blocks = [];
  for (let at = bytes.indexOf(bytes.subarray(-SYNC_BYTES)) + SYNC_BYTES; at < bytes.length;) {
    const { value: size, offset } = long.decode(bytes, long.decode(bytes, at).offset);
    blocks.push(inflateRawSync(bytes.subarray(offset, offset + size)));
    at = offset + size + SYNC_BYTES;
  }
  return Buffer.concat(blocks).toString();
}

async function parquetRows(folder, path) {
  const file = await openParquet(new LocalStore(folder), path);
  let text = "";
  for await (const batch of file.batches(file.fields, { matchBy: "name" })) {
    text += inspect(batchToRows(batch, {}), {
      depth: null,
      maxArrayLength: null,
      maxStringLength: null,
    });
  }
  return text;
}

/** The files that hold the person in their name, their bytes or their decoded contents. */
async function traces({ path: folder }) {
  const found = [];
  for (const path of filesOnDisk(folder)) {
    const bytes = readFileSync(join(folder, path));
    const texts = [path, bytes.toString("latin1")];
    if (path.endsWith(".avro")) texts.push(avroBlocks(bytes));
    if (path.endsWith(".parquet")) texts.push(await parquetRows(folder, path));
    // A published maximum is the value with its last letter raised.
    if (texts.some((text) => text.includes(PERSON.slice(0, -1)))) found.push(path);
  }
  return found;
}

async function tableWithHistory(options, upsert = {}) {
  const table = await diskTable({ schema: SCHEMA, ...options });
  const others = (first) =>
    Array.from({ length: 30 }, (_, at) => ({ id: first + at, person: `p${at % 2}`, note: "" }));
  await table.append([...others(0), { id: 100, person: PERSON, note: "first" }]);
  await table.append([...others(30), { id: 101, person: PERSON, note: "second" }]);
  await table.upsert([{ id: 100, person: PERSON, note: "third" }], {
    on: ["id", "person"],
    ...upsert,
  });
  await table.update({ set: { note: "seen" }, where: "id in (1, 101)" });
  await table.delete({ where: "id = 2" });
  return table;
}

async function erase(
  table,
  { where = expr`person = ${PERSON}`, optimize = { maxDeleteFiles: 0 } } = {},
) {
  await table.delete({ where });
  await table.optimize(optimize);
  await table.append([], { txn: { appId: "erasure", version: 1n } });
  return table.vacuum(ALL);
}

async function expectErased(table, result) {
  expect(result).toMatchObject({ held: [], recentOrphans: 0 });
  expect(await traces(table)).toEqual([]);
  expect(await rowsOf(await table.reopen())).toHaveLength(59);
}

const IN_DELTA = [/^part-/, /^_change_data/, /^_delta_log.*json$/, /checkpoint\.parquet$/];
const IN_ICEBERG = [/^data\//, /\.avro$/];

describe.each([
  ["Delta", { properties: { ...FEED, ...ZSTD } }, IN_DELTA],
  ["Delta with deletion vectors", { properties: { ...FEED, ...VECTORS } }, IN_DELTA],
  [
    "a published Delta table",
    { properties: { ...VECTORS, "varve.publish.iceberg": "true" } },
    [/^_varve.*avro$/],
  ],
  ["Iceberg V1", { format: "iceberg", formatVersion: 1 }, IN_ICEBERG],
  ["Iceberg V2", { format: "iceberg" }, IN_ICEBERG],
])("on %s", (_, options, places) => {
  test("the recipe leaves no trace, also of a predicate that names the person", async () => {
    const table = await tableWithHistory(options);
    const before = await traces(table);
    expect(before).toEqual(
      expect.arrayContaining(places.map((each) => expect.stringMatching(each))),
    );
    await expectErased(table, await erase(table, { where: `person = '${PERSON}'` }));
  });

  test("nor where the person is a partition value", async () => {
    const table = await tableWithHistory({ ...options, partitionBy: ["person"] });
    if (table.format === "delta") {
      await table.alter({
        properties: { "delta.deletedFileRetentionDuration": "interval 0 seconds" },
      });
    }
    await expectErased(table, await erase(table, { optimize: { rewriteAll: true } }));
  });
});

test("equality deletes, which hold keys, go with a full rewrite", async () => {
  const table = await tableWithHistory({ format: "iceberg" }, { equalityDeletes: true });
  await expectErased(table, await erase(table, { optimize: { rewriteAll: true } }));
});

test("vacuum names the tag and the consumer that keep the person from being erased", async () => {
  const table = await tableWithHistory({ properties: FEED });
  await table.createTag("audit");
  await drain(table, "index");
  const { held } = await erase(table);
  expect(held.map(({ name }) => name).sort()).toEqual(["audit", "index"]);
  await table.dropTag("audit");
  expect(await drain(table, "index")).toEqual(expect.arrayContaining(["delete 100", "delete 101"]));
  await expectErased(table, await table.vacuum(ALL));
});
