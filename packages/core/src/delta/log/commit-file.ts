import { messageOf } from "#errors";
import { fromUtf8, toUtf8, type Folder, type ObjectMeta, type RequestOptions } from "#storage";
import validateAction from "#validators/delta-action";
import { mapOrdered } from "../../runtime/concurrency.js";
import { parseExactJson, stringifyExactJson } from "../../runtime/exact-json.js";
import { groupActions, type Action, type Actions } from "./actions.js";
import { verifyChecksum } from "./commit-checksum.js";
import { corruptLog, validationFault } from "./log-errors.js";
import { commitPath } from "./log-paths.js";

export const READ_CONCURRENCY = 32;
const SLICE_BYTES = 64 * 1024;
const NEWLINE = 10;

/** A commit, or a compaction of the commits up to `version`. */
export interface Commit {
  readonly version: number;
  readonly file: ObjectMeta;
  readonly actions: Actions;
}

/** Throws unless `value`, from `place` in the file at `path`, is a well-formed action. */
export function checkAction(value: unknown, path: string, place: string): Action {
  if (validateAction(value)) return value as Action;
  throw corruptLog(path, `in ${place}, ${validationFault(validateAction.errors)}`);
}

export function parseActions(bytes: Uint8Array, path: string): Actions {
  return groupActions(parseLines(bytes, path));
}

export function parseLines(bytes: Uint8Array, path: string): Action[] {
  const actions: Action[] = [];
  let number = 0;
  for (const line of linesOf(bytes)) {
    number++;
    if (line.trim() !== "") actions.push(parseLine(line, path, `line ${number}`));
  }
  if (actions.length === 0) throw corruptLog(path, "the file is empty");
  return actions;
}

/**
 * Decodes a slice at a time, so that a large commit is never held as text beside its bytes and
 * actions.
 */
function* linesOf(bytes: Uint8Array): Generator<string> {
  for (let start = 0; start < bytes.length;) {
    const newline = bytes.indexOf(NEWLINE, start + SLICE_BYTES);
    const end = newline < 0 ? bytes.length : newline;
    yield* fromUtf8(bytes.subarray(start, end)).split("\n");
    start = end + 1;
  }
}

function parseLine(line: string, path: string, place: string): Action {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch (cause) {
    throw corruptLog(path, `${place} is not JSON (${messageOf(cause)})`, cause);
  }
  const action = checkAction(value, path, place);
  const long = action.txn?.version ?? action.add?.baseRowId ?? action.remove?.baseRowId ?? 0;
  return Number.isSafeInteger(long) ? action : (parseExactJson(line) as Action);
}

export function encodeActions(actions: readonly Action[]): Uint8Array {
  return toUtf8(actions.map((action) => `${stringifyExactJson(action)}\n`).join(""));
}

/** Resolves to `undefined` if the log has no such commit. */
export async function readCommit(
  folder: Folder,
  version: number,
  options?: RequestOptions,
): Promise<Commit | undefined> {
  const path = commitPath(version);
  const stored = await folder.get(path, options);
  if (!stored) return undefined;
  const actions = parseActions(stored.bytes, path);
  verifyChecksum(stored.bytes, path);
  return { version, file: stored.meta, actions };
}

/** From `first` to `last`, both included, in either direction. */
export function* versionsBetween(first: number, last: number, step: 1 | -1 = 1): Generator<number> {
  for (let version = first; (last - version) * step >= 0; version += step) yield version;
}

/** Reads ahead, and yields in the order given. A missing commit comes as its version number. */
export function readCommits(
  folder: Folder,
  versions: Iterable<number>,
  options?: RequestOptions,
): AsyncGenerator<Commit | number> {
  return mapOrdered(
    versions,
    READ_CONCURRENCY,
    async (version) => (await readCommit(folder, version, options)) ?? version,
  );
}

export function missingCommit(version: number) {
  return corruptLog(
    commitPath(version),
    `the commit of version ${version} is missing, which leaves a gap between versions`,
  );
}

export function inCommitTimestamp({ actions }: Commit): number | undefined {
  const timestamp = actions.info?.inCommitTimestamp;
  return typeof timestamp === "number" ? timestamp : undefined;
}

/** The `commitInfo` member `key`, if it is text. */
export function infoText({ actions }: Pick<Commit, "actions">, key: string): string | undefined {
  const value = actions.info?.[key];
  return typeof value === "string" ? value : undefined;
}

/** The `commitInfo` member `key` if it is an object, and otherwise an empty one. */
export function infoObject({ actions }: Commit, key: string): Readonly<Record<string, unknown>> {
  const value = actions.info?.[key];
  return typeof value === "object" && !Array.isArray(value) ? { ...value } : {};
}
