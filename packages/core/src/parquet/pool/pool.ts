/**
 * The worker pool that encodes and decodes Parquet.
 *
 * Small jobs run on the calling thread, and so do the first few large ones, because starting a
 * worker costs more than it saves on a short read or write. Later jobs wait in one queue and go to
 * the least busy worker. Workers start on demand and end when they have been idle for a while.
 *
 * A job's typed arrays are copied into one buffer, which is transferred to the worker and comes back
 * for reuse. So the caller keeps its own arrays, a small view does not drag its whole buffer along,
 * and no fresh memory is touched, which costs several times what the copy does.
 */
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { messageOf, VarveError } from "#errors";
import { bytesOf } from "../../columns/arrow/values.js";
import { settings } from "../../runtime/settings.js";
import { allocateBytes } from "../bytes.js";
import { perform, type Jobs, type JobMessage, type Outcome, type PackedMessage } from "./jobs.js";

const MIB = 2 ** 20;
/** A job with fewer bytes than this takes less time than sending it to a worker would. */
const ALWAYS_INLINE = 64 * 1024;
/** An inline job of this many bytes or more first yields to the event loop. */
const YIELD_BEFORE = MIB;
/** A larger job always goes to a worker, because it would block the event loop for too long. */
const LARGEST_INLINE = 32 * MIB;
/** A second queued job keeps a worker busy while the main thread cannot hand out more. */
const TASKS_PER_WORKER = 2;

export interface RunningJob<Output> {
  /** Resolves once a thread has taken the job, and so the pool has room for another. */
  readonly accepted: Promise<void>;
  readonly result: Promise<Output>;
}

const waiting: (Task & { accept(): void })[] = [];
let workers: PooledWorker[] = [];
/**
 * How many more bytes may be processed inline before the pool starts. V8's compiler keeps a second
 * core busy at first, so with only two cores a worker speeds up only a long read.
 */
const inlineBudget = { encode: 4 * MIB, decode: (availableParallelism() > 2 ? 4 : 128) * MIB };
let inlineQueue = Promise.resolve();

/**
 * Runs a job inline or on a worker. `weight` is the approximate size of its columns in bytes.
 * `input` must not change until the job is accepted.
 */
export function runJob<Kind extends keyof Jobs>(
  kind: Kind,
  input: Jobs[Kind]["input"],
  weight: number,
): RunningJob<Jobs[Kind]["output"]> {
  const job = { kind, input };
  let accept!: () => void;
  const accepted = new Promise<void>((resolve) => (accept = resolve));
  const result = new Promise((resolve, reject) => {
    const runHere = () => {
      accept();
      resolve(perform(job).output);
    };
    if (!runsInline(kind, weight)) {
      waiting.push({ job, resolve, reject, accept });
      dispatch();
    } else if (weight < YIELD_BEFORE) runHere();
    else
      inlineQueue = inlineQueue
        .then(() => setImmediate())
        .then(runHere)
        .catch(reject);
  });
  return { accepted, result: result as Promise<Jobs[Kind]["output"]> };
}

function runsInline(kind: keyof Jobs, weight: number): boolean {
  if (weight < ALWAYS_INLINE || settings().workers === 0) return true;
  if (workers.length > 0 || weight > Math.min(inlineBudget[kind], LARGEST_INLINE)) return false;
  inlineBudget[kind] -= weight;
  return true;
}

function dispatch(): void {
  // Jobs that were already waiting when the setting fell to 0 still need a thread.
  const limit = Math.max(settings().workers, waiting.length > 0 ? 1 : 0);
  workers = workers.filter((worker) => !worker.ended);
  while (waiting.length > 0) {
    const [leastBusy] = workers.slice(0, limit).sort((a, b) => a.load - b.load);
    const needsAnother = workers.length < limit && leastBusy?.load !== 0;
    if (!needsAnother && leastBusy.load >= TASKS_PER_WORKER) break;
    const task = waiting.shift()!;
    task.accept();
    try {
      if (needsAnother) workers.push(new PooledWorker(dispatch));
      (needsAnother ? workers.at(-1)! : leastBusy).run(task);
    } catch (error) {
      task.reject(workerFailed(error));
    }
  }
  workers
    .slice(limit)
    .find((surplus) => surplus.load === 0)
    ?.end();
}

const IDLE_MS = 30_000;
const LARGEST_KEPT_BUFFER = 64 * 2 ** 20;
/** A worker makes few objects but large buffers, which a small nursery frees sooner. */
const YOUNG_GENERATION_MB = 4;

interface Task {
  readonly job: JobMessage;
  readonly resolve: (output: unknown) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * A worker thread. It keeps the process alive only while it has tasks, and ends after `IDLE_MS`
 * idle.
 */
class PooledWorker {
  readonly #thread: Worker;
  readonly #tasks: Task[] = [];
  readonly #spareBuffers: ArrayBuffer[] = [];
  readonly #onChange: () => void;
  #idleTimer: NodeJS.Timeout | undefined;
  #ended = false;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
    // The application's own flags, such as a loader or --input-type, are not meant for this thread.
    this.#thread = new Worker(createRequire(import.meta.url).resolve("#worker"), {
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    this.#thread.on("message", (reply: PackedMessage<Outcome>) => this.#settle(reply));
    this.#thread.on("messageerror", (error) => this.end(error));
    this.#thread.on("error", (error) => this.end(error));
    this.#thread.on("exit", (code) => this.end(`it exited with code ${code}`));
    this.#becomeIdle();
  }

  get load(): number {
    return this.#tasks.length;
  }

  get ended(): boolean {
    return this.#ended;
  }

  run(task: Task): void {
    const message = pack(task.job, this.#spareBuffers.pop());
    this.#thread.postMessage(message, [message.buffer]);
    clearTimeout(this.#idleTimer);
    this.#thread.ref();
    this.#tasks.push(task);
  }

  end(cause?: unknown): void {
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#idleTimer);
    void this.#thread.terminate();
    for (const task of this.#tasks.splice(0)) task.reject(workerFailed(cause));
    this.#onChange();
  }

  #settle({ data: reply, buffer }: PackedMessage<Outcome>): void {
    if (this.#ended) return;
    if (buffer.byteLength <= LARGEST_KEPT_BUFFER) this.#spareBuffers.push(buffer);
    const task = this.#tasks.shift()!;
    if ("output" in reply) task.resolve(reply.output);
    else task.reject(new VarveError(reply.error.code, reply.error.message, reply.error));
    if (this.#tasks.length === 0) this.#becomeIdle();
    this.#onChange();
  }

  #becomeIdle(): void {
    this.#thread.unref();
    this.#idleTimer = setTimeout(() => this.end(), IDLE_MS).unref();
  }
}

function workerFailed(cause: unknown): VarveError {
  return new VarveError(
    "INTERNAL",
    `A worker thread failed: ${messageOf(cause)}. Where threads cannot run, call configure({ workers: 0 }).`,
    { cause },
  );
}

const ALIGNMENT = 8;
/** A new buffer is made this much larger than needed, so that later jobs of similar size fit it. */
const HEADROOM = 1.25;

type ArrayClass = new (buffer: ArrayBuffer, offset: number, length: number) => ArrayBufferView;

/**
 * Copies plain data, putting its typed arrays in `spare`, or in a new buffer if that is too small.
 */
function pack<T>(data: T, spare?: ArrayBuffer): PackedMessage<T> {
  let size = 0;
  mapArrays(data, (array) => {
    size += aligned(array.byteLength);
    return array;
  });
  const fits = spare !== undefined && spare.byteLength >= size;
  const buffer = fits ? spare : (allocateBytes(Math.ceil(size * HEADROOM)).buffer as ArrayBuffer);
  const bytes = new Uint8Array(buffer);
  let end = 0;
  const packed = mapArrays(data, (array) => {
    const start = end;
    end += aligned(array.byteLength);
    bytes.set(bytesOf(array), start);
    const type = (Buffer.isBuffer(array) ? Uint8Array : array.constructor) as ArrayClass;
    return new type(buffer, start, array.length);
  });
  return { data: packed as T, buffer };
}

function aligned(size: number): number {
  return Math.ceil(size / ALIGNMENT) * ALIGNMENT;
}

/** Replaces each typed array inside `value`. Objects that hold none are not copied. */
function mapArrays(value: unknown, change: (array: Uint8Array) => ArrayBufferView): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (ArrayBuffer.isView(value)) return change(value as Uint8Array);
  const original = value as Record<string, unknown>;
  let copy: Record<string, unknown> | undefined;
  for (const key in original) {
    const changed = mapArrays(original[key], change);
    if (Object.is(changed, original[key])) continue;
    copy ??= (Array.isArray(value) ? value.slice() : { ...value }) as Record<string, unknown>;
    copy[key] = changed;
  }
  return copy ?? value;
}
