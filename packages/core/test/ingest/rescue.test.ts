import { Readable } from "node:stream";
import { describe, expect, test } from "@jest/globals";
import { fromFiles } from "varve";
import { failureOf, memoryTable, rowsOf } from "../support/tables.js";

const SCHEMA = `id int not null, n int, user struct<name: string, age: int>,
  items array<struct<sku: string>>`;
const BLANK = { id: 1, n: null, user: null, items: null };

async function written(table, rows, options = {}) {
  const writer = table.writer({ rescueColumn: "_rescued", ...options });
  await writer.write(rows);
  await writer.close();
  return rowsOf(table);
}

describe.each(["delta", "iceberg"])("on %s", (format) => {
  const create = (schema = SCHEMA) => memoryTable({ schema, format });

  test("each field is stored or rescued", async () => {
    const odd = { big: 2n ** 64n, bytes: Buffer.from("hi"), map: new Map([[1, NaN]]), none: null };
    const cases = [
      [{ n: 1 }, { n: 1 }, null],
      [{ n: "1", extra: [] }, {}, '{"extra":[],"n":"1"}'],
      [{ N: 1, n: 2 }, { n: 2 }, '{"N":1}'],
      [
        { user: { name: "a", age: 1.5, x: 1 } },
        { user: { name: "a", age: null } },
        '{"user":{"x":1,"age":1.5}}',
      ],
      [{ user: "a" }, {}, '{"user":"a"}'],
      [{ items: [{ sku: "a", x: 1 }] }, { items: [{ sku: "a" }] }, '{"items":[{"sku":"a","x":1}]}'],
      [{ items: [{ sku: "a" }, 5] }, {}, '{"items":[{"sku":"a"},5]}'],
      [{ _rescued: "mine" }, {}, '{"_rescued":"mine"}'],
      [JSON.parse('{"__proto__":{"n":1}}'), {}, '{"__proto__":{"n":1}}'],
      [odd, {}, '{"big":18446744073709551616,"bytes":"aGk=","map":[[1,"NaN"]],"none":null}'],
    ];
    const rows = cases.map(([row], id) => ({ id, ...row }));
    expect(await written(await create(), rows)).toEqual(
      cases.map(([, stored, _rescued], id) => ({ ...BLANK, id, ...stored, _rescued })),
    );
  });

  test("with mergeSchema, only what cannot be a column is rescued", async () => {
    const rows = [
      { id: 1, a: [], b: [], c: null },
      { id: 2, a: 1, "": 1 },
      { id: 3, a: "x", d: true },
    ];
    expect(await written(await create("id int"), rows, { mergeSchema: true })).toEqual([
      { id: 1, a: null, d: null, _rescued: '{"b":[],"a":[]}' },
      { id: 2, a: 1n, d: null, _rescued: '{"":1}' },
      { id: 3, a: null, d: true, _rescued: '{"a":"x"}' },
    ]);
  });

  test("a keyed writer still sees what deleteWhen tests", async () => {
    const changes = [
      { id: 1, n: 1, op: "c" },
      { id: 2, n: "two", op: "c" },
      { id: 1, op: "d" },
    ];
    const options = { on: ["id"], deleteWhen: "op = 'd'" };
    expect(await written(await create("id int, n int"), changes, options)).toEqual([
      { id: 2, n: null, _rescued: '{"n":"two"}' },
    ]);
  });
});

test("a row that cannot be stored goes to onInvalidRow as it was written", async () => {
  const table = await memoryTable({ schema: "id int not null, n int default 7" });
  const circular = { id: 3 };
  circular.self = circular;
  const invalid = [];
  const rows = [{ id: "one", x: 1 }, { id: 2, n: "two" }, circular];
  const stored = await written(table, rows, { onInvalidRow: (row) => invalid.push(row) });
  expect(stored).toEqual([{ id: 2, n: null, _rescued: '{"n":"two"}' }]);
  expect(invalid).toMatchObject([{ id: "one", x: 1 }, { id: 3 }]);
});

test("writers that start together add the column once, and it must hold text", async () => {
  const table = await memoryTable({ schema: "id int" });
  await Promise.all([1, 2, 3].map(async (id) => written(await table.reopen(), { id, x: id })));
  expect((await rowsOf(table)).map((row) => JSON.parse(row._rescued).x)).toEqual([1, 2, 3]);
  const failure = await failureOf(written(table, { id: 4 }, { rescueColumn: "id" }));
  expect(failure.code).toBe("INVALID_ARGUMENT");
});

test("followed JSON keeps the digits of its numbers", async () => {
  const table = await memoryTable({ schema: "id int" });
  const stream = Readable.from([Buffer.from('{"id":1,"price":0.12345678901234567890123}\n')]);
  await fromFiles({ name: "events.jsonl", stream }).follow(table, { rescueColumn: "rest" });
  expect(await rowsOf(table)).toEqual([{ id: 1, rest: '{"price":0.12345678901234567890123}' }]);
});
