import { encodeText, type ChangeBatch, type TextBatch } from "#core";
import type { OutputFormat } from "../framework/command.js";
import { printable } from "./printable.js";
import { TableLayout } from "./render-table.js";

const SAMPLE_ROWS = 1000;
const ROWS_PER_CHUNK = 256;

export interface Style {
  readonly format: OutputFormat;
  readonly escapeFormulas: boolean;
  /** Whether the output goes to a terminal, where control characters are escaped. */
  readonly terminal: boolean;
  /** The width that a table must fit. Without one, nothing is cut. */
  readonly width?: number;
  /** False to leave out the column names, as for a later part of one stream of rows. */
  readonly header?: boolean;
}

export type Many<T> = Iterable<T> | AsyncIterable<T>;

/** A scan, a change feed, a query's result or a consumer's batch. */
export type Rows = Pick<ChangeBatch, "encode" | "textBatches">;

export function renderRows(rows: Rows, style: Style): AsyncIterable<string | Uint8Array> {
  const { format } = style;
  const isBinary = format === "parquet" || format === "arrow";
  return isBinary ? rows.encode(format) : renderText(rows.textBatches(), style);
}

/** `batches` must give at least one, if only for its column names. */
export function renderText(batches: Many<TextBatch>, style: Style): AsyncIterable<string> {
  const { format, terminal, header, escapeFormulas } = style;
  if (format === "table") return renderTable(batches, style);
  const shown = terminal ? forTerminal(batches) : batches;
  return encodeText(shown, format === "csv" ? "csv" : "jsonl", { header, escapeFormulas });
}

async function* forTerminal(batches: Many<TextBatch>): AsyncGenerator<TextBatch> {
  for await (const batch of batches) {
    const columns = batch.columns.map((column) => ({
      ...column,
      name: printable(column.name),
      text(row: number) {
        const text = column.text(row);
        return text && printable(text);
      },
    }));
    yield { columns, length: batch.length, json: (row) => printable(batch.json(row)) };
  }
}

/** Holds back the first rows, which decide the widths of the columns. */
async function* renderTable(batches: Many<TextBatch>, style: Style): AsyncGenerator<string> {
  const held: TextBatch[] = [];
  let heldRows = 0;
  let layout: TableLayout | undefined;
  function* release(): Generator<string> {
    if (!layout) {
      layout = new TableLayout(held, SAMPLE_ROWS, style.width);
      if (style.header !== false) yield layout.heading();
    }
    for (const batch of held.splice(0)) {
      for (let start = 0; start < batch.length; start += ROWS_PER_CHUNK) {
        const length = Math.min(ROWS_PER_CHUNK, batch.length - start);
        yield Array.from({ length }, (_, row) => `${layout!.row(batch, start + row)}\n`).join("");
      }
    }
  }
  for await (const batch of batches) {
    held.push(batch);
    if ((heldRows += batch.length) >= SAMPLE_ROWS) yield* release();
  }
  yield* release();
}
