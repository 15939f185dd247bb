import { once } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "@jest/globals";
import { VarveError } from "varve";
import { failureOf, memoryTable, rowsOf, storedFiles } from "../support/tables.js";
import { COMMIT, faultyTable, FORMATS, idsOf, NEVER, range, rowsWithIds } from "./support.js";

const denied = () => Promise.reject(new VarveError("STORAGE_DENIED", "No."));

async function setUp(options = {}, tableOptions = {}) {
  const table = await faultyTable(tableOptions);
  const sizes = [];
  const onCommit = ({ metrics }) => sizes.push(metrics.rowsInserted);
  const writer = table.writer({ maxDelayMs: NEVER, onCommit, ...options });
  return { table, store: table.storage, writer, sizes };
}

async function isPending(promise) {
  const settled = promise.then(
    () => false,
    () => false,
  );
  return Promise.race([settled, setImmediate(true)]);
}

describe("flushing", () => {
  test.each(FORMATS)("by rows, and on close, on %s", async (_, format) => {
    const { table, writer, sizes } = await setUp({ maxRows: 4 }, format);
    for (const id of range(0, 10)) await writer.write({ id });
    await writer.close();
    expect([sizes, await idsOf(table)]).toEqual([[4, 4, 2], range(0, 10)]);
    expect((await failureOf(writer.write({ id: 10 }))).code).toBe("WRITER_CLOSED");
    await writer.close();
  });

  test("by bytes", async () => {
    const { writer, sizes } = await setUp({ maxBytes: 2500 });
    for (const id of range(0, 7)) await writer.write({ id, note: "x".repeat(1000) });
    await writer.close();
    expect(sizes).toEqual([3, 3, 1]);
  });

  test("by delay, which tells each waiting caller of its own rows", async () => {
    const { table, writer } = await setUp({ maxDelayMs: 10 });
    const results = await Promise.all([
      writer.writeDurably({ id: 0 }),
      writer.writeDurably(rowsWithIds(1, 3)),
    ]);
    expect(results).toEqual([
      { version: 1, rowsWritten: 1, rowsSkipped: 0, rowsInvalid: 0 },
      { version: 1, rowsWritten: 2, rowsSkipped: 0, rowsInvalid: 0 },
    ]);
    expect(await idsOf(table)).toEqual([0, 1, 2]);
  });

  test("one write is never split, and nothing makes no commit", async () => {
    const { writer, sizes } = await setUp({ maxRows: 2 });
    await writer.write(rowsWithIds(0, 5));
    await writer.flush();
    await writer.write([]);
    await writer.close();
    expect(sizes).toEqual([5]);
  });

  test("flush waits for earlier rows, and not for later ones", async () => {
    const { table, store, writer } = await setUp();
    const gate = store.pause(COMMIT);
    await writer.write({ id: 0 });
    const first = writer.flush();
    await gate.reached;
    await writer.write({ id: 1 });
    const second = writer.flush();
    expect(await isPending(first)).toBe(true);
    gate.resume();
    await first;
    await writer.write({ id: 2 });
    await second;
    expect(await idsOf(table)).toEqual([0, 1]);
    await writer.close();
  });

  test("a full buffer holds the caller back until a commit makes room", async () => {
    const { table, store, writer } = await setUp({ maxRows: 2 });
    const gate = store.pause(COMMIT);
    for (const id of range(0, 3)) await writer.write({ id });
    const held = writer.write({ id: 3 });
    await gate.reached;
    expect(await isPending(held)).toBe(true);
    gate.resume();
    await held;
    await writer.close();
    expect(await idsOf(table)).toEqual(range(0, 4));
  });

  test("the caller may reuse its objects", async () => {
    const schema = "id int, tags array<string>, at timestamp, blob binary";
    const { table, writer } = await setUp({}, { schema });
    const row = { id: 0, tags: ["a"], at: new Date(0), blob: Buffer.from([1]) };
    await writer.write(row);
    row.id = row.blob[0] = row.at.setTime(5);
    row.tags.pop();
    await writer.close();
    expect(await rowsOf(table)).toEqual([
      { id: 0, tags: ["a"], at: "1970-01-01T00:00:00.000000Z", blob: Uint8Array.of(1) },
    ]);
  });

  test("an instance gives what it would give to append, as it was at the call", async () => {
    class Base {
      #note = "first";
      get note() {
        return this.#note;
      }
      get broken() {
        throw new Error("not a column");
      }
      rename() {
        this.#note = "second";
      }
    }
    class Event extends Base {
      id = 0;
      get noColumn() {
        return 1;
      }
    }
    const { table, writer } = await setUp();
    const event = new Event();
    await writer.write([event, Object.assign(Object.create({ note: "inherited" }), { id: 1 })]);
    event.rename();
    await writer.close();
    expect(await rowsOf(table)).toEqual([
      { id: 0, note: "first" },
      { id: 1, note: "inherited" },
    ]);
  });
});

describe("failures", () => {
  test("a transient one is retried", async () => {
    const { table, store, writer } = await setUp();
    store.inject("fail-before", { path: ".parquet" }, { times: 2 });
    await writer.write({ id: 0 });
    await writer.close();
    expect(await idsOf(table)).toEqual([0]);
  });

  test("a lasting one shows on the next call, and every row is accounted for", async () => {
    const { table, store, writer } = await setUp({ maxRows: 2 });
    await writer.writeDurably(rowsWithIds(0, 2));
    store.before(COMMIT, denied);
    await writer.write(rowsWithIds(2, 4));
    await writer.write({ id: 4 });
    expect((await failureOf(writer.writeDurably({ id: 5 }))).code).toBe("STORAGE_DENIED");
    for (const call of [
      () => writer.write({ id: 6 }),
      () => writer.flush(),
      () => writer.close(),
    ]) {
      expect((await failureOf(call())).code).toBe("STORAGE_DENIED");
    }
    expect([await idsOf(table), writer.unwrittenRows()]).toEqual([[0, 1], rowsWithIds(2, 5)]);
  });

  test("rows whose outcome is unknown are neither repeated nor called unwritten", async () => {
    const { table, store, writer } = await setUp({ maxRows: 2 });
    store.inject("fail-after", COMMIT, { times: Infinity });
    await writer.write({ id: 0 });
    const inDoubt = failureOf(writer.writeDurably({ id: 1 }));
    await writer.write({ id: 2 });
    const untried = failureOf(writer.writeDurably({ id: 3 }));
    expect([(await inDoubt).code, (await untried).code]).toEqual([
      "COMMIT_OUTCOME_UNKNOWN",
      "WRITER_CLOSED",
    ]);
    expect([await idsOf(table), writer.unwrittenRows()]).toEqual([[0, 1], [{ id: 2 }]]);
  });

  test("an onCommit that throws stops the writer, and its rows stay committed", async () => {
    const { table, writer } = await setUp({ onCommit: () => Promise.reject(new Error("mine")) });
    await writer.write({ id: 0 });
    await expect(writer.close()).rejects.toThrow("mine");
    expect([await idsOf(table), writer.unwrittenRows()]).toEqual([[0], []]);
  });

  test("an abort commits nothing more", async () => {
    const controller = new AbortController();
    const { table, writer } = await setUp({ signal: controller.signal });
    await writer.write({ id: 0 });
    const waiting = failureOf(writer.writeDurably({ id: 1 }));
    controller.abort();
    expect([(await waiting).code, (await failureOf(writer.close())).code]).toEqual([
      "ABORTED",
      "ABORTED",
    ]);
    expect([await idsOf(table), writer.unwrittenRows()]).toEqual([[], [{ id: 0 }]]);
  });

  test("wrong options and a read-only table are refused at once", async () => {
    const table = await faultyTable();
    const wrong = [{ maxRow: 1 }, { maxRows: 0 }, { maxDelayMs: 2 ** 31 }, { onCommit: 1 }];
    for (const options of [
      ...wrong,
      { compact: { every: 1 } },
      { epochUnit: "days" },
      { user: 1 },
    ]) {
      expect(() => table.writer(options)).toThrow(
        expect.objectContaining({ code: "INVALID_ARGUMENT" }),
      );
    }
    const readOnly = await table.reopen({ readOnly: true });
    expect(() => readOnly.writer()).toThrow(expect.objectContaining({ code: "READ_ONLY" }));
  });
});

describe("invalid rows", () => {
  const constraints = { small: "id < 100" };

  test("go to the dead-letter callback, once each, and the rest are committed", async () => {
    const dead = [];
    const onInvalidRow = async (row, { code }) => dead.push([row, code]);
    const { table, store, writer } = await setUp({ onInvalidRow }, { constraints });
    store.inject("fail-before", { path: ".parquet" });
    const loop = { id: 9 };
    loop.note = [loop, loop];
    await writer.write([{ id: 0 }, { id: "x" }, { id: 1 }, { id: null }, 7, [{ id: 8 }], loop]);
    const durable = writer.writeDurably([{ id: 100 }, { id: 2 }, { id: 3, other: 1 }]);
    await writer.close();
    expect(await durable).toMatchObject({ rowsWritten: 1, rowsInvalid: 2 });
    expect(await idsOf(table)).toEqual([0, 1, 2]);
    expect(dead).toEqual([
      [{ id: "x" }, "INVALID_VALUE"],
      [{ id: null }, "CONSTRAINT_VIOLATION"],
      [7, "INVALID_VALUE"],
      [[{ id: 8 }], "INVALID_VALUE"],
      [expect.objectContaining({ id: 9 }), "INVALID_VALUE"],
      [{ id: 100 }, "CONSTRAINT_VIOLATION"],
      [{ id: 3, other: 1 }, "SCHEMA_MISMATCH"],
    ]);
  });

  test("are judged by the table's rules at the commit", async () => {
    const dead = [];
    const { table, store, writer } = await setUp({ onInvalidRow: (row) => dead.push(row) });
    const other = await table.reopen();
    await other.alter({ addColumns: "extra int" });
    store.before(COMMIT, () => other.addConstraint("small", "id < 100"));
    await writer.write([{ id: 0, extra: 1 }, { id: 100 }]);
    await writer.close();
    expect([await idsOf(table), dead]).toEqual([[0], [{ id: 100 }]]);
  });

  test("add no column under mergeSchema", async () => {
    const dead = [];
    const options = { mergeSchema: true, onInvalidRow: (row) => dead.push(row.id) };
    const { table, writer } = await setUp(options);
    await writer.write([
      { id: 0, flag: true },
      { id: "x", junk: 1 },
      { id: 1, flag: [1] },
      { id: 2 },
    ]);
    await writer.close();
    expect(dead).toEqual(["x", 1]);
    expect(await rowsOf(table)).toEqual([
      { id: 0, note: null, flag: true },
      { id: 2, note: null, flag: null },
    ]);
  });

  test("include those that no partition can take", async () => {
    const dead = [];
    const { table, writer } = await setUp(
      { onInvalidRow: (row) => dead.push(row.id) },
      { schema: "id int, p string not null", partitionBy: ["p"] },
    );
    await writer.write(["a", "", "b"].map((p, id) => ({ id, p })));
    await writer.close();
    expect([await idsOf(table), dead]).toEqual([[0, 2], [1]]);
  });

  test.each([
    [2, "6", 6n],
    [9000, 1.5, 1.5],
  ])("are not found in %i rows that fit one new column", async (count, last, stored) => {
    const { table, writer } = await setUp({ mergeSchema: true });
    await writer.write(range(0, count).map((id) => ({ id, n: id < count - 1 ? 5 : last })));
    await writer.close();
    const found = await rowsOf(table);
    expect([found.length, found.at(-1).n]).toEqual([count, stored]);
  });

  test("stop the writer if the callback throws", async () => {
    const { table, writer } = await setUp({
      onInvalidRow: () => Promise.reject(new Error("full")),
    });
    await writer.write([{ id: 0 }, { id: "x" }]);
    await expect(writer.close()).rejects.toThrow("full");
    expect([await idsOf(table), writer.unwrittenRows().length]).toEqual([[], 2]);
  });

  test("with no callback, stop the writer after the writes before them", async () => {
    const { table, writer } = await setUp();
    for (const rows of [{ id: 0 }, [{ id: 1 }, { id: "x" }], { id: 2 }]) await writer.write(rows);
    expect(await failureOf(writer.close())).toMatchObject({
      code: "INVALID_VALUE",
      details: { row: 2 },
    });
    expect(await idsOf(table)).toEqual([0]);
    expect(writer.unwrittenRows()).toEqual([{ id: 1 }, { id: "x" }, { id: 2 }]);
  });

  test("with no callback, fail only the writeDurably that brought them", async () => {
    const { table, writer } = await setUp();
    await writer.write({ id: 0 });
    const refused = failureOf(writer.writeDurably([{ id: 1 }, { id: "x" }]));
    await writer.write({ id: 2 });
    await writer.close();
    expect(await refused).toMatchObject({ code: "INVALID_VALUE", details: { row: 1 } });
    expect(await idsOf(table)).toEqual([0, 2]);
  });
});

describe("toWritable", () => {
  test("finishes once the rows are committed", async () => {
    const { table, writer } = await setUp({ maxRows: 7 });
    await pipeline(
      Readable.from([...rowsWithIds(0, 30), rowsWithIds(30, 40)]),
      writer.toWritable(),
    );
    expect(await idsOf(table)).toEqual(range(0, 40));
  });

  test("fails on a background failure, without waiting for another row", async () => {
    const { store, writer } = await setUp({ maxDelayMs: 0 });
    store.before(COMMIT, denied);
    const stream = writer.toWritable();
    stream.write({ id: 0 });
    expect((await once(stream, "error"))[0].code).toBe("STORAGE_DENIED");
  });

  test("commits the rows that it took when it is destroyed", async () => {
    const { table, writer } = await setUp();
    const stream = writer.toWritable();
    await new Promise((resolve) => stream.write({ id: 0 }, resolve));
    const [error] = await once(stream.destroy(new Error("the source failed")), "error");
    expect([error.message, await idsOf(table)]).toEqual(["the source failed", [0]]);
  });
});

describe("compaction", () => {
  test.each(FORMATS)("merges the writer's files on %s", async (_, format) => {
    const { table, writer } = await setUp({ maxRows: 1, compact: { everyCommits: 6 } }, format);
    for (const id of range(0, 8)) await writer.writeDurably({ id });
    await writer.close();
    expect((await table.files()).length).toBeLessThanOrEqual(3);
    expect(await idsOf(table)).toEqual(range(0, 8));
  });

  test("that fails is a warning, and fails no write", async () => {
    const warnings = [];
    const made = await faultyTable();
    const table = await made.reopen({ onWarning: (warning) => warnings.push(warning) });
    const reads = ({ method, path }) => method.startsWith("get") && path.endsWith(".parquet");
    made.storage.before(reads, denied, { times: Infinity });
    const writer = table.writer({ maxRows: 1, compact: { everyCommits: 3 } });
    for (const id of range(0, 4)) await writer.writeDurably({ id });
    await writer.close();
    made.storage.heal();
    expect([warnings.length, await idsOf(table)]).toEqual([1, range(0, 4)]);
  });
});

test("a replay is not skipped on the word of a table that has since been replaced", async () => {
  const { table, store, writer } = await setUp({ maxDelayMs: 0 });
  const write = () => writer.writeDurably({ id: 0 }, { txn: { appId: "source", version: 5 } });
  await write();
  await store.delete(await storedFiles(table));
  await memoryTable({ schema: "id int" }, store);
  await writer.discard("source");
  expect((await failureOf(write())).code).toBe("TXN_MISMATCH");
});
