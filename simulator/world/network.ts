/** Carries each request to storage or the catalog and its reply back, and injects every fault. */
import type { Random } from "./random.js";
import type { Process, Scheduler } from "./scheduler.js";
import type { Trace } from "./trace.js";

const MINUTE_MS = 60_000;
/** Varve assumes clocks that agree to within 20 minutes. */
const MAX_SKEW_MS = 9 * MINUTE_MS;
/** Longer than a lease stands, and shorter than the hour by which files outlive their commit's limit. */
const LONG_PAUSE_MS = 40 * MINUTE_MS;
const ABORT_CHANCE = 0.08;
const OUTAGE_CHANCE = 0.3;
const MAX_OUTAGE_REQUESTS = 40;

/** Each fault, with its usual weight. */
const FAULTS = {
  /** The request fails and has no effect. */
  "error before": 1.5,
  /** The request takes effect, and then fails. */
  "lost reply": 1.5,
  /** The request fails, and takes effect some time after that. */
  "late effect": 1,
  /** The request takes effect, the reply is lost, and a layer below Varve sends it again. */
  resend: 24,
  "pause before": 16,
  "pause after": 16,
  "crash before": 0.15,
  "crash after": 0.15,
  "clock jump": 8,
};
export type Fault = keyof typeof FAULTS;

/** A request that commits is where a fault does most harm, so it gets more, and harsher ones. */
const COMMIT_FAULTS: Partial<Record<Fault, number>> = {
  "error before": 12,
  "lost reply": 24,
  "late effect": 16,
  "crash before": 2,
  "crash after": 3,
};

export interface Request<Reply> {
  /** For the trace. */
  readonly name: string;
  readonly isCommit?: boolean;
  /** Does what the request asks, at one instant. */
  apply(): Reply | Promise<Reply>;
  /** Gives or throws what the caller hears of a failure. */
  fail(mayHaveEffect: boolean): Reply;
}

export class Network {
  /** While this is false, requests only take time. */
  isFaulty = false;
  /** How many more requests of a process fail, after it was cut off in the middle of a commit. */
  readonly #outages = new Map<Process, number>();
  readonly #rate: number;
  readonly #commitRate: number;
  readonly #weights: Record<Fault, number>;
  readonly #commitWeights: Record<Fault, number>;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly trace: Trace,
  ) {
    this.#rate = random.pick([0.1, 0.45, 0.6, 0.7]);
    this.#commitRate = random.pick([0.3, 0.5, 0.7]);
    // Each run leans on other faults, as an even mix seldom gives several of a kind in a row.
    this.#weights = { ...FAULTS };
    this.#commitWeights = { ...FAULTS, ...COMMIT_FAULTS };
    for (const fault of Object.keys(FAULTS) as Fault[]) {
      const factor = random.pick([0.1, 1, 1, 2]);
      this.#weights[fault] *= factor;
      this.#commitWeights[fault] *= factor;
    }
  }

  async send<Reply>(request: Request<Reply>): Promise<Reply> {
    const { scheduler, random } = this;
    const sender = scheduler.current;
    // The checks run as the system, and so see storage as it is at one instant.
    if (sender === scheduler.system) return request.apply();
    const fault = this.#chooseFault(request, sender);
    if (fault) this.trace.count("faults", fault);
    if (fault && request.isCommit) this.trace.count("requests", "commits with a fault");
    this.trace.count("requests", "sent");
    this.trace.note(fault ? `${request.name} [${fault}]` : request.name);

    if (fault === "crash before") sender.crash();
    if (fault === "clock jump") sender.skewMs = (random.next() * 2 - 1) * MAX_SKEW_MS;
    if (fault === "pause before") await scheduler.sleep(this.#pause(sender), sender);
    if (fault === "late effect") void this.#deliver(request, sender, random.duration(20, 20_000));
    if (fault === "crash before" || fault === "error before" || fault === "late effect") {
      await scheduler.sleep(this.#latency(), sender);
      return request.fail(fault === "late effect");
    }

    let reply = await this.#deliver(request, sender, this.#latency());
    if (fault === "resend") {
      reply = await this.#deliver(
        request,
        sender,
        random.duration(10, request.isCommit ? 30_000 : 500),
      );
    }
    if (fault === "pause after") this.#pause(sender);
    if (fault === "crash after") sender.crash();
    await scheduler.sleep(this.#latency(), sender);
    return fault === "lost reply" ? request.fail(true) : reply;
  }

  /** Now and then, a signal that fires in the middle of the call that is given it. */
  maybeAbort(): AbortSignal | undefined {
    if (!this.isFaulty || !this.random.chance(ABORT_CHANCE)) return undefined;
    return AbortSignal.timeout(this.random.duration(20, 1000));
  }

  #chooseFault({ isCommit }: Request<unknown>, sender: Process): Fault | undefined {
    const { random } = this;
    if (!this.isFaulty || sender.isDead) return undefined;
    const outage = this.#outages.get(sender);
    if (outage) {
      this.#outages.set(sender, outage - 1);
      return "error before";
    }
    if (!random.chance(isCommit ? this.#commitRate : this.#rate)) return undefined;
    const fault = random.weighted(isCommit ? this.#commitWeights : this.#weights);
    const isUnanswered = isCommit && (fault === "lost reply" || fault === "late effect");
    if (isUnanswered && random.chance(OUTAGE_CHANCE)) {
      this.#outages.set(sender, random.below(MAX_OUTAGE_REQUESTS));
    }
    return fault;
  }

  async #deliver<Reply>(request: Request<Reply>, sender: Process, delayMs: number): Promise<Reply> {
    // A process that has just crashed runs on to its next wait, but nothing leaves it.
    await this.scheduler.sleep(delayMs, sender.isDead ? sender : this.scheduler.system);
    if (this.trace.isPrinted) this.trace.print(`applies ${sender.name}'s ${request.name}`);
    return request.apply();
  }

  #latency(): number {
    return 1 + this.random.next() * 9;
  }

  #pause(process: Process): number {
    const { random } = this;
    const mostMs = random.chance(0.02) ? LONG_PAUSE_MS : 1000;
    const pauseMs = random.duration(mostMs / 100, mostMs);
    process.pausedUntil = Math.max(process.pausedUntil, this.scheduler.now + pauseMs);
    return pauseMs;
  }
}
