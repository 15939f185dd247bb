/**
 * Decides from a table's metadata which maintenance pays, for `describe` and for a whole lake.
 *
 * Gains are in bytes, so that unlike work can be ranked. A file that a reader no longer opens counts
 * as 4 MiB, which is also Spark's `openCostInBytes`. Deleted rows count by their share of their
 * file, and clustering as half of the bytes that it sorts.
 */
import { isVarveError } from "#errors";
import type { ConsumerStatus } from "../changes/index.js";
import type { DataFile } from "../format/data-file.js";
import type { LogFacts } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { planBins, sizeOf } from "../operations/optimize/plan-bins.js";
import { policyFor, type Policy } from "../operations/optimize/policy.js";
import { sumOf } from "../runtime/sum-of.js";
import { SOURCE_PROPERTY } from "./copy-definition.js";

/** A command that would help a table, and why. */
export interface Advice {
  command: "optimize" | "checkpoint" | "vacuum" | "consumers";
  reason: string;
}

export const MAINTENANCE_ACTIONS = [
  "compact",
  "cluster",
  "fold-deletes",
  "merge-manifests",
  "checkpoint",
  "vacuum",
] as const;

export type MaintenanceAction = (typeof MAINTENANCE_ACTIONS)[number];

/** Maintenance that would pay for a table. */
export interface Need {
  action: MaintenanceAction;
  reason: string;
  /** An estimate for ranking: the bytes that each full read saves, or that vacuum frees. */
  gain: number;
}

export const OPEN_COST_BYTES = 4 * 2 ** 20;
export const LONG_LOG = 1000;
const FILES_WORTH_SAVING = 8;
const COMMITS_WITHOUT_CHECKPOINT = 100;
const LONG_LAG_MS = 24 * 3_600_000;

export function adviceFor(
  state: TableState,
  files: readonly DataFile[],
  log: LogFacts,
  consumers: readonly ConsumerStatus[],
): Advice[] {
  const reasons: [Advice["command"], string | undefined][] = [
    ["optimize", rewriteNeed(state, files)?.reason],
    ["checkpoint", checkpointNeed(log)?.reason],
    ["vacuum", log.logLength >= LONG_LOG ? longLogReason(log) : undefined],
    ...consumers.map((each): ["consumers", string | undefined] => ["consumers", lagReason(each)]),
  ];
  return reasons.flatMap(([command, reason]) => (reason ? [{ command, reason }] : []));
}

export function longLogReason({ logLength }: LogFacts): string {
  return `The table keeps ${logLength} versions. Those past retention can go, with their files.`;
}

export function lagReason({ name, lagMs }: ConsumerStatus): string | undefined {
  if ((lagMs ?? 0) <= LONG_LAG_MS) return undefined;
  return `"${name}" is over a day behind, and vacuum keeps what it has not read. Run it or drop it.`;
}

export function checkpointNeed({
  commitsSinceCheckpoint: commits = 0,
}: LogFacts): Need | undefined {
  if (commits <= COMMITS_WITHOUT_CHECKPOINT) return undefined;
  const reason = `Opening the table reads ${commits} commits.`;
  return { action: "checkpoint", reason, gain: (commits - 1) * OPEN_COST_BYTES };
}

/** What one `optimize` would achieve, named after its main purpose. */
export function rewriteNeed(state: TableState, files: readonly DataFile[]): Need | undefined {
  // The next copy into a backup would write again every file that was rewritten.
  if (Object.hasOwn(state.definition.properties, SOURCE_PROPERTY)) return undefined;
  const policy = policyIfWritable(state);
  if (!policy) return undefined;
  const bins = planBins(files, policy);
  const due = bins.flat();
  // A sorted or clustered bin is cut into several files, which can be as small as half the target.
  const outputs = sumOf(bins, (bin) =>
    sizeOf(bin) <= policy.targetSize ? 1 : Math.ceil((2 * sizeOf(bin)) / policy.targetSize),
  );
  const saved = Math.max(0, due.length - outputs);
  const withDeletes = due.filter(({ deleteFileCount }) => deleteFileCount > 0);
  const gain = saved * OPEN_COST_BYTES + sumOf(withDeletes, costOfDeletes);
  if (policy.zOrderBy.length > 0 && due.length > 0) {
    const reason = `${due.length} ${due.length === 1 ? "file is" : "files are"} to be clustered.`;
    return { action: "cluster", reason, gain: gain + Math.round(sizeOf(due) / 2) };
  }
  if (saved >= FILES_WORTH_SAVING) {
    return {
      action: "compact",
      reason: `${due.length} small files would fit in ${outputs}.`,
      gain,
    };
  }
  if (withDeletes.length === 0) return undefined;
  const subject = withDeletes.length === 1 ? "1 file holds" : `${withDeletes.length} files hold`;
  const reason = `${subject} deleted rows, which every read has to skip.`;
  return { action: "fold-deletes", reason, gain };
}

function costOfDeletes({ size, rowCount, deletedRowCount = 0, deleteFileCount }: DataFile): number {
  const wasted = rowCount ? Math.round((size * deletedRowCount) / rowCount) : 0;
  return wasted + deleteFileCount * OPEN_COST_BYTES;
}

function policyIfWritable(state: TableState): Policy | undefined {
  try {
    return policyFor(state, {});
  } catch (error) {
    if (isVarveError(error)) return undefined;
    throw error;
  }
}
