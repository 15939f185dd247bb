import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { branchOption, dryRunOption, whereOption } from "../framework/common-options.js";
import { commitOf, commitOptions, type RowChangeFlags } from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";

export const deleteRows: CommandSpec<RowChangeFlags & { where: string }> = {
  name: "delete",
  summary: "Delete the rows that match",
  details: "To see first how many those are, use --dry-run.",
  arguments: TABLE_ARGUMENT,
  options: [
    whereOption('the rows to delete ("true" for all)').makeOptionMandatory(),
    branchOption,
    dryRunOption,
    ...commitOptions,
  ],
  examples: [`varve delete orders --where "status = 'cancelled'"`],
  async run(session, [url], flags) {
    const options = { where: flags.where, dryRun: flags.dryRun, ...commitOf(session, flags) };
    const result = await (await session.open(url)).delete(options);
    await session.printResult(result, writeSummary(result));
  },
};
