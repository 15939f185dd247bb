import { randomUUID } from "node:crypto";
import { columnAt } from "../../columns/batch.js";
import type { Batch, Column, Scalar } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { CODEC_NAMES } from "../../format/codec-names.js";
import type { WrittenFile } from "../../format/data-file.js";
import type { Compression, WriteLayout } from "../../format/table-state.js";
import type { Schema } from "../../schema/types.js";
import { sortOrderOf } from "../definition/sort-orders.js";
import { requireKnownTransforms } from "../manifests/encode-manifest.js";
import { ADDED, type ContentFile, DATA } from "../manifests/manifest-entry.js";
import { writtenMetrics } from "../manifests/metrics.js";
import { numberProperty, type TableMetadata } from "../metadata/table-metadata.js";
import { describePartition, type PartitionSpec } from "../partitioning/partition-spec.js";
import { transformColumn } from "../partitioning/transforms.js";
import { IcebergFile } from "../read/iceberg-file.js";
import type { TablePaths } from "../table-paths.js";
import type { TableShape } from "../table-shape.js";
import { newFilePath } from "./file-folders.js";

const TARGET_FILE_SIZE = 512 * 1024 * 1024;
/** Folder names are only for people, and file systems limit their length. */
const MAX_NAME_PART = 64;

export function writeLayout(paths: TablePaths, shape: TableShape, schema: Schema): WriteLayout {
  const { metadata } = shape;
  const spec = requireKnownTransforms(shape.defaultSpec);
  return {
    storedFields: schema,
    partitionColumns: (batch) => partitionColumns(spec, batch),
    sortOrder: sortOrderOf(shape),
    newFilePath: (partition) =>
      newFilePath(paths, metadata, "data", newDataName(spec, partition, ".parquet")),
    partitionOf(file) {
      const { specId, partition } = (file as IcebergFile).entry.file;
      return specId === spec.id ? partition : undefined;
    },
    asDataFile(written) {
      const file = toContentFile(written, paths, shape);
      const entry = { status: ADDED, snapshotId: 0n, sequenceNumber: Infinity, file } as const;
      return new IcebergFile(entry, { paths, shape });
    },
    compression: compressionOf(metadata),
    targetFileSize: numberProperty(metadata, "write.target-file-size-bytes", 0) || TARGET_FILE_SIZE,
  };
}

export function compressionOf({ properties }: TableMetadata, isDeleteFile = false): Compression {
  const own = isDeleteFile ? properties["write.delete.parquet.compression-codec"] : undefined;
  const wanted = own ?? properties["write.parquet.compression-codec"];
  return CODEC_NAMES.get(wanted?.toLowerCase() ?? "") ?? "zstd";
}

export function partitionColumns(spec: PartitionSpec, batch: Batch): Column[] {
  return spec.fields.map(({ transform, source, type }) =>
    source && transform.kind !== "void"
      ? transformColumn(transform, columnAt(batch, source.path))
      : constantColumn(type, null, batch.length),
  );
}

/** A new file's path below the table's data folder. */
export function newDataName(
  spec: PartitionSpec,
  partition: readonly Scalar[],
  suffix: string,
): string {
  const folders = describePartition(spec, partition).map(folderName);
  return [...folders, randomUUID() + suffix].join("/");
}

/** Engines disagree on whether a recorded path is percent-encoded, so ours hold nothing to encode. */
function folderName([name, value]: [string, unknown]): string {
  const text = ArrayBuffer.isView(value) ? Buffer.from(value as Uint8Array).toString("hex") : value;
  return `${nameInFolders(name)}=${plain(String(text), /[^\w.-]|\.$|^$/g)}`;
}

/** A partition field's name as it appears in our folder names. */
export function nameInFolders(name: string): string {
  return plain(name, /\W|^(?=\d)/g);
}

function plain(part: string, unfit: RegExp): string {
  return part.slice(0, MAX_NAME_PART).replace(unfit, "_");
}

/** A data file that was written under the shape's schema and default spec. */
export function toContentFile(
  written: Omit<WrittenFile, "createdAt">,
  paths: TablePaths,
  { metadata, schema }: TableShape,
): ContentFile {
  return {
    content: DATA,
    path: paths.record(written.path),
    format: "PARQUET",
    specId: metadata["default-spec-id"],
    partition: written.partition,
    rowCount: written.rowCount,
    size: written.size,
    metrics: () => ({
      ...writtenMetrics(written, schema, metadata.properties),
      sort_order_id: written.sortOrderId,
    }),
  };
}
