/**
 * Finds the rows that a commit only copied from a file that it removed into one that it added.
 *
 * The result must be the same in every process, because a consumer can resume inside the commit. So
 * the limits are constants that the table's metadata decides, and all columns are compared, whichever
 * the caller reads.
 */
import { KeyIndex } from "../columns/key-index.js";
import type { TableView } from "../engine/deleted-rows.js";
import { readFiles } from "../engine/read-files.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import type { ChangeSource } from "../format/table-format.js";

/**
 * The limits on the files removed from one partition, whose rows are held in memory to be compared.
 */
const MOST_BYTES = 64 * 2 ** 20;
const MOST_ROWS = 4_000_000;

type Rewrite = Record<"delete" | "insert", DataFile[]>;

export async function copiedRows(
  view: TableView,
  sources: readonly ChangeSource[],
  signal?: AbortSignal,
): Promise<Map<DataFile, RowPositions>> {
  const partitions = new Map<string, Rewrite>();
  for (const source of sources) {
    if (source.kind !== "insert" && source.kind !== "delete") continue;
    const { key } = source.file.partition;
    if (!partitions.has(key)) partitions.set(key, { delete: [], insert: [] });
    partitions.get(key)![source.kind].push(source.file);
  }
  const copied = new Map<DataFile, RowPositions>();
  for (const rewrite of partitions.values()) {
    if (!isWorthComparing(rewrite)) continue;
    for (const [file, rows] of await compare(view, rewrite, signal)) copied.set(file, rows);
  }
  return copied;
}

function isWorthComparing({ delete: removed, insert: added }: Rewrite): boolean {
  return (
    removed.length > 0 &&
    added.length > 0 &&
    removed.reduce((sum, { size }) => sum + size, 0) <= MOST_BYTES &&
    removed.reduce((sum, { rowCount }) => sum + (rowCount ?? Infinity), 0) <= MOST_ROWS
  );
}

async function compare(view: TableView, rewrite: Rewrite, signal?: AbortSignal) {
  const request = { fields: view.state.definition.schema, positions: true, signal };
  const read = (files: DataFile[]) =>
    readFiles(
      view,
      files.map((file) => ({ file })),
      request,
    );
  const index = new KeyIndex();
  const removed = [];
  for await (const { file, batch, positions } of read(rewrite.delete)) {
    removed.push({ file, positions, values: index.add(batch.columns) });
  }
  const unmatched = new Int32Array(index.size);
  for (const { values } of removed) for (const value of values) unmatched[value]++;

  const found = new Map<DataFile, number[]>();
  const positionsOf = (file: DataFile) => found.get(file) ?? found.set(file, []).get(file)!;
  for await (const { file, batch, positions } of read(rewrite.insert)) {
    const copies = positionsOf(file);
    index.find(batch.columns).forEach((value, row) => {
      if (value < 0 || unmatched[value] === 0) return;
      unmatched[value]--;
      copies.push(positions[row]);
    });
  }
  for (const { file, positions, values } of removed) {
    const originals = positionsOf(file);
    values.forEach((value, row) => {
      if (unmatched[value] > 0) unmatched[value]--;
      else originals.push(positions[row]);
    });
  }
  return [...found].map(([file, positions]) => [file, Uint32Array.from(positions)] as const);
}
