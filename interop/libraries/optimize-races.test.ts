import { afterAll, beforeAll, describe, expect, jest, test } from "@jest/globals";
import { LocalStore, Table } from "varve";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startPython } from "../support/python.js";

let python;
beforeAll(async () => void (python = await startPython()), 600_000);
afterAll(() => python?.close());

describe.each([
  [
    "delta-rs",
    { properties: { "delta.enableDeletionVectors": "true" } },
    "result = delta_rows(path)",
  ],
  ["PyIceberg", { format: "iceberg" }, "result = rows(iceberg_table(path).scan().to_arrow())"],
])("%s", (_, options, code) => {
  test.each([[[]], [["v", "id"]]])(
    "reads the deletes that optimize carried over: Z-order by %j",
    async (zOrderBy) => {
      const path = temporaryFolder();
      const table = await Table.create(path, { schema: "id int, v int", ...options });
      const all = Array.from({ length: 30 }, (__, id) => ({ id, v: id % 4 }));
      for (const start of [0, 10, 20]) await table.append(all.slice(start, start + 10));
      const other = await Table.open(path);

      // Optimize has read its files by the time that it first calls this.
      const spy = jest.spyOn(LocalStore.prototype, "putIfAbsent");
      spy.mockImplementation(async function (...request) {
        spy.mockRestore();
        await other.delete({ where: "id IN (3, 29)" });
        await other.upsert([{ id: 15, v: 9 }], { on: ["id"] });
        return this.putIfAbsent(...request);
      });
      const { metrics } = await table.optimize({ zOrderBy });
      expect(metrics).toMatchObject({ commits: 1, deletesCarried: 3 });

      const read = await python.run(code, { path });
      expect(read.map(({ id, v }) => [Number(id), Number(v)]).sort(([a], [b]) => a - b)).toEqual(
        all.filter(({ id }) => id !== 3 && id !== 29).map(({ id, v }) => [id, id === 15 ? 9 : v]),
      );
    },
  );
});
