import { escapeFormula } from "../columns/text/formulas.js";
import type { TextBatch } from "./text-batch.js";

const NEEDS_QUOTES = /^$|[",\r\n]|^\s|\s$/;

/** RFC 4180 with LF line ends. A null is an empty field, and an empty string is `""`. */
function csvField(text: string | null, numeric: boolean, escapeFormulas: boolean): string {
  if (text === null) return "";
  if (numeric && text !== "-Infinity") return text;
  if (escapeFormulas) text = escapeFormula(text);
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function csvHeader({ columns }: TextBatch, escapeFormulas: boolean): string {
  return columns.map(({ name }) => csvField(name, false, escapeFormulas)).join(",");
}

export function csvLine({ columns }: TextBatch, row: number, escapeFormulas: boolean): string {
  const fields = columns.map(({ text, numeric }) => csvField(text(row), numeric, escapeFormulas));
  // Readers skip an empty row. Quotes mark it as a row, in a column where "" can only be a null.
  if (!fields.some(Boolean)) {
    const marked = columns.findIndex(({ neverEmpty }) => neverEmpty);
    if (marked >= 0) fields[marked] = '""';
  }
  return fields.join(",");
}
