/** The clauses of ALTER TABLE that create and drop tags and branches. */
import { isVarveError } from "#errors";
import type { Table } from "../../table/table.js";
import type { PointInTime } from "../../table/point-in-time.js";
import type { Rows } from "../result.js";
import type { StatementText } from "../statement-text.js";
import type { TableName } from "../table-name.js";
import type { Tables } from "../tables.js";
import { atPoint, versionOf } from "../time-travel.js";
import { nameRow } from "./catalog.js";

export function atRefClause({ cursor }: StatementText): boolean {
  return ["CREATE", "DROP"].some((verb) => cursor.at(verb, "TAG") || cursor.at(verb, "BRANCH"));
}

export async function alterRef(text: StatementText, tables: Tables, of: TableName): Promise<Rows> {
  const { cursor } = text;
  const creates = cursor.next().text.toUpperCase() === "CREATE";
  const kind = cursor.next().text.toUpperCase() === "TAG" ? "Tag" : "Branch";
  const isLenient = creates ? cursor.accept("IF", "NOT", "EXISTS") : cursor.accept("IF", "EXISTS");
  const name = cursor.token.kind === "string" ? cursor.next().text : cursor.name();
  const asOf = creates && cursor.accept("AS", "OF", "VERSION") && versionOf(text.constant());
  text.finish();
  const { signal } = tables.options;
  const table: Table<unknown> = await tables.openToChange(of);
  const create = (point: PointInTime) => table[`create${kind}`](name, { ...point, signal });
  try {
    if (!creates) await table[`drop${kind}`](name, { signal });
    else await (asOf ? atPoint(table, asOf, create) : create({}));
  } catch (error) {
    if (!isLenient || !isVarveError(error, creates ? "REF_EXISTS" : "REF_NOT_FOUND")) throw error;
  }
  return nameRow("name", [name]);
}
