import { expect, test } from "@jest/globals";
import { beforeNextCommit } from "../support/races.js";
import { memoryTable, rowsOf } from "../support/tables.js";

const logPath = (version) => `table/_delta_log/${String(version).padStart(20, "0")}.json`;

test("a second run reads a file that the first dropped whole, if its statistics are gone", async () => {
  const table = await memoryTable({ schema: "id int" });
  await table.append([{ id: 1 }, { id: 2 }]);
  await table.append([{ id: 9 }]);
  beforeNextCommit(table, async () => {
    const { bytes } = await table.storage.get(logPath(1));
    const lines = Buffer.from(bytes).toString().trim().split("\n");
    const { add } = lines.map((line) => JSON.parse(line)).find((action) => action.add);
    const again = { add: { ...add, stats: undefined, dataChange: false } };
    await table.storage.put(logPath(3), Buffer.from(JSON.stringify(again)));
  });
  await table.delete({ where: "id < 5" });
  expect(await rowsOf(table)).toEqual([{ id: 9 }]);
});
