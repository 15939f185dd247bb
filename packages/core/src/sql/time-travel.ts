/** `VERSION AS OF`, `TIMESTAMP AS OF` and their other spellings. */
import { isVarveError } from "#errors";
import { formatTimestamp } from "../columns/text/temporal.js";
import { refuseAmbiguousTime } from "../engine/instant.js";
import type { Literal } from "../expression/bound.js";
import { caster, isDateOrTimestamp } from "../expression/casts/cast.js";
import { invalid, unlessFailing } from "../expression/errors.js";
import type { Cursor } from "../expression/syntax/cursor.js";
import { isIntegral, TIMESTAMP } from "../schema/data-types.js";
import type { PointInTime } from "../table/point-in-time.js";
import type { Table } from "../table/table.js";
import type { StatementText } from "./statement-text.js";

/** A number is a version, or on Iceberg a snapshot id. */
export type AsOf =
  { readonly number: bigint } | { readonly ref: string } | { readonly time: string };

const KEYWORDS = { VERSION: false, SYSTEM_VERSION: false, TIMESTAMP: true, SYSTEM_TIME: true };

export function readAsOf(text: StatementText, cursor: Cursor): AsOf | undefined {
  for (const [keyword, isTime] of Object.entries(KEYWORDS)) {
    if (!cursor.accept(keyword, "AS", "OF") && !cursor.accept("FOR", keyword, "AS", "OF")) continue;
    const value = text.constant(cursor);
    return isTime ? { time: timeOf(value) } : versionOf(value);
  }
  return undefined;
}

export function timeOf({ type, value }: Literal): string {
  const cast =
    type.kind === "string" || isDateOrTimestamp(type) ? caster(type, TIMESTAMP) : undefined;
  const micros = unlessFailing(() => cast?.(value), undefined);
  if (typeof micros !== "bigint") {
    throw invalid("Give the time as a timestamp, such as '2026-01-31 12:00:00Z'.");
  }
  if (type.kind !== "timestamp") {
    refuseAmbiguousTime(typeof value === "string" ? value : formatTimestamp(micros, false), micros);
  }
  return formatTimestamp(micros, true);
}

export function versionOf({ type, value }: Literal): AsOf {
  if (typeof value === "string")
    return /^\d+$/.test(value) ? { number: BigInt(value) } : { ref: value };
  if (isIntegral(type) && value !== null) return { number: BigInt(value as number) };
  throw invalid("Give the version as a whole number, or as a tag or branch in quotes.");
}

/**
 * Calls `use` with the point in time. As in Spark, a number is tried as a snapshot id before a
 * version.
 */
export async function atPoint<T>(
  table: Table<unknown>,
  asOf: AsOf,
  use: (point: PointInTime) => Promise<T>,
): Promise<T> {
  if (!("number" in asOf)) return use(asOf);
  const version = Number(asOf.number);
  if (!table.capabilities.snapshotIds) return use({ version });
  try {
    return await use({ snapshotId: asOf.number });
  } catch (error) {
    if (isVarveError(error, "VERSION_NOT_FOUND") && Number.isSafeInteger(version))
      return use({ version });
    throw error;
  }
}
