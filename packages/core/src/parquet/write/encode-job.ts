/**
 * Encodes batches as the pages and statistics of a row group, on a worker or the calling thread.
 */
import type { Column, StructColumn } from "../../columns/column.js";
import { concat } from "../../columns/concat.js";
import { KeyIndex } from "../../columns/key-index.js";
import { take } from "../../columns/take.js";
import type { Schema } from "../../schema/types.js";
import { withChecksums } from "../checksums.js";
import { sumOf, type Chunk } from "../footer/footer.js";
import { parseFooter } from "../footer/parse-footer.js";
import { withWasm, type Wasm } from "../wasm.js";
import type { ColumnSummary } from "../written-statistics.js";
import { ipcStream } from "./ipc-stream.js";
import { physicalMembers } from "./physical-arrays.js";
import { storedMembers } from "./schema-elements.js";
import { summarize } from "./summarize.js";

/** Below this, a dictionary page saves less than it costs. */
const FEWEST_ROWS_FOR_DICTIONARY = 512;
const LARGEST_DICTIONARY = 512 * 1024;
const SAMPLE_RUNS = 256;
const SAMPLE_RUN_ROWS = 8;
const MOST_DISTINCT_SHARE = 0.95;
const WRITE_BATCH_ROWS = 4096;

export type Codec = "uncompressed" | "snappy" | "zstd" | "gzip";

export interface EncodeJob {
  readonly fields: Schema;
  /** Each has a column for each field. */
  readonly batches: readonly (readonly Column[])[];
  readonly compression: Codec;
}

export interface EncodedGroup {
  readonly rowCount: number;
  /** The chunks side by side, in their order. */
  readonly pages: readonly Uint8Array[];
  readonly chunks: readonly Chunk[];
  /** One for each field that is not a struct, through structs, depth first. */
  readonly summaries: readonly Partial<ColumnSummary>[];
}

/** One field's column in each batch. */
type Parts = readonly Column[];

export function encodeRowGroup({ fields, batches, compression }: EncodeJob): EncodedGroup {
  const stream = ipcStream(batches.map((columns) => physicalMembers(fields, columns)));
  const columns = transpose(batches);
  const stored = storedMembers(fields).map((field) => columns[fields.indexOf(field)]);
  const file = withWasm((wasm) =>
    wasm.writeParquet(wasm.Table.fromIPCStream(stream), properties(wasm, stored, compression)),
  );
  const [{ chunks }] = parseFooter(file, file.length).groups;
  return {
    rowCount: lengthOf(columns[0]),
    ...withChecksums(file, chunks),
    summaries: columns.flatMap(summaries),
  };
}

function transpose(batches: readonly (readonly Column[])[]): Parts[] {
  return batches[0].map((_, i) => batches.map((columns) => columns[i]));
}

function lengthOf(parts: Parts): number {
  return sumOf(parts, ({ length }) => length);
}

function summaries(parts: Parts): ColumnSummary[] {
  if (parts[0].type.kind !== "struct") return [summarize(parts)];
  return transpose(parts.map((part) => (part as StructColumn).children)).flatMap(summaries);
}

/**
 * Builds the writer's properties. Each builder call consumes its builder, and a write consumes the
 * result.
 */
function properties(wasm: Wasm, columns: readonly Parts[], compression: Codec) {
  const rowCount = lengthOf(columns[0]);
  const useDictionaries = rowCount >= FEWEST_ROWS_FOR_DICTIONARY;
  let builder = new wasm.WriterPropertiesBuilder()
    .setCompression(wasm.Compression[compression.toUpperCase() as Uppercase<Codec>])
    .setStatisticsEnabled(wasm.EnabledStatistics.None)
    .setMaxRowGroupSize(rowCount)
    .setWriteBatchSize(WRITE_BATCH_ROWS)
    .setDictionaryEnabled(useDictionaries)
    .setDictionaryPageSizeLimit(LARGEST_DICTIONARY);
  columns.forEach((parts, position) => {
    if (!useDictionaries || "children" in parts[0] || repeatsValues(parts)) return;
    builder = builder.setColumnDictionaryEnabled(String(position), false);
  });
  return builder.build();
}

function repeatsValues(parts: Parts): boolean {
  const step = Math.max(4 * SAMPLE_RUN_ROWS, Math.floor(lengthOf(parts) / SAMPLE_RUNS));
  const sample = concat(parts.map((part) => take(part, sampleRows(part, step))));
  const index = new KeyIndex();
  index.add([sample]);
  return index.size < sample.length * MOST_DISTINCT_SHARE;
}

/** Samples short runs of rows, because single rows would miss the repeats in a sorted column. */
function sampleRows({ valid, length }: Column, step: number): Uint32Array {
  const rows: number[] = [];
  for (let start = 0; start < length; start += step) {
    const end = Math.min(length, start + SAMPLE_RUN_ROWS);
    for (let row = start; row < end; row++) if (valid?.[row] !== 0) rows.push(row);
  }
  return Uint32Array.from(rows);
}
