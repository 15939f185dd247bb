import Papa from "papaparse";
import { MAX_RECORD_LENGTH, RECORD_LIMIT } from "../limits.js";
import { inputError } from "../locations.js";
import { countOccurrences } from "../text.js";

export interface Dialect {
  readonly delimiter: string;
  /** "\n" covers CRLF too. */
  readonly newline: "\n" | "\r";
  /** A space follows each delimiter, and is no part of the value. */
  readonly spaced?: boolean;
  /** A quote is a character like any other, and encloses nothing. */
  readonly unquoted?: boolean;
  /** Unquoted text that stands for null, beside the empty field. */
  readonly nullValues?: readonly string[];
  /** Where every field is quoted, quotes cannot tell an empty string from a null. */
  readonly quotesAll?: boolean;
  /** The user has said that quotes enclose values, however many rows they seem to swallow. */
  readonly trustQuotes?: boolean;
}

export interface CsvRecord {
  readonly cells: (string | null)[];
  readonly line: number;
  /** The line on which the next record starts. */
  readonly nextLine: number;
  readonly allQuoted: boolean;
  /** What is wrong with its quotes. */
  readonly fault?: string;
  /** In a workbook, which cells are stored as numbers. Those have a point for their decimal mark. */
  readonly isNumber?: readonly boolean[];
}

export const isBlank = (cell: string | null): boolean => cell === null || cell.trim() === "";

/** Cuts text into records as it arrives, and adds what the parser omits: lines and nulls. */
export class RecordParser {
  #pending = "";

  constructor(
    private readonly file: string,
    private readonly dialect: Dialect,
    private line = 1,
  ) {}

  push(chunk: string, isLast = false): CsvRecord[] {
    const { delimiter, newline, unquoted } = this.dialect;
    const records: CsvRecord[] = [];
    const text = this.#pending + chunk + (isLast && (this.#pending || chunk) ? newline : "");
    let start = 0;
    const step = ({ data, errors, meta }: Papa.ParseStepResult<string[][]>) => {
      if (meta.cursor === start) return;
      this.#checkLength(meta.cursor - start);
      records.push(this.#record(data[0], text.slice(start, meta.cursor), errors));
      start = meta.cursor;
    };
    if (isLast || chunk.includes(newline)) {
      new Papa.Parser({ delimiter, newline, step, fastMode: unquoted || undefined }).parse(
        text,
        0,
        !isLast,
      );
    }
    this.#pending = text.slice(start);
    this.#checkLength(this.#pending.length);
    return records;
  }

  #record(cells: (string | null)[], raw: string, errors: readonly Papa.ParseError[]): CsvRecord {
    const { newline, nullValues, quotesAll, spaced, unquoted, trustQuotes } = this.dialect;
    const quoted =
      !unquoted && raw.includes('"') ? this.#quotedCells(cells as string[], raw) : undefined;
    const last = cells.length - 1;
    if (!quoted?.[last] && raw.endsWith("\r\n")) cells[last] = cells[last]!.replace(/\r+$/, "");
    const allQuoted = quoted?.every(Boolean) ?? false;
    let fault = faultOf(errors);
    for (let index = 0; index <= last; index++) {
      if (spaced && index > 0 && !quoted?.[index]) {
        if (!unquoted && cells[index]!.startsWith(' "'))
          fault ??= 'A quote follows a space. Try `delimiter: ", "`.';
        cells[index] = cells[index]!.replace(/^ /, "");
      }
      if (quoted?.[index] && !(quotesAll && allQuoted)) continue;
      if (cells[index] === "" || nullValues?.includes(cells[index]!)) cells[index] = null;
    }
    const { line } = this;
    this.line += quoted ? countOccurrences(raw, newline) : 1;
    if (
      this.line > line + 1 &&
      !trustQuotes &&
      !allQuoted &&
      this.#swallowsRows(raw, cells.length)
    ) {
      fault ??=
        `A quote opens here and closes on line ${this.line - 1}, but each of these lines looks like a row. ` +
        'Give `quote: "none"` if they are rows, or `quote: "double"` if they are one value.';
    }
    return { cells, line, nextLine: this.line, allQuoted, fault };
  }

  /** Text of several lines often has a comma in each, so with commas the lines must be numbered too. */
  #swallowsRows(raw: string, width: number): boolean {
    const { delimiter, newline } = this.dialect;
    const rows = raw
      .split(newline)
      .filter((line) => /[^\r]/.test(line))
      .map((line) => line.split(delimiter));
    if (width < 2 || rows.length < 2 || rows.some((row) => row.length !== width)) return false;
    return (
      !delimiter.startsWith(",") || rows.every(([id], at) => Number(id) === Number(rows[0][0]) + at)
    );
  }

  #quotedCells(cells: readonly string[], raw: string): boolean[] {
    const { delimiter } = this.dialect;
    let at = 0;
    return cells.map((cell) => {
      const quoted = raw[at] === '"';
      at += cell.length + (quoted ? 2 + countOccurrences(cell, '"') : 0);
      at = raw.indexOf(delimiter, at) + delimiter.length;
      return quoted;
    });
  }

  #checkLength(length: number): void {
    if (length <= MAX_RECORD_LENGTH) return;
    const problem = `The row that starts here is longer than ${RECORD_LIMIT}, or has a quote that is never closed.`;
    throw inputError({ file: this.file, line: this.line }, problem, "LIMIT_EXCEEDED");
  }
}

function faultOf([error]: readonly Papa.ParseError[]): string | undefined {
  if (!error) return undefined;
  const problem =
    error.code === "MissingQuotes"
      ? "A quote opens in this row and is never closed."
      : 'A quote in this row is not closed, or text follows it. Inside quotes, write a quote as "".';
  return `${problem} If quotes enclose nothing in this file, give \`quote: "none"\`.`;
}
