import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Table } from "varve";
import { MB } from "./sizes.js";

const [USAGE, CLI] = ["../tasks/report-usage.cjs", "../../dist/cli/src/main.js"].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);
const BUILT_AT_ONCE = 8;

/**
 * Half of the tables are Delta and half Iceberg. Each has 5 to 25 appends, and one in fifty has 150.
 * A third are partitioned, and a fifth have a delete.
 */
async function buildTable(root, index) {
  const table = await Table.create(join(root, `team-${index % 20}`, `table-${index}`), {
    schema: "id long, region string, amount double",
    format: index % 2 === 0 ? "delta" : "iceberg",
    partitionBy: index % 3 === 0 ? ["region"] : [],
  });
  const appends = index % 100 < 2 ? 150 : 5 + (index % 21);
  for (let commit = 0; commit < appends; commit++) {
    const row = (_, id) => ({ id: 100 * commit + id, region: `r${id % 3}`, amount: id / 4 });
    await table.append(Array.from({ length: 100 }, row));
  }
  if (index % 5 === 0) await table.delete({ where: "id < 40" });
}

/** A whole process of the CLI. Its last line is what it used. */
function run(args) {
  const started = performance.now();
  const output = execFileSync(process.execPath, ["-r", USAGE, CLI, ...args, "--format", "jsonl"], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  const seconds = (performance.now() - started) / 1000;
  const lines = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { seconds, ...lines.pop(), lines };
}

export const lakeWorkload = {
  name: "lake",
  group: "limits",
  title: "List, report on and plan for 1,000 tables",
  async measure(workspace) {
    const count = workspace.scaled(1000, 10);
    const root = workspace.scratch();
    let next = 0;
    const builder = async () => {
      while (next < count) await buildTable(root, next++);
    };
    await Promise.all(Array.from({ length: BUILT_AT_ONCE }, builder));

    const runs = {
      tables: run(["tables", root]),
      report: run(["report", root, "--output", `${workspace.scratch()}.html`]),
      "maintain --dry-run": run(["maintain", root, "--dry-run"]),
    };
    assert.equal(runs.tables.lines.length, count);
    assert.equal(runs.report.lines[0].tables, count);
    const planned = new Set(runs["maintain --dry-run"].lines.map(({ table }) => table));
    assert.equal(planned.size, runs.report.lines[0].needMaintenance);
    return Object.entries(runs).flatMap(([command, { seconds, peakBytes }]) => {
      const label = `\`varve ${command}\` on 1,000 tables`;
      return [
        { label: `${label}: time`, value: seconds, unit: "s", atMost: 60 },
        { label: `${label}: peak memory`, value: peakBytes / MB, unit: "MB", atMost: 500 },
      ];
    });
  },
};
