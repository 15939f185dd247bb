import { Option } from "commander";
import type { CommitInfo } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, relocateOption } from "../framework/common-options.js";
import { wholeNumber } from "../framework/values.js";

export const history: CommandSpec<{ limit?: number }> = {
  name: "history",
  summary: "List a table's commits, newest first",
  arguments: TABLE_ARGUMENT,
  options: [
    new Option("--limit <n>", "only the latest commits").argParser(wholeNumber),
    branchOption,
    relocateOption,
  ],
  examples: ["varve history orders --limit 20", "varve history orders --format jsonl"],
  async run(session, [url], { limit }) {
    const table = await session.open(url);
    const commits = await table.history({ limit, signal: session.signal });
    const isCsv = session.format === "csv";
    const columns = [
      "version",
      table.capabilities.snapshotIds && "snapshotId",
      "timestamp",
      "operation",
      "user",
      (isCsv || commits.some(({ userMetadata }) => userMetadata)) && "userMetadata",
      isCsv && "parameters",
      "metrics",
    ];
    const records =
      session.format === "table"
        ? commits.map((commit) => ({ ...commit, metrics: metricsText(commit.metrics) }))
        : commits;
    await session.printRecords(
      records,
      columns.filter((name) => name !== false),
    );
  },
};

/** `{numFiles: 2, numOutputRows: 4}` gives `output rows 4, files 2`: rows first, and no zeros. */
function metricsText(metrics: CommitInfo["metrics"]): string {
  const words = (name: string) =>
    name
      .replace(/^num/, "")
      .replace(/(?<=.)(?=[A-Z])|-/g, " ")
      .toLowerCase();
  const parts = Object.entries(metrics)
    .filter(([, value]) => Number(value) > 0)
    .map(([name, value]) => `${words(name)} ${String(value)}`);
  const isOfRows = (part: string) => Number(/rows|records/.test(part));
  return parts.sort((a, b) => isOfRows(b) - isOfRows(a)).join(", ");
}
