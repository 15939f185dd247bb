import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { InvalidArgumentError, Option } from "commander";
import type { SqlOutcome, SqlResult } from "#core/sql";
import type { CommandSpec } from "../framework/command.js";
import { relocateOption } from "../framework/common-options.js";
import type { Session } from "../framework/session.js";
import { usageError } from "../framework/failure.js";
import { keyValues } from "../framework/values.js";
import { countOf } from "../output/units.js";
import { writeSummary } from "../output/write-summary.js";

interface Flags {
  file?: string;
  table?: Record<string, string>;
  param?: Record<string, string>;
  catalogName: string;
  relocate?: boolean;
  readOnly?: boolean;
  allowShortRetention?: boolean;
  user?: string;
}

export const sql: CommandSpec<Flags> = {
  name: "sql",
  summary: "Run a query, a statement that changes a table, or a script",
  details:
    "Every statement is Spark SQL. Name a table with " +
    "--table, by its path in quotes, or as CATALOG.NAMESPACE.NAME.",
  arguments: { "[statement]": "one SQL statement, or - to read it from standard input" },
  printsRows: true,
  options: [
    new Option("--file <script>", "run its statements until one fails; - is standard input"),
    new Option("--table <name=table>", "give a table a name").argParser(keyValues),
    new Option("--param <name=value>", "bind text to $name; 1 is the first ?").argParser(parameter),
    new Option("--catalog-name <name>", "what the statement calls --catalog").default("catalog"),
    new Option("--read-only", "change nothing, and read only the tables that are given"),
    new Option("--allow-short-retention", "let VACUUM retain less than the table's setting"),
    new Option("--user <name>", "who to record in the commit; the system's user by default"),
    relocateOption,
  ],
  examples: [
    'varve sql "SELECT day, sum(amount) FROM o GROUP BY day" --table o=orders',
    `varve sql "SELECT count(*) FROM './orders' VERSION AS OF 3"`,
    'varve sql "DELETE FROM o WHERE status = ?" --table o=orders --param 1=cancelled',
    "varve sql --file nightly.sql --table o=orders",
  ],
  async run(session, [statement], flags) {
    if ((statement === undefined) === (flags.file === undefined))
      throw usageError("Give either a statement or --file SCRIPT.");
    const { sql: run, SqlSession } = await import("#core/sql");
    const { file, relocate, readOnly, allowShortRetention, user } = flags;
    const { access, catalog } = session.tables;
    const text = file === undefined && statement !== "-" ? statement : await read(session, file);
    const options = {
      ...{ ...access, ...session.long, relocate, readOnly, allowShortRetention, user },
      tables: await namedTables(session, flags.table),
      catalogs: catalog && { [flags.catalogName]: catalog },
      params: flags.param,
    };
    if (file === undefined) await print(session, await run(text, options));
    else await new SqlSession(options).script(text, { onResult: scriptPrinter(session) });
  },
};

/** A script in another encoding would otherwise store damaged text. */
async function read(session: Session, file = "-"): Promise<string> {
  try {
    const bytes = await (file === "-" ? buffer(session.io.stdin) : readFile(file));
    const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    const source = file === "-" ? "standard input" : file;
    throw usageError(`Cannot read ${source}: ${(error as Error).message}`);
  }
}

function print(session: Session, result: SqlResult): Promise<void> {
  const { outcome } = result;
  return outcome
    ? session.printResult(outcome.result, summary(outcome))
    : session.printRows(result);
}

/** Only the rows of queries are a script's output, so that another program can read them. */
function scriptPrinter(session: Session) {
  let hasPrinted = false;
  return async (result: SqlResult, { line }: { line: number }) => {
    const { outcome } = result;
    if (!result.isQuery) {
      const text = `Line ${line}: ${outcome ? summary(outcome) : "Done."}`;
      return session.status.report({ line, ...outcome?.result }, text);
    }
    if (hasPrinted && (session.format === "parquet" || session.format === "arrow"))
      throw usageError(`One ${session.format} file cannot hold the rows of a second query.`);
    hasPrinted = true;
    await session.printRows(result);
  };
}

/** Parses `NAME=VALUE` without trimming the value. */
function parameter(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return { ...earlier, [name]: value };
}

/** Opens only the tables in a catalog. The statement may create a table at a location. */
async function namedTables(session: Session, locations: Record<string, string> = {}) {
  const entries = Object.entries(locations).map(
    async ([name, table]) =>
      [name, session.tables.inCatalog(table) ? await session.open(table) : table] as const,
  );
  return Object.fromEntries(await Promise.all(entries));
}

function summary({ kind, result }: SqlOutcome): string {
  if (kind === "write") {
    const { filesAdded, rowsDeleted } = result.metrics;
    return writeSummary(result, filesAdded + rowsDeleted === 0 ? "committed" : undefined);
  }
  if (kind === "vacuum") {
    const listed = (result.files ?? []).map(({ path }) => `${path}\n`).join("");
    return `${listed}${result.dryRun ? "Would delete" : "Deleted"} ${countOf(result.filesDeleted, "file")}.`;
  }
  if (!result.committed) return `Nothing changed. The table is at version ${result.version}.`;
  if (kind === "restore")
    return `Version ${result.version}: restored version ${result.restoredVersion}.`;
  const { filesRemoved, filesAdded } = result.metrics;
  return `Version ${result.version}: rewrote ${countOf(filesRemoved, "file")} as ${filesAdded}.`;
}
