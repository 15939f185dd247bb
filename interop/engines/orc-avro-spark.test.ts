import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { fromFiles, Table } from "varve";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { sortRows, startSpark } from "../support/spark.js";

let spark;
beforeAll(async () => {
  spark = await startSpark();
}, 900_000);
afterAll(() => spark?.close());

const COLUMNS = `
  int(id) id, concat('p', id % 2) part, if(id % 5 = 0, null, id % 3 = 0) flag, float(id / 4) single,
  if(id % 7 = 0, null, concat('é', id % 11)) \`the text\`, binary(string(id)) bytes,
  cast(id * -1.25 as decimal(9,2)) price, cast(id * 1e20 + 0.5 as decimal(38,10)) vast,
  date_add(date'1500-03-01', int(id * 977)) day,
  timestamp_micros(id * 7654321987654 - 99999999999999) instant,
  cast(timestamp_micros(id * 1000001) as timestamp_ntz) local,
  if(id % 4 = 0, null, named_struct('x', int(id), 'tags', array('a', null))) home,
  array(named_struct('n', int(id))) points, map(int(id), 'v', -1, null) labels`;
const rowsFrom = (start, end) => `SELECT ${COLUMNS} FROM range(${start}, ${end})`;

async function expectEqual(name, count) {
  const table = await Table.open(join(spark.warehouse, "db", name));
  const theirs = sortRows(await spark.sql(`SELECT * FROM iceberg.db.${name}`), "id");
  expect(theirs).toHaveLength(count);
  expect(sortRows(await table.scan().toArray(), "id")).toEqual(theirs);
  return table;
}

test.each([
  ["orc", ["zlib", "snappy", "zstd", "lz4", "none"]],
  ["avro", ["gzip", "snappy", "zstd", "uncompressed", "gzip"]],
])(
  "%s data and delete files, in a table that mixes formats and has changed",
  async (format, codecs) => {
    const run = (text) => spark.sql(text.replace("$", `iceberg.db.${format}`));
    const set = (key, value) => run(`ALTER TABLE $ SET TBLPROPERTIES ('${key}' = '${value}')`);
    await run(
      `CREATE TABLE $ USING iceberg PARTITIONED BY (part) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS ${rowsFrom(0, 10)}`,
    );
    await set("write.format.default", format);
    for (const [index, codec] of codecs.entries()) {
      await set(`write.${format}.compression-codec`, codec);
      await run(`INSERT INTO $ ${rowsFrom(10 + 100 * index, 110 + 100 * index)}`);
    }
    await run("DELETE FROM $ WHERE id % 10 = 3");
    for (const change of [
      "RENAME COLUMN `the text` TO note",
      "RENAME COLUMN home.x TO y",
      "ADD COLUMN home.x string",
      "ALTER COLUMN id TYPE bigint",
      "ALTER COLUMN single TYPE double",
      "ALTER COLUMN price TYPE decimal(20,2)",
      "DROP COLUMN flag",
      "ADD COLUMN flag int",
    ]) {
      await run(`ALTER TABLE $ ${change}`);
    }
    const formatsOf = async (files) =>
      (await run(`SELECT DISTINCT lower(file_format) f FROM $.${files} ORDER BY f`)).map(
        ({ f }) => f,
      );
    expect(await formatsOf("data_files")).toEqual([format, "parquet"]);
    expect(await formatsOf("delete_files")).toEqual([format]);

    const table = await expectEqual(format, 459);
    expect(await table.verify({ deep: true })).toMatchObject({ ok: true });
    expect(await table.scan({ where: "id > 505 and price < 0" }).toArray()).toHaveLength(4);
    await table.delete({ where: "id % 10 = 4" });
    await table.update({ set: { note: "changed" }, where: "id = 111" });
    await table.upsert([{ id: 215, flag: 1 }], { on: ["id"] });
    const before = sortRows(await (await expectEqual(format, 408)).scan().toArray(), "id");
    await table.optimize();
    expect(sortRows(await (await expectEqual(format, 408)).scan().toArray(), "id")).toEqual(before);
    expect(await formatsOf("data_files")).toEqual(["parquet"]);
  },
  900_000,
);

test("Spark's own ORC files, in its hybrid calendar, load as its Parquet files do", async () => {
  const folder = temporaryFolder();
  const load = async (format) => {
    const path = join(folder, format);
    await spark.run("spark.sql(query).write.format(format).save(path)", {
      query: rowsFrom(0, 3000),
      format,
      path,
    });
    expect(readdirSync(path).some((name) => name.endsWith(format))).toBe(true);
    await Table.appendTo(`${path}-table`, fromFiles(path));
    return sortRows(await (await Table.open(`${path}-table`)).scan().toArray(), "id");
  };
  await spark.sql("SET spark.sql.parquet.datetimeRebaseModeInWrite = CORRECTED");
  expect(await load("orc")).toEqual(await load("parquet"));
}, 900_000);
