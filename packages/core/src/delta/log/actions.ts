/** The log's actions as they are stored. Some writers spell an absent member as null. */

export type StringMap = Readonly<Record<string, string | null>>;

export interface VectorDescriptor {
  readonly storageType: string;
  readonly pathOrInlineDv: string;
  readonly offset?: number | null;
  readonly sizeInBytes: number;
  readonly cardinality: number;
}

/** What `add`, `remove` and `cdc` have in common. */
export interface FileAction {
  /** URI-encoded, and untrusted. */
  readonly path: string;
  readonly partitionValues?: StringMap | null;
  readonly size?: number | null;
  readonly dataChange?: boolean | null;
  readonly stats?: string | null;
  readonly tags?: StringMap | null;
  readonly deletionVector?: VectorDescriptor | null;
  readonly baseRowId?: number | bigint | null;
  readonly defaultRowCommitVersion?: number | null;
}

export interface AddAction extends FileAction {
  readonly size: number;
  readonly modificationTime?: number | null;
  readonly clusteringProvider?: string | null;
}

export interface RemoveAction extends FileAction {
  readonly deletionTimestamp?: number | null;
  readonly extendedFileMetadata?: boolean | null;
}

export interface ChangeFileAction extends FileAction {
  readonly size: number;
}

export interface MetadataAction {
  readonly id: string;
  readonly name?: string | null;
  readonly description?: string | null;
  readonly format?: { readonly provider: string; readonly options?: StringMap | null } | null;
  readonly schemaString?: string | null;
  readonly partitionColumns?: readonly string[] | null;
  readonly configuration?: StringMap | null;
  readonly createdTime?: number | null;
}

export interface ProtocolAction {
  readonly minReaderVersion: number;
  readonly minWriterVersion: number;
  readonly readerFeatures?: readonly string[] | null;
  readonly writerFeatures?: readonly string[] | null;
}

export interface TxnAction {
  readonly appId: string;
  readonly version: number | bigint;
  readonly lastUpdated?: number | null;
}

export interface DomainAction {
  readonly domain: string;
  readonly configuration: string;
  readonly removed?: boolean | null;
}

export interface SidecarAction {
  readonly path: string;
  readonly sizeInBytes?: number | null;
}

/** Free-form: any member may hold any JSON. */
export type CommitInfo = Readonly<Record<string, unknown>>;

/** One line of a commit, or one row of a checkpoint. */
export interface Action {
  readonly add?: AddAction | null;
  readonly remove?: RemoveAction | null;
  readonly cdc?: ChangeFileAction | null;
  readonly metaData?: MetadataAction | null;
  readonly protocol?: ProtocolAction | null;
  readonly txn?: TxnAction | null;
  readonly domainMetadata?: DomainAction | null;
  readonly sidecar?: SidecarAction | null;
  readonly checkpointMetadata?: { readonly version: number } | null;
  readonly commitInfo?: CommitInfo | null;
}

/** The actions of one log file, by kind. */
export interface Actions {
  readonly adds: AddAction[];
  readonly removes: RemoveAction[];
  readonly changeFiles: ChangeFileAction[];
  readonly txns: TxnAction[];
  readonly domains: DomainAction[];
  readonly sidecars: SidecarAction[];
  metadata?: MetadataAction;
  protocol?: ProtocolAction;
  info?: CommitInfo;
}

export function groupActions(actions: Iterable<Action>): Actions {
  const all: Actions = {
    adds: [],
    removes: [],
    changeFiles: [],
    txns: [],
    domains: [],
    sidecars: [],
  };
  for (const action of actions) {
    if (action.add) all.adds.push(action.add);
    if (action.remove) all.removes.push(action.remove);
    if (action.cdc) all.changeFiles.push(action.cdc);
    if (action.txn) all.txns.push(action.txn);
    if (action.domainMetadata) all.domains.push(action.domainMetadata);
    if (action.sidecar) all.sidecars.push(action.sidecar);
    if (action.metaData) all.metadata = action.metaData;
    if (action.protocol) all.protocol = action.protocol;
    if (action.commitInfo) all.info = action.commitInfo;
  }
  return all;
}

export function changesData(action: FileAction): boolean {
  return action.dataChange !== false;
}

/** Tells one logical file from another with the same path. Empty where there is no vector. */
export function vectorId({ deletionVector: vector }: FileAction): string {
  if (!vector) return "";
  const offset = vector.offset == null ? "" : `@${vector.offset}`;
  return `${vector.storageType}${vector.pathOrInlineDv}${offset}`;
}

/**
 * Copies an action. Spreading is not enough, because an action from a checkpoint has getters for
 * members.
 */
export function copyAdd(add: AddAction): AddAction {
  return {
    path: add.path,
    partitionValues: add.partitionValues ?? {},
    size: add.size,
    modificationTime: add.modificationTime ?? 0,
    dataChange: changesData(add),
    stats: add.stats ?? undefined,
    tags: add.tags ?? undefined,
    deletionVector: add.deletionVector ?? undefined,
    baseRowId: add.baseRowId ?? undefined,
    defaultRowCommitVersion: add.defaultRowCommitVersion ?? undefined,
    clusteringProvider: add.clusteringProvider ?? undefined,
  };
}
