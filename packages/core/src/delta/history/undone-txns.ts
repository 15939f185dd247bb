/**
 * Other engines' restores leave `txn` versions as they are, so a write that such a restore undid
 * still looks committed. Before a replay is skipped, the commits since the app's last write are
 * searched for a restore to a version that lacked the write.
 */
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { AppTransaction } from "../../format/change-set.js";
import { infoObject, infoText, readCommits, versionsBetween } from "../log/commit-file.js";
import { loadReplay } from "../log/load-replay.js";
import type { Replay } from "../log/replay.js";

/** Bounds what the replay of an app that has long been idle costs. */
const MAX_COMMITS_SEARCHED = 1000;

/** The result of the search for each app, because replays come in runs on one version. */
const searches = new WeakMap<Replay, Map<string, Replay | undefined>>();

export async function refuseUndoneTxn(
  folder: Folder,
  head: Replay,
  { appId, version }: AppTransaction,
  options?: RequestOptions,
): Promise<void> {
  const byApp = searches.get(head) ?? new Map<string, Replay | undefined>();
  searches.set(head, byApp);
  if (!byApp.has(appId)) byApp.set(appId, await restoredSince(folder, head, appId, options));
  const restored = byApp.get(appId);
  const kept = restored?.txns.get(appId);
  if (!restored || (kept && BigInt(kept.version) >= version)) return;
  throw new VarveError(
    "TXN_MISMATCH",
    `Version ${version} of "${appId}" was committed, but another engine's restore to version ${restored.version} undid it and left its txn. Nothing was committed. Repeat that restore with Varve, which resets txn versions, or write under a new appId.`,
    { details: { apps: [{ appId, version, stored: BigInt(head.txns.get(appId)!.version) }] } },
  );
}

/** The version that the table was in effect restored to after the app's last write, if any. */
async function restoredSince(
  folder: Folder,
  head: Replay,
  appId: string,
  options?: RequestOptions,
): Promise<Replay | undefined> {
  const oldest = Math.max(0, head.version - MAX_COMMITS_SEARCHED + 1);
  let target: number | undefined;
  for await (const commit of readCommits(
    folder,
    versionsBetween(head.version, oldest, -1),
    options,
  )) {
    if (typeof commit === "number") break;
    if (commit.version > (target ?? Infinity)) continue;
    if (commit.actions.txns.some((txn) => txn.appId === appId)) break;
    const version = Number(infoObject(commit, "operationParameters").version ?? NaN);
    if (infoText(commit, "operation") === "RESTORE" && Number.isInteger(version)) target = version;
  }
  if (target === undefined) return undefined;
  return loadReplay(folder, target, options).catch((error: unknown) => {
    if (isVarveError(error, "VERSION_NOT_FOUND")) return undefined;
    throw error;
  });
}
