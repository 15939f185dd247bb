import type { Column, Scalar } from "./column.js";
import { scalarReader } from "./scalars.js";

/** 1 for each row in which any pair of columns is not the very same value. */
export function differingRows(
  before: readonly Column[],
  after: readonly Column[],
  length: number,
): Uint8Array {
  const differs = new Uint8Array(length);
  before.forEach((column, index) => {
    if (column === after[index] || !differs.includes(0)) return;
    const [old, fresh] = [scalarReader(column), scalarReader(after[index])];
    for (let row = 0; row < length; row++) {
      if (!differs[row] && !isIdentical(old(row), fresh(row))) differs[row] = 1;
    }
  });
  return differs;
}

/** Stricter than SQL's equality, which takes -0 for 0. */
function isIdentical(a: Scalar, b: Scalar): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return Object.is(a, b);
  return a.length === b.length && a.every((item: Scalar, index) => isIdentical(item, b[index]));
}
