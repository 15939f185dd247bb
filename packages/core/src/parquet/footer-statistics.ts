/**
 * Statistics from a Parquet footer.
 *
 * `chunkSummary` reads those of one column chunk, and drops whatever cannot be trusted: writers have
 * disagreed about sort orders, NaN and nested null counts. `mergeSummaries` combines row groups
 * into the statistics of a file, where a value that is unknown for one group is unknown for all.
 */
import type { Scalar } from "../columns/column.js";
import { scalarComparator } from "../columns/compare.js";
import { scalarReader } from "../columns/scalars.js";
import { isFloating } from "../schema/data-types.js";
import type { DataType, FieldPath, Schema } from "../schema/types.js";
import { concatBytes } from "../data-files/byte-pool.js";
import { sumOf } from "../runtime/sum-of.js";
import { PHYSICAL, type Footer, type ChunkStatistics } from "./footer/footer.js";
import type { StoredField, StoredLeaf } from "./footer/stored-fields.js";
import { widthOf } from "./pages/plain.js";
import type { ParquetFile } from "./parquet-file.js";
import { legacyCalendar } from "./read/calendar.js";
import { leafColumn, type LeafPlan } from "./read/leaf-values.js";
import { storedMembers } from "./write/schema-elements.js";
import type { ColumnSummary, WrittenColumn, WrittenParquet } from "./written-statistics.js";

/** A field that has statistics. `leaf` is set only for a primitive that the file stores. */
export interface SummarizedField {
  readonly path: FieldPath;
  readonly type: DataType;
  readonly leaf?: StoredLeaf;
}

interface SummarizedGroup {
  readonly rowCount: number;
  readonly summaries: readonly Partial<ColumnSummary>[];
}

/** Returns the trustworthy statistics in any writer's footer, in the types of `file.fields`. */
export function footerStatistics(file: ParquetFile): WrittenParquet {
  const { size, rowCount, footer } = file;
  const fields = summarizedFields(file.fields, file.stored);
  const groups = footer.groups.map(({ rowCount }, group) => ({
    rowCount,
    summaries: storedSummaries(footer, group, fields),
  }));
  const filled = groups.filter((group) => group.rowCount > 0);
  return { size, rowCount, columns: mergeSummaries(fields, filled) };
}

export function storedSummaries(footer: Footer, group: number, fields: readonly SummarizedField[]) {
  return fields.map(({ leaf, type, path }): Partial<ColumnSummary> => {
    if (!leaf || leaf.unsupported || type.kind === "void") return {};
    const plan = { leaf, type, name: path.join("."), truncate: true };
    const { statistics } = footer.groups[group].chunks[leaf.index];
    const summary = chunkSummary(footer, statistics, plan, path.length === 1);
    // Engines differ in what they make of such values, so no bound holds for all of them.
    const isAmbiguous = leaf.unit === "ns" || legacyCalendar(footer, leaf);
    return isAmbiguous ? { nullCount: summary.nullCount } : summary;
  });
}

export function summarizedFields(
  fields: Schema,
  stored: readonly StoredField[],
  parent: FieldPath = [],
): SummarizedField[] {
  const members = stored.length === fields.length ? fields : storedMembers(fields);
  return fields.flatMap((field) => {
    const { type } = field;
    const path = [...parent, field.name];
    const { children = [], leaf } = stored[members.indexOf(field)] ?? {};
    if (type.kind === "struct") return summarizedFields(type.fields, children, path);
    return [{ path, type, leaf }];
  });
}

export function mergeSummaries(
  fields: readonly SummarizedField[],
  groups: readonly SummarizedGroup[],
): WrittenColumn[] {
  return fields.flatMap(({ path, type }, i) => {
    const parts = groups.map(({ rowCount, summaries }) => ({ rowCount, ...summaries[i] }));
    const merged = mergeSummary(type, parts);
    return merged ? [{ path, ...merged }] : [];
  });
}

/** Merges one field's statistics over row groups or pages. If any lacks a value, so does the whole. */
export function mergeSummary(
  type: DataType,
  groups: readonly (Partial<ColumnSummary> & { rowCount: number })[],
): ColumnSummary | undefined {
  if (groups.some(({ nullCount }) => nullCount === undefined)) return undefined;
  const nullCount = sumOf(groups, (group) => group.nullCount!);
  const countsNaNs = isFloating(type) && groups.every(({ nanCount }) => nanCount !== undefined);
  const bounded = groups.filter((g) => g.nullCount! + (g.nanCount ?? 0) < g.rowCount);
  const outermost = (side: "min" | "max") => {
    const bounds = bounded.map((group) => group[side]);
    if (bounds.length === 0 || bounds.includes(undefined)) return {};
    return {
      [side]: (bounds as Scalar[]).sort(scalarComparator(type)).at(side === "min" ? 0 : -1),
    };
  };
  return {
    nullCount,
    ...(countsNaNs && { nanCount: sumOf(groups, (group) => group.nanCount!) }),
    ...outermost("min"),
    ...outermost("max"),
  };
}

/** Some other writers leave the rows of a null struct out of its leaves' null counts. */
const COUNTS_NESTED_NULLS = /^(?:varve|parquet-mr)\b/;

/**
 * Returns the trustworthy statistics of a chunk or a page, in the wanted type. It must not be inside
 * a list.
 */
export function chunkSummary(
  footer: Footer,
  statistics: ChunkStatistics | undefined,
  plan: LeafPlan,
  isTopLevel: boolean,
): Partial<ColumnSummary> {
  if (!statistics) return {};
  const counted = isTopLevel || COUNTS_NESTED_NULLS.test(footer.createdBy ?? "");
  const counts = {
    nullCount: counted ? statistics.nullCount : undefined,
    nanCount: statistics.nanCount,
  };
  if (!isOrdered(plan, statistics)) return counts;
  const [min, max] = [boundOf(plan, statistics.min), boundOf(plan, statistics.max)];
  const usable = [min, max].every((bound) => bound !== undefined && !Number.isNaN(bound));
  return usable ? { ...counts, min, max } : counts;
}

function isOrdered({ leaf, type }: LeafPlan, { signedOrder }: ChunkStatistics): boolean {
  // Writers disagree on the order of UUIDs, and INT96 has none.
  if (leaf.physical === PHYSICAL.int96 || type.kind === "uuid") return false;
  if (leaf.type.kind === "uuid" || isVaryingDecimal(leaf)) return false;
  return !signedOrder || (leaf.physical < PHYSICAL.bytes && !leaf.unsigned);
}

/** Arrow's writers have computed wrong bounds for decimals that are stored with varying lengths. */
function isVaryingDecimal({ type, physical }: StoredLeaf): boolean {
  return type.kind === "decimal" && physical === PHYSICAL.bytes;
}

function boundOf(plan: LeafPlan, stored: Uint8Array | undefined): Scalar | undefined {
  const width = widthOf(plan.leaf);
  if (!ArrayBuffer.isView(stored) || stored.length !== (width ?? stored.length)) return undefined;
  const values = { bytes: concatBytes([stored]), offsets: Int32Array.of(0, stored.length) };
  try {
    return scalarReader(leafColumn(plan, { length: 1 }, values))(0);
  } catch {
    // A bound can be invalid, such as text cut inside a character. Without it, nothing is skipped.
    return undefined;
  }
}
