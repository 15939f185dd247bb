import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { ChangeSet } from "../format/change-set.js";
import type {
  CommitChanges,
  HistoryEntry,
  PendingCommit,
  WinningCommit,
  WinningCommitsOptions,
  StateSelector,
  TableFormat,
} from "../format/table-format.js";
import type { TableInspector } from "../format/table-inspector.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import type { LoadedMetadata, TableCatalog } from "./catalog.js";
import { creationUpdates } from "./definition/definition.js";
import { changeSources, snapshotsSince } from "./history/changes.js";
import { earlierMetadata } from "./history/earlier-metadata.js";
import { winningCommitsBetween } from "./history/winning-commits.js";
import { branchHead, selectSnapshot } from "./history/select-snapshot.js";
import { inspectorOf } from "./inspector.js";
import { IcebergState } from "./iceberg-state.js";
import { archiveSnapshots } from "./maintenance/archive-snapshots.js";
import { applyUpdates, NO_METADATA } from "./metadata/apply-updates.js";
import { SnapshotArchive } from "./metadata/snapshot-archive.js";
import { ancestorsOf, findSnapshot, versionOf } from "./metadata/snapshots.js";
import { historyEntry, mayCopyRows } from "./metadata/summary.js";
import { MAIN_BRANCH, type Snapshot } from "./metadata/table-metadata.js";
import { recallOrdinals } from "./metadata/v1-versions.js";
import { fixedFileCatalog, PathCatalog } from "./path-catalog.js";
import { TableFiles } from "./table-files.js";
import { TablePaths } from "./table-paths.js";
import { TableShape } from "./table-shape.js";
import { checkFileFolders } from "./write/file-folders.js";
import { IcebergCommit } from "./write/iceberg-commit.js";

export { isIcebergTable } from "./metadata/metadata-files.js";

export interface IcebergOptions {
  /** Reads a table that lies elsewhere than it records. */
  readonly relocate?: boolean;
  /** The branch that is read and written. */
  readonly branch?: string;
}

export class IcebergFormat implements TableFormat {
  readonly name = "iceberg";
  readonly folder: Folder;
  readonly catalog: TableCatalog;
  readonly branch: string;
  readonly archive: SnapshotArchive;
  readonly #relocate: boolean;
  #files: TableFiles | undefined;
  #head: IcebergState | undefined;

  constructor(folder: Folder, catalog: TableCatalog, options: IcebergOptions = {}) {
    this.folder = folder;
    this.catalog = catalog;
    this.archive = new SnapshotArchive(folder);
    this.branch = options.branch ?? MAIN_BRANCH;
    this.#relocate = options.relocate ?? false;
  }

  /** A table with no catalog. `metadataFile` is relative to `folder`. */
  static atPath(
    folder: Folder,
    { metadataFile, ...options }: IcebergOptions & { readonly metadataFile?: string } = {},
  ): IcebergFormat {
    const catalog = metadataFile ? fixedFileCatalog(folder, metadataFile) : new PathCatalog(folder);
    return new IcebergFormat(folder, catalog, options);
  }

  onBranch(branch: string): IcebergFormat {
    return new IcebergFormat(this.folder, this.catalog, { relocate: this.#relocate, branch });
  }

  async latest(options?: RequestOptions): Promise<IcebergState> {
    return this.#headOf(await this.#load(options));
  }

  async stateAt(selector: StateSelector, options?: RequestOptions): Promise<IcebergState> {
    const loaded = await this.#load(options);
    const selectIn = (each: LoadedMetadata) => {
      const { snapshot, schemaId } = selectSnapshot(each.metadata, selector, this.branch);
      return this.stateOf(each, snapshot, schemaId);
    };
    try {
      return selectIn(loaded);
    } catch (error) {
      if (!isVarveError(error, "VERSION_NOT_FOUND")) throw error;
      return selectIn(await this.archive.complete(loaded, options));
    }
  }

  /** Under the current schema, unless another is named. */
  stateOf(loaded: LoadedMetadata, snapshot: Snapshot | undefined, schemaId?: number): IcebergState {
    const { metadata } = loaded;
    // Some writers drop old schemas, and the current one can read every snapshot.
    const known = metadata.schemas.some((schema) => schema["schema-id"] === schemaId);
    const shape = new TableShape(metadata, known ? schemaId : undefined);
    const files = this.#filesAt(metadata.location);
    return new IcebergState({ files, loaded, shape, snapshot }, this.#head?.definition);
  }

  draft(definition: TableDefinition): IcebergState {
    const { staged } = this.catalog;
    const location = staged?.location ?? this.folder.url;
    const updates = creationUpdates(location, definition, staged);
    const shape = new TableShape(applyUpdates(NO_METADATA, updates, Date.now()));
    const files = this.#filesAt(location);
    checkFileFolders(files.paths, NO_METADATA, shape.metadata);
    return new IcebergState({ files, loaded: undefined, shape, snapshot: undefined, updates });
  }

  async *history(from: TableState, options?: RequestOptions): AsyncIterable<HistoryEntry> {
    const { loaded, metadata, snapshot } = from as IcebergState;
    let parentId: bigint | undefined;
    for (const each of ancestorsOf(metadata, snapshot)) {
      yield historyEntry(metadata, each);
      parentId = each["parent-snapshot-id"];
    }
    if (parentId === undefined) return;
    const { metadata: all } = await this.archive.complete(loaded!, options);
    for (const each of ancestorsOf(all, findSnapshot(all, parentId))) yield historyEntry(all, each);
  }

  inspector(state: TableState): TableInspector {
    return inspectorOf(state as IcebergState, this.archive);
  }

  async fileVersions(state: TableState, options?: RequestOptions): Promise<Map<string, number>> {
    const { metadata } = await this.archive.complete((state as IcebergState).loaded!, options);
    const { files } = await (state as IcebergState).planFiles(undefined, options);
    return new Map(
      files.flatMap(({ path, entry }) => {
        const snapshot = findSnapshot(metadata, entry.snapshotId);
        if (!snapshot || mayCopyRows(snapshot)) return [];
        return [[path, versionOf(metadata, entry.snapshotId)!]];
      }),
    );
  }

  winningCommits(
    base: TableState,
    head: TableState,
    options?: WinningCommitsOptions,
  ): AsyncIterable<WinningCommit> {
    return winningCommitsBetween(base as IcebergState, head as IcebergState, options);
  }

  prepare(changes: ChangeSet): PendingCommit {
    return new IcebergCommit(changes, this, (loaded) => this.#headOf(loaded));
  }

  afterCommit(committed: TableState): Promise<void> {
    return archiveSnapshots(this.catalog, this.archive, (committed as IcebergState).loaded!);
  }

  async *changes(
    fromVersion: number,
    head: TableState,
    options?: RequestOptions,
  ): AsyncIterable<CommitChanges> {
    const loaded = await this.#reachingBackTo(fromVersion - 1, head as IcebergState, options);
    const { snapshot } = head as IcebergState;
    for (const each of snapshotsSince(loaded.metadata, snapshot, fromVersion)) {
      const state = this.stateOf(loaded, each, each["schema-id"]);
      const sources = await changeSources(state, options);
      const removesRows = sources.some(({ kind }) => kind !== "insert");
      const parentSnapshotId = (await state.files.parentIdOf(each)) ?? undefined;
      // Iceberg has no feed to turn on: its snapshots always tell the inserts and deletes.
      yield { state, parentSnapshotId, recorded: true, copiesRows: true, sources, removesRows };
    }
  }

  /** The head's metadata, with the archive if its ancestors there stop short of `version`. */
  async #reachingBackTo(version: number, head: IcebergState, options?: RequestOptions) {
    const { loaded, metadata, snapshot } = head;
    for (const each of ancestorsOf(metadata, snapshot)) {
      const isFirst = each["parent-snapshot-id"] === undefined;
      if (isFirst || versionOf(metadata, each["snapshot-id"])! <= version) return loaded!;
    }
    return this.archive.complete(loaded!, options);
  }

  async #load(options?: RequestOptions): Promise<LoadedMetadata> {
    const loaded = await this.catalog.load(options);
    if (!loaded) {
      throw new VarveError(
        "TABLE_NOT_FOUND",
        `There is no table at ${this.folder.url}. Check the path, or create the table.`,
      );
    }
    if (loaded !== this.#head?.loaded) {
      const { metadata } = loaded;
      await recallOrdinals(metadata, earlierMetadata(this.#filesAt(metadata.location), options));
    }
    return loaded;
  }

  #headOf(loaded: LoadedMetadata): IcebergState {
    if (this.#head?.loaded === loaded) return this.#head;
    return (this.#head = this.stateOf(loaded, branchHead(loaded.metadata, this.branch)));
  }

  #filesAt(location: string): TableFiles {
    if (this.#files?.paths.location === location.replace(/\/+$/, "")) return this.#files;
    const paths = new TablePaths(this.folder, location);
    if (paths.moved && !this.#relocate) throw paths.movedError("INVALID_ARGUMENT");
    return (this.#files = new TableFiles(paths));
  }
}
