/**
 * Uses row ids to tell what a commit did with the rows that it took out of files. One whose id is
 * in a new file was updated, or only copied if it kept its version. Any other was deleted.
 *
 * As in `copied-rows.ts`, the result must be the same in every process, so the limit is a constant.
 */
import type { LongColumn } from "../columns/column.js";
import type { TableView } from "../engine/deleted-rows.js";
import { readFiles, type FileRows } from "../engine/read-files.js";
import { readTracking, trackingFields } from "../engine/row-tracking.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import type { AnyIterable } from "../runtime/concurrency.js";

/** The ids of this many rewritten rows are held in memory. A larger commit's rows are not paired. */
const MOST_ROWS = 8_000_000;

/** By file, on both sides of the commit. */
export interface MovedRows {
  readonly copied: ReadonlyMap<DataFile, RowPositions>;
  readonly updated?: ReadonlyMap<DataFile, RowPositions>;
}

/** The rows of one batch of a new file that store their id. */
interface Rewritten {
  readonly file: DataFile;
  readonly positions: RowPositions;
  readonly ids: Float64Array;
  readonly isCopy: Uint8Array;
}

/** Resolves to `undefined` if the commit's writer kept no ids, or too many to pair. */
export async function trackedRows(
  view: TableView,
  removed: AnyIterable<FileRows>,
  added: readonly DataFile[],
  signal?: AbortSignal,
): Promise<MovedRows | undefined> {
  const rewritten = await rewrittenRows(view, added, signal);
  if (rewritten.length === 0) return undefined;
  const index = new IdIndex(rewritten.map(({ ids }) => ids));
  const isCopy = new Uint8Array(index.size);
  for (const part of rewritten)
    part.ids.forEach((id, row) => (isCopy[index.find(id)] = part.isCopy[row]));

  const wasRemoved = new Uint8Array(index.size);
  const [updated, copied] = [new FilePositions(), new FilePositions()];
  for await (const { file, batch, positions } of readTracking(view, removed, { signal })) {
    const { values, valid } = batch.columns[0] as LongColumn;
    for (let row = 0; row < batch.length; row++) {
      const slot = valid?.[row] === 0 ? -1 : index.find(Number(values[row]));
      if (slot < 0 || wasRemoved[slot]) continue;
      wasRemoved[slot] = 1;
      (isCopy[slot] ? copied : updated).add(file, positions[row]);
    }
  }
  for (const { file, positions, ids } of rewritten) {
    ids.forEach((id, row) => {
      const slot = index.find(id);
      if (!wasRemoved[slot]) return;
      wasRemoved[slot] = 0;
      (isCopy[slot] ? copied : updated).add(file, positions[row]);
    });
  }
  return { copied: copied.finish(), updated: updated.finish() };
}

async function rewrittenRows(view: TableView, files: readonly DataFile[], signal?: AbortSignal) {
  const request = { fields: trackingFields(view.state), positions: true, signal };
  const commit = BigInt(view.state.version);
  const parts: Rewritten[] = [];
  let count = 0;
  for await (const { file, batch, positions } of readFiles(
    view,
    files.map((file) => ({ file })),
    request,
  )) {
    const [ids, versions] = batch.columns as LongColumn[];
    const rows = positions.map((_, row) => row).filter((row) => ids.valid?.[row] !== 0);
    if ((count += rows.length) > MOST_ROWS) return [];
    if (rows.length === 0) continue;
    parts.push({
      file,
      positions: rows.map((row) => positions[row]),
      ids: Float64Array.from(rows, (row) => Number(ids.values[row])),
      isCopy: Uint8Array.from(rows, (row) =>
        Number(versions.valid?.[row] !== 0 && versions.values[row] < commit),
      ),
    });
  }
  return parts;
}

/** Gives each id a slot, by binary search. An id that occurs twice has one slot. */
class IdIndex {
  readonly #ids: Float64Array;

  constructor(parts: readonly Float64Array[]) {
    this.#ids = new Float64Array(parts.reduce((sum, { length }) => sum + length, 0));
    let end = 0;
    for (const part of parts) this.#ids.set(part, (end += part.length) - part.length);
    this.#ids.sort();
  }

  get size(): number {
    return this.#ids.length;
  }

  find(id: number): number {
    let [low, high] = [0, this.#ids.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#ids[middle] < id) low = middle + 1;
      else high = middle;
    }
    return this.#ids[low] === id ? low : -1;
  }
}

class FilePositions {
  readonly #byFile = new Map<DataFile, number[]>();

  add(file: DataFile, position: number): void {
    if (!this.#byFile.get(file)?.push(position)) this.#byFile.set(file, [position]);
  }

  finish(): Map<DataFile, RowPositions> {
    return new Map([...this.#byFile].map(([file, rows]) => [file, Uint32Array.from(rows)]));
  }
}
