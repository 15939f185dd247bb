import { VarveError } from "#errors";
import type { ObjectStore, StorageOptions } from "#storage";
import type { EpochUnit } from "../columns/js/coerce.js";
import {
  checkChoice,
  checkInteger,
  checkNames,
  checkOptions,
  checkText,
} from "../runtime/options.js";
import { INPUT_FORMATS } from "./formats.js";

export type InputFormat = "csv" | "jsonl" | "json" | "parquet" | "orc" | "avro" | "arrow" | "xlsx";
export type DecimalMark = "." | ",";
export type DateOrder = "dmy" | "mdy" | "ymd";

/**
 * The path or URL of a file or a folder, a glob, a stream of bytes, or a stream with a name for
 * messages and for its extension.
 */
export type FileSource =
  | string
  | AsyncIterable<Uint8Array>
  | { readonly name: string; readonly stream: AsyncIterable<Uint8Array> };

/** How to read files. Whatever is left out is detected. */
export interface FileOptions {
  /** By default the extension tells, or else the first bytes. */
  format?: InputFormat;
  /** The encoding of text that is not UTF-8, such as "windows-1252". */
  encoding?: string;
  /** Types for columns that the table lacks, such as "zip string, at date". */
  schema?: string;
  /** Columns of the files to leave out. */
  skipColumns?: readonly string[];
  /** How to reach sources that are URLs. */
  storage?: StorageOptions | ObjectStore;
  /** For a workbook: the sheet to read. It is needed if several have rows. */
  sheet?: string;
  /** For CSV: what separates the fields. */
  delimiter?: string;
  /** For CSV: whether `"` encloses values, or is a character like any other. */
  quote?: "double" | "none";
  /** For CSV: false keeps the `'` that `encode` puts before text such as `=1+1`. */
  escapeFormulas?: boolean;
  /** For CSV: false if the file has no column names. Its columns are then in the table's order. */
  header?: boolean;
  /** For CSV: the line that holds the column names, counted from 1. */
  headerLine?: number;
  /** For CSV: how many closing rows to leave out, such as a total. 0 keeps a total as a row. */
  skipFooter?: number;
  /** For CSV: text that means null, beside the empty field. */
  nullValues?: readonly string[];
  /** For CSV: the decimal mark. */
  decimal?: DecimalMark;
  /** For CSV: how to read a date such as 01/02/2026. */
  dateOrder?: DateOrder;
  /** For CSV: two-digit years fall in the 100 years from this one. */
  baseYear?: number;
  /** For CSV: reads an empty row as a row of nulls. */
  keepEmptyRows?: boolean;
  /** Takes remarks on how the files were read, such as that a title was skipped. */
  onNote?: (message: string) => void;
}

/** The files' options, with the one that readers take from the write. */
export interface ReadOptions extends FileOptions {
  epochUnit?: EpochUnit;
}

export function checkFileOptions(options: FileOptions): void {
  const texts = ["encoding", "schema", "delimiter", "sheet"] as const;
  const counts = ["headerLine", "skipFooter", "baseYear"] as const;
  const choices = {
    format: Object.keys(INPUT_FORMATS),
    header: [true, false],
    keepEmptyRows: [true, false],
    escapeFormulas: [true, false],
    quote: ["double", "none"],
    decimal: [".", ","],
    dateOrder: ["dmy", "mdy", "ymd"],
  };
  const others = ["skipColumns", "nullValues", "onNote", "storage"];
  checkOptions("fromFiles", options, [...Object.keys(choices), ...texts, ...counts, ...others]);
  for (const name of texts) checkText(name, options[name]);
  for (const name of counts) checkInteger(name, options[name], 0);
  for (const [name, allowed] of Object.entries(choices)) {
    checkChoice(name, options[name as keyof typeof choices], allowed);
  }
  checkNames("skipColumns", options.skipColumns);
  const { nullValues = [] } = options;
  if (!Array.isArray(nullValues) || nullValues.some((text) => typeof text !== "string")) {
    throw new VarveError("INVALID_ARGUMENT", "nullValues must be an array of strings.");
  }
  if (options.header === false && options.headerLine !== undefined) {
    throw new VarveError("INVALID_ARGUMENT", "Give headerLine or header: false, not both.");
  }
}
