import { Option } from "commander";
import type { CommandSpec } from "../framework/command.js";
import { dryRunOption } from "../framework/common-options.js";
import {
  definitionOf,
  formatOptions,
  type NewTableFlags,
  propertyOption,
} from "../framework/write-options.js";
import { countOf, formatBytes } from "../output/units.js";

interface Flags extends Pick<NewTableFlags, "tableFormat" | "formatVersion"> {
  partitionSchema?: string;
  property?: Record<string, string>;
  dryRun?: boolean;
}

export const convert: CommandSpec<Flags> = {
  name: "convert",
  summary: "Make a table of a folder of Parquet files, in place",
  details: "No file is copied or changed. Folders such as day=2026-01-31 become partitions.",
  arguments: { "<folder>": "a folder, or a URL" },
  options: [
    new Option("--partition-schema <columns>", 'the partition columns\' types, such as "day date"'),
    propertyOption,
    ...formatOptions,
    dryRunOption,
  ],
  examples: [
    "varve convert exports --dry-run",
    'varve convert exports --partition-schema "day date"',
    "varve convert exports --table-format iceberg",
  ],
  async run(session, [url], { partitionSchema, property: properties, dryRun = false, ...flags }) {
    const { format, formatVersion } = definitionOf(flags);
    const { Table } = await import("#core");
    const options = {
      format,
      formatVersion,
      partitionSchema,
      properties,
      dryRun,
      storage: session.tables.storage,
      ...session.long,
    };
    const result = await Table.convert(url, options);
    const { schema, partitionBy, metrics } = result;
    const lines = [
      `${dryRun ? "Would make" : "Made"} a table of ${countOf(metrics.filesAdded, "file")} (${formatBytes(metrics.bytesAdded)}).`,
      `Columns: ${schema}`,
      partitionBy.length > 0 && `Partitioned by: ${partitionBy.join(", ")}`,
    ];
    await session.printResult({ ...result, dryRun }, lines.filter(Boolean).join("\n"));
  },
};
