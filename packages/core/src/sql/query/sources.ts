/** Resolves each table name in a query to a snapshot or a change feed. */
import { isVarveError } from "#errors";
import type { Literal } from "../../expression/bound.js";
import type { ChangeFeed } from "../../changes/index.js";
import { isIntegral } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import type { Snapshot } from "../../table/snapshot.js";
import { quoteIdentifier } from "../duckdb/to-duckdb.js";
import { tableNameIn } from "../table-name.js";
import type { Tables } from "../tables.js";
import { timeOf } from "../time-travel.js";
import type { Edit, QueryText } from "./query-text.js";
import type { Reference } from "./references.js";

type Content = { readonly snapshot: Snapshot<unknown> } | { readonly changes: ChangeFeed<unknown> };

export type Source = Content & {
  /** The name of the view that stands for it in DuckDB. */
  readonly view: string;
  readonly edit: Edit;
  readonly schema: Schema;
  readonly url: string;
};

/** A quoted path with one of these extensions is left to DuckDB, unless it is a table. */
const PLAIN_FILE = /\.(?:csv|tsv|json|jsonl|ndjson|parquet)(?:\.(?:gz|zst))?$/i;

export async function resolveSources(
  query: QueryText,
  references: readonly Reference[],
  tables: Tables,
): Promise<Source[]> {
  const sources: Source[] = [];
  const travelling = new Set(query.asOfs.keys());
  for (const reference of references) {
    const { name, start, end, needsAlias } = reference;
    const place = tables.find(name);
    const view = `varve_table_${sources.length}`;
    const last = name.parts.at(-1)!;
    const alias = /[^/\\]+(?=[/\\]*$)/.exec(last)?.[0] ?? view;
    const edit = {
      start,
      end,
      parts: [needsAlias ? ` ${view} AS ${quoteIdentifier(alias)} ` : ` ${view} `],
    };
    const call = query.changeCalls.get(start);
    if (call) {
      sources.push({ view, edit, ...(await changesOf(call.args, tables, query, start)) });
      continue;
    }
    try {
      const snapshot = await tables.snapshot(name, query.asOfs.get(end));
      // A write may be based on this snapshot, and the query can read any row of it.
      snapshot.recordScan(undefined);
      travelling.delete(end);
      sources.push({
        view,
        edit,
        snapshot,
        schema: snapshot.state.definition.schema,
        url: snapshot.context.format.folder.url,
      });
    } catch (error) {
      const isFile =
        place?.kind === "location" &&
        place.url === last &&
        name.parts.length === 1 &&
        PLAIN_FILE.test(last);
      if (!isFile || !isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    }
  }
  for (const offset of travelling)
    throw query.text.error(
      offset,
      "AS OF must come right after the name of a table, before its alias.",
    );
  return sources;
}

async function changesOf(
  [name, from, to, extra]: readonly Literal[],
  tables: Tables,
  query: QueryText,
  start: number,
) {
  if (typeof name.value !== "string" || !from || extra) {
    throw query.text.error(
      start,
      "Write it as table_changes('table', from [, to]), with versions or timestamps.",
    );
  }
  const table = await tables.open(tableNameIn(name.value));
  const isVersion = ({ type, value }: Literal) => isIntegral(type) && value !== null;
  const changes = table.changes({
    ...(isVersion(from) ? { fromVersion: Number(from.value) } : { fromTime: timeOf(from) }),
    ...(to && (isVersion(to) ? { toVersion: Number(to.value) } : { toTime: timeOf(to) })),
    signal: tables.options.signal,
  });
  return { changes, schema: await changes.schema(), url: table.url };
}
