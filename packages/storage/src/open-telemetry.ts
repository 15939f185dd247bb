import type * as Api from "@opentelemetry/api";
import { isVarveError } from "#errors";

/** Where every copy of the API keeps what an SDK has registered. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

export interface OpenTelemetry {
  readonly api: typeof Api;
  readonly meter: Api.Meter;
}

let loading: Promise<typeof Api> | undefined;

/**
 * Gives `undefined` until an SDK is registered, so that a program without one does not even load
 * the API. The meter is looked up each time, because the SDK may come after Varve's first call.
 */
export function openTelemetry(): Promise<OpenTelemetry> | undefined {
  if (!(REGISTRY in globalThis)) return undefined;
  loading ??= import("@opentelemetry/api");
  return loading.then((api) => ({ api, meter: api.metrics.getMeter("varve") }));
}

/** Makes a function that gives a meter's instruments, and creates them only once. */
export function instrumentsOf<T>(create: (meter: Api.Meter) => T): (meter: Api.Meter) => T {
  const made = new WeakMap<Api.Meter, T>();
  return (meter) => {
    if (!made.has(meter)) made.set(meter, create(meter));
    return made.get(meter)!;
  };
}

/** The default buckets are meant for milliseconds. */
export const IN_SECONDS: Api.MetricOptions = {
  unit: "s",
  advice: {
    explicitBucketBoundaries: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120],
  },
};

/** An error's code. Its message is never recorded, because that can quote a row's value. */
export function errorType(error: unknown): string {
  return isVarveError(error) ? error.code : "_OTHER";
}
