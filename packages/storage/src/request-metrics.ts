/** Counts and times the calls that a folder makes on its store. Paths can hold row values, so none is recorded. */
import { errorType, IN_SECONDS, instrumentsOf, openTelemetry } from "./open-telemetry.js";
import type { OpenTelemetry } from "./open-telemetry.js";

type Operation = "get" | "head" | "list" | "put" | "delete";

const instruments = instrumentsOf((meter) => ({
  requests: meter.createCounter("varve.storage.requests", { unit: "{request}" }),
  bytes: meter.createCounter("varve.storage.bytes", { unit: "By" }),
  duration: meter.createHistogram("varve.storage.duration", IN_SECONDS),
}));

export class RequestMetrics {
  /** `service` is the scheme of the store's URLs, such as `s3`. */
  constructor(readonly service: string) {}

  measure<T>(
    operation: Operation,
    send: () => Promise<T>,
    bytesOf?: (result: T) => number,
  ): Promise<T> {
    const loading = openTelemetry();
    if (!loading) return send();
    const started = performance.now();
    return Promise.resolve(send()).then(
      async (result) => {
        this.#record(await loading, operation, started, bytesOf?.(result));
        return result;
      },
      async (error: unknown) => {
        this.#record(await loading, operation, started, 0, errorType(error));
        throw error;
      },
    );
  }

  measureUpload(
    chunks: AsyncIterable<Uint8Array>,
    send: (chunks: AsyncIterable<Uint8Array>) => Promise<void>,
  ): Promise<void> {
    if (!openTelemetry()) return send(chunks);
    let bytes = 0;
    // This is no generator, because one that has not started would not pass `return` on.
    const iterator = chunks[Symbol.asyncIterator]();
    const counting: AsyncIterator<Uint8Array> = {
      async next() {
        const next = await iterator.next();
        if (!next.done) bytes += next.value.length;
        return next;
      },
      return: iterator.return?.bind(iterator),
    };
    return this.measure(
      "put",
      () => send({ [Symbol.asyncIterator]: () => counting }),
      () => bytes,
    );
  }

  measureListing<T>(listing: AsyncIterable<T>): AsyncIterable<T> {
    const loading = openTelemetry();
    return loading ? this.#listed(listing, loading) : listing;
  }

  async *#listed<T>(listing: AsyncIterable<T>, loading: Promise<OpenTelemetry>): AsyncGenerator<T> {
    const started = performance.now();
    let failure: string | undefined;
    try {
      yield* listing;
    } catch (error) {
      failure = errorType(error);
      throw error;
    } finally {
      this.#record(await loading, "list", started, 0, failure);
    }
  }

  #record(
    { meter }: OpenTelemetry,
    operation: Operation,
    started: number,
    size = 0,
    failure?: string,
  ): void {
    const { requests, bytes, duration } = instruments(meter);
    const attributes = {
      "varve.storage.service": this.service,
      "varve.storage.operation": operation,
      ...(failure && { "error.type": failure }),
    };
    requests.add(1, attributes);
    duration.record((performance.now() - started) / 1000, attributes);
    if (size > 0) bytes.add(size, attributes);
  }
}
