/**
 * Turns batches into Parquet files, one partition to a file.
 *
 * Rows wait per partition until they fill a row group. A few partitions stream straight to
 * storage. The rest, and whatever waits when memory is short, go to a spill file and are written
 * one partition at a time on close. So memory does not follow the partition count, and each
 * partition still gets large files. In a table with a sort order, all rows are sorted first.
 */
import { throwIfAborted } from "#errors";
import { shareEventLoop, type Folder } from "#storage";
import { batchBytes } from "../columns/batch.js";
import type { Batch, Column, Scalar } from "../columns/column.js";
import { concatBatches } from "../columns/concat.js";
import { KeyIndex } from "../columns/key-index.js";
import { constantColumn, scalarReader } from "../columns/scalars.js";
import { takeBatch } from "../columns/take.js";
import type { FileReader } from "../data-files/file-reader.js";
import { noteGrowth } from "../data-files/headroom.js";
import type { WrittenFile } from "../format/data-file.js";
import { placeOf } from "../format/outside-files.js";
import type { WriteLayout } from "../format/table-state.js";
import { ParquetWriter } from "../parquet/parquet-writer.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import type { Schema } from "../schema/types.js";
import { SinkSorter } from "./sink-sorter.js";
import { SpillFile, type SpilledBatch } from "./spill-file.js";

const MIB = 2 ** 20;
const MAX_ROW_GROUP_ROWS = 2 ** 20;
/** The objects around a column's buffers, which outweigh a column of a few rows. */
const COLUMN_OVERHEAD_BYTES = 600;

export interface SinkOptions {
  readonly folder: Folder;
  readonly layout: WriteLayout;
  readonly content: "data" | "changes";
  /** Stored after the layout's fields; null for a batch that lacks them. */
  readonly extraFields?: Schema;
  readonly targetFileSize?: number;
  /** Set where every row is known to belong to this partition. */
  readonly partition?: readonly Scalar[];
  /** Changes the path that the layout gives a new file. */
  readonly rename?: (path: string) => string;
  /** Keeps the rows in the order given, although the layout has a sort order. */
  readonly unsorted?: boolean;
  /** If rows are sorted, it is told which row of the input each one is, in the order of writing. */
  readonly onSorted?: (inputRows: Int32Array) => Promise<void>;
  /** Told of each path before anything is stored there. */
  readonly onNewPath: (path: string) => void;
  readonly signal?: AbortSignal;
}

interface OpenFile {
  readonly writer: ParquetWriter;
  readonly path: string;
  readonly createdAt: number;
}

interface PartitionQueue {
  readonly values: readonly Scalar[];
  readonly spilled: SpilledBatch[];
  waiting: Batch[];
  waitingBytes: number;
  waitingRows: number;
  streams: boolean;
  file?: OpenFile;
}

/** Calls must not overlap. */
export class FileSink {
  readonly #options: SinkOptions;
  readonly #fields: Schema;
  readonly #index = new KeyIndex();
  readonly #queues: PartitionQueue[] = [];
  readonly #spill = new SpillFile();
  readonly #written: WrittenFile[] = [];
  readonly #rowGroupBytes: number;
  readonly #waitingLimit = Math.min(256 * MIB, settings().memoryLimit / 16);
  #freeStreams = Math.max(1, Math.min(16, Math.floor(settings().memoryLimit / (256 * MIB))));
  #waitingBytes = 0;
  /** The last file that filled up. It is flushed while the next one is written. */
  #closing: { writer: ParquetWriter; closed: Promise<void> } | undefined;
  readonly #sorter: SinkSorter | undefined;

  constructor(options: SinkOptions) {
    this.#options = options;
    this.#fields = [...options.layout.storedFields, ...(options.extraFields ?? [])];
    this.#rowGroupBytes = Math.min(16 * MIB, this.#waitingLimit / 2, this.#targetFileSize);
    const order = options.unsorted ? undefined : options.layout.sortOrder;
    this.#sorter = order && new SinkSorter(order, this.#rowGroupBytes, options.onSorted);
  }

  get #targetFileSize(): number {
    return this.#options.targetFileSize ?? this.#options.layout.targetFileSize;
  }

  /** `batch` has the table's schema, and has passed its rules. */
  async write(batch: Batch): Promise<void> {
    throwIfAborted(this.#options.signal);
    if (batch.length === 0) return;
    await (this.#sorter ? this.#sorter.add(this.#storedColumns(batch)) : this.#deal(batch));
  }

  async #deal(batch: Batch): Promise<void> {
    for (const [queue, rows] of this.#split(batch)) {
      this.#enqueue(queue, rows);
      if (rows.length < batch.length) await shareEventLoop();
      if (!this.#isFull(queue)) continue;
      if (!queue.streams && queue.spilled.length === 0 && this.#freeStreams > 0) {
        this.#freeStreams--;
        queue.streams = true;
      }
      await this.#release(queue);
    }
    if (this.#waitingBytes > this.#waitingLimit) await this.#releaseLargest();
  }

  /** Takes over the row groups of a `copyable` file without decoding them. The sink must have a `partition`. */
  async copy(source: FileReader): Promise<void> {
    for (const group of source.rowGroups.keys()) await this.copyGroup(source, group);
  }

  /** Takes over one row group, after the rows so far. `changed` gives new values for whole columns. */
  async copyGroup(source: FileReader, group: number, changed?: readonly Batch[]): Promise<void> {
    await this.endRowGroups();
    const queue = this.#queue(0, [], 0);
    await (queue.file ??= this.#openFile(queue)).writer.copyRowGroup(source, group, changed);
  }

  /** Keeps the rows so far out of the row groups of later ones. */
  async endRowGroups(): Promise<void> {
    for (const queue of this.#queues) {
      if (queue.waiting.length > 0 && queue.spilled.length === 0) await this.#writeRowGroup(queue);
    }
  }

  async close(): Promise<WrittenFile[]> {
    for await (const batch of this.#sorter?.sorted() ?? []) {
      throwIfAborted(this.#options.signal);
      await this.#deal(batch);
    }
    const spills = this.#queues.some(({ spilled }) => spilled.length > 0);
    await mapConcurrently(this.#queues, spills ? 2 : 8, (queue) => this.#finish(queue));
    await this.#closing?.closed;
    await this.#spill.close();
    return this.#written;
  }

  /** Stops what is under way. Files that are already whole stay, for the caller to delete. */
  async abort(): Promise<void> {
    const writers = [this.#closing, ...this.#queues.map(({ file }) => file)];
    await Promise.allSettled([
      ...writers.flatMap((each) => each?.writer.abort() ?? []),
      this.#closing?.closed,
      this.#spill.close(),
      this.#sorter?.close(),
    ]);
  }

  *#split(batch: Batch): Generator<[PartitionQueue, Batch]> {
    const stored = this.#storedColumns(batch);
    const keys = this.#options.partition ? [] : this.#options.layout.partitionColumns(batch);
    if (keys.length === 0) {
      yield [this.#queue(0, keys, 0), stored];
      return;
    }
    const rowsById = new Map<number, number[]>();
    this.#index.add(keys).forEach((id, row) => {
      const rows = rowsById.get(id);
      if (rows) rows.push(row);
      else rowsById.set(id, [row]);
    });
    for (const [id, rows] of rowsById) {
      const part = rowsById.size === 1 ? stored : takeBatch(stored, Uint32Array.from(rows));
      yield [this.#queue(id, keys, rows[0]), part];
    }
  }

  #storedColumns({ fields, columns, length }: Batch): Batch {
    const byName = new Map(fields.map(({ name }, index) => [name, columns[index]]));
    const stored = this.#fields.map(
      ({ name, type }) => byName.get(name) ?? constantColumn(type, null, length),
    );
    return { fields: this.#fields, columns: stored, length };
  }

  #queue(id: number, keys: Column[], row: number): PartitionQueue {
    return (this.#queues[id] ??= {
      values: this.#options.partition ?? keys.map((key) => scalarReader(key)(row)),
      spilled: [],
      waiting: [],
      waitingBytes: 0,
      waitingRows: 0,
      streams: false,
    });
  }

  #enqueue(queue: PartitionQueue, batch: Batch): void {
    const bytes = batchBytes(batch) + batch.columns.length * COLUMN_OVERHEAD_BYTES;
    noteGrowth(bytes);
    queue.waiting.push(batch);
    queue.waitingRows += batch.length;
    queue.waitingBytes += bytes;
    this.#waitingBytes += bytes;
  }

  #dequeue(queue: PartitionQueue): Batch[] {
    const batches = queue.waiting;
    this.#waitingBytes -= queue.waitingBytes;
    queue.waiting = [];
    queue.waitingBytes = 0;
    queue.waitingRows = 0;
    return batches;
  }

  #isFull(queue: PartitionQueue): boolean {
    return queue.waitingBytes >= this.#rowGroupBytes || queue.waitingRows >= MAX_ROW_GROUP_ROWS;
  }

  async #release(queue: PartitionQueue): Promise<void> {
    if (queue.streams) await this.#writeRowGroup(queue);
    else queue.spilled.push(await this.#spill.write(concatBatches(this.#dequeue(queue))));
  }

  async #releaseLargest(): Promise<void> {
    for (const queue of this.#queues.toSorted((a, b) => b.waitingBytes - a.waitingBytes)) {
      if (this.#waitingBytes <= this.#waitingLimit / 2) return;
      await this.#release(queue);
    }
  }

  async #writeRowGroup(queue: PartitionQueue): Promise<void> {
    const { writer } = (queue.file ??= this.#openFile(queue));
    await writer.write(this.#dequeue(queue));
    if (writer.estimatedSize < this.#targetFileSize) return;
    // Partitions are finished side by side, so another may have begun to close meanwhile.
    for (let seen; seen !== this.#closing;) await (seen = this.#closing)?.closed;
    this.#closing = { writer, closed: this.#closeFile(queue) };
    this.#closing.closed.catch(() => undefined);
    queue.file = undefined;
  }

  #openFile({ values }: PartitionQueue): OpenFile {
    const { folder, layout, content, onNewPath, signal, rename = String } = this.#options;
    const path = rename(layout.newFilePath(values, content));
    onNewPath(path);
    const { compression } = layout;
    const writer = new ParquetWriter(...placeOf(folder, path), this.#fields, {
      compression,
      signal,
      targetSize: this.#targetFileSize,
    });
    return { writer, path, createdAt: Date.now() };
  }

  async #closeFile(queue: PartitionQueue): Promise<void> {
    if (!queue.file) return;
    const { writer, path, createdAt } = queue.file;
    const order = this.#sorter && { sortOrderId: this.#sorter.orderId };
    const earlier = this.#closing;
    const written = await writer.close();
    await earlier?.closed;
    this.#written.push({ ...written, path, createdAt, partition: queue.values, ...order });
  }

  async #finish(queue: PartitionQueue): Promise<void> {
    // Spilled rows came first, so they are written first.
    const newest = this.#dequeue(queue);
    for (const spilled of queue.spilled) {
      throwIfAborted(this.#options.signal);
      this.#enqueue(queue, await this.#spill.read(spilled));
      if (this.#isFull(queue)) await this.#writeRowGroup(queue);
    }
    for (const batch of newest) this.#enqueue(queue, batch);
    if (queue.waiting.length > 0) await this.#writeRowGroup(queue);
    await this.#closeFile(queue);
    queue.file = undefined;
  }
}
