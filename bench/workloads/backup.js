import { MB } from "./sizes.js";

const ROWS = 5_000_000;

async function diffCopyErase(workspace) {
  const rows = workspace.scaled(ROWS, 1000);
  const measure = (task, parameters) => workspace.measure("varve", [{ task, ...parameters }]);
  const [table, target] = [workspace.scratch(), workspace.scratch()];
  await workspace.run("varve", "buildKeyedTable", { table, rows, options: {} });
  const { facts } = await measure("rewriteTable", { table });
  const figures = [];
  for (const [name, task, parameters] of [
    ["diff after a full rewrite", "diffTable", facts],
    ["first copy", "copyTable", { target, rowsCopied: rows }],
    ["copy with nothing new", "copyTable", { target, rowsCopied: 0 }],
    ["erase of one row", "eraseRow", {}],
  ]) {
    const { seconds, cpuSeconds, peakBytes } = await measure(task, { table, ...parameters });
    const label = `5 million rows: ${name}`;
    figures.push(
      { label, value: seconds, unit: "s" },
      { label: `${label}: processor time`, value: cpuSeconds, unit: "s" },
      { label: `${label}: peak memory`, value: peakBytes / MB, unit: "MB" },
    );
  }
  return figures;
}

export const backupWorkloads = [
  {
    group: "limits",
    name: "diff-copy-erase",
    title: "Diff, copy and erase",
    measure: diffCopyErase,
  },
];
