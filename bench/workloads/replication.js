/** Changes by key into a large table: from a program, and from a real PostgreSQL server. */
import { setTimeout as sleep } from "node:timers/promises";
import { startPostgres } from "../../interop/support/postgres.js";
import { mix } from "../data/events.js";
import { median } from "../harness/statistics.js";
import { MB } from "./sizes.js";

const ROWS = 5_000_000;
const CHANGES_PER_SECOND = 1000;
const CHANGES_PER_TRANSACTION = 10;
const FORMATS = [
  ["Delta", { format: "delta", properties: { "delta.enableDeletionVectors": "true" } }],
  ["Iceberg", { format: "iceberg" }],
];

const measure = (workspace, task, parameters, onStart) =>
  workspace.measure("varve", [{ task, ...parameters }], onStart);

async function keyedWriter(workspace) {
  const rows = workspace.scaled(ROWS, 1000);
  const changes = 500 * workspace.scaled(2000);
  const figures = [];
  for (const [name, options] of FORMATS) {
    const table = workspace.scratch();
    const scanMs = async () => (await measure(workspace, "timeScan", { table })).facts.scanMs;
    await workspace.run("varve", "buildKeyedTable", { table, rows, options });
    const before = await scanMs();
    const run = await measure(workspace, "keyedWriter", { table, rows, changes });
    const label = `${name}: a keyed writer, 1 million changes into 5 million rows`;
    figures.push(
      { label, value: changes / run.seconds, unit: "changes/s", atLeast: 20_000 },
      { label: `${label}: processor time`, value: run.cpuSeconds, unit: "s" },
      { label: `${label}: peak memory`, value: run.peakBytes / MB, unit: "MB" },
      { label: `${label}: a scan after ÷ before`, value: (await scanMs()) / before, unit: "×" },
    );
  }
  return figures;
}

/** Updates random rows at a steady rate, ten to a transaction. */
async function updateSteadily(client, rows, changes) {
  const started = performance.now();
  for (let done = 0; done < changes; done += CHANGES_PER_TRANSACTION) {
    await sleep(started + (1000 * done) / CHANGES_PER_SECOND - performance.now());
    const first = mix(done + Math.round(started));
    const step = Math.floor(rows / CHANGES_PER_TRANSACTION);
    const ids = Array.from(
      { length: CHANGES_PER_TRANSACTION },
      (_, i) => (first + i * step) % rows,
    );
    await client.query(`UPDATE events SET at = now(), score = score + 1 WHERE id IN (${ids})`);
  }
}

async function replicationLag(workspace) {
  const rows = workspace.scaled(ROWS, 1000);
  const changes = CHANGES_PER_SECOND * workspace.scaled(30, 5);
  const server = await startPostgres({ max_wal_size: "4GB", autovacuum: "off" });
  const client = new (await import("pg")).default.Client(server.url());
  try {
    await client.connect();
    await client.query(`
      CREATE TABLE events AS SELECT i::bigint AS id, now() AS at, (random() * 1e6)::int AS user_id,
        random() AS amount, 'web.view' AS kind, left(md5(i::text), 24) AS token, i % 2 = 0 AS paid,
        i % 100 AS score
      FROM generate_series(0, ${rows - 1}) i;
      ALTER TABLE events ADD PRIMARY KEY (id)`);
    const figures = [];
    for (const [name, { format }] of FORMATS) {
      const task = { url: server.url(), lake: workspace.scratch(), format, changes };
      const copy = await measure(workspace, "copyDatabase", task);
      let updating;
      const start = () => (updating = updateSteadily(client, rows, changes));
      const { lags } = (await measure(workspace, "followDatabase", task, start)).facts;
      await updating;
      const label = `${name}: replicating 5 million rows of PostgreSQL`;
      const lag = `${label}: lag at 1,000 changes a second`;
      figures.push(
        { label: `${label}: first copy`, value: copy.seconds, unit: "s" },
        { label: `${label}: first copy, peak memory`, value: copy.peakBytes / MB, unit: "MB" },
        { label: `${lag}, median`, value: median(lags), unit: "ms" },
        { label: `${lag}, worst`, value: Math.max(...lags), unit: "ms", atMost: 2000 },
      );
    }
    return figures;
  } finally {
    await client.end();
    await server.stop();
  }
}

export const replicationWorkloads = [
  { name: "keyed-writer", title: "Upserts and deletes through a writer", measure: keyedWriter },
  { name: "replication-lag", title: "Following PostgreSQL", measure: replicationLag },
].map((workload) => ({ group: "limits", ...workload }));
