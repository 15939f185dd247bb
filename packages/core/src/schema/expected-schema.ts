import { VarveError } from "#errors";
import { childFields, isNested } from "./data-types.js";
import { findField, pathToString } from "./lookup.js";
import { parseSchema, typeToString } from "./type-text.js";
import type { FieldPath, Schema } from "./types.js";

/**
 * Checks that a table's rows are what a program takes them for. The table may have further columns
 * and fields, so that adding one stops no running service.
 */
export function checkExpectedSchema(actual: Schema, ddl: string): void {
  const differences = [...differencesOf(actual, parseSchema(ddl), [])];
  if (differences.length === 0) return;
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `The table does not have the given schema: ${differences.join("; ")}. "varve types" prints the schema that it has.`,
    { details: { differences } },
  );
}

function* differencesOf(actual: Schema, expected: Schema, parent: FieldPath): Generator<string> {
  for (const { name, type, nullable } of expected) {
    const path = [...parent, name];
    const column = pathToString(path);
    const found = findField(actual, name);
    if (!found) {
      yield `it has no column ${column}`;
      continue;
    }
    if (found.name !== name) yield `${column} is spelled ${pathToString([...parent, found.name])}`;
    if (found.nullable && !nullable) yield `${column} is nullable`;
    if (isNested(type) && type.kind === found.type.kind) {
      yield* differencesOf(childFields(found.type), childFields(type), path);
    } else if (typeToString(type) !== typeToString(found.type)) {
      yield `${column} is ${typeToString(found.type)}, not ${typeToString(type)}`;
    }
  }
}
