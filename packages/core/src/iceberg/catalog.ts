/** How one table loads and commits its metadata. Commits are spelled as the REST catalog spells them. */
import type { RequestOptions } from "#storage";
import type { SendResult } from "../format/commit-outcome.js";
import type {
  FormatVersion,
  SchemaJson,
  Snapshot,
  SnapshotRef,
  SortOrderJson,
  SpecJson,
  TableMetadata,
} from "./metadata/table-metadata.js";

export type Requirement =
  | { readonly type: "assert-create" }
  | { readonly type: "assert-table-uuid"; readonly uuid: string }
  | {
      readonly type: "assert-ref-snapshot-id";
      readonly ref: string;
      /** `null` if the ref must not exist. */
      readonly "snapshot-id": bigint | null;
    }
  | { readonly type: "assert-last-assigned-field-id"; readonly "last-assigned-field-id": number }
  | { readonly type: "assert-current-schema-id"; readonly "current-schema-id": number }
  | {
      readonly type: "assert-last-assigned-partition-id";
      readonly "last-assigned-partition-id": number;
    }
  | { readonly type: "assert-default-sort-order-id"; readonly "default-sort-order-id": number }
  | { readonly type: "assert-default-spec-id"; readonly "default-spec-id": number };

/** Where an update names a schema, spec or sort order, -1 is the one that the commit added last. */
export type Update =
  | { readonly action: "assign-uuid"; readonly uuid: string }
  | { readonly action: "upgrade-format-version"; readonly "format-version": FormatVersion }
  | { readonly action: "set-location"; readonly location: string }
  | {
      readonly action: "add-schema";
      readonly schema: SchemaJson;
      readonly "last-column-id": number;
    }
  | { readonly action: "set-current-schema"; readonly "schema-id": number }
  | { readonly action: "remove-schemas"; readonly "schema-ids": readonly number[] }
  | { readonly action: "remove-partition-specs"; readonly "spec-ids": readonly number[] }
  | { readonly action: "add-spec"; readonly spec: SpecJson }
  | { readonly action: "set-default-spec"; readonly "spec-id": number }
  | { readonly action: "add-sort-order"; readonly "sort-order": SortOrderJson }
  | { readonly action: "set-default-sort-order"; readonly "sort-order-id": number }
  | { readonly action: "set-properties"; readonly updates: Readonly<Record<string, string>> }
  | { readonly action: "remove-properties"; readonly removals: readonly string[] }
  | { readonly action: "add-snapshot"; readonly snapshot: Snapshot }
  | { readonly action: "remove-snapshots"; readonly "snapshot-ids": readonly bigint[] }
  | ({ readonly action: "set-snapshot-ref"; readonly "ref-name": string } & SnapshotRef)
  | { readonly action: "remove-snapshot-ref"; readonly "ref-name": string };

export interface MetadataChange {
  readonly requirements: readonly Requirement[];
  readonly updates: readonly Update[];
}

export interface MetadataCommit extends MetadataChange {
  /** The commit's time, fixed so that a repeat stores the same bytes. A server uses its own. */
  readonly timestamp: number;
}

export interface LoadedMetadata {
  readonly metadata: TableMetadata;
  /** The metadata file: a URL, or a path relative to the table's folder. */
  readonly file: string;
  /** Why this catalog cannot commit on top of it, and what to do instead. */
  readonly readOnly?: string;
}

export type CatalogOutcome = SendResult<{ readonly loaded: LoadedMetadata }>;

/** What a catalog has chosen for a table whose first commit is yet to create it. */
export interface StagedTable {
  readonly uuid: string | undefined;
  readonly location: string;
  readonly properties: Readonly<Record<string, string>>;
}

export interface TableCatalog {
  readonly staged?: StagedTable;
  /** Set if a commit can land only directly on the metadata file of its `base`. */
  readonly needsExactBase?: boolean;
  /**
   * The current metadata, or `undefined` if there is no such table. It should be the same object
   * for as long as the table does not change.
   */
  load(options?: RequestOptions): Promise<LoadedMetadata | undefined>;
  /**
   * Makes one request, with no `base` to create the table. An error counts as an unknown result,
   * after which the same `commit` object may be sent again.
   */
  commit(base: LoadedMetadata | undefined, commit: MetadataCommit): Promise<CatalogOutcome>;
}

/** Whether `now` is another table than `known`. A catalog may give it the same name and folder. */
export function isAnotherTable(known: TableMetadata, now: TableMetadata): boolean {
  return known["table-uuid"] !== undefined && known["table-uuid"] !== now["table-uuid"];
}
