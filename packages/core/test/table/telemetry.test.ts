import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { context, metrics, propagation, trace } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-node";
import { COMMIT, faultyTable, NEVER } from "../ingest/support.js";
import { failureOf } from "../support/tables.js";

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

let exporter, reader;
beforeEach(() => {
  [exporter, reader] = [new InMemorySpanExporter(), new Reader()];
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
});
afterEach(() => [trace, metrics, context, propagation].forEach((api) => api.disable()));

const spans = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);
const collect = async () => (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;

/** The sum of a metric over the points that have these attributes. A histogram gives its count. */
async function total(name, wanted = {}) {
  return (await collect())
    .find(({ descriptor }) => descriptor.name === name)
    .dataPoints.filter(({ attributes }) =>
      Object.keys(wanted).every((key) => attributes[key] === wanted[key]),
    )
    .reduce((sum, { value }) => sum + (value.count ?? value), 0);
}

test("a write is a child of the caller's span, and its commit counts lost races", async () => {
  const table = await faultyTable();
  const other = await table.reopen({ storage: table.storage.inner });
  table.storage.before(COMMIT, () => other.append({ id: 1 }));
  const request = trace.getTracer("service").startSpan("request");
  await context.with(trace.setSpan(context.active(), request), () => table.append({ id: 2 }));

  const [write, commit] = [spans("varve.write").at(-1), spans("varve.commit").at(-1)];
  expect(write.parentSpanContext.spanId).toBe(request.spanContext().spanId);
  expect(commit.parentSpanContext.spanId).toBe(write.spanContext().spanId);
  expect(write.attributes).toMatchObject({ "varve.table": table.url, "varve.version": 2 });
  expect(await total("varve.commit.duration", { "varve.operation": "WRITE" })).toBe(2);
  expect([await total("varve.commit.retries"), await total("varve.write.rows")]).toEqual([1, 2]);

  table.storage.before(COMMIT, () => other.update({ set: { note: "a" }, where: "id = 1" }));
  await table.update({ set: { note: "b" }, where: "id = 1" });
  expect(await total("varve.commit.conflicts")).toBe(1);
});

test("scans count their files, and stores their requests and bytes", async () => {
  const table = await faultyTable();
  for (const id of [1, 2, 3]) await table.append({ id });
  for await (const { id } of table.scan({ where: "id = 2" })) if (id === 2) break;
  expect(spans("varve.scan")[0].attributes).toMatchObject({ "varve.scan.rows": 1 });
  expect([await total("varve.scan.files.read"), await total("varve.scan.files.skipped")]).toEqual([
    1, 2,
  ]);

  const sizes = [];
  for await (const { size } of table.storage.inner.list("")) sizes.push(size);
  const puts = { "varve.storage.operation": "put" };
  expect(await total("varve.storage.requests", puts)).toBe(sizes.length);
  expect(await total("varve.storage.bytes", puts)).toBe(sizes.reduce((a, b) => a + b));
  expect(await total("varve.storage.bytes", { "varve.storage.operation": "get" })).toBeGreaterThan(
    0,
  );
});

test("a writer's backlog, and the lag of a consumer that is stuck", async () => {
  const table = await faultyTable();
  const writer = table.writer({ maxDelayMs: NEVER });
  await writer.write([{ id: 1 }, { id: 2 }]);
  await new Promise(setImmediate);
  expect(await total("varve.writer.backlog.rows")).toBe(2);
  await writer.close();
  expect(await total("varve.writer.backlog.rows")).toBe(0);

  const lag = () => total("varve.consumer.lag.versions", { "varve.consumer": "cache" });
  for await (const batch of table.consumer("cache", { appendsOnly: true, fromVersion: 1 })) {
    await table.append({ id: 3 });
    expect(await lag()).toBe(2);
    expect(await total("varve.consumer.lag.time")).toBeGreaterThan(0);
    await batch.save();
    break;
  }
  expect(await lag()).toBe(1);
});

test("no value of a row is recorded, even from a filter, a path or an error", async () => {
  const table = await faultyTable({ partitionBy: ["note"] });
  await table.append({ id: 1, note: "secret" });
  await table.scan({ where: "note = 'secret'" }).toArray();
  await table.delete({ where: "note = 'secret'" });
  expect((await failureOf(table.overwrite({ id: "secret" }))).message).toContain("secret");

  expect(spans("varve.write").at(-1).attributes["error.type"]).toBe("INVALID_VALUE");
  const recorded = exporter
    .getFinishedSpans()
    .map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  expect(JSON.stringify([recorded, await collect()])).not.toContain("secret");
});
