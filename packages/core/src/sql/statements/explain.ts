/** EXPLAIN says what a query would read of each table. It opens no data file. */
import { sumOf } from "../../runtime/sum-of.js";
import type { Pushdown } from "../query/pushdown.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import type { Source } from "../query/sources.js";
import { firstRows, planScan } from "../query/table-view.js";
import { rowsOf } from "../result.js";
import type { Statement } from "./clauses.js";
import { QUERY_STARTS } from "./insert.js";

const SCANS =
  "`table` string, version long, filesRead long, filesSkipped long, skippedByPartition long, " +
  "skippedByStatistics long, bytes long, columns array<string>, files array<string>";
const LISTED_FILES = 100;

export const explain: Statement = async (text, tables) => {
  const { cursor } = text;
  ["EXTENDED", "FORMATTED", "COST"].some((mode) => cursor.accept(mode));
  if (!QUERY_STARTS.includes(cursor.key))
    throw cursor.expected("a query, which is all that EXPLAIN takes");
  const written = QueryText.read(text);
  text.finish();
  const query = await Query.open(written, tables);
  const pushdowns = await query.plan();
  const scans = [];
  for (const [at, source] of query.sources.entries()) {
    scans.push({
      table: source.name,
      columns: pushdowns[at]?.fields.map(({ name }) => name) ?? [],
      ...(await filesOf(source, pushdowns[at], tables.options.signal)),
    });
  }
  return rowsOf(SCANS, scans);
};

/** A table that the plan never scans has no `pushdown`. */
async function filesOf(source: Source, pushdown: Pushdown | undefined, signal?: AbortSignal) {
  if (!("snapshot" in source)) return {};
  const { state } = source.snapshot;
  const plan = await planScan(state, pushdown?.filter, signal);
  const { skippedByPartition, skippedByStatistics } = plan;
  const planned = plan.files.map((file) => ({ file }));
  const read = pushdown ? firstRows(planned, pushdown) : [];
  return {
    version: state.version,
    filesRead: read.length,
    filesSkipped: planned.length - read.length + skippedByPartition + skippedByStatistics,
    skippedByPartition,
    skippedByStatistics,
    bytes: sumOf(read, ({ file }) => file.size),
    files: read.slice(0, LISTED_FILES).map(({ file }) => file.path),
  };
}
