import type { RequestOptions } from "#storage";
import type { DataFile } from "./data-file.js";

export interface SnapshotRecord {
  readonly snapshotId: bigint;
  readonly parentId: bigint | undefined;
  readonly version: number | undefined;
  /** Milliseconds since the epoch. */
  readonly timestamp: number;
  readonly operation: string | null;
  readonly manifestList?: string;
  readonly summary: Readonly<Record<string, string>>;
}

export interface SnapshotLog {
  /** Every snapshot that the table has, on any branch, oldest first. */
  readonly snapshots: readonly SnapshotRecord[];
  /** When each snapshot became the current one, oldest first. A rollback repeats a snapshot. */
  readonly madeCurrent: readonly Pick<SnapshotRecord, "snapshotId" | "timestamp">[];
}

export interface DeleteFileRecord extends Pick<
  DataFile,
  "path" | "format" | "size" | "rowCount" | "partition"
> {
  /** 1 for position deletes, and 2 for equality deletes. */
  readonly content: number;
}

export interface ManifestRecord {
  readonly path: string;
  readonly size: number;
  /** 0 if it lists data files, and 1 if delete files. */
  readonly content: number;
  readonly specId: number;
  readonly addedSnapshotId?: bigint | null;
  readonly addedFiles?: number | null;
  readonly existingFiles?: number | null;
  readonly deletedFiles?: number | null;
}

/** What the metadata tables show of a format that has a tree of snapshots, with manifests. */
export interface TableInspector {
  snapshotLog(options?: RequestOptions): Promise<SnapshotLog>;
  /** The delete files that apply to any of `files`. */
  deleteFiles(files: readonly DataFile[]): DeleteFileRecord[];
  manifests(options?: RequestOptions): Promise<ManifestRecord[]>;
}
