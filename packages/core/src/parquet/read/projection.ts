import { throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { unsupported } from "../../data-files/file-errors.js";
import type { FileProjection, ReadBatch, ReadOptions } from "../../data-files/file-reader.js";
import { rowSelection } from "../../data-files/select-rows.js";
import type { ColumnBounds, Statistics } from "../../expression/statistics.js";
import { childFields } from "../../schema/data-types.js";
import type { FieldPath, Schema } from "../../schema/types.js";
import { chunkSummary } from "../footer-statistics.js";
import { sumOf, type Chunk, type Footer } from "../footer/footer.js";
import { runJob } from "../pool/pool.js";
import { isStored, type ColumnPlan } from "./column-plan.js";
import type { FileBytes } from "./file-bytes.js";
import { leavesRead, subsetParts, type SubsetFile } from "./subset-file.js";

const MIB = 2 ** 20;
/** Columns are decoded a few at a time, which keeps parquet-wasm's memory small. */
const SUBSET_BYTES = 4 * MIB;
/** WebAssembly memory is limited to 4 GiB, and must hold a column's pages as well as its values. */
const LARGEST_COLUMN = 1536 * MIB;
const LZO = 3;
/** The id of BYTE_STREAM_SPLIT, the newest encoding that parquet-wasm reads. */
const LAST_KNOWN_ENCODING = 9;

/** Reads the row groups of a Parquet file as some fields, decoding them in the worker pool. */
export class Projection implements FileProjection {
  constructor(
    private readonly bytes: FileBytes,
    private readonly footer: Footer,
    private readonly firstRows: readonly number[],
    private readonly fields: Schema,
    private readonly plans: readonly ColumnPlan[],
  ) {}

  statistics(group: number): Statistics {
    return { bounds: (path) => this.#bounds(group, path) };
  }

  async read(group: number, options: ReadOptions = {}): Promise<ReadBatch[]> {
    const { fields, plans } = this;
    const { rowCount } = this.footer.groups[group];
    const { signal } = options;
    throwIfAborted(signal);
    if (rowCount === 0) return [];
    const selection = rowSelection(fields, options);
    const { output } = selection;
    const tested = selection.filter?.columns ?? [];
    const others = [...new Set(output)].filter((index) => !tested.includes(index));
    const runs = [...this.#runs(group, tested), ...this.#runs(group, others)];
    const subsets = await this.#subsets(group, runs, { signal });
    const job = {
      ...selection,
      file: this.bytes.name,
      localPath: this.bytes.localPath,
      firstRow: this.firstRows[group],
      rowCount,
      plans,
      subsets,
    };
    const weight = sumOf(runs.flat(), (index) => weightOf(this.#chunks(group, index)));
    const parts = await runJob("decode", job, weight).result;
    throwIfAborted(signal);
    const outputFields = options.output ? output.map((index) => fields[index]) : fields;
    return parts.map(({ columns, length, positions }) => ({
      batch: { fields: outputFields, columns, length },
      ...(positions && { positions }),
    }));
  }

  #chunks(group: number, column: number): Chunk[] {
    const { chunks } = this.footer.groups[group];
    return leavesRead(this.plans[column]).map(({ index }) => chunks[index]);
  }

  /**
   * Groups the stored columns into runs of about `SUBSET_BYTES`. Each run becomes a subset file.
   */
  #runs(group: number, columns: readonly number[]): number[][] {
    const runs: number[][] = [];
    let room = -1;
    for (const column of columns.filter((index) => isStored(this.plans[index]))) {
      const chunks = this.#chunks(group, column);
      this.#checkDecodable(chunks, this.fields[column].name);
      const weight = weightOf(chunks);
      if (weight > room) {
        runs.push([]);
        room = SUBSET_BYTES;
      }
      runs.at(-1)!.push(column);
      room -= weight;
    }
    return runs;
  }

  #checkDecodable(chunks: readonly Chunk[], column: string): void {
    const { path, url } = this.bytes.name;
    if (chunks.some(({ codec }) => codec === LZO)) {
      throw unsupported("lzo", `${url} is compressed with LZO, which Varve cannot read.`);
    }
    const newer = chunks
      .flatMap(({ encodings }) => encodings)
      .find((id) => id > LAST_KNOWN_ENCODING);
    if (newer !== undefined) {
      const feature = `Parquet encoding ${newer}`;
      throw unsupported(feature, `${url} uses ${feature}, which Varve cannot read.`);
    }
    if (sumOf(chunks, (chunk) => chunk.uncompressedSize) <= LARGEST_COLUMN) return;
    throw new VarveError(
      "LIMIT_EXCEEDED",
      `In ${url}, column ${JSON.stringify(column)} takes more than 1.5 GiB in one row group. Rewrite the file with smaller row groups.`,
      { details: { path, column } },
    );
  }

  async #subsets(group: number, runs: number[][], options: RequestOptions): Promise<SubsetFile[]> {
    const chunks = runs.map((run) => run.flatMap((column) => this.#chunks(group, column)));
    const ranges = chunks.flat().map(({ start, size }) => ({ start, end: start + size }));
    const parts = this.bytes.localPath ? ranges : await this.bytes.read(ranges, options);
    let next = 0;
    return runs.map((columns, run) => ({
      columns,
      parts: subsetParts(
        columns.map((index) => this.plans[index]),
        this.footer.groups[group].rowCount,
        chunks[run].map((chunk) => ({ chunk, part: parts[next++] })),
      ),
    }));
  }

  #bounds(group: number, path: FieldPath): ColumnBounds | undefined {
    let { fields, plans } = this;
    for (const [depth, name] of path.entries()) {
      const plan = plans[fields.findIndex((field) => field.name === name)];
      if (plan?.kind === "constant") {
        // Below a stored struct, a constant is null wherever the struct is.
        const isWhole = plan.value === null || path.length === 1;
        return isWhole ? { constant: plan.value } : undefined;
      }
      if (plan?.kind === "leaf" && depth === path.length - 1) {
        const summary = chunkSummary(this.footer, group, plan, depth === 0);
        const { min, max, nullCount, nanCount } = summary;
        const { rowCount } = this.footer.groups[group];
        return {
          ...(min !== undefined && { min, max }),
          ...(nanCount !== undefined && { hasNaN: nanCount > 0 }),
          ...(nullCount !== undefined && {
            hasNulls: nullCount > 0,
            hasValues: nullCount < rowCount,
          }),
        };
      }
      if (plan?.kind !== "struct") return undefined;
      fields = childFields(plan.type);
      plans = plan.children;
    }
    return undefined;
  }
}

/** Estimates the decoded size. Dictionary-encoded pages decode to more bytes than they hold. */
function weightOf(chunks: readonly Chunk[]): number {
  return sumOf(chunks, (chunk) => Math.max(chunk.uncompressedSize, 4 * chunk.valueCount));
}
