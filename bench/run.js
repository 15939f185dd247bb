import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { InvalidArgumentError, program } from "commander";
import { compare } from "./harness/compare.js";
import { stopAzurite } from "./harness/counted-azurite.js";
import { describeEnvironment } from "./harness/environment.js";
import { Workspace } from "./harness/workspace.js";
import { describeResult } from "./report/format.js";
import { azureWorkloads } from "./workloads/azure.js";
import { boundWorkloads } from "./workloads/bounds.js";
import { contentionWorkloads } from "./workloads/contention.js";
import { deltaWorkloads } from "./workloads/delta.js";
import { icebergWorkloads } from "./workloads/iceberg.js";
import { lakeWorkload } from "./workloads/lake.js";
import { limitWorkloads } from "./workloads/limits.js";
import { lookUpWorkload } from "./workloads/look-up.js";
import { backupWorkloads } from "./workloads/backup.js";
import { replicationWorkloads } from "./workloads/replication.js";
import { orcWorkloads } from "./workloads/orc.js";
import { sqlWorkloads } from "./workloads/sql.js";
import { tpchWorkloads } from "./workloads/tpch.js";

const WORKLOADS = [
  ...deltaWorkloads,
  ...icebergWorkloads,
  ...limitWorkloads,
  ...boundWorkloads,
  lookUpWorkload,
  lakeWorkload,
  ...contentionWorkloads,
  ...replicationWorkloads,
  ...backupWorkloads,
  ...orcWorkloads,
  ...sqlWorkloads,
  ...tpchWorkloads,
  ...azureWorkloads,
];
/** Beside the project and not in the system's temporary folder, which may be held in memory. */
const SCRATCH = fileURLToPath(new URL("../.scratch", import.meta.url));

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

const listing = WORKLOADS.map((w) => `  ${w.name.padEnd(23)}${w.group.padEnd(9)}${w.title}`);
program
  .name("npm run bench --")
  .argument("[names...]", "workloads or groups; all of them by default")
  .option("--runs <count>", "runs of each side of a comparison", positive, 3)
  .option("--scale <factor>", "multiplies every size", positive, 1)
  .option("--no-peers", "run only Varve's side")
  .option("--out <file>", "add the results to this file", join(SCRATCH, "bench-results.json"))
  .option("--dir <folder>", "work there, and keep the inputs for the next run")
  .option("--profile <folder>", "write CPU profiles of Varve's timed processes there")
  .addHelpText("after", `\nWorkloads:\n${listing.join("\n")}`)
  .parse();

const options = program.opts();
const isNamed = ({ name, group }, names) => names.includes(name) || names.includes(group);
const unknown = program.args.find((arg) => !WORKLOADS.some((each) => isNamed(each, [arg])));
if (unknown) program.error(`There is no workload ${unknown}. --help lists them.`);
const chosen = WORKLOADS.filter((each) => program.args.length === 0 || isNamed(each, program.args));

const withPeers = options.peers && chosen.some(({ prepare }) => prepare);
const environment = await describeEnvironment({ withPeers });
mkdirSync(SCRATCH, { recursive: true });
const root = resolve(options.dir ?? mkdtempSync(join(SCRATCH, "bench-")));
const workspace = new Workspace(root, options);
try {
  for (const workload of chosen) await runAndRecord(workload);
} finally {
  await stopAzurite();
  if (!options.dir) rmSync(root, { recursive: true });
}

async function runAndRecord(workload) {
  const { name, group, title, peerName, maxRuns = Infinity } = workload;
  const { target, repeatTarget, sizeTarget } = workload;
  const targets = { target, repeatTarget, sizeTarget };
  const runs = workload.measure ? 1 : Math.min(options.runs, maxRuns);
  const sides = withPeers ? ["varve", "peer"] : ["varve"];
  console.log(`${name}: ${title}`);
  try {
    const outcome = workload.measure
      ? { figures: await workload.measure(workspace) }
      : await compare(workload, workspace, { runs, sides });
    const result = {
      name,
      group,
      title,
      ...targets,
      peerName,
      runs,
      scale: options.scale,
      ...outcome,
    };
    for (const line of describeResult(result)) console.log(`  ${line}`);
    record(result);
  } catch (error) {
    console.error(`  FAILED: ${error.message}`);
    process.exitCode = 1;
  }
  workspace.clearScratch();
}

/** Replaces the workload's earlier result, and keeps the others. */
function record(result) {
  const earlier = existsSync(options.out) ? JSON.parse(readFileSync(options.out)) : { results: [] };
  const byName = new Map([...earlier.results, result].map((each) => [each.name, each]));
  const results = WORKLOADS.flatMap(({ name }) => byName.get(name) ?? []);
  const versions = { ...earlier.versions, ...environment.versions };
  mkdirSync(dirname(options.out), { recursive: true });
  writeFileSync(options.out, `${JSON.stringify({ ...environment, versions, results }, null, 2)}\n`);
}
