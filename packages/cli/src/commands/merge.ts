import { Option } from "commander";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, dryRunOption } from "../framework/common-options.js";
import { FILE_HELP, inputOptions, type InputFlags } from "../framework/input-options.js";
import { commaList } from "../framework/values.js";
import {
  commitOf,
  commitOptions,
  mergeSchemaOption,
  type RowChangeFlags,
} from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";

interface Flags extends InputFlags, RowChangeFlags {
  on: string[];
  deleteWhen?: string;
  sequenceBy?: string[];
  equalityDeletes?: boolean;
  mergeSchema?: boolean;
}

export const merge: CommandSpec<Flags> = {
  name: "merge",
  summary: "Update the rows whose key is in a file, and insert the rest",
  details: "For a MERGE with other clauses, use sql.",
  arguments: { ...TABLE_ARGUMENT, "<file...>": FILE_HELP },
  options: [
    new Option("--on <a,b>", "the key columns").argParser(commaList).makeOptionMandatory(),
    new Option("--delete-when <predicate>", "input rows that delete their key, in Spark SQL"),
    new Option("--sequence-by <a,b>", "orders the changes to a key; the newest wins").argParser(
      commaList,
    ),
    new Option(
      "--equality-deletes",
      "on Iceberg, replace keys without reading the table",
    ).conflicts("sequenceBy"),
    mergeSchemaOption,
    branchOption,
    dryRunOption,
    ...inputOptions,
    ...commitOptions,
  ],
  examples: [
    "varve merge customers changed.csv --on id",
    `varve merge customers changes.jsonl --on id --sequence-by lsn --delete-when "op = 'd'"`,
  ],
  async run(session, [url, ...paths], flags) {
    const { on, deleteWhen, sequenceBy, equalityDeletes, mergeSchema, epochUnit } = flags;
    const spec = { on, deleteWhen, sequenceBy, equalityDeletes, mergeSchema, epochUnit };
    const options = { ...spec, dryRun: flags.dryRun, ...commitOf(session, flags) };
    const { withFiles } = await import("../ingest/with-files.js");
    const table = await session.open(url);
    const result = await withFiles(session, paths, flags, (files) => table.upsert(files, options));
    await session.printResult(result, writeSummary(result));
  },
};
