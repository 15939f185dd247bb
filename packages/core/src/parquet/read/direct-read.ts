/**
 * Decides whether another engine, reading a Parquet file by itself, sees the values that Varve
 * would. It may not where Varve has to interpret the file: legacy lists and calendars, nanoseconds,
 * variants, and structs whose members have changed.
 */
import type { ColumnOrigin, DirectRead } from "../../data-files/file-reader.js";
import { isNested, isNumeric, sameType } from "../../schema/data-types.js";
import { isWidening } from "../../schema/evolve.js";
import { REPETITION } from "../footer/footer.js";
import { leavesUnder, type StoredField } from "../footer/stored-fields.js";
import type { ParquetFile } from "../parquet-file.js";
import type { ColumnPlan } from "./column-plan.js";

export function directRead(
  file: ParquetFile,
  plans: readonly ColumnPlan[],
): DirectRead | undefined {
  const origins = plans.map((plan) => originOf(plan, file));
  if (!origins.every((origin) => origin !== undefined)) return undefined;
  const layout = JSON.stringify(file.footer.elements.map(({ name, physical }) => [name, physical]));
  return { origins, layout };
}

function originOf(plan: ColumnPlan, file: ParquetFile): ColumnOrigin | undefined {
  const { type } = plan;
  if (plan.kind === "constant")
    return plan.value === null || !isNested(type) ? { constant: plan.value } : undefined;
  const first = firstLeaf(plan);
  const stored = file.stored.find((each) => leavesUnder(each).some((leaf) => leaf === first));
  if (!stored || !isReadAlike(plan, stored)) return undefined;
  const own = stored.field.type;
  if (isNested(type))
    return sameType(own, type) && hasStandardLists(file) ? { stored: stored.field } : undefined;
  return sameType(own, type) || (isNumeric(own) && isWidening(own, type))
    ? { stored: stored.field }
    : undefined;
}

function firstLeaf(plan: ColumnPlan | undefined): unknown {
  if (plan?.kind === "leaf") return plan.leaf;
  return plan && "children" in plan ? firstLeaf(plan.children[0]) : undefined;
}

/** Whether every part of the column is stored, in the wanted order, and needs no conversion. */
function isReadAlike(plan: ColumnPlan, stored: StoredField | undefined): boolean {
  if (!stored || plan.kind === "constant" || plan.type.kind === "variant") return false;
  if (plan.kind !== "leaf")
    return plan.children.every((child, at) => isReadAlike(child, stored.children[at]));
  return plan.leaf === stored.leaf && !plan.calendar && plan.leaf.unit !== "ns";
}

function hasStandardLists({ footer }: ParquetFile): boolean {
  return footer.elements.every(
    ({ repetition, name, childCount }) =>
      repetition !== REPETITION.repeated ||
      (name === "list" && childCount === 1) ||
      (name === "key_value" && childCount === 2),
  );
}
