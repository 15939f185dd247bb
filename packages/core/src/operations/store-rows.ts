import type { Batch } from "../columns/column.js";
import type { EpochUnit } from "../columns/js/coerce.js";
import type { RowCheck } from "../engine/row-checks.js";
import { matchColumns, RowRules } from "../engine/row-rules.js";
import type { Transaction } from "../engine/transaction.js";
import { stepsOf, type InputChunk } from "../engine/write-input.js";
import type { WrittenFile } from "../format/data-file.js";
import { commonFields } from "../schema/common-fields.js";
import { mergeSchemas } from "../schema/evolve.js";
import { findField } from "../schema/lookup.js";
import { typedFields } from "../schema/typed-fields.js";
import type { Schema } from "../schema/types.js";

export interface InputOptions {
  /** Adds the input's new columns to the table, where they would otherwise be an error. */
  mergeSchema?: boolean;
  /** What a number means in a timestamp column. Without it, a number there is an error. */
  epochUnit?: EpochUnit;
}

export interface StoreOptions extends InputOptions {
  /** Conditions on the rows beside the table's own. */
  readonly checks?: (schema: Schema) => RowCheck[];
  readonly totalRows?: number;
  /** Reads the input from its start again, where it is held in memory. */
  readonly reread?: () => AsyncIterable<InputChunk>;
}

export interface StoredRows {
  readonly files: readonly WrittenFile[];
  readonly explicitIdentities: ReadonlySet<string>;
}

/** A chunk of input as complete rows that keep the table's rules. */
export function conformChunk(
  chunk: InputChunk,
  schema: Schema,
  rules: RowRules,
  { epochUnit, mergeSchema }: InputOptions,
): Batch {
  // These include the fields that have no type yet, which `matchColumns` leaves out.
  const own = mergeSchema ? chunk.fields(schema) : [];
  const others = schema.filter(({ name }) => !findField(own, name));
  const batch = chunk.toBatch([...own, ...others], epochUnit);
  const given = matchColumns(batch, schema, chunk.firstRow);
  for (const { name } of schema.filter((field) => field.default !== undefined)) {
    const column = given.get(name)?.column;
    if (column?.valid) given.set(name, { column, omitted: chunk.omitted(name) });
  }
  return rules.insert(given, chunk.length, (row) => chunk.firstRow + row);
}

export function recordIdentities(transaction: Transaction, rules: RowRules): void {
  const { schema } = transaction.state.definition;
  const marked = rules.withHighWaterMarks(schema);
  if (marked !== schema) transaction.redefine({ schema: marked });
}

/** Writes input to files, for the caller to add to the transaction. It evolves the schema as asked. */
export async function storeRows(
  transaction: Transaction,
  chunks: AsyncIterable<InputChunk>,
  options: StoreOptions,
): Promise<StoredRows> {
  const files: WrittenFile[] = [];
  const explicitIdentities = new Set<string>();
  const begin = () => {
    const { schema } = transaction.state.definition;
    const rules = new RowRules(transaction.state, options.checks?.(schema));
    return { schema, rules, sink: transaction.openSink() };
  };
  let run = begin();
  const end = async () => {
    for (const file of await run.sink.close()) files.push(file);
    for (const name of run.rules.explicitIdentities) explicitIdentities.add(name);
    recordIdentities(transaction, run.rules);
  };
  let { reread } = options;
  // An empty array can be stored as one only if its column exists, so a later chunk may give the type.
  const fieldsToMerge = async (chunk: InputChunk) => {
    const own = chunk.fields(run.schema);
    if (!reread || typedFields(own) === own) return typedFields(own);
    let all = own;
    for await (const other of reread()) all = commonFields(all, other.fields(run.schema));
    reread = undefined;
    return typedFields(all);
  };

  for await (const chunk of chunks) {
    const incoming = options.mergeSchema ? await fieldsToMerge(chunk) : [];
    if (options.mergeSchema && mergeSchemas(run.schema, incoming) !== run.schema) {
      // Files that lack the new columns stay valid: those read as null.
      await end();
      transaction.redefine({ schema: mergeSchemas(transaction.state.definition.schema, incoming) });
      run = begin();
    }
    for await (const part of stepsOf(chunk)) {
      await run.sink.write(conformChunk(part, run.schema, run.rules, options));
    }
    const done = chunk.firstRow + chunk.length;
    transaction.onProgress?.({ phase: "writing", unit: "rows", done, total: options.totalRows });
  }
  await end();
  return { files, explicitIdentities };
}
