import type { FileReader } from "../../data-files/file-reader.js";
import type { TableView } from "../../engine/deleted-rows.js";
import type { FileRows } from "../../engine/read-files.js";
import { readWholeRows, trackingFields } from "../../engine/row-tracking.js";
import type { Scratch } from "../../engine/scratch.js";
import type { DataFile, WrittenFile } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import { type Bin, sizeOf } from "./plan-bins.js";
import type { Policy } from "./policy.js";
import type { RowMoves } from "./row-moves.js";

/** Row groups below both of these are encoded anew, because copying would keep them small. */
const LEAST_COPIED_ROWS = 10_000;
const LEAST_COPIED_BYTES = 2 ** 20;
const FILES_OPENED_AHEAD = 8;

export interface Rewrite {
  readonly view: TableView;
  readonly scratch: Scratch;
  readonly policy: Policy;
  readonly mayCopy: boolean;
  /** If given, it is told of every row in the order of writing. */
  readonly moves: RowMoves | undefined;
  /** Told of each file that has been read, and of how many of its row groups were copied. */
  readonly onRead: (file: DataFile, rowGroupsCopied: number) => void;
}

export function* reportingReads(files: Bin, { onRead }: Rewrite): Generator<FileRows> {
  for (const file of files) {
    yield { file };
    onRead(file, 0);
  }
}

const isLarge = (rows: number, bytes: number) =>
  rows >= LEAST_COPIED_ROWS || bytes >= LEAST_COPIED_BYTES;

/** Makes one file of a bin, or several if it is over the target size, as a sorted one may be. */
export async function packBin(bin: Bin, rewrite: Rewrite): Promise<WrittenFile[]> {
  const { view, scratch, policy, moves } = rewrite;
  const { state, folder } = view;
  const { signal } = scratch;
  const layout = state.writeLayout();
  const partition = layout.partitionOf(bin[0]);
  const extraFields = trackingFields(state);
  const targetFileSize = sizeOf(bin) > policy.targetSize ? policy.targetSize : Infinity;
  const sink = scratch.openSink({
    layout,
    content: "data",
    partition,
    extraFields,
    targetFileSize,
    onSorted: moves && ((numbers) => moves.recordSorted(numbers)),
  });
  const mayCopy = rewrite.mayCopy && partition && extraFields.length === 0 && !layout.sortOrder;

  async function openIfCopyable(file: DataFile): Promise<[DataFile, FileReader?]> {
    if (!mayCopy || file.deleteFileCount > 0 || !isLarge(file.rowCount ?? 0, file.size))
      return [file];
    const opened = await openDataFile(folder, file, { signal });
    const groups = opened.rowGroups.length;
    const isWorthIt = groups > 0 && isLarge(opened.rowCount / groups, opened.size / groups);
    return isWorthIt && opened.copyable?.(layout.storedFields, { matchBy: state.matchColumnsBy })
      ? [file, opened]
      : [file];
  }

  const decoded: DataFile[] = [];
  for await (const [file, opened] of mapOrdered(bin, FILES_OPENED_AHEAD, openIfCopyable)) {
    if (opened) {
      await sink.copy(opened);
      moves?.recordCopy(file, opened.rowCount);
      rewrite.onRead(file, opened.rowGroups.length);
    } else {
      decoded.push(file);
    }
  }
  const request = { positions: moves !== undefined, signal };
  for await (const part of readWholeRows(view, reportingReads(decoded, rewrite), request)) {
    await moves?.record(part);
    await sink.write(part.batch);
  }
  return sink.close();
}
