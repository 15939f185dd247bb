/** Reads a sheet of a workbook as records, which then get their header and types as those of CSV do. */
import type { Schema } from "../../schema/types.js";
import { CsvReader } from "../csv/csv-reader.js";
import type { CsvRecord } from "../csv/csv-records.js";
import { rowsOf, type CsvRows } from "../csv/csv-rows.js";
import { findHeader, widthOf } from "../csv/header.js";
import { layoutOf, type Layout } from "../csv/layout.js";
import { inputError } from "../locations.js";
import { peek } from "../peek.js";
import type { ReadContext, Reader } from "../reader.js";
import { numberText, textByFormat } from "./cell-text.js";
import { RichText, unescaped, Workbook, type Sheet } from "./workbook.js";

const SAMPLE_ROWS = 200;
const BLOCK_ROWS = 4096;
/** No text separates a sheet's cells. This serves the rules that ask whether it is a comma. */
const DIALECT = { delimiter: "\t", newline: "\n" } as const;

export async function openSheet(given: ReadContext): Promise<Reader> {
  const context = { ...given, options: { ...given.options, escapeFormulas: false } };
  if (context.file.size === 0) throw inputError({ file: context.file.name }, "The file is empty.");
  const workbook = await Workbook.open(context.file);
  const sheet = await chooseSheet(workbook, context);
  return new CsvReader(context, (known, earlier) =>
    openRows(recordsOf(workbook, sheet, context), context, known, earlier),
  );
}

async function chooseSheet(workbook: Workbook, context: ReadContext): Promise<Sheet> {
  const { file, options } = context;
  const refuse = (problem: string, sheets: readonly Sheet[]) => {
    const names = sheets.map(({ name }) => JSON.stringify(name)).join(", ");
    return inputError({ file: file.name }, `${problem} Choose one of ${names} with \`sheet\`.`);
  };
  if (options.sheet !== undefined) {
    const named = workbook.sheets.find(
      ({ name }) => name.toLowerCase() === options.sheet!.toLowerCase(),
    );
    if (named) return named;
    throw refuse(`It has no sheet ${JSON.stringify(options.sheet)}.`, workbook.sheets);
  }
  const filled: Sheet[] = [];
  for (const sheet of workbook.sheets.filter(({ hidden }) => !hidden)) {
    const { head, close } = await peek(
      recordsOf(workbook, sheet, context),
      (head) => head.length > 0,
    );
    await close();
    if (head.length > 0) filled.push(sheet);
  }
  if (filled.length > 1) throw refuse("Several sheets have rows.", filled);
  if (filled.length === 0) throw inputError({ file: file.name }, "No visible sheet has rows.");
  return filled[0];
}

async function openRows(
  blocks: AsyncIterable<CsvRecord[]>,
  context: ReadContext,
  known: Schema,
  earlier?: Layout,
): Promise<CsvRows> {
  const { headerLine, header: hasHeader } = context.options;
  const firstLine = headerLine || 1;
  const below = (head: readonly CsvRecord[][]) =>
    head.flat().filter(({ line }) => line >= firstLine);
  const { head, all, close } = await peek(blocks, (head) => below(head).length >= SAMPLE_ROWS);
  try {
    const sample = below(head);
    const header =
      headerLine || hasHeader === false ? sample.find(widthOf) : findHeader(sample, known);
    if (!header) throw inputError({ file: context.file.name }, "The sheet has no header row.");
    const rows = sample.filter(({ line }) => line > header.line);
    const hasTitle = header !== sample.find(widthOf);
    const layout =
      earlier ?? layoutOf({ dialect: DIALECT, header, rows, firstLine, hasTitle }, known, context);
    return rowsOf(context, layout, dataRecords(all, layout), close);
  } catch (error) {
    await close();
    throw error;
  }
}

/** A sheet leaves out the empty cells at the end of a row. */
async function* dataRecords(
  blocks: AsyncIterable<CsvRecord[]>,
  { firstDataLine, headings, dialect }: Layout,
) {
  for await (const records of blocks) {
    yield records
      .filter(({ line }) => line >= firstDataLine)
      .map((record) => {
        const length = Math.max(headings.length, record.cells.length);
        const cells = Array.from({ length }, (_, index) => record.cells[index] ?? null);
        return {
          ...record,
          cells: cells.map((cell) => (dialect.nullValues?.includes(cell!) ? null : cell)),
        };
      });
  }
}

/** `AB12` gives 27. */
function columnIndex(reference: string): number {
  const letters = /^[A-Z]{0,3}/.exec(reference)![0];
  return [...letters].reduce((index, letter) => index * 26 + letter.charCodeAt(0) - 64, 0) - 1;
}

/** Gives the rows that have a value, in blocks. A record's line is its row number. */
async function* recordsOf(
  workbook: Workbook,
  sheet: Sheet,
  { file }: ReadContext,
): AsyncGenerator<CsvRecord[]> {
  const formats = workbook.formats.map((format) => textByFormat(format, workbook.countsFrom1904));
  const inline = new RichText();
  let records: CsvRecord[] = [];
  let row = { cells: [] as (string | null)[], isNumber: [] as boolean[], line: 0 };
  let cell = {
    index: -1,
    type: "n",
    style: 0,
    isFormula: false,
    value: undefined as string | undefined,
  };

  const addCell = () => {
    const { index, type, style, isFormula, value = "" } = cell;
    if (isFormula && value === "" && type !== "str") {
      const problem = `The formula in column ${index + 1} has no saved result. Open the workbook in a spreadsheet, and save it again.`;
      throw inputError({ file: file.name, line: row.line }, problem);
    }
    if (value === "") return;
    const shown = type === "n" ? formats[style]?.(Number(value)) : textOf(type, value, workbook);
    while (row.cells.length < index) row.cells.push(null);
    row.cells[index] = (shown ?? numberText(value)) || null;
    row.isNumber[index] = shown === undefined;
  };
  const pieces = workbook.parse(sheet.part, {
    open(element, { r, t = "n", s = "0" }) {
      inline.open(element);
      if (element === "row") {
        row = { cells: [], isNumber: [], line: Number(r) || row.line + 1 };
        cell.index = -1;
      } else if (element === "c") {
        cell = {
          index: r ? columnIndex(r) : cell.index + 1,
          type: t,
          style: Number(s),
          isFormula: false,
          value: undefined,
        };
      }
    },
    close(element, text) {
      inline.close(element, text);
      if (element === "v") cell.value = text;
      else if (element === "is") cell.value = inline.take();
      else if (element === "f") cell.isFormula = true;
      else if (element === "c") addCell();
      else if (element === "row" && row.cells.some(Boolean))
        records.push({ ...row, nextLine: row.line + 1, allQuoted: false });
    },
  });
  try {
    while (!(await pieces.next()).done) {
      if (records.length < BLOCK_ROWS) continue;
      yield records;
      records = [];
    }
  } finally {
    await pieces.return(undefined);
  }
  if (records.length > 0) yield records;
}

/** An error such as `#N/A` stays its text, so that it is noticed. */
function textOf(type: string, value: string, { strings }: Workbook): string {
  if (type === "b") return String(value === "1" || value === "true");
  if (type === "str") return unescaped(value);
  if (type !== "s") return value;
  if (Number(value) in strings) return strings[Number(value)];
  throw new Error("a cell names a string that it does not have");
}
