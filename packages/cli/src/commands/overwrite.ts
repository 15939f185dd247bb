import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, whereOption } from "../framework/common-options.js";
import { FILE_HELP, inputOptions, type InputFlags } from "../framework/input-options.js";
import {
  commitOf,
  commitOptions,
  mergeSchemaOption,
  partitionOption,
  type CommitFlags,
} from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";

interface Flags extends InputFlags, CommitFlags {
  where?: string;
  partitionBy?: string[];
  mergeSchema?: boolean;
}

export const overwrite: CommandSpec<Flags> = {
  name: "overwrite",
  summary: "Replace a table's rows, or some of them, with those of files",
  arguments: { ...TABLE_ARGUMENT, "<file...>": FILE_HELP },
  options: [
    whereOption("replace only the rows that match, as every new row must"),
    partitionOption().conflicts("where"),
    mergeSchemaOption,
    branchOption,
    ...inputOptions,
    ...commitOptions,
  ],
  examples: [
    "varve overwrite prices prices.csv",
    `varve overwrite orders redone.parquet --where "day = '2026-01-31'"`,
  ],
  async run(session, [url, ...paths], flags) {
    const { where, partitionBy, mergeSchema, epochUnit } = flags;
    const options = { ...commitOf(session, flags), where, partitionBy, mergeSchema, epochUnit };
    const { withFiles } = await import("../ingest/with-files.js");
    const table = await session.open(url);
    const result = await withFiles(session, paths, flags, (files) =>
      table.overwrite(files, options),
    );
    await session.printResult(result, writeSummary(result));
  },
};
