import { rmSync } from "node:fs";
import { EVENT_ROWS, MB } from "./sizes.js";

const MEMORY_LIMIT = 256 * MB;
const WIDE_WRITES = {
  csv: "append from CSV",
  jsonl: "append from JSON Lines",
  arrow: "append from Arrow",
  objects: "append row objects",
  writer: "write through the writer",
};
/** These follow one another on the table of the last write. */
const WIDE_OTHERS = {
  compact: "compact",
  scan: "scan",
  sort: "scan in order",
  upsert: "upsert every row",
  update: "update half",
  zOrder: "Z-order",
};
const BULK_STEPS = {
  arrow: "Append 5 million rows from Arrow",
  objects: "Append 500,000 row objects",
  scan: "Scan as Arrow",
  rows: "Scan 1 million row objects",
  sort: "Scan in order",
  upsert: "Upsert 1 million rows",
  sequenced: "Upsert 1 million rows with `sequenceBy`",
  update: "Update a third",
  delete: "Delete a tenth",
  zOrder: "Z-order",
};

async function wideRows(workspace) {
  const shape = { rows: workspace.scaled(12_000), width: 48_000, memoryLimit: MEMORY_LIMIT };
  const figures = [];
  let table;
  for (const [step, action] of Object.entries({ ...WIDE_WRITES, ...WIDE_OTHERS })) {
    const isNew = step in WIDE_WRITES;
    if (isNew && table) rmSync(table, { recursive: true });
    if (isNew) table = workspace.scratch();
    const task = { task: "wideStep", table, step, isNew, ...shape };
    const { peakBytes } = await workspace.measure("varve", [task]);
    const label = `12,000 rows of 48 kB, \`memoryLimit\` 256 MB, ${action}: peak memory`;
    figures.push({ label, value: peakBytes / MB, unit: "MB", atMost: (2 * MEMORY_LIMIT) / MB });
  }
  return figures;
}

async function eventLoop(workspace) {
  const shape = { table: workspace.scratch(), rows: workspace.scaled(EVENT_ROWS) };
  const figures = [];
  for (const [step, action] of Object.entries(BULK_STEPS)) {
    const task = { task: "longestTurn", step, isNew: figures.length === 0, ...shape };
    const { facts } = await workspace.measure("varve", [task]);
    const label = `${action}: longest hold of the event loop`;
    figures.push({ label, value: facts.longestMs, unit: "ms", atMost: 50 });
  }
  return figures;
}

export const boundWorkloads = [
  { name: "wide-rows", title: "Rows of 48 kB in 256 MB", measure: wideRows },
  { name: "event-loop", title: "How long bulk work holds the event loop", measure: eventLoop },
].map((workload) => ({ group: "limits", ...workload }));
