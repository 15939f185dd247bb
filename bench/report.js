// Writes the tables and the chart of docs/internals/performance.md from a results file.
// Usage: node bench/report.js [RESULTS]
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format } from "prettier";
import { ratioChart } from "./report/chart.js";
import { sections } from "./report/sections.js";

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const PAGE = inProject("docs/internals/performance.md");

const report = JSON.parse(readFileSync(process.argv[2] ?? inProject("bench/results.json"), "utf8"));
const unfit = report.results.find(({ scale, peer, figures }) => scale !== 1 || !(peer ?? figures));
if (unfit) {
  console.error(`${unfit.name} was run with --scale or --no-peers. Run it again without.`);
  process.exit(1);
}

const parts = sections(report);
const page = readFileSync(PAGE, "utf8").replace(
  /<!-- (\w+) -->.*?<!-- end -->/gs,
  (_, name) => `<!-- ${name} -->\n\n${parts[name]}\n\n<!-- end -->`,
);
writeFileSync(PAGE, await format(page, { filepath: PAGE }));
writeFileSync(
  inProject("docs/internals/performance.svg"),
  ratioChart(report.results.filter(({ target }) => target)),
);
