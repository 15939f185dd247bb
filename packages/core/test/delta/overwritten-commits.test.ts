import { expect, test } from "@jest/globals";
import { MemoryStore, Table } from "varve";
import { failureOf } from "../support/tables.js";
import {
  checkpointsIn,
  countingTable,
  idsOf,
  logPath,
  pathsIn,
  putText,
  textAt,
} from "./support.js";

const OVERWRITTEN = { code: "CORRUPT_LOG", details: { version: 2 } };

/** Prepares another engine's version 2, which adds the id 99, and gives its plain PUT. */
async function otherEngine({ storage }) {
  const copy = new MemoryStore();
  const copyAll = async (from, to) => {
    for (const path of await pathsIn(from)) await to.put(path, (await from.get(path)).bytes);
  };
  await copyAll(storage, copy);
  await (await Table.open("memory:///table", { storage: copy })).append([{ id: 99 }]);
  await copy.delete([logPath(0), logPath(1)]);
  return () => copyAll(copy, storage);
}

test("a handle says once that its last commit was overwritten, and then follows the log", async () => {
  const table = await countingTable(1);
  const overwrite = await otherEngine(table);
  await table.append([{ id: 2 }]);
  await overwrite();
  expect(await failureOf(idsOf(table))).toMatchObject(OVERWRITTEN);
  expect(await idsOf(table)).toEqual([1, 99]);
});

test("a writer that goes on does not checkpoint its own lost commit", async () => {
  const table = await countingTable(1, { "delta.checkpointInterval": "3" });
  const overwrite = await otherEngine(table);
  await table.append([{ id: 2 }]);
  await overwrite();
  await table.append([{ id: 3 }]);
  expect(await failureOf(table.append([{ id: 4 }]))).toMatchObject(OVERWRITTEN);
  await table.append([{ id: 4 }]);
  await table.checkpoint();
  expect(await idsOf(await table.reopen())).toEqual([1, 3, 4, 99]);
});

test.each(["checkpoint", "vacuum"])(
  "%s notices that an older commit was overwritten",
  async (verb) => {
    const table = await countingTable(1);
    const overwrite = await otherEngine(table);
    for (const id of [2, 3, 4]) await table.append([{ id }]);
    await overwrite();
    expect(await failureOf(table[verb]())).toMatchObject(OVERWRITTEN);
    expect(await checkpointsIn(table.storage)).toEqual([]);
    expect(await idsOf(await table.reopen())).toEqual([1, 3, 4, 99]);
  },
);

test("a commit file that is stored again with the same content raises no alarm", async () => {
  const table = await countingTable(3);
  for (const path of [logPath(2), logPath(3)]) {
    await putText(table.storage, path, await textAt(table.storage, path));
  }
  await table.append([{ id: 4 }]);
  await table.checkpoint();
  expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
});
