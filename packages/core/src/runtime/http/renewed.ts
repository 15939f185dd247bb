import { throwIfAborted } from "#errors";
import type { RequestOptions } from "#storage";

const MAX_MARGIN_MS = 5 * 60_000;

export interface Lease<T> {
  readonly value: T;
  /** Milliseconds since the epoch. Absent if it lasts, or if that is unknown. */
  readonly expiresAt?: number;
}

/** A value that is fetched when it is first needed, and again shortly before it expires. */
export class Renewed<T> {
  readonly #fetch: () => Promise<Lease<T>>;
  #held: { value: T; renewAt: number } | undefined;
  #pending: Promise<T> | undefined;

  constructor(fetch: () => Promise<Lease<T>>, first?: Lease<T>) {
    this.#fetch = fetch;
    if (first) this.#hold(first);
  }

  /** Callers that overlap share one fetch, so a signal ends only its own caller's wait. */
  async get({ signal }: RequestOptions = {}): Promise<T> {
    throwIfAborted(signal);
    if (this.#held && Date.now() < this.#held.renewAt) return this.#held.value;
    const pending = (this.#pending ??= this.#fetch()
      .then((lease) => this.#hold(lease))
      .finally(() => (this.#pending = undefined)));
    await new Promise<void>((resolve) => {
      const stop = () => resolve(signal?.removeEventListener("abort", stop));
      signal?.addEventListener("abort", stop);
      pending.then(stop, stop);
    });
    throwIfAborted(signal);
    return pending;
  }

  /** Forgets a value that was refused, unless another caller has replaced it already. */
  reject(value: T): void {
    if (this.#held?.value === value) this.#held = undefined;
  }

  #hold({ value, expiresAt = Infinity }: Lease<T>): T {
    const margin = Math.min(MAX_MARGIN_MS, (expiresAt - Date.now()) / 2);
    this.#held = { value, renewAt: expiresAt - margin };
    return value;
  }
}
