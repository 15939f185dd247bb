/**
 * Tells which staged files a commit has added already. A coordinator that crashes after its commit
 * sends the same message again, and the rows must not land twice.
 *
 * - Files that were committed as they are show in the commits since they were staged.
 * - Rows that had to be rewritten, as after a new column, land under other paths. So that commit
 *   also carries a `txn` that is named after the staged files.
 * - A commit that a restore has undone does not count.
 */
import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { TableContext } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import type { AppTransaction } from "../format/change-set.js";
import type { TableMaintenance } from "../format/table-maintenance.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import type { Staged } from "./staged-files.js";

const CONCURRENT_CHECKS = 16;

export interface StagingContext extends TableContext {
  maintenance(): Promise<TableMaintenance>;
}

/** The files of a part are committed together, so the first identifies them all. */
const keyOf = (part: Staged) => part.files[0].path;

export function rewriteTxn(part: Staged): AppTransaction {
  const digest = createHash("sha256").update(keyOf(part)).digest("hex");
  return { appId: `varve.staged.${digest.slice(0, 32)}`, version: 1n };
}

/** The parts whose rows are still to be committed. Throws if the files of one are gone. */
export async function uncommittedParts(
  context: StagingContext,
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
  context: StagingContext,
  transaction: Transaction,
  parts: readonly Staged[],
): Promise<Set<string>> {
  const { format } = context;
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
    return committedPathsWithoutHistory(context, transaction, wanted);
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

/**
 * The commits since the staging have expired. A file that is live was committed. One that vacuum
 * would take for an orphan was not. Any other was committed and then removed, and nothing tells
 * whether its rows were compacted, deleted or undone.
 */
async function committedPathsWithoutHistory(
  context: StagingContext,
  { base, signal }: Transaction,
  wanted: ReadonlySet<string>,
): Promise<Set<string>> {
  const live = new Set((await base.planFiles(undefined, { signal })).files.map(({ path }) => path));
  const others = [...wanted].filter((path) => !live.has(path));
  if (others.length === 0) return live;
  const maintenance = await context.maintenance();
  const expiry = await maintenance.expiry(base, { now: Date.now(), retainMs: 0 }, { signal });
  const { needed, released, holdings } = await expiry.plan([], { signal });
  const known = [needed, released, ...holdings.map(({ paths }) => paths)];
  const path = others.find((other) => known.some((paths) => paths.has(other)));
  if (path === undefined) return live;
  throw new VarveError(
    "STAGED_FILES_EXPIRED",
    `The staged file ${path} was committed before, and the history that tells what became of its rows has expired. This call committed nothing.`,
    { details: { path } },
  );
}
