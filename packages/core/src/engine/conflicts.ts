import { isDeepStrictEqual } from "node:util";
import type { ChangeSet, ReadSet } from "../format/change-set.js";
import type { WinningCommit } from "../format/table-format.js";
import type { TableDefinition, TableState } from "../format/table-state.js";

/** Everything that a transaction's result depends on. */
export interface Reads extends ReadSet {
  /** The stored version of each app that it looked up. */
  readonly apps: ReadonlyMap<string, bigint | undefined>;
  /** Whether even a blind append counts, whatever the table's isolation level. */
  readonly serializable: boolean;
  /** Whether another process may commit the very same files. */
  readonly addsStagedFiles: boolean;
}

/** Why `winner` makes `changes` wrong, or `undefined` if they can follow it as they are. */
export function rowConflict(
  changes: ChangeSet,
  reads: Reads,
  winner: WinningCommit,
): string | undefined {
  const touched = winner.touched.find((path) => reads.files.has(path));
  if (touched !== undefined) return `version ${winner.version} changed rows in ${touched}`;

  if (reads.addsStagedFiles) {
    const paths = new Set(changes.added.map(({ path }) => path));
    const repeated = winner.added.find(({ path }) => paths.has(path));
    if (repeated) return `version ${winner.version} committed the staged file ${repeated.path}`;
  }

  // Compacted files keep their place in the order of deletes, so later deletes still reach them.
  if (winner.deletesByKey && changes.dataChange && reads.files.size > 0) {
    return `version ${winner.version} deleted rows by key`;
  }

  const relaxed = changes.writtenFor.capabilities.isolation === "write-serializable";
  if (winner.blindAppend && relaxed && !reads.serializable) return undefined;
  const added = winner.added.find(({ statistics }) =>
    reads.filters.some((filter) => filter.mightMatch(statistics)),
  );
  return added && `version ${winner.version} added rows that may match, in ${added.path}`;
}

/** A commit that hands out no identity values and searched no rows does not care how many others have. */
function withoutHighWaterMarks(definition: TableDefinition): TableDefinition {
  const schema = definition.schema.map((field) =>
    field.identity
      ? { ...field, identity: { ...field.identity, highWaterMark: undefined } }
      : field,
  );
  return { ...definition, schema };
}

export async function stateConflict(
  { redefines }: ChangeSet,
  base: TableState,
  head: TableState,
  reads: Reads,
): Promise<string | undefined> {
  const same = (a: unknown, b: unknown) => a === b || isDeepStrictEqual(a, b);
  if (base.version < 0) return "another writer created the table";
  const isRestated = base.definition !== head.definition;
  // Under any other definition, a format may leave out the files that a winner added.
  const isStrict = redefines || reads.filters.length > 0;
  const [before, after] = [base, head].map(({ definition }) =>
    isRestated && !isStrict ? withoutHighWaterMarks(definition) : definition,
  );
  if (!same(before, after) || !same(base.capabilities, head.capabilities)) {
    return "the table's definition changed";
  }
  for (const [appId, version] of reads.apps) {
    if ((await head.txnVersion(appId)) !== version) return `app "${appId}" committed`;
  }
  return undefined;
}
