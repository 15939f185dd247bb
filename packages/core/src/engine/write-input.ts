import { EventEmitter } from "node:events";
import { throwIfAborted, VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { toBatches } from "../columns/arrow/from-arrow.js";
import { isArrowData } from "../columns/arrow/load.js";
import type { Batch } from "../columns/column.js";
import { cutBatch } from "../columns/cut.js";
import { rowsToBatch } from "../columns/from-rows.js";
import { inferFields } from "../columns/infer.js";
import type { EpochUnit } from "../columns/js/coerce.js";
import { getterValue, isInstance } from "../columns/js/records.js";
import { valueBytes } from "../columns/js/value-bytes.js";
import { hasNanos, inTablePrecision, toTablePrecision } from "../columns/precision.js";
import { batchLimit } from "../runtime/settings.js";
import type { Schema } from "../schema/types.js";
import { untilAborted } from "./until-aborted.js";

const ROWS_PER_CHUNK = 8192;
/** Row objects of this size become columns in a few milliseconds, even before V8 has optimised that. */
const BYTES_PER_STEP = 256 * 1024;

/** An Arrow `Table` or `RecordBatch`. */
export interface ArrowData {
  readonly schema: { readonly fields: readonly unknown[] };
  readonly numRows: number;
  readonly numCols: number;
}

export type WriteItem<Row> = Row | readonly Row[] | ArrowData;

/** Rows, arrays of rows or Arrow batches: alone, in an iterable, or in a stream. */
export type WriteInput<Row = object> =
  WriteItem<Row> | Iterable<WriteItem<Row>> | AsyncIterable<WriteItem<Row>>;

/** A run of input rows that is typed only once the table's schema is known. */
export interface InputChunk {
  readonly length: number;
  /** The position of its first row in the whole input. */
  readonly firstRow: number;
  /** The input's own columns. Row objects take the types of `known`, and others are inferred. */
  fields(known: Schema): Schema;
  /** Row objects become `fields`. Columns come as they are. */
  toBatch(fields: Schema, epochUnit?: EpochUnit): Batch;
  /** 1 for each row that says nothing of a column in its batch, as against saying null. */
  omitted(name: string): Uint8Array | undefined;
  /** The same rows in smaller chunks, if converting them at once would hold the event loop. */
  split?(): InputChunk[];
}

/** Marks a Batch as input to a write, since a user's row could have the same shape. */
export class ColumnInput {
  constructor(readonly batch: Batch) {}
}

/** Input whose reading has begun. */
export class StartedInput {
  constructor(readonly chunks: AsyncIterable<InputChunk>) {}
}

export function rowChunk(rows: readonly object[], firstRow: number): InputChunk {
  return {
    length: rows.length,
    firstRow,
    fields: (known) => inferFields(rows, known, { firstRow }),
    toBatch: (fields, epochUnit) => rowsToBatch(rows, fields, { firstRow, epochUnit }),
    omitted: (name) => omittedIn(rows as readonly Record<string, unknown>[], name),
  };
}

/** The parts have the fields of the whole, so that all rows count when types are inferred. */
function splitRows(whole: InputChunk, rows: readonly object[], partRows: number): InputChunk[] {
  let last: { known: Schema; fields: Schema } | undefined;
  const fields = (known: Schema) =>
    (last?.known === known ? last : (last = { known, fields: whole.fields(known) })).fields;
  const parts: InputChunk[] = [];
  for (let start = 0; start < rows.length; start += partRows) {
    const part = rowChunk(rows.slice(start, start + partRows), whole.firstRow + start);
    parts.push({ ...part, fields });
  }
  return parts;
}

/** The parts of `chunk`, with turns for the event loop. */
export async function* stepsOf(chunk: InputChunk): AsyncGenerator<InputChunk> {
  const parts = chunk.split?.() ?? [chunk];
  for (const part of parts) {
    if (parts.length > 1) await shareEventLoop();
    yield part;
  }
}

function omittedIn(rows: readonly Record<string, unknown>[], name: string): Uint8Array | undefined {
  const lowerName = name.toLowerCase();
  let mask: Uint8Array | undefined;
  rows.forEach((row, index) => {
    if (row[name] !== undefined && Object.hasOwn(row, name)) return;
    if (isInstance(row) && getterValue(row, name) !== undefined) return;
    const says = (key: string) => row[key] !== undefined && key.toLowerCase() === lowerName;
    if (!Object.keys(row).some(says)) (mask ??= new Uint8Array(rows.length))[index] = 1;
  });
  return mask;
}

function columnChunk(batch: Batch, firstRow: number): InputChunk {
  return {
    length: batch.length,
    firstRow,
    fields: () => batch.fields,
    toBatch: () => batch,
    omitted: () => undefined,
  };
}

function arrowChunk(batch: Batch, firstRow: number): InputChunk {
  const chunk = columnChunk(batch, firstRow);
  if (!hasNanos(batch.fields)) return chunk;
  return {
    ...chunk,
    fields: (known) => inTablePrecision(batch.fields, known),
    toBatch: (known) => toTablePrecision(batch, known, firstRow),
  };
}

const isColumnar = (item: unknown): boolean => item instanceof ColumnInput || isArrowData(item);
const isObject = (item: unknown): item is object =>
  Object.prototype.toString.call(item) === "[object Object]";

class Chunker {
  #rows: object[] = [];
  #nextRow = 0;
  #bytes = 0;
  readonly #mostBytes = batchLimit();
  readonly #instances = new Set<object>();

  get isFull(): boolean {
    return this.#rows.length >= ROWS_PER_CHUNK || this.#bytes >= this.#mostBytes;
  }

  /** Takes `item` if it is a row. `copy` is for a lazy source, which may reuse one object for every row. */
  addRow(item: unknown, copy: boolean): boolean {
    if (!isObject(item) || isColumnar(item)) return false;
    const row = copy ? this.#detach(item) : item;
    this.#rows.push(row);
    this.#bytes += valueBytes(row, this.#mostBytes);
    return true;
  }

  /** A copy of a class's instance would lose its getters, so that must be a new one each time. */
  #detach(item: object): object {
    if (!isInstance(item)) return { ...item };
    if (this.#instances.size < this.#instances.add(item).size) return item;
    const row = this.#nextRow + this.#rows.length;
    throw new VarveError(
      "INVALID_VALUE",
      `Row ${row} is the same instance as an earlier row. Give a new one for each row, or plain objects.`,
      { details: { row } },
    );
  }

  *flush(): Generator<InputChunk> {
    if (this.#rows.length === 0) return;
    const rows = this.#rows;
    const chunk = rowChunk(rows, this.#nextRow);
    const partRows = Math.ceil(rows.length / Math.ceil(this.#bytes / BYTES_PER_STEP));
    if (partRows < rows.length) chunk.split = () => splitRows(chunk, rows, partRows);
    this.#nextRow += chunk.length;
    this.#rows = [];
    this.#bytes = 0;
    this.#instances.clear();
    yield chunk;
  }

  async *add(item: unknown, copy: boolean): AsyncGenerator<InputChunk> {
    if (isColumnar(item)) {
      yield* this.flush();
      yield* this.#addColumns(item);
    } else if (!Array.isArray(item)) {
      throw this.#notARow(item);
    } else {
      for (const row of item) {
        if (!this.addRow(row, copy)) throw this.#notARow(row);
        if (this.isFull) yield* this.flush();
      }
    }
  }

  async *#addColumns(item: unknown): AsyncGenerator<InputChunk> {
    const batches =
      item instanceof ColumnInput ? [item.batch] : toBatches(item as never, { keepNanos: true });
    for (const batch of batches) {
      for (const part of cutBatch(batch)) {
        yield (item instanceof ColumnInput ? columnChunk : arrowChunk)(part, this.#nextRow);
        this.#nextRow += part.length;
      }
    }
  }

  #notARow(item: unknown): VarveError {
    const row = this.#nextRow + this.#rows.length;
    const found = Object.prototype.toString.call(item).slice("[object ".length, -1);
    return new VarveError(
      "INVALID_VALUE",
      `Row ${row} is of type ${found}. Give objects keyed by column name, or Arrow batches.`,
      { details: { row } },
    );
  }
}

function itemsOf(input: unknown): Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof input !== "object" || input === null || "then" in input) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "A write takes rows or Arrow batches: in an array, an iterable or a stream, and not in a promise.",
    );
  }
  const isSequence = Symbol.asyncIterator in input || Symbol.iterator in input;
  return isSequence && !isColumnar(input) ? (input as Iterable<unknown>) : [input];
}

export async function* chunksOf(input: unknown, signal?: AbortSignal): AsyncGenerator<InputChunk> {
  if (input instanceof StartedInput) {
    yield* input.chunks;
    return;
  }
  const items = itemsOf(input);
  const chunks = readChunks(items, signal);
  const abortable = signal && !Array.isArray(items) ? untilAborted(chunks, signal) : chunks;
  for await (const chunk of abortable) {
    if (chunk.firstRow > 0) await shareEventLoop();
    yield chunk;
  }
}

async function* readChunks(
  items: Iterable<unknown> | AsyncIterable<unknown>,
  signal: AbortSignal | undefined,
): AsyncGenerator<InputChunk, void> {
  const copy = !Array.isArray(items);
  const chunker = new Chunker();
  // Two loops, because `for await` would cost a promise for every row of an array.
  if (Symbol.asyncIterator in items) {
    for await (const item of items) {
      throwIfAborted(signal);
      if (!chunker.addRow(item, copy)) yield* chunker.add(item, copy);
      else if (chunker.isFull) yield* chunker.flush();
    }
  } else {
    for (const item of items) {
      if (!chunker.addRow(item, copy)) yield* chunker.add(item, copy);
      else if (chunker.isFull) yield* chunker.flush();
    }
  }
  yield* chunker.flush();
}

/**
 * Makes input safe to read later. The caller may reuse its array meanwhile, and a stream that fails
 * meanwhile must not crash the process. Reading that stream still throws.
 */
export function acceptInput(input: unknown): unknown {
  if (input instanceof EventEmitter) input.on("error", () => undefined);
  return Array.isArray(input) ? input.slice() : input;
}

/** Whether the input is in memory, and so can be read again. */
export function isHeld(input: unknown): boolean {
  return Array.isArray(itemsOf(input)) && !(input instanceof StartedInput);
}

/** The row count of input that `isHeld`, or else `undefined`. It stops counting past `most`. */
export function heldRowCount(input: unknown, most = Infinity): number | undefined {
  if (!isHeld(input)) return undefined;
  const items = itemsOf(input) as unknown[];
  let count = 0;
  for (let index = 0; index < items.length && count <= most; index++) {
    const item = items[index];
    if (item instanceof ColumnInput) count += item.batch.length;
    else if (isArrowData(item)) count += (item as ArrowData).numRows;
    else count += Array.isArray(item) ? item.length : 1;
  }
  return count;
}
