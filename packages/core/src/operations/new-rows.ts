import { createHash } from "node:crypto";
import { VarveError } from "#errors";
import { selectColumns } from "../columns/batch.js";
import { readFiles } from "../engine/read-files.js";
import type { Transaction } from "../engine/transaction.js";
import { acceptInput, chunksOf, ColumnInput, heldRowCount, isHeld } from "../engine/write-input.js";
import type { TableState } from "../format/table-state.js";
import { stringifyExactJson } from "../runtime/exact-json.js";
import { inRanges } from "../runtime/steps.js";
import { findField } from "../schema/lookup.js";
import { storeRows, type InputOptions, type StoredRows, type StoreOptions } from "./store-rows.js";

/** Equal for two states exactly when files that are right for one are right for the other. */
export function rulesFingerprint({ definition, capabilities, matchColumnsBy }: TableState): string {
  const { schema, partitionBy, constraints } = definition;
  const rules = [schema, partitionBy, constraints, capabilities.invariants, matchColumnsBy];
  const order = definition.sortBy ? [definition.sortBy, capabilities.sortOrderId] : [];
  return createHash("sha256")
    .update(stringifyExactJson([...rules, ...order]))
    .digest("hex");
}

/** Writes stored rows again, for a table whose schema, partitioning or constraints have changed. */
export function storeAgain(
  transaction: Transaction,
  stored: StoredRows,
  writtenFor: TableState,
  options: StoreOptions,
  columns = writtenFor.definition.schema,
): Promise<StoredRows> {
  const layout = writtenFor.writeLayout();
  const fields = columns.filter(
    ({ name, generated, identity }) =>
      generated === undefined && (!identity || stored.explicitIdentities.has(name)),
  );
  const current = transaction.state.definition.schema;

  async function* storedBatches(): AsyncGenerator<ColumnInput> {
    const view = { folder: transaction.view.folder, state: writtenFor };
    const files = stored.files.map((file) => ({ file: layout.asDataFile(file) }));
    for await (const { batch } of readFiles(view, files, { fields, signal: transaction.signal })) {
      // A column that was dropped meanwhile is no loss if the rows left it empty.
      const needed = fields.filter(
        ({ name }, index) =>
          findField(current, name) ?? batch.columns[index].valid?.includes(1) ?? true,
      );
      yield new ColumnInput(
        selectColumns(
          batch,
          needed.map(({ name }) => name),
        ),
      );
    }
  }
  return storeRows(transaction, chunksOf(storedBatches()), options);
}

/** `input` must be held. */
async function countRows(input: unknown): Promise<number> {
  if (!Array.isArray(input)) return heldRowCount(input)!;
  let count = 0;
  await inRanges(input.length, (start, end) => (count += heldRowCount(input.slice(start, end))!));
  return count;
}

/**
 * The rows of an append or overwrite. A stream can be read only once, so later runs reuse the files
 * of the first.
 */
export class NewRows {
  readonly #input: unknown;
  readonly #options: StoreOptions;
  readonly #isHeld: boolean;
  #earlier: { stored: StoredRows; before: TableState; after: TableState } | undefined;

  #failure: { error: unknown } | undefined;

  constructor(input: unknown, options: StoreOptions) {
    this.#input = acceptInput(input);
    this.#options = options;
    this.#isHeld = isHeld(input);
  }

  async insertInto(transaction: Transaction, overrides: InputOptions = {}): Promise<void> {
    const before = transaction.state;
    const stored = await this.#store(transaction, { ...this.#options, ...overrides });
    this.#earlier = { stored, before, after: transaction.state };
    transaction.insert(stored.files);
  }

  async #store(transaction: Transaction, options: StoreOptions): Promise<StoredRows> {
    const read = () => chunksOf(this.#input, transaction.signal);
    const fromInput = async () => {
      if (!this.#isHeld) return storeRows(transaction, read(), options);
      const totalRows = transaction.onProgress && (await countRows(this.#input));
      return storeRows(transaction, read(), { ...options, totalRows, reread: read });
    };
    if (!this.#earlier) {
      // A stream that failed partway would otherwise go on from there, without its first rows.
      if (this.#failure && !this.#isHeld) throw this.#failure.error;
      return fromInput().catch((error: unknown) => {
        this.#failure = { error };
        throw error;
      });
    }
    const { stored, before, after } = this.#earlier;
    const redefined = before !== after;
    if (!redefined && rulesFingerprint(after) === rulesFingerprint(transaction.state))
      return stored;
    if (this.#isHeld) return fromInput();
    if (redefined && stored.explicitIdentities.size > 0) {
      throw new VarveError(
        "COMMIT_CONFLICT",
        "Another writer changed the table, and a stream that brings some identity values of its own cannot be numbered again. Nothing was committed. Repeat the write.",
      );
    }
    return storeAgain(transaction, stored, after, options);
  }
}
