/** The table properties in which Varve keeps its own records, which users do not see or set. */
import type { TableMetadata } from "./table-metadata.js";

export const DELETE_AFTER_COMMIT = "write.metadata.delete-after-commit.enabled";
/** Followed by a column's path: which metrics manifests hold of it. */
export const COLUMN_METRICS = "write.metadata.metrics.column.";
/** The Delta version that a published table shows. Its presence makes the table read-only. */
export const PUBLISHED_VERSION = "varve.published.delta-version";

/** Followed by an app id: its `txn` version on the main branch. */
export const MAIN_TXN_PREFIX = "varve.txn.";
/** The snapshot at which the main branch's `txn` versions were saved. */
export const MAIN_TXN_SNAPSHOT = "varve.txn-snapshot-id";
/** Followed by the name of another branch or a tag: its `txn` versions. */
export const REF_TXNS_PREFIX = "varve.ref-txns.";
/** The ids of the last commits that made no snapshot, and so have no summary to hold them. */
const COMMIT_IDS = "varve.commit-ids";
const KEPT_COMMIT_IDS = 16;

export function isInternalProperty(key: string): boolean {
  return (
    [COMMIT_IDS, PUBLISHED_VERSION, MAIN_TXN_SNAPSHOT].includes(key) ||
    [MAIN_TXN_PREFIX, REF_TXNS_PREFIX].some((prefix) => key.startsWith(prefix))
  );
}

export function userProperties({ properties }: TableMetadata): Record<string, string> {
  const entries = Object.entries(properties).filter(([key]) => !isInternalProperty(key));
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

function recordedCommitIds(metadata: TableMetadata): string[] {
  return metadata.properties[COMMIT_IDS]?.split(",").map(decodeURIComponent) ?? [];
}

/** Whether `id` was recorded since `base`, or `undefined` if later ids may have pushed it out. */
export function hasCommitId(
  base: TableMetadata,
  head: TableMetadata,
  id: string,
): boolean | undefined {
  const [before, after] = [base, head].map(recordedCommitIds);
  if (after.includes(id)) return true;
  return after.length < KEPT_COMMIT_IDS || before.includes(after[0]) ? false : undefined;
}

export function recordingCommitId(metadata: TableMetadata, id: string): Record<string, string> {
  const ids = [...recordedCommitIds(metadata), id].slice(-KEPT_COMMIT_IDS);
  return { [COMMIT_IDS]: ids.map(encodeURIComponent).join(",") };
}
