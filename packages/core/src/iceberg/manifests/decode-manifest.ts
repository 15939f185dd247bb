import type { Scalar } from "../../columns/column.js";
import { unscaledFromBytes } from "../metadata/single-value.js";
import type { PartitionField, PartitionSpec } from "../partitioning/partition-spec.js";
import { MANIFEST_LAYOUT } from "./avro-schemas.js";
import { corruptAvro, decodeAvro } from "./avro.js";
import {
  ADDED,
  type ContentFile,
  DATA,
  DELETED,
  type FileMetrics,
  type ManifestEntry,
  POSITION_DELETES,
} from "./manifest-entry.js";
import type { ManifestFile } from "./manifest-list.js";

type AvroValue = null | boolean | number | bigint | string | Buffer;

interface StoredEntry {
  status: ManifestEntry["status"];
  snapshot_id?: bigint | null;
  sequence_number?: number | null;
  file_sequence_number?: number | null;
  data_file: FileMetrics & {
    content?: ContentFile["content"];
    file_path: string;
    file_format: string;
    partition: Record<string, AvroValue | undefined>;
    record_count: number;
    file_size_in_bytes: number;
    equality_ids?: number[] | null;
    referenced_data_file?: string | null;
    first_row_id?: number | null;
    content_offset?: number | null;
    content_size_in_bytes?: number | null;
  };
}

/** The entries, with what they inherit from `manifest` filled in. `name` is for messages. */
export async function decodeManifest(
  bytes: Uint8Array,
  manifest: ManifestFile,
  spec: PartitionSpec,
  name: string,
): Promise<{ entries: ManifestEntry[]; decodedSize: number }> {
  const { records, decodedSize } = await decodeAvro<StoredEntry>(bytes, MANIFEST_LAYOUT, name);
  let nextRowId = manifest.first_row_id ?? undefined;
  const entries = records.map(({ record, whole }): ManifestEntry => {
    const { status, data_file: file } = record;
    if (typeof file?.file_path !== "string") throw corruptAvro(name, "it is not a manifest");
    const partition = spec.fields.map((field, index) => {
      const value = file.partition[`_${index}`];
      if (value !== undefined) return partitionValue(field, value);
      if (field.transform.kind === "void") return null;
      throw corruptAvro(name, `it lacks the partition field ${field.name}`);
    });
    let firstRowId = file.first_row_id ?? undefined;
    if (firstRowId === undefined && nextRowId !== undefined && status !== DELETED) {
      firstRowId = nextRowId;
      nextRowId += file.record_count;
    }
    const inherits = status === ADDED || manifest.sequence_number === 0;
    const inherited = inherits ? manifest.sequence_number : undefined;
    return {
      status,
      snapshotId: record.snapshot_id ?? manifest.added_snapshot_id!,
      sequenceNumber: record.sequence_number ?? manifest.sequence_number,
      fileSequenceNumber: record.file_sequence_number ?? inherited,
      manifestPath: manifest.manifest_path,
      file: {
        content: file.content ?? DATA,
        path: file.file_path,
        format: file.file_format,
        specId: spec.id,
        partition,
        rowCount: file.record_count,
        size: file.file_size_in_bytes,
        equalityIds: file.equality_ids ?? undefined,
        referencedDataFile: file.referenced_data_file ?? undefined,
        blob: blobOf(file, name),
        firstRowId,
        metrics: metricsOf(whole),
      },
    };
  });
  // Avro has no end marker, so a file cut between two blocks would read as a shorter one.
  const listed = (manifest.added_files_count ?? 0) + (manifest.existing_files_count ?? 0);
  if (entries.length < listed) {
    throw corruptAvro(name, `it holds ${entries.length} of its ${listed} entries`);
  }
  return { entries, decodedSize };
}

/** Reads the spec id from a manifest's header, for early V1 snapshots that have no manifest list. */
export async function specIdOfManifest(bytes: Uint8Array, name: string): Promise<number> {
  const { header } = await decodeAvro(bytes, MANIFEST_LAYOUT, name);
  return Number(header.get("partition-spec-id") ?? 0);
}

function blobOf(file: StoredEntry["data_file"], name: string): ContentFile["blob"] {
  if (file.content !== POSITION_DELETES || file.file_format.toLowerCase() !== "puffin")
    return undefined;
  const { content_offset: offset, content_size_in_bytes: size } = file;
  if (offset != null && size != null && offset >= 0 && size > 0 && file.referenced_data_file)
    return { offset, size };
  throw corruptAvro(name, `it does not locate the deletion vector in ${file.file_path}`);
}

function metricsOf(whole: () => StoredEntry): () => FileMetrics {
  return () => whole().data_file;
}

function partitionValue({ type, transform }: PartitionField, value: AvroValue): Scalar {
  if (value === null || transform.kind === "unknown") return value;
  switch (type.kind) {
    case "integer":
    case "date":
      return Number(value);
    case "long":
      return BigInt(value as number | bigint);
    case "decimal":
      return unscaledFromBytes(value as Buffer);
    case "uuid":
      // Some writers use Avro's own uuid, which is text.
      return new Uint8Array(
        typeof value === "string"
          ? Buffer.from(value.replaceAll("-", ""), "hex")
          : (value as Buffer),
      );
    case "binary":
    case "fixed":
      return new Uint8Array(value as Buffer);
    default:
      return value;
  }
}
