/** Places row groups one after another, and ends the file with its footer and statistics. */
import { toUtf8 } from "#storage";
import { bytesOf } from "../../columns/arrow/values.js";
import type { Scalar } from "../../columns/column.js";
import { columnOf } from "../../columns/scalars.js";
import { isFloating } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import { mergeSummaries, summarizedFields, type SummarizedField } from "../footer-statistics.js";
import { encodeFooter } from "../footer/encode-footer.js";
import { MAGIC, sumOf, type ChunkStatistics, type RowGroup } from "../footer/footer.js";
import type { SchemaElement } from "../footer/footer.js";
import { storedFields, type StoredField } from "../footer/stored-fields.js";
import type { ColumnSummary, WrittenParquet } from "../written-statistics.js";
import type { EncodedGroup } from "./encode-job.js";
import { physicalMembers } from "./physical-arrays.js";
import { schemaElements } from "./schema-elements.js";

const CREATED_BY = "varve version 1 (build parquet-wasm)";

export class FileLayout {
  readonly stored: readonly StoredField[];
  /** In the order of an encoded group's summaries. */
  readonly summarized: readonly SummarizedField[];
  readonly #elements: readonly SchemaElement[];
  readonly #groups: (RowGroup & Pick<EncodedGroup, "summaries">)[] = [];
  #size = 0;

  constructor(fields: Schema) {
    this.#elements = schemaElements(fields);
    this.stored = storedFields(this.#elements);
    this.summarized = summarizedFields(fields, this.stored);
  }

  /** Adds a row group, and returns the bytes to append to the file. */
  add({ rowCount, pages, chunks, summaries }: EncodedGroup): Uint8Array[] {
    const opening = this.#open();
    const statistics: ChunkStatistics[] = [];
    this.summarized.forEach(({ leaf }, i) => {
      if (leaf) statistics[leaf.index] = chunkStatistics(leaf.type, summaries[i]);
    });
    const placed = chunks.map((chunk, index) => {
      const start = this.#size;
      this.#size += chunk.size;
      return { ...chunk, start, statistics: statistics[index] };
    });
    this.#groups.push({ rowCount, chunks: placed, summaries });
    return [...opening, ...pages];
  }

  finish(): { parts: Uint8Array[]; written: WrittenParquet } {
    const opening = this.#open();
    const groups = this.#groups;
    const footer = encodeFooter({ elements: this.#elements, groups, createdBy: CREATED_BY });
    const columns = mergeSummaries(this.summarized, groups);
    const rowCount = sumOf(groups, (group) => group.rowCount);
    const written = { size: this.#size + footer.length, rowCount, columns };
    return { parts: [...opening, footer], written };
  }

  #open(): Uint8Array[] {
    if (this.#size > 0) return [];
    this.#size = MAGIC.length;
    return [MAGIC.slice()];
  }
}

/**
 * A chunk that may hold NaN gets no bounds. Spark sorts NaN above everything, and would wrongly
 * skip it.
 */
function chunkStatistics(type: DataType, summary: Partial<ColumnSummary>): ChunkStatistics {
  const { min, max, nullCount, nanCount } = summary;
  const counts = { nullCount, nanCount };
  if (min === undefined || max === undefined || (isFloating(type) && nanCount !== 0)) return counts;
  const zeroed = isFloating(type) ? [min === 0 ? -0 : min, max === 0 ? 0 : max] : [min, max];
  return {
    nullCount,
    nanCount,
    min: plainBytes(type, zeroed[0]),
    max: plainBytes(type, zeroed[1]),
  };
}

function plainBytes(type: DataType, value: Scalar): Uint8Array {
  if (typeof value === "string") return toUtf8(value);
  if (ArrayBuffer.isView(value)) return value;
  if (typeof value === "bigint" && type.kind !== "decimal") return bytesOf(BigInt64Array.of(value));
  const field = { name: "bound", type, nullable: false };
  return physicalMembers([field], [columnOf(type, [value])])[0].buffers[1];
}
