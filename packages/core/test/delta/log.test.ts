import { describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { encodeBitmap } from "../../src/format/deletion-vector.js";
import { encodeZ85 } from "../../src/delta/vectors/z85.js";
import { failureOf, memoryTable } from "../support/tables.js";
import { actionsOf, column, countingTable, editActions, foreignTable, idsOf } from "./support.js";
import { jsonLines, logPath, pathsIn, putCommit, putText, range } from "./support.js";

describe("replay", () => {
  test("an open table reads only the commits that are new", async () => {
    const storage = new CountingStore();
    const writer = await countingTable(20, {}, storage);
    const reader = await writer.reopen();
    const before = await reader.snapshot();
    await writer.append([{ id: 21 }]);
    storage.reset();
    expect((await reader.snapshot()).version).toBe(21);
    expect(storage.count("list")).toBe(0);
    expect(storage.calls.every(({ path }) => path >= logPath(20))).toBe(true);
    expect(await idsOf(before)).toEqual(range(20, 1));
  });

  test("a reader that is far behind catches up from a checkpoint", async () => {
    const writer = await countingTable(1);
    const reader = await writer.reopen();
    const txn = (version) => [{ txn: { appId: "app", version } }];
    for (const version of range(450, 2)) await putCommit(writer.storage, version, txn(version));
    await writer.checkpoint();
    expect(await reader.txnVersion("app")).toBe(451n);
    expect(await idsOf(reader)).toEqual([1]);
  });

  test("a log compaction stands in for its commits", async () => {
    const storage = new CountingStore();
    const table = await countingTable(5, {}, storage);
    const adds = await Promise.all([2, 3, 4].map((version) => actionsOf(storage, version, "add")));
    const name = logPath(2, `${"4".padStart(20, "0")}.compacted.json`);
    await putText(storage, name, jsonLines(adds.map(([add]) => ({ add }))));
    storage.reset();
    expect(await idsOf(await table.reopen())).toEqual([1, 2, 3, 4, 5]);
    expect(storage.count({ path: logPath(3) })).toBe(0);
    expect(await idsOf(await table.snapshot({ version: 3 }))).toEqual([1, 2, 3]);
  });

  test("a compaction that only joins its commits, newest first, is passed over", async () => {
    const table = await countingTable(1);
    await table.overwrite([{ id: 2 }]);
    const joined = await Promise.all([2, 1].map((version) => actionsOf(table.storage, version)));
    const name = logPath(1, `${"2".padStart(20, "0")}.compacted.json`);
    await putText(table.storage, name, jsonLines(joined.flat()));
    expect(await idsOf(await table.reopen())).toEqual([2]);
  });

  test("unknown actions and members, blank lines and CRLF are passed over", async () => {
    const table = await countingTable(1);
    const [add] = await actionsOf(table.storage, 1, "add");
    const lines = [{ future: { a: 1 } }, { add: { ...add, novel: true }, remove: null }];
    await putText(table.storage, logPath(1), `${jsonLines(lines).replace("\n", "\r\n\r\n")}\r\n`);
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("two spellings of a path are one file", async () => {
    const table = await countingTable(2);
    const [{ path }] = await actionsOf(table.storage, 1, "add");
    const remove = { path: `${table.url}/${path.replace("-", "%2D")}`, dataChange: true };
    await putCommit(table.storage, 3, [{ remove }]);
    expect(await idsOf(table)).toEqual([2]);
  });

  test("a file is its path and its deletion vector, in whichever order the actions stand", async () => {
    const properties = { "delta.enableDeletionVectors": "true" };
    const table = await memoryTable({ schema: "id int", properties });
    await table.append(range(5).map((id) => ({ id })));
    await table.append([{ id: 5 }]);
    await table.delete({ where: "id = 1" });
    await table.checkpoint();
    await table.delete({ where: "id = 3" });
    await putCommit(table.storage, 4, (await actionsOf(table.storage, 4)).reverse());
    const reopened = await table.reopen();
    expect(await idsOf(reopened)).toEqual([0, 2, 4, 5]);
    await reopened.optimize();
    expect(await idsOf(await table.reopen())).toEqual([0, 2, 4, 5]);
  });

  test.each([
    ["padded with zeros", (last) => encodeZ85(Buffer.concat([last, Buffer.alloc(2)]))],
    [
      "marked as short",
      (last) => `##${encodeZ85(Buffer.concat([Buffer.alloc(2), last])).slice(2)}`,
    ],
  ])("an inline deletion vector may end in a group that is %s", async (_, encodeLast) => {
    const properties = { "delta.enableDeletionVectors": "true" };
    const table = await memoryTable({
      schema: "id int",
      properties,
      rows: range(3).map((id) => ({ id })),
    });
    const bitmap = await encodeBitmap(Uint32Array.of(2));
    const pathOrInlineDv = encodeZ85(bitmap.subarray(0, -2)) + encodeLast(bitmap.subarray(-2));
    const deletionVector = {
      storageType: "i",
      pathOrInlineDv,
      sizeInBytes: bitmap.length,
      cardinality: 1,
    };
    await editActions(table.storage, 0, "add", (add) => ({ ...add, deletionVector }));
    expect(await idsOf(await table.reopen())).toEqual([0, 1]);
  });

  test("txn versions keep all 64 bits", async () => {
    const table = await countingTable(0);
    const version = 2n ** 63n - 1n;
    await table.append([{ id: 1 }], { txn: { appId: "app", version } });
    expect(await (await table.reopen()).txnVersion("app")).toBe(version);
    await table.checkpoint();
    expect(await (await table.reopen()).txnVersion("app")).toBe(version);
  });

  test("reading writes nothing", async () => {
    const table = await countingTable(3);
    const before = await pathsIn(table.storage);
    const reader = await table.reopen();
    await Promise.all([idsOf(reader), reader.history(), reader.snapshot({ time: new Date() })]);
    expect(await pathsIn(table.storage)).toEqual(before);
  });
});

describe("history", () => {
  test("gives each commit's operation, metrics, user and metadata, newest first", async () => {
    const table = await countingTable(1);
    await table.append([{ id: 2 }, { id: 3 }], { user: "etl", userMetadata: "run 7" });
    await putCommit(table.storage, 3, [{ txn: { appId: "bare", version: 1 } }]);
    expect(await table.history()).toMatchObject([
      { version: 3, operation: null, parameters: {}, metrics: {}, user: null },
      {
        version: 2,
        operation: "WRITE",
        parameters: { mode: "Append" },
        metrics: { numFiles: 1, numOutputRows: 2 },
        user: "etl",
        userMetadata: "run 7",
      },
      { version: 1 },
      { version: 0, operation: "CREATE TABLE" },
    ]);
  });

  test("a commit says whether it is a blind append, and has an id of its own", async () => {
    const table = await countingTable(1);
    await table.overwrite([{ id: 2 }]);
    const [[append], [overwrite]] = await Promise.all(
      [1, 2].map((version) => actionsOf(table.storage, version, "commitInfo")),
    );
    expect(append).toMatchObject({ isBlindAppend: true, readVersion: 0 });
    expect(overwrite).toMatchObject({ isBlindAppend: false, isolationLevel: "Serializable" });
    expect(append.txnId).toMatch(/^[\da-f-]{36}$/);
    expect(overwrite.txnId).not.toBe(append.txnId);
  });
});

describe("a damaged table", () => {
  test.each([
    ["is cut short", '{"add":{"path":"a.parquet","si', /line 1 is not JSON/],
    ["is empty", "", /empty/],
    ["is not text", "\0\0\0\0", /not JSON/],
    ["has an add without a path", '{"commitInfo":{}}\n{"add":{"size":1}}', /line 2.*path/],
    ["ends badly after many lines", `${'{"commitInfo":{}}\r\n'.repeat(9000)}{`, /line 9001 is not/],
    ["has a size that is text", '{"add":{"path":"a","size":"big"}}', /add\.size/],
    ["has a line that is no object", "[1]", /must be object/],
  ])("names a commit that %s", async (_, text, message) => {
    const table = await countingTable(2);
    await putText(table.storage, logPath(1), text);
    const error = await failureOf(table.reopen());
    expect(error).toMatchObject({ code: "CORRUPT_LOG", message: expect.stringMatching(message) });
    expect(error.details.path).toBe(logPath(1).replace("table/", ""));
  });

  test.each([0, 2])("names the missing commit %d", async (version) => {
    const table = await countingTable(3);
    await table.storage.delete([logPath(version)]);
    const error = await failureOf(table.reopen());
    expect(error.code).toBe("CORRUPT_LOG");
    expect(error.message).toContain(logPath(version).replace("table/", ""));
  });

  test.each(["protocol", "metaData"])("says that %s is missing", async (kind) => {
    const table = await countingTable(0);
    const others = (await actionsOf(table.storage, 0)).filter((action) => !action[kind]);
    await putCommit(table.storage, 0, others);
    await expect(table.reopen()).rejects.toThrow(`the ${kind} action is missing`);
  });

  test.each([
    [{ schemaString: "{" }, /JSON is broken/],
    [{ schemaString: '"string"' }, /not a struct/],
    [{ fields: [{ name: "id" }] }, /required property 'type'/],
    [{ fields: [column("id", "decimal(99,0)")] }, /precision/],
    [{ partitionColumns: ["day"] }, /partition column day is missing/],
  ])("says what is wrong with the metadata %j", async (metadata, message) => {
    const error = await failureOf((await foreignTable(metadata)).open());
    expect(error).toMatchObject({ code: "CORRUPT_LOG", message: expect.stringMatching(message) });
  });

  test("refuses a schema that is nested past the limit", async () => {
    const nest = (elementType) => ({ type: "array", elementType, containsNull: true });
    const fields = [column("deep", range(150).reduce(nest, "long"))];
    const error = await failureOf((await foreignTable({ fields })).open());
    expect(error.code).toBe("LIMIT_EXCEEDED");
  });

  test("names a data file that is missing or damaged", async () => {
    const table = await countingTable(2);
    const [{ path }] = await actionsOf(table.storage, 2, "add");
    await putText(table.storage, `table/${path}`, "not Parquet at all");
    expect(await failureOf(idsOf(table))).toMatchObject({ code: "CORRUPT_FILE" });
    await table.storage.delete([`table/${path}`]);
    const error = await failureOf(idsOf(table));
    expect(error).toMatchObject({ code: "FILE_NOT_FOUND", message: expect.stringContaining(path) });
  });

  test("names a deletion vector that is damaged or missing", async () => {
    const properties = { "delta.enableDeletionVectors": "true" };
    const table = await memoryTable({ rows: [{ id: 1 }, { id: 2 }], properties });
    await table.delete({ where: "id = 1" });
    const [path] = await pathsIn(table.storage, "table/deletion_vector_");
    const bytes = Uint8Array.from((await table.storage.get(path)).bytes);
    bytes[bytes.length - 5] ^= 1;
    await table.storage.put(path, bytes);
    await expect(idsOf(table)).rejects.toThrow(/deletion_vector_.*fails its checksum/);
    await table.storage.delete([path]);
    expect(await failureOf(idsOf(table))).toMatchObject({ code: "FILE_NOT_FOUND" });
  });

  test("names a partition value that is not of its type", async () => {
    const table = await memoryTable({ schema: "id int, p int", partitionBy: ["p"] });
    await table.append([{ id: 1, p: 1 }]);
    await editActions(table.storage, 1, "add", (add) => ({ ...add, partitionValues: { p: "x" } }));
    await expect(idsOf(await table.reopen())).rejects.toThrow(/partition value "x" of p/);
  });

  test("a log folder without commits is no table", async () => {
    const { storage } = await foreignTable();
    await storage.delete([logPath(0)]);
    await putText(storage, logPath(0, "crc"), "{}");
    expect(await Table.exists("memory:///table", { storage })).toBe(false);
  });
});
