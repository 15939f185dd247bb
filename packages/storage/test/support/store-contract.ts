import { createHash, randomBytes, randomUUID } from "node:crypto";
import { beforeEach, expect, test } from "@jest/globals";
import { openFolder } from "../../src/open-folder.js";
import { fromUtf8, toUtf8, type ListOptions, type ObjectStore } from "#storage";

const MIB = 2 ** 20;

export const digest = (bytes: Uint8Array) => createHash("sha1").update(bytes).digest("hex");

export async function* inChunks(bytes: Uint8Array, size: number) {
  for (let start = 0; start < bytes.length; start += size)
    yield bytes.subarray(start, start + size);
}

export async function listPaths(store: ObjectStore, prefix = "", options?: ListOptions) {
  const paths = [];
  for await (const { path } of store.list(prefix, options)) paths.push(path);
  return paths.sort();
}

/**
 * The tests that every store passes. `open` gives an empty store for a new name. `manyObjects` is
 * more than one page of a listing holds.
 */
export function testStoreContract(
  open: (name: string) => ObjectStore | Promise<ObjectStore>,
  { manyObjects = 50 } = {},
) {
  let store: ObjectStore;
  beforeEach(async () => {
    store = await open(randomUUID());
  });
  const text = async (path: string) => fromUtf8((await store.get(path))!.bytes);
  const putAll = (paths: string[]) =>
    Promise.all(paths.map((path) => store.put(path, toUtf8(path))));

  test("what is not there is undefined, and deleting it succeeds", async () => {
    expect(await store.get("a/b")).toBeUndefined();
    expect(await store.head("a/b")).toBeUndefined();
    expect(await store.getRange("a/b", { start: 0, end: 4 })).toBeUndefined();
    expect(await store.getRange("a/b", { start: 4, end: 4 })).toBeUndefined();
    expect(await listPaths(store)).toEqual([]);
    for (const paths of [[], ["a/b"], ["a/b", "c"]]) await store.delete(paths);
  });

  test("every call describes an object the same way", async () => {
    const created = await store.putIfAbsent("a/b.json", toUtf8("hello"));
    const meta = await store.head("a/b.json");
    expect(meta).toMatchObject({ path: "a/b.json", size: 5 });
    expect(created).toEqual({ created: true, etag: meta.etag });
    expect(Math.abs(meta.lastModified - Date.now())).toBeLessThan(60_000);
    expect((await store.get("a/b.json")).meta).toEqual(meta);
    expect((await store.getRange("a/b.json", { start: 1, end: 2 })).meta).toEqual(meta);
    const listed = [];
    for await (const each of store.list("")) listed.push(each);
    expect(listed).toEqual([meta]);
  });

  test("put replaces an object and its etag", async () => {
    await store.put("a", toUtf8("one"));
    const { etag } = await store.head("a");
    await store.put("a", toUtf8("xtwox").subarray(1, 4));
    expect(await text("a")).toBe("two");
    expect((await store.head("a")).etag).not.toBe(etag);
  });

  test("ranges are cut at the end", async () => {
    await store.put("a", toUtf8("0123456789"));
    await store.put("empty", new Uint8Array());
    const range = async (start, end, path = "a") =>
      fromUtf8((await store.getRange(path, { start, end })).bytes);
    expect(await range(0, 1)).toBe("0");
    expect(await range(0, 10)).toBe("0123456789");
    expect(await range(3, 6)).toBe("345");
    expect(await range(8, 99)).toBe("89");
    expect([await range(4, 4), await range(10, 12), await range(50, 60)]).toEqual(["", "", ""]);
    expect([await range(0, 5, "empty"), await text("empty")]).toEqual(["", ""]);
    await expect(range(5, 2)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });

  test("of 16 racing creators, one wins and its bytes stay", async () => {
    for (const path of ["log/0", "log/1", "log/2"]) {
      const results = await Promise.all(
        Array.from({ length: 16 }, (_, racer) => store.putIfAbsent(path, toUtf8(`${racer}`))),
      );
      const winners = results.flatMap(({ created }, racer) => (created ? [`${racer}`] : []));
      expect(winners).toEqual([await text(path)]);
    }
    expect(await listPaths(store)).toEqual(["log/0", "log/1", "log/2"]);
  });

  test("a deleted name can be created again", async () => {
    await store.putIfAbsent("d/a", toUtf8("one"));
    await store.delete(["d/a"]);
    expect((await store.putIfAbsent("d/a", toUtf8("two"))).created).toBe(true);
    expect(await text("d/a")).toBe("two");
  });

  test("listings go by prefix, start and depth, and folders are not objects", async () => {
    await putAll(["log/01", "log/02", "log/10", "log/sub/03", "log-x", "logs/04"]);
    expect(await listPaths(store, "log/")).toEqual(["log/01", "log/02", "log/10", "log/sub/03"]);
    expect(await listPaths(store, "log/0")).toEqual(["log/01", "log/02"]);
    expect(await listPaths(store, "log")).toHaveLength(6);
    expect(await listPaths(store, "", { shallow: true })).toEqual(["log-x"]);
    const after = (startAfter, shallow) => listPaths(store, "log/", { startAfter, shallow });
    expect(await after("log/02", false)).toEqual(["log/10", "log/sub/03"]);
    expect(await after("log/015", true)).toEqual(["log/02", "log/10"]);
    expect([await after("a", true), await after("z", true)].map((l) => l.length)).toEqual([3, 0]);
    expect([await store.head("log"), await store.get("log")]).toEqual([undefined, undefined]);
  });

  test("folders are listed by name, one level at a time", async () => {
    await putAll(["top", "a b/1", "a b/é%2F/2", "a b/é%2F/3", "c/d/4"]);
    const folder = await openFolder(store.url, store);
    const namesIn = async (path) => {
      const names = [];
      for await (const name of folder.listFolders(path)) names.push(name);
      return names.sort();
    };
    expect(await namesIn("")).toEqual(["a b", "c"]);
    expect(await namesIn("a b/")).toEqual(["é%2F"]);
    expect(await namesIn("missing/")).toEqual([]);
  });

  test("names are taken literally", async () => {
    const names = ["a b", "a%20b", "a+b", "p=a%2Fb/é😀", "a&b<c>'d\"", "a?b#c", "007", "～", "😀"];
    await putAll(names);
    expect(await listPaths(store)).toEqual(names.toSorted());
    for (const name of names) expect(await text(name)).toBe(name);
    expect(await listPaths(store, "a+")).toEqual(["a+b"]);
    expect(await listPaths(store, "", { startAfter: "😀" })).toEqual(["～"]);
    await store.delete(names);
    expect(await listPaths(store)).toEqual([]);
  });

  test("long listings and deletes are complete", async () => {
    const paths = Array.from({ length: manyObjects }, (_, n) => `many/${10_000 + n}`);
    for (let start = 0; start < paths.length; start += 25)
      await putAll(paths.slice(start, start + 25));
    expect(await listPaths(store, "many/")).toEqual(paths);
    expect(await listPaths(store, "many/", { startAfter: paths[0], shallow: true })).toEqual(
      paths.slice(1),
    );
    await store.delete(paths.slice(1));
    expect(await listPaths(store)).toEqual([paths[0]]);
  });

  test.each([0, 100, 16 * MIB, 17 * MIB + 3])(
    "a stream of %d bytes arrives whole",
    async (size) => {
      const bytes = randomBytes(size);
      await store.putStream("big", inChunks(bytes, 3 * MIB + 1));
      expect(digest((await store.get("big")).bytes)).toBe(digest(bytes));
    },
  );

  test("a large put arrives whole", async () => {
    const bytes = randomBytes(9 * MIB);
    await store.put("big", bytes);
    const tail = await store.getRange("big", { start: 7 * MIB, end: 10 * MIB });
    expect([tail.meta.size, digest(tail.bytes)]).toEqual([
      9 * MIB,
      digest(bytes.subarray(7 * MIB)),
    ]);
  });

  test("a stream may reuse its buffer", async () => {
    await store.putStream(
      "a",
      (async function* () {
        const buffer = new Uint8Array(2);
        for (const letter of [97, 98]) yield buffer.fill(letter);
      })(),
    );
    expect(await text("a")).toBe("aabb");
  });

  test.each([10, 9 * MIB])("a stream that fails after %d bytes leaves nothing", async (size) => {
    const failure = new Error("the source failed");
    async function* failing() {
      yield new Uint8Array(size);
      throw failure;
    }
    await expect(store.putStream("a", failing())).rejects.toBe(failure);
    expect(await listPaths(store)).toEqual([]);
  });

  test("no path leads out of the store", async () => {
    const refused = { code: "INVALID_ARGUMENT" };
    for (const path of ["../a", "a/../../b", "/a", "", "a/"]) {
      await expect(store.put(path, toUtf8("x"))).rejects.toMatchObject(refused);
      await expect(store.putIfAbsent(path, toUtf8("x"))).rejects.toMatchObject(refused);
      await expect(store.delete([path])).rejects.toMatchObject(refused);
    }
    await expect(listPaths(store, "../")).rejects.toMatchObject(refused);
  });

  test("an aborted call changes nothing", async () => {
    await store.put("a", toUtf8("kept"));
    const options = { signal: AbortSignal.abort() };
    const bytes = toUtf8("new");
    for (const call of [
      () => store.get("a", options),
      () => store.head("a", options),
      () => store.getRange("a", { start: 0, end: 1 }, options),
      () => listPaths(store, "", options),
      () => store.put("a", bytes, options),
      () => store.putIfAbsent("b", bytes, options),
      () => store.putStream("a", inChunks(bytes, 1), options),
      () => store.delete(["a"], options),
    ]) {
      await expect(call()).rejects.toMatchObject({ code: "ABORTED" });
    }
    expect([await listPaths(store), await text("a")]).toEqual([["a"], "kept"]);
  });
}
