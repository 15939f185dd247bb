import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { openFolder } from "#storage";
import { openParquet } from "../../packages/core/src/parquet/parquet-file.js";
import { mapFields } from "../../packages/core/src/schema/lookup.js";
import {
  fieldsOf,
  numbered,
  readRows,
  writeFile,
} from "../../packages/core/test/parquet/support.js";
import { PAGE_FILTERS, pagedTable } from "../support/paged-table.js";
import { startPython } from "../support/python.js";

const SAMPLE = `
count = 3000
def column(type, value):
    return pa.array([None if i % 7 == 3 else value(i) for i in range(count)], type)
instant = pa.timestamp("us", "UTC")
micros = lambda i: [-62135596800000000, 253402300799999000, -1000, i * 1000][i % 4]
sample = pa.table({
    "flag": column(pa.bool_(), lambda i: i % 3 == 0),
    "small": column(pa.int8(), lambda i: i % 256 - 128),
    "int": column(pa.int32(), lambda i: i * i - 5000),
    "long": column(pa.int64(), lambda i: -(i ** 5)),
    "real": column(pa.float64(), lambda i: i / 8),
    "text": column(pa.string(), lambda i: f"é {i % 40}"),
    "price": column(pa.decimal128(9, 2), lambda i: decimal.Decimal(-i) / 4),
    "wide": column(pa.decimal128(38, 0), lambda i: decimal.Decimal(-(i ** 7))),
    "day": column(pa.date32(), lambda i: i - 719162),
    "at": column(instant, micros),
    "ats": column(pa.list_(instant), lambda i: [micros(i), None][: i % 3]),
    "map": column(pa.map_(pa.string(), pa.struct({"at": instant})), lambda i: [("k", {"at": micros(i)})]),
})
result = rows(sample)`;

let python, directory, folder, sample;
beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "varve-parquet-"));
  folder = await openFolder(directory);
  python = await startPython();
  sample = await python.run(SAMPLE);
}, 600_000);
afterAll(async () => {
  await python?.close();
  await rm(directory, { recursive: true });
});

test.each([
  ...["none", "snappy", "gzip", "zstd", "lz4", "brotli"].map((codec) => `compression="${codec}"`),
  "use_deprecated_int96_timestamps=True",
  "use_deprecated_int96_timestamps=True, use_dictionary=False",
  'coerce_timestamps="ms", version="1.0"',
  'data_page_version="2.0", data_page_size=500, row_group_size=1100, write_page_index=True',
  "use_compliant_nested_type=False, store_decimal_as_integer=True, write_page_checksum=True",
  'use_dictionary=False, column_encoding={"long": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "real": "BYTE_STREAM_SPLIT"}',
])("reads what PyArrow writes with %s", async (options) => {
  const path = join(directory, "theirs.parquet");
  await python.run(`pq.write_table(sample, path, ${options})`, { path });
  expect(await readRows(await openParquet(folder, "theirs.parquet"))).toEqual(sample);
});

test("reads PyArrow's empty file, null column and unsigned bounds", async () => {
  const path = join(directory, "odd.parquet");
  await python.run("pq.write_table(sample.slice(0, 0), path)", { path });
  expect(await readRows(await openParquet(folder, "odd.parquet"))).toEqual([]);

  const odd = '{"none": pa.nulls(2), "u": pa.array([1, 2**32 - 1], pa.uint32())}';
  await python.run(`pq.write_table(pa.table(${odd}), path)`, { path });
  const file = await openParquet(folder, "odd.parquet");
  expect(await readRows(file)).toEqual([
    { none: null, u: 1n },
    { none: null, u: 2n ** 32n - 1n },
  ]);
  const bounds = file.project(file.fields, { matchBy: "name" }).statistics(0).bounds(["u"]);
  expect(bounds).toMatchObject({ min: 1n, max: 2n ** 32n - 1n });
});

test.each(["snappy", "zstd", "gzip"])(
  "PyArrow and DuckDB read ours in %s, and filter by its bounds",
  async (compression) => {
    let id = 0;
    const schema = `flag boolean, small byte, int int, long long, real double, text string,
    price decimal(9,2), wide decimal(38,0), day date, at timestamp, ats array<timestamp>,
    map map<string, struct<at: timestamp>>`;
    const fields = mapFields(fieldsOf(schema), (field) => ({ ...field, id: ++id }));
    const groups = numbered(3, (i) => sample.slice(1000 * i, 1000 * i + 1000));
    const path = join(
      directory,
      (await writeFile(fields, groups, { store: folder, compression })).path,
    );
    expect(
      await python.run("result = rows(pq.read_table(path, page_checksum_verification=True))", {
        path,
      }),
    ).toEqual(sample);
    const elementId =
      'result = pq.read_schema(path).field("ats").type.value_field.metadata[b"PARQUET:field_id"].decode()';
    expect(await python.run(elementId, { path })).toBe("12");

    const offline = { autoinstall_known_extensions: "false", autoload_known_extensions: "false" };
    const duckdb = await (await DuckDBInstance.create(":memory:", offline)).connect();
    const where = "price < -700 AND wide < 0 AND text >= 'é 3' AND len(ats) = 2";
    const found = await duckdb.runAndReadAll(`SELECT long FROM read_parquet($1) WHERE ${where}`, [
      path,
    ]);
    const expected = sample.filter(
      (row) => row.price < -700 && row.text >= "é 3" && row.ats.length === 2,
    );
    expect(expected).not.toEqual([]);
    expect(found.getRows().flat()).toEqual(expected.map(({ long }) => long));
    duckdb.closeSync();
  },
);

test("PyArrow reads our uuid, time and empty file", async () => {
  const row = { id: "00112233-4455-6677-8899-aabbccddeeff", at: "23:59:59.000001" };
  const path = join(directory, "part.parquet");
  const read =
    "result = [[str(value) for value in row.values()] for row in pq.read_table(path).to_pylist()]";
  await writeFile("id uuid, at time", [[row]], { store: folder });
  expect(await python.run(read, { path })).toEqual([Object.values(row)]);
  await writeFile("id uuid, at time", [], { store: folder });
  expect(await python.run(read, { path })).toEqual([]);
});

test("delta-rs finds the same rows as Varve through our page index", async () => {
  const path = join(directory, "paged");
  const { rowsWhere } = await pagedTable(path);
  const read = `
from deltalake import DeltaTable
result = rows(pa.table(DeltaTable(path).scan(["id", "note", "tags"], where)))`;
  for (const where of PAGE_FILTERS) {
    const expected = await rowsWhere(where);
    expect(expected).not.toEqual([]);
    expect(await python.run(read, { path, where })).toEqual(expected);
  }
});
