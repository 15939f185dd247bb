/** A merge's source that is too large for memory, and so is read from disk a part at a time. */
import { VarveError } from "#errors";
import { batchBytes } from "../../columns/batch.js";
import type { Batch, Column, NumberColumn } from "../../columns/column.js";
import { orderComparator, type SortColumn } from "../../columns/compare.js";
import { concatBatchSteps } from "../../columns/concat.js";
import { sliceBatch } from "../../columns/slice.js";
import { ExternalSort, sortSizes } from "../../engine/external-sort.js";
import type { SpilledBatch, SpillFile } from "../../engine/spill-file.js";
import { settings } from "../../runtime/settings.js";
import { runGradually } from "../../runtime/steps.js";
import { BOOLEAN, field, INTEGER } from "../../schema/data-types.js";
import { commonFields } from "../../schema/common-fields.js";
import type { Schema } from "../../schema/types.js";
import { changeGradually, joinSources, type MergeSource } from "./source.js";

const MIB = 2 ** 20;
/** The index, pairs and positions that a merge keeps for each row, which outweigh a narrow one. */
const WORKING_BYTES_PER_ROW = 64;
const MOST_ROWS = 2 ** 31 - 1;

export type Source = MergeSource | SpilledSource;

export class SpilledSource {
  constructor(
    /** Some of the rows, to bind expressions to. Every part has the same columns. */
    readonly sample: MergeSource,
    readonly parts: () => AsyncGenerator<MergeSource>,
  ) {}
}

export const sampleOf = (source: Source): MergeSource =>
  source instanceof SpilledSource ? source.sample : source;

/** `change` must treat each row by itself, and give the same columns for any rows. */
export async function mapSource(
  source: Source,
  change: (part: MergeSource) => MergeSource,
): Promise<Source> {
  if (!(source instanceof SpilledSource)) return changeGradually(source, change);
  return new SpilledSource(change(source.sample), async function* () {
    for await (const part of source.parts()) yield change(part);
  });
}

export const workingBytes = (batch: Batch): number =>
  batchBytes(batch) + WORKING_BYTES_PER_ROW * batch.length;

/** The most `workingBytes` that a merge takes on at once. Joining the rows briefly doubles them. */
export const sourceLimit = (): number => Math.min(settings().memoryLimit / 8, 512 * MIB);

/** Reads all of `parts`, into memory if they fit. `unify` gives the columns of two of them together. */
export async function holdSource(
  parts: AsyncIterable<MergeSource>,
  openSpill: () => SpillFile<MergeSource>,
  unify = commonFields,
): Promise<Source> {
  const limit = sourceLimit();
  const held: MergeSource[] = [];
  const spilled: SpilledBatch[] = [];
  let spill: SpillFile<MergeSource> | undefined;
  let fields: Schema = [];
  let [bytes, rowCount] = [0, 0];
  for await (const part of parts) {
    if (part.batch.length === 0) continue;
    if ((rowCount += part.batch.length) > MOST_ROWS) {
      const message = `The merge's source has more than ${MOST_ROWS} rows. Merge it in parts.`;
      throw new VarveError("LIMIT_EXCEEDED", message);
    }
    fields = unify(fields, part.batch.fields);
    held.push(part);
    if ((bytes += workingBytes(part.batch)) <= limit) continue;
    spill ??= openSpill();
    for (const each of held.splice(0)) spilled.push(await spill.write(each));
  }
  if (!spill) return joinSources(held, fields);
  const read = async (at: SpilledBatch) => joinSources([await spill.read(at)], fields);
  return new SpilledSource(await read(spilled[0]), async function* () {
    for (const at of spilled) yield await read(at);
  });
}

export function integerColumn(values: Uint32Array): NumberColumn {
  const signed = new Int32Array(values.buffer, values.byteOffset, values.length);
  return { layout: "number", type: INTEGER, length: values.length, values: signed };
}

export const integersOf = (column: Column): Uint32Array =>
  new Uint32Array((column as NumberColumn).values);

/**
 * Sorts source rows by keys, on disk, and gives them back in parts. All the rows of a key are in one
 * part, in the order of the input.
 */
export class SourceSort {
  readonly #sort: ExternalSort;

  constructor(
    private readonly sample: MergeSource,
    private readonly keyCount: number,
  ) {
    const keys = (batch: Batch) => ascending(batch, keyCount + 1);
    this.#sort = new ExternalSort({ keys, ...sortSizes() });
  }

  /** Each row is sorted as its keys, its position in the input, its columns and their masks. */
  add({ batch, omitted, inputRows }: MergeSource, keys: readonly Column[]): Promise<void> {
    const { length } = batch;
    const none = new Uint8Array(length);
    const masks = batch.fields.map(({ name }): Column => {
      return { layout: "number", type: BOOLEAN, length, values: omitted.get(name) ?? none };
    });
    const columns = [...keys, integerColumn(inputRows), ...batch.columns, ...masks];
    return this.#sort.add({ fields: columns.map(({ type }) => field("", type)), columns, length });
  }

  async *parts(): AsyncGenerator<{ source: MergeSource; keys: readonly Column[] }> {
    const partBytes = Math.min(64 * MIB, sourceLimit() / 2);
    const held: Batch[] = [];
    let bytes = 0;
    for await (let batch of this.#sort.sorted()) {
      const end = bytes > partBytes ? this.#endOfKey(held.at(-1)!, batch) : batch.length;
      if (end < batch.length) {
        yield await this.#unpack([...held.splice(0), sliceBatch(batch, 0, end)]);
        [batch, bytes] = [sliceBatch(batch, end, batch.length), 0];
      } else if (bytes > partBytes + settings().memoryLimit / 4) {
        throw new VarveError(
          "LIMIT_EXCEEDED",
          "The source rows for one row of the table take more than a quarter of memoryLimit. Merge them in parts, or raise memoryLimit. Nothing was written.",
        );
      }
      held.push(batch);
      bytes += workingBytes(batch);
    }
    if (held.length > 0) yield await this.#unpack(held);
  }

  close(): Promise<void> {
    return this.#sort.close();
  }

  /** How many of the first rows of `next` have the key that `previous` ends with. */
  #endOfKey(previous: Batch, next: Batch): number {
    const { keyCount } = this;
    const compare = orderComparator(ascending(previous, keyCount), ascending(next, keyCount));
    let end = 0;
    while (end < next.length && compare(previous.length - 1, end) === 0) end++;
    return end;
  }

  async #unpack(batches: Batch[]) {
    const { columns: all, length } = await runGradually(concatBatchSteps(batches.splice(0)));
    const { fields } = this.sample.batch;
    const [inputRows, ...rest] = all.slice(this.keyCount);
    const omitted = new Map<string, Uint8Array>();
    fields.forEach(({ name }, index) => {
      const mask = (rest[fields.length + index] as NumberColumn).values as Uint8Array;
      if (mask.includes(1)) omitted.set(name, mask);
    });
    const batch = { fields, columns: rest.slice(0, fields.length), length };
    const source = { ...this.sample, batch, omitted, inputRows: integersOf(inputRows) };
    return { source, keys: all.slice(0, this.keyCount) };
  }
}

const ascending = ({ columns }: Batch, count: number): SortColumn[] =>
  columns.slice(0, count).map((column) => ({ column, descending: false, nullsFirst: true }));

/** Parts of the source in which all the rows of a key lie together, in the order of the input. */
export async function* partsByKey(
  source: Source,
  keysOf: (part: MergeSource) => Column[],
): AsyncGenerator<MergeSource> {
  if (!(source instanceof SpilledSource)) {
    yield source;
    return;
  }
  const sort = new SourceSort(source.sample, keysOf(source.sample).length);
  try {
    for await (const part of source.parts()) await sort.add(part, keysOf(part));
    for await (const part of sort.parts()) yield part.source;
  } finally {
    await sort.close();
  }
}
