import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeEach, expect, jest, test } from "@jest/globals";
import { fromUtf8, isTemporaryPath, LocalStore, MemoryStore, openFolder, toUtf8 } from "#storage";
import { listPaths } from "./support/store-contract.js";

const BYTES = toUtf8("x");

let root, store;
beforeEach(() => {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "varve-local-")));
  store = new LocalStore(join(root, "table"));
});
afterEach(() => {
  jest.restoreAllMocks();
  fs.rmSync(root, { recursive: true });
});

const failWith = (method, code) =>
  jest.spyOn(fs, method).mockImplementation(() => {
    throw Object.assign(new Error(code), { code });
  });

test("a file system without hard links is refused, and keeps nothing", async () => {
  failWith("linkSync", "ENOTSUP");
  await expect(store.putIfAbsent("a", BYTES)).rejects.toMatchObject({ code: "STORAGE_UNSAFE" });
  expect(await listPaths(store)).toEqual([]);
});

test("a full disk leaves the old object", async () => {
  await store.put("a", toUtf8("old"));
  failWith("writeSync", "ENOSPC");
  await expect(store.put("a", BYTES)).rejects.toThrow(/Free some space/);
  expect([await listPaths(store), fromUtf8((await store.get("a")).bytes)]).toEqual([["a"], "old"]);
});

test("a file that is being written shows only under a temporary name", async () => {
  async function* chunks() {
    yield BYTES;
    expect((await listPaths(store)).map(isTemporaryPath)).toEqual([true]);
  }
  await store.putStream("d/a", chunks());
  expect(await listPaths(store)).toEqual(["d/a"]);
});

test("a symbolic link is neither listed nor deleted through", async () => {
  await new LocalStore(root).put("outside/a", BYTES);
  await store.put("own", BYTES);
  fs.symlinkSync(join(root, "outside"), join(root, "table/link"));
  expect(await listPaths(store)).toEqual(["own"]);
  await expect(store.delete(["link/a"])).rejects.toMatchObject({ code: "STORAGE_UNSAFE" });
  expect(fs.readdirSync(join(root, "outside"))).toEqual(["a"]);
});

test("a delete removes the folders that it empties, and fails no writer that is using one", async () => {
  const churn = async (name) => {
    for (let round = 0; round < 20; round++) {
      await store.put(`day=1/hour=2/${name}`, BYTES);
      await store.delete([`day=1/hour=2/${name}`]);
    }
  };
  await Promise.all(["a", "b", "c"].map(churn));
  expect(fs.readdirSync(join(root, "table"))).toEqual([]);
});

test("a folder knows its files under every spelling", async () => {
  const path = join(root, "my table");
  const folder = await openFolder(pathToFileURL(path).href);
  await folder.put("p=a%20b/f", BYTES);
  fs.symlinkSync(path, join(root, "alias"));
  for (const base of [
    path,
    `file:${path}`,
    `file://${path}`,
    `${path}/x/..`,
    join(root, "alias"),
  ]) {
    expect(folder.locate(`${base}/p=a%20b/f`)).toBe("p=a%20b/f");
  }
  expect(folder.locate(`${path} 2/f`)).toBe(`file://${path} 2/f`);
});

test("a folder reads outside itself, but does not write there", async () => {
  await store.put("a", BYTES);
  const folder = await openFolder(join(root, "other"));
  const url = `${store.url}/a`;
  expect((await folder.head(url)).size).toBe(1);
  await expect(folder.delete([url])).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(folder.get("s3://lake/a")).rejects.toMatchObject({ code: "UNSUPPORTED_FEATURE" });
});

test.each([
  ["", {}, "INVALID_ARGUMENT"],
  ["ftp://host/t", {}, "UNSUPPORTED_FEATURE"],
  ["s3:///t", {}, "INVALID_ARGUMENT"],
  ["s3://key:secret@lake/t", {}, "INVALID_ARGUMENT"],
  ["s3://lake/t", new MemoryStore(), "INVALID_ARGUMENT"],
  ["table", { accountKey: "k" }, "INVALID_ARGUMENT"],
])("opening %j with %j is refused", async (url, storage, code) => {
  await expect(openFolder(url, storage)).rejects.toMatchObject({ code });
});
