import type { Schema } from "../../schema/types.js";
import { peek } from "../peek.js";
import { countOf, inputError } from "../locations.js";
import type { ReadContext } from "../reader.js";
import { textOf } from "../text.js";
import { RecordParser, type CsvRecord } from "./csv-records.js";
import { widthOf } from "./header.js";
import { detectLayout, withoutLines, type Layout } from "./layout.js";

const SAMPLE_LENGTH = 1 << 16;
const LONGEST_SAMPLE = 1 << 20;

export interface CsvRows {
  readonly layout: Layout;
  /** The data rows, each with a cell for every heading. */
  readonly blocks: AsyncIterable<CsvRecord[]>;
  /** Counts the skipped empty rows that could have been rows of nulls. */
  emptyRows(): number;
  close(): Promise<unknown>;
}

/** Starts a pass over the file. A second pass is given the layout that the first one found. */
export async function openRows(
  context: ReadContext,
  known: Schema,
  earlier?: Layout,
): Promise<CsvRows> {
  const { file, options } = context;
  const { head, ended, all, close } = await peek(textOf(file, options.encoding), (head) => {
    const text = head.join("");
    const lines = text.split(/\r\n?|\n/, (options.headerLine ?? 1) + 1).length - 1;
    const hasHeader = lines >= (options.headerLine ?? 1);
    return text.length >= (hasHeader ? (context.streaming ? 0 : SAMPLE_LENGTH) : LONGEST_SAMPLE);
  });
  let layout: Layout;
  try {
    layout = earlier ?? detectLayout({ text: head.join(""), complete: ended }, known, context);
  } catch (error) {
    await close();
    throw error;
  }
  const width = layout.headings.length;
  let emptyRows = 0;

  let footer: CsvRecord[] = [];

  /** Holds back the last `skipFooter` rows, which are the footer unless more rows follow. */
  function withoutFooter(arrived: CsvRecord[]): CsvRecord[] {
    const records = footer.concat(arrived);
    let end = records.length;
    for (let left = options.skipFooter ?? 0; left > 0 && end > 0;) {
      if (widthOf(records[--end]) > 0) left--;
    }
    footer = records.splice(end);
    return records;
  }

  function* dataRows(records: CsvRecord[]): Generator<CsvRecord[]> {
    const rows: CsvRecord[] = [];
    try {
      for (const record of withoutFooter(records)) {
        const { cells } = record;
        const isEmpty = cells.every(
          (cell) => cell === null || (width > 1 && /^[ \t]+$/.test(cell)),
        );
        const couldBeRow = cells.length >= width;
        if (isEmpty && !(couldBeRow && options.keepEmptyRows)) emptyRows += Number(couldBeRow);
        else if (isWellFormed(record, layout, context)) rows.push(record);
      }
    } finally {
      if (rows.length > 0) yield rows;
    }
  }

  async function* blocks(): AsyncGenerator<CsvRecord[]> {
    const { dialect, firstDataLine } = layout;
    const parser = new RecordParser(file.name, dialect, firstDataLine);
    let linesLeft = firstDataLine - 1;
    for await (const text of all) {
      const skipped = linesLeft > 0 ? text.split(dialect.newline, linesLeft + 1).length - 1 : 0;
      yield* dataRows(parser.push(withoutLines(text, linesLeft, dialect.newline)));
      linesLeft -= skipped;
    }
    yield* dataRows(parser.push("", true));
  }
  return { layout, blocks: blocks(), emptyRows: () => emptyRows, close };
}

function isWellFormed(record: CsvRecord, layout: Layout, context: ReadContext): boolean {
  const { cells, line, fault } = record;
  const width = layout.headings.length;
  const fits = cells.length === width || (cells.length > width && widthOf(record) <= width);
  if (fits && !fault) return true;
  const { delimiter } = layout.dialect;
  const problem =
    `The row has ${countOf(cells.length, "field")}, and ${width} ${width === 1 ? "is" : "are"} expected. ` +
    `Put quotes around a value that holds ${JSON.stringify(delimiter)}, or check \`delimiter\`, \`headerLine\` and \`skipFooter\`.`;
  const error = inputError({ file: context.file.name, line }, fault ?? problem);
  if (!context.reject) throw error;
  context.reject(error, cells.join(delimiter));
  return false;
}
