import { Option } from "commander";
import type { VacuumResult } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { dryRunOption, positionsOption } from "../framework/common-options.js";
import { duration, wholeNumber } from "../framework/values.js";
import { section } from "../output/section.js";
import { countOf, formatBytes } from "../output/units.js";

interface Flags {
  retain?: number;
  allowShortRetention?: boolean;
  retainLog?: number;
  minVersions?: number;
  positions?: string;
  dryRun?: boolean;
}

export const vacuum: CommandSpec<Flags> = {
  name: "vacuum",
  summary: "Delete the files and history that are past retention",
  details: "What a tag pins or a consumer has not read is kept, whatever the retention.",
  arguments: TABLE_ARGUMENT,
  options: [
    new Option("--retain <time>", "how long replaced versions stay readable").argParser(duration),
    new Option("--allow-short-retention", "allow less than the table's setting"),
    new Option("--retain-log <time>", "how long a Delta log is kept").argParser(duration),
    new Option("--min-versions <n>", "the fewest versions to keep").argParser(wholeNumber),
    positionsOption,
    dryRunOption,
  ],
  examples: ["varve vacuum orders --dry-run", "varve vacuum orders --retain 30d"],
  async run(session, [url], flags) {
    const { retain, retainLog, allowShortRetention, minVersions, dryRun } = flags;
    const table = await session.open(url);
    const result = await table.vacuum({
      ...{ retainMs: retain, retainLogMs: retainLog, allowShortRetention, minVersions, dryRun },
      positions: session.tables.positions(flags.positions),
      ...session.long,
    });
    await session.printResult(result, summary(result));
  },
};

function summary(result: VacuumResult): string {
  const amount = (files: number, noun: string, bytes: number) =>
    `${countOf(files, noun)} (${formatBytes(bytes)})`;
  const [deleted, expired] = result.dryRun ? ["Would delete", "expire"] : ["Deleted", "expired"];
  const { files = [], held, otherTables, otherFiles } = result;
  const parts = [
    section(
      "To delete",
      files.map(({ path, size, reason }) => [reason, formatBytes(size), path]),
    ),
    `${deleted} ${amount(result.filesDeleted, "file", result.bytesDeleted)} and ` +
      `${amount(result.logFilesDeleted, "log file", result.logBytesDeleted)}, and ` +
      `${expired} ${countOf(result.versionsExpired, "version")}.`,
    result.recentOrphans > 0 &&
      `Left ${countOf(result.recentOrphans, "uncommitted file")} that a running write may need.`,
    section(
      "Kept past retention for",
      held.map((pin) => [
        pin.kind,
        pin.name,
        `version ${pin.version}`,
        amount(pin.files, "file", pin.bytes),
      ]),
    ),
    section(
      "Other tables in the folder, left alone",
      otherTables.map((path) => [path]),
    ),
    section(
      "Files that are not the table's, left alone",
      otherFiles.map((path) => [path]),
    ),
  ];
  return parts.filter(Boolean).join("\n");
}
