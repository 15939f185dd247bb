import { afterEach, describe, expect, jest, test } from "@jest/globals";
import fc from "fast-check";
import { failureOf, memoryTable, rowsOf, sortedBy, storedFiles } from "../support/tables.js";

const DAY_MS = 86_400_000;
const SPEC = { on: ["id"], sequenceBy: "seq", deleteWhen: "op = 'd'" };
const put = (id, seq, values = { a: `a${seq}`, b: seq }) => ({ op: "u", id, seq, ...values });
const del = (id, seq) => ({ op: "d", id, seq });
const idsOf = async (table) => (await rowsOf(table)).map(({ id }) => id);
const tombstoneFiles = async (table) =>
  (await storedFiles(table)).filter((path) => path.includes("_varve/tombstones/"));

/** The rows that the changes leave when they are applied one by one, in sequence. */
function inSequence(changes) {
  const rows = new Map();
  for (const { op, ...row } of sortedBy(changes, "seq")) {
    if (op === "d") rows.delete(row.id);
    else rows.set(row.id, { a: null, b: null, ...rows.get(row.id), ...row });
  }
  return sortedBy([...rows.values()], "id");
}

const KINDS = [
  del,
  put,
  (id, seq) => put(id, seq, { a: `a${seq}` }),
  (id, seq) => put(id, seq, { b: seq % 2 ? seq : null }),
];
/** Changes to many keys, shuffled, partly repeated, and cut into batches. */
const deliveries = fc
  .array(
    fc.tuple(
      fc.nat(29),
      fc.constantFrom(...KINDS),
      fc.array(fc.nat(4), { minLength: 1, maxLength: 2 }),
      fc.nat(),
    ),
    {
      minLength: 150,
    },
  )
  .map((drawn) => {
    const changes = drawn.map(([id, kind], seq) => kind(id, seq));
    const order = [...changes.keys()].sort((a, b) => drawn[a][3] - drawn[b][3]);
    const batchOf = (batch) => order.filter((i) => drawn[i][2].includes(batch));
    return { changes, batches: [0, 1, 2, 3, 4].map((n) => batchOf(n).map((i) => changes[i])) };
  });

afterEach(() => jest.restoreAllMocks());

describe.each(["delta", "iceberg"])("sequenceBy on %s", (format) => {
  const newTable = (more = {}) =>
    memoryTable({ format, schema: "id int, a string, b int, seq int", ...more });

  test("the result depends only on the set of changes", async () => {
    const property = fc.asyncProperty(deliveries, fc.boolean(), async (delivery, atOnce) => {
      const { changes, batches } = delivery;
      const table = await newTable();
      const send = async (batch) => (await table.reopen()).upsert(batch, SPEC);
      if (atOnce) await Promise.all(batches.map(send));
      else for (const batch of batches) await send(batch);
      expect(await rowsOf(table)).toEqual(inSequence(changes));
      expect((await table.upsert(changes, SPEC)).committed).toBe(false);
    });
    const numRuns = 5 * Number(process.env.VARVE_MODEL_SEEDS ?? 1);
    await fc.assert(property, { seed: 18, numRuns, endOnFailure: true });
  });

  test("a delete outlasts older and equal changes, also where it found no row", async () => {
    const table = await newTable();
    await table.upsert([put(1, 1), put(3, 4), put(4, 1)], SPEC);
    await table.upsert([del(1, 5), del(2, 5), del(3, undefined), del(4, 5)], SPEC);
    await table.upsert([put(1, 5), put(2, 4), put(3, 4), put(4, 6)], SPEC);
    expect(await idsOf(table)).toEqual([4]);
    await table.upsert([{ id: 2, a: "late", b: 0, seq: 3 }], { on: ["id"], sequenceBy: "seq" });
    expect(await idsOf(table)).toEqual([4]);
  });

  test("changes that differ at one sequence value are refused, until a column breaks the tie", async () => {
    const table = await newTable();
    await table.upsert([put(1, 5, { a: "x", b: null }), put(4, 5), del(2, 5)], SPEC);
    const [first, second] = [1, 2].map((b) => put(3, 5, { a: `tie ${b}`, b }));
    for (const tied of [[first, second], [put(1, 5, { a: "y" })]]) {
      const { message } = await failureOf(table.upsert(tied, SPEC));
      expect(message).toMatch(/another "a".*sequenceBy: \["seq", "offset"\]/);
    }

    const grouped = table.transaction((writes) => {
      for (const a of ["x", "y"]) writes.upsert([put(5, 9, { a, b: 1 })], SPEC);
    });
    expect((await failureOf(grouped)).code).toBe("INVALID_VALUE");

    const spec = { ...SPEC, sequenceBy: ["seq", "b"] };
    await table.upsert([second, first, put(1, 5, { a: "y", b: 0 }), { ...del(4, 5), b: 6 }], spec);
    const late = [first, second, put(1, 4, { a: "z", b: 9 }), put(2, 4), put(4, 5)];
    expect((await table.upsert(late, spec)).committed).toBe(false);
    expect((await rowsOf(table)).map(({ a }) => a)).toEqual(["y", "tie 2"]);
    await table.upsert([put(4, 5, { a: "back", b: 7 }), del(3, undefined)], spec);
    expect(await idsOf(table)).toEqual([1, 4]);
    expect((await failureOf(table.upsert([del(1, 6)], spec))).message).toMatch(/no value for "b"/);
  });

  test("tombstones follow a restore, and outlast a vacuum", async () => {
    const table = await newTable();
    const first = await table.upsert([put(9, 1), del(1, 5)], SPEC);
    await table.upsert([del(2, 5)], SPEC);
    await table.restore({ version: first.version });
    await table.vacuum({ retainMs: 0, allowShortRetention: true });
    await table.upsert([put(1, 4), put(2, 4)], SPEC);
    expect(await idsOf(table)).toEqual([2, 9]);
  });

  test("a write that fails leaves no tombstone", async () => {
    const table = await newTable({ schema: "id int, a string not null, b int, seq int" });
    await failureOf(table.upsert([del(1, 5), put(2, 1, { a: null, b: 1 })], SPEC));
    expect(await tombstoneFiles(table)).toEqual([]);
    await table.upsert([put(1, 4)], SPEC);
    expect(await idsOf(table)).toEqual([1]);
  });

  test("tombstones expire, and vacuum then deletes their files", async () => {
    const table = await newTable({ properties: { "varve.tombstoneRetentionDays": "3" } });
    await table.upsert([del(1, 5), del(2, 5)], SPEC);
    const start = Date.now();
    const clock = jest.spyOn(Date, "now").mockReturnValue(start + 2 * DAY_MS);
    await table.upsert([del(3, 5)], SPEC);
    await table.vacuum();
    await table.upsert([put(1, 4)], SPEC);
    expect(await idsOf(table)).toEqual([]);
    clock.mockReturnValue(start + 4.5 * DAY_MS);
    await table.vacuum();
    await table.upsert([put(2, 4), put(3, 4)], SPEC);
    expect(await idsOf(table)).toEqual([2]);
    clock.mockReturnValue(start + 7 * DAY_MS);
    await table.vacuum();
    expect(await tombstoneFiles(table)).toEqual([]);
  });

  test("tombstones survive a rename, a widening and another order of the keys", async () => {
    const properties = format === "delta" ? { "delta.columnMapping.mode": "name" } : {};
    const table = await newTable({ properties });
    await table.upsert([{ ...del(1, 5), a: "x" }], { ...SPEC, on: ["id", "a"] });
    await table.alter({ renameColumns: { a: "zone" }, widenColumns: ["id long", "seq long"] });
    const late = ["x", "y"].map((zone) => put(1, 4, { zone, b: 1 }));
    await table.upsert(late, { ...SPEC, on: ["zone", "id"] });
    expect(await rowsOf(table, { columns: ["zone"] })).toEqual([{ zone: "y" }]);
  });

  test("a lost tombstone file is an error that names the way on", async () => {
    const table = await newTable();
    await table.upsert([del(1, 5)], SPEC);
    await table.storage.delete(await tombstoneFiles(table));
    const { message } = await failureOf(table.upsert([put(1, 4)], SPEC));
    expect(message).toMatch(/is missing.*varve\.tombstoneRetentionDays to 0/);
  });
});
