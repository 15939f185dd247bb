import { Option } from "commander";
import { isVarveError } from "#errors";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { createTable } from "../framework/new-table.js";
import {
  authorOptions,
  commitOf,
  definitionOf,
  newTableOptions,
  type AuthorFlags,
  type NewTableFlags,
} from "../framework/write-options.js";

interface Flags extends NewTableFlags, AuthorFlags {
  schema: string;
  ifNotExists?: boolean;
}

export const create: CommandSpec<Flags> = {
  name: "create",
  summary: "Create an empty table",
  details: "To create one from a file, use append.",
  arguments: TABLE_ARGUMENT,
  options: [
    new Option("--schema <columns>", "the columns and their types").makeOptionMandatory(),
    new Option("--if-not-exists", "succeed, changing nothing, if the table exists as stated"),
    ...newTableOptions,
    ...authorOptions,
  ],
  examples: [
    'varve create orders --schema "id long not null, amount decimal(12,2), day date" --partition-by day',
    'varve create events --schema "id long, ts timestamp" --table-format iceberg --partition-by "day(ts)"',
  ],
  async run(session, [url], flags) {
    let committed = true;
    const options = { ...commitOf(session, flags), schema: flags.schema };
    const table = await createTable(session, url, flags, options).catch((error: unknown) => {
      if (!flags.ifNotExists || !isVarveError(error, "TABLE_EXISTS")) throw error;
      committed = false;
      return session.open(url);
    });
    const snapshot = await table.snapshot();
    if (!committed) snapshot.assertDefinition({ ...definitionOf(flags), schema: flags.schema });
    const { version, snapshotId } = snapshot;
    await session.printResult(
      { version, snapshotId, committed, format: table.format, url: table.url, metrics: {} },
      committed
        ? `Created the ${table.format} table ${table.url}.`
        : `The table exists, at version ${version}. Nothing changed.`,
    );
  },
};
