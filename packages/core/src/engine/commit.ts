/**
 * The commit loop.
 *
 * Each attempt goes through `settleCommit`, which returns only with proof of the outcome. After an
 * attempt is proven lost, the winning commits are checked for conflicts, and the same changes are
 * tried on the new head.
 */
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { ChangeSet } from "../format/change-set.js";
import { settleCommit } from "../format/commit-outcome.js";
import type {
  Committed,
  LatestOptions,
  TableFormat,
  WinningCommit,
} from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { backOff, backOffAfter } from "../runtime/sleep.js";
import { traced } from "../runtime/telemetry.js";
import { rebase, type LostRace, type Reads, type Rebased } from "./conflicts.js";
import type { Scratch } from "./scratch.js";

const MAX_ATTEMPTS = 500;
/**
 * A commit that read rows has to check every winner, so a wait only puts it further behind. Its best
 * chance is straight after a winner, and it waits only after this many losses in a row.
 */
const ATTEMPTS_PER_BURST = 4;
const MAX_CATCH_UP_ROUNDS = 8;

const HOUR_MS = 3_600_000;
/** Vacuum leaves a file that was never committed alone for this long, whatever the retention. */
export const UNCOMMITTED_FILE_AGE_MS = 24 * HOUR_MS;
/** Files must be committed an hour earlier, to allow for clock skew and for a slow commit. */
const COMMITTABLE_AGE_MS = UNCOMMITTED_FILE_AGE_MS - HOUR_MS;

interface Followed {
  readonly kind: "rebased";
  readonly head: TableState;
  readonly changes: ChangeSet;
}

interface Conflict {
  readonly kind: "conflict";
  readonly reason: string;
}

/** `changes` is what landed, which a rebase may have altered. */
export type CommitResult =
  ({ readonly kind: "committed"; readonly changes: ChangeSet } & Committed) | Conflict;

interface Proposal {
  readonly format: TableFormat;
  readonly changes: ChangeSet;
  readonly reads: Reads;
  /** Takes the place of the usual conflict check. */
  readonly rebase?: (changes: ChangeSet, race: LostRace) => Promise<Rebased>;
}

/** Any error but COMMIT_OUTCOME_UNKNOWN means that nothing was committed. */
export function commit(
  proposal: Proposal,
  base: TableState,
  scratch: Scratch,
): Promise<CommitResult> {
  const subject = { table: proposal.format.folder.url, operation: proposal.changes.operation.name };
  return traced("commit", subject, async (activity) => {
    let retries = 0;
    try {
      const result = await attemptUntilSettled(proposal, base, scratch, () => retries++);
      activity?.count("commit.conflicts", result.kind === "conflict" ? 1 : 0);
      return result;
    } finally {
      activity?.count("commit.retries", retries);
    }
  });
}

async function attemptUntilSettled(
  proposal: Proposal,
  base: TableState,
  scratch: Scratch,
  onRetry: () => void,
): Promise<CommitResult> {
  const { signal } = scratch;
  let { changes } = proposal;
  let pending = proposal.format.prepare(changes);
  try {
    for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
      throwIfAborted(signal);
      const started = performance.now();
      refuseExpiredFiles(changes);
      const attempt = await pending.attemptOn(base);
      if (attempt) {
        throwIfAborted(signal);
        scratch.mayBeCommitted = true;
        const outcome = await settleCommit(attempt, {
          name: `commit ${changes.id}`,
          advice:
            "Look at the table's history before you repeat the write, unless it carries a txn, which makes a repeat safe.",
          details: { commitId: changes.id, afterVersion: base.version },
        });
        if (outcome.kind === "committed") return { ...outcome, changes };
        scratch.mayBeCommitted = false;
        if (outcome.kind === "refused") throw outcome.error;
      }
      // Wait before reading the head, so that it is still fresh when the next attempt is sent.
      const burst = changes.blindAppend ? 1 : ATTEMPTS_PER_BURST;
      if ((attempts + 1) % burst === 0) {
        await backOff(
          Math.floor(attempts / burst),
          backOffAfter(performance.now() - started),
          signal,
        );
      }
      const next = await catchUp({ ...proposal, changes }, base, signal);
      if (next.kind === "conflict") return next;
      if (next.changes !== changes) {
        await pending.discard().catch(() => undefined);
        changes = next.changes;
        pending = proposal.format.prepare(changes);
      }
      base = next.head;
      base.writeLayout();
      onRetry();
    }
    throw new VarveError(
      "COMMIT_CONFLICT",
      `Other writers won ${MAX_ATTEMPTS} races in a row, and nothing was committed. Try again, with fewer and larger writes.`,
    );
  } finally {
    if (!scratch.mayBeCommitted) await pending.discard().catch(() => undefined);
  }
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

/**
 * Checks `proposal` against the commits after `base` without committing, and gives the conflict if
 * any.
 */
export async function conflictSince(
  proposal: Proposal,
  base: TableState,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const next = await followWinners(proposal, base, { signal });
  return next.kind === "conflict" ? next.reason : undefined;
}

/**
 * Checking many winners takes long enough for more to land, and an attempt on that head would be
 * sure to lose. So this follows the table until it is at most one commit behind.
 */
async function catchUp(
  proposal: Proposal,
  base: TableState,
  signal: AbortSignal | undefined,
): Promise<Conflict | Followed> {
  for (let round = 1; ; round++) {
    const next = await followWinners(proposal, base, { forCommit: true, signal });
    if (next.kind === "conflict" || next.changes.blindAppend) return next;
    if (next.head.version - base.version <= 1 || round === MAX_CATCH_UP_ROUNDS) return next;
    proposal = { ...proposal, changes: next.changes };
    base = next.head;
  }
}

/** Reads the commits after `base`, and gives the changes that can follow them. */
async function followWinners(
  proposal: Proposal,
  base: TableState,
  options: LatestOptions,
): Promise<Conflict | Followed> {
  const { format, changes, reads } = proposal;
  const head = await format.latest(options);
  if (base.version >= 0 && head.tableId !== base.tableId) {
    throw new VarveError(
      "TABLE_REPLACED",
      "The table was dropped and created again during the write. Nothing was committed.",
    );
  }
  const mayOmit = reads.files.size + reads.filters.length === 0 && !reads.addsStagedFiles;
  const winners: WinningCommit[] = [];
  try {
    for await (const winner of format.winningCommits(base, head, { mayOmit })) winners.push(winner);
  } catch (error) {
    if (!isVarveError(error, "COMMIT_CONFLICT")) throw error;
    return { kind: "conflict", reason: error.message };
  }
  const race = { base, head, winners, signal: options.signal };
  const rebased = await (proposal.rebase?.(changes, race) ?? rebase(changes, reads, race));
  if ("conflict" in rebased) return { kind: "conflict", reason: rebased.conflict };
  return { kind: "rebased", head, changes: rebased.changes };
}
