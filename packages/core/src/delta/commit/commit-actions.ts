/** The actions of a commit on one particular version. */
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { ChangeSet } from "../../format/change-set.js";
import { asDeltaState, type DeltaState } from "../delta-state.js";
import { refuseSymlinkManifests, refuseUniForm } from "../files/write-rules.js";
import type { Action, CommitInfo, MetadataAction } from "../log/actions.js";
import { PROPERTIES } from "../metadata/properties.js";
import { mergeProtocols } from "../metadata/protocol.js";
import { TableConfig } from "../metadata/table-config.js";
import type { FileActions } from "./file-actions.js";
import { restoredConfig, restoredFiles, restoredTxns } from "./restore.js";
import { assignRowIds } from "./row-ids.js";

export async function commitActions(
  folder: Folder,
  base: DeltaState,
  changes: ChangeSet,
  written: FileActions,
  options?: RequestOptions,
): Promise<Action[]> {
  const target = changes.restore && asDeltaState(changes.restore);
  const wanted = changes.redefines
    ? withFeaturesOf(base.config, asDeltaState(changes.writtenFor).config)
    : base.config;
  const config = target ? restoredConfig(base.config, target.config) : wanted;
  const files = target ? await restoredFiles(folder, base, target, options) : written;
  const changesFiles = files.adds.length + files.removes.length > 0;
  // A restore or a replacement may drop the property, and the readers would be none the wiser.
  for (const each of [base.config, config]) {
    if (changesFiles) refuseSymlinkManifests(each);
    if (changesFiles || config.metadata.schemaString !== base.config.metadata.schemaString)
      refuseUniForm(each);
  }
  if (!target) await refuseMixedPartitioning(base, config, files, options);
  const { adds, domain } = await assignRowIds(folder, base, config, files, options);
  const txns = target ? restoredTxns(base, target) : changes.txns;
  const now = Date.now();
  const time = await inCommitTime(folder, base, config, now, options);
  return [
    { commitInfo: commitInfo(base, changes, config, now, time) },
    ...tableActions(base, config, time),
    ...(domain ? [{ domainMetadata: domain }] : []),
    ...txns.map(({ appId, version }) => ({ txn: { appId, version, lastUpdated: now } })),
    ...files.removes.map((remove) => ({ remove })),
    ...adds.map((add) => ({ add })),
    ...files.changeFiles.map((cdc) => ({ cdc })),
  ];
}

/**
 * Adds the table features that a winning commit turned on, because our commit must respect them
 * too.
 */
function withFeaturesOf(base: TableConfig, wanted: TableConfig): TableConfig {
  const protocol = mergeProtocols(wanted.protocol, base.protocol);
  if (protocol === wanted.protocol) return wanted;
  return new TableConfig(protocol, wanted.metadata, wanted.clustering);
}

async function refuseMixedPartitioning(
  base: DeltaState,
  config: TableConfig,
  { removes }: FileActions,
  options?: RequestOptions,
): Promise<void> {
  if (config === base.config || config.isPartitionedLike(base.config)) return;
  if ((await base.liveFiles(options)).length <= removes.length) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    "The files of a Delta table must all be partitioned alike. To partition it anew, overwrite all of it.",
  );
}

const isTimed = (config: TableConfig) => config.timedFrom < Infinity;

async function inCommitTime(
  folder: Folder,
  base: DeltaState,
  config: TableConfig,
  now: number,
  options?: RequestOptions,
): Promise<number | undefined> {
  if (!isTimed(config)) return undefined;
  if (base.version < 0) return now;
  // The first in-commit timestamp must be later than the previous commit file's modification time.
  const previous = isTimed(base.config)
    ? undefined
    : await folder.head(base.replay.anchor.path, options);
  return Math.max(now, Math.floor(previous?.lastModified ?? base.timestamp) + 1);
}

function commitInfo(
  base: DeltaState,
  { id, operation, blindAppend, dataChange }: ChangeSet,
  config: TableConfig,
  now: number,
  inCommitTimestamp: number | undefined,
): CommitInfo {
  const metrics = Object.entries(operation.metrics).map(([name, value]) => [name, String(value)]);
  const level = config.settings.isolation === "serializable" ? "Serializable" : "WriteSerializable";
  return {
    inCommitTimestamp,
    timestamp: inCommitTimestamp ?? now,
    userName: operation.user,
    operation: operation.name,
    operationParameters: operation.parameters,
    readVersion: base.version < 0 ? undefined : base.version,
    isolationLevel: dataChange ? level : "SnapshotIsolation",
    isBlindAppend: blindAppend,
    operationMetrics: Object.fromEntries(metrics) as unknown,
    userMetadata: operation.userMetadata,
    tags: config.capabilities.rowTracking && { "delta.rowTracking.preserved": "true" },
    engineInfo: "Varve",
    txnId: id,
  };
}

function tableActions(base: DeltaState, config: TableConfig, time: number | undefined): Action[] {
  if (base.version < 0) {
    const domains = config.clustering ? [{ domainMetadata: config.clustering }] : [];
    return [{ protocol: config.protocol }, { metaData: config.metadata }, ...domains];
  }
  const old = base.config;
  if (config === old) return [];
  const actions: Action[] = [];
  // A winner may have raised the protocol, or renamed the table, without changing its definition.
  const protocol = mergeProtocols(old.protocol, config.protocol);
  if (protocol !== old.protocol) actions.push({ protocol });
  if (!isDeepStrictEqual(config.definition, old.definition)) {
    actions.push({ metaData: redefined(base, config, time) });
  }
  if (config.clustering && config.clustering.configuration !== old.clustering?.configuration) {
    actions.push({ domainMetadata: config.clustering });
  }
  return actions;
}

function redefined(base: DeltaState, config: TableConfig, time?: number): MetadataAction {
  const configuration = { ...config.configuration };
  const [versionKey, timeKey] = [PROPERTIES.timedFromVersion.key, PROPERTIES.timedFromTime.key];
  if (time === undefined) {
    delete configuration[versionKey];
    delete configuration[timeKey];
  } else if (!isTimed(base.config)) {
    configuration[versionKey] = String(base.version + 1);
    configuration[timeKey] = String(time);
  }
  const { format, schemaString, partitionColumns } = config.metadata;
  return { ...base.config.metadata, format, schemaString, partitionColumns, configuration };
}
