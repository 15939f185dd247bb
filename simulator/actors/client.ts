import { check, Violation, type Row, type Write } from "../model.js";
import type { Simulation } from "../simulation.js";
import { isVarveError, type ErrorCode, type RequestOptions, type Table } from "../varve.js";
import { Process } from "../world/scheduler.js";
import { INJECTED } from "../world/store.js";

/** One thing that a program does with its table. */
export type Step = (client: Client, table: Table<Row>) => Promise<void>;

/** Any call may fail with these while faults are injected. */
const USUAL_CODES: ErrorCode[] = [
  "STORAGE_UNAVAILABLE",
  "STORAGE_FAILED",
  "CATALOG_UNAVAILABLE",
  "COMMIT_CONFLICT",
  "COMMIT_OUTCOME_UNKNOWN",
  "ABORTED",
];

/** A program that keeps a table open, makes one call at a time, and is restarted after a crash. */
export class Client {
  #process: Process;
  #table: Table<Row> | undefined;

  constructor(
    readonly simulation: Simulation,
    readonly name: string,
  ) {
    this.#process = new Process(name);
  }

  /** Resolves once the step has ended, or the process has crashed in it. */
  run(step: Step, delayMs: number): Promise<void> {
    const { simulation } = this;
    if (this.#process.isDead) {
      this.#process = new Process(this.name);
      this.#table = undefined;
    }
    return new Promise((resolve) => {
      this.#process.onCrash = () => {
        if (simulation.writes.has(this.#process)) simulation.trace.count("writes", "crashed");
        resolve();
      };
      simulation.scheduler.after(delayMs, this.#process, () => {
        this.#openAndRun(step).then(resolve, (error: unknown) => simulation.scheduler.fail(error));
      });
    });
  }

  /** Makes a call that may commit, and checks what it reports against what landed. */
  async write(
    write: Write,
    call: (options: RequestOptions) => Promise<{ committed: boolean; version: number }>,
    ...expectedCodes: ErrorCode[]
  ): Promise<boolean> {
    const { model, trace, network } = this.simulation;
    const statesSince = model.watch();
    let result;
    try {
      result = await this.during(write, () => call({ signal: network.maybeAbort() }));
    } catch (error) {
      this.tolerate(error, ...expectedCodes);
      write.isRefused = !isVarveError(error, "COMMIT_OUTCOME_UNKNOWN");
      trace.count("writes", write.isRefused ? "refused" : "unknown");
      check(
        !write.isRefused || !model.holds(write.landedAt) || write.commitsOften,
        `${write.name} landed as version ${write.landedAt}, but was refused: ${error}`,
      );
      return false;
    }
    const { committed, version } = result;
    trace.note(`${write.name} ${committed ? "committed" : "skipped at"} version ${version}`);
    trace.count("writes", committed ? "acknowledged" : "skipped");
    if (committed) {
      const problem = `${write.name} was acknowledged as version ${version}, but`;
      check(write.landedAt !== undefined, `${problem} did not land.`);
      check(write.landedAt === version, `${problem} landed as version ${write.landedAt}.`);
    } else {
      const hadNoWork = write.maySkip && statesSince().some(write.maySkip);
      check(hadNoWork, `${write.name} was skipped, though it had rows to change.`);
    }
    return true;
  }

  /** Any commit that this process sends during `call` belongs to `write`. */
  async during<Result>(write: Write, call: () => Promise<Result>): Promise<Result> {
    const { writes, trace } = this.simulation;
    const process = this.#process;
    trace.note(`starts ${write.name}`);
    writes.set(process, write);
    try {
      return await call();
    } finally {
      writes.delete(process);
    }
  }

  /** Throws unless the faults or the other clients explain the error. */
  tolerate(error: unknown, ...expectedCodes: ErrorCode[]): void {
    if (error instanceof Violation) throw error;
    const { network, trace, hasShortVacuum } = this.simulation;
    const codes = [...expectedCodes];
    if (network.isFaulty) codes.push(...USUAL_CODES);
    if (network.isFaulty && hasShortVacuum) codes.push("FILE_NOT_FOUND", "VERSION_NOT_FOUND");
    const code = isVarveError(error) ? error.code : "other";
    trace.note(`fails with ${code}: ${(error as Error).message}`);
    trace.count("errors", code);
    if (isVarveError(error, ...codes) || String(error).includes(INJECTED)) return;
    throw new Violation(`${this.name} failed with ${code}: ${error}`, { cause: error });
  }

  async #openAndRun(step: Step): Promise<void> {
    try {
      await step(this, (this.#table ??= await this.simulation.open()));
    } catch (error) {
      this.tolerate(error);
    }
  }
}
