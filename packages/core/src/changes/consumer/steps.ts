/** Cuts changes into bounded batches. Only a version that does not fit in a batch is split. */
import { isVarveError } from "#errors";
import { batchBytes } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { sliceBatch } from "../../columns/slice.js";
import { positionAfter, positionInside } from "../position.js";
import type { Selection } from "../selection.js";
import type { ChangeChunk } from "../version-reader.js";
import type { ConsumerOptions } from "./options.js";
import type { ConsumerProgress } from "./position-store.js";
import type { UnreadVersion } from "./unread.js";

const MAX_ROWS = 10_000;
const MAX_BYTES = 16 * 2 ** 20;

export interface Step {
  /** Absent if the commits that the step covers have no selected changes. */
  readonly changes: Batch | undefined;
  readonly end: ConsumerProgress;
}

class PendingChanges {
  chunks: ChangeChunk[] = [];
  rows = 0;
  bytes = 0;

  add(chunk: ChangeChunk): void {
    this.chunks.push(chunk);
    this.rows += chunk.changes.length;
    this.bytes += batchBytes(chunk.changes);
  }

  toStep(selection: Selection, end: ConsumerProgress): Step {
    const batches = this.chunks.map(({ changes }) => changes);
    const changes = batches.length > 0 ? selection.finish(concatBatches(batches)) : undefined;
    return { changes: changes?.length ? changes : undefined, end };
  }
}

export async function* cutIntoSteps(
  versions: AsyncIterable<UnreadVersion>,
  { maxRows = MAX_ROWS, maxBytes = MAX_BYTES, signal }: ConsumerOptions,
): AsyncGenerator<Step> {
  let whole: { pending: PendingChanges; selection: Selection; end: ConsumerProgress } | undefined;
  function* flushWhole() {
    const flushed = whole;
    whole = undefined;
    if (flushed) yield flushed.pending.toStep(flushed.selection, flushed.end);
  }

  try {
    for await (const { reader, chunks, inSnapshot, columns } of versions) {
      const { selection, view } = reader;
      if (whole?.selection !== selection) yield* flushWhole();
      let part = new PendingChanges();
      const fitting = ({ changes }: ChangeChunk, before = new PendingChanges()) =>
        rowsThatFit(
          changes,
          maxRows - before.rows - part.rows,
          maxBytes - before.bytes - part.bytes,
        );

      for await (let chunk of chunks) {
        if (whole && fitting(chunk, whole.pending) < chunk.changes.length) yield* flushWhole();
        for (;;) {
          const rows = Math.max(fitting(chunk), part.rows === 0 ? 1 : 0);
          if (rows > 0) part.add(sliceChunk(chunk, 0, rows));
          if (rows === chunk.changes.length) break;
          chunk = sliceChunk(chunk, rows, chunk.changes.length);
          const last = part.chunks.at(-1)!;
          const offset = await reader.offsetAfter(last, last.changes.length - 1, signal);
          const position = positionInside(view.state, offset, inSnapshot);
          yield part.toStep(selection, { position, columns });
          part = new PendingChanges();
        }
      }
      const pending = whole?.pending ?? new PendingChanges();
      for (const chunk of part.chunks) pending.add(chunk);
      whole = { pending, selection, end: { position: positionAfter(view.state), columns } };
    }
  } catch (error) {
    if (!isVarveError(error, "ABORTED")) yield* flushWhole();
    throw error;
  }
  yield* flushWhole();
}

function sliceChunk(chunk: ChangeChunk, start: number, end: number): ChangeChunk {
  const { changes, segment, positions } = chunk;
  return {
    changes: sliceBatch(changes, start, end),
    segment,
    positions: positions.subarray(start, end),
  };
}

function rowsThatFit(changes: Batch, rowRoom: number, byteRoom: number): number {
  const fit = (rows: number) => batchBytes(sliceBatch(changes, 0, rows)) <= byteRoom;
  let most = Math.min(changes.length, rowRoom);
  if (fit(most)) return most;
  let least = 0;
  while (least < most) {
    const middle = (least + most + 1) >>> 1;
    if (fit(middle)) least = middle;
    else most = middle - 1;
  }
  return least;
}
