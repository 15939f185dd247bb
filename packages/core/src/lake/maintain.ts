/**
 * Plans every table, and then runs the steps of the whole lake, the greatest gain first.
 *
 * A step can make another needless, as a compaction also rewrites manifests, and other writers go on
 * meanwhile. So each step is checked against the table again just before it runs. A step can also
 * leave new work, as a compaction leaves files that a short retention lets go at once. So the tables
 * that changed get a second round, without rewrites, after which a new run finds nothing to do.
 *
 * Each step is an ordinary commit or vacuum at the table's own settings, and as safe beside writers.
 */
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import { runTransaction, type Operation } from "../engine/run-transaction.js";
import { checkChoice, checkInteger, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { MAINTENANCE_ACTIONS, type MaintenanceAction, type Need } from "../table/advice.js";
import type { Table } from "../table/table.js";
import { bytesText, countOf } from "./amounts.js";
import { lakeError, type FoundTable, type LakeError } from "./find-tables.js";
import { inspect, previewVacuum, vacuumNeed } from "./needs.js";
import { survey, type Surveyed } from "./survey.js";

const REWRITES: readonly MaintenanceAction[] = ["compact", "cluster", "fold-deletes"];
const FOLLOW_UPS = ["merge-manifests", "checkpoint", "vacuum"] as const;
/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface MaintainOptions extends LongCallOptions {
  /** Only gives the plan. */
  dryRun?: boolean;
  /** Stops changing tables this long after the call began. What is left is `deferred`. */
  budgetMs?: number;
  /** The actions that it may take. By default, all. */
  only?: readonly MaintenanceAction[];
}

/** One action on one table. A table that could not be read has one failed step, with no action. */
export interface MaintenanceStep {
  table: string;
  action: MaintenanceAction | null;
  /** A step is `skipped` if it was no longer needed, or would harm another table. */
  status: "planned" | "done" | "skipped" | "deferred" | "failed";
  reason: string | null;
  /** An estimate for ranking: the bytes that each full read saves, or that vacuum frees. */
  gain: number;
  /** What it did, or why it was skipped. */
  outcome: string | null;
  error: LakeError | null;
}

export interface MaintainResult {
  /** How many tables were looked at. */
  tables: number;
  /** In the order in which they run, and then the tables that could not be read. */
  steps: MaintenanceStep[];
}

interface Task {
  readonly plan: Surveyed<unknown>;
  readonly step: MaintenanceStep & Need;
}

export function checkMaintainOptions(options: MaintainOptions): void {
  checkOptions("maintain", options, ["dryRun", "budgetMs", "only", "signal", "onProgress"]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  checkInteger("budgetMs", options.budgetMs, 0);
  if (options.only !== undefined && !Array.isArray(options.only)) {
    throw new VarveError("INVALID_ARGUMENT", "only must be an array of actions.");
  }
  for (const action of options.only ?? []) checkChoice("only", action, MAINTENANCE_ACTIONS);
}

/** `began` is when the call began, by `performance.now()`. */
export async function maintain(
  tables: readonly FoundTable[],
  options: MaintainOptions,
  began: number,
): Promise<MaintainResult> {
  const { dryRun, budgetMs = Infinity, only = MAINTENANCE_ACTIONS, signal } = options;
  const plans = await survey(
    tables,
    (table, { needs }) => needsOf(table, needs, only, signal),
    options,
  );
  const tasks = plans
    .flatMap((plan) => (plan.facts ?? []).map((need) => taskOf(plan, need)))
    .sort((a, b) => b.step.gain - a.step.gain);
  const unread = plans.flatMap(({ found, error }): MaintenanceStep[] => {
    const nothing = {
      action: null,
      status: "failed",
      reason: null,
      gain: 0,
      outcome: null,
    } as const;
    return error ? [{ table: found.name, ...nothing, error }] : [];
  });
  if (!dryRun) await new MaintenanceRun(tasks, began + budgetMs, options).run();
  const result = { tables: plans.length, steps: [...tasks.map(({ step }) => step), ...unread] };
  if (!signal?.aborted) return result;
  throw new VarveError("ABORTED", "Maintenance was stopped. What it had finished is kept.", {
    cause: signal.reason,
    details: { completed: result },
  });
}

async function needsOf(
  table: Table,
  needs: readonly Need[],
  only: readonly MaintenanceAction[],
  signal?: AbortSignal,
) {
  const vacuum = only.includes("vacuum") && vacuumNeed(await previewVacuum(table, signal));
  return [...needs, ...(vacuum ? [vacuum] : [])].filter(({ action }) => only.includes(action));
}

function taskOf(plan: Task["plan"], { action, reason, gain }: Need): Task {
  const { found, sharedWith } = plan;
  const isUnsafe = action === "vacuum" && sharedWith !== undefined;
  const status = isUnsafe ? "skipped" : "planned";
  const outcome = isUnsafe
    ? `Not vacuumed, because ${sharedWith} reads files in its folder.`
    : null;
  return { plan, step: { table: found.name, action, status, reason, gain, outcome, error: null } };
}

class MaintenanceRun {
  /** Fires at the end of the budget, and when the caller's signal does. */
  readonly #stop = new AbortController();
  readonly #failed = new Set<FoundTable>();

  constructor(
    /** The second round adds to these. */
    readonly tasks: Task[],
    readonly deadline: number,
    readonly options: MaintainOptions,
  ) {}

  async run(): Promise<void> {
    const { signal, only = MAINTENANCE_ACTIONS } = this.options;
    const stop = () => this.#stop.abort();
    const timer = setTimeout(
      stop,
      Math.min(Math.max(0, this.deadline - performance.now()), MAX_TIMER_MS),
    );
    signal?.addEventListener("abort", stop);
    try {
      for (const [index, task] of this.tasks.entries()) await this.#attempt(task, index);
      const changed = this.tasks.filter(({ step }) => step.status === "done");
      const tables = new Set(
        changed.filter(({ step }) => step.action !== "vacuum").map(({ plan }) => plan),
      );
      for (const plan of tables) {
        for (const action of FOLLOW_UPS.filter((each) => only.includes(each))) {
          const task = taskOf(plan, { action, reason: "", gain: 0 });
          const began = await this.#attempt(task, this.tasks.length - 1);
          if (began || task.step.status === "failed") this.tasks.push(task);
        }
      }
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
    }
  }

  /** Runs a step if the table still needs it, and records how it went. Tells whether it began. */
  async #attempt({ plan: { found }, step }: Task, index: number): Promise<boolean> {
    if (step.status === "skipped") return false;
    const { signal } = this.#stop;
    step.status = "deferred";
    if (this.options.signal?.aborted || performance.now() >= this.deadline) return false;
    // A table on which one step failed may be damaged, so nothing more is deleted from it.
    if (this.#failed.has(found)) return false;
    const total = this.tasks.length;
    const phase = `${index + 1}/${total} ${step.action} ${found.name}`;
    const onProgress: LongCallOptions["onProgress"] = (progress) =>
      this.options.onProgress?.({ ...progress, phase });
    let need: Need | undefined;
    try {
      throwIfAborted(signal);
      onProgress({ phase, unit: "files", done: 0 });
      const table = await found.open(signal);
      const { only = MAINTENANCE_ACTIONS } = this.options;
      const kind = REWRITES.includes(step.action) ? REWRITES : [step.action];
      const { needs } = await inspect(table, signal);
      [need] = await needsOf(
        table,
        needs,
        kind.filter((action) => only.includes(action)),
        signal,
      );
      if (!need) step.outcome = "It was no longer needed.";
      else {
        Object.assign(step, need);
        step.outcome = await perform(table, need.action, { signal, onProgress });
      }
      step.status = need ? "done" : "skipped";
    } catch (error) {
      if (signal.aborted && isVarveError(error, "ABORTED")) {
        if (error.details.completed) step.outcome = error.message;
      } else {
        step.status = "failed";
        step.error = lakeError(error);
        this.#failed.add(found);
      }
    }
    return need !== undefined;
  }
}

const MERGE_MANIFESTS: Operation = {
  name: "REWRITE MANIFESTS",
  parameters: {},
  async run(transaction) {
    transaction.dataChange = false;
    transaction.mergesManifests = true;
  },
};

/** Does the work, and says what it did. */
async function perform(
  table: Table,
  action: MaintenanceAction,
  options: LongCallOptions,
): Promise<string> {
  const { signal } = options;
  switch (action) {
    case "compact":
    case "cluster":
    case "fold-deletes": {
      const { filesRemoved, filesAdded, filesContended } = (await table.optimize(options)).metrics;
      const left = filesContended > 0 ? ` Left ${filesContended} that writers kept changing.` : "";
      return `Rewrote ${countOf(filesRemoved, "file")} as ${filesAdded}.${left}`;
    }
    case "merge-manifests": {
      const { version } = await runTransaction(table.context, MERGE_MANIFESTS, { signal });
      return `Merged the manifests in version ${version}.`;
    }
    case "checkpoint":
      return `Wrote a checkpoint of version ${(await table.checkpoint({ signal })).version}.`;
    case "vacuum": {
      const done = await table.vacuum(options);
      const files = countOf(done.filesDeleted + done.logFilesDeleted, "file");
      const bytes = bytesText(done.bytesDeleted + done.logBytesDeleted);
      return `Deleted ${files} (${bytes}), and expired ${countOf(done.versionsExpired, "version")}.`;
    }
  }
}
