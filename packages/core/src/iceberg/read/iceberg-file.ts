import type { ColumnBounds, Statistics } from "../../expression/statistics.js";
import type { DataFile, FileConstant, Partition } from "../../format/data-file.js";
import { fieldAt } from "../../schema/lookup.js";
import type { FieldPath } from "../../schema/types.js";
import type { ContentFile, FileMetrics, ManifestEntry } from "../manifests/manifest-entry.js";
import { fileKey } from "../manifests/manifest-entry.js";
import { columnBounds } from "../manifests/metrics.js";
import { describePartition, partitionKey } from "../partitioning/partition-spec.js";
import type { TablePaths } from "../table-paths.js";
import type { TableShape } from "../table-shape.js";
import { type DeleteIndex, onlyTargetOf } from "./delete-index.js";

/** This suffix marks our own position delete files, which never list a row twice. */
export const POSITION_FILE_SUFFIX = "-positions.parquet";

/** What the files of one snapshot share. */
export interface FileContext {
  readonly paths: TablePaths;
  readonly shape: TableShape;
  readonly deletes?: DeleteIndex;
}

export class IcebergFile implements DataFile {
  readonly entry: ManifestEntry;
  readonly context: FileContext;
  readonly path: string;
  readonly size: number;
  readonly rowCount: number;
  #deletes: readonly ContentFile[] | undefined;

  constructor(entry: ManifestEntry, context: FileContext) {
    this.entry = entry;
    this.context = context;
    this.path = context.paths.resolve(entry.file.path);
    this.size = entry.file.size;
    this.rowCount = entry.file.rowCount;
  }

  get format(): string {
    return this.entry.file.format.toLowerCase();
  }

  get partition(): Partition {
    const { specId, partition } = this.entry.file;
    return {
      key: partitionKey(specId, partition),
      describe: () =>
        Object.fromEntries(describePartition(this.context.shape.spec(specId), partition)),
    };
  }

  get constants(): FileConstant[] {
    return constantsOf(this.entry.file, this.context.shape);
  }

  get statistics(): Statistics {
    return statisticsOf(this.entry.file, this.context.shape);
  }

  get sortOrderId(): number | undefined {
    return this.entry.file.metrics().sort_order_id ?? undefined;
  }

  get tracking(): DataFile["tracking"] {
    const { file, sequenceNumber: version } = this.entry;
    return file.firstRowId === undefined
      ? undefined
      : { baseRowId: BigInt(file.firstRowId), version };
  }

  get deletes(): readonly ContentFile[] {
    return (this.#deletes ??= this.context.deletes?.deletesFor(this.entry) ?? []);
  }

  get deleteFileCount(): number {
    return this.deletes.length;
  }

  get deletesKey(): string {
    return this.deletes.map(fileKey).sort().join("\n");
  }

  get deletedRowCount(): number | undefined {
    const [first, ...others] = this.deletes;
    if (!first) return 0;
    const exact =
      first.blob !== undefined ||
      (first.path.endsWith(POSITION_FILE_SUFFIX) && onlyTargetOf(first) !== undefined);
    return exact && others.length === 0 ? first.rowCount : undefined;
  }
}

function constantsOf(file: ContentFile, shape: TableShape): FileConstant[] {
  return shape
    .spec(file.specId)
    .fields.flatMap(({ transform, source }, index) =>
      transform.kind === "identity" && source
        ? [{ path: source.path, value: file.partition[index], overrides: false }]
        : [],
    );
}

export function statisticsOf(file: ContentFile, shape: TableShape): Statistics {
  let metrics: FileMetrics | undefined;
  return {
    bounds(path: FieldPath): ColumnBounds | undefined {
      const field = fieldAt(shape.schema, path);
      if (!field) return undefined;
      const index = shape
        .spec(file.specId)
        .fields.findIndex(
          ({ transform, source }) => transform.kind === "identity" && source?.field.id === field.id,
        );
      if (index >= 0) return { constant: file.partition[index] };
      return columnBounds((metrics ??= file.metrics()), file.rowCount, field);
    },
  };
}
