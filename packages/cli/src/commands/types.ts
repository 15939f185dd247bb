import { Option } from "commander";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import {
  branchOption,
  relocateOption,
  whenOptions,
  type WhenFlags,
} from "../framework/common-options.js";

const nameOption = new Option("--name <name>", "name the types after this, not after the table");

export const types: CommandSpec<WhenFlags & { name?: string }> = {
  name: "types",
  summary: "Print the TypeScript types of a table's rows",
  arguments: TABLE_ARGUMENT,
  options: [nameOption, branchOption, relocateOption, ...whenOptions],
  examples: ["varve types orders", "varve types orders > src/orders.ts"],
  async run(session, [url], flags) {
    const { columnTypes, typeScriptModule } = await import("../output/typescript.js");
    const { schema } = await session.snapshot(url, flags);
    if (session.format !== "table") return session.printRecords(columnTypes(schema));
    const name = flags.name ?? url.split(/[/\\]/).findLast(Boolean)!;
    await session.printResult({}, typeScriptModule(schema, name));
  },
};
