import { VarveError } from "#errors";
import type { TableState } from "../format/table-state.js";

const POSITION_FORMAT = 1;

/** How far a table's changes have been read. Plain JSON. */
export interface ChangePosition {
  readonly format: 1;
  readonly tableId: string;
  /** Everything up to this version was read; with `offset`, this version only in part. */
  readonly version: number;
  /** On Iceberg tables, the snapshot of `version`. */
  readonly snapshotId?: string;
  /**
   * How many stored rows of the version's files have been passed, including any that a filter left
   * out.
   */
  readonly offset?: number;
  /** Set while the initial snapshot is being read: the version's rows, and not its changes. */
  readonly inSnapshot?: true;
}

type Versioned = Pick<TableState, "tableId" | "version" | "snapshotId">;

export function positionAfter({ tableId, version, snapshotId }: Versioned): ChangePosition {
  return {
    format: POSITION_FORMAT,
    tableId,
    version,
    ...(snapshotId !== undefined && { snapshotId: String(snapshotId) }),
  };
}

export function positionInside(state: Versioned, offset: number, inSnapshot: boolean) {
  const position: ChangePosition = { ...positionAfter(state), offset };
  return inSnapshot ? { ...position, inSnapshot } : position;
}

/** The first version that has not been read to its end. */
export function nextVersion({ version, offset }: ChangePosition): number {
  return offset === undefined ? version + 1 : version;
}

export function snapshotIdOf({ snapshotId }: ChangePosition): bigint | undefined {
  return snapshotId === undefined ? undefined : BigInt(snapshotId);
}

export function isAtHead(position: ChangePosition, head: TableState): boolean {
  if (position.offset !== undefined) return false;
  if (position.snapshotId !== undefined) return snapshotIdOf(position) === head.snapshotId;
  return position.version === head.version;
}

export function isPosition(value: unknown): value is ChangePosition {
  const { format, tableId, version, snapshotId, offset, inSnapshot } = Object(value) as Record<
    string,
    unknown
  >;
  const isAtLeast = (number: unknown, least: number) =>
    Number.isSafeInteger(number) && (number as number) >= least;
  return (
    format === POSITION_FORMAT &&
    typeof tableId === "string" &&
    isAtLeast(version, -1) &&
    (snapshotId === undefined || (typeof snapshotId === "string" && /^-?\d+$/.test(snapshotId))) &&
    (offset === undefined || isAtLeast(offset, 0)) &&
    (inSnapshot === undefined || (inSnapshot === true && offset !== undefined))
  );
}

export function checkSameTable(position: ChangePosition, head: TableState): void {
  if (position.tableId === head.tableId) return;
  throw new VarveError(
    "TABLE_REPLACED",
    "The position is of another table: this one was dropped and created again, or two tables share a folder of positions. Reset the consumer to start over.",
    { details: { tableId: head.tableId, position } },
  );
}
