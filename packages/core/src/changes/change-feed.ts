import { VarveError } from "#errors";
import { batchBytes } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { concatBatches } from "../columns/concat.js";
import { BatchStream } from "../engine/batch-stream.js";
import { parseInstant } from "../engine/instant.js";
import type { TableContext } from "../engine/run-transaction.js";
import type { CommitChanges, TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { checkInteger, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { settings } from "../runtime/settings.js";
import type { Schema } from "../schema/types.js";
import { cancelOpposites } from "./by-key.js";
import type { Change } from "./change-rows.js";
import { nextVersion } from "./position.js";
import { readVersions, type VersionChanges } from "./read-versions.js";
import { refusal } from "./refusals.js";
import { incompatibility } from "./schema-changes.js";
import { checkSelection, Selection, SELECTION_OPTIONS } from "./selection.js";
import type { SelectionOptions } from "./selection.js";
import { checkStart, pastTheEnd, startPosition, type RangeStart } from "./start.js";

/** Give `fromVersion` or `fromTime`. Both ends are included; the end is the latest version by default. */
export interface ChangesOptions extends RangeStart, SelectionOptions, LongCallOptions {
  toVersion?: number;
  /** Ends with the last commit at or before this time. */
  toTime?: Date | string;
}

const RANGE_OPTIONS = ["fromVersion", "fromTime", "toVersion", "toTime"];

interface BoundRange {
  readonly first: number;
  readonly end: TableState;
  readonly selection: Selection;
}

/**
 * The changes of a range of commits, in commit order. They have the columns that the table had at
 * the end of the range.
 *
 * @example
 * ```ts
 * const changes = await orders.changes({ fromVersion: 2, pairBy: ["id"] }).toArray();
 * ```
 */
export class ChangeFeed<Row = Record<string, unknown>> extends BatchStream<Change<Row>> {
  readonly #format: TableFormat;
  readonly #options: ChangesOptions;
  #bound: BoundRange | undefined;

  /** @internal */
  constructor({ format }: TableContext, options: ChangesOptions) {
    checkOptions("changes", options, [
      ...RANGE_OPTIONS,
      ...SELECTION_OPTIONS,
      "signal",
      "onProgress",
    ]);
    checkRange(options);
    checkSelection(options);
    super(options);
    this.#format = format;
    this.#options = { ...options };
  }

  async schema(): Promise<Schema> {
    return (await this.#bind()).selection.output;
  }

  /** @internal */
  async *columnBatches(): AsyncGenerator<Batch> {
    const bound = await this.#bind();
    const { selection } = bound;
    const held = new HeldChanges(selection);
    let done = 0;
    for await (const { chunks } of this.#versions(bound)) {
      for await (const { changes } of chunks) {
        this.#options.onProgress?.({
          phase: "reading",
          unit: "rows",
          done: (done += changes.length),
        });
        held.add(changes);
        if (selection.unit === "batch") yield* held.finish();
      }
      if (selection.unit === "commit") yield* held.finish();
    }
    yield* held.finish();
  }

  async *#versions({ first, end, selection }: BoundRange): AsyncGenerator<VersionChanges> {
    if (first > end.version) return;
    const options = this.#options;
    const range = { format: this.#format, end, signal: options.signal };
    const columns = options.columns && selection.fields;
    const mismatch = ({ state, sources }: CommitChanges) =>
      sources.length > 0 &&
      incompatibility(state.definition.schema, end.definition.schema, { columns });
    yield* readVersions(range, this.#format.changes(first, end, { signal: options.signal }), {
      options,
      async selectionFor(commit) {
        const reason = mismatch(commit);
        if (!reason) return selection;
        const problem = `The changes of version ${commit.state.version} do not fit the schema of version ${end.version}: ${reason}`;
        throw await refusal("CHANGES_SCHEMA_CHANGED", problem, { range, commit }, mismatch);
      },
    });
  }

  /** Resolves the range once, so that every read of this feed covers the same versions. */
  async #bind(): Promise<BoundRange> {
    if (this.#bound) return this.#bound;
    const bound = await bindRange(this.#format, this.#options);
    return (this.#bound ??= bound);
  }
}

function checkRange({ fromVersion, fromTime, toVersion, toTime }: ChangesOptions): void {
  const refuse = (message: string) => new VarveError("INVALID_ARGUMENT", message);
  checkStart({ fromVersion, fromTime });
  checkInteger("toVersion", toVersion, 0);
  if (fromVersion === undefined && fromTime === undefined) {
    throw refuse("Give the start of the range: fromVersion or fromTime.");
  }
  if (toVersion !== undefined && toTime !== undefined) {
    throw refuse("Give one end of the range: toVersion or toTime.");
  }
  if ((fromVersion ?? 0) > (toVersion ?? Infinity)) {
    throw refuse(`The range ends at version ${toVersion}, before its start, ${fromVersion}.`);
  }
  const end = toTime === undefined ? Infinity : parseInstant("toTime", toTime);
  if (fromTime !== undefined && parseInstant("fromTime", fromTime) > end) {
    throw refuse("The range ends at a time before its start.");
  }
}

async function bindRange(format: TableFormat, options: ChangesOptions): Promise<BoundRange> {
  const { fromVersion, toVersion, toTime, signal } = options;
  const head = await format.latest({ signal });
  if (fromVersion !== undefined && fromVersion > head.version) throw pastTheEnd(fromVersion, head);
  const first = nextVersion(await startPosition(format, head, options, signal));
  const time = toTime === undefined ? Infinity : parseInstant("toTime", toTime);
  let end = head;
  if (toVersion !== undefined) end = await format.stateAt({ version: toVersion }, { signal });
  else if (time < head.timestamp) end = await format.stateAt({ time }, { signal });
  return { first, end, selection: new Selection(end.definition.schema, options) };
}

/** Buffers changes until their commit or range is complete, for `pairBy` and `netBy`. */
class HeldChanges {
  #batches: Batch[] = [];
  #bytes = 0;

  constructor(readonly selection: Selection) {}

  add(changes: Batch): void {
    this.#batches.push(changes);
    const { unit, compared } = this.selection;
    if (unit === "batch") return;
    // Reducing the changes also needs an index and two copies of them.
    const limit = Math.floor(settings().memoryLimit / 4);
    if ((this.#bytes += batchBytes(changes)) <= limit) return;
    if (unit === "range") {
      this.#batches = [cancelOpposites(concatBatches(this.#batches), compared)];
      if ((this.#bytes = batchBytes(this.#batches[0])) <= limit * 0.75) return;
    }
    throw new VarveError(
      "LIMIT_EXCEEDED",
      `Joining by key holds the changes of a ${unit} in memory, and these need more than a quarter of memoryLimit (${limit} bytes). Read fewer versions, rows or columns at a time, or raise memoryLimit.`,
    );
  }

  *finish(): Generator<Batch> {
    if (this.#batches.length === 0) return;
    const batch = this.selection.finish(concatBatches(this.#batches.splice(0)));
    this.#bytes = 0;
    if (batch.length > 0) yield batch;
  }
}
