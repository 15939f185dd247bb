import { Option } from "commander";
import type { EraseResult } from "#core";
import { isVarveError } from "#errors";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { positionsOption, whereOption } from "../framework/common-options.js";
import { OutputClosed } from "../framework/failure.js";
import { duration } from "../framework/values.js";
import { section } from "../output/section.js";
import { countOf } from "../output/units.js";

interface Flags {
  where: string;
  yes?: boolean;
  rewriteAll?: boolean;
  wait?: number;
  positions?: string;
}

export const erase: CommandSpec<Flags> = {
  name: "erase",
  summary: "Remove rows from every file for good, together with the table's history",
  details: "Without --yes it shows what would go. It exits with 1 if anything holds the rows back.",
  arguments: TABLE_ARGUMENT,
  options: [
    whereOption("the rows to erase").makeOptionMandatory(),
    new Option("--yes", "erase, which cannot be undone"),
    new Option("--dry-run", "only show what would go; the default").conflicts("yes"),
    new Option("--rewrite-all", "rewrite every file, which also sheds dropped columns"),
    new Option("--wait <time>", "how long to wait for consumers to read it").argParser(duration),
    positionsOption,
  ],
  examples: [
    `varve erase users --where "email = 'gone@example.org'"`,
    `varve erase users --where "id = 42" --yes --wait 5m`,
  ],
  async run(session, [url], { where, yes, rewriteAll, wait, positions }) {
    const table = await session.open(url);
    const print = (result: EraseResult) => session.printResult(result, summary(result));
    const options = { where, dryRun: !yes, rewriteAll, waitMs: wait, ...session.long };
    try {
      await print(
        await table.erase({ ...options, positions: session.tables.positions(positions) }),
      );
    } catch (error) {
      if (!isVarveError(error, "ERASURE_INCOMPLETE")) throw error;
      await print(error.details.result as EraseResult).catch((failure: unknown) => {
        // The exit code must report the erasure even if standard output was closed.
        if (!(failure instanceof OutputClosed)) throw failure;
      });
      throw error;
    }
  },
};

function summary(result: EraseResult): string {
  const { dryRun, erased, filesWithRows, obstacles } = result;
  const rows = countOf(result.rowsDeleted, "row");
  const files = countOf(result.filesRewritten, "file");
  const versions = countOf(result.versionsExpired, "version");
  const parts = [
    dryRun &&
      section(
        "Files that hold matching rows, history included",
        filesWithRows.map((path) => [path]),
      ),
    dryRun
      ? `Would delete ${rows}, rewrite up to ${files}, and remove all history: ${versions}.`
      : `Deleted ${rows}, rewrote ${files}, and removed ${versions} and ${countOf(result.filesDeleted, "file")}.`,
    section(
      dryRun ? "Would be held back by" : "Held back by",
      obstacles.map(({ kind, message }) => [kind, message]),
    ),
    dryRun && "Nothing was changed. To erase, which cannot be undone, give --yes.",
    erased && "Checked: no file of the table holds the rows.",
  ];
  return parts.filter(Boolean).join("\n");
}
