/**
 * Gauges of the writers and consumers that are running. They are read when the SDK collects, so they
 * keep rising while a commit or a handler is stuck.
 */
import type { Attributes, ObservableGauge } from "@opentelemetry/api";
import { instrumentsOf, openTelemetry } from "#storage";

const UNITS = {
  "writer.backlog.rows": "{row}",
  "writer.backlog.bytes": "By",
  "consumer.lag.versions": "{version}",
  "consumer.lag.time": "s",
};

type Gauge = keyof typeof UNITS;
type Reading = Partial<Record<Gauge, number>>;

/** Something that has gauges. Sources with equal attributes are added up. */
export class GaugeSource {
  #watched = false;
  isStopped = false;

  constructor(
    readonly attributes: Attributes,
    readonly read: () => Reading | Promise<Reading>,
  ) {}

  /** Call it before each piece of work, since an SDK may be registered at any time. */
  watch(): void {
    if (this.#watched) return;
    const loading = openTelemetry();
    this.#watched = loading !== undefined;
    void loading?.then(({ api, meter }) => {
      this.#watched = meter !== api.createNoopMeter();
      if (this.#watched) register(sourcesOf(meter), this);
    });
  }

  /** It is read once more, so that its last value is the true one. */
  stop(): void {
    this.isStopped = true;
  }
}

type Sources = Map<string, GaugeSource[]>;

function register(sources: Sources, source: GaugeSource): void {
  const key = JSON.stringify(source.attributes);
  const running = sources.get(key)?.filter(({ isStopped }) => !isStopped) ?? [];
  sources.set(key, [...running, source]);
}

const sourcesOf = instrumentsOf((meter): Sources => {
  const sources: Sources = new Map();
  const gauges = Object.entries(UNITS).map(([name, unit]): [Gauge, ObservableGauge] => [
    name as Gauge,
    meter.createObservableGauge(`varve.${name}`, { unit }),
  ]);
  meter.addBatchObservableCallback(
    async (result) => {
      const observed = [...sources].map(async ([key, alike]) => {
        const running = alike.filter(({ isStopped }) => !isStopped);
        if (running.length > 0) sources.set(key, running);
        else sources.delete(key);
        const readings = await Promise.all(alike.map(async ({ read }) => read()));
        for (const [name, gauge] of gauges) {
          const values = readings.flatMap((reading) => reading[name] ?? []);
          const sum = values.reduce((total, value) => total + value, 0);
          if (values.length > 0) result.observe(gauge, sum, alike[0].attributes);
        }
      });
      // A table that cannot be reached has no reading, and must not hide those of the others.
      await Promise.allSettled(observed);
    },
    gauges.map(([, gauge]) => gauge),
  );
  return sources;
});
