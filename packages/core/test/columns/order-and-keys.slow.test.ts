import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { orderingSteps, rowComparator, scalarComparator } from "../../src/columns/compare.js";
import { groupRows, KeyIndex } from "../../src/columns/key-index.js";
import { columnOf } from "../../src/columns/scalars.js";
import { slice } from "../../src/columns/slice.js";
import { DOUBLE, INTEGER, LONG, STRING } from "../../src/schema/data-types.js";
import { parseType } from "../../src/schema/type-text.js";
import {
  ALL_TYPES,
  arbitraryColumn,
  checkProperty,
  ORDERABLE_TYPES,
} from "../support/arbitrary-columns.js";
import { runAtOnce } from "../../src/runtime/steps.js";

const sortedRows = (columns) =>
  runAtOnce(
    orderingSteps(columns.map((column) => ({ column, descending: false, nullsFirst: true }))),
  );

function expectSorted(type, ascending) {
  const shuffled = ascending.toReversed();
  expect(shuffled.toSorted(scalarComparator(type))).toEqual(ascending);
  const rows = sortedRows([columnOf(type, shuffled)]);
  expect(Array.from(rows, (row) => shuffled[row])).toEqual(ascending);
}

/** A NaN with its sign bit set, -0, the usual NaN, and 0. */
function oddDoubles() {
  const column = columnOf(DOUBLE, [0, -0, NaN, 0]);
  new BigInt64Array(column.values.buffer)[0] = -1n;
  return column;
}

describe("order", () => {
  test("null comes first and NaN last", () => {
    expectSorted(DOUBLE, [null, -Infinity, -2, -1, -5e-324, 0, 5e-324, 1, Infinity, NaN]);
  });

  test("every NaN ties, and so do both zeros", () => {
    expect([...sortedRows([oddDoubles()])]).toEqual([1, 3, 0, 2]);
  });

  test("strings follow UTF-8 and not UTF-16", () => {
    expectSorted(STRING, [null, "", "\0", "Z", "a", "a\0", "abc", "abc\0", "é", "\uffff", "😀"]);
  });

  test("an array comes before the longer ones that it begins", () => {
    expectSorted(parseType("array<int>"), [null, [], [null], [1], [1, 0], [2]]);
  });

  test("maps have none", () => {
    const type = parseType("map<int,int>");
    expect(() => sortedRows([columnOf(type, [])])).toThrow("map<integer,integer> have no order");
  });

  test.each(ORDERABLE_TYPES)(
    "rows and scalars of %s agree, and ties go to the next column",
    (type) => {
      const compare = scalarComparator(parseType(type));
      checkProperty(
        fc.property(arbitraryColumn(type), arbitraryColumn(type, 5), (a, b) => {
          const compareRows = rowComparator(a.column, b.column);
          const signs = (order) =>
            a.scalars.flatMap((_, i) => b.scalars.map((_, j) => Math.sign(order(i, j)))).join();
          expect(signs(compareRows)).toBe(signs((i, j) => compare(a.scalars[i], b.scalars[j])));

          const second = a.scalars.map((_, row) => -(row % 3));
          const expected = [...a.scalars.keys()].sort(
            (i, j) => compare(a.scalars[i], a.scalars[j]) || second[i] - second[j],
          );
          expect([...sortedRows([a.column, columnOf(INTEGER, second)])]).toEqual(expected);
        }),
      );
    },
  );

  test.each([
    [LONG, (n) => BigInt.asIntN(40, BigInt(n) * 0x9e3779b97f4an)],
    [DOUBLE, (n) => Math.sin(n)],
    [STRING, (n) => `https://example.com/${(n * 7919) % 5003}`],
  ])("many rows of %j", (type, valueAt) => {
    const scalars = Array.from({ length: 10_000 }, (_, row) => valueAt(row));
    const compare = scalarComparator(type);
    const expected = [...scalars.keys()].sort((i, j) => compare(scalars[i], scalars[j]));
    expect(sortedRows([columnOf(type, scalars)]).join()).toBe(expected.join());
  });
});

describe("KeyIndex", () => {
  const keyText = (scalars) =>
    JSON.stringify(scalars, (_, v) => (/bigint|number/.test(typeof v) ? `#${v}` : v));

  test.each(ALL_TYPES)("numbers keys of %s as a Map would", (type) => {
    checkProperty(
      fc.property(arbitraryColumn(type), fc.nat(60), fc.boolean(), (input, cut, twoColumns) => {
        const { column, scalars } = input;
        const second = scalars.map((_, row) => (twoColumns && row % 2 ? "" : null));
        const columns = twoColumns ? [column, columnOf(STRING, second)] : [column];
        const texts = scalars.map((scalar, row) => keyText([scalar, second[row]]));
        const known = [...new Set(texts.slice(0, cut))];
        const expected = texts.map((text) => known.indexOf(text));

        const index = new KeyIndex();
        expect([...index.add(columns.map((c) => slice(c, 0, cut)))]).toEqual(
          expected.slice(0, cut),
        );
        expect([...index.find(columns)]).toEqual(expected);
        expect(index.size).toBe(known.length);
      }),
    );
  });

  test("every NaN is one key, and so are both zeros", () => {
    expect([...new KeyIndex().add([oddDoubles()])]).toEqual([0, 1, 0, 1]);
  });

  test("text does not run from one column into the next", () => {
    const first = columnOf(STRING, ["ab", "a", "", null, "ab\0"]);
    const second = columnOf(STRING, ["", "b", "ab", "ab", ""]);
    expect([...new KeyIndex().add([first, second])]).toEqual([0, 1, 2, 3, 4]);
  });

  // So many keys that some share a 32-bit hash.
  test.each([
    [LONG, (n) => BigInt(n) * 0x1e3779b97f4an],
    [STRING, (n) => `customer-${n}`],
  ])("keeps 300,000 keys of %j apart, in under 64 bytes each", (type, keyAt) => {
    const keys = Array.from({ length: 300_000 }, (_, n) => keyAt(n));
    const column = columnOf(type, keys);
    const index = new KeyIndex();
    index.add([slice(column, 0, 100_000)]);
    index.add([column]);
    expect(index.find([column]).findIndex((id, row) => id !== row)).toBe(-1);
    expect(index.byteSize / index.size).toBeLessThan(64);
  });

  test("keeps its own copy of the keys", () => {
    const column = columnOf(STRING, ["a", "b"]);
    const index = new KeyIndex();
    index.add([column]);
    column.bytes.fill(0);
    expect([...index.find([columnOf(STRING, ["b", "c"])])]).toEqual([1, -1]);
  });

  test("refuses keys of another type, which it could never find", () => {
    const index = new KeyIndex();
    index.add([columnOf(INTEGER, [1])]);
    expect(() => index.find([columnOf(LONG, [1n])])).toThrow("(long) among keys of (integer)");
  });

  test("groupRows lists each key's rows", () => {
    const groups = groupRows([columnOf(STRING, ["b", null, "a", "b", null, "b"])]);
    expect(groups.map((rows) => [...rows])).toEqual([[0, 3, 5], [1, 4], [2]]);
    expect(groupRows([columnOf(STRING, [])])).toEqual([]);
  });
});

describe("work in several steps", () => {
  const texts = Array.from({ length: 150_000 }, (_, row) => `key-${(row * 7919) % 140_000}`);
  const column = columnOf(STRING, texts);

  test.each([false, true])("a sort is stable, descending: %s", (descending) => {
    const rows = runAtOnce(orderingSteps([{ column, descending, nullsFirst: true }]));
    const sign = descending ? -1 : 1;
    const compare = scalarComparator(STRING);
    const expected = [...texts.keys()].sort((a, b) => sign * compare(texts[a], texts[b]));
    expect(rows.join()).toBe(expected.join());
  });

  test("keys keep their ids as the index grows", async () => {
    const index = new KeyIndex();
    const expected = texts.map((_, row) => row % 140_000).join();
    expect((await index.addGradually([column])).join()).toBe(expected);
    expect(index.find([column]).join()).toBe(expected);
  });
});
