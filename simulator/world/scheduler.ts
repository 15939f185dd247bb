/**
 * Virtual time. Every timer and every reply from storage is an event that belongs to one simulated
 * process. The scheduler runs one event, lets Node finish all the promises that it sets off, and
 * only then takes the next. So whatever code is running belongs to the owner of the last event,
 * which is how each process gets a clock of its own, and can be paused or killed.
 */
const realSetImmediate = globalThis.setImmediate;

/** Node empties its promise queues between immediates, so many fit in one turn of its loop. */
const EVENTS_PER_TURN = 200;
/** Far more than any run needs, so only a livelock gets there. */
const MAX_EVENTS = 200_000;

export class Process {
  /** How far this process's wall clock is ahead of true time. */
  skewMs = 0;
  pausedUntil = 0;
  isDead = false;
  onCrash?: () => void;

  constructor(readonly name: string) {}

  crash(): void {
    this.isDead = true;
    this.onCrash?.();
  }
}

export interface ScheduledEvent {
  time: number;
  readonly owner: Process;
  readonly run: () => void;
  isCancelled?: boolean;
}

export class Scheduler {
  /** Owns what happens outside every client, such as a request taking effect. It never fails. */
  readonly system = new Process("system");
  current = this.system;
  /** True time, in milliseconds since the run began. */
  now = 0;
  /** The latest event comes first, so that taking the next one is cheap. */
  readonly #events: ScheduledEvent[] = [];
  #failure: { error: unknown } | undefined;

  after(delayMs: number, owner: Process, run: () => void): ScheduledEvent {
    return this.#insert({ time: this.now + delayMs, owner, run });
  }

  /** The code that awaits this goes on as `owner`. */
  sleep(delayMs: number, owner = this.current): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, owner, resolve));
  }

  /** Ends the run, whatever the code that is running does with errors. */
  fail(error: unknown): void {
    this.#failure ??= { error };
  }

  /** Runs events until `main` has finished, or rejects with the first failure. */
  async run(main: () => Promise<void>): Promise<void> {
    let isFinished = false;
    let events = 0;
    const isOver = () => isFinished || this.#failure !== undefined;
    const step = () => {
      if (isOver()) return;
      if (++events > MAX_EVENTS) this.fail(new Error("The run makes no progress."));
      else this.#runNext();
    };
    main().then(
      () => (isFinished = true),
      (error: unknown) => this.fail(error),
    );
    while (!isOver()) {
      for (let queued = 0; queued < EVENTS_PER_TURN; queued++) realSetImmediate(step);
      await new Promise((resolve) => realSetImmediate(resolve));
    }
    if (this.#failure) throw this.#failure.error;
  }

  #runNext(): void {
    for (let event; (event = this.#events.pop());) {
      const { owner } = event;
      if (event.isCancelled || owner.isDead) continue;
      if (owner.pausedUntil > event.time) {
        event.time = owner.pausedUntil;
        this.#insert(event);
        continue;
      }
      this.now = event.time;
      this.current = owner;
      return event.run();
    }
    this.fail(new Error("A call hangs, or waits for something outside virtual time."));
  }

  #insert(event: ScheduledEvent): ScheduledEvent {
    const events = this.#events;
    events.splice(events.findLastIndex(({ time }) => time > event.time) + 1, 0, event);
    return event;
  }
}
