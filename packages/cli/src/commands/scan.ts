import { Option } from "commander";
import type { ScanReport } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import {
  branchOption,
  columnsOption,
  relocateOption,
  whenOptions,
  whereOption,
  type WhenFlags,
} from "../framework/common-options.js";
import { wholeNumber } from "../framework/values.js";
import { countOf } from "../output/units.js";

interface Flags extends WhenFlags {
  columns?: string[];
  where?: string;
  orderBy?: string;
  limit?: number;
  lineage?: boolean;
  count?: boolean;
  report?: boolean;
}

export const scan: CommandSpec<Flags> = {
  name: "scan",
  summary: "Print a table's rows",
  arguments: TABLE_ARGUMENT,
  printsRows: true,
  options: [
    columnsOption,
    whereOption("only the rows that match"),
    new Option("--order-by <terms>", 'sort the rows, as in "amount desc, id"'),
    new Option("--limit <n>", "at most this many rows").argParser(wholeNumber),
    new Option("--count", "print only the number of rows").conflicts([
      "columns",
      "lineage",
      "output",
    ]),
    new Option("--lineage", "add the version, time and user of the commit that wrote each row"),
    new Option("--report", "tell on standard error what was read and what was skipped"),
    branchOption,
    relocateOption,
    ...whenOptions,
  ],
  examples: [
    'varve scan orders --where "amount > 100" --columns id,amount --limit 10',
    'varve scan orders --order-by "amount desc, id" --limit 10',
    "varve scan orders --at-version 3 --format jsonl",
    "varve scan orders --output orders.parquet",
  ],
  async run(session, [url], flags) {
    const { columns, where, orderBy, limit, lineage } = flags;
    const snapshot = await session.snapshot(url, flags);
    const rows = snapshot.scan({ columns, where, orderBy, limit, lineage, ...session.long });
    if (flags.count) {
      const count = await rows.count();
      await session.printResult({ count }, String(count));
    } else {
      await session.printRows(rows);
    }
    if (flags.report) session.status.report({ report: rows.report }, reportText(rows.report));
  },
};

function reportText(report: ScanReport): string {
  return (
    `${countOf(report.rowsReturned, "row")} from ${report.filesRead} of ${countOf(report.filesTotal, "file")}. ` +
    `Skipped ${countOf(report.filesSkippedByPartition, "file")} by partition, ` +
    `${report.filesSkippedByStatistics} by statistics, and ${countOf(report.rowGroupsSkipped, "row group")}.`
  );
}
