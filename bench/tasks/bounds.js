/** The tasks that show how much memory bulk work takes, and how long it holds the event loop. */
import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { createWriteStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import * as arrow from "apache-arrow";
import { configure, fromFiles, Table } from "varve";
import { eventBatches, eventRows, EVENTS_SCHEMA, scatteredUpdates } from "../data/events.js";

const WIDE_SCHEMA = "id int, rank int, body string";
const WIDE_ROWS_PER_BATCH = 500;

/** Each row has its own text, which does not compress. Another `seed` gives other text. */
function* wideRows({ rows, width, seed = 0 }) {
  const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16));
  const zeros = Buffer.alloc((3 * width) / 4);
  for (let id = 0; id < rows; id++) {
    yield { id, rank: (id * 7919) % rows, body: noise.update(zeros).toString("base64") };
  }
}

function* wideBatches(shape) {
  const { width } = shape;
  const rows = wideRows(shape);
  for (let left = shape.rows; left > 0; left -= WIDE_ROWS_PER_BATCH) {
    const length = Math.min(left, WIDE_ROWS_PER_BATCH);
    const [ids, ranks] = [new Int32Array(length), new Int32Array(length)];
    const data = Buffer.alloc(length * width);
    for (let row = 0; row < length; row++) {
      const { id, rank, body } = rows.next().value;
      [ids[row], ranks[row]] = [id, rank];
      data.write(body, row * width);
    }
    const valueOffsets = new Int32Array(length + 1).map((_, row) => row * width);
    yield new arrow.RecordBatch({
      id: arrow.makeData({ type: new arrow.Int32(), length, data: ids }),
      rank: arrow.makeData({ type: new arrow.Int32(), length, data: ranks }),
      body: arrow.makeData({ type: new arrow.Utf8(), length, valueOffsets, data }),
    });
  }
}

async function wideFile(path, shape) {
  function* lines() {
    if (path.endsWith(".csv")) yield "id,rank,body\n";
    for (const row of wideRows(shape)) {
      yield `${path.endsWith(".csv") ? Object.values(row).join() : JSON.stringify(row)}\n`;
    }
  }
  await pipeline(lines, createWriteStream(path));
  return path;
}

async function countRows(batches) {
  let count = 0;
  for await (const { numRows = 1 } of batches) count += numRows;
  return count;
}

async function throughWriter(table, rows) {
  const writer = table.writer();
  for (const row of rows) await writer.write(row);
  await writer.close();
}

const WIDE_STEPS = {
  objects: (table, shape) => table.append(wideRows(shape)),
  arrow: (table, shape) => table.append(wideBatches(shape)),
  writer: (table, shape) => throughWriter(table, wideRows(shape)),
  csv: (table, { file }) => table.append(fromFiles(file)),
  jsonl: (table, { file }) => table.append(fromFiles(file)),
  scan: async (table, { rows }) => assert.equal(await countRows(table.scan()), rows),
  async sort(table, { rows }) {
    assert.equal(await countRows(table.scan({ orderBy: "rank" }).batches()), rows);
  },
  async upsert(table, shape) {
    const { metrics } = await table.upsert(wideRows({ ...shape, seed: 1 }), { on: ["id"] });
    assert.equal(metrics.rowsUpdated, shape.rows);
  },
  update: (table) => table.update({ set: { rank: -1 }, where: "id % 2 = 0" }),
  compact: (table) => table.optimize({ targetSize: 2 ** 30 }),
  zOrder: (table) => table.optimize({ zOrderBy: ["id", "rank"] }),
};

export async function wideStep({ table: url, step, isNew, memoryLimit, ...shape }) {
  configure({ memoryLimit });
  const table = await (isNew ? Table.create(url, { schema: WIDE_SCHEMA }) : Table.open(url));
  const file = ["csv", "jsonl"].includes(step) && (await wideFile(`${url}/_in.${step}`, shape));
  return async () => {
    await WIDE_STEPS[step](table, { ...shape, file });
    assert.equal(await table.scan().count(), shape.rows);
  };
}

/** Each prepares its input first, because making that is not Varve's work. */
const BULK_STEPS = {
  arrow(table, rows) {
    const batches = new arrow.Table([...eventBatches({ rows })]);
    return () => table.append(batches);
  },
  objects(table, rows) {
    const objects = eventRows({ rows: Math.ceil(rows / 10), first: rows });
    return () => table.append(objects);
  },
  scan: (table) => () => countRows(table.scan().batches()),
  rows: (table, rows) => () => countRows(table.scan({ limit: Math.ceil(rows / 5) })),
  sort: (table) => () => countRows(table.scan({ orderBy: "token" }).batches()),
  upsert(table, rows, options) {
    const source = [...eventBatches(scatteredUpdates(rows, Math.ceil(rows / 5)))];
    return () => table.upsert(source, { on: ["id"], ...options });
  },
  // No other column is sure to differ between the two versions of a row.
  sequenced: (table, rows) => BULK_STEPS.upsert(table, rows, { sequenceBy: "token" }),
  update: (table) => () => table.update({ set: { kind: "none" }, where: "id % 3 = 0" }),
  delete: (table) => () => table.delete({ where: "id % 10 = 1" }),
  zOrder: (table) => () => table.optimize({ zOrderBy: ["user_id", "amount"] }),
};

/** On Linux this counts only the time that the main thread runs, so a busy machine adds nothing. */
function mainThreadMs() {
  if (process.platform !== "linux") return performance.now();
  return parseInt(readFileSync("/proc/thread-self/schedstat", "latin1"), 10) / 1e6;
}

export async function longestTurn({ table: url, step, isNew, rows }) {
  const table = await (isNew ? Table.create(url, { schema: EVENTS_SCHEMA }) : Table.open(url));
  const work = BULK_STEPS[step](table, rows);
  return async () => {
    let [last, longestMs] = [mainThreadMs(), 0];
    const onTurn = () => {
      const now = mainThreadMs();
      [last, longestMs] = [now, Math.max(longestMs, now - last)];
    };
    const timer = setInterval(onTurn, 1);
    await work();
    onTurn();
    clearInterval(timer);
    return { facts: { longestMs } };
  };
}
