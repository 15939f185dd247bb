import { Option } from "commander";
import type { SchemaChange } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, inGroup, relocateOption } from "../framework/common-options.js";
import { usageError } from "../framework/failure.js";
import { commaList, wholeNumber } from "../framework/values.js";
import { countOf } from "../output/units.js";

interface Flags {
  fromVersion?: number;
  fromTime?: string;
  fromRef?: string;
  toVersion?: number;
  toTime?: string;
  toRef?: string;
  key?: string[];
  columns?: string[];
  summary?: boolean;
}

function endOptions(end: "from" | "to"): Option[] {
  const options = [
    new Option(`--${end}-version <n>`, "a version number").argParser(wholeNumber),
    new Option(`--${end}-time <iso>`, "the version in force then"),
    new Option(`--${end}-ref <name>`, "a tag or a branch"),
  ];
  const names = options.map((option) => option.attributeName());
  return options.map((option, index) => option.conflicts(names.toSpliced(index, 1)));
}

export const diff: CommandSpec<Flags> = {
  name: "diff",
  summary: "Print the rows and columns that differ between two versions",
  details: "It needs no change feed, and reads only the files that differ.",
  arguments: TABLE_ARGUMENT,
  printsRows: true,
  options: [
    ...inGroup("From (exactly one):", endOptions("from")),
    ...inGroup("To (the latest version by default):", endOptions("to")),
    new Option("--key <a,b>", "show old and new values side by side").argParser(commaList),
    new Option("--columns <a,b>", "compare only these columns").argParser(commaList),
    new Option("--summary", "print only the counts and the schema changes").conflicts("output"),
    branchOption,
    relocateOption,
  ],
  examples: [
    "varve diff orders --from-version 12 --key id",
    "varve diff orders --from-ref month-end --summary",
  ],
  async run(session, [url], flags) {
    const from = { version: flags.fromVersion, time: flags.fromTime, ref: flags.fromRef };
    const to = { version: flags.toVersion, time: flags.toTime, ref: flags.toRef };
    if (Object.values(from).every((value) => value === undefined)) {
      throw usageError("Give --from-version, --from-time or --from-ref.");
    }
    const { key, columns } = flags;
    const table = await session.open(url);
    const result = await table.diff({ from, to, key, columns, ...session.long });
    const sentences = result.schemaChanges.map(sentenceFor);
    if (flags.summary) {
      const summary = await result.summary();
      const changed = key ? `, ${summary.rowsChanged} changed` : "";
      const counts = `${countOf(summary.rowsAdded, "row")} added, ${summary.rowsRemoved} removed${changed}`;
      const text = `From version ${summary.fromVersion} to ${summary.toVersion}: ${counts}.`;
      return session.printResult(summary, [text, ...sentences].join("\n"));
    }
    // In a format that programs read, standard output holds rows alone.
    for (const [index, schemaChange] of result.schemaChanges.entries()) {
      if (session.format === "table") await session.printResult({}, sentences[index]);
      else session.status.report({ schemaChange }, sentences[index]);
    }
    await session.printRows(result);
  },
};

function sentenceFor({ change, column, from, to }: SchemaChange): string {
  const how = {
    added: `was added, as ${to}`,
    dropped: "was dropped",
    renamed: `was renamed from ${from}`,
    retyped: `changed from ${from} to ${to}`,
  };
  return `The column ${column} ${how[change]}.`;
}
