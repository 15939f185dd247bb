import { isVarveError } from "#errors";
import { backOff } from "../../runtime/sleep.js";
import type { ConsumerOptions } from "./options.js";

const RETRY_FOR_MS = 5 * 60_000;
const BACK_OFF = { firstMs: 50, maxMs: 10_000 };

/** Waits out a run of transient failures. */
export class Retries {
  #failures = 0;
  #since = 0;

  constructor(readonly options: Pick<ConsumerOptions, "retryForMs" | "onRetry" | "signal">) {}

  succeeded(): void {
    this.#failures = 0;
  }

  /** Resolves when it is time to try again, and otherwise throws `error`. */
  async after(error: unknown): Promise<void> {
    const { retryForMs = RETRY_FOR_MS, onRetry, signal } = this.options;
    if (this.#failures === 0) this.#since = Date.now();
    // A write that carries a position is safe to repeat even when its outcome is unknown.
    const transient =
      isVarveError(error) && (error.retryable || error.code === "COMMIT_OUTCOME_UNKNOWN");
    if (!transient || Date.now() - this.#since >= retryForMs) throw error;
    onRetry?.(error);
    await backOff(this.#failures++, BACK_OFF, signal);
  }
}

export async function retrying<T>(options: Retries["options"], work: () => Promise<T>): Promise<T> {
  for (const retries = new Retries(options); ;) {
    try {
      return await work();
    } catch (error) {
      await retries.after(error);
    }
  }
}
