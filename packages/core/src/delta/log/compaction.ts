import type { Folder, RequestOptions } from "#storage";
import { groupActions, vectorId, type Action } from "./actions.js";
import { parseLines, type Commit } from "./commit-file.js";
import type { ListedCompaction } from "./listing.js";

/**
 * A compaction as one commit, or `undefined` if its commits must be read instead. Some writers only
 * join the commits' lines, in either order, and then nothing tells which of two actions is the later.
 */
export async function readCompaction(
  folder: Folder,
  { file, end }: ListedCompaction,
  options?: RequestOptions,
): Promise<Commit | undefined> {
  const stored = await folder.get(file.path, options);
  if (!stored) return undefined;
  const actions = parseLines(stored.bytes, file.path);
  const subjects = actions.flatMap(subjectsOf);
  if (new Set(subjects).size < subjects.length) return undefined;
  return { version: end, file: stored.meta, actions: groupActions(actions) };
}

/** The keys by which an action is reconciled. In a reconciled file, no two actions share a key. */
function subjectsOf({ add, remove, txn, domainMetadata, metaData, protocol }: Action): string[] {
  const file = add ?? remove;
  return [
    file && `file ${file.path}\0${vectorId(file)}`,
    add && `add ${add.path}`,
    txn && `txn ${txn.appId}`,
    domainMetadata && `domain ${domainMetadata.domain}`,
    metaData && "metaData",
    protocol && "protocol",
  ].filter((subject) => typeof subject === "string");
}
