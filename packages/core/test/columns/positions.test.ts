import { expect, test } from "@jest/globals";
import fc from "fast-check";
import {
  complementPositions,
  mergePositions,
  positionsBetween,
  subtractPositions,
  unionPositions,
} from "../../src/columns/positions.js";
import { checkProperty } from "../support/arbitrary-columns.js";

const sets = fc.uniqueArray(fc.nat(20)).map((items) => Uint32Array.from(items).sort());
const upTo = (count) => Uint32Array.from({ length: count }, (_, n) => n);

test("positions combine as sets do", () => {
  checkProperty(
    fc.property(sets, sets, fc.nat(22), fc.nat(22), (a, b, start, end) => {
      expect(unionPositions(a, b)).toEqual(upTo(21).filter((n) => a.includes(n) || b.includes(n)));
      expect(subtractPositions(a, b)).toEqual(a.filter((n) => !b.includes(n)));
      expect(positionsBetween(a, start, end)).toEqual(a.filter((n) => n >= start && n < end));
      expect(complementPositions(a, end)).toEqual(upTo(end).filter((n) => !a.includes(n)));
    }),
    200,
  );
});

test.each([100, 5000, 2 ** 32 - 1])("runs of positions up to %d merge in any order", (max) => {
  const runs = fc.array(fc.uint32Array({ max, maxLength: 60, size: "max" }), { maxLength: 4 });
  checkProperty(
    fc.property(runs, (runs) => {
      const all = new Set(runs.flatMap((run) => [...run]));
      expect(mergePositions(runs)).toEqual(Uint32Array.from(all).sort());
    }),
    100,
  );
});
