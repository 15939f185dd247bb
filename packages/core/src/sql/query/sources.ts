/** Resolves the names in a query's FROM clauses to what they stand for. */
import { isVarveError } from "#errors";
import type { Literal } from "../../expression/bound.js";
import { isIntegral } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import type { Snapshot } from "../../table/snapshot.js";
import type { Rows } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { tableNameIn } from "../table-name.js";
import type { Tables } from "../tables.js";
import { timeOf } from "../time-travel.js";
import { isPlainFile, plainFileSchema } from "./plain-files.js";
import { QueryText } from "./query-text.js";
import type { TableReference } from "./syntax/tree.js";

/** Rows to query: a table at one version, a local file that DuckDB reads, or rows that Varve makes. */
type Content = { readonly schema: Schema; readonly url: string } & (
  { readonly snapshot: Snapshot<unknown> } | { readonly file: string } | { readonly rows: Rows }
);

export type Source = Content & {
  /** The name of the view that stands for it in DuckDB. The query takes its columns by position. */
  readonly view: string;
};

/** What a name stands for. A query is translated in the name's place, as for a view. */
export type Resolved = Source | QueryText;

/** Pins each table that the query names to one version. */
export async function resolveSources(
  query: QueryText,
  tables: Tables,
  resolved = new Map<TableReference, Resolved>(),
): Promise<Map<TableReference, Resolved>> {
  for (const reference of query.references) {
    if (resolved.has(reference)) continue;
    const found = await resolve(reference, tables, query.text);
    resolved.set(
      reference,
      found instanceof QueryText ? found : { ...found, view: `varve_table_${resolved.size}` },
    );
    if (found instanceof QueryText) await resolveSources(found, tables, resolved);
  }
  return resolved;
}

/** Every name that a query reads from passes through here. */
async function resolve(
  reference: TableReference,
  tables: Tables,
  text: StatementText,
): Promise<Content | QueryText> {
  if ("changes" in reference) return changesOf(reference.changes, tables, text, reference.start);
  const { name, asOf } = reference;
  try {
    const snapshot = await tables.snapshot(name, asOf);
    // A write may be based on this snapshot, and the query can read any row of it.
    snapshot.recordScan(undefined);
    return {
      snapshot,
      schema: snapshot.state.definition.schema,
      url: snapshot.context.format.folder.url,
    };
  } catch (error) {
    const [file] = name.parts;
    const place = tables.find(name);
    const isFile = place?.kind === "location" && place.url === file && !asOf && isPlainFile(file);
    if (!isFile || !isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    return { file, schema: await plainFileSchema(file, tables.options.signal), url: file };
  }
}

async function changesOf(
  [name, from, to, extra]: readonly Literal[],
  tables: Tables,
  text: StatementText,
  start: number,
): Promise<Content> {
  if (typeof name.value !== "string" || !from || extra)
    throw text.error(
      start,
      "Write it as table_changes('table', from [, to]), with versions or timestamps.",
    );
  const table = await tables.open(tableNameIn(name.value));
  const isVersion = ({ type, value }: Literal) => isIntegral(type) && value !== null;
  const rows = table.changes({
    ...(isVersion(from) ? { fromVersion: Number(from.value) } : { fromTime: timeOf(from) }),
    ...(to && (isVersion(to) ? { toVersion: Number(to.value) } : { toTime: timeOf(to) })),
    signal: tables.options.signal,
  });
  return { rows, schema: await rows.schema(), url: table.url };
}
