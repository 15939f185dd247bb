import { VarveError } from "#errors";
import type { Operation } from "../engine/run-transaction.js";
import {
  chunksOf,
  acceptInput,
  isHeld,
  StartedInput,
  type InputChunk,
} from "../engine/write-input.js";
import { storedText, type ExpressionInput } from "../expression/sql.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import { checkNames, checkText } from "../runtime/options.js";
import { commonFields, voidAsString } from "../schema/common-fields.js";
import { mergeSchemas } from "../schema/evolve.js";
import { parseSchema, schemaToString } from "../schema/type-text.js";
import type { Schema } from "../schema/types.js";
import { APPEND } from "./append.js";
import { constraintName } from "./constraints.js";
import { checkByName, checkDefinition } from "./definition-rules.js";
import { NewRows } from "./new-rows.js";
import type { InputOptions } from "./store-rows.js";

export interface DefinitionOptions {
  /** Spark DDL such as `id long not null, tags array<string>`, or another table's schema. */
  schema?: string | Schema;
  /** Column names. Iceberg takes transforms too: `day(ts)`, `bucket(16, id)`. */
  partitionBy?: readonly string[];
  /** For Iceberg: the order of the rows in each file, as terms such as `ts desc` or `day(ts)`. */
  sortBy?: readonly string[];
  /** For Delta: up to four columns that `optimize` clusters the files by. */
  clusterBy?: readonly string[];
  properties?: Readonly<Record<string, string>>;
  /** CHECK constraints: SQL by name. */
  constraints?: Readonly<Record<string, ExpressionInput>>;
}

export interface CreateSpec extends DefinitionOptions, InputOptions {
  /** The first rows. They give the schema if there is none. */
  readonly rows?: unknown;
  readonly ifExists: "fail" | "append";
  /** Throws if a table that exists must not be appended to. */
  readonly checkExisting?: (state: TableState) => void;
  readonly signal?: AbortSignal;
}

/** Creates a table and its first rows in one commit. */
export function create(spec: CreateSpec): Operation {
  const { ifExists, epochUnit, mergeSchema, partitionBy = [], properties = {} } = spec;
  let input = acceptInput(spec.rows);
  let rows: NewRows | undefined;
  let definition: TableDefinition | undefined;
  const label = {
    name: input === undefined ? "CREATE TABLE" : "CREATE TABLE AS SELECT",
    parameters: {
      partitionBy: JSON.stringify(partitionBy),
      properties: JSON.stringify(properties),
    },
  };
  return {
    ...(ifExists === "append" ? APPEND : label),
    async define() {
      if (!definition) ({ definition, rows: input } = await defineTable({ ...spec, rows: input }));
      return definition;
    },
    async run(transaction) {
      const isNew = transaction.base.version < 0;

      if (!isNew && ifExists === "fail") {
        throw new VarveError(
          "TABLE_EXISTS",
          `There is a table at ${transaction.view.folder.url}. Open it, or create it with ifNotExists.`,
        );
      }
      if (!isNew) spec.checkExisting?.(transaction.base);
      if (input === undefined) return;
      rows ??= new NewRows(input, { epochUnit, mergeSchema });
      // A stream's later rows can bring columns that its first ones lacked.
      await rows.insertInto(
        transaction,
        isNew && spec.schema === undefined ? { mergeSchema: true } : {},
      );
    },
  };
}

/**
 * Gives a new table's definition before the table has a place. The rows that come with it replace
 * those of `spec`, whose start may have been read.
 */
export async function defineTable(
  spec: Omit<CreateSpec, "ifExists">,
): Promise<{ definition: TableDefinition; rows: unknown }> {
  const rows = acceptInput(spec.rows);
  const { schema, input } =
    spec.schema === undefined
      ? await inferSchema(rows, spec.signal)
      : { schema: declared(spec.schema), input: rows };
  return { definition: definitionOf(spec, schema), rows: input };
}

/**
 * A schema is printed as DDL and parsed again, to drop the ids and physical names that it had in
 * another table.
 */
function declared(schema: string | Schema): Schema {
  if (typeof schema !== "string" && !Array.isArray(schema)) {
    throw new VarveError("INVALID_ARGUMENT", 'schema must be text such as "id long, name string".');
  }
  return parseSchema(typeof schema === "string" ? schema : schemaToString(schema));
}

function definitionOf(spec: DefinitionOptions, schema: Schema): TableDefinition {
  const { partitionBy = [], sortBy, clusterBy, properties = {} } = spec;
  checkNames("partitionBy", partitionBy);
  checkNames("sortBy", sortBy);
  checkNames("clusterBy", clusterBy);
  for (const [name, value] of Object.entries(properties))
    checkText(`The property ${name}`, value ?? null);
  checkByName("constraints", spec.constraints);
  const named = Object.entries(spec.constraints ?? {});
  const constraints = Object.fromEntries(
    named.map(([name, sql]) => [constraintName(name), storedText(sql)]),
  );
  if (Object.keys(constraints).length < named.length) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "Two constraints have names that differ only in case.",
    );
  }
  const definition = { schema, partitionBy, sortBy, clusterBy, properties, constraints };
  checkDefinition(definition);
  return definition;
}

/** Looks at all of the input if it is in memory, and otherwise at the start of it. */
async function inferSchema(
  input: unknown,
  signal: AbortSignal | undefined,
): Promise<{ schema: Schema; input: unknown }> {
  const isInMemory = input !== undefined && isHeld(input);
  const chunks = chunksOf(input ?? [], signal);
  const first = await chunks.next();
  if (first.done) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "A new table needs a schema, or rows to take one from.",
    );
  }
  let fields = first.value.fields([]);
  if (isInMemory) for await (const chunk of chunks) fields = commonFields(fields, chunk.fields([]));

  async function* again(start: InputChunk): AsyncGenerator<InputChunk> {
    yield start;
    yield* chunks;
  }
  return {
    schema: mergeSchemas([], voidAsString(fields)),
    input: isInMemory ? input : new StartedInput(again(first.value)),
  };
}
