import { describe, expect, test } from "@jest/globals";
import { schemaToString } from "varve";
import { memoryTable, rowsOf } from "../support/tables.js";
import { range } from "./support.js";

const schemaOf = async (table) => schemaToString((await table.snapshot()).schema);

describe.each(["delta", "iceberg"])("with mergeSchema, on %s", (format) => {
  const create = (schema = "id int") => memoryTable({ schema, format });

  test.each([
    [[], ["a"], "array<string>"],
    [{}, { n: 1n }, "struct<n:long>"],
    [[null], [true], "array<boolean>"],
    [[{}], [{ n: 1n }], "array<struct<n:long>>"],
    [{ a: null, b: [[]] }, { b: [["x"]] }, "struct<b:array<array<string>>>"],
  ])("a field that starts as %j waits for its type", async (empty, typed, type) => {
    const table = await create();
    const writer = table.writer({ mergeSchema: true, maxDelayMs: 0 });
    await writer.writeDurably({ id: 1, extra: empty });
    expect(await schemaOf(table)).toBe("id integer");
    await writer.writeDurably({ id: 2, extra: typed });
    await writer.close();
    expect(await schemaOf(table)).toBe(`id integer, extra ${type}`);
    expect(await rowsOf(table)).toEqual([
      { id: 1, extra: null },
      { id: 2, extra: typed },
    ]);
  });

  test("its siblings do not wait, in an append or an upsert", async () => {
    const table = await create("id int, user struct<name: string>");
    const row = { id: 1, user: { name: "a", roles: [] }, items: [{ sku: "x", tags: [], n: null }] };
    await table.append([row], { mergeSchema: true });
    await table.upsert([{ ...row, id: 2, more: {} }], { on: ["id"], mergeSchema: true });
    const stored = { user: { name: "a" }, items: [{ sku: "x" }] };
    expect(await rowsOf(table)).toEqual([1, 2].map((id) => ({ id, ...stored })));
  });

  test("it is stored as it is if a later row of the commit shows the type", async () => {
    const table = await create();
    const rows = range(0, 8193).map((id) => ({ id, tags: id < 8192 ? [] : ["a"] }));
    await table.append(rows, { mergeSchema: true });
    expect(await table.scan({ where: "id = 0" }).toArray()).toEqual([{ id: 0, tags: [] }]);
  });

  test("one that does not fit the type which then comes is an invalid row", async () => {
    const table = await create();
    const invalid = [];
    const writer = table.writer({ mergeSchema: true, onInvalidRow: (row) => invalid.push(row.id) });
    await writer.write([
      { id: 1, extra: [] },
      { id: 2, extra: "text" },
    ]);
    await writer.close();
    expect([invalid, await rowsOf(table)]).toEqual([[1], [{ id: 2, extra: "text" }]]);
  });
});
