/**
 * Reads one version's changes in a fixed order: every removal, and then every addition, so that
 * applying them by key is right wherever a batch ends.
 *
 * The order is a list of segments, each one pass over one file. An offset counts the stored rows of
 * the segments before it, delivered or not, so it does not depend on columns, filters or batch sizes.
 */
import { batchBytes, compactBatch } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { complementPositions, subtractPositions, unionPositions } from "../columns/positions.js";
import { sliceBatch } from "../columns/slice.js";
import { selectedRows, takeBatch } from "../columns/take.js";
import { CHANGE_TYPE } from "../engine/change-log.js";
import { deletedRows, NO_POSITIONS, type TableView } from "../engine/deleted-rows.js";
import { readFiles, type FileBatch, type FileRows } from "../engine/read-files.js";
import { statisticsFilter } from "../expression/pruning.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import { openDataFile } from "../format/file-formats.js";
import type { ChangeSource, CommitChanges } from "../format/table-format.js";
import { mapOrdered } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import { sumOf } from "../runtime/sum-of.js";
import { ChangeColumns, removalMask, withUpdateImages } from "./change-rows.js";
import { copiedRows } from "./copied-rows.js";
import { isUnchanged, readAsOtherColumns } from "./older-columns.js";
import type { Selection } from "./selection.js";
import { type MovedRows, trackedRows } from "./tracked-rows.js";

const DIFFERENCES_AHEAD = 8;
const LONG_RUN = 4096;

type Side = "delete" | "insert";

interface Segment {
  readonly index: number;
  readonly source: ChangeSource;
  readonly file: DataFile;
}

/** Consecutive segments that are read by one call. */
interface Pass {
  readonly side: Side;
  readonly stored: boolean;
  readonly segments: Segment[];
}

export interface ChangeChunk {
  readonly changes: Batch;
  readonly segment: number;
  /** Where each row lies in the segment's file, if the read asked for that. */
  readonly positions: RowPositions;
}

export interface VersionRead {
  /** The offset at which to start. If it is given, each chunk has its `positions`. */
  readonly offset?: number;
  readonly signal?: AbortSignal;
}

function fileOn(side: Side, source: ChangeSource): DataFile | undefined {
  if (source.kind === "difference") return side === "delete" ? source.before : source.after;
  return source.kind === "stored" || source.kind === side ? source.file : undefined;
}

export class VersionReader {
  readonly #passes: Pass[] = [];
  readonly #segments: Segment[] = [];
  /** The offset at which each segment starts, computed only as far as needed. */
  readonly #starts = [0];
  readonly #revived = new Map<ChangeSource, RowPositions>();
  readonly #columns: ChangeColumns;

  constructor(
    readonly view: TableView,
    readonly commit: Pick<CommitChanges, "sources" | "copiesRows">,
    readonly selection: Selection,
  ) {
    this.#columns = new ChangeColumns(view.state);
    for (const side of ["delete", "insert"] as const) {
      for (const stored of [true, false]) {
        const pass: Pass = { side, stored, segments: [] };
        for (const source of commit.sources) {
          const file = fileOn(side, source);
          if (!file || stored !== (source.kind === "stored")) continue;
          const segment = { index: this.#segments.length, source, file };
          this.#segments.push(segment);
          pass.segments.push(segment);
        }
        if (pass.segments.length > 0) this.#passes.push(pass);
      }
    }
  }

  get files(): DataFile[] {
    return this.#segments.map(({ file }) => file);
  }

  /** The offset just after one row of a chunk. */
  async offsetAfter({ segment, positions }: ChangeChunk, row: number, signal?: AbortSignal) {
    return (await this.#startOf(segment, signal)) + positions[row] + 1;
  }

  async *read({ offset, signal }: VersionRead): AsyncGenerator<ChangeChunk> {
    const { view, commit, selection } = this;
    const start = await this.#locate(offset ?? 0, signal);
    const { copied, updated }: Partial<MovedRows> = commit.copiesRows
      ? await this.#movedRows(signal)
      : {};
    const { fields, filter } = selection;
    const sameColumns = isUnchanged(view.state.definition.schema, fields);
    const pruning = filter && sameColumns ? statisticsFilter(filter) : undefined;
    // A change file holds removals and additions. The additions are buffered here, or read again if
    // there are too many.
    let waiting: ChangeChunk[] | undefined = offset ? undefined : [];
    let room = settings().memoryLimit / 8;

    for (const { side, stored, segments } of this.#passes) {
      if (stored && side === "insert" && waiting) {
        yield* waiting.splice(0);
        continue;
      }
      const wanted = segments.filter(
        ({ index, file }) =>
          index >= start.segment && pruning?.mightMatch(file.statistics) !== false,
      );
      const files = mapOrdered(wanted, DIFFERENCES_AHEAD, async (segment): Promise<FileRows> => {
        const { file, index } = segment;
        const passed = complementPositions(NO_POSITIONS, index === start.segment ? start.row : 0);
        const drop = unionPositions(passed, copied?.get(file) ?? NO_POSITIONS);
        return { file, drop, keep: await this.#changedRows(segment, side, signal) };
      });
      const indexes = new Map(wanted.map(({ file, index }) => [file, index]));
      const hidden = stored ? [CHANGE_TYPE] : [];
      const request = {
        fields,
        filter,
        positions: offset !== undefined || updated !== undefined,
        signal,
      };
      const batches = sameColumns
        ? readFiles(view, withRows(files), { ...request, fields: [...fields, ...hidden] })
        : readAsOtherColumns(view, withRows(files), request, hidden);
      for await (const read of batches) {
        const segment = indexes.get(read.file)!;
        if (read.batch.length === 0) continue;
        if (!stored) {
          const images = updated?.get(read.file);
          const changes = images
            ? this.#columns.addTo(withUpdateImages(read, side, images))
            : this.#columns.addTo(read.batch, side);
          yield { changes, segment, positions: read.positions };
          continue;
        }
        const removed = removalMask(read.batch, read.file.path);
        yield* this.#oneSide(read, removed, side, segment);
        if (!waiting) continue;
        const held = this.#oneSide(read, removed, "insert", segment + this.#firstAddition);
        // A slice keeps its whole batch in memory.
        const isFew = sumOf(held, ({ changes }) => changes.length) < read.batch.length / 4;
        room -= sumOf(held, ({ changes }) => batchBytes(changes));
        if (room < 0) waiting = undefined;
        waiting?.push(...(isFew ? held.map(compactChunk) : held));
      }
    }
  }

  /** The rows that are on both sides of the commit: by their ids if they have any, or else by value. */
  async #movedRows(signal?: AbortSignal): Promise<MovedRows> {
    const { view, commit } = this;
    const added = commit.sources.flatMap((source) => (source.kind === "insert" ? source.file : []));
    const segments = this.#passes.find(({ side }) => side === "delete")?.segments ?? [];
    const isTracked = segments.some(({ file }) => file.tracking);
    const removed = mapOrdered(segments, DIFFERENCES_AHEAD, async (segment) => ({
      file: segment.file,
      keep: await this.#changedRows(segment, "delete", signal),
    }));
    const tracked = isTracked
      ? await trackedRows(view, withRows(removed), added, signal)
      : undefined;
    return tracked ?? { copied: await copiedRows(view, commit.sources, signal) };
  }

  get #firstAddition(): number {
    return this.#passes.find(({ side }) => side === "insert")!.segments[0].index;
  }

  #oneSide(read: FileBatch, removed: Uint8Array, side: Side, segment: number): ChangeChunk[] {
    const { batch, positions } = read;
    const flag = Number(side === "delete");
    const chunk = (rows: Batch, positions: RowPositions) => ({
      changes: this.#columns.addTo(rows),
      segment,
      positions,
    });
    // Images are often written in long runs, which need no copy.
    const runs = runsOf(removed, flag, 1 + Math.floor(batch.length / LONG_RUN));
    if (runs)
      return runs.map((run) => chunk(sliceBatch(batch, ...run), positions.subarray(...run)));
    const rows = selectedRows(flag ? removed : removed.map((each) => each ^ 1));
    const picked = positions.length > 0 ? rows.map((row) => positions[row]) : positions;
    return [chunk(takeBatch(batch, rows), picked)];
  }

  /**
   * For a file whose deletes changed, returns the rows that were newly deleted or restored, as
   * `side` asks.
   */
  async #changedRows({ source }: Segment, side: Side, signal?: AbortSignal) {
    if (source.kind !== "difference") return undefined;
    if (side === "insert" && this.#revived.has(source)) return this.#revived.get(source);
    const [before, after] = await Promise.all(
      [source.before, source.after].map((file) => deletedRows(this.view, file, { signal })),
    );
    this.#revived.set(source, subtractPositions(before, after));
    return side === "insert" ? this.#revived.get(source) : subtractPositions(after, before);
  }

  async #startOf(segment: number, signal?: AbortSignal): Promise<number> {
    while (this.#starts.length <= segment) {
      const previous = this.#starts.length - 1;
      const { file } = this.#segments[previous];
      const rows =
        file.rowCount ?? (await openDataFile(this.view.folder, file, { signal })).rowCount;
      this.#starts.push(this.#starts[previous] + rows);
    }
    return this.#starts[segment];
  }

  async #locate(offset: number, signal?: AbortSignal) {
    let segment = 0;
    while (offset > 0 && segment < this.#segments.length) {
      if ((await this.#startOf(segment + 1, signal)) > offset) break;
      segment++;
    }
    return { segment, row: offset - this.#starts[segment] };
  }
}

function compactChunk({ changes, segment, positions }: ChangeChunk): ChangeChunk {
  return { changes: compactBatch(changes), segment, positions: positions.slice() };
}

/** Where the runs of `flag` start and end, or undefined if there are more than `most`. */
function runsOf(mask: Uint8Array, flag: number, most: number): [number, number][] | undefined {
  const runs: [number, number][] = [];
  for (let start = mask.indexOf(flag), end; start >= 0; start = mask.indexOf(flag, end)) {
    end = mask.indexOf(flag ^ 1, start);
    if (runs.push([start, (end = end < 0 ? mask.length : end)]) > most) return undefined;
  }
  return runs;
}

async function* withRows(files: AsyncIterable<FileRows>): AsyncGenerator<FileRows> {
  for await (const rows of files) if (rows.keep?.length !== 0) yield rows;
}
