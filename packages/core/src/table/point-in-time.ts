import { VarveError } from "#errors";
import { parseInstant } from "../engine/instant.js";
import type { StateSelector } from "../format/table-format.js";
import { checkInteger, checkText } from "../runtime/options.js";

/** A past state of a table. Give at most one. */
export interface PointInTime {
  version?: number;
  /** The last version at or before this time: a Date, or ISO text. Outside UTC, the text needs a zone. */
  time?: Date | string;
  /** A tag, or a branch of an Iceberg table. */
  ref?: string;
  /** On Iceberg tables. */
  snapshotId?: bigint | string;
}

const POINT_IN_TIME = ["version", "time", "ref", "snapshotId"] as const;

/** Takes the point in time out of a call's options. No selector stands for the latest version. */
export function splitPointInTime<Options extends PointInTime>(
  options: Options,
): { selector: StateSelector | undefined; rest: Omit<Options, keyof PointInTime> } {
  if (typeof options !== "object" || options === null) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "Give the version as an option, such as { version: 3 }.",
    );
  }
  const { version, time, ref, snapshotId, ...rest } = options;
  return { selector: selectorOf({ version, time, ref, snapshotId }), rest };
}

function selectorOf(point: PointInTime): StateSelector | undefined {
  const given = POINT_IN_TIME.filter((name) => point[name] !== undefined);
  if (given.length > 1) {
    throw new VarveError("INVALID_ARGUMENT", `Give only one of ${given.join(" and ")}.`);
  }
  const { version, time, ref, snapshotId } = point;
  checkInteger("version", version, 0);
  checkText("ref", ref);
  if (version !== undefined) return { version };
  if (time !== undefined) return { time: parseInstant("time", time) };
  if (ref !== undefined) return { ref };
  if (snapshotId === undefined) return undefined;
  if (typeof snapshotId === "number" || !/^-?\d+$/.test(String(snapshotId))) {
    throw new VarveError("INVALID_ARGUMENT", "snapshotId must be a bigint, or a string of digits.");
  }
  return { snapshotId: BigInt(snapshotId) };
}
