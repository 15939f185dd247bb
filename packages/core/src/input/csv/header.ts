/** Which row of a file holds the column names, and which columns they name. */
import type { Field, Schema } from "../../schema/types.js";
import { isBlank, type CsvRecord } from "./csv-records.js";
import { spelledDate } from "./dates.js";
import { NULL_WORD, plainNumber } from "./numbers.js";

const MAX_ROWS_ABOVE = 30;
const UNIT = /^\D{1,12}[23]?[\])]?$/;

const loosely = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s_,;{}()=-]+/g, "");

/** Finds a column by its name in another case, or with spaces for underscores, if just one fits. */
export function fieldFinder(schema: Schema): (name: string) => Field | undefined {
  const byLowerName = new Map(schema.map((field) => [field.name.toLowerCase(), field]));
  const byLooseName = new Map<string, Field | undefined>();
  for (const field of schema) {
    const key = loosely(field.name);
    byLooseName.set(key, byLooseName.has(key) ? undefined : field);
  }
  return (name) => byLowerName.get(name.toLowerCase()) ?? byLooseName.get(loosely(name));
}

/** Counts a record's cells, without the blank ones at its end. */
export function widthOf({ cells }: CsvRecord): number {
  return cells.findLastIndex((cell) => !isBlank(cell)) + 1;
}

export function knownNames({ cells }: CsvRecord, known: Schema): number {
  const find = fieldFinder(known);
  return cells.filter((cell) => cell !== null && find(cell)).length;
}

/** Finds a cell that is a number or a date, and so no column name. A year may be a name. */
export function valueAmong({ cells }: CsvRecord): string | undefined {
  const isValue = (text: string) =>
    !/^(19|20)\d\d$/.test(text) &&
    (plainNumber(text, ".") ?? plainNumber(text, ",") ?? spelledDate(text)) !== undefined;
  return cells.map((cell) => cell?.trim() ?? "").find(isValue);
}

/** Whether the header only names groups of columns, with gaps, and the first row names the columns. */
export function hasNamesBelow(header: CsvRecord, [first, second]: readonly CsvRecord[]): boolean {
  if (!second || valueAmong(first) !== undefined || valueAmong(second) === undefined) return false;
  const start = header.cells.findIndex((cell) => !isBlank(cell));
  const names = first.cells.slice(start, widthOf(first));
  return !names.some(isBlank) && names.some((_, at) => isBlank(header.cells[start + at] ?? null));
}

/** Finds a unit such as `kg`, if the first row has nothing but units, each above numbers. */
export function unitIn([first, ...later]: readonly CsvRecord[]): string | undefined {
  if (later.length === 0 || first.cells.length < 2) return undefined;
  const isUnit = (cell: string, index: number) => {
    const below = later.map(({ cells }) => cells[index]?.trim() ?? "").filter(Boolean);
    const isNumber = (text: string) => plainNumber(text, ".") ?? plainNumber(text, ",");
    return (
      UNIT.test(cell.trim()) &&
      !NULL_WORD.test(cell) &&
      !isNumber(cell) &&
      below.length > 0 &&
      below.every(isNumber)
    );
  };
  const onlyUnits = first.cells.every((cell, index) => isBlank(cell) || isUnit(cell!, index));
  return onlyUnits ? first.cells.find((cell) => !isBlank(cell))! : undefined;
}

/** Finds the header: the first row that is not plainly a title or a comment. */
export function findHeader(records: readonly CsvRecord[], known: Schema): CsvRecord | undefined {
  const rows = records.filter((record) => widthOf(record) > 0).slice(0, MAX_ROWS_ABOVE + 2);
  const matches = rows.map((row) => knownNames(row, known));
  const best = matches.indexOf(Math.max(...matches));
  const onlyKnown = matches[best] > 0 && matches[best] === widthOf(rows[best]);
  if (onlyKnown && (matches[best] > 1 || known.length === 1)) return rows[best];

  const found = rows.findIndex((row, index) => {
    const [above, next] = [rows.slice(0, index), rows.at(index + 1)];
    if (index === 0 || widthOf(row) < 2 || (!next && matches[index] === 0)) return false;
    if (next && widthOf(next) > widthOf(row)) return false;
    const isSetApart = above[index - 1].nextLine < row.line;
    // `name` over `Smith, Ann` is more likely one column whose values lack their quotes.
    if (!isSetApart && matches[index] === 0 && row.cells[1]?.startsWith(" ")) return false;
    return above.every(
      (title, at) =>
        matches[at] <= matches[index] &&
        (widthOf(title) === 1 ||
          ((isSetApart || title.cells[0]?.startsWith("#") || matches[at] < matches[index]) &&
            widthOf(title) < widthOf(row))),
    );
  });
  return rows.at(Math.max(found, 0));
}
