/** Turns a stripe's statistics into bounds, where its writer can be trusted to have got them right. */
import { isUtf8 } from "node:buffer";
import type { Scalar } from "../columns/column.js";
import { asBuffer } from "../columns/text/bytes.js";
import { parseDecimal, rescale } from "../columns/text/decimal.js";
import type { ColumnBounds } from "../expression/statistics.js";
import type { DataType } from "../schema/types.js";
import type { ColumnStatistics } from "./messages.js";
import { JAVA_WRITER, type OrcColumn } from "./schema.js";

export interface Writer {
  readonly id: number;
  readonly version: number;
}

/** The first versions of the Java writer whose maximums, and whose decimal bounds, are right. */
const [SOUND_MAXIMUMS, SOUND_DECIMALS] = [1, 7];
const FIRST_GREGORIAN_DAY = -141_427;
/** Bounds are cut to milliseconds, and writers store the last second of 1969 as the first of 1970. */
const TIMESTAMP_SLACK_MS = 1001n;

export function boundsOf(
  statistics: ColumnStatistics,
  {
    stored,
    type,
    rowCount,
    writer,
  }: { stored: OrcColumn; type: DataType; rowCount: number; writer: Writer },
): ColumnBounds {
  const { valueCount } = statistics;
  const isFrom = (version: number) => writer.id !== JAVA_WRITER || writer.version >= version;
  const isSound = isFrom(stored.kind === "decimal" ? SOUND_DECIMALS : SOUND_MAXIMUMS);
  const [min, max] = valueCount && isSound ? extremes(statistics, stored, type) : [];
  return {
    ...(min !== undefined && max !== undefined && { min, max }),
    ...(valueCount !== undefined && { hasNulls: valueCount < rowCount, hasValues: valueCount > 0 }),
  };
}

function extremes(
  statistics: ColumnStatistics,
  stored: OrcColumn,
  type: DataType,
): (Scalar | undefined)[] {
  const both = <T>(
    range: { min?: T; max?: T } | undefined,
    convert: (bound: T) => Scalar | undefined,
  ) => [range?.min, range?.max].map((bound) => (bound === undefined ? undefined : convert(bound)));
  const isInCalendar = (day: number) => !stored.isJulian || day >= FIRST_GREGORIAN_DAY;
  switch (type.kind) {
    case "byte":
    case "short":
    case "integer":
      return both(statistics.integers, Number);
    case "long":
    case "time":
      return both(statistics.integers, BigInt);
    case "float":
    case "double": {
      // A NaN can hide other values from the bounds, and it shows in the sum.
      const { doubles } = statistics;
      return Number.isFinite(doubles?.sum) ? both(doubles, Number) : [];
    }
    case "string":
      return both(statistics.strings, (bytes) =>
        isUtf8(bytes) ? asBuffer(bytes).toString() : undefined,
      );
    case "decimal":
      return both(statistics.decimals, (text) => {
        const value = parseDecimal(text);
        return value && rescale(value.unscaled, value.scale, type.scale);
      });
    case "date":
      return both(statistics.dates, (day) => (isInCalendar(day) ? day : undefined));
    case "timestamp":
    case "timestamp_ntz": {
      // The bounds of a time without a zone are on the writer's clock.
      if (stored.kind === "timestamp" && type.kind === "timestamp") return [];
      const { min, max } = statistics.timestamps ?? {};
      if (min === undefined || max === undefined || !isInCalendar(Number(min / 86_400_000n) - 1))
        return [];
      return [(min - TIMESTAMP_SLACK_MS) * 1000n, (max + TIMESTAMP_SLACK_MS) * 1000n];
    }
    default:
      return [];
  }
}
