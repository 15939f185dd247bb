/**
 * Builds a column from the entries of its leaves, which reverses `write/shred.ts`.
 *
 * Any one leaf below a node tells where the node is null and how long its lists are. An entry is a
 * row of the node if its repetition level does not continue a deeper list, and its definition level
 * shows that the nearest list above has an item there. The row is null below the node's own level.
 */
import type { Rows } from "../../columns/arrow/values.js";
import { maskChildren } from "../../columns/batch.js";
import type { Column } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { sumOf } from "../footer/footer.js";
import { check } from "../footer/parse-footer.js";
import { widthOf } from "../pages/plain.js";
import { isStored, storedParts, type ColumnPlan } from "./column-plan.js";
import { gatherValues } from "./gather-values.js";
import type { LeafEntries } from "./leaf-reader.js";
import { leafColumn } from "./leaf-values.js";
import { unshred } from "./unshred.js";

export type StoredPlan = Extract<ColumnPlan, { kind: "leaf" }>;

/** The levels of the nodes above one. `itemDef` is that of the items of the nearest list. */
interface Depth {
  readonly def: number;
  readonly rep: number;
  readonly itemDef: number;
}

const TOP: Depth = { def: 0, rep: 0, itemDef: 0 };
const DISAGREE = "its columns differ in length";

/** The leaves that a plan reads, with their highest levels. */
export function leavesRead(
  plan: ColumnPlan,
  above = TOP,
): { plan: StoredPlan; maxDef: number; maxRep: number }[] {
  if (plan.kind === "constant") return [];
  const depth = inside(plan, above);
  if (plan.kind === "leaf") return [{ plan, maxDef: depth.def, maxRep: depth.rep }];
  return storedParts(plan).flatMap((part) => leavesRead(part, depth));
}

export function assemble(
  plan: ColumnPlan,
  length: number,
  entriesOf: (leaf: StoredPlan) => LeafEntries,
  above = TOP,
): Column {
  if (plan.kind === "constant") return constantColumn(plan.type, plan.value, length);
  const entries = entriesOf(firstLeaf(plan));
  const rows = findRows(entries, above, above.def + Number(plan.optional), plan.kind === "leaf");
  check(rows.length === length, DISAGREE);
  if (plan.kind === "leaf") {
    const stretches = entries.stretches();
    check(sumOf(stretches, ({ start, end }) => end - start) === rows.present, DISAGREE);
    const own = rows.valid ? { length, valid: rows.valid } : { length };
    return leafColumn(plan, own, gatherValues(stretches, widthOf(plan.leaf), own));
  }
  const depth = inside(plan, above);
  const base = { type: plan.type, length, ...(rows.valid && { valid: rows.valid }) };
  const members = (count: number) =>
    plan.children.map((child) => assemble(child, count, entriesOf, depth));
  if (plan.kind === "list") {
    const offsets = findOffsets(entries, above, depth, length);
    return { layout: "list", ...base, offsets, children: members(offsets[length]) };
  }
  const column = { layout: "struct" as const, ...base, children: members(length) };
  const masked = plan.children.every(isStored) ? column : maskChildren(column);
  return plan.isShredded ? unshred(masked) : masked;
}

function inside(plan: ColumnPlan & { optional: boolean }, above: Depth): Depth {
  const def = above.def + Number(plan.optional);
  if (plan.kind !== "list") return { ...above, def };
  return { def: def + 1, rep: above.rep + 1, itemDef: def + 1 };
}

function firstLeaf(plan: ColumnPlan): StoredPlan {
  return plan.kind === "leaf" ? plan : firstLeaf(storedParts(plan)[0]);
}

/** `present` counts the rows that are not null. */
function findRows(
  { count, defs, reps }: LeafEntries,
  { rep, itemDef }: Depth,
  def: number,
  isLeaf: boolean,
): Rows & { present: number } {
  if (!defs && (isLeaf || !reps)) return { length: count, present: count };
  const valid = new Uint8Array(count);
  let length = 0;
  let present = 0;
  if (!reps) {
    for (; length < count; length++) present += valid[length] = (def - 1 - defs![length]) >>> 31;
  } else {
    for (let i = 0; i < count; i++) {
      const level = defs ? defs[i] : def;
      const isRow = ((reps[i] - rep - 1) & (itemDef - 1 - level)) >>> 31;
      present += valid[length] = ((def - 1 - level) >>> 31) & isRow;
      length += isRow;
    }
  }
  return { length, present, valid: present < length ? valid.subarray(0, length) : undefined };
}

function findOffsets({ count, defs, reps }: LeafEntries, list: Depth, item: Depth, length: number) {
  const offsets = new Int32Array(length + 1);
  const { rep, itemDef } = list;
  const { def } = item;
  for (let i = 0, row = 0, items = 0; i < count; i++) {
    const level = defs ? defs[i] : def;
    row += ((reps![i] - rep - 1) & (itemDef - 1 - level)) >>> 31;
    offsets[row] = items += ((reps![i] - rep - 2) & (def - 1 - level)) >>> 31;
  }
  check(offsets[0] === 0, DISAGREE);
  return offsets;
}
