/** A snapshot's summary: the counts that every engine keeps, and what Varve's history adds. */
import type { ChangeSet } from "../../format/change-set.js";
import { copiedNoRows } from "../../format/copied-rows.js";
import type { HistoryEntry } from "../../format/table-format.js";
import {
  type ContentFile,
  DATA,
  EQUALITY_DELETES,
  POSITION_DELETES,
} from "../manifests/manifest-entry.js";
import { versionOf } from "./snapshots.js";
import type { Snapshot, TableMetadata } from "./table-metadata.js";

const COMMIT_ID = "varve.commit-id";
const OPERATION = "varve.operation";
const PARAMETERS = "varve.parameters";
const METRICS = "varve.metrics";
const USER = "varve.user";
const USER_METADATA = "varve.user-metadata";

const OPERATION_NAMES = new Map([
  ["append", "WRITE"],
  ["overwrite", "OVERWRITE"],
  ["delete", "DELETE"],
  ["replace", "OPTIMIZE"],
]);

type Count = (file: ContentFile) => number;
const rowsOf =
  (content: number): Count =>
  (file) =>
    file.content === content ? file.rowCount : 0;

/** Each count is stored under three keys: `added-NAME`, `VERB-NAME` for removals, and `total-NAME`. */
const COUNTS: [name: string, verb: string, count: Count][] = [
  ["data-files", "deleted", (file) => Number(file.content === DATA)],
  ["records", "deleted", rowsOf(DATA)],
  ["files-size", "removed", (file) => (file.blob ?? file).size],
  ["delete-files", "removed", (file) => Number(file.content !== DATA)],
  ["position-deletes", "removed", rowsOf(POSITION_DELETES)],
  ["equality-deletes", "removed", rowsOf(EQUALITY_DELETES)],
];

export interface FileChanges {
  readonly added: readonly ContentFile[];
  readonly removed: readonly ContentFile[];
  readonly dataChange: boolean;
}

/** The part of a summary that the specification defines. */
export function countSummary(
  changes: FileChanges,
  parent: Snapshot | undefined,
): Record<string, string> {
  const summary: Record<string, string> = { operation: operationOf(changes) };
  for (const [name, verb, count] of COUNTS) {
    const [added, removed] = [changes.added, changes.removed].map((files) =>
      files.reduce((sum, file) => sum + count(file), 0),
    );
    if (added > 0) summary[`added-${name}`] = String(added);
    if (removed > 0) summary[`${verb}-${name}`] = String(removed);
    const total = (parent ? Number(parent.summary?.[`total-${name}`]) : 0) + added - removed;
    if (total >= 0) summary[`total-${name}`] = String(total);
  }
  for (const verb of ["added", "removed"] as const) {
    const vectors = changes[verb].filter(({ blob }) => blob).length;
    if (vectors > 0) summary[`${verb}-dvs`] = String(vectors);
  }
  return summary;
}

function operationOf({ added, removed, dataChange }: FileChanges): string {
  if (!dataChange) return "replace";
  if (removed.length === 0 && added.every((file) => file.content === DATA)) return "append";
  return added.some((file) => file.content === DATA) ? "overwrite" : "delete";
}

export function commitSummary({ id, operation }: ChangeSet): Record<string, string> {
  const { name, parameters, metrics, user, userMetadata } = operation;
  return {
    [COMMIT_ID]: id,
    [OPERATION]: name,
    [PARAMETERS]: JSON.stringify(parameters),
    [METRICS]: JSON.stringify(metrics),
    ...(user !== undefined && { [USER]: user }),
    ...(userMetadata !== undefined && { [USER_METADATA]: userMetadata }),
  };
}

/** Whether the snapshot only moves rows between files. */
export function isRewrite(snapshot: Snapshot): boolean {
  return snapshot.summary?.operation === "replace";
}

/** Whether the snapshot's new files may hold rows that it only took over from other files. */
export function mayCopyRows(snapshot: Snapshot): boolean {
  const { summary } = snapshot;
  if (!summary || isRewrite(snapshot)) return true;
  if (summary.operation === "append") return false;
  const dropsNoFile = "added-data-files" in summary && !Number(summary["deleted-data-files"]);
  return !dropsNoFile && !copiedNoRows(objectIn(summary[METRICS]) ?? {});
}

export function historyEntry(metadata: TableMetadata, snapshot: Snapshot): HistoryEntry {
  const summary: Record<string, string | undefined> = snapshot.summary ?? {};
  const counts = Object.entries(summary)
    .filter(([key]) => /^(added|deleted|removed|total)-/.test(key))
    .map(([key, value]) => [key, Number(value)] as const);
  return {
    version: versionOf(metadata, snapshot["snapshot-id"])!,
    snapshotId: snapshot["snapshot-id"],
    timestamp: snapshot["timestamp-ms"],
    operation: summary[OPERATION] ?? OPERATION_NAMES.get(summary.operation ?? "") ?? null,
    parameters: objectIn(summary[PARAMETERS]) ?? {},
    metrics: objectIn(summary[METRICS]) ?? Object.fromEntries(counts),
    user: summary[USER] ?? null,
    userMetadata: summary[USER_METADATA] ?? null,
    growth:
      (Number(summary["added-files-size"]) || 0) - (Number(summary["removed-files-size"]) || 0),
  };
}

/** Any engine can put any text in a summary, and that must not hide the table's history. */
function objectIn(text: string | undefined): Record<string, unknown> | undefined {
  try {
    return text?.startsWith("{") ? (JSON.parse(text) as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
