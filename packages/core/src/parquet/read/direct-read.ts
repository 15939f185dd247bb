/**
 * Decides whether another engine, reading a Parquet file by itself, sees the values that Varve
 * would. It does not where Varve has to interpret the file: legacy lists and calendars, nanoseconds,
 * variants, and structs whose members have changed.
 */
import type { ColumnOrigin, DirectRead } from "../../data-files/file-reader.js";
import { isNested, isNumeric, sameType } from "../../schema/data-types.js";
import { isWidening } from "../../schema/evolve.js";
import { REPETITION } from "../footer/footer.js";
import { leavesUnder, type StoredField } from "../footer/stored-fields.js";
import type { ParquetFile } from "../parquet-file.js";
import type { Reading } from "./reading.js";

export function directRead(
  file: ParquetFile,
  readings: readonly Reading[],
): DirectRead | undefined {
  const origins = readings.map((reading) => originOf(reading, file));
  if (!origins.every((origin) => origin !== undefined)) return undefined;
  const layout = JSON.stringify(file.footer.elements.map(({ name, physical }) => [name, physical]));
  return { origins, layout };
}

function originOf(reading: Reading, file: ParquetFile): ColumnOrigin | undefined {
  const { type } = reading;
  if (reading.kind === "constant")
    return reading.value === null || !isNested(type) ? { constant: reading.value } : undefined;
  const first = firstLeaf(reading);
  const stored = file.stored.find((each) => leavesUnder(each).some((leaf) => leaf === first));
  if (!stored || !isReadAlike(reading, stored)) return undefined;
  const own = stored.field.type;
  if (isNested(type))
    return sameType(own, type) && hasStandardLists(file) ? { stored: stored.field } : undefined;
  return sameType(own, type) || (isNumeric(own) && isWidening(own, type))
    ? { stored: stored.field }
    : undefined;
}

function firstLeaf(reading: Reading | undefined): unknown {
  if (reading?.kind === "leaf") return reading.leaf;
  return reading && "children" in reading ? firstLeaf(reading.children[0]) : undefined;
}

/** Whether every part of the column is stored, in the wanted order, and needs no conversion. */
function isReadAlike(reading: Reading, stored: StoredField | undefined): boolean {
  if (!stored || reading.kind === "constant" || reading.type.kind === "variant") return false;
  if (reading.kind !== "leaf")
    return reading.children.every((child, at) => isReadAlike(child, stored.children[at]));
  return reading.leaf === stored.leaf && !reading.calendar && reading.leaf.unit !== "ns";
}

function hasStandardLists({ footer }: ParquetFile): boolean {
  return footer.elements.every(
    ({ repetition, name, childCount }) =>
      repetition !== REPETITION.repeated ||
      (name === "list" && childCount === 1) ||
      (name === "key_value" && childCount === 2),
  );
}
