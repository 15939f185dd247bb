/**
 * Tells which staged files a commit has added already. A coordinator that crashes after its commit
 * sends the same message again, and the rows must not land twice.
 *
 * - Files that were committed as they are show in the commits since they were staged.
 * - Rows that had to be rewritten, as after a new column, land under other paths. So that commit
 *   also carries a `txn` that is named after the staged files.
 * - History can expire, so a ring of `txn` entries also holds the ids of the last 128 parts, where a
 *   part is the result of one `stage` call. A part that neither can account for is refused.
 * - A commit that a restore has undone does not count.
 */
import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { TableContext } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import type { AppTransaction } from "../format/change-set.js";
import type { TableState } from "../format/table-state.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import type { Staged } from "./staged-files.js";

const CONCURRENT_CHECKS = 16;

const RING_SIZE = 128;
const COUNT_APP_ID = "varve.staged.count";

const slotOf = (index: number) => `varve.staged.${index % RING_SIZE}`;

/** The files of a part are committed together, so the first identifies them all. */
const keyOf = (part: Staged) => part.files[0].path;

const idOf = (part: Staged) =>
  createHash("sha256").update(keyOf(part)).digest().readBigUInt64BE() >> 1n;

export function rewriteTxn(part: Staged): AppTransaction {
  return { appId: `varve.staged.rewritten-${idOf(part)}`, version: 1n };
}

/** How many parts the table has taken, which is the place of the next one in the ring. */
export async function committedPartCount(source: Pick<TableState, "txnVersion">): Promise<number> {
  return Number((await source.txnVersion(COUNT_APP_ID)) ?? 0n);
}

/** Adds the parts that `transaction` commits to the ring. */
export async function recordParts(
  transaction: Transaction,
  parts: readonly Staged[],
): Promise<void> {
  if (parts.length === 0) return;
  const count = await committedPartCount(transaction);
  transaction.carry([
    ...parts.map((part, index) => ({ appId: slotOf(count + index), version: idOf(part) })),
    { appId: COUNT_APP_ID, version: BigInt(count + parts.length) },
  ]);
}

/** The parts whose rows are still to be committed. Throws if the files of one are gone. */
export async function uncommittedParts(
  context: TableContext,
  transaction: Transaction,
  parts: readonly Staged[],
): Promise<Staged[]> {
  const { base, signal } = transaction;
  const committed = await committedPaths(context, transaction, parts);
  const uncommitted: Staged[] = [];
  for (const part of parts) {
    const txn = rewriteTxn(part);
    if (committed.has(keyOf(part)) || (await transaction.isReplay([txn]))) continue;
    const path = await missingFile(transaction, part);
    if (path === undefined) {
      uncommitted.push(part);
      continue;
    }
    // Another coordinator may have rewritten the rows and deleted the files a moment ago.
    const head = await context.format.latest({ signal });
    if (head !== base && (await head.txnVersion(txn.appId)) !== undefined) continue;
    throw new VarveError(
      "STAGED_FILES_EXPIRED",
      `The staged file ${path} is gone or has changed. This call committed nothing.`,
      { details: { path } },
    );
  }
  return uncommitted;
}

async function missingFile({ view, signal }: Transaction, { files }: Staged) {
  const found = await mapConcurrently(files, CONCURRENT_CHECKS, ({ path }) =>
    view.folder.head(path, { signal }),
  );
  return files.find(({ size }, index) => found[index]?.size !== size)?.path;
}

async function committedPaths(
  { format }: TableContext,
  transaction: Transaction,
  parts: readonly Staged[],
): Promise<Set<string>> {
  const { base, signal } = transaction;
  const since = parts.reduce((least, { version }) => Math.min(least, version), base.version);
  const committed = new Set<string>();
  if (since === base.version) return committed;

  const wanted = new Set(parts.map(keyOf));
  const addedBy = new Map<number, string[]>();
  try {
    for await (const { state, sources } of format.changes(since + 1, base, { signal })) {
      const added = sources.flatMap((source) => (source.kind === "insert" ? source.file.path : []));
      const paths = added.filter((path) => wanted.has(path));
      if (paths.length > 0) addedBy.set(state.version, paths);
    }
  } catch (error) {
    if (!isVarveError(error, "CHANGES_EXPIRED", "CHANGES_ROLLED_BACK")) throw error;
    return committedPathsWithoutHistory(transaction, parts);
  }
  if (addedBy.size === 0) return committed;

  // Going back through history, a restore skips the commits that it undid.
  let restoredTo = Infinity;
  for await (const { version, operation, parameters } of format.history(base, { signal })) {
    if (Math.min(version, restoredTo) <= since) break;
    if (version > restoredTo) continue;
    for (const path of addedBy.get(version) ?? []) committed.add(path);
    if (operation === "RESTORE" && parameters.version != null)
      restoredTo = Number(parameters.version);
  }
  return committed;
}

/** For when the commits since the staging have expired, or the catalog does not show them. */
async function committedPathsWithoutHistory(
  { base, signal }: Transaction,
  parts: readonly Staged[],
): Promise<Set<string>> {
  const live = (await base.planFiles(undefined, { signal })).files;
  const committed = new Set(live.map(({ path }) => path));
  const count = await committedPartCount(base);
  const stored = base.txnVersions;
  for (const part of parts.filter((each) => !committed.has(keyOf(each)))) {
    const { partsCommitted = -Infinity } = part;
    const since = count - partsCommitted;
    const length = Math.max(0, Math.min(since, RING_SIZE));
    const ids = Array.from({ length }, (_, age) => stored.get(slotOf(count - 1 - age)));
    if (ids.includes(String(idOf(part)))) committed.add(keyOf(part));
    else if (since !== length || ids.includes(undefined)) {
      throw new VarveError(
        "STAGED_FILES_EXPIRED",
        `Whether the staged file ${keyOf(part)} was committed before cannot be told, because the table's history since then has expired. This call committed nothing. Look for its rows before you stage them again.`,
        { details: { path: keyOf(part) } },
      );
    }
  }
  return committed;
}
