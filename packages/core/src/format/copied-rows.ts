/** Spark's, delta-rs's and our own names for the count of rows that a rewrite copied unchanged. */
const COPIED_ROWS = /^num_?(?:copied_?rows|target_?rows_?copied)$/i;

/** Whether a commit's metrics state that it copied no row from the files that it removed. */
export function copiedNoRows(metrics: Readonly<Record<string, unknown>>): boolean {
  return Object.entries(metrics).some(
    ([name, count]) => COPIED_ROWS.test(name) && String(count) === "0",
  );
}
