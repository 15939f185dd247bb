/** A write's time beside a stream of small commits from another process, against its time alone. */
import { median } from "../harness/statistics.js";

const RUNS = 3;
const PAUSE_MS = 10;
const WITH_VECTORS = { properties: { "delta.enableDeletionVectors": "true" } };
const TABLES = [
  ["Delta", {}],
  ["Delta with deletion vectors", WITH_VECTORS],
  ["Iceberg", { format: "iceberg" }],
];

/** The facts of each run of `task`, on a new table each time. With no `stream` it runs alone. */
async function runs(workspace, { options, commits, stream, ...task }) {
  const rows = workspace.scaled(1_000_000, 1000);
  const all = [];
  while (all.length < RUNS) {
    const shared = { table: workspace.scratch(), rows, stopFile: workspace.scratch() };
    await workspace.run("varve", "evenIds", { ...shared, commits, options });
    const beside = stream ? [{ task: "writeStream", ...shared, stream, pauseMs: PAUSE_MS }] : [];
    all.push((await workspace.measure("varve", [{ ...shared, ...task }, ...beside])).facts);
  }
  return all;
}

const medianMs = (all) => median(all.map(({ ms }) => ms));

async function upsertBesideAppends(workspace) {
  const figures = [];
  for (const [name, options] of TABLES) {
    const task = { task: "smallUpsert", options, commits: 1 };
    const alone = medianMs(await runs(workspace, task));
    const beside = medianMs(await runs(workspace, { ...task, stream: "appends" }));
    const label = `${name}: a 50-key upsert into 1 million rows`;
    figures.push(
      { label: `${label}, alone`, value: alone, unit: "ms" },
      { label: `${label}, beside appends ÷ alone`, value: beside / alone, unit: "×", atMost: 2 },
    );
  }
  return figures;
}

async function optimizeBesideChanges(workspace) {
  const figures = [];
  for (const [name, options] of TABLES.slice(1)) {
    const task = { task: "contendedOptimize", options, commits: 50, zOrderBy: [] };
    const alone = medianMs(await runs(workspace, task));
    const beside = await runs(workspace, { ...task, stream: "changes" });
    const left = Math.max(...beside.map(({ filesContended }) => filesContended));
    const label = `${name}: optimize 50 files beside deletes and upserts`;
    figures.push(
      { label: `${label} ÷ alone`, value: medianMs(beside) / alone, unit: "×" },
      { label: `${label}: files left`, value: left, unit: "files", atMost: 0 },
    );
  }
  return figures;
}

export const contentionWorkloads = [
  {
    name: "contended-upsert",
    title: "A small upsert beside appends",
    measure: upsertBesideAppends,
  },
  {
    name: "contended-optimize",
    title: "Optimize beside deletes and upserts",
    measure: optimizeBesideChanges,
  },
].map((workload) => ({ group: "limits", ...workload }));
