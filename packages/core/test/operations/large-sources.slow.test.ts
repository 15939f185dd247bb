/** Sources that are worked on in many steps, so that every border between two steps is crossed. */
import { describe, expect, test } from "@jest/globals";
import { expr } from "../../src/index.js";
import { failureOf, memoryTable, rowsOf, sortedBy } from "../support/tables.js";

const KEYS = 18_000;
const SPEC = { on: ["id"], sequenceBy: "seq", deleteWhen: "op = 'd'" };
const SCHEMA = "id long, a string, b int, seq int";
const newTable = () => memoryTable({ schema: SCHEMA });
const scramble = (value) => Math.imul(value ^ (value >>> 7), 0x9e3779b1) >>> 8;
const textOf = (rows) => sortedBy(rows, "id").map(({ id, a, b, seq }) => `${id} ${a} ${b} ${seq}`);
const wholeRows = () =>
  Array.from({ length: KEYS }, (_, id) => ({ id, a: `a${id}`, b: id, seq: 1 }));

function inSequence(changes) {
  const rows = new Map();
  for (const { op, ...row } of changes) {
    if (op === "d") rows.delete(row.id);
    else rows.set(row.id, { a: null, b: null, ...rows.get(row.id), ...row });
  }
  return [...rows.values()];
}

describe("a large source", () => {
  test("in any order leaves what its changes leave in sequence", async () => {
    const changes = Array.from({ length: 3 * KEYS }, (_, seq) => {
      // One key has a fifth of all changes.
      const id = seq % 5 === 0 ? 7 : scramble(seq) % KEYS;
      const kinds = [{ op: "d" }, { a: `a${seq}`, b: seq }, { a: `a${seq}` }, { b: seq }];
      return { op: "u", id, seq, ...kinds[scramble(seq + 1) % 4] };
    });
    const table = await newTable();
    const half = (side) => changes.filter(({ seq }) => scramble(seq + 2) % 2 === side);
    for (const batch of [half(0).reverse(), half(1), half(0)]) await table.upsert(batch, SPEC);
    expect(textOf(await rowsOf(table))).toEqual(textOf(inSequence(changes)));
  });

  test("is refused for one late tie, and commits nothing when it is replayed", async () => {
    const [table, rows, spec] = [await newTable(), wholeRows(), { on: ["id"], sequenceBy: "seq" }];
    await table.upsert(rows, spec);
    const { version } = table;
    await table.upsert(rows, spec);
    const row = KEYS - 3;
    const error = await failureOf(table.upsert(rows.with(row, { ...rows[row], b: -1 }), spec));
    expect(error).toMatchObject({ code: "INVALID_VALUE", details: { row, column: "b" } });
    expect(table.version).toBe(version);
  });

  test("joins on an expression, and leaves position deletes for the rows that it changes", async () => {
    const table = await memoryTable({ format: "iceberg", schema: SCHEMA });
    await table.append(wholeRows());
    const source = wholeRows().map(({ id }) => ({ key: `${id + 10}`, b: -id }));
    const on = "target.id = cast(source.key AS long)";
    await table.merge(source, { on, whenMatched: { update: { b: expr`source.b` } } });
    const expected = wholeRows().map((row) => (row.id < 10 ? row : { ...row, b: 10 - row.id }));
    expect(textOf(await rowsOf(table))).toEqual(textOf(expected));
  });

  test("replaces the keys of every partition through equality deletes", async () => {
    const partitionBy = ["bucket(4, id)"];
    const table = await memoryTable({ format: "iceberg", schema: SCHEMA, partitionBy });
    await table.append(wholeRows());
    const newer = wholeRows().map((row) => ({ ...row, seq: 2 }));
    await table.upsert([...wholeRows().slice(9), ...newer], { on: ["id"], equalityDeletes: true });
    expect(textOf(await rowsOf(table))).toEqual(textOf(newer));
  });

  test("names the row of a late bad value", async () => {
    const [table, row] = [await newTable(), KEYS - 3];
    const rows = wholeRows().with(row, { id: row, a: "a", b: 1.5, seq: 1 });
    for (const write of [() => table.append(rows), () => table.upsert(rows, { on: ["id"] })]) {
      expect(await failureOf(write())).toMatchObject({ details: { row } });
    }
  });
});
