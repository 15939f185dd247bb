import type { Folder, RequestOptions } from "#storage";
import { NO_TXN_VERSION, type AppTransaction } from "../../format/change-set.js";
import { findField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import type { DeltaState } from "../delta-state.js";
import { byResolvedPath, sameVector } from "../files/file-set.js";
import { copyAdd, type AddAction } from "../log/actions.js";
import { checkPartitioning } from "../metadata/config-rules.js";
import { clusteringDomain } from "../metadata/domains.js";
import { PROPERTIES, type Properties } from "../metadata/properties.js";
import { mergeProtocols } from "../metadata/protocol.js";
import { schemaToJson, storedName } from "../metadata/schema-json.js";
import { TableConfig } from "../metadata/table-config.js";
import { removeAction, type FileActions } from "./file-actions.js";

/** These describe the log, so a restore leaves them as they are. */
const LOG_KEYS = [
  PROPERTIES.inCommitTimestamps.key,
  PROPERTIES.timedFromVersion.key,
  PROPERTIES.timedFromTime.key,
  PROPERTIES.checkpointProtectionVersion.key,
];
/** These describe the files, so they take the restored version's values, where it has any. */
const FILE_KEYS = [PROPERTIES.rowIdColumn.key, PROPERTIES.rowVersionColumn.key];

/** The actions that take the files of `base` to those of `target`. */
export async function restoredFiles(
  folder: Folder,
  base: DeltaState,
  target: DeltaState,
  options?: RequestOptions,
): Promise<FileActions> {
  const now = byResolvedPath(folder, await base.liveFiles(options));
  const then = byResolvedPath(folder, await target.liveFiles(options));
  const onlyIn = (files: Map<string, AddAction>, others: Map<string, AddAction>) =>
    [...files].filter(([path, add]) => !others.has(path) || !sameVector(add, others.get(path)!));
  const adds = onlyIn(then, now).map(([path, add]) => {
    // A file keeps the row ids that it was given since.
    const { baseRowId, defaultRowCommitVersion } = copyAdd(now.get(path) ?? add);
    return { ...copyAdd(add), dataChange: true, baseRowId, defaultRowCommitVersion };
  });
  const removes = onlyIn(now, then).map(([, add]) => removeAction(add, true));
  return { adds, removes, changeFiles: [] };
}

/**
 * The `txn` actions that take each app back to its version at `target`, so that an undone write can
 * land again.
 */
export function restoredTxns(base: DeltaState, target: DeltaState): AppTransaction[] {
  const [now, then] = [base.txnVersions, target.txnVersions];
  return [...new Set([...now.keys(), ...then.keys()])]
    .filter((appId) => now.get(appId) !== then.get(appId))
    .map((appId) => ({ appId, version: BigInt(then.get(appId) ?? NO_TXN_VERSION) }));
}

/** The definition of `target`, under a protocol that is never lowered. */
export function restoredConfig(base: TableConfig, target: TableConfig): TableConfig {
  if (base === target) return base;
  target.assertWritable();
  const schema = target.definition.schema.map((field) =>
    withLatestMark(field, base.definition.schema),
  );
  const metadata = {
    ...target.metadata,
    id: base.metadata.id,
    schemaString: schemaToJson(schema),
    configuration: restoredProperties(base, target),
  };
  const clustering = target.clustering ?? (base.clustering && clusteringDomain([]));
  const protocol = mergeProtocols(base.protocol, target.protocol);
  const config = new TableConfig(protocol, metadata, clustering);
  if (config.features.has("clustering")) checkPartitioning(config);
  return config;
}

function restoredProperties(base: TableConfig, target: TableConfig): Properties {
  const [now, then] = [base, target].map(({ configuration }) => Object.entries(configuration));
  const maxColumnId = Math.max(base.settings.maxColumnId, target.settings.maxColumnId);
  return {
    ...Object.fromEntries(now.filter(([key]) => LOG_KEYS.includes(key) || FILE_KEYS.includes(key))),
    ...Object.fromEntries(then.filter(([key]) => !LOG_KEYS.includes(key))),
    ...(maxColumnId > 0 && { [PROPERTIES.maxColumnId.key]: String(maxColumnId) }),
  };
}

/** Identity values that were handed out since are not handed out again. */
function withLatestMark(field: Field, latest: Schema): Field {
  if (!field.identity) return field;
  const stored = latest.map((other) => ({ ...other, name: storedName(other) }));
  const highWaterMark = findField(stored, storedName(field))?.identity?.highWaterMark;
  if (highWaterMark === undefined) return field;
  // If the column was dropped or replaced in between, the latest mark can be the lower one.
  const { start, step, highWaterMark: own = start - step } = field.identity;
  if ((highWaterMark - own) * step <= 0n) return field;
  return { ...field, identity: { ...field.identity, highWaterMark } };
}
