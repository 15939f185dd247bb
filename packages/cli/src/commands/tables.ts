import type { LakeTable } from "#core";
import type { CommandSpec } from "../framework/command.js";
import { relocateOption } from "../framework/common-options.js";
import {
  excludeOption,
  finish,
  openLake,
  ROOT_ARGUMENT,
  type LakeFlags,
} from "../framework/lake-root.js";
import { formatBytes, formatCount } from "../output/units.js";

const SHOWN = ["name", "format", "rows", "size", "files", "last write", "needs"];
const IN_CSV = [
  "name",
  "format",
  "url",
  "version",
  "rows",
  "bytes",
  "files",
  "lastWrite",
  "needs",
  "error",
];

export const tables: CommandSpec<LakeFlags> = {
  name: "tables",
  summary: "Find every table in a lake, and what each needs",
  details:
    "It reads only metadata. A table that cannot be read is listed too, and sets the exit code.",
  arguments: ROOT_ARGUMENT,
  options: [excludeOption, relocateOption],
  examples: ["varve tables s3://lake/warehouse", "varve tables sales --catalog glue: --format csv"],
  async run(session, [root], flags) {
    const { lake } = await openLake(session, root, flags);
    const found = await lake.tables(session.long);
    if (found.length === 0) session.status.note("Found no Delta or Iceberg table.");
    const printing =
      session.format === "table"
        ? session.printRecords(found.map(forPeople), SHOWN, ["rows", "size", "files"])
        : session.printRecords(session.format === "csv" ? found.map(flattened) : found, IN_CSV);
    await finish(printing, found);
  },
};

function forPeople({ name, format, rows, bytes, files, lastWrite, needs, error }: LakeTable) {
  return {
    name,
    format: format ?? "",
    rows: rows === null ? "?" : formatCount(rows),
    size: bytes === null ? "?" : formatBytes(bytes),
    files: files === null ? "?" : formatCount(files),
    "last write": lastWrite ? `${lastWrite.toISOString().slice(0, 16)}Z` : "",
    needs: error ? `failed: ${error.code}` : needs.join(", "),
  };
}

function flattened(table: LakeTable) {
  const { needs, error } = table;
  return {
    ...table,
    needs: needs.join(" ") || null,
    error: error && `${error.code}: ${error.message}`,
  };
}
