/** The formats that input files can have. A new one is a `Reader` and an entry here. */
import { extname } from "node:path";
import type { InputFile } from "./input-file.js";
import type { InputFormat } from "./options.js";
import type { ReadContext, Reader } from "./reader.js";

interface FormatEntry {
  readonly extensions: readonly string[];
  /** Whether a file's first bytes, read as Latin-1, are those of this format. */
  readonly matches?: (start: string) => boolean;
  /** Whether the reader needs a plain local file. A stream is then copied to one first. */
  readonly needsRandomAccess?: boolean;
  /** Imports the reader on first use, so that a program loads only those that it needs. */
  readonly open: (context: ReadContext) => Promise<Reader>;
}

const openJson = async (context: ReadContext) =>
  new (await import("./json/json-reader.js")).JsonReader(context);

const columnar = (format: "parquet" | "arrow") => async (context: ReadContext) =>
  new (await import("./columnar-reader.js")).ColumnarReader(context, format);

export const INPUT_FORMATS: Readonly<Record<InputFormat, FormatEntry>> = {
  csv: {
    extensions: [".csv", ".tsv"],
    open: async (context) => new (await import("./csv/csv-reader.js")).CsvReader(context),
  },
  jsonl: { extensions: [".jsonl", ".ndjson"], open: openJson },
  json: {
    extensions: [".json"],
    matches: (start) => /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*([[{]|$)/.test(start),
    open: openJson,
  },
  parquet: {
    extensions: [".parquet"],
    matches: (start) => start.startsWith("PAR1\x15"),
    needsRandomAccess: true,
    open: columnar("parquet"),
  },
  arrow: {
    extensions: [".arrow", ".arrows", ".feather"],
    matches: (start) => /^(ARROW1|\xff{4})/.test(start),
    open: columnar("arrow"),
  },
};

/** Chooses by the file's extension, or else by its first bytes. What matches nothing is CSV. */
export async function detectFormat(file: InputFile): Promise<FormatEntry> {
  const formats = Object.values(INPUT_FORMATS);
  const extension = extname(file.name.toLowerCase().replace(/\.gz$/, ""));
  const named = formats.find(({ extensions }) => extensions.includes(extension));
  if (named) return named;
  const start = await file.firstBytes();
  return formats.find(({ matches }) => matches?.(start)) ?? INPUT_FORMATS.csv;
}
