/** Resolves the names in a query's FROM clauses to what they stand for. */
import { isVarveError } from "#errors";
import type { Literal } from "../../expression/bound.js";
import { isIntegral } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import type { Snapshot } from "../../table/snapshot.js";
import type { Rows } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { tableNameIn, type TableName } from "../table-name.js";
import type { Tables } from "../tables.js";
import { timeOf, type AsOf } from "../time-travel.js";
import { METADATA_TABLES } from "./metadata-tables.js";
import { isPlainFile, plainFileSchema } from "./plain-files.js";
import { QueryText } from "./query-text.js";
import type { TableReference } from "./syntax/tree.js";

/** Rows to query: a table at one version, a local file that DuckDB reads, or rows that Varve makes. */
type Content = { readonly schema: Schema; readonly url: string } & (
  { readonly snapshot: Snapshot<unknown> } | { readonly file: string } | { readonly rows: Rows }
);

export type Source = Content & {
  /** What the query calls it. */
  readonly name: string;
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
  enclosing: readonly QueryText[] = [],
): Promise<Map<TableReference, Resolved>> {
  for (const reference of query.references) {
    if (resolved.has(reference)) continue;
    const found = await resolve(reference, tables, query.text);
    const name = "name" in reference ? reference.name.parts.join(".") : "table_changes";
    if (!(found instanceof QueryText)) {
      resolved.set(reference, { ...found, name, view: `varve_table_${resolved.size}` });
      continue;
    }
    const within = [...enclosing, query];
    if (within.includes(found))
      throw query.text.error(reference.start, `The view ${name} would refer to itself.`);
    await resolveSources(found, tables, resolved.set(reference, found), within);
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
  const view = tables.view(name);
  if (view && asOf) throw text.error(reference.start, "A view has no versions.");
  return view ?? (await metadataOf(name, asOf, tables)) ?? contentOf(name, asOf, tables);
}

async function contentOf(name: TableName, asOf: AsOf | undefined, tables: Tables) {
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
    const place = tables.find(name);
    const isFile = place?.kind === "location" && !place.format && !asOf && isPlainFile(place.url);
    if (!isFile || !isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    const { url } = place;
    return { file: url, schema: await plainFileSchema(url, tables.options.signal), url };
  }
}

/** Resolves a name such as `t.files`, unless that is the name of a table. */
async function metadataOf(
  name: TableName,
  asOf: AsOf | undefined,
  tables: Tables,
): Promise<Content | undefined> {
  const { parent } = name;
  const read = METADATA_TABLES.get(name.parts.at(-1)!.toLowerCase());
  if (!read || !parent || tables.isNamed(name)) return undefined;
  const owner = tables.find(parent);
  if (!owner || (owner.kind === "catalog" && !(await isInCatalog(parent, tables))))
    return undefined;
  const snapshot = await tables.snapshot(parent, asOf);
  snapshot.recordScan(undefined);
  const rows = await read(snapshot, { signal: tables.options.signal });
  return { rows, schema: await rows.schema(), url: snapshot.context.format.folder.url };
}

/** What comes before `files` may be a namespace that has a table of that name. */
async function isInCatalog(name: TableName, tables: Tables): Promise<boolean> {
  try {
    await tables.open(name);
    return true;
  } catch (error) {
    if (isVarveError(error, "TABLE_NOT_FOUND", "INVALID_ARGUMENT")) return false;
    throw error;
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
