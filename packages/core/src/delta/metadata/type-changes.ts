/** The record of a field's widenings, which the nearest struct field keeps. */
import { VarveError } from "#errors";
import { isIntegral } from "../../schema/data-types.js";
import { isWidening } from "../../schema/evolve.js";
import { pathToString, walkFields } from "../../schema/lookup.js";
import type { DataType, Field, Schema } from "../../schema/types.js";
import { primitiveFromJson } from "./schema-json.js";

const TYPE_CHANGES = "delta.typeChanges";

export interface TypeChange {
  readonly fromType: string;
  readonly toType: string;
  /** For a change inside an array or map, the path to it, made of `element`, `key` and `value`. */
  readonly fieldPath?: string;
}

export function typeChangesOf(field: Field): readonly TypeChange[] {
  return (field.native?.[TYPE_CHANGES] as TypeChange[] | undefined) ?? [];
}

export function withTypeChanges(field: Field, changes: readonly TypeChange[]): Field {
  const native: Record<string, unknown> = { ...field.native, [TYPE_CHANGES]: changes };
  if (changes.length === 0) delete native[TYPE_CHANGES];
  return { ...field, native };
}

export function* recordedChanges(
  schema: Schema,
): Generator<{ from: DataType; to: DataType; text: string }> {
  for (const { path, field } of walkFields(schema)) {
    for (const { fromType, toType } of typeChangesOf(field)) {
      const text = `column ${pathToString(path)} from ${fromType} to ${toType}`;
      yield { from: primitiveFromJson(fromType), to: primitiveFromJson(toType), text };
    }
  }
}

export function assertKnownTypeChanges(schema: Schema): void {
  for (const { from, to, text } of recordedChanges(schema)) {
    if (isWidening(from, to) || isPreviewWidening(from, to)) continue;
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `The table records a change of ${text}, which is not a typeWidening that Varve can read. Use the engine that made it.`,
      { details: { feature: "typeWidening" } },
    );
  }
}

/** The feature's preview let a small integer become any decimal that holds it. */
function isPreviewWidening(from: DataType, to: DataType): boolean {
  const digits = from.kind === "byte" ? 3 : from.kind === "short" ? 5 : Infinity;
  return to.kind === "decimal" && to.precision - to.scale >= digits;
}

/** Whether Iceberg, too, allows this widening. */
export function isIcebergWidening(from: DataType, to: DataType): boolean {
  if (from.kind === "decimal") return to.kind === "decimal" && to.scale === from.scale;
  return from.kind === "float" || isIntegral(to);
}
