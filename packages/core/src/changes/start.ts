import { isVarveError, VarveError } from "#errors";
import { parseInstant } from "../engine/instant.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { checkInteger } from "../runtime/options.js";
import { checkSameTable, isPosition, positionAfter, positionInside } from "./position.js";
import type { ChangePosition } from "./position.js";

export interface RangeStart {
  /** The first version to read. */
  fromVersion?: number;
  /** Starts at the first commit at or after this time. */
  fromTime?: Date | string;
}

export interface ConsumerStart extends RangeStart {
  /**
   * `"snapshot"`, the default, gives the table's rows as inserts, and then its changes. `"latest"`
   * gives only what is committed from now on.
   */
  from?: "snapshot" | "latest" | ChangePosition;
}

export const START_OPTIONS = ["from", "fromVersion", "fromTime"] as const;

export function checkStart({ from, fromVersion, fromTime }: ConsumerStart): void {
  checkInteger("fromVersion", fromVersion, 0);
  if (fromTime !== undefined) parseInstant("fromTime", fromTime);
  if ([from, fromVersion, fromTime].filter((given) => given !== undefined).length > 1) {
    throw new VarveError("INVALID_ARGUMENT", "Give one place to start from, not several.");
  }
  if (from !== undefined && from !== "snapshot" && from !== "latest" && !isPosition(from)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      'from must be "snapshot", "latest", or a position that this or an earlier release of Varve gave.',
    );
  }
}

export function pastTheEnd(version: number, head: TableState): VarveError {
  return new VarveError(
    "VERSION_NOT_FOUND",
    `There is no version ${version} to start from: the latest is ${head.version}.`,
    { details: { version, latest: head.version } },
  );
}

export async function startPosition(
  format: TableFormat,
  head: TableState,
  { from = "snapshot", fromVersion, fromTime }: ConsumerStart,
  signal?: AbortSignal,
): Promise<ChangePosition> {
  if (fromTime !== undefined) {
    const time = parseInstant("fromTime", fromTime, "up");
    if (time > head.timestamp) return positionAfter(head);
    fromVersion = await firstVersionSince(format, time, signal);
  }
  if (fromVersion !== undefined) {
    if (fromVersion > head.version + 1) throw pastTheEnd(fromVersion, head);
    if (fromVersion > head.version) return positionAfter(head);
    return positionAfter({ tableId: head.tableId, version: fromVersion - 1 });
  }
  if (from === "latest") return positionAfter(head);
  if (from === "snapshot") {
    const { files } = await head.planFiles(undefined, { signal });
    return files.length === 0 ? positionAfter(head) : positionInside(head, 0, true);
  }
  checkSameTable(from, head);
  return from;
}

async function firstVersionSince(format: TableFormat, time: number, signal?: AbortSignal) {
  try {
    return (await format.stateAt({ time: time - 1 }, { signal })).version + 1;
  } catch (error) {
    // The time is before the oldest version. If history was cleaned up, reading from 0 reports
    // that.
    if (isVarveError(error, "VERSION_NOT_FOUND")) return 0;
    throw error;
  }
}
