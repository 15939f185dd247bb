import { VarveError } from "#errors";
import { hasLengths, recordLengths, restoreLengths, withoutLengths } from "./char-varchar.js";
import { readSchemaText, readTypeText } from "./ddl-parser.js";
import { printField, printType } from "./ddl-printer.js";
import type { DataType, Field, Schema } from "./types.js";
import { validateSchema } from "./validate.js";

/**
 * Reads a type in Spark's DDL. Only a column can hold the length of `varchar(n)`, so it is refused
 * here unless `ignoreLengths` is set, which is how Spark's CAST treats it.
 */
export function parseType(text: string, options: { ignoreLengths?: boolean } = {}): DataType {
  const type = readTypeText(text);
  if (type.kind === "struct") validateSchema(type.fields);
  if (!hasLengths(type)) return type;
  if (options.ignoreLengths) return withoutLengths(type);
  throw new VarveError(
    "INVALID_SCHEMA",
    `The length in ${printType(type, "type")} can be kept only where a column is defined. Use string.`,
  );
}

/**
 * Writes a type in Spark's DDL.
 *
 * @example
 * ```ts
 * typeToString({ kind: "decimal", precision: 10, scale: 2 }); // "decimal(10,2)"
 * ```
 */
export function typeToString(type: DataType): string {
  return printType(type, "type");
}

/** Reads column definitions in Spark's DDL, such as `id long not null, tags array<string>`. */
export function parseSchema(ddl: string): Field[] {
  const fields = readSchemaText(ddl).map(recordLengths);
  validateSchema(fields);
  return fields;
}

/**
 * Writes a schema as column definitions in Spark's DDL, which `Table.create` accepts.
 *
 * @example
 * ```ts
 * const { schema } = await orders.snapshot();
 * schemaToString(schema); // "id long not null, tags array<string>"
 * ```
 */
export function schemaToString(fields: Schema): string {
  return fields.map((field) => printField(restoreLengths(field), "full", false)).join(", ");
}
