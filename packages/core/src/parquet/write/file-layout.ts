/** Places row groups one after another, and ends the file with its page indexes and its footer. */
import type { ByteRange } from "#storage";
import type { Schema } from "../../schema/types.js";
import { concatBytes } from "../../data-files/byte-pool.js";
import { sumOf } from "../../runtime/sum-of.js";
import { mergeSummaries, summarizedFields, type SummarizedField } from "../footer-statistics.js";
import { encodeFooter } from "../footer/encode-footer.js";
import { MAGIC, type ChunkStatistics, type RowGroup } from "../footer/footer.js";
import type { SchemaElement } from "../footer/footer.js";
import { storedFields, type StoredField } from "../footer/stored-fields.js";
import { encodeOffsetIndex, type PageIndex } from "../pages/page-index.js";
import type { ColumnSummary, WrittenParquet } from "../written-statistics.js";
import { schemaElements } from "./schema-elements.js";
import { encodeStatistics } from "./summarize.js";

const CREATED_BY = "varve version 2 (build typescript)";

export interface EncodedGroup extends RowGroup {
  /** The chunks in order, in parts that may be borrowed. A new group has a list for each chunk. */
  readonly pages: readonly (readonly Uint8Array[])[];
  /** One for each chunk. */
  readonly indexes: readonly (PageIndex | undefined)[];
  /** One for each field that is not a struct, through structs, depth first. */
  readonly summaries: readonly Partial<ColumnSummary>[];
}

export class FileLayout {
  readonly stored: readonly StoredField[];
  /** In the order of an encoded group's summaries. */
  readonly summarized: readonly SummarizedField[];
  readonly #elements: readonly SchemaElement[];
  readonly #groups: Omit<EncodedGroup, "pages">[] = [];
  #size = 0;

  constructor(readonly fields: Schema) {
    this.#elements = schemaElements(fields);
    this.stored = storedFields(this.#elements);
    this.summarized = summarizedFields(fields, this.stored);
  }

  /** Adds a row group, and returns the bytes to append to the file. */
  add({ pages, ...group }: EncodedGroup): Uint8Array[] {
    const opening = this.#open();
    const statistics: ChunkStatistics[] = [];
    this.summarized.forEach(({ leaf }, i) => {
      if (leaf) statistics[leaf.index] = encodeStatistics(leaf.type, group.summaries[i]);
    });
    const chunks = group.chunks.map((chunk, index) => {
      const start = this.#size;
      this.#size += chunk.size;
      return { ...chunk, start, statistics: statistics[index] };
    });
    this.#groups.push({ ...group, chunks });
    return [...opening, ...pages.flat()];
  }

  finish(): { parts: Uint8Array[]; written: WrittenParquet } {
    const parts = this.#open();
    const place = (bytes: Uint8Array | undefined): ByteRange | undefined => {
      if (!bytes) return undefined;
      parts.push(bytes);
      return { start: this.#size, end: (this.#size += bytes.length) };
    };
    // Each row group's indexes lie together, so that one request fetches them.
    const groups = this.#groups.map(({ rowCount, chunks, indexes }) => ({
      rowCount,
      chunks: chunks.map((chunk, i) => ({
        ...chunk,
        columnIndex: place(indexes[i]?.columnIndex),
        offsetIndex: place(indexes[i] && encodeOffsetIndex(indexes[i].pages, chunk.start)),
      })),
    }));
    place(encodeFooter({ elements: this.#elements, groups, createdBy: CREATED_BY }));
    const columns = mergeSummaries(this.summarized, this.#groups);
    const rowCount = sumOf(groups, (group) => group.rowCount);
    return { parts: [concatBytes(parts)], written: { size: this.#size, rowCount, columns } };
  }

  #open(): Uint8Array[] {
    if (this.#size > 0) return [];
    this.#size = MAGIC.length;
    return [MAGIC.slice()];
  }
}
