/** SQL on the events table in ten partitions. The workloads give figures, as those in limits.js do. */
import { EVENT_ROWS } from "./sizes.js";

const MOST_RATIO = 1.3;
const QUERIES = {
  "three aggregates by group":
    "SELECT kind, count(*), CAST(round(sum(amount)) AS BIGINT), max(score) FROM t GROUP BY ALL ORDER BY ALL",
  "one sum": "SELECT sum(user_id) FROM t",
};

async function measureQueries(workspace, formatName) {
  const table = workspace.scratch();
  const shape = { format: formatName.toLowerCase(), rows: workspace.scaled(EVENT_ROWS) };
  await workspace.run("varve", "partitionedEvents", { table, ...shape });
  const figures = [];
  for (const [name, query] of Object.entries(QUERIES)) {
    const { facts } = await workspace.measure("varve", [{ task: "timeQuery", table, query }]);
    const label = `${formatName}, ${name}`;
    const ratio = (ms) => ({ value: ms / facts.bareMs, unit: "×", atMost: MOST_RATIO });
    figures.push(
      { label: `${label}: DuckDB on the bare files`, value: facts.bareMs, unit: "ms" },
      { label: `${label}: Varve with an open \`Table\``, ...ratio(facts.keptMs) },
      { label: `${label}: Varve, opening the table too`, ...ratio(facts.openedMs) },
    );
  }
  const { facts } = await workspace.run("varve", "queryOnePartition", { table });
  const label = `${formatName}, a filter on one partition of ten: files needed`;
  return [...figures, { label, value: (100 * facts.filesLeft) / facts.filesTotal, unit: "%" }];
}

export const sqlWorkloads = ["Delta", "Iceberg"].map((formatName) => ({
  group: "sql",
  name: `sql-${formatName.toLowerCase()}`,
  title: `SQL on ${formatName}, beside DuckDB`,
  measure: (workspace) => measureQueries(workspace, formatName),
}));
