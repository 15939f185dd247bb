import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { isRedefined } from "../../engine/conflicts.js";
import type { WinningCommit } from "../../format/table-format.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { DeltaLog } from "../delta-log.js";
import type { DeltaState } from "../delta-state.js";
import { resolveLogPath } from "../files/file-paths.js";
import { byResolvedPath } from "../files/file-set.js";
import { changesData, type AddAction, type FileAction } from "../log/actions.js";
import { infoText, READ_CONCURRENCY, readCommit, versionsBetween } from "../log/commit-file.js";
import type { Commit } from "../log/commit-file.js";

export async function* readWinningCommits(
  log: DeltaLog,
  base: DeltaState,
  head: DeltaState,
  options?: RequestOptions,
): AsyncGenerator<WinningCommit> {
  const { folder } = log;
  // Files that were written under another schema cannot be compared, but that change is a conflict
  // anyway.
  const comparable = !isRedefined({ base, head }, { ignoreHighWaterMarks: true });
  const read = async (version: number) =>
    log.head.recent(version, head.replay)?.commit ?? (await readCommit(folder, version, options));
  const versions = versionsBetween(base.version + 1, head.version);
  for await (const commit of mapOrdered(versions, READ_CONCURRENCY, read)) {
    if (!commit) {
      throw new VarveError(
        "COMMIT_CONFLICT",
        `the commits after version ${base.version} have been cleaned from the log`,
      );
    }
    const { adds, removes, info } = commit.actions;
    // An add without new rows may replace a file's entry, as a backfill of row ids does.
    const touched = [...removes, ...adds.filter((add) => !changesData(add))];
    yield {
      version: commit.version,
      blindAppend: info?.isBlindAppend === true,
      added: comparable ? newRows(folder, commit).map((add) => base.files.of(add)) : [],
      touched: touched.map(({ path }) => resolveLogPath(folder, path)),
      deletesByKey: false,
    };
  }
}

function newRows(folder: Folder, commit: Commit): AddAction[] {
  const removed = byResolvedPath(folder, commit.actions.removes);
  const restores = infoText(commit, "operation") === "RESTORE";
  const deleted = ({ deletionVector }: FileAction) => deletionVector?.cardinality ?? 0;
  return commit.actions.adds.filter((add) => {
    const before = removed.get(resolveLogPath(folder, add.path));
    return changesData(add) && (!before || restores || deleted(add) <= deleted(before));
  });
}
