import { throwIfAborted } from "#errors";
import { batchBytes } from "../../columns/batch.js";
import { positionsBetween } from "../../columns/positions.js";
import { unsupported } from "../../data-files/file-errors.js";
import type { FileProjection, ReadBatch, ReadOptions } from "../../data-files/file-reader.js";
import { noteGrowth } from "../../data-files/headroom.js";
import { rowSelection } from "../../data-files/select-rows.js";
import type { ColumnBounds } from "../../expression/statistics.js";
import { collect } from "../../runtime/concurrency.js";
import { childFields } from "../../schema/data-types.js";
import type { FieldPath, Schema } from "../../schema/types.js";
import { CODEC } from "../codecs/compression.js";
import { chunkSummary } from "../footer-statistics.js";
import type { ChunkStatistics, Footer } from "../footer/footer.js";
import { ENCODING } from "../pages/page-header.js";
import { leavesRead } from "./assemble.js";
import type { ColumnPlan } from "./column-plan.js";
import type { FileBytes } from "../../data-files/file-bytes.js";
import { matchingRanges, namesValues, rangesAround } from "./page-filter.js";
import type { GroupStatistics, TestedColumn } from "./page-filter.js";
import { readGroup } from "./read-group.js";
import type { RowRange } from "./stored-pages.js";

/** Reads the row groups of a Parquet file as some fields. */
export class Projection implements FileProjection {
  constructor(
    private readonly bytes: FileBytes,
    private readonly footer: Footer,
    private readonly firstRows: readonly number[],
    private readonly fields: Schema,
    private readonly plans: readonly ColumnPlan[],
  ) {}

  statistics(group: number): GroupStatistics {
    return {
      bounds: (path) => this.#bounds(group, path),
      column: (path) => this.#column(group, path),
    };
  }

  read(group: number, options?: ReadOptions): Promise<ReadBatch[]> {
    return collect(this.stream(group, options));
  }

  async *stream(index: number, options: ReadOptions = {}): AsyncGenerator<ReadBatch> {
    const { bytes, plans } = this;
    const { signal, arena } = options;
    const group = this.footer.groups[index];
    throwIfAborted(signal);
    if (group.rowCount === 0) return;
    const selection = rowSelection(this.fields, options);
    const { output, filter } = selection;
    for (const field of [...output, ...(filter?.columns ?? [])]) this.#checkDecodable(index, field);
    const fields = options.output ? output.map((field) => this.fields[field]) : this.fields;
    const ranges = await this.#wantedRanges(index, options);
    const firstRow = this.firstRows[index];
    const condition = options.pruning?.condition;
    const seeksKeys = filter !== undefined && namesValues(condition);
    const read = {
      bytes,
      group,
      ranges,
      seeksKeys,
      signal,
      firstRow,
      plans,
      selection,
      arena,
      condition,
    };
    for await (const { columns, length, positions } of readGroup(read)) {
      const batch = { fields, columns, length };
      noteGrowth(batchBytes(batch));
      yield { batch, ...(positions && { positions }) };
    }
  }

  async #wantedRanges(index: number, { keep, pruning, signal }: ReadOptions): Promise<RowRange[]> {
    const group = this.footer.groups[index];
    const first = this.firstRows[index];
    if (keep) return rangesAround(positionsBetween(keep, first, first + group.rowCount), first);
    const statistics = this.statistics(index);
    const isIndexed = group.chunks.some(({ columnIndex }) => columnIndex);
    if (!pruning || !isIndexed || pruning.allMatch(statistics)) {
      return [{ start: 0, end: group.rowCount }];
    }
    return matchingRanges({ bytes: this.bytes, group, signal }, pruning, statistics);
  }

  #checkDecodable(group: number, field: number): void {
    const { url } = this.bytes.name;
    for (const { plan } of leavesRead(this.plans[field])) {
      const { codec, encodings } = this.footer.groups[group].chunks[plan.leaf.index];
      if (codec === CODEC.lzo) {
        throw unsupported("lzo", `${url} is compressed with LZO, which Varve cannot read.`);
      }
      const newer = encodings.find((id) => id > ENCODING.byteStreamSplit);
      if (newer === undefined) continue;
      const feature = `Parquet encoding ${newer}`;
      throw unsupported(feature, `${url} uses ${feature}, which Varve cannot read.`);
    }
  }

  #bounds(group: number, path: FieldPath): ColumnBounds | undefined {
    const { plan, isReached } = this.#planAt(path);
    if (plan?.kind === "constant") {
      // Below a stored struct, a constant is null wherever the struct is.
      const isWhole = plan.value === null || (isReached && path.length === 1);
      return isWhole ? { constant: plan.value } : undefined;
    }
    const column = this.#column(group, path);
    return column?.bounds(column.chunk.statistics ?? {}, this.footer.groups[group].rowCount);
  }

  #column(group: number, path: FieldPath): TestedColumn | undefined {
    const { plan, isReached } = this.#planAt(path);
    if (plan?.kind !== "leaf" || !isReached) return undefined;
    const chunk = this.footer.groups[group].chunks[plan.leaf.index];
    const bounds = (statistics: ChunkStatistics, rowCount: number): ColumnBounds => {
      const { min, max, nullCount } = chunkSummary(
        this.footer,
        statistics,
        plan,
        path.length === 1,
      );
      // Pages do not count their NaNs, so the chunk's count stands for each of them.
      const nanCount = chunk.statistics?.nanCount;
      return {
        ...(min !== undefined && { min, max }),
        ...(nanCount !== undefined && { hasNaN: nanCount > 0 }),
        ...(nullCount !== undefined && {
          hasNulls: nullCount > 0,
          hasValues: nullCount < rowCount,
        }),
      };
    };
    return { chunk, bounds };
  }

  /** Follows a path through structs, as far as it can. */
  #planAt(path: FieldPath): { plan: ColumnPlan | undefined; isReached: boolean } {
    let { fields, plans } = this;
    for (let depth = 0; ; depth++) {
      const plan = plans[fields.findIndex((field) => field.name === path[depth])];
      const isReached = depth === path.length - 1;
      if (isReached || plan?.kind !== "struct") return { plan, isReached };
      fields = childFields(plan.type);
      plans = plan.children;
    }
  }
}
