/** Works out from the start of a file how it is delimited and where its rows begin. */
import { VarveError } from "#errors";
import { showValue } from "../../columns/value-errors.js";
import { folderValues } from "../../data-files/hive-partitions.js";
import type { Schema } from "../../schema/types.js";
import { MAX_COLUMNS } from "../limits.js";
import { inputError } from "../locations.js";
import type { ReadContext } from "../reader.js";
import { isBlank, RecordParser, type CsvRecord, type Dialect } from "./csv-records.js";
import { findHeader, hasNamesBelow, knownNames, unitIn, valueAmong, widthOf } from "./header.js";

const DELIMITERS = [",", ";", "\t", "|"];
const SEP_LINE = /^"?sep=([^"\r\n])"?[,;\t]*[\r\n]/i;
const SAMPLE_ROWS = 200;

export interface Layout {
  readonly dialect: Dialect;
  /** The trimmed column names. An unnamed column has "". */
  readonly headings: readonly string[];
  readonly firstDataLine: number;
}

/** How the start of the file reads with one delimiter. */
interface Candidate {
  readonly dialect: Dialect;
  readonly header: CsvRecord;
  readonly rows: readonly CsvRecord[];
  /** Scores are compared element by element, and the higher one wins. */
  readonly score: readonly number[];
}

export function withoutLines(text: string, count: number, newline: string): string {
  let at = 0;
  for (let line = 0; line < count; line++) {
    at = text.indexOf(newline, at) + 1;
    if (at === 0) return "";
  }
  return text.slice(at);
}

export function detectLayout(
  sample: { text: string; complete: boolean },
  known: Schema,
  context: ReadContext,
): Layout {
  const { file, options } = context;
  if (/^[^\n]?\0/.test(sample.text) || sample.text.startsWith("PK\x03\x04")) {
    const problem = "This is not CSV in UTF-8. Give `encoding` (as for utf-16le) or `format`.";
    throw inputError({ file: file.name }, problem);
  }
  if (/^\s*```\w*[\r\n]/.test(sample.text)) {
    throw inputError(
      { file: file.name, line: 1 },
      "This is a Markdown code fence. Remove the fences.",
    );
  }
  const outside = sample.text.replace(/"[^"]*(?:"|$)/g, "");
  const newline = outside.includes("\r") && !outside.includes("\n") ? "\r" : "\n";
  const declared = SEP_LINE.exec(sample.text)?.[1];
  const firstLine = options.headerLine || (declared ? 2 : 1);
  const text = withoutLines(sample.text, firstLine - 1, newline);

  const attempt = (delimiter: string): Candidate | undefined => {
    const unquoted = options.quote ? options.quote === "none" : quotesAreText(text, delimiter);
    const dialect = {
      delimiter,
      newline,
      unquoted,
      trustQuotes: options.quote === "double",
    } as const;
    const parser = new RecordParser(file.name, dialect, firstLine);
    const records = parser.push(text, sample.complete).slice(0, SAMPLE_ROWS);
    const stated = options.headerLine || options.header === false;
    const header = stated ? records.find(widthOf) : findHeader(records, known);
    return header && candidateOf(dialect, header, records, known);
  };
  const stated = statedDelimiter(options.delimiter) ?? declared;
  const candidate = stated === undefined ? bestCandidate(attempt, file.name) : attempt(stated);
  if (!candidate) {
    const problem = sample.complete
      ? "The file has no header row."
      : "No header row ends within the first MiB. Is a quote never closed?";
    throw inputError({ file: file.name }, problem);
  }
  const hasTitle = /[^\s,;|"]/.test(linesAbove(text, candidate.header.line - firstLine));
  return layoutOf({ ...candidate, firstLine, hasTitle }, known, context);
}

/** `header` is the first row if the file has no column names, and `hasTitle` tells of text above it. */
export function layoutOf(
  found: Pick<Candidate, "dialect" | "header" | "rows"> & { firstLine: number; hasTitle: boolean },
  known: Schema,
  context: ReadContext,
): Layout {
  const { file, options } = context;
  const { dialect, header } = found;
  if (options.header === false) return headerless(found, known, found.firstLine, context);
  checkHeader(header, known, context);
  if (!options.headerLine && !context.streaming) checkSecondHeader(found, known, file.name);
  if (!options.headerLine && found.hasTitle) {
    context.note(`${file.name}: the header is on line ${header.line}; skipped what is above.`);
  }
  const cells = header.cells.slice(0, widthOf(header));
  const quotesAll = header.allQuoted && cells.some((cell) => /^\w+$/.test(cell ?? ""));
  return {
    dialect: { ...dialect, quotesAll, nullValues: options.nullValues },
    headings: cells.map((cell) => cell?.trim() ?? ""),
    firstDataLine: header.nextLine,
  };
}

/** Whether every field that starts with a quote is like `"Heavy" hinge`, and none is enclosed in them. */
function quotesAreText(text: string, delimiter: string): boolean {
  if (!text.includes('"')) return false;
  const lines = text.split(/[\r\n]+/).filter((line) => line.includes('"'));
  const fields = lines.flatMap((line) => line.split(delimiter)).filter((field) => field[0] === '"');
  return fields.length > 0 && fields.every((field) => /^"[^"]+"\s*[^"\s,;|]/.test(field));
}

const linesAbove = (text: string, count: number) => text.split(/\r\n?|\n/, count).join("");

function statedDelimiter(option: string | undefined): string | undefined {
  if (option === "tab" || option === "\\t") return "\t";
  if (option === undefined || /^[^"\r\n]+$/.test(option)) return option;
  throw new VarveError("INVALID_ARGUMENT", "`delimiter` cannot be empty, a quote or a line break.");
}

function candidateOf(
  dialect: Dialect,
  header: CsvRecord,
  records: CsvRecord[],
  known: Schema,
): Candidate {
  const width = widthOf(header);
  const rows = records.filter((record) => record.line > header.line && widthOf(record) > 0);
  const fitting = rows.filter((r) => !r.fault && r.cells.length >= width && widthOf(r) <= width);
  const mostFit = fitting.length * 2 >= rows.length;
  const isNames = !header.fault && valueAmong(header) === undefined;
  const allFit = fitting.length === rows.length;
  const score = [knownNames(header, known), mostFit, isNames, allFit, -header.line, width].map(
    Number,
  );
  return { dialect, header, rows, score };
}

function compareCandidates(a: Candidate, b: Candidate): number {
  return b.score.map((points, index) => points - a.score[index]).find(Boolean) ?? 0;
}

function bestCandidate(attempt: (delimiter: string) => Candidate | undefined, file: string) {
  const candidates = DELIMITERS.map(attempt);
  const whole = candidates[0];
  const [best, second] = candidates
    .filter((candidate) => candidate !== undefined)
    .filter(
      (candidate) =>
        candidate.header.cells.length > 1 || (candidate === whole && candidate.score[0] > 0),
    )
    .sort(compareCandidates);
  if (!best) return whole;
  if (second && compareCandidates(best, second) === 0) {
    const [a, b] = [best, second].map(({ dialect }) => JSON.stringify(dialect.delimiter));
    const problem = `The columns could be separated by ${a} or by ${b}. Choose with \`delimiter\`.`;
    throw inputError({ file, line: best.header.line }, problem);
  }
  const { delimiter } = best.dialect;
  const [, ...later] = best.header.cells;
  if (later.length === 0 || !later.every((cell) => cell?.startsWith(" "))) return best;
  const quotesFollow = [best.header, ...best.rows].some(({ cells }) =>
    cells.some((cell) => cell?.startsWith(' "')),
  );
  return quotesFollow
    ? attempt(`${delimiter} `)
    : { ...best, dialect: { ...best.dialect, spaced: true } };
}

function checkHeader(header: CsvRecord, known: Schema, { file, options }: ReadContext): void {
  const location = { file: file.name, line: header.line };
  if (header.fault) throw inputError(location, header.fault);
  if (widthOf(header) > MAX_COLUMNS) {
    throw inputError(location, `There are over ${MAX_COLUMNS} columns.`, "LIMIT_EXCEEDED");
  }
  const value =
    options.headerLine || knownNames(header, known) > 0 ? undefined : valueAmong(header);
  if (value === undefined) return;
  throw inputError(
    location,
    `This row holds ${showValue(value)}, so it looks like data and not like column names. ` +
      "Give `header: false` if the file has none, or say where they are with `headerLine`.",
  );
}

function checkSecondHeader(
  { header, rows }: Pick<Candidate, "header" | "rows">,
  known: Schema,
  file: string,
): void {
  const keep = `If it is data, give \`headerLine: ${header.line}\`.`;
  if (knownNames(header, known) === 0 && hasNamesBelow(header, rows)) {
    const { line } = rows[0];
    throw inputError(
      { file, line },
      `This row looks like a second row of column names. To take the names from it, give \`headerLine: ${line}\`. ${keep}`,
    );
  }
  // In a column that has a type, a unit is refused as any bad value is.
  const unit = known.length === 0 ? unitIn(rows) : undefined;
  if (unit === undefined) return;
  throw inputError(
    { file, line: rows[0].line },
    `This row holds nothing but units, such as ${showValue(unit)}. Remove it. ${keep}`,
  );
}

function headerless(
  candidate: Pick<Candidate, "dialect" | "header">,
  known: Schema,
  firstLine: number,
  { file, options }: ReadContext,
): Layout {
  const { cells } = candidate.header;
  const numbered = cells.map((cell, index) => (isBlank(cell) ? "" : `_c${index}`));
  const inFolders = folderValues(file.partitionPath).map(([name]) => name.toLowerCase());
  const names = known.map(({ name }) => name);
  const stored =
    names.length > cells.length
      ? names.filter((name) => !inFolders.includes(name.toLowerCase()))
      : names;
  return {
    dialect: { ...candidate.dialect, nullValues: options.nullValues },
    headings: stored.length > 0 ? stored : numbered,
    firstDataLine: firstLine,
  };
}
