import { Option } from "commander";
import { startOf, startOptions } from "../consuming/options.js";
import type { StartFlags } from "../consuming/options.js";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import {
  branchOption,
  columnsOption,
  inGroup,
  positionsOption,
} from "../framework/common-options.js";
import { relocateOption, whereOption } from "../framework/common-options.js";
import { usageError } from "../framework/failure.js";
import { byteSize, commaList, duration, wholeNumber } from "../framework/values.js";

interface Flags extends StartFlags {
  toVersion?: number;
  toTime?: string;
  columns?: string[];
  where?: string;
  appendsOnly?: boolean;
  skipChangeCommits?: boolean;
  pairBy?: string[];
  netBy?: string[];
  consumer?: string;
  follow?: boolean;
  exec?: string;
  positions?: string;
  maxRows?: number;
  maxBytes?: number;
  pollInterval?: number;
  expiresAfter?: number;
  retryFor?: number;
  allowSchemaChanges?: boolean;
  allowSelectionChange?: boolean;
  allowUnprotected?: boolean;
  saveOnFlush?: boolean;
}

const consumerOnly = [
  new Option("--follow", "keep going as commits arrive, until interrupted"),
  new Option("--exec <command>", "give each batch to a shell command, as JSON Lines by default"),
  new Option("--save-on-flush", "print to a pipe, although its reader may lose a batch").conflicts(
    "exec",
  ),
  positionsOption,
  new Option("--allow-unprotected", "with --positions, run even if vacuum cannot know of it"),
  new Option("--max-rows <n>", "the most changes in a batch (10000)").argParser(wholeNumber),
  new Option("--max-bytes <size>", "the largest batch in memory (16MB)").argParser(byteSize),
  new Option("--poll-interval <time>", "25ms on local disk, else 1s").argParser(duration),
  new Option("--expires-after <time>", "when unused, stop holding back vacuum").argParser(duration),
  new Option("--retry-for <time>", "how long to retry transient failures (5m)").argParser(duration),
  new Option("--allow-schema-changes", "go on past a renamed or dropped column"),
  new Option("--allow-selection-change", "go on although --where or --columns changed"),
];

export const changes: CommandSpec<Flags> = {
  name: "changes",
  summary: "Print the rows that changed",
  details:
    "Give a range, of which both ends are included, or a consumer, which remembers how far it got. A consumer's start counts only on its first run.",
  arguments: TABLE_ARGUMENT,
  options: [
    ...inGroup("Range:", [
      ...startOptions,
      new Option("--to-version <n>", "end with this version").argParser(wholeNumber),
      new Option("--to-time <iso>", "end with the last commit at or before this time"),
    ]),
    columnsOption,
    whereOption("only the changes that match"),
    new Option("--appends-only", "only inserts; needs no change feed"),
    new Option("--skip-change-commits", "with --appends-only, pass over deletes and updates"),
    new Option("--pair-by <a,b>", "one row for an update, by this key").argParser(commaList),
    new Option("--net-by <a,b>", "only the net change of each key").argParser(commaList),
    relocateOption,
    branchOption,
    ...inGroup("Consumer:", [
      new Option("--consumer <name>", "print what is new, then save the position").conflicts([
        "toVersion",
        "toTime",
        "output",
      ]),
      ...consumerOnly,
    ]),
  ],
  examples: [
    "varve changes orders --from-version 10 --to-version 20",
    "varve changes orders --from-time 2026-03-01T00:00Z --net-by id --format csv",
    "varve changes orders --consumer audit --format jsonl >> audit.jsonl",
    "varve changes orders --consumer search --follow --exec ./index.sh",
  ],
  printsRows: true,

  async run(session, [url], flags) {
    const { columns, where, appendsOnly, skipChangeCommits, pairBy, netBy } = flags;
    const selection = { columns, where, appendsOnly, skipChangeCommits, pairBy, netBy };
    if (flags.consumer === undefined) {
      checkRangeFlags(flags);
      const { fromVersion, fromTime, toVersion, toTime } = flags;
      const range = { fromVersion, fromTime, toVersion, toTime };
      const feed = (await session.open(url)).changes({ ...range, ...selection, ...session.long });
      return session.printRows(feed);
    }
    if (flags.exec === undefined && !flags.saveOnFlush && session.io.stdoutIsPipe) {
      throw usageError(
        "The output is a pipe, so the position would be saved even if its reader crashed, and those changes would be lost. Run the reader with --exec, which saves only once it has succeeded, or accept that with --save-on-flush.",
      );
    }
    const { runConsumer } = await import("../consuming/run-consumer.js");
    const consumer = { name: flags.consumer, exec: flags.exec };
    await runConsumer(session, await session.open(url), consumer, {
      ...startOf(flags),
      ...selection,
      follow: flags.follow ?? false,
      positions: session.tables.positions(flags.positions),
      maxRows: flags.maxRows,
      maxBytes: flags.maxBytes,
      pollIntervalMs: flags.pollInterval,
      expiresAfterMs: flags.expiresAfter,
      retryForMs: flags.retryFor,
      allowSchemaChanges: flags.allowSchemaChanges,
      allowSelectionChange: flags.allowSelectionChange,
      allowUnprotected: flags.allowUnprotected,
    });
  },
};

function checkRangeFlags(flags: Flags): void {
  const stray = consumerOnly.find((option) => option.attributeName() in flags)?.long;
  if (stray ?? flags.from) throw usageError(`${stray ?? "--from"} needs --consumer NAME.`);
  if (flags.fromVersion === undefined && flags.fromTime === undefined) {
    throw usageError("Give --from-version N, --from-time ISO or --consumer NAME.");
  }
}
