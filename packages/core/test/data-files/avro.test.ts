import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import avsc from "avsc";
import { fromFiles, Table } from "varve";
import { parseSchema } from "../../src/schema/type-text.js";
import { temporaryFolder } from "../support/tables.js";
import { expectDamageNoticed, opened, valuesOf } from "./support.js";

const record = (name, types) => ({
  type: "record",
  name,
  fields: Object.entries(types).map(([name, type]) => ({ name, type })),
});
const logical = (type, logicalType, more) => ({ type, logicalType, ...more });

function avroFile(schema, records, options) {
  const encoder = new avsc.streams.BlockEncoder(schema, {
    blockSize: 200,
    syncMarker: Buffer.alloc(16, 7),
    ...options,
  });
  for (const each of records) encoder.write(each);
  return buffer(encoder.end());
}

const ORDER = record("shop.order", {
  id: "long",
  note: ["string", "null"],
  state: { type: "enum", name: "state", symbols: ["OPEN", "PAID"] },
  price: logical("bytes", "decimal", { precision: 9, scale: 2 }),
  day: logical("int", "date"),
  at: logical("long", "timestamp-millis"),
  local: logical("long", "local-timestamp-nanos"),
  from: ["null", record("place", { city: "string" })],
  to: { type: "array", items: "shop.place" },
  counts: { type: "map", values: ["null", "int"] },
});
const order = (id) => ({
  id,
  note: id % 2 ? null : "é",
  state: "PAID",
  price: Buffer.from([0xff, 0x38]),
  day: 20_000,
  at: 1500,
  local: 2000,
  from: id % 2 ? null : { city: "Lyon" },
  to: [{ city: "Graz" }],
  counts: { b: 1, a: null },
});
const orders = (count, options) =>
  avroFile(
    ORDER,
    Array.from({ length: count }, (_, id) => order(id)),
    options,
  );

test.each(["null", "deflate"])(
  "an Avro file with the codec %s is appended with its types",
  async (codec) => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "export"), await orders(30, { codec }));
    await Table.appendTo(join(folder, "t"), fromFiles(join(folder, "export")));
    const rows = await (await Table.open(join(folder, "t"))).scan().toArray();
    expect(rows.map(({ id }) => Number(id))).toEqual([...Array(30).keys()]);
    expect(rows[1]).toMatchObject({ note: null, from: null });
    expect(rows[0]).toMatchObject({
      note: "é",
      state: "PAID",
      price: "-2.00",
      day: "2024-10-04",
      from: { city: "Lyon" },
      to: [{ city: "Graz" }],
    });
    expect([...rows[0].counts]).toEqual([
      ["b", 1],
      ["a", null],
    ]);
  },
);

test("times of every unit become microseconds", async () => {
  const file = await opened("avro", await orders(1));
  expect(await valuesOf(file, parseSchema("at timestamp, local timestamp_ntz"))).toEqual({
    at: [1_500_000n],
    local: [2n],
  });
});

test("a union fails only the reads that ask for it", async () => {
  const schema = record("r", { either: ["string", "bytes"], id: "int" });
  const file = await opened("avro", await avroFile(schema, [{ either: Buffer.of(1), id: 4 }]));
  expect(await valuesOf(file, parseSchema("id long"))).toEqual({ id: [4n] });
  await expect(valuesOf(file)).rejects.toMatchObject({ code: "UNSUPPORTED_FEATURE" });
});

test.each([
  ["a recursive type", record("node", { next: ["null", "node"] }), { next: null }, /recursive/],
  ["bare values", "int", 1, /not records/],
])("%s is refused by name", async (_, schema, value, message) => {
  await expect(opened("avro", await avroFile(schema, [value]))).rejects.toThrow(message);
});

test.each(["null", "deflate"])(
  "damage to an Avro file with the codec %s is reported as such",
  async (codec) => expectDamageNoticed("avro", await orders(40, { codec })),
);
