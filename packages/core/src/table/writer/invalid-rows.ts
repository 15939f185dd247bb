import { Readable } from "node:stream";
import { isVarveError, type VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import { scalarsOf } from "../../columns/scalars.js";
import { RowRules } from "../../engine/row-rules.js";
import { rowChunk, StartedInput } from "../../engine/write-input.js";
import type { TableState } from "../../format/table-state.js";
import { conformChunk, type InputOptions } from "../../operations/store-rows.js";
import type { UpsertSpec } from "../../operations/upsert.js";
import { mergeSchemas } from "../../schema/evolve.js";
import { typedFields } from "../../schema/typed-fields.js";
import type { Schema } from "../../schema/types.js";
import { checkChanges, controlKeys } from "./keyed-rows.js";

/** Whether a single row can be the cause of `error`. */
export function isRowError(error: unknown): error is VarveError {
  return isVarveError(
    error,
    "INVALID_VALUE",
    "INVALID_SCHEMA",
    "SCHEMA_MISMATCH",
    "CONSTRAINT_VIOLATION",
    "EVALUATION_FAILED",
    "LIMIT_EXCEEDED",
  );
}

/** A format refuses a partition value when it names the file. */
function checkPartitions(state: TableState, batch: Batch): void {
  const layout = state.writeLayout();
  const columns = layout.partitionColumns(batch).map((column) => scalarsOf(column));
  for (let row = 0; columns.length > 0 && row < batch.length; row++) {
    const partition = columns.map((values) => values[row]);
    layout.newFilePath(partition, "data");
  }
}

/** Validates rows as an append would, in order: with `mergeSchema`, valid rows add their columns. */
export class RowValidator {
  #state: TableState;
  #rules: RowRules;

  constructor(
    state: TableState,
    readonly options: InputOptions,
    /** Set where the rows are upserted. */
    readonly keyed?: UpsertSpec,
  ) {
    this.#state = state;
    this.#rules = new RowRules(state);
  }

  /** The index of each invalid row. */
  invalidIndices(rows: readonly unknown[]): number[] {
    const before = this.#state;
    const invalid = [...this.#halve(rows, 0, rows.length)];
    // An empty value passes while its field has no type, and may not fit the one that it then gets.
    return this.#state === before ? invalid : [...this.#halve(rows, 0, rows.length)];
  }

  *#halve(rows: readonly unknown[], start: number, end: number): Generator<number> {
    if (start === end || !this.errorOf(rows.slice(start, end), start)) return;
    if (end - start === 1) {
      yield start;
      return;
    }
    const middle = (start + end) >>> 1;
    yield* this.#halve(rows, start, middle);
    yield* this.#halve(rows, middle, end);
  }

  /** Valid rows as the input of an append, with the types that their new columns were validated with. */
  typed(rows: readonly unknown[]): StartedInput {
    const chunk = rowChunk(rows as readonly object[], 0);
    const validated = this.#state.definition.schema;
    const fields = (known: Schema) => chunk.fields(mergeSchemas(known, validated));
    return new StartedInput(Readable.from([{ ...chunk, fields }]));
  }

  errorOf(rows: readonly unknown[], firstRow: number): VarveError | undefined {
    try {
      const chunk = rowChunk(rows as readonly object[], firstRow);
      let [state, rules] = [this.#state, this.#rules];
      if (this.options.mergeSchema) {
        const known = state.definition.schema;
        const isControl = controlKeys(this.keyed ?? {});
        const fields = chunk.fields(known).filter(({ name }) => !isControl(name));
        const schema = mergeSchemas(known, typedFields(fields));
        if (schema !== known) {
          state = state.evolve({ ...state.definition, schema });
          rules = new RowRules(state);
        }
      }
      if (this.keyed) checkChanges(chunk, state, this.keyed);
      else
        checkPartitions(state, conformChunk(chunk, state.definition.schema, rules, this.options));
      [this.#state, this.#rules] = [state, rules];
      return undefined;
    } catch (error) {
      if (isRowError(error)) return error;
      throw error;
    }
  }
}
