/**
 * Retries, time-outs and errors for every cloud service.
 *
 * The SDKs' own retries are turned off, because they do not cover a response body that breaks off,
 * and they differ in what they repeat. A transient failure is retried with exponential back-off and
 * jitter. Any other is either an expected result, such as a missing object, or a VarveError.
 */
import { throwIfAborted, VarveError, type ErrorCode } from "#errors";
import type { RetryOptions } from "../options.js";
import type { BucketClient, Failure, FailureKind } from "./bucket-client.js";
import { redact } from "./redact.js";

const DEFAULT_RETRIES = 8;
const DEFAULT_TIMEOUT_MS = 30_000;
const FIRST_BACK_OFF_MS = 100;
const MAX_BACK_OFF_MS = 20_000;
/** Uploads report no progress, so their time-out allows for a link this slow. */
const SLOWEST_BYTES_PER_MS = 32;

const OUTCOMES: Partial<Record<FailureKind, readonly [ErrorCode, string]>> = {
  denied: ["STORAGE_DENIED", "Check the credentials and what they may do."],
  transient: ["STORAGE_UNAVAILABLE", "Check the endpoint and the network, and try again."],
  "no-bucket": ["STORAGE_FAILED", "The bucket or container does not exist: create it first."],
};
const OTHER_OUTCOME = ["STORAGE_FAILED", "Check the URL and the storage options."] as const;

export interface Request<T> {
  /** The verb for error messages, as in "Could not read". */
  readonly verb: string;
  readonly key: string;
  readonly signal: AbortSignal | undefined;
  readonly uploadBytes?: number;
  /** Makes one attempt. Calling `progress` restarts its time-out. */
  readonly send: (signal: AbortSignal, progress: () => void) => Promise<T>;
  /**
   * The failures that are expected, such as a missing object, and the result to return for each.
   */
  readonly answers?: Partial<Record<FailureKind, () => T | Promise<T>>>;
  /** Set where a refusal must prove that no try took effect. */
  readonly isCommit?: boolean;
  readonly maxRetries?: number;
}

type Diagnoser = Pick<BucketClient, "diagnose" | "secrets">;

export class Requester {
  readonly #url: string;
  readonly #client: Diagnoser;
  readonly #maxRetries: number;
  readonly #timeoutMs: number;

  constructor(url: string, client: Diagnoser, options: RetryOptions) {
    this.#url = url;
    this.#client = client;
    this.#maxRetries = options.maxRetries ?? DEFAULT_RETRIES;
    this.#timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  }

  async run<T>(request: Request<T>): Promise<T> {
    const { signal, answers, isCommit, maxRetries = this.#maxRetries } = request;
    for (let retries = 0; ; retries++) {
      throwIfAborted(signal);
      let failure: Failure;
      try {
        return await this.#try(request);
      } catch (error) {
        throwIfAborted(signal);
        failure = this.#client.diagnose(error);
      }
      const answer = answers?.[failure.kind];
      if (answer) return answer();
      if (failure.kind !== "transient" || retries >= maxRetries) {
        throw this.#error(request, failure, isCommit && retries > 0 ? "transient" : failure.kind);
      }
      await waitUnlessAborted(delayMs(retries, failure), signal);
    }
  }

  /** Makes one attempt under a time-out. It gives up even if the SDK ignores the abort signal. */
  async #try<T>({ send, signal, uploadBytes = 0 }: Request<T>): Promise<T> {
    const controller = new AbortController();
    let stop!: () => void;
    const limitMs = Math.ceil(this.#timeoutMs + uploadBytes / SLOWEST_BYTES_PER_MS);
    const stopped = new Promise<never>((_, reject) => {
      stop = () => {
        reject(Object.assign(new Error(`No answer for ${limitMs} ms.`), { code: "ETIMEDOUT" }));
        controller.abort();
      };
    });
    // The event loop may have been busy: first let it deliver what has arrived meanwhile.
    let check: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => (check = setImmediate(stop)), limitMs);
    const progress = () => {
      clearImmediate(check);
      timer.refresh();
    };
    const forget = onAbort(signal, stop);
    try {
      return await Promise.race([stopped, send(controller.signal, progress)]);
    } finally {
      clearTimeout(timer);
      clearImmediate(check);
      forget();
    }
  }

  /** The SDK's error is not passed on as the cause, because it holds the signed request. */
  #error({ verb, key }: Request<unknown>, failure: Failure, kind: FailureKind): VarveError {
    const secrets = this.#client.secrets();
    const { status } = failure;
    const serviceCode = failure.code && redact(failure.code, secrets);
    const label = [status, serviceCode].filter(Boolean).join(" ");
    const reason = [label, redact(failure.message, secrets)].filter(Boolean).join(": ");
    const [code, advice] = OUTCOMES[kind] ?? OTHER_OUTCOME;
    const path = `${this.#url}/${key}`;
    return new VarveError(code, `Could not ${verb} ${path} (${reason}). ${advice}`, {
      cause: new Error(reason),
      details: { path, status, serviceCode },
    });
  }
}

function delayMs(retries: number, { retryAfter }: Failure): number {
  const asked = Number(retryAfter) * 1000 || 0;
  const ceiling = Math.min(FIRST_BACK_OFF_MS * 2 ** retries, MAX_BACK_OFF_MS);
  return Math.min(asked, MAX_BACK_OFF_MS) + Math.random() * ceiling;
}

function waitUnlessAborted(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, milliseconds);
    const forget = onAbort(signal, end);
    function end(): void {
      clearTimeout(timer);
      forget();
      resolve();
    }
  });
}

const callbacksBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `callback` on abort, until the returned function is called. All requests share one listener,
 * because Node warns of a signal that has more than ten.
 */
function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (!signal) return () => undefined;
  const callbacks = callbacksBySignal.get(signal) ?? listenTo(signal);
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const callbacks = new Set<() => void>();
  callbacksBySignal.set(signal, callbacks);
  signal.addEventListener("abort", () => callbacks.forEach((each) => each()), { once: true });
  return callbacks;
}
