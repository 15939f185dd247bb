/**
 * Writes whose rows come from `fromFiles`. Text has no types of its own, so each write first finds
 * the schema to read the files by, and then runs as it would for any other rows.
 */
import { isVarveError, VarveError } from "#errors";
import type { WriteResult } from "../engine/run-transaction.js";
import type { WriteInput } from "../engine/write-input.js";
import type { OpenInput } from "../input/open-input.js";
import type { InputOptions } from "../operations/store-rows.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { findField, plainName, walkFields } from "../schema/lookup.js";
import { parseSchema, schemaToString } from "../schema/type-text.js";
import type { Schema } from "../schema/types.js";
import type { NewTableOptions } from "./create-table.js";
import type { FileInput } from "./file-input.js";
import type { FormatName } from "./formats.js";
import { checkStatedColumns } from "./stated-definition.js";

/** Rows that are checked as they are written, and so fit a table of any row type. */
type Rows = AsyncIterable<never>;

interface Target {
  readonly format: FormatName;
  snapshot(options: { signal?: AbortSignal }): Promise<{ readonly schema: Schema }>;
}

export async function writeFiles<T>(
  table: Target,
  files: FileInput,
  kind: "append" | "overwrite" | "upsert" | "merge",
  options: InputOptions & LongCallOptions & { deleteWhen?: unknown },
  write: (rows: Rows) => Promise<T>,
): Promise<T> {
  const { signal, onProgress, epochUnit, mergeSchema, deleteWhen } = options ?? {};
  const { schema } = await table.snapshot({ signal });
  const [allTypes, refuseBlank] = [table.format === "iceberg", kind === "overwrite"];
  return files.use({ signal, onProgress, epochUnit, allTypes, refuseBlank }, async (input) => {
    checkStatedColumns(schema, input.declared);
    if (kind === "merge" || kind === "upsert") {
      // A merge's conditions may read columns that the table does not have.
      const hasOwnColumns = kind === "merge" || mergeSchema === true || deleteWhen !== undefined;
      return write(input.rows(hasOwnColumns ? await input.inferSchema(schema) : schema) as Rows);
    }
    const stream = kind === "overwrite" ? input.stream : undefined;
    const rows = await input.rowsFor(schema, mergeSchema);
    return write((stream ? unlessEmpty(rows, input, stream.name) : rows) as Rows);
  });
}

/** An empty stream usually means that its producer failed, which must not empty the table. */
async function* unlessEmpty<T>(rows: AsyncIterable<T>, input: OpenInput, name: string) {
  yield* rows;
  if (input.rowCount > 0) return;
  throw new VarveError(
    "INVALID_INPUT",
    `There are no rows in ${name}. To remove rows and add none, use delete.`,
  );
}

interface Destination<T> {
  readonly name: string;
  /** The schema of the table, if one exists by now. */
  currentSchema(): Promise<Schema | undefined>;
  write(rows: WriteInput, schema: Schema, properties?: NewTableOptions["properties"]): Promise<T>;
}

/** Other engines refuse a Delta table with a name such as `Net Weight`, unless it maps its columns. */
function propertiesFor(schema: Schema, { format, properties }: NewTableOptions) {
  const needsMapping =
    format !== "iceberg" &&
    [...walkFields(schema)].some(({ field }) => plainName(field.name) !== field.name);
  return needsMapping ? { "delta.columnMapping.mode": "name", ...properties } : properties;
}

/** Creates a table from files. If another writer creates it first, they are read by its schema. */
export function createFromFiles<T extends { result: WriteResult }>(
  files: FileInput,
  options: NewTableOptions,
  destination: Destination<T>,
): Promise<T> {
  const { signal, onProgress, epochUnit, mergeSchema, schema: given } = options;
  const allTypes = options.format === "iceberg";
  return files.use({ signal, onProgress, epochUnit, allTypes }, async (input) => {
    const writeBy = async (schema: Schema) => {
      checkStatedColumns(schema, input.declared);
      return destination.write(await input.rowsFor(schema, mergeSchema), schema);
    };
    const existing = await destination.currentSchema();
    if (existing) return writeBy(existing);
    const stated = typeof given === "string" ? parseSchema(given) : given;
    const schema = stated ?? (await input.inferSchema([]));
    if (schema.length === 0) {
      throw new VarveError("INVALID_INPUT", "The input has no columns to make a table from.");
    }
    // Inferring types takes a pass over the files, during which the table may have been created.
    const concurrent = await destination.currentSchema();
    if (concurrent) return writeBy(concurrent);
    try {
      const created = await (stated
        ? writeBy(stated)
        : destination.write(input.rows(schema), schema, propertiesFor(schema, options)));
      const wasInferred = !stated && schema.some(({ name }) => !findField(input.declared, name));
      if (wasInferred && created.result.committed && created.result.version <= 1) {
        files.note(`Created ${destination.name} with the columns: ${schemaToString(schema)}`);
      }
      return created;
    } catch (error) {
      const mayHaveLost = isVarveError(error, "TABLE_EXISTS", "SCHEMA_MISMATCH", "INVALID_VALUE");
      const winner = mayHaveLost && !input.stream && (await destination.currentSchema());
      if (!winner) throw error;
      return writeBy(winner);
    }
  });
}
