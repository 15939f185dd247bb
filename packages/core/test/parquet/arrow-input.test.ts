import { createRequire } from "node:module";
import { expect, test } from "@jest/globals";
import * as arrow from "apache-arrow";
import { toBatches } from "../../src/columns/arrow/from-arrow.js";
import { isArrowData } from "../../src/columns/arrow/load.js";
import { batchToRows } from "../../src/columns/to-rows.js";
import { typeToString } from "../../src/schema/type-text.js";

const item = (type) => new arrow.Field("item", type, true);
const raw = (type, data) => arrow.makeVector(arrow.makeData({ type, data, length: 2 }));
const built = (type, values) => arrow.vectorFromArray(values, type);

function converted(vector) {
  const batches = [...toBatches(new arrow.Table({ c: vector }))];
  const values = batches.flatMap((batch) => batchToRows(batch, {}).map(({ c }) => c));
  return [typeToString(batches[0].fields[0].type), values];
}

const texts = ["a", null, "longer than twelve bytes, é", ""];
const lists = [[1, 2], null, [3, null], [4, 5]];

test.each([
  [
    "Dictionary",
    built(new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), texts),
    "string",
    texts,
  ],
  ["LargeUtf8", built(new arrow.LargeUtf8(), texts), "string", texts],
  ["Utf8View", built(new arrow.Utf8View(), texts), "string", texts],
  [
    "LargeList",
    built(new arrow.LargeList(item(new arrow.Int32())), lists),
    "array<integer>",
    lists,
  ],
  [
    "FixedSizeList",
    built(new arrow.FixedSizeList(2, item(new arrow.Int32())), lists),
    "array<integer>",
    lists,
  ],
  ["Uint8", built(new arrow.Uint8(), [0, 255]), "short", [0, 255]],
  ["Uint16", built(new arrow.Uint16(), [0, 65_535]), "integer", [0, 65_535]],
  ["Uint32", built(new arrow.Uint32(), [0, 2 ** 32 - 1]), "long", [0n, 2n ** 32n - 1n]],
  [
    "Uint64",
    built(new arrow.Uint64(), [0n, 2n ** 64n - 1n]),
    "decimal(20,0)",
    ["0", "18446744073709551615"],
  ],
  ["Float16", built(new arrow.Float16(), [-1.5, Infinity]), "float", [-1.5, Infinity]],
  [
    "Decimal64",
    raw(new arrow.Decimal(1, 12, 64), Uint32Array.of(5, 0, -15, -1)),
    "decimal(12,1)",
    ["0.5", "-1.5"],
  ],
  [
    "Date64",
    raw(new arrow.DateMillisecond(), BigInt64Array.of(-86_400_000n, 0n)),
    "date",
    ["1969-12-31", "1970-01-01"],
  ],
  [
    "Time32",
    raw(new arrow.TimeSecond(), Int32Array.of(0, 61)),
    "time",
    ["00:00:00.000000", "00:01:01.000000"],
  ],
  [
    "TimestampSecond",
    raw(new arrow.TimestampSecond("Asia/Tokyo"), BigInt64Array.of(0n, 1n)),
    "timestamp",
    ["1970-01-01T00:00:00.000000Z", "1970-01-01T00:00:01.000000Z"],
  ],
  [
    "TimestampNanosecond",
    raw(new arrow.TimestampNanosecond(), BigInt64Array.of(-1000n, 0n)),
    "timestamp_ntz",
    ["1969-12-31T23:59:59.999999", "1970-01-01T00:00:00.000000"],
  ],
])("%s, whole, sliced and in chunks", (_, vector, type, values) => {
  expect(converted(vector)).toEqual([type, values]);
  expect(converted(vector.slice(1).concat(vector))).toEqual([
    type,
    [...values.slice(1), ...values],
  ]);
});

test("nanoseconds and types that no table has are refused by column", () => {
  const nanos = raw(new arrow.TimestampNanosecond(), BigInt64Array.of(0n, 1n));
  expect(() => converted(nanos)).toThrow(/"c" holds nanoseconds/);
  const durations = raw(new arrow.DurationSecond(), BigInt64Array.of(0n, 1n));
  expect(() => converted(durations)).toThrow(/"c" has the Arrow type Duration/);
});

test.each([9, 10, 15, 18, 19, 20, 38])("a decimal of %d digits ends where it should", (digits) => {
  const decimal = (value) => {
    const words = new Uint32Array(BigInt64Array.of(0n, 0n, value, value >> 64n).buffer);
    return raw(new arrow.Decimal(0, digits), words);
  };
  for (const sign of [1n, -1n]) {
    const limit = sign * 10n ** BigInt(digits);
    expect(converted(decimal(limit - sign))[1]).toEqual(["0", String(limit - sign)]);
    expect(() => converted(decimal(limit))).toThrow(/does not fit its own type/);
  }
});

test("values that break their own type, and offsets that lead nowhere, are refused", () => {
  const decimals = (last) =>
    raw(new arrow.Decimal(0, 3), Uint32Array.of(-999, -1, -1, -1, last, 0, 0, 0));
  expect(converted(decimals(999))[1]).toEqual(["-999", "999"]);
  expect(() => converted(decimals(1000))).toThrow(/does not fit its own type, decimal\(3,0\)/);
  expect(() => converted(raw(new arrow.TimeSecond(), Int32Array.of(0, 86_400)))).toThrow(
    /own type/,
  );
  for (const valueOffsets of [Int32Array.of(0, 2, 1), Int32Array.of(0, 1, 9)]) {
    const data = arrow.makeData({
      type: new arrow.Utf8(),
      length: 2,
      valueOffsets,
      data: Buffer.from("ab"),
    });
    expect(() => converted(arrow.makeVector(data))).toThrow(/"c" is malformed/);
  }
});

test("data from another copy of the library is taken, and a row that looks like it is not", () => {
  const other = createRequire(import.meta.url)("apache-arrow");
  expect(other.Table).not.toBe(arrow.Table);
  const table = other.tableFromJSON([{ a: 1.5, s: { t: "x" } }]);
  expect(
    [table, table.batches[0], { schema: { fields: [] }, numRows: 1 }].map(isArrowData),
  ).toEqual([true, true, false]);
  expect(batchToRows([...toBatches(table)][0], {})).toEqual([{ a: 1.5, s: { t: "x" } }]);
});

test("a dictionary of large values is expanded a few rows at a time", () => {
  const texts = ["a", "b".repeat(3 * 2 ** 20), null];
  const values = Array.from({ length: 20 }, (_, row) => texts[row % 3]);
  const table = new arrow.Table({
    c: arrow.vectorFromArray(values, new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())),
    odd: arrow.vectorFromArray(values.map((_, row) => (row % 5 ? row % 2 === 1 : null))),
  });
  const batches = [...toBatches(table)];
  expect(Math.max(...batches.map(({ columns }) => columns[0].bytes.length))).toBeLessThan(2 ** 24);
  expect(
    batches.flatMap((batch) => batchToRows(batch, {})).map(({ c, odd }) => [c?.length, odd]),
  ).toEqual(values.map((text, row) => [text?.length, row % 5 ? row % 2 === 1 : null]));
});
