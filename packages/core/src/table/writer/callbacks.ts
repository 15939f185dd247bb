/**
 * Runs a writer's callbacks so that one which calls the writer cannot deadlock it.
 *
 * The writer waits for its callbacks, and calls such as `flush` wait for the writer. So each call
 * that waits first asks whether it comes from inside a callback:
 *
 * - Inside `onCommit`, the commit is over, so the writer stops waiting for the callback and goes on.
 * - Inside `onInvalidRow`, the commit cannot go on until the callback ends, so the call is refused.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { VarveError } from "#errors";

interface Invocation {
  isRunning: boolean;
  /** Lets the writer go on without the callback. Absent where it cannot. */
  readonly release?: () => void;
}

export class WriterCallbacks {
  readonly #current = new AsyncLocalStorage<Invocation>();
  readonly #unfinished = new Set<Promise<void>>();
  #running = 0;

  /** Resolves when the callback ends, or as soon as it waits for the writer. */
  runAfterCommit(callback: () => unknown, onError: (error: unknown) => void): Promise<void> {
    return new Promise((release) => {
      const ended = this.#run({ isRunning: true, release }, callback)
        .catch(onError)
        .finally(() => {
          this.#unfinished.delete(ended);
          release();
        });
      this.#unfinished.add(ended);
    });
  }

  runDuringCommit(callback: () => unknown): Promise<void> {
    return this.#run({ isRunning: true }, callback);
  }

  /** Whether the caller is a callback that the commit under way is waiting for. */
  get blocksCommit(): boolean {
    const invocation = this.#caller();
    return invocation !== undefined && !invocation.release;
  }

  /** Runs `work`, which waits for a commit, unless the caller is what holds that commit up. */
  async waitingForCommit<T>(method: string, work: () => Promise<T>): Promise<T> {
    if (this.blocksCommit) {
      // A callback that returns no promise cannot be waiting, and has ended after this tick.
      await Promise.resolve();
    }
    if (this.blocksCommit) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `${method}() cannot be called from onInvalidRow, because it waits for the commit that is waiting for onInvalidRow. Use write() there.`,
      );
    }
    this.#caller()?.release?.();
    return work();
  }

  /** Waits for every `onCommit` to end, unless the caller is one of them. */
  async idle(): Promise<void> {
    if (!this.#caller()) await Promise.all(this.#unfinished);
  }

  #caller(): Invocation | undefined {
    const invocation = this.#current.getStore();
    return invocation?.isRunning ? invocation : undefined;
  }

  async #run(invocation: Invocation, callback: () => unknown): Promise<void> {
    this.#running++;
    try {
      const result = this.#current.run(invocation, callback) as PromiseLike<unknown> | undefined;
      if (typeof result?.then === "function") await result;
    } finally {
      invocation.isRunning = false;
      // Tracking slows every promise in the process, so it is on only while a callback runs.
      if (--this.#running === 0) this.#current.disable();
    }
  }
}
