import { availableParallelism, tmpdir, totalmem } from "node:os";
import { resolve } from "node:path";
import { inspect } from "node:util";
import { VarveError } from "#errors";

/** Limits that hold for the whole process, across every table. */
export interface Settings {
  /** The bytes that buffers and work in flight should stay within. */
  readonly memoryLimit: number;
  /** How many row groups or files are worked on ahead. With 0, pages are compressed on the main thread. */
  readonly workers: number;
  /** Where sorts and merges that exceed `memoryLimit` spill. */
  readonly tempDir: string;
}

const MIB = 2 ** 20;
const LEAST_MEMORY = 16 * MIB;
const MOST_DEFAULT_MEMORY = 4096 * MIB;
const MEMORY_PER_WORKER = 256 * MIB;
const MOST_DEFAULT_WORKERS = 8;
const MOST_WORKERS = 256;

const RULES = new Map<string, { expected: string; accepts: (value: unknown) => boolean }>([
  [
    "memoryLimit",
    {
      expected: `a whole number of bytes, at least ${LEAST_MEMORY} (16 MiB)`,
      accepts: (value) => isIntegerBetween(value, LEAST_MEMORY, Infinity),
    },
  ],
  [
    "workers",
    {
      expected: `a whole number from 0 to ${MOST_WORKERS}`,
      accepts: (value) => isIntegerBetween(value, 0, MOST_WORKERS),
    },
  ],
  [
    "tempDir",
    {
      expected: "the path of a folder",
      accepts: (value) => typeof value === "string" && value !== "",
    },
  ],
]);

let chosen: Partial<Settings> = {};
let current: Settings | undefined;

/**
 * Changes the process-wide settings, for work that starts afterwards. A setting that is left out
 * keeps its value, and one that is given as `undefined` returns to its default.
 *
 * @throws INVALID_ARGUMENT if a setting is unknown or out of range. Nothing is changed then.
 *
 * @example
 * ```ts
 * configure({ memoryLimit: 512 * 2 ** 20, workers: 2 });
 * ```
 */
export function configure(changes: Partial<Settings>): void {
  for (const [name, value] of Object.entries(changes)) {
    const rule = RULES.get(name);
    if (!rule) {
      const known = [...RULES.keys()].join(", ");
      throw new VarveError("INVALID_ARGUMENT", `There is no setting "${name}". Use ${known}.`);
    }
    if (value !== undefined && !rule.accepts(value)) {
      const message = `The setting ${name} must be ${rule.expected}, not ${inspect(value)}.`;
      throw new VarveError("INVALID_ARGUMENT", message);
    }
  }
  chosen = { ...chosen, ...changes };
  current = undefined;
}

/**
 * Returns the process-wide settings that are in effect, with the defaults filled in.
 *
 * @example
 * ```ts
 * const { memoryLimit, workers, tempDir } = settings();
 * ```
 */
export function settings(): Settings {
  if (!current) {
    const memoryLimit = chosen.memoryLimit ?? defaultMemoryLimit();
    const workers = chosen.workers ?? defaultWorkers(memoryLimit);
    current = Object.freeze({ memoryLimit, workers, tempDir: resolve(chosen.tempDir ?? tmpdir()) });
  }
  return current;
}

/** The most bytes in a batch, unless it is a single row. A reader holds about eight times as many. */
export function batchLimit(): number {
  return Math.min(16 * MIB, settings().memoryLimit / 64);
}

/** Takes half of the container's or machine's memory, and leaves the rest to the application. */
function defaultMemoryLimit(): number {
  const available = Math.min(process.constrainedMemory() || Infinity, totalmem());
  return Math.max(LEAST_MEMORY, Math.min(Math.floor(available / 2), MOST_DEFAULT_MEMORY));
}

function defaultWorkers(memoryLimit: number): number {
  const affordable = Math.floor(memoryLimit / MEMORY_PER_WORKER);
  return Math.min(availableParallelism(), affordable, MOST_DEFAULT_WORKERS);
}

function isIntegerBetween(value: unknown, least: number, most: number): boolean {
  return Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most;
}
