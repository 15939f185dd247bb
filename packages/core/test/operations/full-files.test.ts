import { setTimeout } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { MemoryStore, Table } from "../../src/index.js";
import { collect } from "../../src/runtime/concurrency.js";

const ROWS = Array.from({ length: 30_000 }, (_, id) => ({ id }));

/** Its first data file is stored last, or not at all. */
class SlowStore extends MemoryStore {
  fails = false;
  dataFiles = 0;

  async put(path, bytes, options) {
    if (path.endsWith(".parquet") && this.dataFiles++ === 0) {
      await setTimeout(50);
      if (this.fails) throw new Error("The disk is gone.");
    }
    return super.put(path, bytes, options);
  }
}

function createTable(storage) {
  const properties = { "delta.targetFileSize": "1000" };
  return Table.create("memory://events", { schema: "id integer", properties, storage });
}

test("a write waits for each full file, which is stored while the next is encoded", async () => {
  const storage = new SlowStore();
  const table = await createTable(storage);
  await table.append(ROWS);
  expect(storage.dataFiles).toBeGreaterThan(2);
  const ids = (await collect(table.scan())).map(({ id }) => id);
  expect(ids.sort((a, b) => a - b).join()).toBe([...ROWS.keys()].join());
});

test("a full file that cannot be stored fails the write, which leaves nothing", async () => {
  const storage = Object.assign(new SlowStore(), { fails: true });
  const table = await createTable(storage);
  await expect(table.append(ROWS)).rejects.toThrow(/disk is gone/);
  const paths = (await collect(storage.list(""))).map(({ path }) => path);
  expect(paths.filter((path) => path.endsWith(".parquet"))).toEqual([]);
  expect(await collect(table.scan())).toEqual([]);
});
