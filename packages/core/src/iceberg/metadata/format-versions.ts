/** What each Iceberg format version can do. Code asks this table, and never compares version numbers. */

export type FormatVersion = 1 | 2 | 3;

export interface FormatFeatures {
  /** Snapshots, manifests and entries carry sequence numbers. */
  readonly sequenceNumbers: boolean;
  /** Manifests and entries say whether they hold data or deletes. */
  readonly deleteManifests: boolean;
  /** Rows can be deleted by position, without rewriting their file. */
  readonly positionDeletes: boolean;
  /** Rows can be deleted by key, without reading the table. */
  readonly equalityDeletes: boolean;
  /** A manifest entry may leave its snapshot id to the manifest list. */
  readonly inheritedSnapshotIds: boolean;
  /** A manifest list must give each manifest's file and row counts. */
  readonly requiredManifestCounts: boolean;
  /** Partition fields keep their ids, so one can be removed instead of becoming `void` in its place. */
  readonly stablePartitionFieldIds: boolean;
  /** The metadata must give a `table-uuid`. */
  readonly requiredTableUuid: boolean;
  /** Writers must fill in `schema`, `partition-spec` and `block_size_in_bytes`. */
  readonly deprecatedFields: boolean;
  /** Rows are deleted by position with one deletion vector for each data file, never with delete files. */
  readonly deletionVectors: boolean;
  /** Each row has an id, and the sequence number of the commit that last changed it. */
  readonly rowLineage: boolean;
  /** Fields can have an `initial-default` and a `write-default`. */
  readonly defaultValues: boolean;
  /** Columns can be variants, nanosecond timestamps, geospatial or of the type `unknown`. */
  readonly extendedTypes: boolean;
  /** A table without a snapshot has a null `current-snapshot-id`, instead of -1. */
  readonly nullSnapshotId: boolean;
}

export const FORMAT_FEATURES: Readonly<Record<FormatVersion, FormatFeatures>> = {
  1: {
    sequenceNumbers: false,
    deleteManifests: false,
    positionDeletes: false,
    equalityDeletes: false,
    inheritedSnapshotIds: false,
    requiredManifestCounts: false,
    stablePartitionFieldIds: false,
    requiredTableUuid: false,
    deprecatedFields: true,
    deletionVectors: false,
    rowLineage: false,
    defaultValues: false,
    extendedTypes: false,
    nullSnapshotId: false,
  },
  2: {
    sequenceNumbers: true,
    deleteManifests: true,
    positionDeletes: true,
    equalityDeletes: true,
    inheritedSnapshotIds: true,
    requiredManifestCounts: true,
    stablePartitionFieldIds: true,
    requiredTableUuid: true,
    deprecatedFields: false,
    deletionVectors: false,
    rowLineage: false,
    defaultValues: false,
    extendedTypes: false,
    nullSnapshotId: false,
  },
  3: {
    sequenceNumbers: true,
    deleteManifests: true,
    positionDeletes: true,
    equalityDeletes: true,
    inheritedSnapshotIds: true,
    requiredManifestCounts: true,
    stablePartitionFieldIds: true,
    requiredTableUuid: true,
    deprecatedFields: false,
    deletionVectors: true,
    rowLineage: true,
    defaultValues: true,
    extendedTypes: true,
    nullSnapshotId: true,
  },
};

/** The versions that Varve reads and writes, oldest first. */
export const FORMAT_VERSIONS = Object.keys(FORMAT_FEATURES).map(Number) as FormatVersion[];
export const NEWEST_FORMAT_VERSION = FORMAT_VERSIONS.at(-1)!;
/** The version of a new table. */
export const DEFAULT_FORMAT_VERSION: FormatVersion = 2;

export function featuresOf(metadata: { readonly "format-version": FormatVersion }): FormatFeatures {
  return FORMAT_FEATURES[metadata["format-version"]];
}
