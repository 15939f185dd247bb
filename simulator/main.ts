import { Violation } from "./model.js";
import { Simulation } from "./simulation.js";
import { TABLE_KINDS } from "./table-kinds.js";
import { configure } from "./varve.js";
import { warmUp } from "./warm-up.js";
import { runWorkload } from "./workload.js";
import type { Counts } from "./world/trace.js";

export interface Options {
  readonly firstSeed: number;
  /** The run ends at whichever of these limits comes first. */
  readonly seeds: number;
  readonly faults: number;
  /** By default the seeds take turns at the kinds. */
  readonly kind?: string;
  readonly trace?: boolean;
  readonly digests?: boolean;
  readonly keepGoing?: boolean;
  /** The command that repeats a run, without its seed and kind. */
  readonly command: string;
}

/** Runs the seeds, prints what happened, and resolves to whether all of them passed. */
export async function simulate(options: Options): Promise<boolean> {
  const kinds = Object.keys(TABLE_KINDS);
  if (options.kind !== undefined && !kinds.includes(options.kind)) {
    console.error(`--kind takes one of ${kinds.join(", ")}.`);
    return false;
  }
  configure({ workers: 0, memoryLimit: 2 ** 30 });
  await warmUp();
  // Injected errors are many, and a stack is slow to take.
  if (!options.trace) Error.stackTraceLimit = 0;
  const counts: Counts = { seeds: {}, faults: {}, writes: {} };
  let simulation: Simulation;
  // Node turns an unhandled rejection into an uncaught exception too.
  process.on("uncaughtException", (error) => simulation.scheduler.fail(error));

  let isInterrupted = false;
  process.once("SIGINT", () => (isInterrupted = true));

  let hasFailed = false;
  for (let seed = options.firstSeed; seed < options.firstSeed + options.seeds; seed++) {
    if (isInterrupted || total(counts.faults) >= options.faults) break;
    const kind = options.kind ?? kinds[seed % kinds.length];
    simulation = new Simulation(TABLE_KINDS[kind], seed, counts, options.trace ?? false);
    simulation.trace.count("seeds", kind);
    try {
      await simulation.scheduler.run(() => runWorkload(simulation));
    } catch (error) {
      hasFailed = true;
      const isBrief = error instanceof Violation && !options.trace;
      console.log(`Seed ${seed} failed on ${kind}:`, isBrief ? error.message : error);
      console.log(`  Replay it with: ${options.command} --seed ${seed} --kind ${kind} --trace`);
    }
    if (options.digests) console.log(`Seed ${seed} has the digest ${simulation.trace.digest}`);
    if (hasFailed && !options.keepGoing) break;
  }
  printCounts(counts);
  return !hasFailed && !isInterrupted;
}

function total(counts: Record<string, number>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

function printCounts(counts: Counts): void {
  for (const [group, byName] of Object.entries(counts)) {
    const parts = Object.entries(byName).sort(([, a], [, b]) => b - a);
    const sum = ["seeds", "faults", "writes"].includes(group) ? `${total(byName)} ` : "";
    console.log(`${sum}${group}: ${parts.map(([name, count]) => `${count} ${name}`).join(", ")}`);
  }
  const { user, system } = process.cpuUsage();
  console.log(`CPU time: ${((user + system) / 1e6).toFixed(1)} s`);
}
