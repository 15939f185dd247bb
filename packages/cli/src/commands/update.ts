import { Option } from "commander";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, dryRunOption, whereOption } from "../framework/common-options.js";
import { keyValues } from "../framework/values.js";
import { commitOf, commitOptions, type RowChangeFlags } from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";

interface Flags extends RowChangeFlags {
  set: Record<string, string>;
  where?: string;
}

export const update: CommandSpec<Flags> = {
  name: "update",
  summary: "Change columns of the rows that match",
  arguments: TABLE_ARGUMENT,
  options: [
    new Option("--set <column=expression>", "a new value, in Spark SQL; repeatable")
      .argParser(keyValues)
      .makeOptionMandatory(),
    whereOption("only the rows that match"),
    branchOption,
    dryRunOption,
    ...commitOptions,
  ],
  examples: [
    `varve update orders --set "status = 'late'" --set "amount = amount * 2" --where "id = 7"`,
  ],
  async run(session, [url], flags) {
    const { expr } = await import("#core");
    const set = Object.fromEntries(
      Object.entries(flags.set).map(([column, sql]) => [column, expr.raw(sql)]),
    );
    const options = { set, where: flags.where, dryRun: flags.dryRun, ...commitOf(session, flags) };
    const result = await (await session.open(url)).update(options);
    await session.printResult(result, writeSummary(result));
  },
};
