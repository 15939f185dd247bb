import { expect, test } from "@jest/globals";
import { makeTable } from "apache-arrow";
import { MemoryStore, Table } from "../../src/index.js";

const ROWS = 200_000;

class CountingStore extends MemoryStore {
  dataBytes = 0;

  async getRange(path, range, options) {
    const object = await super.getRange(path, range, options);
    if (path.endsWith(".parquet")) this.dataBytes += object?.bytes.length ?? 0;
    return object;
  }
}

const noiseOf = (id) => (id % 1000 === 7 ? NaN : Math.sin(id));

async function sortedTable(appends = 1) {
  const storage = new CountingStore();
  const table = await Table.create("memory://t", { schema: "id int, noise double", storage });
  for (let part = 0; part < appends; part++) {
    const id = new Int32Array(ROWS / appends).map((_, row) => (part * ROWS) / appends + row);
    await table.append(makeTable({ id, noise: Float64Array.from(id, noiseOf) }));
  }
  const read = async (where) => {
    storage.dataBytes = 0;
    const rows = await table.scan({ where }).toArray();
    return { rows, bytes: storage.dataBytes };
  };
  return { storage, table, read };
}

const rowsOf = (...ids) => ids.map((id) => ({ id, noise: noiseOf(id) }));

test("a look-up reads a page of each column, and nothing when it is repeated", async () => {
  const { read } = await sortedTable();
  const first = await read("id = 123456");
  expect(first.rows).toEqual(rowsOf(123_456));
  expect(first.bytes).toBeLessThan(300_000);
  expect(await read("id = 123456")).toEqual({ rows: first.rows, bytes: 0 });
});

test("a row group too small to have a page index is cached too", async () => {
  const { table, read } = await sortedTable(20);
  await table.optimize();
  expect((await read("id = 123456")).bytes).toBeGreaterThan(0);
  expect(await read("id = 123456")).toEqual({ rows: rowsOf(123_456), bytes: 0 });
});

test("skipping pages loses no row", async () => {
  const { read } = await sortedTable();
  expect((await read("id in (0, 15384, 15385, 199999)")).rows).toEqual(
    rowsOf(0, 15_384, 15_385, 199_999),
  );
  expect((await read("id between 15000 and 79999")).rows).toHaveLength(65_000);
  expect((await read("id = 5 or noise > 2")).rows).toHaveLength(1 + ROWS / 1000);
  expect((await read("id is null")).rows).toEqual([]);
});

test("row groups that optimize copies keep their page index", async () => {
  const { table, read } = await sortedTable(2);
  await table.optimize();
  expect(await table.files()).toHaveLength(1);
  const { rows, bytes } = await read("id = 123456");
  expect(rows).toEqual(rowsOf(123_456));
  expect(bytes).toBeLessThan(300_000);
});

test("what is cached is not served once the file has changed or gone", async () => {
  const { storage, table, read } = await sortedTable();
  await read("id = 1");
  const path = `t/${(await table.files())[0].path}`;
  await storage.put(path, (await storage.get(path)).bytes.slice().fill(7, 1000, 2000));
  await expect(read("id = 1")).rejects.toMatchObject({ code: "CORRUPT_FILE" });
  await storage.delete([path]);
  await expect(read("id = 1")).rejects.toMatchObject({ code: "FILE_NOT_FOUND" });
});
