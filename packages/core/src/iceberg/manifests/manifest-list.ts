import { FORMAT_FEATURES, type FormatVersion } from "../metadata/format-versions.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { MANIFEST_LIST_LAYOUT, manifestListSchema } from "./avro-schemas.js";
import { corruptAvro, decodeAvro, encodeAvro } from "./avro.js";

export const DATA_MANIFEST = 0;
export const DELETE_MANIFEST = 1;

export interface PartitionSummary {
  readonly contains_null: boolean;
  readonly contains_nan?: boolean | null;
  readonly lower_bound?: Buffer | null;
  readonly upper_bound?: Buffer | null;
}

/** One row of a manifest list, in the specification's spelling. V1 may leave the counts out. */
export interface ManifestFile {
  readonly manifest_path: string;
  readonly manifest_length: number;
  readonly partition_spec_id: number;
  readonly content: typeof DATA_MANIFEST | typeof DELETE_MANIFEST;
  readonly sequence_number: number;
  readonly min_sequence_number: number;
  readonly added_snapshot_id?: bigint | null;
  readonly added_files_count?: number | null;
  readonly existing_files_count?: number | null;
  readonly deleted_files_count?: number | null;
  readonly added_rows_count?: number | null;
  readonly existing_rows_count?: number | null;
  readonly deleted_rows_count?: number | null;
  readonly partitions?: readonly PartitionSummary[] | null;
  /** Set if the manifest is encrypted. */
  readonly key_metadata?: Buffer | null;
  readonly first_row_id?: number | null;
}

/** A manifest that no snapshot lists yet. The snapshot that does gives it its sequence number. */
export interface NewManifest extends Omit<ManifestFile, "sequence_number" | "min_sequence_number"> {
  readonly sequence_number?: number;
  readonly min_sequence_number?: number;
}

export const V1_DEFAULTS = {
  content: DATA_MANIFEST,
  sequence_number: 0,
  min_sequence_number: 0,
} as const;

export function withSequenceNumber(manifest: NewManifest, sequenceNumber: number): ManifestFile {
  return {
    ...manifest,
    sequence_number: manifest.sequence_number ?? sequenceNumber,
    min_sequence_number: manifest.min_sequence_number ?? sequenceNumber,
  };
}

export function liveFileCount(manifest: NewManifest): number | undefined {
  const { added_files_count: added, existing_files_count: existing } = manifest;
  return added == null || existing == null ? undefined : added + existing;
}

export async function decodeManifestList(bytes: Uint8Array, name: string): Promise<ManifestFile[]> {
  const { records } = await decodeAvro<ManifestFile>(bytes, MANIFEST_LIST_LAYOUT, name);
  return records.map(({ record }) => {
    if (typeof record.manifest_path !== "string") throw corruptAvro(name, "it lists no manifests");
    return { ...V1_DEFAULTS, ...record };
  });
}

/** The parent snapshot that the header names: `null` for none, and `undefined` if it does not say. */
export async function parentIdInList(
  bytes: Uint8Array,
  name: string,
): Promise<bigint | null | undefined> {
  const { header } = await decodeAvro(bytes, MANIFEST_LIST_LAYOUT, name);
  const id = header.get("parent-snapshot-id") ?? "";
  if (/^-?\d+$/.test(id)) return BigInt(id);
  return id === "null" ? null : undefined;
}

export function encodeManifestList(
  version: FormatVersion,
  snapshot: Pick<
    Snapshot,
    "snapshot-id" | "parent-snapshot-id" | "sequence-number" | "first-row-id"
  >,
  manifests: readonly ManifestFile[],
): Promise<Uint8Array> {
  const header = {
    "format-version": String(version),
    "snapshot-id": String(snapshot["snapshot-id"]),
    "parent-snapshot-id": String(snapshot["parent-snapshot-id"] ?? null),
    ...(FORMAT_FEATURES[version].sequenceNumbers && {
      "sequence-number": String(snapshot["sequence-number"]),
    }),
    ...(FORMAT_FEATURES[version].rowLineage && {
      "first-row-id": String(snapshot["first-row-id"]),
    }),
  };
  return encodeAvro(manifestListSchema(version), MANIFEST_LIST_LAYOUT, header, manifests);
}
