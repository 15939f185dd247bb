/** Why a commit's changes cannot be read, and the first version from which they can. */
import { isVarveError, VarveError, type ErrorCode } from "#errors";
import type { DataFile } from "../format/data-file.js";
import type { CommitChanges, TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { mapOrdered } from "../runtime/concurrency.js";
import type { SelectionOptions } from "./selection.js";

const FILES_CHECKED_AT_ONCE = 16;

export interface CommitRange {
  readonly format: TableFormat;
  readonly end: TableState;
  readonly signal?: AbortSignal;
}

export function feedIsOff(version: number, resumeFrom?: number): VarveError {
  const advice =
    resumeFrom === undefined
      ? "Set the table property delta.enableChangeDataFeed to true"
      : `Start from version ${resumeFrom}`;
  return new VarveError(
    "CHANGE_FEED_DISABLED",
    `The change feed was not enabled at version ${version}. ${advice}, or read only inserts with appendsOnly (--appends-only).`,
    { details: { version, resumeFrom } },
  );
}

/**
 * Returns the earliest version, from `first` on, from which every commit is in the log and none
 * `isBad`.
 */
async function firstGoodVersion(
  range: CommitRange,
  first: number,
  isBad: (commit: CommitChanges) => unknown,
): Promise<number> {
  const { format, end, signal } = range;
  let good = first;
  if (good > end.version) return good;
  try {
    for await (const commit of format.changes(first, end, { signal })) {
      if (await isBad(commit)) good = commit.state.version + 1;
    }
    return good;
  } catch (error) {
    const kept = keptFrom(error);
    if (kept === undefined || kept <= first) throw error;
    return firstGoodVersion(range, kept, isBad);
  }
}

/** Returns the first version that the log still has, if `error` is CHANGES_EXPIRED. */
function keptFrom(error: unknown): number | undefined {
  if (!isVarveError(error, "CHANGES_EXPIRED")) return undefined;
  return error.details.resumeFrom as number | undefined;
}

/**
 * Corrects the `resumeFrom` of a CHANGES_EXPIRED error, because the oldest commits in the log may
 * have had their files vacuumed.
 */
export async function* withCheckedExpiry(
  range: CommitRange,
  commits: AsyncIterable<CommitChanges>,
): AsyncGenerator<CommitChanges> {
  try {
    yield* commits;
  } catch (cause) {
    const kept = keptFrom(cause);
    if (kept === undefined) throw cause;
    const resumeFrom = await firstGoodVersion(range, kept, (commit) => lacksFiles(range, commit));
    if (resumeFrom === kept) throw cause;
    throw new VarveError(
      "CHANGES_EXPIRED",
      `The changes have been cleaned from the log, or vacuumed. The earliest readable version is ${resumeFrom}.`,
      { cause, details: { resumeFrom } },
    );
  }
}

/**
 * Builds an error whose `resumeFrom` is the version after the last commit in the range that
 * `isBad`.
 */
export async function refusal(
  code: ErrorCode,
  problem: string,
  { range, commit, cause }: { range: CommitRange; commit: CommitChanges; cause?: unknown },
  isBad: (later: CommitChanges) => unknown,
): Promise<VarveError> {
  const resumeFrom = await firstGoodVersion(range, commit.state.version + 1, isBad);
  return new VarveError(code, `${problem}. The earliest readable version is ${resumeFrom}.`, {
    cause,
    details: { version: commit.state.version, resumeFrom },
  });
}

/**
 * Checks that a commit can be read with these options. A commit that is to be skipped is returned
 * with no sources.
 */
export async function admit(
  range: CommitRange,
  commit: CommitChanges,
  { appendsOnly, skipChangeCommits }: SelectionOptions,
): Promise<CommitChanges> {
  const { version } = commit.state;
  if (!appendsOnly && !commit.recorded) {
    const resumeFrom = await firstGoodVersion(range, version + 1, ({ recorded }) => !recorded);
    throw feedIsOff(version, resumeFrom > range.end.version ? undefined : resumeFrom);
  }
  if (!appendsOnly || !commit.removesRows) return commit;
  if (skipChangeCommits) return { ...commit, sources: [] };
  throw new VarveError(
    "CHANGES_NOT_APPEND_ONLY",
    `Version ${version} deleted or replaced rows, which a read of appends cannot show. Resume from version ${version + 1}, or pass over such commits with skipChangeCommits (--skip-change-commits).`,
    { details: { version, resumeFrom: version + 1 } },
  );
}

/**
 * Turns a failure that vacuum or a replaced schema caused into an error that says where to resume.
 */
export async function explainFailure(range: CommitRange, commit: CommitChanges, cause: unknown) {
  if (isVarveError(cause, "SCHEMA_MISMATCH", "INVALID_VALUE") && commit.removesRows) {
    const problem = `Version ${commit.state.version} replaced the schema, and the rows that it removed do not fit the new one`;
    return refusal("CHANGES_SCHEMA_CHANGED", problem, { range, commit, cause }, () => false);
  }
  if (!isVarveError(cause, "FILE_NOT_FOUND")) return cause;
  const file = typeof cause.details.path === "string" ? cause.details.path : "a file";
  const problem = `The changes of version ${commit.state.version} were vacuumed: ${file} is missing`;
  return refusal("CHANGES_EXPIRED", problem, { range, commit, cause }, (later) =>
    lacksFiles(range, later),
  );
}

async function lacksFiles({ format, signal }: CommitRange, { state, sources }: CommitChanges) {
  const files = sources.flatMap((source) =>
    source.kind === "difference" ? [source.before, source.after] : [source.file],
  );
  const isThere = async (file: DataFile) => {
    try {
      if (file.deleteFileCount > 0) await state.readDeletes(file, { signal });
      return (await format.folder.head(file.path, { signal })) !== undefined;
    } catch (error) {
      if (isVarveError(error, "FILE_NOT_FOUND")) return false;
      throw error;
    }
  };
  for await (const there of mapOrdered(files, FILES_CHECKED_AT_ONCE, isThere)) {
    if (!there) return true;
  }
  return false;
}
