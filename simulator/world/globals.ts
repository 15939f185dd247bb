/** Replaces Node's clocks, timers, random numbers and `fetch`, for the rest of the process's life. */
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import type { Random } from "./random.js";
import type { ScheduledEvent, Scheduler } from "./scheduler.js";

const START_OF_TIME = Date.UTC(2030, 0, 1);

export interface Environment {
  readonly scheduler: Scheduler;
  readonly random: Random;
  fetch(url: string, request: RequestInit): Promise<unknown>;
}

let environment: Environment;

class Timer {
  #event!: ScheduledEvent;

  constructor(callback: () => void, delayMs: number, repeats = false) {
    const { scheduler } = environment;
    const start = () => {
      // As in Node, no timer fires in under a millisecond.
      this.#event = scheduler.after(Math.max(1, delayMs), scheduler.current, () => {
        if (repeats) start();
        callback();
      });
    };
    start();
  }

  cancel(): void {
    this.#event.isCancelled = true;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

function sleep(delayMs = 0, value?: unknown, { signal }: { signal?: AbortSignal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort, { once: true });
    new Timer(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    }, delayMs);
  });
}

function timeoutSignal(delayMs: number): AbortSignal {
  const controller = new AbortController();
  new Timer(() => controller.abort("timeout"), delayMs);
  return controller.signal;
}

/** From here on, time and chance come from `next`. */
export function enter(next: Environment): void {
  environment = next;
  const { scheduler, random } = next;
  const cancel = (timer?: Timer) => timer?.cancel();
  Object.assign(globalThis, {
    setTimeout: (callback: () => void, delayMs = 0) => new Timer(callback, delayMs),
    setInterval: (callback: () => void, delayMs: number) => new Timer(callback, delayMs, true),
    setImmediate: (callback: () => void) => new Timer(callback, 0),
    clearTimeout: cancel,
    clearInterval: cancel,
    clearImmediate: cancel,
    fetch: next.fetch,
  });
  Object.assign(timers, { setTimeout: sleep, setImmediate: (value: unknown) => sleep(0, value) });
  Object.assign(crypto, {
    randomUUID: () => random.uuid(),
    randomBytes: (length: number) => random.bytes(length),
  });
  Math.random = random.next;
  Date.now = () => Math.floor(START_OF_TIME + scheduler.now + scheduler.current.skewMs);
  performance.now = () => scheduler.now;
  AbortSignal.timeout = timeoutSignal;
  syncBuiltinESMExports();
}
