import { VarveError } from "#errors";
import { storedName } from "../delta/metadata/schema-json.js";
import { isPromotion } from "../iceberg/definition/evolve-schema.js";
import { childFields, isNested, sameType } from "../schema/data-types.js";
import { pathToString, walkFields } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType, Field, FieldPath, Schema } from "../schema/types.js";
import { icebergType } from "./published-schema.js";

/** The two types of each pair are stored the same way in Parquet. */
const SAME_STORAGE = ["binary string", "timestamp timestamp_ntz"];
const REWRITE = "Rewrite the table's files with optimize and rewriteAll (--rewrite-all)";

/** Refuses a file from which Iceberg readers would take other values than Delta's do. */
export function checkFile(
  path: string,
  stored: Schema,
  published: Schema,
  matchBy: "name" | "id",
): void {
  const hasIds = [...walkFields(stored)].some(({ field }) => field.id !== undefined);
  function refuse(column: FieldPath, problem: string): never {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `The table cannot be published: in ${path}, column ${pathToString(column)} ${problem}, and publish again.`,
      { details: { path, column: pathToString(column) } },
    );
  }

  function check(fields: Schema, wanted: Schema, parent: FieldPath, inStruct: boolean): void {
    const key = (field: Field) =>
      matchBy === "id" && inStruct ? field.id : storedName(field).toLowerCase();
    const byKey = new Map(wanted.map((field) => [key(field), field]));
    for (const field of fields) {
      const match = byKey.get(key(field));
      const column = [...parent, match?.name ?? field.name];
      const isMisread = match ? field.id !== match.id : wanted.some(({ id }) => id === field.id);
      if (hasIds && isMisread && !inStruct && field.id === undefined) {
        refuse(
          column,
          "has no field id, which Iceberg needs inside arrays and maps under column mapping. Copy the rows into a new table that has delta.enableIcebergCompatV2",
        );
      }
      if (hasIds && isMisread) refuse(column, `has a field id that is not the table's. ${REWRITE}`);
      if (!match) continue;
      if (!isReadableAs(icebergType(field.type), match.type)) {
        refuse(
          column,
          `is stored as ${typeToString(field.type)}, which Iceberg cannot widen to ${typeToString(match.type)}. ${REWRITE}`,
        );
      }
      check(childFields(field.type), childFields(match.type), column, field.type.kind === "struct");
    }
  }
  check(stored, published, [], true);
}

function isReadableAs(stored: DataType, wanted: DataType): boolean {
  if (stored.kind === "void") return true;
  if (isNested(stored)) return stored.kind === wanted.kind;
  if (SAME_STORAGE.includes([stored.kind, wanted.kind].sort().join(" "))) return true;
  return sameType(stored, wanted) || isPromotion(stored, wanted);
}
