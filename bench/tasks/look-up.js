import assert from "node:assert/strict";
import { LocalStore, Table } from "varve";
import { median } from "../harness/statistics.js";

const REPEATS = 51;

export async function lookUp({ table: url, id }) {
  let bytes = 0;
  class CountingStore extends LocalStore {
    async getRange(path, range, options) {
      const object = await super.getRange(path, range, options);
      if (path.endsWith(".parquet")) bytes += object.bytes.length;
      return object;
    }
  }
  const table = await Table.open(url, { storage: new CountingStore(url) });
  async function timed() {
    const started = performance.now();
    assert.equal((await table.scan({ where: `id = ${id}` }).toArray()).length, 1);
    return performance.now() - started;
  }
  return async () => {
    await timed();
    const firstBytes = bytes;
    const times = [];
    while (times.length < REPEATS) times.push(await timed());
    return { facts: { firstBytes, laterBytes: bytes - firstBytes, laterMs: median(times) } };
  };
}
