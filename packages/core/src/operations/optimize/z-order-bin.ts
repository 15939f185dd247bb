/**
 * Z-orders a bin in two passes and bounded memory. The first samples the clustering columns, which
 * gives the curve and where to cut it into files and row groups. The second deals every row into
 * its row group's bucket. Order within a row group would skip nothing more, so nothing is sorted.
 */
import { shareEventLoop } from "#storage";
import { arraysOfBatch, batchBytes, columnAt, compactBatch } from "../../columns/batch.js";
import type { Batch, Column } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { sliceBatch } from "../../columns/slice.js";
import { take, takeBatch } from "../../columns/take.js";
import { borrowBytes, giveBack } from "../../data-files/byte-pool.js";
import { countLiveRows, readFiles } from "../../engine/read-files.js";
import { readWholeRows, trackingFields } from "../../engine/row-tracking.js";
import { selectFields } from "../../engine/selection.js";
import { SpillFile, type SpilledBatch } from "../../engine/spill-file.js";
import type { WrittenFile } from "../../format/data-file.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { settings } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { pathToString } from "../../schema/lookup.js";
import { reportingReads, type Rewrite } from "./pack-bin.js";
import { newCube, sizeOf, type Bin } from "./plan-bins.js";
import { ZCurve } from "./z-curve.js";

const MIB = 2 ** 20;
const SAMPLE_ROWS = 100_000;
const ROW_GROUP_BYTES = 10 * MIB;
/** One larger file keeps the processor busy alone, and others would only take more memory. */
const LARGEST_WRITTEN_TOGETHER = 32 * MIB;
const MOST_SEPARATE_PARTS = 512;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

interface Cuts {
  /** The buckets of each file. */
  readonly files: readonly (readonly number[])[];
  /** The curve, with cells as large as the cuts allow. */
  readonly grid: Pick<ZCurve, "cellsOf">;
  readonly bucketOfCell: Uint32Array;
  readonly buckets: RowBuckets;
}

export async function zOrderBin(bin: Bin, rewrite: Rewrite): Promise<WrittenFile[]> {
  const { view, policy, scratch, moves } = rewrite;
  const { signal } = scratch;
  const rowCount = sumOf(
    await mapConcurrently(bin, 8, (file) => countLiveRows(view, { file }, signal)),
    Number,
  );
  if (rowCount === 0) return [];
  const curve = await ZCurve.of((await sample(bin, rowCount, rewrite)).columns);
  const liveBytes =
    sizeOf(bin) *
    (rowCount /
      Math.max(
        rowCount,
        sumOf(bin, (file) => file.rowCount ?? 0),
      ));

  let cuts: Cuts | undefined;
  try {
    const request = { positions: moves !== undefined, arena: borrowBytes, signal };
    for await (const part of readWholeRows(view, reportingReads(bin, rewrite), request)) {
      const { batch } = part;
      if (batch.length === 0) continue;
      const bytesInMemory = (batchBytes(batch) / batch.length) * rowCount;
      cuts ??= cut(curve, policy.targetSize / liveBytes, ROW_GROUP_BYTES / bytesInMemory);
      const buckets = cuts.grid.cellsOf(policy.zOrderBy.map((path) => columnAt(batch, path)));
      translate(buckets, cuts.bucketOfCell);
      await shareEventLoop();
      await moves?.record(part, buckets);
      await cuts.buckets.add(batch, buckets);
      arraysOfBatch(batch).forEach(giveBack);
    }
    return await writeFiles(bin, cuts!, rewrite);
  } finally {
    await cuts?.buckets.close();
  }
}

function translate(values: Uint32Array, table: Uint32Array): void {
  for (let row = 0; row < values.length; row++) values[row] = table[values[row]];
}

/**
 * Samples one row from each stride. The offset varies, so that periodic data does not bias the
 * sample.
 */
async function sample(
  bin: Bin,
  rowCount: number,
  { view, policy, scratch }: Rewrite,
): Promise<Batch> {
  const selection = selectFields(view.state.definition.schema, policy.zOrderBy.map(pathToString));
  const stride = Math.ceil(rowCount / SAMPLE_ROWS);
  const rowOf = (pick: number) => pick * stride + Math.floor(((pick * GOLDEN_RATIO) % 1) * stride);
  const files = bin.map((file) => ({ file }));
  const parts: Batch[] = [];
  let [picked, seen] = [0, 0];
  for await (const { batch } of readFiles(view, files, {
    fields: selection.read,
    arena: borrowBytes,
    signal: scratch.signal,
  })) {
    const rows: number[] = [];
    for (; rowOf(picked) < seen + batch.length; picked++) rows.push(rowOf(picked) - seen);
    parts.push(takeBatch(selection.project(batch), Uint32Array.from(rows)));
    seen += batch.length;
    arraysOfBatch(batch).forEach(giveBack);
  }
  return concatBatches(parts);
}

function cut(curve: ZCurve, fileShare: number, rowGroupShare: number): Cuts {
  const ends: number[] = [];
  const files = curve
    .cut(0, curve.cellCount, fileShare)
    .map((fileEnd) =>
      curve.cut(ends.at(-1) ?? 0, fileEnd, rowGroupShare).map((end) => ends.push(end) - 1),
    );
  const bits = ends.reduce((least, end) => Math.min(least, 31 - Math.clz32(end & -end)), 31);
  const grid = curve.coarsened(bits);
  const bucketOfCell = new Uint32Array(grid.cellCount);
  ends.forEach((end, i) => bucketOfCell.fill(i, (ends[i - 1] ?? 0) >>> bits, end >>> bits));
  const budget = Math.min(512 * MIB, settings().memoryLimit / 6);
  return { files, grid, bucketOfCell, buckets: new RowBuckets(ends.length, budget) };
}

async function writeFiles(
  bin: Bin,
  { files, buckets }: Cuts,
  { view, policy, scratch }: Rewrite,
): Promise<WrittenFile[]> {
  const layout = view.state.writeLayout();
  const rename = newCube(policy);
  const filesAtOnce = policy.targetSize > LARGEST_WRITTEN_TOGETHER ? 1 : settings().workers + 1;
  const written = await mapConcurrently(files, filesAtOnce, async (ofFile) => {
    const sink = scratch.openSink({
      layout,
      content: "data",
      partition: layout.partitionOf(bin[0]),
      rename,
      unsorted: true,
      extraFields: trackingFields(view.state),
      // A file grows this large only if many rows fall into one cell of the curve.
      targetFileSize: 2 * policy.targetSize + ROW_GROUP_BYTES,
    });
    for (const bucket of ofFile) {
      await shareEventLoop();
      for await (const batch of buckets.read(bucket)) await sink.write(batch);
      await sink.endRowGroups();
    }
    return sink.close();
  });
  return written.flat();
}

/** A batch ordered by bucket, and where each bucket starts in it. */
interface BucketedBatch {
  readonly batch: Batch;
  readonly starts: Uint32Array;
}

/** The rows in the order of their buckets. It fills in where each bucket starts. */
function orderByBucket(buckets: Uint32Array, starts: Uint32Array): Uint32Array {
  countInto(starts.subarray(1), buckets);
  for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket] += starts[bucket - 1];
  return placeRows(buckets, starts.slice(), new Uint32Array(buckets.length));
}

function countInto(counts: Uint32Array, buckets: Uint32Array): void {
  for (let row = 0; row < buckets.length; row++) counts[buckets[row]]++;
}

function placeRows(buckets: Uint32Array, next: Uint32Array, order: Uint32Array): Uint32Array {
  for (let row = 0; row < buckets.length; row++) order[next[buckets[row]]++] = row;
  return order;
}

/** Deals rows into numbered buckets, on disk as far as they exceed `memoryBudget`. */
class RowBuckets {
  readonly #spill = new SpillFile();
  readonly #spilled: SpilledBatch[][];
  #held: BucketedBatch[] = [];
  #heldBytes = 0;

  constructor(
    readonly count: number,
    readonly memoryBudget: number,
  ) {
    this.#spilled = Array.from({ length: count }, () => []);
  }

  async add(batch: Batch, buckets: Uint32Array): Promise<void> {
    const starts = new Uint32Array(this.count + 1);
    const order = orderByBucket(buckets, starts);
    const columns: Column[] = [];
    for (const column of batch.columns) {
      await shareEventLoop();
      columns.push(take(column, order));
    }
    this.#held.push({ batch: { ...batch, columns }, starts });
    if ((this.#heldBytes += batchBytes(batch) + starts.byteLength) <= this.memoryBudget) return;

    for (const [bucket, spilled] of this.#spilled.entries()) {
      const parts = this.#heldParts(bucket);
      if (parts.length > 0)
        spilled.push(await this.#spill.write(compactBatch(concatBatches(parts))));
    }
    this.#held = [];
    this.#heldBytes = 0;
  }

  async *read(bucket: number): AsyncGenerator<Batch> {
    for (const spilled of this.#spilled[bucket]) yield await this.#spill.read(spilled);
    const parts = this.#heldParts(bucket);
    // The writer joins the parts without a further copy, but each counts against a row group's size.
    yield* parts.length <= MOST_SEPARATE_PARTS ? parts : [concatBatches(parts)];
  }

  close(): Promise<void> {
    return this.#spill.close();
  }

  #heldParts(bucket: number): Batch[] {
    return this.#held
      .filter(({ starts }) => starts[bucket] < starts[bucket + 1])
      .map(({ batch, starts }) => sliceBatch(batch, starts[bucket], starts[bucket + 1]));
  }
}
