import { Option } from "commander";
import type { LakeReport } from "#core";
import type { CommandSpec } from "../framework/command.js";
import { relocateOption } from "../framework/common-options.js";
import {
  excludeOption,
  finish,
  openLake,
  ROOT_ARGUMENT,
  type LakeFlags,
} from "../framework/lake-root.js";
import { fileDestination } from "../output/destination.js";
import { countOf } from "../output/units.js";

export const report: CommandSpec<LakeFlags & { output: string }> = {
  name: "report",
  summary: "Write a page of charts and advice about a lake or a table",
  details: "The page is one HTML file, which loads nothing from the network.",
  arguments: ROOT_ARGUMENT,
  options: [
    new Option("-o, --output <file>", "the HTML file to write").makeOptionMandatory(),
    excludeOption,
    relocateOption,
  ],
  examples: [
    "varve report s3://lake/warehouse --output lake.html",
    "varve report lake/orders -o orders.html",
  ],
  async run(session, [root], flags) {
    const { output } = flags;
    const { lake, accessFlags } = await openLake(session, root, flags);
    // The file is opened first, so that a wrong path fails before the long work.
    const file = await fileDestination(output, true);
    let made: LakeReport | undefined;
    try {
      const result = await lake.report({ commandFlags: accessFlags, ...session.long });
      await file.write(result.html);
      made = result;
    } finally {
      await file.close(made !== undefined);
    }
    const { tables } = made;
    const failed = tables.filter(({ error }) => error).length;
    const needMaintenance = tables.filter(({ needs }) => needs.length > 0).length;
    const text = `Wrote ${output}: ${countOf(tables.length, "table")}, with maintenance due on ${needMaintenance}.`;
    await finish(
      session.printResult({ output, tables: tables.length, needMaintenance, failed }, text),
      tables,
    );
  },
};
