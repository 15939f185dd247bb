/** Checks rules that Arrow and Parquet specify, but that their writers do not enforce. */
import { isAscii, isUtf8 } from "node:buffer";
import { VarveError } from "#errors";
import { typeToString } from "../../schema/type-text.js";
import { wordsOf } from "../buffers.js";
import type { BytesColumn, Column } from "../column.js";
import { scalarReader } from "../scalars.js";
import { fitsPrecision } from "../text/decimal.js";
import { MICROS_PER_DAY } from "../text/temporal.js";

const WORD = 2 ** 32;

/** Refuses text that is not UTF-8: it would be read with its bytes replaced, or not at all. */
export function checkText(column: BytesColumn, name: string): BytesColumn {
  const { offsets, bytes, length, valid } = column;
  if (isAscii(bytes) || (isUtf8(bytes) && !splitsCharacter(column))) return column;
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0 || isUtf8(bytes.subarray(offsets[row], offsets[row + 1]))) continue;
    const message = `Column ${JSON.stringify(name)} holds text that is not UTF-8.`;
    throw new VarveError("INVALID_VALUE", message, { details: { column: name } });
  }
  return column;
}

function splitsCharacter({ offsets, bytes, length }: BytesColumn): boolean {
  for (let row = 1; row < length && offsets[row] < bytes.length; row++) {
    if ((bytes[offsets[row]] & 0xc0) === 0x80) return true;
  }
  return false;
}

/**
 * Refuses a time outside the day, and a decimal that exceeds its precision and would be truncated.
 */
export function checkRange(column: Column, name: string): Column {
  if (isInRange(column)) return column;
  const message = `Column ${JSON.stringify(name)} holds a value that does not fit its own type, ${typeToString(column.type)}.`;
  throw new VarveError("INVALID_VALUE", message, { details: { column: name } });
}

function isInRange(column: Column): boolean {
  const { type, length, valid } = column;
  if (column.layout === "long" && type.kind === "time") {
    return column.values
      .subarray(0, length)
      .every((time, row) => valid?.[row] === 0 || (time >= 0n && time < MICROS_PER_DAY));
  }
  if (column.layout !== "decimal" || type.kind !== "decimal") return true;
  const [words, read] = [wordsOf(column.words), scalarReader(column)];
  const clearlyFits = 0.99 * 10 ** type.precision;
  for (let row = 0; (row = nextAtLeast(clearlyFits, words, row, length)) < length; row++) {
    if (valid?.[row] !== 0 && !fitsPrecision(read(row) as bigint, type.precision)) return false;
  }
  return true;
}

/** An approximate double decides nearly every decimal, which avoids making a bigint. */
function nextAtLeast(size: number, words: Int32Array, row: number, end: number): number {
  const smallHigh = Math.min(size / WORD, 2 ** 31 - 1) | 0;
  for (; row < end; row++) {
    const at = row << 2;
    const sign = words[at + 1] >> 31;
    const isLong = ((words[at + 2] ^ sign) | (words[at + 3] ^ sign)) === 0;
    if (isLong && (words[at + 1] ^ sign) < smallHigh) continue;
    const high = words[at + 3] * WORD + (words[at + 2] >>> 0);
    const rough = (high * WORD + (words[at + 1] >>> 0)) * WORD + (words[at] >>> 0);
    if (Math.abs(rough) >= size) break;
  }
  return row;
}

export function checkOffsets(offsets: Int32Array, itemCount: number, name: string): void {
  let isSound = offsets[offsets.length - 1] <= itemCount;
  for (let i = 1; isSound && i < offsets.length; i++) isSound = offsets[i - 1] <= offsets[i];
  if (!isSound) throw malformed(name);
}

export function malformed(column: string): VarveError {
  const message = `The Arrow data of column ${JSON.stringify(column)} is malformed. Build or export it again.`;
  return new VarveError("INVALID_INPUT", message, { details: { column } });
}
