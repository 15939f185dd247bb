import { VarveError } from "#errors";
import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import type { DataType } from "../../schema/types.js";
import { FORMAT_FEATURES } from "../metadata/format-versions.js";
import { asBuffer, encodeValue, unscaledToBytes } from "../metadata/single-value.js";
import type { PartitionField, PartitionSpec } from "../partitioning/partition-spec.js";
import type { TableShape } from "../table-shape.js";
import { decimalSize, MANIFEST_LAYOUT, manifestSchema } from "./avro-schemas.js";
import { encodeAvro } from "./avro.js";
import { ADDED, DATA, DELETED, EXISTING, isLive, type NewEntry } from "./manifest-entry.js";
import {
  DATA_MANIFEST,
  DELETE_MANIFEST,
  type NewManifest,
  type PartitionSummary,
} from "./manifest-list.js";
import { orderedBounds } from "./metrics.js";

/** V1 requires the field, and nothing reads it. */
const BLOCK_SIZE = 64 * 1024 * 1024;

/**
 * A manifest and its row for a manifest list. There must be entries, all of one spec, and all of
 * data files or all of delete files. `path` is the one to record.
 */
export async function encodeManifest(
  shape: TableShape,
  entries: readonly NewEntry[],
  { path, snapshotId }: { path: string; snapshotId: bigint },
): Promise<{ bytes: Uint8Array; manifest: NewManifest }> {
  const version = shape.metadata["format-version"];
  const spec = requireKnownTransforms(shape.spec(entries[0].file.specId));
  const isData = entries[0].file.content === DATA;
  const header = {
    schema: stringifyExactJson(shape.schemaJson),
    "schema-id": String(shape.schemaJson["schema-id"]),
    "partition-spec": JSON.stringify(spec.json.fields),
    "partition-spec-id": String(spec.id),
    "format-version": String(version),
    ...(FORMAT_FEATURES[version].deleteManifests && { content: isData ? "data" : "deletes" }),
  };
  const schema = manifestSchema(version, spec);
  const bytes = await encodeAvro(schema, MANIFEST_LAYOUT, header, toRecords(entries, spec));
  const oldest = entries
    .filter(isLive)
    .reduce((min, entry) => Math.min(min, entry.sequenceNumber ?? Infinity), Infinity);
  const manifest: NewManifest = {
    manifest_path: path,
    manifest_length: bytes.length,
    partition_spec_id: spec.id,
    content: isData ? DATA_MANIFEST : DELETE_MANIFEST,
    min_sequence_number: oldest === Infinity ? undefined : oldest,
    added_snapshot_id: snapshotId,
    ...countEntries(entries),
    // Engines disagree on the order of UUIDs, and read a summary without bounds as all null.
    partitions: spec.fields.some(({ type }) => type.kind === "uuid")
      ? null
      : spec.fields.map(({ type }, index) =>
          summarize(
            type,
            entries.map((entry) => entry.file.partition[index]),
          ),
        ),
  };
  return { bytes, manifest };
}

export function requireKnownTransforms(spec: PartitionSpec): PartitionSpec {
  const index = spec.fields.findIndex((field) => field.transform.kind === "unknown");
  if (index < 0) return spec;
  const { name, transform } = spec.json.fields[index];
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `Varve cannot compute the partition field ${name} (${transform}), so it cannot write to those partitions. Write with the engine that made them.`,
  );
}

export function countEntries(entries: readonly NewEntry[]) {
  const files = [0, 0, 0];
  const rows = [0, 0, 0];
  for (const { status, file } of entries) {
    files[status]++;
    rows[status] += file.rowCount;
  }
  return {
    added_files_count: files[ADDED],
    existing_files_count: files[EXISTING],
    deleted_files_count: files[DELETED],
    added_rows_count: rows[ADDED],
    existing_rows_count: rows[EXISTING],
    deleted_rows_count: rows[DELETED],
  };
}

function* toRecords(entries: readonly NewEntry[], spec: PartitionSpec): Generator<object> {
  for (const { status, snapshotId, sequenceNumber, fileSequenceNumber, file } of entries) {
    const partition = spec.fields.map(
      (field, index) => [`_${index}`, toAvroValue(field, file.partition[index])] as const,
    );
    yield {
      status,
      snapshot_id: snapshotId,
      sequence_number: sequenceNumber,
      file_sequence_number: fileSequenceNumber,
      data_file: {
        ...file.metrics(),
        content: file.content,
        file_path: file.path,
        file_format: file.format,
        partition: Object.fromEntries(partition),
        record_count: file.rowCount,
        file_size_in_bytes: file.size,
        block_size_in_bytes: BLOCK_SIZE,
        equality_ids: file.equalityIds,
        referenced_data_file: file.referencedDataFile,
        first_row_id: file.firstRowId,
        content_offset: file.blob?.offset,
        content_size_in_bytes: file.blob?.size,
      },
    };
  }
}

function toAvroValue({ type, name }: PartitionField, value: Scalar): unknown {
  if (value === null) return null;
  if (typeof value === "object") return asBuffer(value as Uint8Array);
  if (type.kind !== "decimal") return value;
  const size = decimalSize(type.precision);
  const bytes = unscaledToBytes(value as bigint, size);
  if (bytes.length === size) return bytes;
  throw new VarveError(
    "INVALID_VALUE",
    `A value of the partition field ${name} does not fit its decimal type once truncated. Widen the column, or truncate to a smaller width.`,
  );
}

function summarize(type: DataType, values: readonly Scalar[]): PartitionSummary {
  const compare = scalarComparator(type);
  const ordinary = values.filter((value) => value !== null && !Number.isNaN(value));
  const summary = {
    contains_null: values.includes(null),
    contains_nan: values.includes(NaN),
  };
  if (ordinary.length === 0) return summary;
  const [lower, upper] = orderedBounds(
    type,
    ordinary.reduce((a, b) => (compare(a, b) <= 0 ? a : b)),
    ordinary.reduce((a, b) => (compare(a, b) >= 0 ? a : b)),
  );
  return {
    ...summary,
    lower_bound: encodeValue(type, lower),
    upper_bound: encodeValue(type, upper),
  };
}
