/** Finds the tables that a query names, from DuckDB's own parse of it. */
import { Cursor } from "../../expression/syntax/cursor.js";
import type { Connection } from "../duckdb/connection.js";
import { readTableName, type TableName } from "../table-name.js";
import type { QueryText } from "./query-text.js";

export interface Reference {
  readonly name: TableName;
  /** Where the name lies in the statement. */
  readonly start: number;
  readonly end: number;
  /**
   * Whether to alias its view to the table's name: the user gave no alias, and the syntax allows
   * one.
   */
  readonly needsAlias: boolean;
}

interface Node {
  readonly type?: unknown;
  readonly table_name?: string;
  readonly schema_name?: string;
  readonly alias?: string;
  readonly at_clause?: unknown;
  readonly query_location?: number | string;
  readonly cte_name?: string;
  readonly cte_map?: {
    readonly map?: readonly { readonly key: string; readonly value: unknown }[];
  };
}

interface Parsed {
  readonly error_message?: string;
  readonly position?: string;
  readonly statements?: unknown;
}

const PARSE = "json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)";

export function charOffset(sql: string, byteOffset: number): number {
  return Buffer.from(sql).toString("utf8", 0, byteOffset).length;
}

export async function findReferences(
  connection: Connection,
  query: QueryText,
): Promise<Reference[]> {
  const { text } = query;
  const rendered = query.render([], (_, index) => `$${index + 1}`);
  const { sql } = rendered;
  const parsed = await connection.describe<Parsed>(PARSE, sql);
  if (parsed.error_message !== undefined) {
    if (parsed.error_message.startsWith("Only SELECT")) {
      throw text.error(
        query.start,
        "Only a query can stand here. A PIVOT must list its values with IN.",
      );
    }
    const offset = [...sql].slice(0, Number(parsed.position ?? 0)).join("").length;
    throw text.error(rendered.sourceOffset(offset), `DuckDB reports: ${parsed.error_message}.`);
  }
  const references = new Map<number, Reference>();
  for (const node of baseTables(parsed.statements, [])) {
    if (typeof node.query_location !== "number") continue;
    const start = rendered.sourceOffset(charOffset(sql, node.query_location));
    const cursor = new Cursor(text.source, start, false);
    const name = readTableName(cursor);
    const end = query.changeCalls.get(start)?.end ?? cursor.consumedTo;
    if (node.at_clause)
      throw text.error(end, "AT is not supported. Write VERSION AS OF or TIMESTAMP AS OF.");
    references.set(start, {
      name,
      start,
      end,
      needsAlias: node.alias === undefined && !query.aliasless.has(start),
    });
  }
  return [...references.values()].sort((a, b) => a.start - b.start);
}

/** Yields the table references in a parse tree, except those to a WITH query that is in scope. */
function* baseTables(tree: unknown, defined: readonly string[]): Generator<Node> {
  if (typeof tree !== "object" || tree === null) return;
  const node = tree as Node;
  if (node.type === "BASE_TABLE") {
    const isLocal = node.schema_name === undefined || node.schema_name === "recurring";
    if (!isLocal || !defined.includes(node.table_name?.toLowerCase() ?? "")) yield node;
    return;
  }
  for (const { key, value } of node.cte_map?.map ?? []) {
    yield* baseTables(value, defined);
    defined = [...defined, key.toLowerCase()];
  }
  for (const [key, child] of Object.entries(node)) {
    const recurses = node.type === "RECURSIVE_CTE_NODE" && key === "right";
    if (key !== "cte_map")
      yield* baseTables(child, recurses ? [...defined, node.cte_name!.toLowerCase()] : defined);
  }
}
