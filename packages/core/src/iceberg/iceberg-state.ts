import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile, FileDeletes } from "../format/data-file.js";
import type {
  Capabilities,
  TableDefinition,
  TableState,
  WriteLayout,
  EvolveOptions,
} from "../format/table-state.js";
import type { LoadedMetadata, Update } from "./catalog.js";
import { definitionOf, definitionUpdates } from "./definition/definition.js";
import { sortOrderOf } from "./definition/sort-orders.js";
import { applyUpdates } from "./metadata/apply-updates.js";
import { ENCRYPTION_KEY, encryptionUnsupported } from "./metadata/encryption.js";
import { featuresOf } from "./metadata/format-versions.js";
import { PUBLISHED_VERSION } from "./metadata/properties.js";
import { lineageFields } from "./metadata/row-lineage.js";
import { versionOf } from "./metadata/snapshots.js";
import type { Snapshot, TableMetadata } from "./metadata/table-metadata.js";
import { parseTxnVersion, txnVersionsAt, type TxnVersions } from "./metadata/txn-versions.js";
import type { IcebergFile } from "./read/iceberg-file.js";
import { type IcebergPlan, planFiles } from "./read/plan-files.js";
import type { TableFiles } from "./table-files.js";
import { TableShape } from "./table-shape.js";
import { checkFileFolders } from "./write/file-folders.js";
import { writeLayout } from "./write/layout.js";

const ROW_CHANGE_MODES = ["write.delete.mode", "write.update.mode", "write.merge.mode"];

export interface StateParts {
  readonly files: TableFiles;
  /** Absent for a table that is still to be created. */
  readonly loaded: LoadedMetadata | undefined;
  readonly shape: TableShape;
  readonly snapshot: Snapshot | undefined;
  /** The uncommitted updates that turn `loaded` into the metadata of `shape`. */
  readonly updates?: readonly Update[];
}

/** One snapshot under one schema. A table with no snapshot is at version 0. */
export class IcebergState implements TableState, StateParts {
  readonly matchColumnsBy = "id";
  readonly files: TableFiles;
  readonly loaded: LoadedMetadata | undefined;
  readonly shape: TableShape;
  readonly snapshot: Snapshot | undefined;
  readonly updates: readonly Update[];
  readonly definition: TableDefinition;
  #layout: WriteLayout | undefined;
  #txnVersions: TxnVersions | undefined;

  /** If `known` equals the definition, that object is reused, so caches keyed by it stay valid. */
  constructor(parts: StateParts, known?: TableDefinition) {
    this.files = parts.files;
    this.loaded = parts.loaded;
    this.shape = parts.shape;
    this.snapshot = parts.snapshot;
    this.updates = parts.updates ?? [];
    const definition = definitionOf(parts.shape);
    this.definition = known && isDeepStrictEqual(known, definition) ? known : definition;
  }

  get metadata(): TableMetadata {
    return this.shape.metadata;
  }

  get version(): number {
    if (!this.loaded) return -1;
    return this.snapshot ? versionOf(this.metadata, this.snapshot["snapshot-id"])! : 0;
  }

  get snapshotId(): bigint | undefined {
    return this.snapshot?.["snapshot-id"];
  }

  get timestamp(): number {
    return this.snapshot?.["timestamp-ms"] ?? this.metadata["last-updated-ms"];
  }

  get tableId(): string {
    return this.metadata["table-uuid"] ?? this.metadata.location;
  }

  get capabilities(): Capabilities {
    const { properties } = this.metadata;
    const features = featuresOf(this.metadata);
    const rewrites = ROW_CHANGE_MODES.some(
      (key) => properties[key]?.toLowerCase() === "copy-on-write",
    );
    return {
      positionDeletes: features.positionDeletes && !rewrites,
      keyDeletes: features.equalityDeletes,
      changeFeed: true,
      changeFiles: false,
      columnMapping: true,
      partitionEvolution: true,
      appendOnly: false,
      isolation: "serializable",
      clusterBy: [],
      sortOrderId: sortOrderOf(this.shape)?.id,
      invariants: {},
      fieldDefaults: features.defaultValues,
      ...(features.rowLineage && { rowTracking: lineageFields(this.definition.schema) }),
    };
  }

  get details(): Record<string, unknown> {
    const { metadata, loaded } = this;
    return {
      formatVersion: metadata["format-version"],
      metadataFile: loaded ? this.files.paths.folder.urlOf(loaded.file) : null,
      schemaId: this.shape.schemaJson["schema-id"],
      partitionSpecId: metadata["default-spec-id"],
    };
  }

  planFiles(filter?: StatisticsFilter, options?: RequestOptions): Promise<IcebergPlan> {
    return planFiles(this.files, this.shape, this.snapshot, filter, options);
  }

  readDeletes(file: DataFile, options?: RequestOptions): Promise<FileDeletes> {
    const { entry, deletes, context } = file as IcebergFile;
    return this.files.deletes.read(entry.file, deletes, context.shape, options);
  }

  async txnVersion(appId: string): Promise<bigint | undefined> {
    return parseTxnVersion(appId, this.txnVersions.get(appId));
  }

  get txnVersions(): TxnVersions {
    return (this.#txnVersions ??= txnVersionsAt(this.metadata, this.snapshot));
  }

  /** Throws READ_ONLY if no commit can follow this metadata. */
  assertWritable(): void {
    const { paths } = this.files;
    if (paths.moved) throw paths.movedError("READ_ONLY");
    if (this.loaded?.readOnly) throw new VarveError("READ_ONLY", this.loaded.readOnly);
    if (ENCRYPTION_KEY in this.metadata.properties) throw encryptionUnsupported(paths.folder.url);
    if (PUBLISHED_VERSION in this.metadata.properties) {
      throw new VarveError(
        "READ_ONLY",
        `${paths.folder.url} is published from a Delta table. Write to that table instead.`,
      );
    }
  }

  writeLayout(): WriteLayout {
    this.assertWritable();
    return (this.#layout ??= writeLayout(this.files.paths, this.shape, this.definition.schema));
  }

  evolve(definition: TableDefinition, { allowsNotNull }: EvolveOptions = {}): IcebergState {
    const updates = definitionUpdates(this.shape, definition, {
      isNew: !this.loaded,
      allowsNotNull,
    });
    const metadata = applyUpdates(this.metadata, updates, this.metadata["last-updated-ms"]);
    checkFileFolders(this.files.paths, this.metadata, metadata);
    const shape = new TableShape(metadata);
    return new IcebergState(
      { ...this, shape, updates: [...this.updates, ...updates] },
      this.definition,
    );
  }
}
