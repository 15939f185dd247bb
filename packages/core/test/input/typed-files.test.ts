import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import * as arrow from "apache-arrow";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter, parquetWriteBuffer } from "hyparquet-writer";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { fromFiles, Table } from "varve";
import { failureOf, memoryTable, temporaryFolder } from "../support/tables.js";
import { load, named, refusal } from "./support.js";

async function parquet(schema, rows) {
  const table = await memoryTable({ schema, rows, format: "iceberg" });
  return buffer(table.scan().encode("parquet"));
}

/** A file of one column `v`, beside `id`, as another program would describe it. */
function foreign(element, value, kvMetadata) {
  const schema = [
    { name: "root", num_children: 2 },
    { name: "id", type: "INT32", repetition_type: "REQUIRED" },
    { name: "v", repetition_type: "OPTIONAL", ...element },
  ];
  const columnData = [
    { name: "id", data: [1] },
    { name: "v", data: [value] },
  ];
  return Buffer.from(parquetWriteBuffer({ schema, columnData, kvMetadata, statistics: false }));
}

const nulls = () => foreign({ type: "INT32", logical_type: { type: "NULL" } }, null);
const nanoseconds = (value) =>
  foreign(
    { type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "NANOS" } },
    value,
  );

function duration(unit) {
  const schema = new arrow.Schema([new arrow.Field("v", new arrow.Duration(unit))]);
  const value = Buffer.from(arrow.tableToIPC(new arrow.Table(schema))).toString("base64");
  return foreign({ type: "INT64" }, 90n, [{ key: "ARROW:schema", value }]);
}

function withFooter(file, change) {
  const start = file.length - 8 - file.readUInt32LE(file.length - 8);
  const view = new DataView(file.buffer, file.byteOffset + start);
  const [footer, writer] = [deserializeTCompactProtocol({ view, offset: 0 }), new ByteWriter()];
  change(footer);
  serializeTCompactProtocol(writer, footer);
  writer.appendUint32(writer.offset);
  return Buffer.concat([
    file.subarray(0, start),
    Buffer.from(writer.getBuffer()),
    file.subarray(-4),
  ]);
}

async function converted(...files) {
  const folder = temporaryFolder();
  files.forEach((file, index) => writeFileSync(join(folder, `${index}.parquet`), file));
  await Table.convert(folder);
  return (await Table.open(folder)).scan().toArray();
}

test("types that Delta lacks become text and bytes, and Iceberg keeps them", async () => {
  const file = await parquet("s struct<t: time, f: fixed(2)>", [
    { s: { t: "07:15:00", f: Buffer.of(1, 2) } },
  ]);
  const last = [{ t: "07:15:00", f: "AQI=" }];
  expect(await load(file)).toMatchObject({ schema: "s struct<t:string,f:binary>", last });
  expect((await load(file, { into: "id long", write: { mergeSchema: true } })).last).toEqual(last);
  expect((await load(file, { write: { format: "iceberg" } })).schema).toBe(
    "s struct<t:time,f:fixed(2)>",
  );
});

test("appendTo gives a new column the types of the table's own format", async () => {
  const folder = temporaryFolder();
  const [path, url] = [join(folder, "in.parquet"), join(folder, "t")];
  writeFileSync(path, await parquet("t time, u uuid, f fixed(2)", [{ t: "07:15:00" }]));
  const table = await Table.create(url, { schema: "id long", format: "iceberg" });
  await Table.appendTo(url, fromFiles(path), { mergeSchema: true });
  const { schema } = await table.snapshot();
  expect(schema.map(({ type }) => type.kind)).toEqual(["long", "time", "uuid", "fixed"]);
});

test("lists and fields of nothing but nulls take the type that another file gives", async () => {
  const file = (type, value) => {
    const list = new arrow.List(new arrow.Field("item", type, true));
    const struct = new arrow.Struct([
      new arrow.Field("tags", list),
      new arrow.Field("unit", type, true),
    ]);
    const s = arrow.vectorFromArray([{ tags: [value], unit: value }], struct);
    return named("a.arrow", arrow.tableToIPC(new arrow.Table({ s })));
  };
  const empty = () => file(new arrow.Null(), null);
  expect((await load(empty())).schema).toBe("s struct<tags:array<string>,unit:string>");
  const both = await load([empty(), file(new arrow.Float64(), 1.5)]);
  expect(both.schema).toBe("s struct<tags:array<double>,unit:double>");
});

test("a duration is refused until its column is given a type", async () => {
  const file = duration(arrow.TimeUnit.MILLISECOND);
  expect(await refusal(file, { into: "id int, v long" })).toMatch(/durations in milliseconds/);
  expect((await load(file, { schema: "v long" })).last).toEqual([90]);
  expect((await load(file, { skipColumns: ["v"] })).rows).toEqual([{ id: 1 }]);
});

test("an instant goes into a column of local times only when that is confirmed", async () => {
  const file = await parquet("v array<timestamp>", [{ v: ["2026-05-04T07:15:00Z"] }]);
  const into = "v array<timestamp_ntz>";
  expect(await refusal(file, { into })).toMatch(/time zone would be lost/);
  expect((await load(file, { into, schema: into })).last).toEqual([["2026-05-04T07:15:00.000000"]]);
});

test("a code that is stored as text keeps its zero, or is refused", async () => {
  const file = await parquet("v string", [{ v: "00501" }]);
  expect(await refusal(file, { into: "v long" })).toMatch(/leading zero/);
});

test("a footer may leave out its row count, and an encrypted column is named", async () => {
  const file = foreign({ type: "INT32" }, 5);
  expect((await load(withFooter(file, (footer) => (footer.field_3 = 0n)))).last).toEqual([5]);
  const encrypt = (footer) => (footer.field_4[0].field_1[1].field_8 = { field_1: {} });
  expect(await refusal(withFooter(file, encrypt))).toMatch(/"v" is encrypted/);
});

test("the first parquet-mr recorded its chunks too short", async () => {
  const file = withFooter(foreign({ type: "INT32" }, 5), (footer) => {
    footer.field_6 = Buffer.from("parquet-mr");
    for (const chunk of footer.field_4[0].field_1) chunk.field_3.field_7 -= 3n;
  });
  expect((await load(file)).rows).toEqual([{ id: 1, v: 5 }]);
});

test("convert keeps a column of nulls, and refuses what a scan would change", async () => {
  expect(await converted(nulls())).toEqual([{ id: 1, v: null }]);
  expect(await converted(nulls(), foreign({ type: "DOUBLE" }, 0.5))).toContainEqual({
    id: 1,
    v: 0.5,
  });
  expect(await converted(nanoseconds(5000n))).toHaveLength(1);
  expect((await failureOf(converted(nanoseconds(5001n)))).message).toMatch(/holds nanoseconds/);
  const units = [arrow.TimeUnit.SECOND, arrow.TimeUnit.NANOSECOND].map(duration);
  expect((await failureOf(converted(...units))).message).toMatch(
    /nanoseconds in 1.parquet, but seconds/,
  );
});
