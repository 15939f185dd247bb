/**
 * Which delete files apply to a data file. Position deletes reach files of their own commit or an
 * older one, and equality deletes only older ones. Both stay inside their partition, except that
 * equality deletes under an unpartitioned spec reach every partition. A deletion vector holds all
 * of its data file's deleted positions, so position delete files do not apply beside one.
 */
import { scalarComparator } from "../../columns/compare.js";
import type { ColumnBounds } from "../../expression/statistics.js";
import { isFloating } from "../../schema/data-types.js";
import type { Field } from "../../schema/types.js";
import {
  type ContentFile,
  EQUALITY_DELETES,
  type FileMetrics,
  type ManifestEntry,
  POSITION_DELETES,
  valueFor,
} from "../manifests/manifest-entry.js";
import { columnBounds } from "../manifests/metrics.js";
import { isUnpartitioned, partitionKey } from "../partitioning/partition-spec.js";
import type { TableShape } from "../table-shape.js";
import { FILE_PATH_FIELD } from "./delete-reader.js";

const EVERYWHERE = "*";
const targets = new WeakMap<ContentFile, string | undefined>();

/** The recorded path of the one data file that a position delete file names, if it names only one. */
export function onlyTargetOf(file: ContentFile): string | undefined {
  if (file.content !== POSITION_DELETES) return undefined;
  if (file.referencedDataFile !== undefined) return file.referencedDataFile;
  if (!targets.has(file)) {
    const metrics = file.metrics();
    const lower = valueFor(metrics.lower_bounds, FILE_PATH_FIELD.id);
    const upper = valueFor(metrics.upper_bounds, FILE_PATH_FIELD.id);
    targets.set(file, lower && upper?.equals(lower) ? lower.toString() : undefined);
  }
  return targets.get(file);
}

export class DeleteIndex {
  readonly #shape: TableShape;
  readonly #byPath = new Map<string, ManifestEntry[]>();
  readonly #byPartition = new Map<string, ManifestEntry[]>();
  readonly #keyBounds = new Map<ContentFile, { field: Field; bounds: ColumnBounds }[]>();

  constructor(shape: TableShape, deletes: readonly ManifestEntry[]) {
    this.#shape = shape;
    for (const entry of deletes) {
      const { file } = entry;
      const target = onlyTargetOf(file);
      const global = file.content === EQUALITY_DELETES && isUnpartitioned(shape.spec(file.specId));
      const groups = target === undefined ? this.#byPartition : this.#byPath;
      const key = target ?? (global ? EVERYWHERE : partitionKey(file.specId, file.partition));
      if (!groups.get(key)?.push(entry)) groups.set(key, [entry]);
    }
  }

  deletesFor({ file, sequenceNumber }: ManifestEntry): ContentFile[] {
    const candidates = [
      ...(this.#byPath.get(file.path) ?? []),
      ...(this.#byPartition.size > 0 ? this.#inPartitionOf(file) : []),
    ];
    let metrics: FileMetrics | undefined;
    const boundsOf = (field: Field) =>
      columnBounds((metrics ??= file.metrics()), file.rowCount, field);
    const applying = candidates
      .filter((deletes) =>
        deletes.file.content === POSITION_DELETES
          ? deletes.sequenceNumber >= sequenceNumber
          : deletes.sequenceNumber > sequenceNumber &&
            this.#boundsOfKeys(deletes.file).every(({ field, bounds }) =>
              mightShareValue(field, bounds, boundsOf(field)),
            ),
      )
      .map((deletes) => deletes.file);
    if (!applying.some(({ blob }) => blob)) return applying;
    return applying.filter(({ blob, content }) => blob || content === EQUALITY_DELETES);
  }

  #inPartitionOf(file: ContentFile): ManifestEntry[] {
    const keys = [partitionKey(file.specId, file.partition), EVERYWHERE];
    return keys.flatMap((key) => this.#byPartition.get(key) ?? []);
  }

  /** Only the key columns: a delete file's other columns say nothing of the rows that it deletes. */
  #boundsOfKeys(deletes: ContentFile) {
    let keys = this.#keyBounds.get(deletes);
    if (!keys) {
      const metrics = deletes.metrics();
      keys = (deletes.equalityIds ?? [])
        .flatMap((id) => this.#shape.findField(id)?.field ?? [])
        .map((field) => ({ field, bounds: columnBounds(metrics, deletes.rowCount, field) }));
      this.#keyBounds.set(deletes, keys);
    }
    return keys;
  }
}

function mightShareValue({ type }: Field, a: ColumnBounds, b: ColumnBounds): boolean {
  if (isFloating(type) || (a.hasNulls !== false && b.hasNulls !== false)) return true;
  if (a.hasValues === false || b.hasValues === false) return false;
  const below = ({ max }: ColumnBounds, { min }: ColumnBounds) =>
    max !== undefined && min !== undefined && scalarComparator(type)(max, min) < 0;
  return !below(a, b) && !below(b, a);
}
