/** Reads the records of a file of delimited text. */
import type { Schema } from "../../schema/types.js";
import { peek } from "../peek.js";
import type { ReadContext, Reader } from "../reader.js";
import { textOf } from "../text.js";
import { CsvReader } from "./csv-reader.js";
import { RecordParser, type CsvRecord } from "./csv-records.js";
import { rowsOf, type CsvRows } from "./csv-rows.js";
import { detectLayout, withoutLines, type Layout } from "./layout.js";

const SAMPLE_LENGTH = 1 << 16;
const LONGEST_SAMPLE = 1 << 20;

export function openCsv(context: ReadContext): Reader {
  return new CsvReader(context, (known, earlier) => openRows(context, known, earlier));
}

async function openRows(context: ReadContext, known: Schema, earlier?: Layout): Promise<CsvRows> {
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
  async function* records(): AsyncGenerator<CsvRecord[]> {
    const { dialect, firstDataLine } = layout;
    const parser = new RecordParser(file.name, dialect, firstDataLine);
    let linesLeft = firstDataLine - 1;
    for await (const text of all) {
      const skipped = linesLeft > 0 ? text.split(dialect.newline, linesLeft + 1).length - 1 : 0;
      yield parser.push(withoutLines(text, linesLeft, dialect.newline));
      linesLeft -= skipped;
    }
    yield parser.push("", true);
  }
  return rowsOf(context, layout, records(), close);
}
