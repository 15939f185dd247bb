import { expect, test } from "@jest/globals";
import { memoryTable } from "../support/tables.js";

const schema = "id int, name string, ok boolean, p struct<x:int>";

async function actionsOf({ storage }, version) {
  const { bytes } = await storage.get(`table/_delta_log/${String(version).padStart(20, "0")}.json`);
  const lines = Buffer.from(bytes).toString().trim().split("\n");
  return Object.assign({}, ...lines.map((line) => JSON.parse(line)));
}

const domainOf = async (table, version) =>
  JSON.parse((await actionsOf(table, version)).domainMetadata.configuration).clusteringColumns;

test("a new table declares its clustering, and optimize follows it", async () => {
  const table = await memoryTable({ schema, clusterBy: ["ID", "p.x"], rows: [{ id: 1 }] });
  expect((await actionsOf(table, 0)).protocol.writerFeatures).toEqual(
    expect.arrayContaining(["clustering", "domainMetadata"]),
  );
  expect(await domainOf(table, 0)).toEqual([["id"], ["p", "x"]]);
  const { version } = await table.optimize();
  expect((await actionsOf(table, version)).add.clusteringProvider).toBe("varve");
  expect((await (await table.reopen()).describe()).clusterBy).toEqual(["id", "p.x"]);
});

test("clustering is added, follows a rename by physical name, and is removed", async () => {
  const table = await memoryTable({ schema, properties: { "delta.columnMapping.mode": "name" } });
  await table.alter({ clusterBy: ["name"] });
  expect(await domainOf(table, 1)).toEqual([[expect.stringMatching(/^col-/)]]);
  await table.alter({ renameColumns: { name: "label" } });
  expect((await table.snapshot()).clusterBy).toEqual(["label"]);
  await expect(table.alter({ dropColumns: "label" })).rejects.toThrow(/cannot be dropped/);
  expect((await table.alter({ clusterBy: ["label"] })).committed).toBe(false);
  await table.alter({ clusterBy: [] });
  expect(await domainOf(table, 3)).toEqual([]);
  await table.alter({ dropColumns: "label" });
});

test.each([
  [{ clusterBy: ["ok"] }, /no minimum and maximum/],
  [{ clusterBy: ["id", "ID"] }, /named twice/],
  [{ clusterBy: ["a", "b", "c", "d", "e"] }, /at most 4/],
  [{ clusterBy: ["id"], partitionBy: ["name"] }, /never both/],
  [
    { clusterBy: ["name"], properties: { "delta.dataSkippingNumIndexedCols": "1" } },
    /no statistics/,
  ],
])("%j is refused", async (options, message) => {
  await expect(memoryTable({ schema, ...options })).rejects.toThrow(message);
});
