import { VarveError } from "#errors";
import type { RowGroupExtent } from "./file-reader.js";

/** Positions in a file are 32-bit numbers. */
const MAX_ROWS = 2 ** 32 - 1;

/** Gives each of a file's row groups the position of its first row. */
export function placeRowGroups<Group extends { readonly rowCount: number }>(
  groups: readonly Group[],
): { rowCount: number; rowGroups: (Group & RowGroupExtent)[] } {
  let rowCount = 0;
  const rowGroups = groups.map((group) => {
    const firstRow = rowCount;
    rowCount += group.rowCount;
    return { ...group, firstRow };
  });
  if (rowCount <= MAX_ROWS) return { rowCount, rowGroups };
  throw new VarveError("LIMIT_EXCEEDED", `A file can hold at most ${MAX_ROWS} rows.`);
}
