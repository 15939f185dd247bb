import { isVarveError, VarveError } from "#errors";
import { runTransaction, writeResult, type WriteResult } from "../engine/run-transaction.js";
import { acceptInput } from "../engine/write-input.js";
import type { TableFormat } from "../format/table-format.js";
import { create, type CreateSpec, type DefinitionOptions } from "../operations/create.js";
import { checkByName } from "../operations/definition-rules.js";
import type { InputOptions } from "../operations/store-rows.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { Schema } from "../schema/types.js";
import { FileInput } from "./file-input.js";
import { createFromFiles } from "./file-writes.js";
import {
  findTable,
  FORMAT_NAMES,
  newFormat,
  withFormatVersion,
  type FormatName,
  type LocationOptions,
} from "./formats.js";
import { OpenTable, type AccessOptions } from "./open-table.js";
import { checkStated, type StatedDefinition } from "./stated-definition.js";
import type { RowsOf } from "./typed-rows.js";
import { COMMIT_OPTIONS, INPUT_OPTIONS, runOptions, type CommitOptions } from "./write-options.js";

/** How to make a table, and how to reach it. */
export interface NewTableOptions
  extends
    DefinitionOptions,
    InputOptions,
    Pick<LocationOptions, "storage">,
    Pick<AccessOptions, "onWarning">,
    Omit<CommitOptions, "basedOn"> {
  /** "delta" by default. */
  format?: FormatName;
  /** For Iceberg. 2 by default. */
  formatVersion?: 1 | 2 | 3;
}

export interface CreateOptions<
  Row = Record<string, unknown>,
  Ddl extends string = string,
  Input = never,
> extends NewTableOptions {
  /** Spark DDL such as `id long not null`, which types the rows, or another table's schema. */
  schema?: Ddl | Schema;
  /** The first rows, committed with the table. They give the schema if there is none. */
  rows?: RowsOf<Row, Input> | FileInput;
  /** Opens the table if it exists, and writes nothing. It must have what the other options state. */
  ifNotExists?: boolean;
}

export const NEW_TABLE_OPTIONS = [
  ...["schema", "partitionBy", "properties", "constraints", "format", "formatVersion"],
  ...["sortBy", "clusterBy", "storage", "onWarning", ...INPUT_OPTIONS],
];

interface CreateRequest {
  readonly rows: unknown;
  /** "skip" leaves any table as it is, and "check" only one that is as stated. */
  readonly ifExists: CreateSpec["ifExists"] | "skip" | "check";
  /** What the caller asked for, where `options` holds a schema that was inferred. */
  readonly stated?: StatedDefinition;
}

/** Creates a table at a URL, or through a format that the caller has already opened. */
export async function createTable(
  place: string | TableFormat,
  options: NewTableOptions,
  { rows, ifExists, stated = options }: CreateRequest,
): Promise<{ context: OpenTable; result: WriteResult }> {
  const input = acceptInput(rows);
  checkOptions("create", options, [...NEW_TABLE_OPTIONS, ...COMMIT_OPTIONS]);
  const { formatVersion, storage, signal, user, onWarning } = options;
  checkChoice("format", options.format, FORMAT_NAMES);
  checkByName("properties", options.properties);
  checkChoice("formatVersion", formatVersion, [1, 2, 3]);
  if (rows instanceof FileInput && typeof place === "string") {
    const find = async () => (await findTable(place, { storage, signal })).format;
    const existing = await find();
    // The table's format decides which of a file's types a new column can keep.
    return createFromFiles(
      rows,
      { ...options, format: existing?.name ?? options.format },
      {
        name: place,
        currentSchema: async () =>
          (await (existing ?? (await find()))?.latest({ signal }))?.definition.schema,
        write: (rows, schema, properties = options.properties) =>
          createTable(
            place,
            { ...options, schema, properties },
            { rows, ifExists, stated: options },
          ),
      },
    );
  }
  const format =
    typeof place === "string" ? await formatAt(place, options.format, { storage, signal }) : place;
  const properties = withFormatVersion(format.name, options);
  const context = new OpenTable(format, { user, onWarning });
  const run = runOptions(context, "create", options, NEW_TABLE_OPTIONS);
  const leaves = ifExists === "skip" || ifExists === "check";
  const operation = create({
    ...options,
    properties,
    rows: input,
    checkExisting: (state) => checkStated(state, format.name, stated),
    ifExists: leaves ? "fail" : ifExists,
  });
  try {
    return { context, result: await runTransaction(context, operation, run) };
  } catch (error) {
    if (!leaves || !isVarveError(error, "TABLE_EXISTS")) throw error;
    const state = await format.latest({ signal });
    if (ifExists === "check") checkStated(state, format.name, stated);
    return { context, result: writeResult(state) };
  }
}

async function formatAt(
  url: string,
  name: FormatName | undefined,
  options: LocationOptions,
): Promise<TableFormat> {
  const { folder, format } = await findTable(url, options);
  if (format && name !== undefined && format.name !== name) {
    throw new VarveError(
      "TABLE_EXISTS",
      `There is a table at ${folder.url}, and its format is ${format.name}.`,
    );
  }
  return format ?? newFormat(folder, name ?? "delta");
}
