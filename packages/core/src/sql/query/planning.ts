/** Has DuckDB plan a query on empty placeholders, to learn what it needs of each table. */
import { registerCallbacks } from "../duckdb/callbacks.js";
import { Connection } from "../duckdb/connection.js";
import { loadPlanner } from "../duckdb/load.js";
import { registerPlaceholders, withPlaceholders } from "./placeholders.js";
import { pushdownsOf, type Operator, type Pushdown } from "./pushdown.js";
import type { Source } from "./sources.js";
import type { Translated } from "./translate/translate.js";

const PLAN =
  "json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true, skip_empty := true)";

/** One for each source. A source that the query never scans has none. */
export type Pushdowns = readonly (Pushdown | undefined)[];

export async function planQuery(
  connection: Connection,
  sources: readonly Source[],
  { sql, callbacks }: Pick<Translated, "sql" | "callbacks">,
  signal: AbortSignal | undefined,
): Promise<Pushdowns> {
  if (sources.length === 0) return [];
  const found = await withPlaceholders(connection, sources, (ids) =>
    pushdownsOn(connection, sources, ids, sql),
  );
  if (found) return found;
  const duckDb = await loadPlanner();
  await registerPlaceholders(duckDb);
  await registerCallbacks(duckDb, callbacks);
  const planner = await (await Connection.open(signal, duckDb)).begin();
  try {
    return await withPlaceholders(planner, sources, async (ids) => {
      const found = await pushdownsOn(planner, sources, ids, sql);
      if (found) return found;
      // Either DuckDB refuses the query, and `prepare` throws its error, or its plan has no JSON form.
      await planner.prepare(sql);
      return sources.map(({ schema }) => ({ fields: schema }));
    });
  } finally {
    await planner.close();
  }
}

async function pushdownsOn(
  connection: Connection,
  sources: readonly Source[],
  ids: readonly number[],
  sql: string,
): Promise<Pushdowns | undefined> {
  const { plans } = await connection.describe<{ plans?: Operator[] }>(PLAN, sql);
  if (plans?.length !== 1) return undefined;
  const pushdowns = pushdownsOf(plans[0], new Map(ids.map((id, at) => [id, sources[at].schema])));
  return ids.map((id) => pushdowns.get(id));
}
