/** Turns the matches of a table's fields with a file's columns into plans for decoding them. */
import type { Scalar } from "../../columns/column.js";
import { unsupported } from "../../data-files/file-errors.js";
import {
  matchColumns,
  type ColumnMatch,
  type MatchOptions,
} from "../../data-files/match-columns.js";
import { structType } from "../../schema/data-types.js";
import type { DataType, FieldPath, Schema } from "../../schema/types.js";
import type { Footer } from "../footer/footer.js";
import { leavesUnder, type StoredField } from "../footer/stored-fields.js";
import { legacyCalendar } from "./calendar.js";
import type { LeafPlan } from "./leaf-values.js";

/**
 * How to decode one field. `optional` is the repetition in the file, which determines the stored
 * definition levels.
 */
export type ColumnPlan =
  | { readonly kind: "constant"; readonly type: DataType; readonly value: Scalar }
  | ({ readonly kind: "leaf"; readonly optional: boolean } & LeafPlan)
  | {
      readonly kind: "struct" | "list";
      readonly type: DataType;
      readonly optional: boolean;
      readonly children: readonly ColumnPlan[];
      /**
       * If no wanted child is stored, another child is read just to get the parent's nulls and
       * lengths.
       */
      readonly probe?: ColumnPlan;
      /** Whether this struct is a shredded variant, to be reassembled after it is read. */
      readonly isShredded?: boolean;
    };

export function storedParts(plan: ColumnPlan): ColumnPlan[] {
  if (!("children" in plan)) return [];
  return plan.probe ? [plan.probe] : plan.children.filter(isStored);
}

export function isStored({ kind }: ColumnPlan): boolean {
  return kind !== "constant";
}

export function planColumns(
  file: { readonly footer: Footer; readonly stored: readonly StoredField[] },
  fields: Schema,
  options: MatchOptions,
  parent?: FieldPath,
): ColumnPlan[] {
  const { footer } = file;
  const planOf = (match: ColumnMatch<StoredField>): ColumnPlan => {
    const { type, path } = match;
    if (match.kind === "constant") return { kind: "constant", type, value: match.value };
    const { stored } = match;
    const optional = stored.field.nullable;
    if (match.kind === "nested") {
      const children = match.children.map(planOf);
      const probe = children.some(isStored) ? undefined : probeOf(stored.children);
      return { kind: nestingOf(type), type, optional, children, probe };
    }
    if (match.kind === "shredded-variant") return planShredded(footer, stored, path);
    const leaf = stored.leaf!;
    const calendar = legacyCalendar(footer, leaf);
    const truncate = !options.exactTimes;
    return { kind: "leaf", type, optional, leaf, name: path.join("."), calendar, truncate };
  };
  return matchColumns(fields, file.stored, options, parent).map(planOf);
}

/** A shredded variant is decoded as the struct that the file stores, and reassembled afterwards. */
function planShredded(footer: Footer, variant: StoredField, path: FieldPath): ColumnPlan {
  if (leavesUnder(variant).some(({ unit }) => unit === "ns")) {
    const message = `Column ${JSON.stringify(path.join("."))} is a variant that is shredded into nanosecond timestamps, which Varve cannot read. Rewrite it without shredding.`;
    throw unsupported("variantShredding", message);
  }
  const stored = variant.children;
  const fields = stored.map(({ field }) => field);
  const children = planColumns({ footer, stored }, fields, { matchBy: "name" }, path);
  const optional = variant.field.nullable;
  return { kind: "struct", type: structType(fields), optional, children, isShredded: true };
}

/** Plans a read of any one leaf, in its stored type. Only its nulls and lengths are used. */
function probeOf(candidates: readonly StoredField[]): ColumnPlan {
  const stored = candidates.filter((each) => leavesUnder(each).length > 0);
  const { field, leaf, children } = stored.find((each) => each.leaf) ?? stored[0];
  const { type, name, nullable: optional } = field;
  if (leaf) return { kind: "leaf", type, optional, leaf, name, truncate: true };
  return { kind: nestingOf(type), type, optional, children: [], probe: probeOf(children) };
}

function nestingOf({ kind }: DataType): "list" | "struct" {
  return kind === "array" || kind === "map" ? "list" : "struct";
}
