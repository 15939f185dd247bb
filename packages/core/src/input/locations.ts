/** Where in the input files something is, for error messages. */
import { isVarveError, VarveError, type ErrorCode } from "#errors";

/** Bounds memory. Past it the older runs are dropped, and their rows are reported by number. */
const MAX_RUNS = 500_000;

/** A write's advice assumes JavaScript values, but a file holds no bigint or Date. */
const REWORDINGS: [RegExp, string][] = [
  [/by merging the schema\.$/, "with `mergeSchema`."],
  [/Set the epoch unit to .*$/, "Give `epochUnit` s, ms or us."],
  [/Pass (a Date, or|a Uint8Array, or|a bigint,|a Map,) /, "Pass "],
  [/(, a bigint| or a Date)(?= or a string|\.$)/, ""],
  [/\. Pass /, ". Give "],
  [/(?<=^"-?[\d.]+" does not fit \w+\. )Give a number\.$/, "It is text. Write it without quotes."],
];

export interface InputLocation {
  readonly file: string;
  readonly line?: number;
  /** Counted from 1, where there are no lines. */
  readonly row?: number;
  readonly column?: string;
}

export function describeLocation({ file, line, row, column }: InputLocation): string {
  const parts = [
    file,
    line !== undefined && `line ${line}`,
    row !== undefined && `row ${row}`,
    column !== undefined && `column ${JSON.stringify(column)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function inputError(
  location: InputLocation,
  problem: string,
  code: ErrorCode = "INVALID_INPUT",
) {
  return new VarveError(code, `${describeLocation(location)}: ${problem}`, {
    details: { ...location },
  });
}

/** A write reports a bad row by its number. This restates the error with a file and a line. */
export function withLocation(
  error: unknown,
  locationOf: (row: number) => InputLocation | undefined,
): unknown {
  if (!isVarveError(error) || "file" in error.details) return error;
  const { row, rows, problem, ...details } = error.details;
  const found = typeof row === "number" ? locationOf(row) : undefined;
  if (!found) return error;
  const location = { ...found, column: details.column as string | undefined };
  const earlier = Array.isArray(rows) ? locationOf(rows[0] as number) : undefined;
  const message =
    typeof problem === "string"
      ? REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), problem)
      : error.message
          .replace(/^Row \d+/, "The row")
          .replace(/^Source rows \d+ and \d+/, (original) =>
            earlier ? `This row and the one at ${describeLocation(earlier)}` : original,
          );
  return new VarveError(error.code, `${describeLocation(location)}: ${message}`, {
    cause: error,
    details: { ...details, ...location },
  });
}

/** The file and line of each row read so far, as runs of rows on consecutive lines. */
export class RowLocations {
  readonly #files: { name: string; firstRow: number }[] = [];
  #runs: { row: number; line: number | undefined }[] = [];
  #rows = 0;

  get rowCount(): number {
    return this.#rows;
  }

  startFile(name: string): void {
    this.#files.push({ name, firstRow: this.#rows });
    this.#runs.push({ row: this.#rows, line: undefined });
  }

  add(length: number, lines: readonly number[] = []): void {
    if (this.#runs.length > MAX_RUNS) this.#runs = this.#runs.slice(-MAX_RUNS / 2);
    lines.forEach((line, index) => {
      const row = this.#rows + index;
      const run = this.#runs[this.#runs.length - 1];
      if (run.line !== line - (row - run.row)) this.#runs.push({ row, line });
    });
    this.#rows += length;
  }

  locationOf(row: number): InputLocation | undefined {
    const file = this.#files.findLast(({ firstRow }) => firstRow <= row);
    if (!file || row >= this.#rows) return undefined;
    const run = this.#runs.findLast((run) => run.row <= row);
    return run?.line === undefined
      ? { file: file.name, row: row - file.firstRow + 1 }
      : { file: file.name, line: run.line + row - run.row };
  }
}
