import { describe, expect, test } from "@jest/globals";
import { footerStatistics } from "../../src/parquet/footer-statistics.js";
import { CONVERTED, LOGICAL, PHYSICAL, REPETITION } from "../../src/parquet/footer/footer.js";
import { schemaToString } from "../../src/schema/type-text.js";
import { annotated, fieldsOf, readRows, refooted, writeFile } from "./support.js";

const { required, optional, repeated } = REPETITION;
const column = async (type, values) =>
  (await writeFile(`c ${type}`, [values.map((c) => ({ c }))])).file;
const valuesOf = async (...read) => (await readRows(...read)).map(({ c }) => c);
const boundsOf = (file, schema = file.fields) =>
  file.project(fieldsOf(schema), { matchBy: "name" }).statistics(0).bounds(["c"]);

describe("legacy lists", () => {
  const root = { name: "root", childCount: 1 };
  const list = { name: "c", repetition: optional, childCount: 1, converted: CONVERTED.list };
  const int = (name, repetition) => ({ name, repetition, physical: PHYSICAL.int32 });
  const group = (name, childCount) => ({ name, repetition: repeated, childCount });

  async function withRequiredElements(type, values, nullable = true) {
    const required = (field) =>
      field.type.kind === "array"
        ? {
            ...field,
            type: { kind: "array", element: { ...required(field.type.element), nullable: false } },
          }
        : field;
    const fields = fieldsOf(`c ${type}`).map((field) => ({ ...required(field), nullable }));
    return (await writeFile(fields, [values.map((c) => ({ c }))])).file;
  }

  test.each([
    ["a repeated primitive", "array<int>", [[1, 2], null, []], [list, int("array", repeated)]],
    [
      "a group named array",
      "array<struct<x:int>>",
      [[{ x: 1 }, { x: null }], null],
      [list, group("array", 1), int("x", optional)],
    ],
    [
      "a group named after its list",
      "array<struct<x:int>>",
      [[{ x: 1 }], []],
      [list, group("c_tuple", 1), int("x", optional)],
    ],
    [
      "a group of two fields",
      "array<struct<x:int,y:int>>",
      [[{ x: 1, y: null }]],
      [list, group("element", 2), int("x", optional), int("y", optional)],
    ],
    [
      "Hive's bag",
      "array<int>",
      [[7], null],
      [list, group("bag", 1), int("array_element", required)],
    ],
    [
      "two levels in two levels",
      "array<array<int>>",
      [[[1], []], null],
      [list, { ...group("array", 1), converted: CONVERTED.list }, int("array", repeated)],
    ],
  ])("%s", async (_, type, values, elements) => {
    const file = refooted(await withRequiredElements(type, values), {
      elements: [root, ...elements],
    });
    expect(await valuesOf(file, `c ${type}`)).toEqual(values);
  });

  test("a repeated field outside any list", async () => {
    const source = await withRequiredElements("array<int>", [[1, 2], []], false);
    const file = refooted(source, { elements: [root, int("c", repeated)] });
    expect(await valuesOf(file)).toEqual([[1, 2], []]);
  });

  test("a map that is annotated as its entries, whatever its parts are called", async () => {
    const values = [new Map([["a", 1]]), null];
    const file = annotated(await column("map<string,int>", values), {
      c: { converted: CONVERTED.mapKeyValue, logical: undefined },
      key: { name: "k" },
      value: { name: "v" },
    });
    expect(await valuesOf(file)).toEqual(values);
  });
});

describe("times", () => {
  const timestampIn = (unit) => ({
    c: { logical: { [LOGICAL.timestamp]: { field_1: true, field_2: unit } } },
  });

  function int96(days, nanos) {
    const bytes = Buffer.alloc(12);
    bytes.writeBigInt64LE(nanos);
    bytes.writeInt32LE(days + 2_440_588, 8);
    return bytes;
  }

  test("INT96 is exact from year 1 to 9999, in a list too, and has no bounds", async () => {
    const stored = [int96(-719_162, 0n), null, int96(2_932_896, 86_399_999_999_000n)];
    const expected = ["0001-01-01T00:00:00.000000Z", null, "9999-12-31T23:59:59.999999Z"];
    const asInt96 = { physical: PHYSICAL.int96 };
    const flat = annotated(await column("fixed(12)", stored), { c: asInt96 });
    expect(await valuesOf(flat)).toEqual(expected);
    expect(boundsOf(flat)).toEqual({ hasNulls: true, hasValues: true });
    const nested = annotated(await column("array<fixed(12)>", [stored]), { element: asInt96 });
    expect(await valuesOf(nested)).toEqual([expected]);
  });

  test("INT96 that Spark wrapped around is read as Spark reads it", async () => {
    const julian = BigInt.asIntN(64, 9_089_380_393_200_000_000n + 2_440_588n * 86_400_000_000n);
    const [day, micros] = [julian / 86_400_000_000n, julian % 86_400_000_000n];
    const file = await column("fixed(12)", [int96(Number(day) - 2_440_588, micros * 1000n)]);
    expect(await valuesOf(annotated(file, { c: { physical: PHYSICAL.int96 } }))).toEqual([
      "+290000-12-30T23:00:00.000000Z",
    ]);
  });

  test("milliseconds are scaled, and so are their bounds", async () => {
    const file = annotated(await column("long", [-1, 1500]), timestampIn({ field_1: {} }));
    expect(await valuesOf(file)).toEqual([
      "1969-12-31T23:59:59.999000Z",
      "1970-01-01T00:00:01.500000Z",
    ]);
    expect(boundsOf(file)).toMatchObject({ min: -1000n, max: 1_500_000n });
  });

  test("nanoseconds are floored in a table's file, and refused in input", async () => {
    const file = annotated(await column("long", [-1]), timestampIn({ field_3: {} }));
    expect(await valuesOf(file)).toEqual(["1969-12-31T23:59:59.999999Z"]);
    await expect(readRows(file, file.fields, { exactTimes: true })).rejects.toMatchObject({
      code: "INVALID_VALUE",
      message: expect.stringMatching(/part\.parquet.*"c" holds nanoseconds/),
    });
  });

  test("milliseconds that overflow are refused, not wrapped", async () => {
    const file = annotated(await column("long", [2n ** 62n]), timestampIn({ field_1: {} }));
    await expect(readRows(file)).rejects.toMatchObject({ code: "INVALID_VALUE" });
  });
});

describe("Spark's legacy calendar", () => {
  const bySpark = (file, version, more = {}) => {
    const pairs = Object.entries({ version, ...more });
    return refooted(file, {
      metadata: new Map(pairs.map(([k, v]) => [`org.apache.spark.${k}`, v])),
    });
  };
  // The days that the Julian calendar calls 0001-01-01, 1000-01-01 and 1582-10-04.
  const stored = ["0000-12-30", "1000-01-06", "1582-10-14", "1582-10-15"];
  const meant = ["0001-01-01", "1000-01-01", "1582-10-04", "1582-10-15"];

  test("dates are converted, with their bounds, only where the file says so", async () => {
    const file = await column("date", stored);
    expect(await valuesOf(bySpark(file, "2.4.8"))).toEqual(meant);
    expect(await valuesOf(bySpark(file, "3.5.1", { legacyDateTime: "" }))).toEqual(meant);
    expect(await valuesOf(bySpark(file, "3.5.1"))).toEqual(stored);
    expect(boundsOf(bySpark(file, "2.4.8")).min).toBe(-719_162);
  });

  test("old timestamps are converted in UTC, and refused in other zones", async () => {
    const file = await column("timestamp", ["1000-01-06T01:02:03Z"]);
    const inZone = (timeZone) => bySpark(file, "3.5.1", { legacyDateTime: "", timeZone });
    expect(await valuesOf(inZone("UTC"))).toEqual(["1000-01-01T01:02:03.000000Z"]);
    await expect(readRows(inZone("Asia/Tokyo"))).rejects.toMatchObject({
      code: "UNSUPPORTED_FEATURE",
    });
    expect(boundsOf(inZone("Asia/Tokyo")).min).toBeUndefined();
    const modern = bySpark(await column("timestamp", ["1900-01-01"]), "2.4.8");
    expect(await valuesOf(modern)).toEqual(["1900-01-01T00:00:00.000000Z"]);
  });

  test("its row groups are not copied, and give a table no bounds", async () => {
    const file = bySpark(await column("date", stored), "2.4.8");
    expect(file.copyable(file.fields, { matchBy: "name" })).toBe(false);
    expect(footerStatistics(file).columns).toEqual([{ path: ["c"], nullCount: 0 }]);
  });
});

test.each([
  ["int", 255, CONVERTED.uint8, "c short", 255],
  ["int", 65_535, CONVERTED.uint16, "c integer", 65_535],
  ["int", -1, CONVERTED.uint32, "c long", 4_294_967_295n],
  ["long", -1, CONVERTED.uint64, "c decimal(20,0)", "18446744073709551615"],
])("an unsigned %s %d is read as a wider type", async (type, stored, converted, schema, value) => {
  const file = annotated(await column(type, [stored]), { c: { converted } });
  expect([schemaToString(file.fields), await valuesOf(file)]).toEqual([schema, [value]]);
});

test("a decimal can be stored in bytes of any length", async () => {
  const stored = [Uint8Array.of(0xff), Uint8Array.of(0, 0x80), new Uint8Array(20).fill(0xff)];
  const decimal = { converted: CONVERTED.decimal, precision: 5, scale: 2 };
  const file = annotated(await column("binary", stored), { c: decimal });
  expect(await valuesOf(file)).toEqual(["-0.01", "1.28", "-0.01"]);
});

test("bytes are read as text only if they are UTF-8", async () => {
  expect(await valuesOf(await column("binary", [Buffer.from("é")]), "c string")).toEqual(["é"]);
  const halves = await column("binary", [Uint8Array.of(0xc3), Uint8Array.of(0xa9)]);
  await expect(readRows(halves, "c string")).rejects.toThrow(/"c" holds text that is not UTF-8/);
});

describe("bounds that cannot be trusted", () => {
  function withStatistics(file, statistics, more = {}) {
    const change = (chunk) => ({ ...chunk, statistics: { ...chunk.statistics, ...statistics } });
    const groups = file.footer.groups.map((group) => ({
      ...group,
      chunks: group.chunks.map(change),
    }));
    return refooted(file, { groups, ...more });
  }

  test("the deprecated ones count for numbers, but not for text", async () => {
    const old = async (type, value) =>
      withStatistics(await column(type, [value]), { signedOrder: true });
    expect(boundsOf(await old("int", 3))).toMatchObject({ min: 3, max: 3 });
    expect(boundsOf(await old("string", "é")).max).toBeUndefined();
  });

  test("NaN as a bound, and text that was cut inside a character, are left out", async () => {
    const nan = new Uint8Array(Float64Array.of(NaN).buffer);
    const floats = withStatistics(await column("double", [1]), { max: nan, nanCount: undefined });
    expect(boundsOf(floats)).toEqual({ hasNulls: false, hasValues: true });
    const text = withStatistics(await column("string", ["é"]), { min: Uint8Array.of(0xc3) });
    expect(boundsOf(text).min).toBeUndefined();
  });

  test("null counts below a struct count only from writers that include its own nulls", async () => {
    const file = withStatistics(
      await column("struct<x:int>", [null, { x: 1 }]),
      { nullCount: 0 },
      { createdBy: "other" },
    );
    const statistics = file.project(file.fields, { matchBy: "name" }).statistics(0);
    expect(statistics.bounds(["c", "x"])).toEqual({ min: 1, max: 1 });
  });
});
