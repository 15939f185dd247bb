/** Checks that Iceberg readers can take plain Parquet files as they are, and maps their columns by name. */
import { VarveError } from "#errors";
import type { TableFormat } from "../format/table-format.js";
import type { TableDefinition } from "../format/table-state.js";
import { NAME_MAPPING_PROPERTY } from "../iceberg/metadata/name-mapping.js";
import type { StoredField, StoredLeaf } from "../parquet/footer/stored-fields.js";
import type { ParquetFile } from "../parquet/parquet-file.js";
import { legacyCalendar } from "../parquet/read/calendar.js";
import { childFields } from "../schema/data-types.js";
import { findField, pathToString, walkFields } from "../schema/lookup.js";
import type { FieldPath, Schema } from "../schema/types.js";
import { NameMapping } from "./name-mapping.js";

export class IcebergConversion {
  /** One file for each schema that the files have, keyed by that schema as text. */
  readonly #samples = new Map<string, { path: string; fields: Schema }>();

  addFile(file: ParquetFile): void {
    const check = ({ field, leaf, children }: StoredField, parent: FieldPath): void => {
      const path = [...parent, field.name];
      const problem = leaf && leafProblem(file, leaf);
      if (problem) throw refusal(file.path, path, problem);
      for (const child of children) check(child, path);
    };
    for (const stored of file.stored) check(stored, []);
    const { path, fields } = file;
    this.#samples.set(JSON.stringify(fields), { path, fields });
  }

  /** `definition`, with the name mapping by which its columns are found in the files. */
  define(format: TableFormat, definition: TableDefinition): TableDefinition {
    const { schema } = format.draft(definition).definition;
    // A partition's value comes from its folder, even where a file has a column of that name.
    const stored = schema.filter(({ name }) => !definition.partitionBy.includes(name));
    const mapping = new NameMapping(stored);
    for (const { path, fields } of this.#samples.values()) {
      const hasIds = [...walkFields(fields)].some(({ field }) => field.id !== undefined);
      if (hasIds) refuseOtherIds(path, fields, schema, []);
      else mapping.addFile(fields);
    }
    return {
      ...definition,
      properties: { ...definition.properties, [NAME_MAPPING_PROPERTY]: mapping.toString() },
    };
  }
}

function leafProblem({ footer }: ParquetFile, leaf: StoredLeaf): string | undefined {
  if (leaf.unit === "ns")
    return "is stored in nanoseconds, which Iceberg readers may take for microseconds";
  if (leaf.unsigned)
    return "is an unsigned integer, which Iceberg readers may take for a signed one";
  return legacyCalendar(footer, leaf)
    ? "is stored in Spark's legacy calendar, which Iceberg readers do not know"
    : undefined;
}

/** Readers ignore the name mapping in a file that has field ids, so those must be the table's. */
function refuseOtherIds(file: string, fields: Schema, wanted: Schema, parent: FieldPath): void {
  for (const field of fields) {
    const match = findField(wanted, field.name);
    const path = [...parent, field.name];
    const isMisread = match ? match.id !== field.id : wanted.some(({ id }) => id === field.id);
    if (isMisread) throw refusal(file, path, "has a field id from another table");
    if (match) refuseOtherIds(file, childFields(field.type), childFields(match.type), path);
  }
}

function refusal(path: string, column: FieldPath, problem: string): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `In ${path}, column ${pathToString(column)} ${problem}. Create a table and append the files to it instead.`,
    { details: { path, column: pathToString(column) } },
  );
}
