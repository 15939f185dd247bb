import { expect, test } from "@jest/globals";
import { BloomFilter } from "../../src/columns/bloom-filter.js";
import { columnFrom } from "../support/values.js";

test.each([
  ["integer", (n) => n - 5000],
  ["long", (n) => BigInt(n - 5000) * 2n ** 32n],
])("passes every %s key and every null, and few other rows", async (type, valueOf) => {
  const values = Array.from({ length: 10_000 }, (_, n) => (n === 7 ? null : valueOf(n)));
  const wanted = [...values.keys()].filter((row) => row % 100 === 0);
  const filter = await BloomFilter.of(
    columnFrom(
      type,
      wanted.map((row) => values[row]),
    ),
  );
  const rows = [...filter.candidates(columnFrom(type, values))];
  expect(rows).toEqual(expect.arrayContaining([7, ...wanted]));
  expect(rows.length).toBeLessThan(1000);
});
