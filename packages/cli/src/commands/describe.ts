import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import {
  branchOption,
  positionsOption,
  relocateOption,
  whenOptions,
  type WhenFlags,
} from "../framework/common-options.js";

export const describe: CommandSpec<WhenFlags & { positions?: string }> = {
  name: "describe",
  summary: "Show a table's schema and health, and which maintenance would help",
  arguments: TABLE_ARGUMENT,
  options: [positionsOption, branchOption, relocateOption, ...whenOptions],
  examples: ["varve describe orders", "varve describe orders --at-version 3 --format jsonl"],
  async run(session, [url], flags) {
    const { descriptionText } = await import("../output/description.js");
    const snapshot = await session.snapshot(url, flags);
    const positions = session.tables.positions(flags.positions);
    const description = await snapshot.describe({ positions, signal: session.signal });
    await session.printResult(description, descriptionText(description, url));
  },
};
