import { Option } from "commander";
import { VarveError } from "#errors";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { relocateOption } from "../framework/common-options.js";
import { OutputClosed } from "../framework/failure.js";
import { section } from "../output/section.js";
import { countOf } from "../output/units.js";

export const verify: CommandSpec<{ deep?: boolean }> = {
  name: "verify",
  summary: "Check a table's log and files against each other",
  details: "It names each fault, and exits with 4 if there is any.",
  arguments: TABLE_ARGUMENT,
  options: [
    new Option("--deep", "also read every row, and check statistics and constraints"),
    relocateOption,
  ],
  examples: ["varve verify orders", "varve verify orders --deep --format jsonl"],
  async run(session, [url], { deep }) {
    const result = await (await session.open(url)).verify({ deep, ...session.long });
    const { version, faults, filesChecked, rowsChecked } = result;
    const checked =
      countOf(filesChecked, "file") + (deep ? ` and ${countOf(rowsChecked, "row")}` : "");
    const text = result.ok
      ? `Version ${version} is sound. Checked ${checked}.`
      : section(
          "Faults",
          faults.map(({ kind, message }) => [kind, message]),
        );
    await session.printResult(result, text).catch((error: unknown) => {
      // The exit code must report faults even if standard output was closed.
      if (!(error instanceof OutputClosed)) throw error;
    });
    if (result.ok) return;
    const message = `Found ${countOf(faults.length, "fault")}. The first: ${faults[0].message}`;
    throw new VarveError(
      ["log", "checkpoint", "ref"].includes(faults[0].kind) ? "CORRUPT_LOG" : "CORRUPT_FILE",
      message,
    );
  },
};
