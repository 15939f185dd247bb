import { isVarveError, VarveError } from "#errors";
import { rowsToBatch } from "../columns/from-rows.js";
import { runTransaction, type Operation, type WriteResult } from "../engine/run-transaction.js";
import { ColumnInput } from "../engine/write-input.js";
import type { AppTransaction } from "../format/change-set.js";
import type { OpenTable } from "../table/open-table.js";
import { Compactor } from "../table/writer/compactor.js";
import { addColumns, applyChanges, replaceAll, schemaOf, storingOrigin } from "./operations.js";
import type { ReplicatedTable, ReplicateOptions } from "./options.js";
import { PendingChanges } from "./pending-changes.js";
import type { SourceSnapshot, SourceTable, TableRequest } from "./source.js";
import { originOf, originProperty, POSITION_APP, type Origin } from "./stored-state.js";
import { readIdlePosition, writeIdlePosition, type LogPlace } from "./stored-state.js";
import type { Target } from "./target.js";

/** One table of the lake, and how far it has followed its source. */
export class Replica {
  readonly totals: ReplicatedTable;
  origin: Origin | undefined;
  /** The table has every change before this position. It is absent until the table is copied. */
  position: bigint | undefined;
  /** That of the log at `position`. */
  fingerprint: string | undefined;
  #committed: bigint | undefined;
  #table: OpenTable | undefined;
  #compactor: Compactor | undefined;

  constructor(
    public request: TableRequest,
    readonly target: Target,
    readonly options: ReplicateOptions,
  ) {
    this.totals = { table: request.name, url: "", version: -1, rowsCopied: 0, changes: 0 };
  }

  /** Reads what the table stores. With `toReplace`, that need not be fit to go on from. */
  async load({ toReplace }: { toReplace: boolean }): Promise<void> {
    const { signal } = this.options;
    const table = this.#table ?? (await this.target.find(this.request.table));
    if (!table) return;
    this.#use(table);
    const state = await table.format.latest({ signal });
    const origin = (this.origin = originOf(state));
    const version = origin && (await state.txnVersion(POSITION_APP, { signal }));
    this.totals.version = state.version;
    this.position = this.#committed = version;
    this.request = {
      ...this.request,
      asText: new Set([...this.request.asText, ...(origin?.asText ?? [])]),
    };
    if (toReplace) return;
    if (origin && version !== undefined) {
      await state.checkReplay?.({ appId: POSITION_APP, version }, { signal }).catch((error) => {
        throw isVarveError(error, "TXN_MISMATCH") ? this.gap("another engine restored it") : error;
      });
      this.#moveTo(await readIdlePosition(table.format.folder, origin, version, { signal }));
    } else if ((await state.planFiles(undefined, { signal })).files.length > 0) {
      throw new VarveError(
        "TABLE_EXISTS",
        `The table at ${this.totals.url} has rows that were not replicated. Choose another target, or replace them with ${this.recopyAdvice}.`,
      );
    }
  }

  get recopyAdvice(): string {
    return `recopy (--recopy ${this.request.name})`;
  }

  gap(reason: string): VarveError {
    const table = this.request.name;
    return new VarveError(
      "REPLICATION_GAP",
      `The replica of "${table}" would miss changes, because ${reason}. It is left as it was. Copy it again with ${this.recopyAdvice}.`,
      { details: { table } },
    );
  }

  async copy(snapshot: SourceSnapshot, replication: string, fingerprint?: string): Promise<void> {
    const { request, totals } = this;
    const { position } = snapshot;
    const origin = this.#originFor(snapshot.tables.get(request.name)!, replication, fingerprint);
    const schema = schemaOf(origin);
    const { onProgress } = this.options;
    const estimate = await snapshot.estimate(request);
    let done = 0;
    async function* batches(): AsyncGenerator<ColumnInput> {
      for await (const rows of snapshot.rows(request)) {
        yield new ColumnInput(rowsToBatch(rows, schema, { firstRow: done }));
        done += rows.length;
        const total = estimate && estimate >= done ? estimate : undefined;
        onProgress?.({ phase: `copying ${request.name}`, unit: "rows", done, total });
      }
    }

    const rows = batches();
    let isEmpty = true;
    if (!this.#table) {
      const first = { schema, properties: originProperty(origin), rows, position };
      const created = await this.#explaining(this.target.create(request.table, first));
      this.#use(created.table);
      isEmpty = created.isEmpty;
      totals.version = 0;
    }
    await this.idle();
    if (isEmpty) await this.#commit(replaceAll(origin, rows, position));
    totals.rowsCopied += done;
    this.origin = origin;
    this.#committed = position;
    this.#moveTo({ position, fingerprint });
  }

  async addColumns(table: SourceTable): Promise<void> {
    const origin = this.#originFor(table, this.origin!.replication, this.origin!.fingerprint);
    await this.#commit(addColumns(origin));
    this.origin = origin;
  }

  /** Commits `changes`, which are all of the table's changes up to `place`. */
  async apply(changes: PendingChanges, place: LogPlace): Promise<void> {
    const { position, fingerprint } = place;
    const txn = { appId: POSITION_APP, version: position, expected: this.#committed };
    const origin = { ...this.origin!, fingerprint };
    let operation = applyChanges(origin, changes);
    if (fingerprint !== this.origin!.fingerprint) {
      // A change of properties would make a running compaction fail.
      await this.idle();
      operation = storingOrigin(operation, origin);
    }
    const result = await this.#commit(operation, [txn]);
    this.origin = origin;
    this.#committed = position;
    this.#moveTo(place);
    this.totals.changes += changes.count;
    this.#compactor!.noteCommit(result);
  }

  /** Records that the table has no further changes up to `place`. */
  async skipTo(place: LogPlace): Promise<void> {
    if (place.position <= this.position!) return;
    const range = { from: this.#committed!, through: place };
    const { signal } = this.options;
    const { folder } = this.#table!.format;
    if (await writeIdlePosition(folder, this.origin!, range, { signal })) this.#moveTo(place);
    else await this.apply(new PendingChanges(this.origin!.key), place);
  }

  async idle(): Promise<void> {
    await this.#compactor?.idle();
  }

  #moveTo({ position, fingerprint }: LogPlace): void {
    this.position = position;
    this.fingerprint = fingerprint;
  }

  #use(table: OpenTable): void {
    this.#table = table;
    this.#compactor ??= new Compactor(table, {}, this.options.signal);
    this.totals.url = table.format.folder.url;
  }

  #originFor(table: SourceTable, replication: string, fingerprint: string | undefined): Origin {
    return { ...table, replication, fingerprint, asText: [...this.request.asText] };
  }

  async #commit(operation: Operation, txns?: AppTransaction[]): Promise<WriteResult> {
    const options = { txns, signal: this.options.signal };
    const result = await this.#explaining(runTransaction(this.#table!, operation, options));
    this.totals.version = result.version;
    return result;
  }

  /** Restates a refused value in terms of the source, since the user wrote no rows. */
  async #explaining<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (cause) {
      if (!isVarveError(cause, "INVALID_VALUE") || !cause.details.column) throw cause;
      const { name, table } = this.request;
      const [column] = (cause.details.column as string).split(/[.[]/);
      const problem = /column "[^"]*": (.*? does not fit [^\s.:]+)/.exec(cause.message)?.[1];
      const again = this.position === undefined ? "" : `, and use ${this.recopyAdvice}`;
      throw new VarveError(
        "INVALID_VALUE",
        `The column "${column}" of "${name}" has a value that its replica cannot hold: ${problem ?? cause.message}. Correct the value or replicate the column with asText (--as-text ${table}.${column})${again}.`,
        { cause, details: { table: name, column } },
      );
    }
  }
}
