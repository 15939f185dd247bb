/**
 * Builds a column from the entries of its leaves, which reverses `write/shred.ts`.
 *
 * Any one leaf below a node tells where the node is null and how long its lists are. An entry is a
 * row of the node if its repetition level does not continue a deeper list, and its definition level
 * shows that the nearest list above has an item there. The row is null below the node's own level.
 */
import { countNulls } from "../../columns/arrow/bitmaps.js";
import type { Rows } from "../../columns/arrow/values.js";
import { maskChildren } from "../../columns/batch.js";
import type { Column } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { Loan, type Allocate } from "../../data-files/byte-pool.js";
import { check } from "../../data-files/file-errors.js";
import type { PhysicalValues } from "../pages/plain.js";
import { isStored, storedParts, type ColumnPlan } from "./column-plan.js";
import { isRewritten, leafColumn } from "./leaf-values.js";
import { unshred } from "./unshred.js";

export type StoredPlan = Extract<ColumnPlan, { kind: "leaf" }>;

/** The entries of some rows of a leaf. */
export interface LeafLevels {
  readonly count: number;
  readonly valueCount: number;
  /** Absent if every entry is a value. */
  readonly defs: Uint8Array | undefined;
  readonly reps: Uint8Array | undefined;
}

export interface LeafSource {
  levelsOf(leaf: StoredPlan): LeafLevels;
  /** A value for each of the leaf's rows, with a gap for each null. */
  valuesOf(leaf: StoredPlan, rows: Rows, allocate: Allocate): PhysicalValues;
  /** Gives the memory of the values. */
  readonly allocate: Allocate;
}

/** The levels of the nodes above one. `itemDef` is that of the items of the nearest list. */
interface Depth {
  readonly def: number;
  readonly rep: number;
  readonly itemDef: number;
}

const TOP: Depth = { def: 0, rep: 0, itemDef: 0 };
export const DISAGREE = "its columns differ in length";

/** The leaves that a plan reads, with their highest levels. */
export function leavesRead(
  plan: ColumnPlan,
  above = TOP,
): { plan: StoredPlan; maxDef: number; maxRep: number; itemDef: number }[] {
  if (plan.kind === "constant") return [];
  const depth = inside(plan, above);
  const { def: maxDef, rep: maxRep, itemDef } = depth;
  if (plan.kind === "leaf") return [{ plan, maxDef, maxRep, itemDef }];
  return storedParts(plan).flatMap((part) => leavesRead(part, depth));
}

export function assemble(
  plan: ColumnPlan,
  length: number,
  source: LeafSource,
  above = TOP,
): Column {
  if (plan.kind === "constant") return constantColumn(plan.type, plan.value, length);
  const entries = source.levelsOf(firstLeaf(plan));
  // Most nodes have no nulls, which the count of values shows without a look at the levels.
  const rows =
    entries.valueCount === length && !leadsToList(plan)
      ? { length }
      : findRows(entries, above, above.def + Number(plan.optional), plan.kind === "leaf");
  check(rows.length === length, DISAGREE);
  if (plan.kind === "leaf") {
    check(entries.valueCount === length - countNulls(rows), DISAGREE);
    return assembleLeaf(plan, rows, source);
  }
  const depth = inside(plan, above);
  const base = { type: plan.type, ...rows };
  const members = (count: number) =>
    plan.children.map((child) => assemble(child, count, source, depth));
  if (plan.kind === "list") {
    const offsets = findOffsets(entries, above, depth, length);
    check(offsets[0] === 0, DISAGREE);
    return { layout: "list", ...base, offsets, children: members(offsets[length]) };
  }
  const column = { layout: "struct" as const, ...base, children: members(length) };
  const masked = plan.children.every(isStored) ? column : maskChildren(column);
  return plan.isShredded ? unshred(masked) : masked;
}

function assembleLeaf(plan: StoredPlan, rows: Rows, source: LeafSource): Column {
  const loan = isRewritten(plan.leaf) ? new Loan() : undefined;
  const values = source.valuesOf(plan, rows, loan?.allocate ?? source.allocate);
  const column = leafColumn(plan, rows, values, source.allocate);
  loan?.settle({ keep: false });
  return column;
}

function inside(plan: ColumnPlan & { optional: boolean }, above: Depth): Depth {
  const def = above.def + Number(plan.optional);
  if (plan.kind !== "list") return { ...above, def };
  return { def: def + 1, rep: above.rep + 1, itemDef: def + 1 };
}

function firstLeaf(plan: ColumnPlan): StoredPlan {
  return plan.kind === "leaf" ? plan : firstLeaf(storedParts(plan)[0]);
}

/** Whether the first leaf below a node can have several entries for one of the node's rows. */
function leadsToList(plan: ColumnPlan): boolean {
  return plan.kind === "list" || (plan.kind === "struct" && leadsToList(storedParts(plan)[0]));
}

function findRows(
  { count, defs, reps }: LeafLevels,
  at: Depth,
  def: number,
  isLeaf: boolean,
): Rows {
  if (!defs && (isLeaf || !reps)) return { length: count };
  // The levels of an optional top-level leaf are its validity as they stand.
  if (isLeaf && def === 1 && !reps) return { length: count, valid: defs };
  const levels = defs ?? new Uint8Array(count).fill(def);
  const flags = new Uint8Array(count);
  const length = reps ? markItems(levels, reps, at, def, flags) : markRows(levels, def, flags);
  const valid = flags.subarray(0, length);
  return valid.includes(0) ? { length, valid } : { length };
}

/** These loops compare by the sign of a difference, because a branch would often be mispredicted. */
function markRows(defs: Uint8Array, def: number, valid: Uint8Array): number {
  for (let i = 0; i < defs.length; i++) valid[i] = (def - 1 - defs[i]) >>> 31;
  return defs.length;
}

function markItems(defs: Uint8Array, reps: Uint8Array, at: Depth, def: number, valid: Uint8Array) {
  const { rep, itemDef } = at;
  let length = 0;
  for (let i = 0; i < defs.length; i++) {
    valid[length] = (def - 1 - defs[i]) >>> 31;
    length += ((reps[i] - rep - 1) & (itemDef - 1 - defs[i])) >>> 31;
  }
  return length;
}

function findOffsets({ count, defs, reps }: LeafLevels, list: Depth, item: Depth, length: number) {
  const offsets = new Int32Array(length + 1);
  const { rep, itemDef } = list;
  const { def } = item;
  for (let i = 0, row = 0, items = 0; i < count; i++) {
    const level = defs ? defs[i] : def;
    row += ((reps![i] - rep - 1) & (itemDef - 1 - level)) >>> 31;
    offsets[row] = items += ((reps![i] - rep - 2) & (def - 1 - level)) >>> 31;
  }
  return offsets;
}
