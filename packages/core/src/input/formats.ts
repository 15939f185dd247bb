/** The formats that input files can have. A new one is a `Reader` and an entry here. */
import { extname } from "node:path";
import type { ColumnarFormat } from "./columnar-reader.js";
import type { InputFile } from "./input-file.js";
import { inputError } from "./locations.js";
import type { InputFormat } from "./options.js";
import type { ReadContext, Reader } from "./reader.js";
import { signatureOf } from "./signature.js";

interface FormatEntry {
  readonly extensions: readonly string[];
  /** How a file starts, read as Latin-1, if the format has no mark that `signatureOf` knows. */
  readonly start?: RegExp;
  /** Whether the reader jumps about in the file. A stream is then copied to disk first. */
  readonly needsRandomAccess?: boolean;
  /** Whether a file in a store is copied to disk too. */
  readonly needsDisk?: boolean;
  /** Imports the reader on first use, so that a program loads only those that it needs. */
  readonly open: (context: ReadContext) => Promise<Reader>;
}

const openJson = async (context: ReadContext) =>
  new (await import("./json/json-reader.js")).JsonReader(context);

const columnar = (format: ColumnarFormat) => async (context: ReadContext) =>
  new (await import("./columnar-reader.js")).ColumnarReader(context, format);

export const INPUT_FORMATS: Readonly<Record<InputFormat, FormatEntry>> = {
  csv: {
    extensions: [".csv", ".tsv"],
    open: async (context) => (await import("./csv/csv-text.js")).openCsv(context),
  },
  jsonl: { extensions: [".jsonl", ".ndjson"], open: openJson },
  json: {
    extensions: [".json"],
    start: /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*([[{]|$)/,
    open: openJson,
  },
  parquet: {
    extensions: [".parquet"],
    // An encrypted file, which the reader refuses by name.
    start: /^PARE[^\n]{0,3}\0/,
    needsRandomAccess: true,
    open: columnar("parquet"),
  },
  orc: {
    extensions: [".orc"],
    // Text can start with these letters too, but is not followed by control characters.
    start: /^ORC[^]{0,24}[^\t-\r -\xff]/,
    needsRandomAccess: true,
    open: columnar("orc"),
  },
  avro: { extensions: [".avro"], needsRandomAccess: true, open: columnar("avro") },
  arrow: {
    extensions: [".arrow", ".arrows", ".feather"],
    start: /^\xff{4}/,
    open: columnar("arrow"),
  },
  xlsx: {
    extensions: [".xlsx", ".xlsm"],
    needsRandomAccess: true,
    needsDisk: true,
    open: async (context) => (await import("./xlsx/sheet-reader.js")).openSheet(context),
  },
};

const OTHER_WORKBOOKS = [".xls", ".xlsb", ".ods", ".numbers", ".cfb"];
const OTHER_ARCHIVES = [".zip", ".zst", ".bz2", ".xz", ".lz4", ".7z", ".rar", ".tar"];

/** The extension that tells a file's format, which is the one before `.gz`. */
export function extensionOf(name: string): string {
  return extname(name.toLowerCase().replace(/\.gz$/, ""));
}

export function formatWith(extension: string): FormatEntry | undefined {
  return Object.values(INPUT_FORMATS).find(({ extensions }) => extensions.includes(extension));
}

/** Chooses by the file's extension, or else by its first bytes. What matches nothing is CSV. */
export async function detectFormat(file: InputFile): Promise<FormatEntry> {
  const extension = extensionOf(file.name);
  const named = formatWith(extension);
  if (named) return named;
  refuseOthers(file, extension);
  const bytes = await file.firstBytes();
  const signature = await signatureOf(bytes);
  // A workbook is a ZIP archive, and its first bytes may show no more than that.
  if (signature === "zip") return INPUT_FORMATS.xlsx;
  refuseOthers(file, `.${signature}`);
  const text = bytes.toString("latin1", 0, 512);
  return (
    formatWith(`.${signature}`) ??
    Object.values(INPUT_FORMATS).find(({ start }) => start?.test(text)) ??
    INPUT_FORMATS.csv
  );
}

function refuseOthers({ name }: InputFile, extension: string): void {
  if (OTHER_WORKBOOKS.includes(extension)) {
    throw inputError(
      { file: name },
      "This kind of workbook cannot be read. Save it as .xlsx or CSV.",
    );
  }
  if (OTHER_ARCHIVES.includes(extension)) {
    throw inputError(
      { file: name },
      `It is packed as ${extension}. Unpack it first: only gzip is read.`,
    );
  }
}
