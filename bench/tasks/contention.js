/** Tasks that run beside one another on one table. The stream ends once `stopFile` exists. */
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Table } from "varve";

const KEYS = 50;
/** Long enough for the stream's process to be writing. */
const HEAD_START_MS = 100;

const row = (id, amount) => ({ id, amount, note: `order ${id}` });

/** The table holds the even ids, so that odd ones fall inside every range and match nothing. */
export function evenIds({ table: url, rows, commits, options }) {
  return async () => {
    const table = await Table.create(url, {
      schema: "id long, amount double, note string",
      ...options,
    });
    const size = Math.ceil(rows / commits);
    for (let first = 0; first < rows; first += size) {
      await table.append(Array.from({ length: size }, (_, i) => row(2 * (first + i), 0)));
    }
  };
}

const STREAMS = {
  appends: (table, rows, n) => table.append([row(2 * n + 1, n), row(2 * (rows - n) - 1, n)]),
  changes(table, rows, n) {
    const id = 2 * ((n * 7919 + 1) % rows);
    return n % 2
      ? table.delete({ where: `id = ${id}` })
      : table.upsert([row(id, n)], { on: ["id"] });
  },
};

export async function writeStream({ table: url, rows, stream, pauseMs, stopFile }) {
  const table = await Table.open(url);
  let commits = 0;
  const write = () => STREAMS[stream](table, rows, commits++);
  await write();
  return async () => {
    while (!existsSync(stopFile)) {
      await write();
      await sleep(pauseMs);
    }
    return { facts: { commits } };
  };
}

function timeThenStop(stopFile, work) {
  return async () => {
    await sleep(HEAD_START_MS);
    const started = performance.now();
    try {
      return { facts: { ...(await work()), ms: performance.now() - started } };
    } finally {
      writeFileSync(stopFile, "");
    }
  };
}

export async function smallUpsert({ table: url, rows, stopFile }) {
  const table = await Table.open(url);
  const upsert = async (amount) => {
    const ids = Array.from({ length: KEYS }, (_, i) => 2 * Math.floor(((i + 0.5) * rows) / KEYS));
    const source = ids.map((id) => row(id + 2 * amount, amount));
    const { metrics } = await table.upsert(source, { on: ["id"] });
    assert.equal(metrics.rowsUpdated + metrics.rowsInserted, KEYS);
  };
  // The first one starts the workers, which is no part of the ratio.
  await upsert(1);
  return timeThenStop(stopFile, () => upsert(2));
}

export async function contendedOptimize({ table: url, zOrderBy, stopFile }) {
  const table = await Table.open(url);
  return timeThenStop(stopFile, async () => (await table.optimize({ zOrderBy })).metrics);
}
