import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { openFolder, toUtf8 } from "#storage";
import { Table } from "varve";
import {
  listPaths,
  testStoreContract,
} from "../../packages/storage/test/support/store-contract.js";
import { startHdfs } from "../support/hdfs.js";

let hdfs;
beforeAll(async () => (hdfs = await startHdfs()), 900_000);
afterAll(() => hdfs?.stop());

const open = (name, options = {}) =>
  openFolder(hdfs.url(name), { hdfs: { ...hdfs.storage.hdfs, ...options } });

describe("contract", () => testStoreContract(open));

test("a listing goes on after a name that needs escaping", async () => {
  const folder = await open("escaped");
  const names = Array.from({ length: 25 }, (_, n) => `p=a%2F b+c;é&${10 + n}`);
  await Promise.all(names.map((name) => folder.put(name, toUtf8("x"))));
  expect(await listPaths(folder)).toEqual(names);
});

test("nothing lies below a file, and a folder is not deleted", async () => {
  const folder = await open("shapes");
  await folder.put("d/a", toUtf8("x"));
  expect([await folder.head("d/a/b"), await listPaths(folder, "d/a/")]).toEqual([undefined, []]);
  await folder.delete(["d"]);
  expect(await listPaths(folder)).toEqual(["d/a"]);
});

test("a user without permission is denied", async () => {
  const folder = await open("denied", { user: "guest" });
  await expect(folder.putIfAbsent("a", toUtf8("x"))).rejects.toMatchObject({
    code: "STORAGE_DENIED",
  });
});

test.each(["delta", "iceberg"])(
  "racing writers lose no row of a %s table",
  async (format) => {
    const { storage } = hdfs;
    const url = hdfs.url(format);
    const table = await Table.create(url, {
      ...{ format, storage },
      ...{ schema: "id int, p string", partitionBy: ["p"] },
    });
    const rows = [0, 1, 2, 3].map((id) => ({ id, p: "12:30 a/b%" }));
    await Promise.all(rows.map(async (row) => (await Table.open(url, { storage })).append([row])));
    await table.delete({ where: "id = 0" });
    await table.optimize();
    await table.vacuum();
    const found = await (await Table.open(url, { storage })).scan().toArray();
    expect(found.sort((a, b) => a.id - b.id)).toEqual(rows.slice(1));
  },
  300_000,
);
