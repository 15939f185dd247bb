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
  ])(
    "a field that starts as %j is rescued while it waits for its type",
    async (empty, typed, type) => {
      const table = await create();
      const writer = table.writer({ mergeSchema: true, maxDelayMs: 0 });
      await writer.writeDurably({ id: 1, extra: empty });
      expect(await schemaOf(table)).toBe("id integer, _rescued string");
      await writer.writeDurably({ id: 2, extra: typed });
      await writer.close();
      expect(await schemaOf(table)).toBe(`id integer, _rescued string, extra ${type}`);
      expect(await rowsOf(table)).toEqual([
        { id: 1, extra: null, _rescued: JSON.stringify({ extra: empty }) },
        { id: 2, extra: typed, _rescued: null },
      ]);
    },
  );

  test.each([{}, { on: ["id"] }])(
    "its siblings do not wait, in a writer with %j",
    async (keyed) => {
      const table = await create("id int, user struct<name: string>");
      const items = [{ sku: "x", tags: [], n: null }];
      const invalid = [];
      const onInvalidRow = (row) => invalid.push(row.id);
      const writer = table.writer({ ...keyed, mergeSchema: true, onInvalidRow });
      await writer.write([
        { id: 1, user: { name: "a", roles: [] }, items, more: {}, nothing: null },
        { id: "wrong", more: {} },
      ]);
      await writer.close();
      const _rescued = JSON.stringify({ user: { roles: [] }, items, more: {} });
      expect(await rowsOf(table)).toEqual([
        { id: 1, user: { name: "a" }, items: [{ sku: "x" }], _rescued },
      ]);
      expect(invalid).toEqual(["wrong"]);
    },
  );

  test.each([
    [{ tags: [] }, "tags"],
    [{ user: { name: "a", more: {} } }, "more"],
    [{ items: [{ sku: "x", tags: [] }] }, "tags"],
  ])("an append or an upsert refuses to lose the empty value in %j", async (fields, name) => {
    const table = await create("id int, user struct<name: string>");
    const rows = [{ id: 1, ...fields }];
    const refused = new RegExp(`${name}.* only empty values`);
    await expect(table.append(rows, { mergeSchema: true })).rejects.toThrow(refused);
    await expect(table.upsert(rows, { on: ["id"], mergeSchema: true })).rejects.toThrow(refused);
    const merge = { on: "t.id = s.id", whenNotMatched: [{ insert: "*" }] };
    await expect(table.merge(rows, { ...merge, mergeSchema: true })).rejects.toThrow(refused);
    await table.append([{ id: 2, tags: null, user: { name: "b", more: null } }], {
      mergeSchema: true,
    });
    expect(await rowsOf(table)).toEqual([{ id: 2, user: { name: "b" } }]);
  });

  test.each([{}, { on: ["id"] }])(
    "an invalid row does not part it from its type (%j)",
    async (keyed) => {
      const table = await create();
      const invalid = [];
      const onInvalidRow = (row) => invalid.push(row.id);
      const writer = table.writer({ ...keyed, mergeSchema: true, onInvalidRow });
      const rows = [{ id: 1, tags: [] }, { id: "wrong" }, { id: 2, tags: ["a"] }];
      await writer.write(rows);
      await writer.close();
      expect([invalid, await rowsOf(table)]).toEqual([["wrong"], [rows[0], rows[2]]]);
    },
  );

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
