/** Runs the HTTP collector with in-memory exporters, and prints what they hold when it has stopped. */
// The SDK is CommonJS, and in an ES module bundle it needs the `require` that Varve defines.
import "varve";
import { metrics } from "@opentelemetry/api";
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-node";

const spans = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();
const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
const meters = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
metrics.setGlobalMeterProvider(meters);

await import("./collector.js");

process.once("beforeExit", async () => {
  await meters.forceFlush();
  console.log(
    JSON.stringify({
      spans: spans.getFinishedSpans().map(({ name, attributes }) => ({ name, attributes })),
      metrics: exporter.getMetrics().at(-1).scopeMetrics[0].metrics,
    }),
  );
});
