/**
 * Spark 2, and later versions in their LEGACY mode, count days before 15 October 1582 in the Julian
 * calendar, and shift timestamps before 1900 by the history of the writer's time zone. Days can be
 * converted exactly, and so can timestamps that were written in UTC.
 */
import type { Column } from "../../columns/column.js";
import { daysFromCivil, floorDiv, MICROS_PER_DAY } from "../../columns/text/temporal.js";
import { unsupported } from "../../data-files/file-errors.js";
import { PHYSICAL, type Footer } from "../footer/footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";

const FIRST_GREGORIAN_DAY = -141_427;
const START_OF_1900 = -25_567n * MICROS_PER_DAY;
/** From 1 March of the Julian year 0 to the epoch. */
const JULIAN_EPOCH = 719_470;
const DAYS_PER_FOUR_YEARS = 1461;
const UTC = /^(?:(?:Etc\/)?(?:UTC|GMT)|Z|\+00:00)$/;

export type LegacyCalendar = "utc" | "zoned";

export function legacyCalendar({ metadata }: Footer, leaf: StoredLeaf): LegacyCalendar | undefined {
  if (!metadata || !["date", "timestamp"].includes(leaf.type.kind)) return undefined;
  return sparkCalendar(metadata, leaf.physical === PHYSICAL.int96);
}

/** Spark marks its Parquet and Avro files alike. */
export function sparkCalendar(
  metadata: ReadonlyMap<string, string | undefined>,
  isInt96 = false,
): LegacyCalendar | undefined {
  const version = metadata.get("org.apache.spark.version");
  if (version === undefined) return undefined;
  const [major, minor] = version.split(".").map(Number);
  const isLegacy = isInt96
    ? major < 3 || (major === 3 && minor < 1) || metadata.has("org.apache.spark.legacyINT96")
    : major < 3 || metadata.has("org.apache.spark.legacyDateTime");
  if (!isLegacy) return undefined;
  return UTC.test(metadata.get("org.apache.spark.timeZone") ?? "") ? "utc" : "zoned";
}

export function fromLegacyCalendar(column: Column, calendar: LegacyCalendar, name: string): Column {
  if (column.layout === "number") return { ...column, values: column.values.map(gregorianDay) };
  if (column.layout !== "long") return column;
  const values = column.values.map((micros, row) => {
    if (micros >= START_OF_1900 || column.valid?.[row] === 0) return micros;
    if (calendar === "zoned") throw ancientTimestamp(name);
    const day = Number(floorDiv(micros, MICROS_PER_DAY));
    return micros + BigInt(gregorianDay(day) - day) * MICROS_PER_DAY;
  });
  return { ...column, values };
}

/** The day that has the same year, month and day of the month. */
function gregorianDay(day: number): number {
  if (day >= FIRST_GREGORIAN_DAY) return day;
  const year = Math.floor((4 * (day + JULIAN_EPOCH) + 3) / DAYS_PER_FOUR_YEARS);
  const sinceMarch = day + JULIAN_EPOCH - Math.floor((year * DAYS_PER_FOUR_YEARS) / 4);
  return daysFromCivil(year, 3, 1) + sinceMarch;
}

function ancientTimestamp(column: string) {
  return unsupported(
    "legacy calendar",
    `Column ${JSON.stringify(column)} holds a timestamp before 1900 in Spark's legacy calendar, in a time zone other than UTC or an unrecorded one. Rewrite the file with Spark, with its rebase modes for writing set to CORRECTED.`,
  );
}
