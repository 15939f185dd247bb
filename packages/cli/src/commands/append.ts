import { Option } from "commander";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, inGroup } from "../framework/common-options.js";
import { usageError } from "../framework/failure.js";
import { FILE_HELP, inputOptions } from "../framework/input-options.js";
import { duration, wholeNumber } from "../framework/values.js";
import { commitOptions, mergeSchemaOption, newTableOptions } from "../framework/write-options.js";
import type { AppendFlags } from "../ingest/append-files.js";
import type { FollowFlags } from "../ingest/follow.js";

export const append: CommandSpec<AppendFlags & FollowFlags> = {
  name: "append",
  summary: "Add the rows of files to a table, creating it if need be",
  details: "All files go into one commit. A bad value is reported, and nothing is committed.",
  arguments: { ...TABLE_ARGUMENT, "<file...>": FILE_HELP },
  options: [
    mergeSchemaOption,
    branchOption,
    ...inGroup("Streaming:", [
      new Option("--follow", "commit standard input or a growing file as it arrives").conflicts(
        "appVersion",
      ),
      new Option("--max-rows <n>", "rows that make a commit; 50000 by default").argParser(
        wholeNumber,
      ),
      new Option("--max-delay <time>", "the longest that a row waits; 1s by default").argParser(
        duration,
      ),
      new Option("--rejects <file>", "add bad rows to this JSON Lines file, and carry on"),
      new Option("--rescue-column <name>", "keep the JSON fields that do not fit in this column"),
      new Option("--compact", "merge the small files as it goes"),
    ]),
    ...newTableOptions,
    ...inputOptions,
    ...commitOptions,
  ],
  examples: [
    "varve append orders january.csv february.csv",
    'varve append orders orders.csv --schema "amount decimal(12,2)" --partition-by day',
    "varve append orders batch-42.parquet --app-id nightly --app-version 42",
    "varve append events events.jsonl --follow",
  ],
  async run(session, [url, ...paths], flags) {
    if (flags.follow) {
      if (paths.length > 1) throw usageError("--follow reads one file, or - for standard input.");
      const { follow } = await import("../ingest/follow.js");
      return follow(session, url, paths[0], flags);
    }
    if (
      (flags.maxRows ?? flags.maxDelay ?? flags.rejects ?? flags.rescueColumn ?? flags.compact) !==
      undefined
    ) {
      throw usageError(
        "--max-rows, --max-delay, --rejects, --rescue-column and --compact need --follow.",
      );
    }
    const { appendFiles } = await import("../ingest/append-files.js");
    return appendFiles(session, url, paths, flags);
  },
};
