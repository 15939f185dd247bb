import { throwIfAborted } from "#errors";

/** Runs tasks one after another. */
export class Mutex {
  #last: Promise<unknown> = Promise.resolve();

  /** An abort ends the wait for the lock at once. */
  runExclusive<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const before = this.#last;
    const result = settledOrAborted(before, signal).then(() => {
      throwIfAborted(signal);
      return task();
    });
    this.#last = Promise.allSettled([before, result]).then(() => undefined);
    return result;
  }
}

function settledOrAborted(promise: Promise<unknown>, signal?: AbortSignal): Promise<unknown> {
  if (!signal) return promise;
  return new Promise<void>((resolve) => {
    const done = () => {
      signal.removeEventListener("abort", done);
      resolve();
    };
    signal.addEventListener("abort", done);
    if (signal.aborted) done();
    else void promise.then(done);
  });
}

/** A value that is loaded once. A failed or aborted load is tried again by the next caller. */
export class Lazy<T> {
  readonly #mutex = new Mutex();
  readonly #load: (signal?: AbortSignal) => Promise<T>;
  #value: T | undefined;

  constructor(load: (signal?: AbortSignal) => Promise<T>) {
    this.#load = load;
  }

  get(signal?: AbortSignal): Promise<T> {
    return this.#mutex.runExclusive(signal, async () => (this.#value ??= await this.#load(signal)));
  }
}
