/** Builds columns from the values that avsc decoded. */
import { checkRange } from "../columns/arrow/checks.js";
import { toMicros } from "../columns/arrow/values.js";
import { maskChildren } from "../columns/batch.js";
import type { Column, Scalar } from "../columns/column.js";
import { columnOf, constantColumn } from "../columns/scalars.js";
import { check, unsupported } from "../data-files/file-errors.js";
import { promote, type ColumnMatch } from "../data-files/match-columns.js";
import { fromLegacyCalendar, type LegacyCalendar } from "../parquet/read/calendar.js";
import { BINARY, isNanos, TIMESTAMP, TIMESTAMP_NTZ } from "../schema/data-types.js";
import type { AvroColumn } from "./schema.js";

type Match = ColumnMatch<AvroColumn>;
type AvroRecord = Record<string, unknown> | null;

export interface TimeRules {
  readonly exactTimes: boolean;
  readonly calendar: LegacyCalendar | undefined;
}

export function membersOf(
  matches: readonly Match[],
  records: readonly unknown[],
  rules: TimeRules,
): Column[] {
  return matches.map((match) => {
    const key = match.kind === "constant" ? "" : match.stored.key;
    return columnFrom(
      match,
      records.map((record) => (record as AvroRecord)?.[key] ?? null),
      rules,
    );
  });
}

function columnFrom(match: Match, values: readonly unknown[], rules: TimeRules): Column {
  const { type } = match;
  const { length } = values;
  if (match.kind === "constant") return constantColumn(type, match.value, length);
  if (match.kind === "primitive") return primitiveFrom(match, match.stored, values, rules);
  if (match.kind !== "nested") {
    throw unsupported("shredded variant", "Varve reads shredded variants only from Parquet.");
  }
  const valid = values.includes(null) && Uint8Array.from(values, (value) => Number(value !== null));
  const base = { type, length, ...(valid && { valid }) };
  if (type.kind !== "array" && type.kind !== "map") {
    return maskChildren({
      layout: "struct",
      ...base,
      children: membersOf(match.children, values, rules),
    });
  }
  const offsets = new Int32Array(length + 1);
  const items: unknown[] = [];
  values.forEach((list, row) => {
    for (const item of (list ?? []) as unknown[]) items.push(item);
    offsets[row + 1] = items.length;
  });
  const children =
    type.kind === "map"
      ? membersOf(match.children, items, rules)
      : [columnFrom(match.children[0], items, rules)];
  return { layout: "list", ...base, offsets, children };
}

function primitiveFrom(
  match: Match,
  stored: AvroColumn,
  values: readonly unknown[],
  rules: TimeRules,
): Column {
  const name = match.path.join(".");
  const { type } = stored.field;
  const convert = scalarConverter(stored);
  const scalars = convert
    ? values.map((value) => (value === null ? null : convert(value)))
    : (values as Scalar[]);
  // Text is checked and labelled by `promote`.
  let column = columnOf(type.kind === "string" ? BINARY : type, scalars);
  if (column.layout === "long" && stored.unit && !(isNanos(type) && isNanos(match.type))) {
    const micros = toMicros(column, stored.unit, { name, truncate: !rules.exactTimes });
    const label = type.kind === "timestamp_ns" ? TIMESTAMP_NTZ : TIMESTAMP;
    column = isNanos(type) ? { ...micros, type: label } : micros;
  }
  if (rules.calendar && (type.kind === "date" || type.kind === "timestamp")) {
    column = fromLegacyCalendar(column, rules.calendar, name);
  }
  return promote(checkRange(column, name), match.type, name);
}

function scalarConverter({ field, symbols }: AvroColumn): ((value: unknown) => Scalar) | undefined {
  if (field.type.kind === "time") return (value) => BigInt(value as number | bigint);
  if (field.type.kind === "decimal") return (value) => fromBigEndian(value as Buffer);
  const texts = symbols?.map((symbol) => Buffer.from(symbol));
  return (
    texts &&
    ((index) => {
      check((index as number) in texts, "a value is none of its enum's symbols");
      return texts[index as number];
    })
  );
}

function fromBigEndian(bytes: Buffer): bigint {
  if (bytes.length === 0) return 0n;
  if (bytes.length <= 6) return BigInt(bytes.readIntBE(0, bytes.length));
  const value = BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString("hex")}`));
  check(BigInt.asIntN(128, value) === value, "a decimal is too long");
  return value;
}
