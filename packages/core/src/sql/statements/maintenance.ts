import { textFormatter } from "../../expression/casts/to-text.js";
import type { Cursor } from "../../expression/syntax/cursor.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import { atPoint, readAsOf } from "../time-travel.js";
import { commitOptions, maybeBracketed, readColumn, type Statement } from "./clauses.js";

const HOUR_MS = 3_600_000;

export const readZOrder = (cursor: Cursor): string[] =>
  maybeBracketed(cursor, () => readColumn(cursor));

export const optimize: Statement = async (text, tables) => {
  const { cursor } = text;
  const name = readTableName(cursor);
  const rewriteAll = cursor.accept("FULL") || undefined;
  const where = cursor.accept("WHERE") ? text.expression() : undefined;
  const zOrderBy = cursor.accept("ZORDER", "BY") ? readZOrder(cursor) : undefined;
  text.finish();
  const { signal, onProgress } = tables.options;
  const table = await tables.openToChange(name);
  return {
    kind: "optimize",
    result: await table.optimize({ where, zOrderBy, rewriteAll, signal, onProgress }),
  };
};

function readRetention(text: StatementText): number {
  const { cursor } = text;
  const { start } = cursor.token;
  const { type, value } = text.constant();
  const amount = Number(textFormatter(type)(value) || NaN);
  if (!(amount >= 0)) throw text.error(start, "RETAIN takes a number that is not negative.");
  if (cursor.accept("HOURS") || cursor.accept("HOUR")) return Math.round(amount * HOUR_MS);
  if (cursor.accept("DAYS") || cursor.accept("DAY")) return Math.round(amount * 24 * HOUR_MS);
  throw cursor.expected("HOURS or DAYS");
}

export const vacuum: Statement = async (text, tables) => {
  const { cursor } = text;
  const name = readTableName(cursor);
  const retainMs = cursor.accept("RETAIN") ? readRetention(text) : undefined;
  const dryRun = cursor.accept("DRY", "RUN");
  text.finish();
  const { allowShortRetention, signal, onProgress } = tables.options;
  const table = await tables.openToChange(name);
  return {
    kind: "vacuum",
    result: await table.vacuum({ retainMs, dryRun, allowShortRetention, signal, onProgress }),
  };
};

export const restore: Statement = async (text, tables) => {
  const { cursor } = text;
  cursor.accept("TABLE");
  const name = readTableName(cursor);
  cursor.accept("TO");
  const asOf = readAsOf(text, cursor);
  if (!asOf) throw cursor.expected("VERSION AS OF or TIMESTAMP AS OF");
  text.finish();
  const table = await tables.openToChange(name);
  return {
    kind: "restore",
    result: await atPoint(table, asOf, (point) =>
      table.restore({ ...point, ...commitOptions(tables) }),
    ),
  };
};
