import { isVarveError } from "#errors";
import type { ConsumerStatus } from "../changes/index.js";
import type { DataFile } from "../format/data-file.js";
import type { LogFacts } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { planBins, type Bin } from "../operations/optimize/plan-bins.js";
import { policyFor } from "../operations/optimize/policy.js";

/** A command that would help a table, and why. */
export interface Advice {
  command: "optimize" | "checkpoint" | "vacuum" | "consumers";
  reason: string;
}

const FILES_WORTH_SAVING = 8;
const COMMITS_WORTH_A_CHECKPOINT = 200;
const LONG_LOG = 1000;
const LONG_LAG_MS = 24 * 3_600_000;

export function adviceFor(
  state: TableState,
  files: readonly DataFile[],
  { logLength, commitsSinceCheckpoint = 0 }: LogFacts,
  consumers: readonly ConsumerStatus[],
): Advice[] {
  const advice: Advice[] = [];
  const advise = (command: Advice["command"], reason: string) => advice.push({ command, reason });
  const bins = binsToRewrite(state, files);
  const due = bins.flat();
  const withDeletes = due.filter(({ deleteFileCount }) => deleteFileCount > 0).length;
  if (state.capabilities.clusterBy.length > 0 && due.length > 0) {
    advise("optimize", `${due.length} files are to be clustered.`);
  } else if (due.length - bins.length >= FILES_WORTH_SAVING) {
    advise("optimize", `${due.length} small files would fit in ${bins.length}.`);
  } else if (withDeletes > 0) {
    advise("optimize", `${withDeletes} files hold deleted rows, which every read has to skip.`);
  }
  if (commitsSinceCheckpoint >= COMMITS_WORTH_A_CHECKPOINT) {
    advise("checkpoint", `Opening the table reads ${commitsSinceCheckpoint} commits.`);
  }
  if (logLength >= LONG_LOG) {
    advise(
      "vacuum",
      `The table keeps ${logLength} versions. Those past retention can go, with their files.`,
    );
  }
  for (const { name } of consumers.filter(({ lagMs }) => (lagMs ?? 0) > LONG_LAG_MS)) {
    advise(
      "consumers",
      `"${name}" is over a day behind, and vacuum keeps what it has not read. Run it or drop it.`,
    );
  }
  return advice;
}

/** None for a table that Varve cannot write. */
function binsToRewrite(state: TableState, files: readonly DataFile[]): Bin[] {
  try {
    return planBins(files, policyFor(state, {}));
  } catch (error) {
    if (isVarveError(error)) return [];
    throw error;
  }
}
