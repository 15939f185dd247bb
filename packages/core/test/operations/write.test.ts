import { Readable } from "node:stream";
import { afterEach, describe, expect, test } from "@jest/globals";
import { tableFromArrays } from "apache-arrow";
import { configure, expr, MemoryStore, Table } from "varve";
import { failureOf, FLAVOURS, memoryTable, rowsOf, storedFiles } from "../support/tables.js";

const schema = "id int not null, name string";
const people = (...ids) => ids.map((id) => ({ id, name: `n${id}` }));

afterEach(() => configure({ memoryLimit: undefined }));

describe.each(FLAVOURS)("writing: %s", (_, flavour) => {
  test("takes arrays, iterables, streams and Arrow alike", async () => {
    const table = await memoryTable({ schema, ...flavour });
    await table.append(people(1));
    await table.append(new Set(people(2)));
    await table.append(Readable.from([people(3, 4), ...people(5)]));
    await table.append(tableFromArrays({ ID: Int32Array.of(6), name: ["n6"] }));
    expect(await rowsOf(table)).toEqual(people(1, 2, 3, 4, 5, 6));
  });

  test("a bad row names its place, and leaves no file behind", async () => {
    const table = await memoryTable({ schema, ...flavour });
    const before = await storedFiles(table);
    const rows = people(...Array(20_000).keys());
    const error = await failureOf(table.append(Readable.from([...rows, { id: "many" }])));
    expect(error).toMatchObject({ code: "INVALID_VALUE", details: { row: 20_000, column: "id" } });
    await expect(table.append([{ name: "x" }])).rejects.toMatchObject({
      code: "CONSTRAINT_VIOLATION",
    });
    expect((await failureOf(table.append([{ id: 1, age: 3 }]))).message).toContain("age");
    expect(await storedFiles(table)).toEqual(before);
  });

  test("mergeSchema adds columns, nested ones too", async () => {
    const table = await memoryTable({ schema: "id int, at struct<city: string>", ...flavour });
    await table.append([{ id: 1, at: { city: "Oslo" } }]);
    await table.append([{ id: 2, at: { city: "Rome", zip: "00100" }, vip: true }], {
      mergeSchema: true,
    });
    expect(await rowsOf(await table.reopen())).toEqual([
      { id: 1, at: { city: "Oslo", zip: null }, vip: null },
      { id: 2, at: { city: "Rome", zip: "00100" }, vip: true },
    ]);
  });

  test("overwrite replaces everything, or what matches", async () => {
    const table = await memoryTable({ schema, rows: people(1, 2, 3), ...flavour });
    await table.overwrite(people(5), { where: expr`id >= ${3}` });
    expect(await rowsOf(table)).toEqual(people(1, 2, 5));
    await expect(table.overwrite(people(0), { where: "id >= 3" })).rejects.toMatchObject({
      code: "CONSTRAINT_VIOLATION",
    });
    await table.overwrite(people(9), { partitionBy: ["name"] });
    expect(await rowsOf(table)).toEqual(people(9));
    expect((await table.files()).map((file) => file.partition)).toEqual([{ name: "n9" }]);
  });

  test("racing first appends create the table once, and all land", async () => {
    const storage = new MemoryStore();
    const write = (id) =>
      Table.appendTo("memory:///t", Readable.from(people(id)), { storage, ...flavour });
    await Promise.all([1, 2, 3, 4].map(write));
    const table = await Table.open("memory:///t", { storage });
    expect((await rowsOf(table)).map(({ name }) => name)).toEqual(["n1", "n2", "n3", "n4"]);
  });
});

test("a write that changes nothing makes no commit, unless it carries a txn", async () => {
  const table = await memoryTable({ schema, rows: people(1) });
  const results = [
    await table.append([]),
    await table.delete({ where: "id = 2" }),
    await table.update({ set: { name: "n1" } }),
    await table.upsert(people(1), { on: ["id"] }),
  ];
  expect(results.map(({ version, committed }) => [version, committed])).toEqual(
    Array(4).fill([0, false]),
  );
  const txn = { appId: "job", version: 7 };
  expect(await table.delete({ where: "id = 2", txn })).toMatchObject({
    version: 1,
    committed: true,
  });
  expect(await table.txnVersion("job")).toBe(7n);
});

test("many partitions in little memory still get one file each", async () => {
  configure({ memoryLimit: 16 * 2 ** 20 });
  const table = await memoryTable({
    schema: "id int, part int, text string",
    partitionBy: ["part"],
  });
  const rows = Array.from({ length: 40_000 }, (_, id) => ({
    id,
    part: id % 30,
    text: `${id}`.repeat(12),
  }));
  await table.append(Readable.from(rows));
  expect(await table.files()).toHaveLength(30);
  expect(await rowsOf(table, { where: "part = 7" })).toEqual(rows.filter(({ part }) => part === 7));
  expect(await table.scan().count()).toBe(rows.length);
});

test("a handle that has not seen another writer's alteration is not refused for it", async () => {
  const table = await memoryTable({ schema, rows: people(1) });
  await (await table.reopen()).alter({ addColumns: "age int" });
  await table.append([{ id: 2, age: 30 }]);
  expect(await rowsOf(table, { columns: ["id", "age"] })).toEqual([
    { id: 1, age: null },
    { id: 2, age: 30 },
  ]);
});

test("an aborted write commits nothing", async () => {
  const table = await memoryTable({ schema });
  const controller = new AbortController();
  function* rows() {
    yield* people(1);
    controller.abort();
  }
  await expect(table.append(rows(), { signal: controller.signal })).rejects.toMatchObject({
    code: "ABORTED",
  });
  expect((await table.snapshot()).version).toBe(0);
});

describe("create", () => {
  test("refuses an existing table, unless ifNotExists leaves it as it is", async () => {
    const { storage, url } = await memoryTable({ schema, rows: people(1) });
    await expect(Table.create(url, { schema, storage })).rejects.toMatchObject({
      code: "TABLE_EXISTS",
    });
    const same = await Table.create(url, {
      schema,
      rows: people(2),
      storage,
      ifNotExists: true,
      txn: { appId: "app", version: 1 },
    });
    expect(await rowsOf(same)).toEqual(people(1));
    expect(await same.txnVersion("app")).toBeUndefined();
  });

  test.each([
    { schema: "x int" },
    { schema: "id string" },
    { schema, partitionBy: ["id"] },
    { schema, constraints: { positive: "id > 0" } },
    { schema, properties: { "delta.appendOnly": "true" } },
  ])("ifNotExists refuses a table that is not as stated: %j", async (stated) => {
    const { storage, url } = await memoryTable({ schema });
    await expect(
      Table.create(url, { ...stated, storage, ifNotExists: true }),
    ).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
  });

  test("takes the schema from all of the rows", async () => {
    const rows = [...Array(9000).fill({ n: 1, empty: null }), { n: 1.5, late: "x" }];
    const table = await memoryTable({ rows });
    expect((await table.describe()).schema).toBe("n double, empty string, late string");
  });

  test.each([
    [{}, /needs a schema/],
    [{ schema, partitonBy: ["id"] }, /no option "partitonBy"/],
    [{ schema, constraints: { c: "agee > 0" } }, /constraint "c".*agee/],
    [{ schema: "a int, b int generated always as (c + 1)" }, /generated column "b"/],
    [{ schema, formatVersion: 1 }, /for Iceberg/],
  ])("refuses %j and stores nothing", async (options, message) => {
    const storage = new MemoryStore();
    await expect(memoryTable(options, storage)).rejects.toThrow(message);
    expect(await storedFiles({ storage })).toEqual([]);
  });
});

test("a table that is opened read-only refuses every write", async () => {
  const table = await (await memoryTable({ schema })).reopen({ readOnly: true });
  const writes = [
    table.append(people(1)),
    table.stage(people(1)),
    table.optimize(),
    table.checkpoint(),
  ];
  const errors = await Promise.all(writes.map(failureOf));
  expect(errors.map(({ code }) => code)).toEqual(Array(4).fill("READ_ONLY"));
});
