import { shareEventLoop } from "#storage";
import type { Batch } from "../../columns/column.js";
import { cutRows } from "../../columns/cut.js";
import { takeBatch } from "../../columns/take.js";
import type { FileBatch, FileRows } from "../../engine/read-files.js";
import type { DataFile, RowPositions } from "../../format/data-file.js";

/** The pairs of matching rows that one file is in, ordered by position. */
export interface FilePairs {
  readonly file: DataFile;
  readonly positions: Uint32Array;
  readonly sourceRows: Uint32Array;
}

/** Some of a file's matched rows, and for each of their pairs, its row in `part` and in the source. */
export interface PairedBatch {
  readonly part: FileBatch;
  readonly targetRows: Uint32Array;
  readonly sourceRows: Uint32Array;
}

export class PairsByFile {
  readonly #byPath = new Map<string, FilePairs>();

  get files(): FilePairs[] {
    return [...this.#byPath.values()];
  }

  /** A file's pairs must come in the order of their positions. */
  add(file: DataFile, positions: RowPositions, sourceRows: Uint32Array): void {
    if (positions.length === 0) return;
    const before = this.#byPath.get(file.path);
    this.#byPath.set(file.path, {
      file,
      positions: appended(before?.positions, positions),
      sourceRows: appended(before?.sourceRows, sourceRows),
    });
  }

  positionsIn(file: DataFile): RowPositions {
    const positions = this.#byPath.get(file.path)?.positions ?? [];
    const distinct = new Uint32Array(positions.length);
    let count = 0;
    for (let i = 0; i < positions.length; i++) {
      if (i === 0 || positions[i] !== positions[i - 1]) distinct[count++] = positions[i];
    }
    return distinct.subarray(0, count);
  }

  /**
   * `read` must give the rows that it is asked for, with their positions. The pairs come few enough at a
   * time that their rows of `source` make a batch, unless one target row has more.
   */
  async *read(
    source: Batch,
    read: (files: FileRows[]) => AsyncIterable<FileBatch>,
  ): AsyncGenerator<PairedBatch> {
    const done = new Map<string, number>();
    for await (const part of read(
      this.files.map(({ file }) => ({ file, keep: this.positionsIn(file) })),
    )) {
      const { positions, sourceRows } = this.#byPath.get(part.file.path)!;
      const first = done.get(part.file.path) ?? 0;
      const targetRows: number[] = [];
      part.positions.forEach((position, row) => {
        while (positions[first + targetRows.length] === position) targetRows.push(row);
      });
      const end = first + targetRows.length;
      done.set(part.file.path, end);
      const pairs = {
        targetRows: new Uint32Array(targetRows),
        sourceRows: sourceRows.slice(first, end),
      };
      let [start, reached] = [0, 0];
      for (const { length } of cutRows(source, pairs.sourceRows)) {
        let next = (reached += length);
        if (next <= start) continue;
        while (targetRows[next] === targetRows[next - 1]) next++;
        await shareEventLoop();
        yield {
          part,
          targetRows: pairs.targetRows.subarray(start, next),
          sourceRows: pairs.sourceRows.subarray(start, next),
        };
        start = next;
      }
    }
  }
}

/** `list` starts a buffer of its own, whose spare room is used if there is enough. */
function appended(list: Uint32Array = new Uint32Array(0), more: Uint32Array): Uint32Array {
  const length = list.length + more.length;
  let room = new Uint32Array(list.buffer);
  if (room.length < length) (room = new Uint32Array(2 * length)).set(list);
  room.set(more, list.length);
  return room.subarray(0, length);
}

export function takePart({ file, batch, positions }: FileBatch, rows: Uint32Array): FileBatch {
  return { file, batch: takeBatch(batch, rows), positions: rows.map((row) => positions[row]) };
}
