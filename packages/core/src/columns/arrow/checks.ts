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
  const fits = rangeTest(column);
  for (let row = 0; fits && row < column.length; row++) {
    if (column.valid?.[row] === 0 || fits(row)) continue;
    const message = `Column ${JSON.stringify(name)} holds a value that does not fit its own type, ${typeToString(column.type)}.`;
    throw new VarveError("INVALID_VALUE", message, { details: { column: name } });
  }
  return column;
}

function rangeTest(column: Column): ((row: number) => boolean) | undefined {
  const { type } = column;
  if (column.layout === "long" && type.kind === "time") {
    return (row) => column.values[row] >= 0n && column.values[row] < MICROS_PER_DAY;
  }
  if (column.layout !== "decimal" || type.kind !== "decimal") return undefined;
  const [words, read] = [wordsOf(column.words), scalarReader(column)];
  // An approximate double decides nearly every row, which avoids making a bigint.
  const clearlyFits = 0.99 * 10 ** type.precision;
  return (row) => {
    let rough = words[4 * row + 3];
    for (let i = 2; i >= 0; i--) rough = rough * WORD + (words[4 * row + i] >>> 0);
    return Math.abs(rough) < clearlyFits || fitsPrecision(read(row) as bigint, type.precision);
  };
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
