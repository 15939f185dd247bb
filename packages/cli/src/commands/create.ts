import { Option } from "commander";
import { isVarveError } from "#errors";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import type { Session } from "../framework/session.js";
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
    const table = await createTable(session, url, flags).catch((error: unknown) => {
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

async function createTable(session: Session, url: string, flags: Flags) {
  const { tables } = session;
  const { schema, user } = flags;
  const listed = tables.inCatalog(url);
  if (!listed) {
    const { Table } = await import("#core");
    const options = { ...tables.access, ...definitionOf(flags), ...commitOf(session, flags) };
    return Table.create(url, { ...options, schema });
  }
  const catalog = tables.catalog!;
  const { tableFormat = catalog.formats[0] } = flags;
  const { signal, onWarning } = tables.access;
  const options = { ...definitionOf({ ...flags, tableFormat }), schema, user, signal, onWarning };
  return catalog.createTable(listed.namespace, listed.name, options);
}
