/**
 * Finds the commits that follow a position, and detects when that position has been rolled back.
 */
import { isVarveError, VarveError } from "#errors";
import type { CommitChanges, TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { isAtHead, nextVersion, snapshotIdOf, type ChangePosition } from "./position.js";

export function rolledBack(position: ChangePosition, head: TableState): VarveError {
  const id = position.snapshotId === undefined ? "" : ` (snapshot ${position.snapshotId})`;
  return new VarveError(
    "CHANGES_ROLLED_BACK",
    `Version ${position.version}${id} was read, but is no longer part of the table's history: it was rolled back. Reset the consumer, and rebuild what it wrote.`,
    { details: { position, latest: head.version } },
  );
}

/** The table at a position, or `undefined` if that version is gone. */
export async function stateOf(
  format: TableFormat,
  position: ChangePosition,
  head: TableState,
  signal?: AbortSignal,
): Promise<TableState | undefined> {
  if (isAtHead({ ...position, offset: undefined }, head)) return head;
  const snapshotId = snapshotIdOf(position);
  const selector = snapshotId === undefined ? { version: position.version } : { snapshotId };
  try {
    return await format.stateAt(selector, { signal });
  } catch (error) {
    if (isVarveError(error, "VERSION_NOT_FOUND")) return undefined;
    throw error;
  }
}

/** Yields the commits up to `head` that have not been fully read at `position`. */
export async function* commitsFrom(
  format: TableFormat,
  position: ChangePosition,
  head: TableState,
  signal?: AbortSignal,
): AsyncGenerator<CommitChanges> {
  if (isAtHead(position, head)) return;
  const snapshotId = snapshotIdOf(position);
  // An Iceberg V1 snapshot can lose its number when another engine expires those before it.
  const own = snapshotId === undefined ? undefined : await stateOf(format, position, head, signal);
  const first = nextVersion({ ...position, version: own?.version ?? position.version });
  if (first > head.version) throw rolledBack(position, head);

  let connected = snapshotId === undefined;
  for await (const commit of format.changes(first, head, { signal })) {
    const link = position.offset === undefined ? commit.parentSnapshotId : commit.state.snapshotId;
    if (!connected && link !== snapshotId) break;
    connected = true;
    yield commit;
  }
  if (!connected) throw rolledBack(position, head);
}
