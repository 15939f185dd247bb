/**
 * Runs one task in a process of its own. A task prepares, and returns what is to be timed. That may
 * return `{ rows, facts }`: record batches for the check of results, and further figures. One
 * that runs another process returns that one's `usage`.
 */
import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import * as alone from "./alone.js";
import * as bounds from "./bounds.js";
import * as compared from "./compared.js";
import * as contention from "./contention.js";
import * as fixtures from "./fixtures.js";
import { lookUp } from "./look-up.js";
import * as queries from "./queries.js";
import * as backup from "./backup.js";
import * as replication from "./replication.js";
import * as tpch from "./tpch.js";

const { task, exportTo, repeats = 0, ...parameters } = JSON.parse(process.argv[2]);
const timed = await {
  ...alone,
  ...bounds,
  ...compared,
  ...contention,
  ...fixtures,
  ...queries,
  ...tpch,
  ...backup,
  ...replication,
  lookUp,
}[task](parameters);
// The garbage of preparing is not the task's to collect.
globalThis.gc();
console.log("ready");
await once(process.stdin.resume(), "end");

const [started, cpuBefore] = [performance.now(), process.cpuUsage()];
const { rows, facts, usage } = (await timed()) ?? {};
const seconds = (performance.now() - started) / 1000;
const { user, system } = process.cpuUsage(cpuBefore);
const peakBytes = process.resourceUsage().maxRSS * 1024;

const repeatSeconds = [];
while (repeatSeconds.length < repeats) {
  const again = performance.now();
  // The result is dropped at once, as the peer's is.
  await timed().then(() => undefined);
  repeatSeconds.push((performance.now() - again) / 1000);
}

if (exportTo) {
  const { RecordBatchStreamWriter } = await import("apache-arrow");
  const stream = RecordBatchStreamWriter.writeAll(rows()).toNodeStream();
  await pipeline(stream, createWriteStream(exportTo));
}
const cpuSeconds = (user + system) / 1e6;
console.log(
  JSON.stringify({ seconds, cpuSeconds, peakBytes, ...usage, facts: { ...facts, repeatSeconds } }),
);
