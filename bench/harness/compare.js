import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { median } from "./statistics.js";

/**
 * Runs a workload on each side in turn. `workload.prepare(workspace, side)` gives its `tasks`, and
 * for a write the table that it `wrote`. On the first run the results must hold the same rows: what
 * each side read, or each side's table as the peer reads it. A read with `repeats` is also timed
 * that many more times in the same process.
 */
export async function compare(workload, workspace, { runs, sides }) {
  const samples = Object.fromEntries(sides.map((side) => [side, []]));
  const digests = [];
  for (let run = 0; run < runs; run++) {
    for (const side of run % 2 === 0 ? sides : sides.toReversed()) {
      const { tasks, wrote, requests } = await workload.prepare(workspace, side);
      const exportTo = run === 0 && sides.length > 1 ? workspace.scratch() : undefined;
      const repeats = workload.repeats ?? 0;
      const exporting = wrote ? tasks : tasks.map((task) => ({ ...task, exportTo, repeats }));
      const sample = await workspace.measure(side, exporting, requests?.reset);
      const fileBytes = workload.sizeTarget && sizeOfDataFiles(wrote.table);
      samples[side].push({ ...sample, fileBytes, requests: requests?.count() });
      if (exportTo) {
        if (wrote) await workspace.run("peer", "scan", { ...wrote, exportTo });
        digests.push((await workspace.run("varve", "digestFile", { path: exportTo })).facts.digest);
      }
      workspace.clearScratch();
    }
    if (new Set(digests).size > 1) throw new Error(`The results differ: ${digests.join(" and ")}.`);
  }
  const [varve, peer] = ["varve", "peer"].map((side) => samples[side] && summarize(samples[side]));
  return { varve, peer, ratio: peer && varve.seconds / peer.seconds, result: digests[0] };
}

function sizeOfDataFiles(table) {
  const names = readdirSync(table, { recursive: true }).filter((name) => name.endsWith(".parquet"));
  return names.reduce((sum, name) => sum + statSync(join(table, name)).size, 0);
}

function summarize(samples) {
  const of = (name) => samples.map((sample) => sample[name]);
  const repeated = samples.flatMap(({ facts }) => facts.repeatSeconds);
  return {
    seconds: median(of("seconds")),
    repeatSeconds: repeated.length > 0 ? median(repeated) : undefined,
    cpuSeconds: median(of("cpuSeconds")),
    peakBytes: Math.max(...of("peakBytes")),
    fileBytes: samples[0].fileBytes,
    requests: samples[0].requests && median(of("requests")),
    allSeconds: of("seconds"),
  };
}
