/** Takes a row group from another file of the same layout, and encodes only the columns that change. */
import type { ByteRange, RequestOptions } from "#storage";
import type { Batch } from "../../columns/column.js";
import { storedSummaries } from "../footer-statistics.js";
import type { Chunk } from "../footer/footer.js";
import { leavesUnder } from "../footer/stored-fields.js";
import type { ParquetFile } from "../parquet-file.js";
import { readPageIndexes } from "../read/page-filter.js";
import type { EncodedGroup, FileLayout } from "./file-layout.js";
import { storedMembers } from "./schema-elements.js";

/** Some of a layout's fields, in its order, encoded as a row group of their own. */
export interface Replacement {
  readonly fields: Batch["fields"];
  readonly compressed: Promise<EncodedGroup>;
}

export async function copyGroup(
  file: ParquetFile,
  group: number,
  layout: FileLayout,
  replacement: Replacement | undefined,
  options: RequestOptions,
): Promise<EncodedGroup> {
  const { rowCount, chunks } = file.footer.groups[group];
  const names = new Set(replacement?.fields.map(({ name }) => name));
  const isNew = storedMembers(layout.fields).flatMap(({ name }, i) =>
    leavesUnder(layout.stored[i]).map(() => names.has(name)),
  );
  const kept = chunks.filter((_, i) => !isNew[i]);
  const [pages, indexes, encoded] = await Promise.all([
    file.bytes.read(replacement ? kept.map(rangeOf) : joinedRanges(kept), options),
    readPageIndexes(file, { rowCount, chunks: kept }, options),
    replacement?.compressed,
  ]);
  const summaries = storedSummaries(file.footer, group, layout.summarized);
  if (!encoded) return { rowCount, pages: [pages], chunks, indexes, summaries };
  const interleave = <T>(old: readonly T[], fresh: readonly T[]) => {
    let [i, j] = [0, 0];
    return isNew.map((takesFresh) => (takesFresh ? fresh[j++] : old[i++]));
  };
  let next = 0;
  return {
    rowCount,
    pages: interleave(
      pages.map((bytes) => [bytes]),
      encoded.pages,
    ),
    chunks: interleave(kept, encoded.chunks),
    indexes: interleave(indexes, encoded.indexes),
    summaries: layout.summarized.map(({ path }, i) =>
      names.has(path[0]) ? encoded.summaries[next++] : summaries[i],
    ),
  };
}

function rangeOf({ start, size }: Chunk): ByteRange {
  return { start, end: start + size };
}

/** Chunks that follow one another make one range, and so one write. */
function joinedRanges(chunks: readonly Chunk[]): ByteRange[] {
  const ranges: { start: number; end: number }[] = [];
  for (const { start, end } of chunks.map(rangeOf)) {
    const last = ranges.at(-1);
    if (last?.end === start) last.end = end;
    else ranges.push({ start, end });
  }
  return ranges;
}
