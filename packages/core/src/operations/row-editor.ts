import { batchBytes, compactBatch, selectColumns, withColumn } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { differingRows } from "../columns/differing-rows.js";
import { mergePositions, unionPositions } from "../columns/positions.js";
import { constantColumn } from "../columns/scalars.js";
import { selectedRows, takeBatch } from "../columns/take.js";
import { NO_POSITIONS } from "../engine/deleted-rows.js";
import type { FileSink } from "../engine/file-sink.js";
import { countLiveRows, type FileBatch, type FileRows } from "../engine/read-files.js";
import { readWholeRows, trackingFields } from "../engine/row-tracking.js";
import type { Transaction } from "../engine/transaction.js";
import type { DataFile, RowPositions, WrittenFile } from "../format/data-file.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import { sumOf } from "../runtime/sum-of.js";
import { FilePatch } from "./file-patch.js";

/** One larger file keeps the processor busy alone, and a second would only take more memory. */
const LARGEST_PATCHED_IN_PAIRS = 32 * 2 ** 20;

interface FileEdits {
  readonly rows: FileRows;
  readonly deleted: RowPositions[];
  /** Rows whose new values went to another file. */
  readonly replaced: RowPositions[];
  /** Rows whose new values are in `patch`. */
  readonly patched: RowPositions[];
  patch?: Promise<FilePatch | undefined>;
}

/**
 * Turns inserts, updates and deletes of rows into a transaction's files. Old rows are removed in the
 * cheapest way that the table allows: by dropping their whole file, by a deletion vector or position
 * deletes, or by rewriting the file without them.
 */
export class RowEditor {
  readonly #transaction: Transaction;
  readonly #edits: Map<string, FileEdits>;
  readonly #rewritten: FileSink;
  readonly #inserted: FileSink;
  /** Once patches hold this many more bytes, further updates go straight to new files. */
  #patchRoom = settings().memoryLimit / 8;

  /** `planned` holds every file whose rows may be edited. */
  constructor(transaction: Transaction, planned: readonly FileRows[]) {
    this.#transaction = transaction;
    this.#edits = new Map(
      planned.map((rows) => [rows.file.path, { rows, deleted: [], replaced: [], patched: [] }]),
    );
    this.#rewritten = transaction.openSink({ extraFields: trackingFields(transaction.state) });
    this.#inserted = transaction.openSink();
  }

  insert(batch: Batch): Promise<void> {
    return this.#inserted.write(batch);
  }

  /** `before` comes from `readWholeRows`. Rows that `after` leaves as they were are not written. */
  async update({ file, batch: before, positions }: FileBatch, after: Batch): Promise<void> {
    const { changeLog, metrics } = this.#transaction;
    const changed = selectedRows(differingRows(before.columns, after.columns, after.length));
    metrics.rowsUnchanged += after.length - changed.length;
    if (changed.length === 0) return;
    const pick = (batch: Batch) =>
      changed.length < batch.length ? takeBatch(batch, changed) : batch;
    const changedRows = pick(after);
    if (changeLog.enabled) {
      await changeLog.write("update_preimage", pick(before));
      await changeLog.write("update_postimage", changedRows);
    }
    await this.replace(
      file,
      changed.map((row) => positions[row]),
      changedRows,
      after.fields.filter((_, i) => after.columns[i] !== before.columns[i]),
    );
  }

  /**
   * Puts `after` in the place of rows that are known to differ from it, and only in `assigned`. It
   * logs no change.
   */
  async replace(
    file: DataFile,
    positions: RowPositions,
    after: Batch,
    assigned = after.fields,
  ): Promise<void> {
    const transaction = this.#transaction;
    transaction.refuseIfAppendOnly();
    transaction.metrics.rowsUpdated += after.length;
    const edits = this.#edits.get(file.path)!;
    const patch = this.#patchRoom > 0 ? await this.#patchOf(edits) : undefined;
    if (patch?.canHold(positions, after)) {
      const values = compactBatch(
        selectColumns(
          after,
          assigned.map(({ name }) => name),
        ),
      );
      this.#patchRoom -= batchBytes(values) + positions.byteLength;
      patch.update(positions, values);
      edits.patched.push(positions);
      return;
    }
    edits.replaced.push(positions);
    // Under row tracking, a null version means the version of the commit that adds the file.
    const version = transaction.state.capabilities.rowTracking?.version;
    await this.#rewritten.write(
      version
        ? withColumn(after, version, constantColumn(version.type, null, after.length))
        : after,
    );
  }

  delete(file: DataFile, positions: RowPositions): void {
    if (positions.length === 0) return;
    this.#transaction.refuseIfAppendOnly();
    this.#transaction.metrics.rowsDeleted += positions.length;
    this.#edits.get(file.path)!.deleted.push(positions);
  }

  /** Deletes every live row of a file without reading it. */
  async deleteFile(rows: FileRows): Promise<void> {
    const transaction = this.#transaction;
    transaction.refuseIfAppendOnly();
    const count = await countLiveRows(transaction.view, rows, transaction.signal);
    transaction.metrics.rowsDeleted += count;
    transaction.changeLog.note("delete", rows);
    transaction.remove(rows.file);
  }

  async finish(): Promise<void> {
    const transaction = this.#transaction;
    const { view, signal, changeLog, metrics } = transaction;
    const survivors: FileRows[] = [];
    const patches: (() => Promise<WrittenFile[]>)[] = [];
    let filesAtOnce = 2;
    const countCopied = (rows: number) => {
      metrics.rowsCopied += rows;
      transaction.onProgress?.({ phase: "rewriting", unit: "rows", done: metrics.rowsCopied });
    };
    for (const edits of this.#edits.values()) {
      const left = await this.#removeOldRows(edits);
      if (!left) continue;
      const { file, drop, untouched } = left;
      if (untouched > 0) changeLog.requireFiles();
      const patch = await this.#patchOf(edits);
      if (patch && file.size > LARGEST_PATCHED_IN_PAIRS) filesAtOnce = 1;
      if (!patch) survivors.push({ file, drop });
      else patches.push(() => patch.write(drop).then((files) => (countCopied(untouched), files)));
    }
    for (const files of await mapConcurrently(patches, filesAtOnce, (write) => write())) {
      transaction.add(files);
    }
    for await (const { batch } of readWholeRows(view, survivors, { signal })) {
      await this.#rewritten.write(batch);
      countCopied(batch.length);
    }
    transaction.add(await this.#rewritten.close());
    transaction.insert(await this.#inserted.close());
  }

  #patchOf(edits: FileEdits): Promise<FilePatch | undefined> | undefined {
    const { file } = edits.rows;
    if (this.#transaction.canDeletePositions(file)) return undefined;
    return (edits.patch ??= FilePatch.open(this.#transaction, file));
  }

  /** Takes a file's edited rows out of the table. Gives what is left of it if it must be rewritten. */
  async #removeOldRows({ rows, deleted, replaced, patched }: FileEdits) {
    const transaction = this.#transaction;
    const { file, drop = NO_POSITIONS } = rows;
    const positions = mergePositions([...deleted, ...replaced]);
    const patchedCount = sumOf(patched, ({ length }) => length);
    if (positions.length + patchedCount === 0) return undefined;
    if (deleted.length > 0) {
      transaction.changeLog.note("delete", { file, keep: mergePositions(deleted) });
    }
    const left =
      (await countLiveRows(transaction.view, rows, transaction.signal)) - positions.length;
    if (left > 0 && transaction.canDeletePositions(file)) {
      transaction.deletePositions(file, positions);
      return undefined;
    }
    transaction.remove(file);
    if (left === 0) return undefined;
    return { file, drop: unionPositions(drop, positions), untouched: left - patchedCount };
  }
}
