/**
 * Spans and metrics, through OpenTelemetry. Only names, counts and error codes go into them: a
 * filter, a file's path or an error's message could hold a row's value.
 */
import type { Attributes, Meter, Span } from "@opentelemetry/api";
import { errorType, IN_SECONDS, instrumentsOf, openTelemetry, type OpenTelemetry } from "#storage";

type Counter = keyof typeof COUNTERS;
type ActivityName = "write" | "commit" | "scan" | "writer.commit";

const COUNTERS = {
  "commit.retries": "{attempt}",
  "commit.conflicts": "{conflict}",
  "write.rows": "{row}",
  "scan.files.read": "{file}",
  "scan.files.skipped": "{file}",
  "scan.rows": "{row}",
};

const instruments = instrumentsOf((meter: Meter) => ({
  counter: (name: Counter) => meter.createCounter(`varve.${name}`, { unit: COUNTERS[name] }),
  duration: (name: ActivityName) => meter.createHistogram(`varve.${name}.duration`, IN_SECONDS),
}));

/** One piece of work on a table. It is a span, and a sample of `varve.NAME.duration`. */
export class Activity {
  readonly #started = performance.now();
  readonly #span: Span;
  #failure: string | undefined;

  constructor(
    readonly telemetry: OpenTelemetry,
    readonly name: ActivityName,
    readonly attributes: Attributes,
  ) {
    // A writer's commit holds the rows of many requests, so it belongs to the trace of none.
    const options = { attributes, root: name === "writer.commit" };
    this.#span = telemetry.api.trace.getTracer("varve").startSpan(`varve.${name}`, options);
  }

  /** Adds to a counter, and notes the amount on the span. */
  count(name: Counter, amount: number): void {
    instruments(this.telemetry.meter).counter(name).add(amount, this.attributes);
    this.note(name, amount);
  }

  note(name: string, value: number | boolean): void {
    this.#span.setAttribute(`varve.${name}`, value);
  }

  /** Runs `work` with this as the active span, so that the spans which it starts are children. */
  enclose<T>(work: () => T): T {
    const { context, trace } = this.telemetry.api;
    return context.with(trace.setSpan(context.active(), this.#span), work);
  }

  fail(error: unknown): void {
    this.#failure = errorType(error);
    this.#span.setAttribute("error.type", this.#failure);
    this.#span.setStatus({ code: this.telemetry.api.SpanStatusCode.ERROR });
  }

  end(): void {
    const attributes = {
      ...this.attributes,
      ...(this.#failure && { "error.type": this.#failure }),
    };
    const seconds = (performance.now() - this.#started) / 1000;
    instruments(this.telemetry.meter).duration(this.name).record(seconds, attributes);
    this.#span.end();
  }
}

/** Gives `undefined` if no SDK is registered. The caller ends the activity. */
export function startActivity(
  name: ActivityName,
  { table, operation }: { table: string; operation?: string },
): Promise<Activity> | undefined {
  return openTelemetry()?.then((telemetry) => {
    const attributes = { "varve.table": table, ...(operation && { "varve.operation": operation }) };
    return new Activity(telemetry, name, attributes);
  });
}

/** Runs `work` as an activity, or without one if no SDK is registered. */
export function traced<T>(
  name: ActivityName,
  subject: { table: string; operation?: string },
  work: (activity?: Activity) => Promise<T>,
): Promise<T> {
  const starting = startActivity(name, subject);
  if (!starting) return work();
  return starting.then(async (activity) => {
    try {
      return await activity.enclose(() => work(activity));
    } catch (error) {
      activity.fail(error);
      throw error;
    } finally {
      activity.end();
    }
  });
}
