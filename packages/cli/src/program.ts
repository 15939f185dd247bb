import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { COMMANDS } from "./commands/index.js";
import type { CommandGroup, CommandSpec } from "./framework/command.js";
import { commonOptions, type CommonFlags } from "./framework/common-options.js";
import { EXIT_CODE_HELP, reportFailure, usageError } from "./framework/failure.js";
import type { Io } from "./framework/io.js";

const EXAMPLES = [
  "varve append orders orders.csv",
  'varve scan orders --where "amount > 100" --limit 10',
  "varve describe s3://lake/orders",
  "varve help append",
];

/** Runs one command line, and gives its exit code. */
export async function run(argv: readonly string[], io: Io): Promise<number> {
  try {
    await buildProgram(io).parseAsync(argv.length > 0 ? argv : ["--help"], { from: "user" });
    return 0;
  } catch (error) {
    if (!(error instanceof CommanderError)) return reportFailure(error, io, argv);
    if (error.exitCode === 0) return 0;
    const message =
      error.code === "commander.help"
        ? "Give one of the commands above."
        : error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase());
    return reportFailure(usageError(message), io, argv);
  }
}

function buildProgram(io: Io): Command {
  const program = new Command("varve")
    .description("Read, write and maintain Delta Lake and Apache Iceberg tables.")
    .usage("<command> [options]")
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(text),
      outputError: () => undefined,
      getOutHelpWidth: () => io.stdout.columns || 100,
    })
    .option("-V, --version", "print the version")
    .on("option:version", () => {
      io.stdout.write(`${packageVersion()}\n`);
      throw new CommanderError(0, "commander.version", "");
    })
    .addHelpText("after", `${exampleHelp(EXAMPLES)}\n\n${EXIT_CODE_HELP}`);
  for (const [heading, specs] of Object.entries(COMMANDS)) {
    for (const spec of specs) register(program, spec, io).helpGroup(`${heading}:`);
  }
  return program.commandsGroup("Help:").helpCommand("help [command]", "Show a command's options");
}

function register(parent: Command, spec: CommandSpec | CommandGroup, io: Io): Command {
  const command = parent
    .command(spec.name)
    .summary(spec.summary)
    .description([`${spec.summary}.`, spec.details].join(" ").trim());
  if ("subcommands" in spec) {
    for (const child of spec.subcommands) register(command, child, io);
    const examples = spec.subcommands.map((child) => child.examples[0]);
    return command.addHelpText("after", exampleHelp(examples));
  }
  for (const [name, text] of Object.entries(spec.arguments)) command.argument(name, text);
  for (const option of [...(spec.options ?? []), ...commonOptions(spec.printsRows === true)]) {
    command.addOption(option);
    if (option.parseArg && !option.argChoices) continue;
    refuseRepeats(command, option.name());
  }
  return command.addHelpText("after", exampleHelp(spec.examples)).action(async () => {
    const { Session } = await import("./framework/session.js");
    const flags = command.opts<CommonFlags>();
    // A command that prints no rows may have an `--output` of its own.
    const session = new Session(io, spec.printsRows ? flags : { ...flags, output: undefined });
    let succeeded = false;
    try {
      await spec.run(session, command.args, command.opts<never>());
      succeeded = true;
    } finally {
      await session.close(succeeded);
    }
  });
}

/** Commander keeps the last value, so a second `--where` would silently widen a delete. */
function refuseRepeats(command: Command, name: string): void {
  let given = false;
  command.on(`option:${name}`, (value: unknown) => {
    if (given && value !== undefined && name !== "format") {
      throw usageError(`--${name} is given twice. Give it once.`);
    }
    given = true;
  });
}

function exampleHelp(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;
}

function packageVersion(): string {
  const manifest = readFileSync(new URL("../../../package.json", import.meta.url), "utf8");
  return (JSON.parse(manifest) as { version: string }).version;
}
