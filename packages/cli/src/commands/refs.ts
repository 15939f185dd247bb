import { Option } from "commander";
import type { Ref } from "#core";
import { TABLE_ARGUMENT, type CommandGroup, type CommandSpec } from "../framework/command.js";
import {
  dryRunOption,
  selectorOf,
  whenOptions,
  type WhenFlags,
} from "../framework/common-options.js";

type Flags = WhenFlags & { dryRun?: boolean };

/** Tags and branches are added, dropped and listed alike. */
function refCommands(kind: Ref["kind"], example: string): CommandSpec<Flags>[] {
  const named = { ...TABLE_ARGUMENT, "<name>": `the ${kind}'s name` };
  const add: CommandSpec<Flags> = {
    name: "add",
    summary: `Add a ${kind} at a version, by default the latest`,
    arguments: named,
    options: [dryRunOption, ...whenOptions],
    examples: [`varve ${kind} add orders ${example} --at-version 12`],
    async run(session, [url, name], flags) {
      const { dryRun = false } = flags;
      const table = await session.open(url);
      const options = { ...selectorOf(flags), dryRun, signal: session.signal };
      const ref = await table[kind === "tag" ? "createTag" : "createBranch"](name, options);
      const text = `${dryRun ? "Would add" : "Added"} the ${kind} ${name} at version ${ref.version}.`;
      await session.printResult({ ...ref, dryRun }, text);
    },
  };
  const drop: CommandSpec<Flags> = {
    name: "drop",
    summary: `Drop a ${kind}, so that vacuum may delete what it held`,
    arguments: named,
    options: [dryRunOption],
    examples: [`varve ${kind} drop orders ${example}`],
    async run(session, [url, name], { dryRun = false }) {
      const table = await session.open(url);
      const options = { dryRun, signal: session.signal };
      const ref = await table[kind === "tag" ? "dropTag" : "dropBranch"](name, options);
      const text = `${dryRun ? "Would drop" : "Dropped"} the ${kind} ${name}, of version ${ref.version}.`;
      await session.printResult({ ...ref, dryRun }, text);
    },
  };
  const list: CommandSpec<Flags> = {
    name: "list",
    summary: `List each ${kind} and its version`,
    arguments: TABLE_ARGUMENT,
    examples: [`varve ${kind} list orders`],
    async run(session, [url]) {
      const table = await session.open(url);
      const refs = await table.refs({ signal: session.signal });
      const columns = [
        "name",
        "version",
        ...(table.capabilities.snapshotIds ? ["snapshotId"] : []),
      ];
      await session.printRecords(
        refs.filter((ref) => ref.kind === kind),
        columns,
      );
    },
  };
  return [add, drop, list];
}

const fastForward: CommandSpec<{ to: string; dryRun?: boolean }> = {
  name: "fast-forward",
  summary: "Move a branch up to a ref that descends from it",
  arguments: { ...TABLE_ARGUMENT, "<name>": "the branch to move, such as main" },
  options: [new Option("--to <ref>", "where it moves to").makeOptionMandatory(), dryRunOption],
  examples: ["varve branch fast-forward orders main --to audit"],
  async run(session, [url, name], { to, dryRun = false }) {
    const table = await session.open(url);
    const result = await table.fastForward(name, to, { dryRun, signal: session.signal });
    const text = result.moved
      ? `${dryRun ? "Would move" : "Moved"} ${name} to version ${result.version}.`
      : `${name} is at version ${result.version} already.`;
    await session.printResult({ ...result, dryRun }, text);
  },
};

export const tag: CommandGroup = {
  name: "tag",
  summary: "Name a version, and keep vacuum from deleting it",
  subcommands: refCommands("tag", "month-end"),
};

export const branch: CommandGroup = {
  name: "branch",
  summary: "Add, drop, list and fast-forward an Iceberg table's branches",
  details: "Other commands read and write a branch with --branch.",
  subcommands: [...refCommands("branch", "audit"), fastForward],
};
