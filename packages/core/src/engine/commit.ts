/**
 * The commit loop.
 *
 * An attempt commits, loses the race, or ends unknown. An unknown attempt is repeated on the same
 * base, with the same bytes, until storage answers. A lost one may have lost to itself, if a reply
 * went missing, so the winners are searched for our id before anything else is made of them. Only
 * then is it safe to rebase, to give up, or to delete a file.
 */
import { isVarveError, messageOf, throwIfAborted, VarveError } from "#errors";
import type { ChangeSet } from "../format/change-set.js";
import type {
  CommitOutcome,
  LatestOptions,
  PendingCommit,
  TableFormat,
  WinningCommit,
} from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { backOff, backOffAfter } from "../runtime/sleep.js";
import { rebase, type LostRace, type Reads, type Rebased } from "./conflicts.js";

const MAX_ATTEMPTS = 500;

const MAX_SETTLING_TRIES = 6;
const SETTLING_BACK_OFF = { firstMs: 20, maxMs: 1000 };

const HOUR_MS = 3_600_000;
/** Vacuum leaves a file that was never committed alone for this long, whatever the retention. */
export const UNCOMMITTED_FILE_AGE_MS = 24 * HOUR_MS;
/** The hour's margin covers clocks that disagree and a commit that is under way. */
const COMMITTABLE_AGE_MS = UNCOMMITTED_FILE_AGE_MS - HOUR_MS;

export type CommitResult =
  | {
      readonly kind: "committed";
      readonly version: number;
      readonly snapshotId: bigint | undefined;
      /** The table at that version, or at a later one. */
      readonly state: TableState;
    }
  | { readonly kind: "conflict"; readonly reason: string };

type Verdict = CommitResult | { readonly kind: "lost"; readonly race: LostRace };

interface Proposal {
  readonly format: TableFormat;
  readonly changes: ChangeSet;
  readonly reads: Reads;
  /** Takes the place of the usual conflict check. */
  readonly rebase?: (changes: ChangeSet, race: LostRace) => Promise<Rebased>;
}

/** Any error but COMMIT_OUTCOME_UNKNOWN means that nothing was committed. */
export async function commit(
  proposal: Proposal,
  base: TableState,
  signal: AbortSignal | undefined,
): Promise<CommitResult> {
  let pending = proposal.format.prepare(proposal.changes);
  let mayBeCommitted = false;
  try {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      throwIfAborted(signal);
      refuseExpiredFiles(proposal.changes);
      const verdict = await attemptOn(base, pending, proposal, attempt);
      mayBeCommitted = verdict.kind === "committed";
      if (verdict.kind !== "lost") return verdict;
      const rebased = await rebaseAfter(proposal, { ...verdict.race, signal });
      if ("conflict" in rebased) return { kind: "conflict", reason: rebased.conflict };
      if (rebased.changes !== proposal.changes) {
        await pending.discard().catch(() => undefined);
        proposal = { ...proposal, changes: rebased.changes };
        pending = proposal.format.prepare(rebased.changes);
      }
      base = verdict.race.head;
      base.writeLayout();
    }
    throw new VarveError(
      "COMMIT_CONFLICT",
      `Other writers won ${MAX_ATTEMPTS} races in a row, and nothing was committed. Try again, with fewer and larger writes.`,
    );
  } catch (error) {
    mayBeCommitted = isVarveError(error, "COMMIT_OUTCOME_UNKNOWN");
    throw error;
  } finally {
    if (!mayBeCommitted) await pending.discard().catch(() => undefined);
  }
}

function rebaseAfter(proposal: Proposal, race: LostRace): Promise<Rebased> {
  const { changes, reads } = proposal;
  return proposal.rebase?.(changes, race) ?? rebase(changes, reads, race);
}

function refuseExpiredFiles({ added, changeFiles }: ChangeSet): void {
  const limit = Date.now() - COMMITTABLE_AGE_MS;
  const expired = [...added, ...changeFiles].find(({ createdAt }) => createdAt < limit);
  if (!expired) return;
  throw new VarveError(
    "STAGED_FILES_EXPIRED",
    `${expired.path} was written over ${COMMITTABLE_AGE_MS / HOUR_MS} hours ago, so vacuum may delete it. Write the rows again.`,
    { details: { path: expired.path } },
  );
}

/** Takes no signal: once bytes may have been sent, only a settled outcome is of use to the caller. */
async function attemptOn(
  base: TableState,
  pending: PendingCommit,
  proposal: Proposal,
  attempt: number,
): Promise<Verdict> {
  const started = performance.now();
  let outcome: CommitOutcome = await pending.attempt(base);
  const raceBackOff = backOffAfter(performance.now() - started);
  const replyWasLost = outcome.kind === "unknown";
  let cause: unknown;
  for (let tries = 0; tries < MAX_SETTLING_TRIES; tries++) {
    try {
      if (outcome.kind === "unknown") {
        cause = outcome.cause;
        outcome = await pending.attempt(base);
      }
      if (outcome.kind === "committed") {
        const { state } = outcome;
        return { kind: "committed", version: state.version, snapshotId: state.snapshotId, state };
      }
      if (outcome.kind === "lost") {
        // Wait before looking, so that the next attempt follows a fresh look at once.
        await backOff(attempt, raceBackOff);
        return await examineWinners(proposal, base, { forCommit: true });
      }
    } catch (error) {
      cause = error;
      if (!replyWasLost && isVarveError(error, "TABLE_REPLACED", "TABLE_NOT_FOUND")) throw error;
      if (!replyWasLost && isVarveError(error, "COMMIT_CONFLICT")) {
        return { kind: "conflict", reason: error.message };
      }
    }
    await backOff(tries, SETTLING_BACK_OFF);
  }
  throw new VarveError(
    "COMMIT_OUTCOME_UNKNOWN",
    `Whether commit ${proposal.changes.id} landed is unknown: ${messageOf(cause)} No file was deleted. Look at the table's history before you repeat the write, unless it carries a txn, which makes a repeat safe.`,
    { cause, details: { commitId: proposal.changes.id, afterVersion: base.version } },
  );
}

/** Why `proposal` could not follow the commits after `base`, if it could not. It commits nothing. */
export async function conflictSince(
  proposal: Proposal,
  base: TableState,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const verdict = await examineWinners(proposal, base, { signal });
  if (verdict.kind !== "lost") return undefined;
  const rebased = await rebaseAfter(proposal, { ...verdict.race, signal });
  return "conflict" in rebased ? rebased.conflict : undefined;
}

async function examineWinners(
  { format, changes, reads }: Proposal,
  base: TableState,
  options: LatestOptions,
): Promise<Verdict> {
  const head = await format.latest(options);
  if (base.version >= 0 && head.tableId !== base.tableId) {
    throw new VarveError(
      "TABLE_REPLACED",
      "The table was dropped and created again during the write. Nothing was committed.",
    );
  }
  const idsOnly = reads.files.size + reads.filters.length === 0 && !reads.addsStagedFiles;
  const winners: WinningCommit[] = [];
  for await (const winner of format.winningCommits(base, head, { idsOnly })) {
    if (winner.id === changes.id) {
      const { version, snapshotId } = winner;
      return { kind: "committed", version, snapshotId, state: head };
    }
    winners.push(winner);
  }
  return { kind: "lost", race: { base, head, winners } };
}
