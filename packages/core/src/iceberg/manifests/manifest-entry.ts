import type { Scalar } from "../../columns/column.js";

export const EXISTING = 0;
export const ADDED = 1;
export const DELETED = 2;

export const DATA = 0;
export const POSITION_DELETES = 1;
export const EQUALITY_DELETES = 2;

export type ByColumn<T> = readonly { readonly key: number; readonly value: T }[] | null;

/** A file's metrics by field id, in the specification's spelling. Other members pass through. */
export interface FileMetrics {
  readonly value_counts?: ByColumn<number>;
  readonly null_value_counts?: ByColumn<number>;
  readonly nan_value_counts?: ByColumn<number>;
  readonly lower_bounds?: ByColumn<Buffer>;
  readonly upper_bounds?: ByColumn<Buffer>;
  readonly sort_order_id?: number | null;
}

/** A data file or a delete file. */
export interface ContentFile {
  readonly content: typeof DATA | typeof POSITION_DELETES | typeof EQUALITY_DELETES;
  /** The path exactly as the manifest records it, because position deletes match on that text. */
  readonly path: string;
  readonly format: string;
  readonly specId: number;
  readonly partition: readonly Scalar[];
  readonly rowCount: number;
  readonly size: number;
  readonly equalityIds?: readonly number[];
  readonly referencedDataFile?: string;
  /** For a deletion vector: where it lies in its Puffin file, which may hold others too. */
  readonly blob?: { readonly offset: number; readonly size: number };
  /** With row lineage: the id that the first row of a data file inherits. */
  readonly firstRowId?: number;
  /** Decodes the metrics on each call, because as objects they would take most of a plan's memory. */
  readonly metrics: () => FileMetrics;
}

/** An entry to write. A sequence number that is left out is inherited from the commit. */
export interface NewEntry {
  readonly status: typeof EXISTING | typeof ADDED | typeof DELETED;
  /** The snapshot that added the file or, if the status says so, deleted it. */
  readonly snapshotId: bigint;
  readonly sequenceNumber?: number;
  readonly fileSequenceNumber?: number;
  readonly file: ContentFile;
}

export interface ManifestEntry extends NewEntry {
  /** The data sequence number, which decides what deletes apply to. */
  readonly sequenceNumber: number;
  /** The recorded path of the manifest that it was read from. */
  readonly manifestPath?: string;
}

export function isLive(entry: NewEntry): boolean {
  return entry.status !== DELETED;
}

/** Tells a table's files apart, including deletion vectors that share a Puffin file. */
export function fileKey({ path, blob }: ContentFile): string {
  return blob ? `${path}#${blob.offset}` : path;
}

export function valueFor<T>(values: ByColumn<T> | undefined, id: number): T | undefined {
  return values?.find((pair) => pair.key === id)?.value;
}
