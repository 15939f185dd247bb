/** The file formats that a table's data and delete files can have, and the one way to open them. */
import { VarveError } from "#errors";
import type { ObjectStore } from "#storage";
import type { FileFormat, FileReader, OpenOptions } from "../data-files/file-reader.js";
import { PARQUET } from "../parquet/parquet-file.js";
import type { DataFile } from "./data-file.js";

/** Keyed by the lower-case name that table metadata records. A new format is added here. */
const FILE_FORMATS: ReadonlyMap<string, FileFormat> = new Map<string, FileFormat>([
  ["parquet", PARQUET],
  [
    "orc",
    { name: "ORC", open: async (...file) => (await import("../orc/orc-file.js")).openOrc(...file) },
  ],
  [
    "avro",
    {
      name: "Avro",
      open: async (...file) => (await import("../avro/avro-file.js")).openAvro(...file),
    },
  ],
]);

/**
 * Opens a data or delete file with the reader of its format.
 *
 * @throws UNSUPPORTED_FEATURE if Varve has no reader for that format.
 */
export async function openDataFile(
  store: ObjectStore,
  file: Pick<DataFile, "format" | "path" | "size">,
  { signal, cache }: Omit<OpenOptions, "size"> = {},
): Promise<FileReader> {
  return requireFileFormat(file).open(store, file.path, { size: file.size, signal, cache });
}

/** Planning calls this too, so that an operation is refused before it reads or writes any rows. */
export function requireFileFormat({ format, path }: Pick<DataFile, "format" | "path">): FileFormat {
  const feature = format.toLowerCase();
  const found = FILE_FORMATS.get(feature);
  if (found) return found;
  const readable = [...FILE_FORMATS.values()].map(({ name }) => name).join(", ");
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `${path} is stored as ${format.toUpperCase()}, and Varve reads only ${readable}. Rewrite the table's files as Parquet with another engine.`,
    { details: { feature, path } },
  );
}
