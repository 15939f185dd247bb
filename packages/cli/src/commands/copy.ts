import { Option } from "commander";
import type { CopyResult } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import {
  branchOption,
  relocateOption,
  selectorOf,
  whenOptions,
  type WhenFlags,
} from "../framework/common-options.js";
import { storageOptions } from "../framework/storage-options.js";
import { keyValues } from "../framework/values.js";
import type { NewTableFlags } from "../framework/write-options.js";
import { section } from "../output/section.js";
import { countOf, formatBytes } from "../output/units.js";

interface Flags extends WhenFlags, Pick<NewTableFlags, "tableFormat" | "formatVersion"> {
  targetStorageOption?: Record<string, string>;
  deep?: boolean;
  discardChanges?: boolean;
}

export const copy: CommandSpec<Flags> = {
  name: "copy",
  summary: "Make or update an independent, verified copy of a table",
  details: "Run again, it resumes, or copies only what is new. It overwrites only its own copy.",
  arguments: {
    "<source>": TABLE_ARGUMENT["<table>"],
    "<target>": "a folder or URL for the copy, or a name in the catalog",
  },
  options: [
    new Option("--table-format <format>", "the source's by default").choices(["delta", "iceberg"]),
    new Option("--format-version <n>", "of an Iceberg copy").choices(["1", "2", "3"]),
    new Option("--deep", "also compare the rows that were copied before, and repair them"),
    new Option("--discard-changes", "undo what others have written to the copy"),
    new Option(
      "--target-storage-option <key=value>",
      "for the target, in place of --storage-option",
    ).argParser(keyValues),
    branchOption,
    relocateOption,
    ...whenOptions,
  ],
  examples: [
    "varve copy orders s3://backups/orders",
    "varve copy orders orders-iceberg --ref month-end --table-format iceberg",
  ],
  async run(session, [source, target], flags) {
    const { tables } = session;
    const { tableFormat: format, targetStorageOption, deep, discardChanges } = flags;
    const listed = tables.inCatalog(target);
    const table = await session.open(source);
    const result = await table.copyTo(listed ? { catalog: tables.catalog!, ...listed } : target, {
      ...{ format, deep, discardChanges, ...selectorOf(flags), ...session.long },
      formatVersion: flags.formatVersion && (Number(flags.formatVersion) as 1 | 2 | 3),
      storage: targetStorageOption ? storageOptions(targetStorageOption) : tables.storage,
    });
    await session.printResult(result, summary(result));
  },
};

function summary({ sourceVersion, url, version, committed, metrics, differences }: CopyResult) {
  const { filesCopied, filesResumed, filesUnchanged, rowsCopied, bytesCopied } = metrics;
  const amount = `${countOf(rowsCopied, "row")} (${formatBytes(bytesCopied)})`;
  const parts = [
    committed
      ? `Copied and verified ${amount} from ${countOf(filesCopied + filesResumed, "file")}.`
      : "Nothing is new.",
    filesResumed > 0 && `An earlier run had written ${filesResumed} of those files.`,
    committed && filesUnchanged > 0 && `The copy had ${countOf(filesUnchanged, "file")} already.`,
    `Version ${version} of ${url} holds version ${sourceVersion} of the source.`,
    section(
      "In the copy",
      differences.map((text) => [text]),
    ),
  ];
  return parts.filter(Boolean).join("\n");
}
