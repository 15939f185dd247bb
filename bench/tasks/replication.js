/** The keyed writer and the replicator under a steady flow of changes. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { replicate, Table } from "varve";
import { eventBatches, EVENTS_SCHEMA, mix } from "../data/events.js";
import { median } from "../harness/statistics.js";

const CHANGES_PER_WRITE = 500;
const SCANS = 3;

async function scanMs(table) {
  const times = [];
  while (times.length < SCANS) {
    const started = performance.now();
    for await (const batch of table.scan().batches()) assert.ok(batch.numRows > 0);
    times.push(performance.now() - started);
  }
  return median(times);
}

/** Eight in ten changes update a random row, one deletes a random row, and one inserts. */
function change(number, rows) {
  const random = mix(number);
  const id = number % 10 === 0 ? rows + number : random % rows;
  const at = new Date(Date.UTC(2027, 0, 1) + number);
  if (number % 10 === 1) return { id, at, gone: true };
  return {
    ...{ id, at, user_id: random % 1e6, amount: random / 1e7, kind: "web.view" },
    ...{ token: String(random).padEnd(24, "f"), paid: false, score: number % 100 },
  };
}

export async function buildKeyedTable({ table, rows, options }) {
  await Table.create(table, { schema: EVENTS_SCHEMA, rows: eventBatches({ rows }), ...options });
  return () => undefined;
}

export async function timeScan({ table: url }) {
  const table = await Table.open(url);
  return async () => ({ facts: { scanMs: await scanMs(table) } });
}

export async function keyedWriter({ table: url, rows, changes }) {
  const table = await Table.open(url);
  return async () => {
    const writer = table.writer({ on: ["id"], sequenceBy: "at", deleteWhen: "gone" });
    for (let first = 0; first < changes; first += CHANGES_PER_WRITE) {
      const batch = Array.from({ length: CHANGES_PER_WRITE }, (_, i) => change(first + i, rows));
      await writer.write(batch, { txn: { appId: "bench", version: first } });
    }
    await writer.close();

    const isLive = new Uint8Array(rows + changes + CHANGES_PER_WRITE).fill(1, 0, rows);
    for (let number = 0; number < changes; number++) {
      isLive[number % 10 === 0 ? rows + number : mix(number) % rows] = Number(number % 10 !== 1);
    }
    const expected = isLive.reduce((sum, live) => sum + live, 0);
    assert.equal(await table.scan().count(), expected);
  };
}

export async function copyDatabase({ url, lake, format }) {
  return async () => void (await replicate(url, lake, { tables: ["events"], format }));
}

/** Follows until it has applied `changes`, and gives the lag of each commit's oldest change. */
export async function followDatabase({ url, lake, changes }) {
  const stop = new AbortController();
  const lags = [];
  let isFollowing = false;
  const onStatus = ({ lagMs, tables }) => {
    isFollowing = true;
    if (lagMs > 0) lags.push(lagMs);
    if (tables[0].changes >= changes) stop.abort();
  };
  const options = { tables: ["events"], follow: true, signal: stop.signal, onStatus };
  const following = replicate(url, lake, options).catch((error) => {
    if (error.code !== "ABORTED") throw error;
  });
  while (!isFollowing) await Promise.race([following, sleep(50)]);
  return async () => {
    await following;
    return { facts: { lags } };
  };
}
