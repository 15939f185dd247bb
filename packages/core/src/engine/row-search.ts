/**
 * A search is how a delete, update or merge finds its rows. It remembers the condition and the rows
 * that it found, which serves two ends when another writer commits first:
 *
 * - The conflict check tests the winner's real rows. Statistics alone would report a conflict for
 *   every file whose range of keys overlaps ours.
 * - If the write has to run again, the files that were searched already are not searched again.
 *   Data files never change, so only the rows that matched before can match there.
 */
import { isDeepStrictEqual } from "node:util";
import type { Batch } from "../columns/column.js";
import { mergePositions, subtractPositions } from "../columns/positions.js";
import type { BoundExpression } from "../expression/bound.js";
import { conditionFilter, statisticsFilter } from "../expression/pruning.js";
import { isDeterministic } from "../expression/references.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import { mapConcurrently, type AnyIterable } from "../runtime/concurrency.js";
import type { Schema } from "../schema/types.js";
import { NO_POSITIONS, type TableView } from "./deleted-rows.js";
import { readFiles, type FileRows } from "./read-files.js";

const CONCURRENT_FILES = 8;

/** Whether any row of a batch matches. */
export type BatchTest = (batch: Batch) => boolean;

/** Which rows an operation looks for. */
export interface RowCondition {
  readonly pruning: StatisticsFilter;
  /** The columns that `tests` need. */
  readonly fields: Schema;
  /** Rows that fail it never reach `tests`. */
  readonly filter?: BoundExpression;
  /** A row matches if it passes any of these. There are several where one would not fit in memory. */
  tests(): AnyIterable<BatchTest>;
  /**
   * Deeply equal for two conditions only if they match the same rows. It is undefined for a
   * condition that reads the clock or draws random values.
   */
  readonly identity: unknown;
}

/** The condition of a `where`. With none, every row matches. */
export function whereCondition(filter: BoundExpression | undefined, schema: Schema): RowCondition {
  return {
    pruning: filter
      ? statisticsFilter(filter, { generated: schema })
      : conditionFilter({ kind: "and", operands: [] }),
    fields: [],
    filter,
    tests: () => [({ length }) => length > 0],
    identity: filter && isDeterministic(filter) ? filter : undefined,
  };
}

export class RowSearch {
  readonly #found = new Map<string, RowPositions[]>();
  #earlier: RowSearch | undefined;

  /** `earlier` holds the searches of the run before this one. */
  constructor(
    readonly condition: RowCondition,
    /** Every file in which a row might match, by its statistics. */
    readonly planned: readonly FileRows[],
    readonly view: TableView,
    readonly signal: AbortSignal | undefined,
    earlier: Iterable<RowSearch>,
  ) {
    if (condition.identity === undefined) return;
    const identityOf = (search: RowSearch) => [
      search.view.state.tableId,
      search.view.state.definition.schema,
      search.condition.identity,
    ];
    this.#earlier = [...earlier].find((other) =>
      isDeepStrictEqual(identityOf(other), identityOf(this)),
    );
  }

  /** The rows of `planned` that have to be read. Call it once. */
  async candidates(): Promise<readonly FileRows[]> {
    const earlier = this.#earlier;
    if (!earlier) return this.planned;
    // Otherwise each run would keep all those before it in memory.
    this.#earlier = undefined;
    // A delete drops a file unread if all of its rows match, and so reports none of them.
    const wasRead = ({ file, drop }: FileRows) =>
      !drop && !earlier.condition.pruning.allMatch(file.statistics);
    const searched = new Map(earlier.planned.filter(wasRead).map(({ file }) => [file.path, file]));
    const narrowed = await mapConcurrently(this.planned, CONCURRENT_FILES, async (rows) => {
      const before = searched.get(rows.file.path);
      if (!before || (await this.#mayHaveRegainedRows(before, rows.file))) return [rows];
      const keep = earlier.foundIn(before.path);
      return keep.length > 0 ? [{ ...rows, keep }] : [];
    });
    return narrowed.flat();
  }

  /** Records rows that match. The operation must report all of them, changed or not. */
  found({ path }: DataFile, positions: RowPositions): void {
    if (positions.length === 0) return;
    if (!this.#found.get(path)?.push(positions)) this.#found.set(path, [positions]);
  }

  get pathsWithMatches(): string[] {
    return [...this.#found.keys()];
  }

  foundIn(path: string): RowPositions {
    return mergePositions(this.#found.get(path) ?? []);
  }

  /** One of `files` that holds a matching row. Only the condition's columns are read. */
  async firstMatchIn(files: readonly DataFile[]): Promise<DataFile | undefined> {
    const { fields, filter, pruning } = this.condition;
    const request = { fields, filter, pruning, signal: this.signal };
    const rows = files.map((file) => ({ file }));
    if (rows.length === 0) return undefined;
    for await (const matchesAny of this.condition.tests()) {
      for await (const { file, batch } of readFiles(this.view, rows, request)) {
        if (matchesAny(batch)) return file;
      }
    }
    return undefined;
  }

  /** A restore can bring back rows that were deleted, and so were skipped, in the earlier search. */
  async #mayHaveRegainedRows(before: DataFile, now: DataFile): Promise<boolean> {
    if (before.deleteFileCount === 0) return false;
    const read = (file: DataFile) => this.view.state.readDeletes(file, { signal: this.signal });
    const [old, current] = await Promise.all([read(before), read(now)]);
    const [was, is] = [old.positions ?? NO_POSITIONS, current.positions ?? NO_POSITIONS];
    const keys = new Set(current.keys);
    return subtractPositions(was, is).length > 0 || !(old.keys ?? []).every((b) => keys.has(b));
  }
}
