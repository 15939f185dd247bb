import type { Schema } from "../../schema/types.js";
import { countOf, inputError } from "../locations.js";
import type { ReadContext } from "../reader.js";
import type { CsvRecord } from "./csv-records.js";
import { widthOf } from "./header.js";
import type { Layout } from "./layout.js";

export interface CsvRows {
  readonly layout: Layout;
  /** The data rows, each with a cell for every heading. */
  readonly blocks: AsyncIterable<CsvRecord[]>;
  /** Counts the skipped empty rows that could have been rows of nulls. */
  emptyRows(): number;
  close(): Promise<unknown>;
}

/** Starts a pass over a file. A second pass is given the layout that the first one found. */
export type OpenRows = (known: Schema, earlier?: Layout) => Promise<CsvRows>;

/** Picks the data rows from the records below the header. */
export function rowsOf(
  context: ReadContext,
  layout: Layout,
  arriving: AsyncIterable<CsvRecord[]>,
  close: CsvRows["close"],
): CsvRows {
  const { options } = context;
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
    for await (const records of arriving) yield* dataRows(records);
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
