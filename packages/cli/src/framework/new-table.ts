import type { CatalogTableOptions, Table } from "#core";
import type { Session } from "./session.js";
import { definitionOf, type NewTableFlags } from "./write-options.js";

/** Creates the table that a command line names, at a location or in the catalog. */
export async function createTable(
  { tables }: Session,
  table: string,
  flags: NewTableFlags,
  options: CatalogTableOptions,
): Promise<Table> {
  const listed = tables.inCatalog(table);
  if (!listed) {
    const { Table } = await import("#core");
    return Table.create(table, { ...tables.access, ...definitionOf(flags), ...options });
  }
  const catalog = tables.catalog!;
  const { tableFormat = catalog.formats[0] } = flags;
  const { signal, onWarning } = tables.access;
  const definition = definitionOf({ ...flags, tableFormat });
  return catalog.createTable(listed.namespace, listed.name, {
    signal,
    onWarning,
    ...definition,
    ...options,
  });
}
