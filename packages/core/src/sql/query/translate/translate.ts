/**
 * Translates a query from Spark's SQL to DuckDB's.
 *
 * Varve resolves every name and type itself, by Spark's rules, with the binder that `scan` and DELETE
 * use. What DuckDB gets is a nest of plain SELECTs in which each column has a generated name and each
 * value an explicit type, so none of DuckDB's own rules for names, aliases or coercion comes into
 * play. DuckDB flattens the nest, and orders the joins as it would for a query written by hand.
 */
import { holdsInterval } from "../../../expression/bind.js";
import { field } from "../../../schema/data-types.js";
import { mapFields } from "../../../schema/lookup.js";
import type { Schema } from "../../../schema/types.js";
import type { Callback } from "../../duckdb/callbacks.js";
import type { QueryText } from "../query-text.js";
import type { Resolved } from "../sources.js";
import type { TableReference } from "../syntax/tree.js";
import { Translation, type Named } from "./context.js";
import { translateQuery } from "./queries.js";

export interface Translated {
  readonly sql: string;
  readonly schema: Schema;
  /** The expressions for which the SQL calls Varve's evaluator. */
  readonly callbacks: readonly Callback[];
}

/**
 * With `narrowSums`, the query is faster, but can fail with DuckDB's overflow of a DECIMAL(18) where
 * Spark would not. That happens before its first row, so it can then be run again without.
 */
export function translate(
  { syntax, text }: QueryText,
  sources: ReadonlyMap<TableReference, Resolved>,
  narrowSums: boolean,
): Translated {
  const run = (translation: Translation): Translated => {
    const { sql, columns } = translateQuery(syntax, { translation, text });
    if (translation.narrowSums && translation.hasUnionAll)
      return run(new Translation(sources, false));
    const interval = columns.find(({ type }) => holdsInterval(type));
    if (interval) {
      throw text.error(
        0,
        `${interval.name} is an interval, which cannot be a result. Cast it to a number, or use datediff.`,
      );
    }
    return {
      sql,
      schema: resultSchema(columns),
      callbacks: [...translation.writer.callbacks.values()],
    };
  };
  return run(new Translation(sources, narrowSums));
}

/** A row is an object, so a repeated name gets the suffix `_1`, `_2` and so on. */
function resultSchema(columns: readonly Named[]): Schema {
  const taken = new Set<string>();
  const fields = columns.map(({ name: written, type }) => {
    let name = written;
    for (let count = 1; taken.has(name); count++) name = `${written}_${count}`;
    taken.add(name);
    return field(name, type);
  });
  // A table's ids and NOT NULL mean nothing in a result. Only a map's key can never be null.
  return mapFields(fields, ({ name, type, nullable }) =>
    field(name, type, nullable || name !== "key"),
  );
}
