import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { decodeVariant, variantToJson } from "../../src/columns/variant/read.js";
import { encodeVariant } from "../../src/columns/variant/write.js";
import { RawNumber } from "../../src/runtime/exact-json.js";
import { seededRandom } from "../support/random.js";
import { errorOf } from "../support/values.js";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const NO_KEYS = hex("01 00 00");
const roundTrip = (value) => decodeVariant(...encodeVariant(value));

// The bytes are worked out from the specification, not taken from the encoder.
test.each(
  [
    ["00", null],
    ["04", true],
    ["08", false],
    ["0c ff", -1],
    ["10 0080", -32768],
    ["14 00000100", 65536],
    ["18 0100000000000000", 1],
    ["18 ffffffffffffff7f", 2n ** 63n - 1n, "9223372036854775807"],
    ["1c 000000000000f83f", 1.5],
    ["1c 000000000000f87f", NaN, '"NaN"'],
    ["20 02 6affffff", -1.5, "-1.50"],
    ["24 01 0000000001000000", 429496729.6],
    ["28 01 0100000000000000 0100000000000000", "1844674407370955161.7", "1844674407370955161.7"],
    ["2c ffffffff", "1969-12-31"],
    ["30 0100000000000000", "1970-01-01T00:00:00.000001Z"],
    ["34 0100000000000000", "1970-01-01T00:00:00.000001"],
    ["38 cdcccc3d", Math.fround(0.1), "0.1"],
    ["3c 02000000 0102", Uint8Array.of(1, 2), '"AQI="'],
    ["40 02000000 c3a9", "é"],
    ["09 c3a9", "é"],
    ["44 40420f0000000000", "00:00:01.000000"],
    ["48 ffffffffffffffff", "1969-12-31T23:59:59.999999999Z"],
    ["4c 0100000000000000", "1970-01-01T00:00:00.000000001"],
    ["50 00112233445566778899aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff"],
    ["13 01000000 00 01 04", [true]],
  ].map(([bytes, value, json]) => [bytes, value, json ?? JSON.stringify(value)]),
)("%s is %p", (bytes, value, json) => {
  expect(decodeVariant(NO_KEYS, hex(bytes))).toEqual(value);
  expect(variantToJson(NO_KEYS, hex(bytes))).toBe(json);
});

test("an object's values may lie in any order", () => {
  const metadata = hex("01 02 00 01 02 62 61");
  expect(decodeVariant(metadata, hex("02 02 0100 020004 0c02 0c01"))).toEqual({ a: 1, b: 2 });
});

test("keys are written in UTF-8 order, which is not JavaScript's", () => {
  const [metadata, value] = encodeVariant({ "😀": true, "\uffff": false });
  expect(Buffer.from(metadata)).toEqual(hex("01 02 00 04 07 f09f9880 efbfbf"));
  expect(Buffer.from(value)).toEqual(hex("02 02 0100 000102 08 04"));
});

test("JSON values come back as they went in", () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), (value) => {
      expect(roundTrip(value)).toEqual(value);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test("large containers use wider tables", () => {
  const entries = Array.from({ length: 300 }, (_, i) => [`key${i}`, "x".repeat(i * 2)]);
  const value = [Object.fromEntries(entries), entries.map((_, i) => i)];
  expect(roundTrip(value)).toEqual(value);
});

test("values beyond JSON keep their exact content", () => {
  const value = new Map([
    ["__proto__", -(10n ** 37n)],
    ["at", new Date(-1)],
    ["price", new RawNumber("-0.12345678901234567890")],
    ["tiny", new RawNumber("1e-300")],
  ]);
  expect(variantToJson(...encodeVariant(value))).toBe(
    `{"__proto__":-1${"0".repeat(37)},"at":"1969-12-31T23:59:59.999000Z","price":-0.12345678901234567890,"tiny":1e-300}`,
  );
});

test.each([
  [10n ** 38n],
  ["\ud800"],
  [{ "\ud800": 1 }],
  [new Map([[1, 2]])],
  [[() => 1]],
  [new Date(NaN)],
])("%p is refused", (value) =>
  expect(errorOf(() => encodeVariant(value)).code).toBe("INVALID_VALUE"),
);

test("nesting is limited, in both directions", () => {
  const nest = (depth) => (depth === 0 ? 1 : [nest(depth - 1)]);
  expect(roundTrip(nest(128))).toEqual(nest(128));
  expect(errorOf(() => encodeVariant(nest(129))).code).toBe("LIMIT_EXCEEDED");
  const tooDeep = hex(`${"03 01 00 00".repeat(129)}00`);
  expect(errorOf(() => decodeVariant(NO_KEYS, tooDeep)).code).toBe("LIMIT_EXCEEDED");
});

test.each([
  ["no bytes", "010000", "", "CORRUPT_FILE"],
  ["a cut string", "010000", "0d 61", "CORRUPT_FILE"],
  ["a cut number", "010000", "18 01", "CORRUPT_FILE"],
  ["bad UTF-8", "010000", "05 ff", "CORRUPT_FILE"],
  ["a huge count", "010000", "13 ffffffff 00", "CORRUPT_FILE"],
  ["a missing key", "010000", "02 01 00 0001 00", "CORRUPT_FILE"],
  ["a repeated key", "01 01 0001 61", "02 02 0000 000102 00 00", "CORRUPT_FILE"],
  ["elements that share bytes", "010000", `${"03 02 000000".repeat(60)}00`, "CORRUPT_FILE"],
  ["a newer version", "020000", "00", "UNSUPPORTED_FEATURE"],
  ["an unknown type", "010000", "fc", "UNSUPPORTED_FEATURE"],
])("%s is an error", (_, metadata, value, code) => {
  expect(errorOf(() => decodeVariant(hex(metadata), hex(value))).code).toBe(code);
});

test("a damaged variant is refused, or decodes to no more than its bytes can hold", () => {
  const parts = encodeVariant({ a: [1, 2.5, "x".repeat(70), [null, true]], b: { c: 2n ** 60n } });
  const random = seededRandom(6);
  const codes = new Set();
  let longest = 0;
  for (let run = 0; run < 2000; run++) {
    const copies = parts.map((part) => Buffer.from(part));
    const target = random.pick(copies);
    target[random.below(target.length)] ^= 1 + random.below(255);
    try {
      longest = Math.max(longest, variantToJson(...copies).length);
    } catch (error) {
      codes.add(error.code);
    }
  }
  expect([...codes].sort()).toEqual(["CORRUPT_FILE", "UNSUPPORTED_FEATURE"]);
  expect(longest).toBeLessThan(6 * parts[1].length);
});
