/**
 * Table metadata in the JSON's own spelling, so that members we do not know pass through a commit.
 * V1's older spellings are brought to V2's on reading, and snapshot ids are always bigints.
 */
import { VarveError } from "#errors";
import type { FormatVersion } from "./format-versions.js";

export type { FormatVersion };

export interface FieldJson {
  readonly id: number;
  readonly name: string;
  readonly required: boolean;
  readonly type: TypeJson;
  readonly doc?: string;
  readonly "initial-default"?: unknown;
  readonly "write-default"?: unknown;
}

export interface StructJson {
  readonly type: "struct";
  readonly fields: readonly FieldJson[];
}

export type TypeJson =
  | string
  | StructJson
  | {
      readonly type: "list";
      readonly "element-id": number;
      readonly element: TypeJson;
      readonly "element-required": boolean;
    }
  | {
      readonly type: "map";
      readonly "key-id": number;
      readonly key: TypeJson;
      readonly "value-id": number;
      readonly value: TypeJson;
      readonly "value-required": boolean;
    };

export interface SchemaJson extends StructJson {
  readonly "schema-id": number;
  readonly "identifier-field-ids"?: readonly number[];
}

export interface PartitionFieldJson {
  readonly name: string;
  readonly transform: string;
  readonly "source-id": number;
  readonly "field-id": number;
}

export interface SpecJson {
  readonly "spec-id": number;
  readonly fields: readonly PartitionFieldJson[];
}

export interface SortFieldJson {
  readonly transform: string;
  readonly "source-id": number;
  readonly direction: "asc" | "desc";
  readonly "null-order": "nulls-first" | "nulls-last";
}

export interface SortOrderJson {
  readonly "order-id": number;
  readonly fields: readonly SortFieldJson[];
}

export interface Snapshot {
  readonly "snapshot-id": bigint;
  readonly "parent-snapshot-id"?: bigint;
  /** Absent from snapshots that were written under V1, where it counts as 0. */
  readonly "sequence-number"?: number;
  readonly "timestamp-ms": number;
  readonly "manifest-list"?: string;
  /** What early V1 writers stored in place of a manifest list. */
  readonly manifests?: readonly string[];
  readonly summary?: Readonly<Record<string, string>>;
  readonly "schema-id"?: number;
  /** With row lineage: the row ids that the snapshot assigned start here, and are this many. */
  readonly "first-row-id"?: number;
  readonly "added-rows"?: number;
  /** Set if the manifest list is encrypted. */
  readonly "key-id"?: string;
}

export interface SnapshotRef {
  readonly "snapshot-id": bigint;
  readonly type: "branch" | "tag";
  readonly "min-snapshots-to-keep"?: number;
  readonly "max-snapshot-age-ms"?: number;
  readonly "max-ref-age-ms"?: number;
}

export interface StatisticsFile {
  readonly "snapshot-id": bigint;
  readonly "statistics-path": string;
}

export interface TableMetadata {
  readonly "format-version": FormatVersion;
  readonly "table-uuid"?: string;
  readonly location: string;
  readonly "last-sequence-number": number;
  /** With row lineage: a row id above all that were assigned. */
  readonly "next-row-id"?: number;
  readonly "last-updated-ms": number;
  readonly "last-column-id": number;
  readonly "current-schema-id": number;
  readonly schemas: readonly SchemaJson[];
  readonly "default-spec-id": number;
  readonly "partition-specs": readonly SpecJson[];
  readonly "last-partition-id": number;
  readonly "default-sort-order-id": number;
  readonly "sort-orders": readonly SortOrderJson[];
  readonly properties: Readonly<Record<string, string>>;
  /** The JSON's `current-snapshot-id` is kept here too, as the branch `main`. */
  readonly refs: Readonly<Record<string, SnapshotRef>>;
  readonly snapshots: readonly Snapshot[];
  readonly statistics?: readonly StatisticsFile[];
  readonly "partition-statistics"?: readonly StatisticsFile[];
  readonly "snapshot-log": readonly {
    readonly "timestamp-ms": number;
    readonly "snapshot-id": bigint;
  }[];
  readonly "metadata-log": readonly {
    readonly "timestamp-ms": number;
    readonly "metadata-file": string;
  }[];
}

export const MAIN_BRANCH = "main";
export const FIRST_PARTITION_FIELD_ID = 1000;

export function findRef(metadata: TableMetadata, name: string): SnapshotRef | undefined {
  return Object.hasOwn(metadata.refs, name) ? metadata.refs[name] : undefined;
}

export function schemaById(metadata: TableMetadata, id: number): SchemaJson {
  return metadata.schemas.find((schema) => schema["schema-id"] === id) ?? missing(`schema ${id}`);
}

export function specById(metadata: TableMetadata, id: number): SpecJson {
  const spec = metadata["partition-specs"].find((candidate) => candidate["spec-id"] === id);
  return spec ?? missing(`partition spec ${id}`);
}

export function missing(what: string): never {
  throw new VarveError(
    "CORRUPT_LOG",
    `The Iceberg metadata refers to ${what} but does not hold it. Open an earlier metadata file.`,
  );
}

/** A table property that holds a whole number, or `fallback` if it holds none. */
export function numberProperty(metadata: TableMetadata, key: string, fallback: number): number {
  const text = metadata.properties[key] ?? "";
  return /^\d+$/.test(text) ? Number(text) : fallback;
}

export function booleanProperty(metadata: TableMetadata, key: string, fallback: boolean): boolean {
  const text = metadata.properties[key];
  return text === undefined ? fallback : text.toLowerCase() === "true";
}
