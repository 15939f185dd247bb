/**
 * Decodes the columns of a stripe, some rows at a time.
 *
 * A null has only its bit in the column's `present` stream, and nothing in the other streams or in the
 * columns below it. So each reader decodes its values side by side, and then spreads them over the rows.
 */
import { checkRange } from "../columns/arrow/checks.js";
import { MAX_OFFSET } from "../columns/buffers.js";
import type { BytesColumn, Column, NumberArray } from "../columns/column.js";
import { constantColumn } from "../columns/scalars.js";
import { take } from "../columns/take.js";
import { check, unsupported } from "../data-files/file-errors.js";
import { promote, type ColumnMatch } from "../data-files/match-columns.js";
import { fromLegacyCalendar } from "../parquet/read/calendar.js";
import { isNanos } from "../schema/data-types.js";
import type { DataType, DecimalType } from "../schema/types.js";
import { readDecimals } from "./decimals.js";
import { BooleanRuns, ByteRuns, type IntegerRuns } from "./run-length.js";
import type { OrcColumn } from "./schema.js";
import type { Stream } from "./stream.js";
import type { Stripe } from "./stripe.js";
import { timestampDecoder } from "./timestamps.js";

export type Match = ColumnMatch<OrcColumn>;

/** Gives the next rows. Calls must not overlap. */
export type ReadColumn = (count: number) => Promise<Column>;

/** Items that the file does not store, such as those of a new field, have no other bound. */
const MOST_ITEMS = 2 ** 26;

export function columnsUsed(match: Match): number[] {
  if (match.kind === "constant") return [];
  return [
    match.stored.index,
    ...(match.kind === "nested" ? match.children.flatMap(columnsUsed) : []),
  ];
}

export function readAll(readers: readonly ReadColumn[], count: number): Promise<Column[]> {
  return Promise.all(readers.map((read) => read(count)));
}

export function columnReader(stripe: Stripe, match: Match, exactTimes: boolean): ReadColumn {
  const { type } = match;
  if (match.kind === "constant") return async (count) => constantColumn(type, match.value, count);
  if (match.kind === "shredded-variant") {
    throw unsupported("shredded variant", "Varve reads shredded variants only from Parquet.");
  }
  const { stored } = match;
  const readValues =
    match.kind === "nested"
      ? nestedReader(
          stripe,
          stored,
          type,
          match.children.map((child) => columnReader(stripe, child, exactTimes)),
        )
      : primitiveReader(stripe, stored, { type, name: match.path.join("."), exactTimes });
  if (!stripe.has(stored.index, "present")) return readValues;
  const present = new BooleanRuns(stripe.open(stored.index, "present"));
  return async (count) => {
    const valid = await present.read(count);
    if (!valid.includes(0)) return readValues(count);
    const rows = new Int32Array(count);
    let values = 0;
    for (let row = 0; row < count; row++) rows[row] = valid[row] ? values++ : -1;
    return values === 0 ? constantColumn(type, null, count) : take(await readValues(values), rows);
  };
}

function nestedReader(
  stripe: Stripe,
  stored: OrcColumn,
  type: DataType,
  children: readonly ReadColumn[],
): ReadColumn {
  if (stored.kind === "struct") {
    return async (length) => ({
      layout: "struct",
      type,
      length,
      children: await readAll(children, length),
    });
  }
  const lengths = stripe.integers(stored.index, "length", "unsigned");
  return async (length) => {
    const offsets = await readOffsets(lengths, length, MOST_ITEMS);
    return {
      layout: "list",
      type,
      length,
      offsets,
      children: await readAll(children, offsets[length]),
    };
  };
}

interface Wanted {
  readonly name: string;
  readonly type: DataType;
  readonly exactTimes: boolean;
}

function primitiveReader(stripe: Stripe, stored: OrcColumn, wanted: Wanted): ReadColumn {
  const { name, type } = wanted;
  const read = storedReader(stripe, stored, wanted);
  const isJulian = stored.isJulian && ["date", "timestamp", "instant"].includes(stored.kind!);
  return async (count) => {
    const column = await read(count);
    // Nanoseconds do not reach back to the Julian calendar.
    const isRebased = isJulian && !isNanos(column.type);
    return promote(isRebased ? fromLegacyCalendar(column, "utc", name) : column, type, name);
  };
}

function storedReader(
  stripe: Stripe,
  { index, kind, field }: OrcColumn,
  wanted: Wanted,
): ReadColumn {
  const { type } = field;
  const numbers =
    (read: (count: number) => Promise<NumberArray>): ReadColumn =>
    async (length) => ({ layout: "number", type, length, values: await read(length) });
  switch (kind) {
    case "boolean": {
      const data = new BooleanRuns(stripe.open(index, "data"));
      return numbers((count) => data.read(count));
    }
    case "byte": {
      const data = new ByteRuns(stripe.open(index, "data"));
      return numbers(async (count) => new Int8Array(await data.read(count)));
    }
    case "short": {
      const data = stripe.integers(index, "data", "signed");
      return numbers(async (count) => new Int16Array(await data.readNarrow(count)));
    }
    case "int":
    case "date": {
      const data = stripe.integers(index, "data", "signed");
      return numbers(async (count) => (await data.readNarrow(count)).slice());
    }
    case "long": {
      const data = stripe.integers(index, "data", "signed");
      return async (length) => {
        const values = new BigInt64Array((await data.read(length)).slice().buffer);
        return checkRange({ layout: "long", type, length, values }, wanted.name);
      };
    }
    case "float":
    case "double": {
      const data = stripe.open(index, "data");
      const Values = kind === "float" ? Float32Array : Float64Array;
      return numbers(
        async (count) =>
          new Values((await data.take(count * Values.BYTES_PER_ELEMENT)).buffer as ArrayBuffer),
      );
    }
    case "decimal": {
      const [data, scales] = [
        stripe.open(index, "data"),
        stripe.integers(index, "secondary", "signed"),
      ];
      return async (length) => {
        const words = await readDecimals(
          data,
          await scales.readNarrow(length),
          (type as DecimalType).scale,
        );
        return checkRange({ layout: "decimal", type, length, words }, wanted.name);
      };
    }
    case "timestamp":
    case "instant": {
      const seconds = stripe.integers(index, "data", "signed");
      const nanos = stripe.integers(index, "secondary", "unsigned");
      const decode = timestampDecoder({
        ...wanted,
        timeZone: kind === "instant" ? "UTC" : stripe.timeZone,
      });
      return async (count) => decode(await seconds.read(count), await nanos.read(count));
    }
    default:
      return bytesReader(stripe, index, type);
  }
}

function bytesReader(stripe: Stripe, index: number, type: DataType): ReadColumn {
  const lengths = stripe.integers(index, "length", "unsigned");
  const readFrom = async (data: Stream, length: number): Promise<BytesColumn> => {
    const offsets = await readOffsets(lengths, length, MAX_OFFSET);
    const isEven = type.kind !== "uuid" || offsets.every((offset, row) => offset === 16 * row);
    check(isEven, "a UUID is not of 16 bytes");
    return { layout: "bytes", type, length, offsets, bytes: await data.take(offsets[length]) };
  };
  const size = stripe.dictionarySize(index);
  if (size === undefined) {
    const data = stripe.open(index, "data");
    return (count) => readFrom(data, count);
  }
  const [entries, indices] = [
    stripe.open(index, "dictionary"),
    stripe.integers(index, "data", "unsigned"),
  ];
  let dictionary: BytesColumn | undefined;
  return async (count) => {
    dictionary ??= await readFrom(entries, size);
    const rows = await indices.readNarrow(count);
    let outside = 0;
    for (let row = 0; row < count; row++) outside |= rows[row] | (size - 1 - rows[row]);
    check(outside >= 0, "a value is not in its dictionary");
    return take(dictionary, new Uint32Array(rows.buffer, 0, count));
  };
}

async function readOffsets(
  lengths: IntegerRuns,
  count: number,
  limit: number,
): Promise<Int32Array> {
  const sizes = await lengths.readNarrow(count);
  const offsets = new Int32Array(count + 1);
  let end = 0;
  for (let row = 0; row < count; row++) offsets[row + 1] = end += sizes[row] >>> 0;
  check(end <= limit, "a length is impossibly large");
  return offsets;
}
