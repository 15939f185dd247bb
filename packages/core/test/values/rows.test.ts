import { runInNewContext } from "node:vm";
import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { rowsToBatch } from "../../src/columns/from-rows.js";
import { firstNullViolation } from "../../src/columns/not-null.js";
import { batchToRows } from "../../src/columns/to-rows.js";
import { fromScalar, toScalar } from "../../src/columns/values.js";
import { RawNumber } from "../../src/runtime/exact-json.js";
import { parseSchema, parseType } from "../../src/schema/type-text.js";
import { batchOf, columnFrom, errorOf, valuesOf } from "../support/values.js";

const raw = (text) => new RawNumber(text);
const bytes = (...values) => Uint8Array.from(values);
const UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7";

describe("values that fit", () => {
  test.each([
    ["boolean", false, false],
    ["byte", -128, -128],
    ["short", 32767n, 32767],
    ["int", raw("1.20e2"), 120],
    ["long", -9007199254740991, -9007199254740991n],
    ["long", "-9223372036854775808", -(2n ** 63n)],
    ["long", raw("9007199254740993"), 9007199254740993n],
    ["float", 0.1, Math.fround(0.1)],
    ["float", "-Infinity", -Infinity],
    ["double", "NaN", NaN],
    ["double", -0, -0],
    ["double", 2n ** 70n, 2 ** 70],
    ["double", 123456789012345680000n, 1.2345678901234568e20],
    ["double", raw("0.10000000000000001"), 0.1],
    ["decimal(5,2)", 19.9, "19.90"],
    ["decimal(5,2)", -999n, "-999.00"],
    ["decimal(9,8)", 1e-7, "0.00000010"],
    ["decimal(38,1)", raw(`-${"9".repeat(37)}.90`), `-${"9".repeat(37)}.9`],
    ["string", "\ufeffé😀\0", "\ufeffé😀\0"],
    ["binary", Buffer.from([1, 2]), bytes(1, 2)],
    ["binary", "AQI=", bytes(1, 2)],
    ["fixed(2)", bytes(1, 2), bytes(1, 2)],
    ["uuid", UUID.toUpperCase(), UUID],
    ["date", new Date("1969-12-31"), "1969-12-31"],
    ["time", "23:59:59.5", "23:59:59.500000"],
    ["timestamp", new Date("9999-12-31T23:59:59.999Z"), "9999-12-31T23:59:59.999000Z"],
    ["timestamp", "1969-12-31 23:59:59.999999", "1969-12-31T23:59:59.999999Z"],
    ["timestamp_ntz", "2026-01-31T08:00", "2026-01-31T08:00:00.000000"],
    ["array<float>", Float32Array.of(1, 2), [1, 2]],
    ["array<array<int>>", [[1, undefined], null, []], [[1, null], null, []]],
    ["struct<a: int, b: struct<c: int>>", { A: 1 }, { a: 1, b: null }],
    ["map<string, int>", { a: 1, b: null }, new Map(Object.entries({ a: 1, b: null }))],
    ["map<long, string>", [[1, "a"]], new Map([[1n, "a"]])],
    ["variant", { a: [1, "x", null] }, { a: [1, "x", null] }],
  ])("%s takes %p", (type, value, expected) => {
    const column = columnFrom(type, [null, value, undefined, value]);
    expect(valuesOf(column)).toEqual([null, expected, null, expected]);
    expect(fromScalar(column.type, toScalar(column.type, value))).toEqual(expected);
  });

  test("Dates, Maps and bytes from another realm are recognized", () => {
    const row = runInNewContext("({ t: new Date(1), m: new Map([[1, 2]]), b: Uint8Array.of(3) })");
    const batch = rowsToBatch([row], parseSchema("t timestamp, m map<int, int>, b binary"));
    expect(batchToRows(batch)).toEqual([
      { t: "1970-01-01T00:00:00.001000Z", m: new Map([[1, 2]]), b: bytes(3) },
    ]);
  });

  test.each([
    ["s", 1700000000.123456],
    ["ms", raw("1700000000123.456")],
    ["us", 1700000000123456],
    ["us", 1700000000123456n],
  ])("an epoch number in %s is exact", (epochUnit, value) => {
    expect(valuesOf(columnFrom("timestamp", [value], { epochUnit }))).toEqual([
      "2023-11-14T22:13:20.123456Z",
    ]);
  });

  test("timestamps can be read as Dates", () => {
    const column = columnFrom("timestamp", ["1969-12-31 23:59:59.9995", "9999-01-01"]);
    const options = { timestamps: "date" };
    expect(valuesOf(column, options)).toEqual([new Date(-1), new Date("9999-01-01")]);
    const distant = columnFrom("timestamp", ["+290000-01-01"]);
    expect(errorOf(() => valuesOf(distant, options)).message).toContain("+290000-01-01");
  });

  test("random rows come back as they went in", () => {
    const fields = parseSchema("l long, d double, a string, u string, n array<struct<i: int>>");
    const row = fc.record(
      {
        l: fc.option(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
        d: fc.option(fc.double()),
        a: fc.option(fc.string()),
        u: fc.option(fc.string({ unit: "binary" })),
        n: fc.option(fc.array(fc.option(fc.record({ i: fc.option(fc.integer()) })))),
      },
      { noNullPrototype: true },
    );
    fc.assert(
      fc.property(fc.array(row), (rows) => {
        expect(batchToRows(rowsToBatch(rows, fields))).toEqual(rows);
      }),
      { seed: 3 },
    );
  });
});

describe("values that do not fit", () => {
  test.each([
    ["boolean", "true", "true or false"],
    ["byte", 128, "-128 to 127"],
    ["int", 2 ** 31, "2147483647"],
    ["int", 1.5, "whole number"],
    ["int", "1", "whole number"],
    ["int", NaN, "whole number"],
    ["long", 2 ** 53, "may have lost digits"],
    ["long", 2n ** 63n, "64-bit"],
    ["long", "", "string of digits"],
    ["long", raw("1.5"), "whole number"],
    ["float", 1e39, "range of a float"],
    ["double", 9007199254740993n, "lose digits"],
    ["double", raw("1e400"), "range of a double"],
    ["double", "1.5", "Pass a number"],
    ["decimal(5,2)", 0.1 + 0.2, "after the point"],
    ["decimal(5,2)", "1000", "before the point"],
    ["decimal(38,0)", 2 ** 60, "may have lost digits"],
    ["decimal(5,2)", Infinity, "finite"],
    ["string", 7, "Pass a string"],
    ["string", "cut \ud83d", "surrogate"],
    ["binary", "not base64!", "base64"],
    ["fixed(2)", bytes(1), "1 bytes, not 2"],
    ["uuid", "f79c3e09", "UUID"],
    ["date", "2026-02-30", "exists"],
    ["date", new Date(NaN), "valid Date"],
    ["time", "24:00:00", "HH:MM:SS"],
    ["timestamp", new Date(NaN), "valid Date"],
    ["timestamp", "2026-01-31T00:00:00.1234567Z", "microsecond"],
    ["timestamp", 1700000000, "no unit"],
    ["timestamp_ntz", "2026-01-31T00:00:00Z", "has a zone"],
    ["timestamp_ntz", new Date(0), "no zone"],
    ["void", 0, "only nulls"],
    ["struct<a: int>", [1], "Pass an object"],
    ["array<string>", "abc", "Pass an array"],
    ["map<int, int>", { 1: 2 }, "Pass a Map"],
    ["map<string, int>", new Map([[null, 1]]), "key cannot be null"],
    ["variant", { a: new Set() }, "cannot hold"],
  ])("%s refuses %p", (type, value, reason) => {
    const error = errorOf(() => batchOf(type, [null, value], { firstRow: 10 }));
    expect(error).toMatchObject({ code: "INVALID_VALUE", details: { row: 11, column: "c" } });
    expect(error.details.value).toBe(value);
    expect(error.message).toContain(reason);
    expect(errorOf(() => toScalar(parseType(type), value)).code).toBe("INVALID_VALUE");
  });

  test("a nested value is named by its row and path", () => {
    const rows = [[{ n: 1 }, { n: 2 }], null, [], [{ n: "x" }]];
    expect(errorOf(() => batchOf("array<struct<n: int>>", rows)).message).toBe(
      'At row 3, column "c.element.n": "x" does not fit integer. Pass a whole number from -2147483648 to 2147483647.',
    );
  });

  test("halves of a surrogate pair in neighbouring rows do not join", () => {
    expect(errorOf(() => batchOf("string", ["\ud83d", "\ude00"])).details.row).toBe(0);
  });

  test.each([
    ["map<string, int>", ["a", "a"], "a"],
    ["map<long, int>", [1, "1"], 1n],
    ["map<binary, int>", [bytes(1), bytes(1)], bytes(1)],
  ])("%s refuses a repeated key", (type, keys, value) => {
    const entries = keys.map((key) => [key, 0]);
    const error = errorOf(() => batchOf(type, [entries.slice(1), entries.slice(1), entries]));
    expect(error).toMatchObject({ code: "INVALID_VALUE", details: { row: 2, column: "c", value } });
  });

  test("a huge value is shortened in the message", () => {
    expect(errorOf(() => batchOf("int", ["x".repeat(1e6)])).message.length).toBeLessThan(300);
  });
});

describe("keys", () => {
  const fields = parseSchema("id int, name string");
  const read = (rows, options) => batchToRows(rowsToBatch(rows, fields, options));

  test("match in any case and order, and absent ones are null", () => {
    expect(read([{ ID: 1, name: "a" }, { Name: "b", id: 2 }, { other: undefined }])).toEqual([
      { id: 1, name: "a" },
      { id: 2, name: "b" },
      { id: null, name: null },
    ]);
  });

  test("that differ only in case are refused", () => {
    const error = errorOf(() => read([{ id: 1 }, { id: 1, ID: 2 }]));
    expect(error.details).toMatchObject({ row: 1, column: "ID", value: 2 });
    expect(error.message).toContain('"id" (1) and "ID" (2)');
  });

  test("that are unknown are refused unless ignored", () => {
    const rows = [{ id: 1, nmae: "a" }];
    expect(errorOf(() => read(rows))).toMatchObject({
      code: "SCHEMA_MISMATCH",
      details: { row: 0, column: "nmae", value: "a" },
    });
    expect(read(rows, { unknownKeys: "ignore" })).toEqual([{ id: 1, name: null }]);
  });

  test("may be getters of a class", () => {
    class Person {
      id = 1;
      get name() {
        return "a";
      }
    }
    expect(read([new Person()])).toEqual([{ id: 1, name: "a" }]);
  });

  test("may be named after parts of Object", () => {
    const odd = parseSchema("__proto__ struct<a: int>, constructor int, toString int");
    const text = '{"__proto__":{"a":1},"constructor":2,"toString":null}';
    const [first, second] = batchToRows(rowsToBatch([JSON.parse(text), {}], odd));
    expect(JSON.stringify(first)).toBe(text);
    expect(first.a).toBeUndefined();
    expect(Object.values(second)).toEqual([null, null, null]);
  });

  test.each([[null], [[1, "a"]], [new Map([["id", 1]])], [Promise.resolve({})], ["text"]])(
    "%p is not a row",
    (row) => expect(errorOf(() => read([{}, row])).message).toMatch(/^At row 1: .* is not a row/),
  );
});

describe("NOT NULL", () => {
  const violation = (ddl, rows) => firstNullViolation(rowsToBatch(rows, parseSchema(ddl)));

  test("the earliest row is reported", () => {
    const rows = [{ a: 1, b: 1 }, { a: 1 }, { b: 1 }];
    expect(violation("a int not null, b int not null", rows)).toEqual({ row: 1, path: ["b"] });
  });

  test("a field of a null struct is no violation", () => {
    const ddl = "s array<struct<n: int not null>>";
    const rows = [{ s: null }, { s: [null, { n: 1 }] }, { s: [] }];
    expect(violation(ddl, rows)).toBeUndefined();
    expect(violation(ddl, [...rows, { s: [{}] }])).toEqual({ row: 3, path: ["s", "element", "n"] });
  });
});
