/**
 * Decides whether a transaction that lost a race can still commit after the winners.
 *
 * It can if running it after them would have given the same result. That holds when:
 *
 * 1. The table's definition, and each `txn` version that it looked up, are unchanged.
 * 2. The rows that it depends on are still there. It depends on the rows that its searches found,
 *    and on every row of the files that it planned without a search or that it removes.
 * 3. No winner added a row that it would have matched. Statistics rule out most files, and the rest
 *    are read.
 *
 * Winners may have deleted other rows of a file that the transaction deletes from. Its deletes are
 * then put on top of theirs.
 */
import { isDeepStrictEqual } from "node:util";
import { messageOf, throwIfAborted } from "#errors";
import { subtractPositions } from "../columns/positions.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { ChangeSet, ReadSet } from "../format/change-set.js";
import type { DataFile } from "../format/data-file.js";
import type { WinningCommit } from "../format/table-format.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import { deletedRows } from "./deleted-rows.js";
import type { RowSearch } from "./row-search.js";

/** Everything that a transaction's result depends on. */
export interface Reads extends ReadSet {
  /** The search behind each of the `filters` that can be tested on rows. */
  readonly searches: ReadonlyMap<StatisticsFilter, RowSearch>;
  /** The stored version of each app that it looked up. */
  readonly apps: ReadonlyMap<string, bigint | undefined>;
  /** Whether even a blind append counts, whatever the table's isolation level. */
  readonly serializable: boolean;
  /** Whether another process may commit the very same files. */
  readonly addsStagedFiles: boolean;
}

/** A race that a commit on `base` is known to have lost. The winners lead from `base` to `head`. */
export interface LostRace {
  readonly base: TableState;
  readonly head: TableState;
  readonly winners: readonly WinningCommit[];
  readonly signal?: AbortSignal;
}

/** What to commit after the winners, which is the very same object if nothing differs, or why not. */
export type Rebased = { readonly changes: ChangeSet } | { readonly conflict: string };

/** Fits `changes` to follow the winners of a race, unless they conflict. */
export async function rebase(changes: ChangeSet, reads: Reads, race: LostRace): Promise<Rebased> {
  const conflict =
    (await stateConflict(changes, reads, race)) ?? fileConflict(changes, reads, race);
  if (conflict !== undefined) return { conflict };
  try {
    const added = await addedRowConflict(changes, reads, race);
    return added === undefined ? await rebaseDeletes(changes, reads, race) : { conflict: added };
  } catch (error) {
    throwIfAborted(race.signal);
    // Vacuum may have deleted a winner's file. If the fault lasts, the next run reports it.
    return { conflict: `its rows could not be checked (${messageOf(error)})` };
  }
}

/** Whether files that were written for `base` may be wrong for `head`. */
export function isRedefined(
  { base, head }: Pick<LostRace, "base" | "head">,
  { ignoreHighWaterMarks }: { ignoreHighWaterMarks: boolean },
): boolean {
  const [before, after] = [base, head].map(({ definition }) =>
    ignoreHighWaterMarks && base.definition !== head.definition
      ? withoutHighWaterMarks(definition)
      : definition,
  );
  return !isDeepStrictEqual([before, base.capabilities], [after, head.capabilities]);
}

function withoutHighWaterMarks(definition: TableDefinition): TableDefinition {
  const schema = definition.schema.map((field) =>
    field.identity
      ? { ...field, identity: { ...field.identity, highWaterMark: undefined } }
      : field,
  );
  return { ...definition, schema };
}

async function stateConflict(
  { redefines }: ChangeSet,
  reads: Reads,
  race: LostRace,
): Promise<string | undefined> {
  if (race.base.version < 0) return "another writer created the table";
  // The identity values that others handed out matter only to a commit that hands some out itself.
  const ignoreHighWaterMarks = !redefines;
  if (isRedefined(race, { ignoreHighWaterMarks })) return "the table's definition changed";
  for (const [appId, version] of reads.apps) {
    if ((await race.head.txnVersion(appId)) !== version) return `app "${appId}" committed`;
  }
  return undefined;
}

/** The conflicts that the winners' metadata shows, with no file read. */
function fileConflict(changes: ChangeSet, reads: Reads, race: LostRace): string | undefined {
  const staged = new Set(reads.addsStagedFiles ? changes.added.map(({ path }) => path) : []);
  for (const { version, touched, added, deletesByKey } of race.winners) {
    const changed = touched.find((path) => reads.files.has(path));
    if (changed !== undefined) return `version ${version} changed rows in ${changed}`;
    const repeated = added.find(({ path }) => staged.has(path));
    if (repeated) return `version ${version} committed the staged file ${repeated.path}`;
    if (deletesByKey && reads.files.size > 0) return `version ${version} deleted rows by key`;
  }
  return undefined;
}

async function addedRowConflict(
  { writtenFor }: ChangeSet,
  reads: Reads,
  { winners }: LostRace,
): Promise<string | undefined> {
  const ignoresAppends =
    writtenFor.capabilities.isolation === "write-serializable" && !reads.serializable;
  const versions = new Map<DataFile, number>();
  for (const { version, blindAppend, added } of winners) {
    if (!(blindAppend && ignoresAppends)) for (const file of added) versions.set(file, version);
  }
  for (const filter of reads.filters) {
    const suspects = [...versions.keys()].filter(({ statistics }) => filter.mightMatch(statistics));
    if (suspects.length === 0) continue;
    const search = reads.searches.get(filter);
    const file = search ? await search.firstMatchIn(suspects) : suspects[0];
    if (file) return `version ${versions.get(file)} added rows that may match, in ${file.path}`;
  }
  return undefined;
}

/** Checks that the rows that were found are still live, and points our deletes at the head's files. */
async function rebaseDeletes(
  changes: ChangeSet,
  reads: Reads,
  { head, winners, signal }: LostRace,
): Promise<Rebased> {
  const touchedBy = new Map(
    winners.flatMap(({ touched, version }) => touched.map((path) => [path, version] as const)),
  );
  // Equality deletes name no file, so they may have touched any.
  const byKey = winners.find(({ deletesByKey }) => deletesByKey)?.version;
  const current = new Map<string, DataFile>();
  for (const search of reads.searches.values()) {
    const paths = search.pathsWithMatches.filter(
      (path) => touchedBy.has(path) || byKey !== undefined,
    );
    if (paths.length === 0) continue;
    const { files } = await head.planFiles(search.condition.pruning, { signal });
    const live = new Map(files.map((file) => [file.path, file]));
    for (const path of paths) {
      const [file, found] = [live.get(path), search.foundIn(path)];
      const deleted =
        file && (await deletedRows({ ...search.view, state: head }, file, { signal }));
      if (!deleted || subtractPositions(found, deleted).length < found.length) {
        return { conflict: `version ${touchedBy.get(path) ?? byKey} changed rows in ${path}` };
      }
      if (touchedBy.has(path)) current.set(path, file);
    }
  }
  if (!changes.positionDeletes.some(({ file }) => current.has(file.path))) return { changes };
  const positionDeletes = changes.positionDeletes.map(({ file, positions }) => ({
    file: current.get(file.path) ?? file,
    positions,
  }));
  return { changes: { ...changes, positionDeletes } };
}
