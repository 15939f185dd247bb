import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { Table } from "varve";
import { openFolder } from "#storage";
import { openParquet } from "../../packages/core/src/parquet/parquet-file.js";
import { readRows } from "../../packages/core/test/parquet/support.js";
import { PAGE_FILTERS, pagedTable } from "../support/paged-table.js";
import { startSpark } from "../support/spark.js";

const OLD_DAYS = `
  SELECT day, timestamp(day) + INTERVAL 1 HOUR AS at, array(array(day), NULL) AS nested,
         map(1, array(named_struct('day', day))) AS map, CAST(-1.5 AS decimal(5,1)) AS price
  FROM (SELECT date_add(DATE'0001-01-01', int(id) * 97) AS day FROM range(0, 7500, 1, 1))
  WHERE day NOT BETWEEN DATE'1582-10-05' AND DATE'1582-10-14'`;
const WRITE = 'spark.sql(query).coalesce(1).write.mode("overwrite").parquet(path)';

let spark, directory;
beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "varve-spark-parquet-"));
  spark = await startSpark({
    settings: {
      "spark.sql.parquet.writeLegacyFormat": "true",
      "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
      "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
    },
  });
}, 1_200_000);
afterAll(async () => {
  await spark?.close();
  await rm(directory, { recursive: true });
});

async function writtenBySpark(timestampType, timeZone) {
  await spark.sql(`SET spark.sql.parquet.outputTimestampType = ${timestampType}`);
  await spark.sql(`SET spark.sql.session.timeZone = ${timeZone}`);
  const path = await mkdtemp(join(directory, "file-"));
  await spark.run(WRITE, {
    query: OLD_DAYS,
    path,
  });
  return onlyFileIn(path);
}

async function onlyFileIn(path) {
  const name = (await readdir(path)).find((each) => each.endsWith(".parquet"));
  return openParquet(await openFolder(path), name);
}

test.each(["INT96", "TIMESTAMP_MICROS"])(
  "reads Spark's legacy lists and calendar, with %s",
  async (type) => {
    const file = await writtenBySpark(type, "UTC");
    expect(await readRows(file)).toEqual(await spark.sql(OLD_DAYS));
  },
);

test("refuses old timestamps from another time zone, and reads their dates", async () => {
  const file = await writtenBySpark("INT96", "Europe/Paris");
  await expect(readRows(file)).rejects.toMatchObject({ details: { feature: "legacy calendar" } });
  expect(await readRows(file, "day date")).toEqual(
    await spark.sql(`SELECT day FROM (${OLD_DAYS})`),
  );
});

test("reads the variants that Spark shreds", async () => {
  const values = Array.from({ length: 200 }, (_, i) => ({
    id: i,
    tags: i % 5 ? ["a", "b"] : [],
    at: { x: i % 7 ? 1.5 : null },
    [`rare${i}`]: true,
  }));
  const path = await mkdtemp(join(directory, "file-"));
  await spark.sql("SET spark.sql.parquet.writeLegacyFormat = false");
  await spark.sql("SET spark.sql.variant.writeShredding.enabled = true");
  await spark.sql("SET spark.sql.variant.inferShreddingSchema = true");
  const texts = values.map((value) => `'${JSON.stringify(value)}'`);
  const query = `SELECT parse_json(text) AS v FROM explode(array(${texts.join()})) t(text)`;
  await spark.run(WRITE, { query, path });
  const file = await onlyFileIn(path);
  expect(file.footer.elements.map(({ name }) => name)).toContain("typed_value");
  expect(await readRows(file, "v variant")).toEqual(values.map((v) => ({ v })));
});

test("Spark and Varve skip pages by each other's page indexes, and lose no row", async () => {
  const { table, rowsWhere } = await pagedTable(join(directory, "paged"));
  const ours = `parquet.\`${join(directory, "paged", (await table.files())[0].path)}\``;
  const path = await mkdtemp(join(directory, "file-"));
  await spark.run(
    'spark.sql(query).coalesce(1).write.mode("overwrite").option("parquet.writer.version", "v2").parquet(path)',
    { query: `SELECT * FROM ${ours}`, path },
  );
  await Table.convert(path);
  const theirs = await Table.open(path);
  for (const where of PAGE_FILTERS) {
    const expected = await rowsWhere(`(${where}) IS TRUE OR rand() < 0`);
    expect(expected).not.toEqual([]);
    expect(
      await spark.sql(`SELECT id, note, tags FROM ${ours} WHERE ${where} ORDER BY id`),
    ).toEqual(expected);
    expect(await theirs.scan({ where, columns: ["id", "note", "tags"] }).toArray()).toEqual(
      expected,
    );
  }
});
