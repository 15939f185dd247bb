import { setTimeout } from "node:timers/promises";
import { VarveError } from "#errors";
import { MemoryStore, type ObjectStore } from "#storage";
import { type Call, type CallPattern, matches, WrappedStore } from "./wrapped-store.js";

/** `fail-after` lets the call take effect and then loses its reply. */
export type Fault = "fail-before" | "fail-after" | "delay";

/** Which of the matching calls, counted from now: the `nth` (default 1), and `times` in all (default 1). */
export interface Occurrence {
  nth?: number;
  times?: number;
}

type Action = (call: Call) => unknown;
type Moment = "before" | "after";

interface Hook {
  moment: Moment;
  pattern: CallPattern;
  action: Action;
  skip: number;
  times: number;
}

const MAX_DELAY_MS = 5;

/**
 * Injects faults and forces interleavings.
 *
 *     store.inject("fail-after", "putIfAbsent");          // the next commit's reply is lost
 *     store.inject("fail-before", {}, { nth: 7 });        // the 7th call of any kind fails
 *     store.injectRandomly({ seed: 1, rate: 0.1 });
 *     store.before("putIfAbsent", () => competitor.append(rows));
 *     const gate = store.pause("delete"); ...; await gate.reached; ...; gate.resume();
 */
export class FaultyStore extends WrappedStore {
  callCount = 0;
  readonly injected: { fault: Fault; call: Call }[] = [];
  #hooks: Hook[] = [];
  #random = seededRandom(0);
  #pickFault: (call: Call) => Fault | undefined = () => undefined;

  constructor(inner: ObjectStore = new MemoryStore()) {
    super(inner);
  }

  /** Awaits `action` before a matching call reaches the store. If it throws, so does the call. */
  before(pattern: CallPattern, action: Action, occurrence?: Occurrence): void {
    this.#hook("before", pattern, action, occurrence);
  }

  /** Awaits `action` after a matching call has taken effect, before its caller learns of that. */
  after(pattern: CallPattern, action: Action, occurrence?: Occurrence): void {
    this.#hook("after", pattern, action, occurrence);
  }

  /** Holds a matching call until `resume()`. */
  pause(pattern: CallPattern, { moment = "before", nth }: { moment?: Moment; nth?: number } = {}) {
    let resume!: () => void;
    const resumed = new Promise<void>((resolve) => (resume = resolve));
    const reached = new Promise<Call>((resolve) => {
      const hold = (call: Call) => {
        resolve(call);
        return resumed;
      };
      this.#hook(moment, pattern, hold, { nth });
    });
    return { reached, resume };
  }

  inject(fault: Fault, pattern: CallPattern = {}, occurrence?: Occurrence): void {
    this.#hook(momentOf(fault), pattern, (call) => this.#suffer(fault, call), occurrence);
  }

  /** Gives each matching call a fault with probability `rate`. One seed gives one sequence. */
  injectRandomly(plan: { seed: number; rate: number; faults?: Fault[]; only?: CallPattern }): void {
    const { rate, faults = ["fail-before", "fail-after", "delay"], only = {} } = plan;
    const random = seededRandom(plan.seed);
    this.#random = seededRandom(plan.seed + 1);
    this.#pickFault = (call) =>
      matches(only, call) && random() < rate
        ? faults[Math.floor(random() * faults.length)]
        : undefined;
  }

  /** Removes every fault and hook. */
  heal(): void {
    this.#hooks = [];
    this.#pickFault = () => undefined;
  }

  protected async around<T>(call: Call, proceed: () => Promise<T>): Promise<T> {
    this.callCount++;
    // Chosen before any waiting, so that the choice follows the order of the calls alone.
    const due = this.#hooks.filter(
      (hook) => matches(hook.pattern, call) && hook.skip-- <= 0 && hook.times-- > 0,
    );
    const fault = this.#pickFault(call);
    const reach = async (moment: Moment) => {
      for (const hook of due) if (hook.moment === moment) await hook.action(call);
      if (fault && momentOf(fault) === moment) await this.#suffer(fault, call);
    };
    await reach("before");
    const result = await proceed();
    await reach("after");
    return result;
  }

  #hook(moment: Moment, pattern: CallPattern, action: Action, occurrence: Occurrence = {}): void {
    const { nth = 1, times = 1 } = occurrence;
    this.#hooks.push({ moment, pattern, action, skip: nth - 1, times });
  }

  async #suffer(fault: Fault, call: Call): Promise<void> {
    this.injected.push({ fault, call });
    if (fault === "delay") return setTimeout(this.#random() * MAX_DELAY_MS);
    throw new VarveError("STORAGE_UNAVAILABLE", `Injected ${fault}: ${call.method} ${call.path}`);
  }
}

function momentOf(fault: Fault): Moment {
  return fault === "fail-after" ? "after" : "before";
}

/** Numbers in [0, 1), from a Weyl sequence put through an integer hash. */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}
