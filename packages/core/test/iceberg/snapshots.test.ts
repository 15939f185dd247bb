import { describe, expect, test } from "@jest/globals";
import { failureOf, rowsOf } from "../support/tables.js";
import {
  COMMIT,
  editMetadata,
  icebergTable,
  idsOf,
  metadataOf,
  pathsIn,
  withIds,
} from "./support.js";

async function threeAppends(options) {
  const table = await icebergTable(options);
  for (const id of [1, 2, 3]) await table.append(withIds(id));
  return table;
}

const addRef = (table, name, type, index, more = {}) =>
  editMetadata(table, (json) => {
    json.refs[name] = { "snapshot-id": json.snapshots[index]["snapshot-id"], type, ...more };
  });
const expireOldest = (table, count) =>
  editMetadata(table, (json) => json.snapshots.splice(0, count));
const codeOf = async (promise) => (await failureOf(promise)).code;

describe("time travel", () => {
  test("by version, and by a snapshot id that is exact to its last bit", async () => {
    const table = await threeAppends();
    const { snapshotId } = (await table.history())[1];
    const reopened = await table.reopen();
    expect(await idsOf(await reopened.snapshot({ snapshotId }))).toEqual([1, 2]);
    expect(await idsOf(await reopened.snapshot({ version: 0 }))).toEqual([]);
    expect(await codeOf(reopened.snapshot({ snapshotId: snapshotId ^ 1n }))).toBe(
      "VERSION_NOT_FOUND",
    );
    expect(await codeOf(reopened.snapshot({ version: 4 }))).toBe("VERSION_NOT_FOUND");
    expect(await codeOf(reopened.snapshot({ time: "2001-01-01" }))).toBe("VERSION_NOT_FOUND");
    expect(await codeOf(reopened.snapshot({ ref: "constructor" }))).toBe("REF_NOT_FOUND");
  });

  test("a snapshot or tag has its own schema, and a branch the current one", async () => {
    const table = await threeAppends();
    await addRef(table, "tag", "tag", 0);
    await addRef(table, "branch", "branch", 0);
    await table.alter({ renameColumns: { name: "label" } });
    const at = async (point) => rowsOf(await table.snapshot(point));
    expect(await at({ version: 1 })).toEqual([{ id: 1, name: null }]);
    expect(await at({ ref: "tag" })).toEqual([{ id: 1, name: null }]);
    expect(await at({ ref: "branch" })).toEqual([{ id: 1, label: null }]);
  });
});

describe.each([1, 2])("restore on V%i", (formatVersion) => {
  test("rolls the branch back, and times resolve through the snapshot log", async () => {
    const table = await threeAppends({ formatVersion });
    await table.alter({ addColumns: "more int" });
    expect((await table.restore({ version: 1 })).version).toBe(1);
    expect((await table.append(withIds(4))).version).toBe(4);
    expect((await table.history()).map(({ version }) => version)).toEqual([4, 1]);
    expect(await rowsOf(table, { where: "id = 1" })).toEqual([{ id: 1, name: null, more: null }]);

    const versions = [];
    for (const entry of (await metadataOf(table))["snapshot-log"]) {
      versions.push((await table.snapshot({ time: new Date(entry["timestamp-ms"]) })).version);
    }
    expect(versions).toEqual([1, 2, 3, 1, 4]);
  });

  test("to version 0 empties the table, and can be undone", async () => {
    const table = await threeAppends({ formatVersion });
    await table.restore({ version: 0 });
    expect(await idsOf(table)).toEqual([]);
    await table.restore({ version: 3 });
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });
});

describe("branches", () => {
  test("take writes that main does not see, also in a race, and keep their retention", async () => {
    const table = await threeAppends();
    await addRef(table, "audit", "branch", 1, { "min-snapshots-to-keep": 5 });
    const audit = await table.reopen({ branch: "audit" });
    table.storage.before(COMMIT, () => table.delete({ where: "id = 2" }));
    expect((await audit.update({ set: { id: 20 }, where: "id = 2" })).version).toBe(5);
    expect(await idsOf(audit)).toEqual([1, 20]);
    expect(await idsOf(table)).toEqual([1, 3]);
    expect((await metadataOf(table)).refs.audit["min-snapshots-to-keep"]).toBe(5);
  });

  test("must exist, and not be tags", async () => {
    const table = await threeAppends();
    await addRef(table, "tag", "tag", 0);
    const append = async (branch) => (await table.reopen({ branch })).append(withIds(9));
    expect(await codeOf(append("nope"))).toBe("REF_NOT_FOUND");
    expect(await codeOf(append("tag"))).toBe("INVALID_ARGUMENT");
  });
});

test("history shows our operations, and those of other engines by their summary", async () => {
  const table = await icebergTable({ rows: withIds(1, 2) });
  await table.delete({ where: "id = 1", user: "etl", userMetadata: "ticket 7" });
  await editMetadata(table, (json) => {
    json.snapshots[0].summary = { operation: "append", "added-records": "2", "varve.metrics": "{" };
  });
  expect(await table.history()).toMatchObject([
    { version: 2, operation: "DELETE", user: "etl", userMetadata: "ticket 7" },
    { version: 1, operation: "WRITE", user: null, metrics: { "added-records": 2 } },
  ]);
});

describe("changes", () => {
  const changesOf = async (table, fromVersion) =>
    (await table.changes({ fromVersion }).toArray()).map(
      (row) => `${row._commit_version} ${row._change_type} ${row.id}`,
    );

  test("tell deletes by position, by key and by file, and nothing of compaction", async () => {
    const table = await icebergTable({ rows: withIds(1, 2, 3) });
    await table.delete({ where: "id = 1" });
    await table.upsert(
      [
        { id: 2, name: "x" },
        { id: 1, name: null },
      ],
      { on: ["id"], equalityDeletes: true },
    );
    await table.optimize({ rewriteAll: true });
    await table.delete({ where: "id = 3" });
    await table.overwrite(withIds(4));
    expect((await changesOf(table, 2)).sort()).toEqual([
      ...["2 delete 1", "3 delete 2", "3 insert 1", "3 insert 2", "5 delete 3"],
      ...["6 delete 1", "6 delete 2", "6 insert 4"],
    ]);
  });

  test("start at the oldest snapshot that has not expired, and say so", async () => {
    const table = await threeAppends();
    await table.delete({ where: "id = 1" });
    await expireOldest(table, 2);
    expect(await changesOf(table, 3)).toEqual(["3 insert 3", "4 delete 1"]);
    await expireOldest(table, 1);
    expect(await changesOf(table, 4)).toEqual(["4 delete 1"]);
    expect(await failureOf(changesOf(table, 3))).toMatchObject({
      code: "CHANGES_EXPIRED",
      details: { resumeFrom: 4 },
    });
  });
});

describe("damage and what is not supported", () => {
  const read = async (table) => idsOf(await table.reopen());

  test.each([
    [/snap-.*avro$/, "CORRUPT_FILE"],
    [/m0\.avro$/, "CORRUPT_FILE"],
    [/metadata\.json$/, "CORRUPT_LOG"],
  ])("a cut file like %s is named", async (pattern, code) => {
    const table = await icebergTable({ rows: withIds(1) });
    const path = (await pathsIn(table)).find((each) => pattern.test(each));
    const { bytes } = await table.storage.get(`table/${path}`);
    await table.storage.put(`table/${path}`, bytes.subarray(0, -20));
    expect(await failureOf(read(table))).toMatchObject({
      code,
      message: expect.stringContaining(path),
    });
  });

  test("a manifest list that is cut just after its header is not an empty table", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    const path = `table/${(await pathsIn(table, "metadata/snap-"))[0]}`;
    const bytes = Buffer.from((await table.storage.get(path)).bytes);
    await table.storage.put(path, bytes.subarray(0, bytes.indexOf(bytes.subarray(-16)) + 16));
    expect(await codeOf(read(table))).toBe("CORRUPT_FILE");
  });

  test("a missing manifest fails the scan", async () => {
    const table = await threeAppends();
    const path = (await pathsIn(table)).find((each) => each.endsWith("m0.avro"));
    await table.storage.delete([`table/${path}`]);
    expect(await codeOf(read(table))).toBe("FILE_NOT_FOUND");
  });

  test("a newer format version is refused by name", async () => {
    const table = await icebergTable();
    await editMetadata(table, (json) => (json["format-version"] = 4));
    await expect(read(table)).rejects.toThrow(/V4/);
  });

  test("an unknown transform can be read but not written", async () => {
    const table = await icebergTable({ partitionBy: ["bucket(4, id)"], rows: withIds(1, 2) });
    await editMetadata(
      table,
      (json) => (json["partition-specs"][0].fields[0].transform = "zorder"),
    );
    expect(await idsOf(table, { where: "id = 2" })).toEqual([2]);
    await expect(table.append(withIds(3))).rejects.toThrow(/zorder/);
  });
});

test("an early V1 table, with manifests in its snapshot, can be upgraded and extended", async () => {
  const table = await icebergTable({ formatVersion: 1, rows: withIds(1, 2) });
  const manifest = (await pathsIn(table)).find((each) => each.endsWith("m0.avro"));
  await editMetadata(table, (json) => {
    for (const key of ["schemas", "current-schema-id", "partition-specs", "refs", "table-uuid"]) {
      delete json[key];
    }
    const { "snapshot-id": id, "timestamp-ms": time } = json.snapshots[0];
    json.snapshots = [
      { "snapshot-id": id, "timestamp-ms": time, manifests: [`${json.location}/${manifest}`] },
    ];
  });
  const early = await table.reopen();
  await early.alter({ properties: { "format-version": "2" } });
  await early.delete({ where: "id = 1" });
  expect(await idsOf(await table.reopen())).toEqual([2]);
  expect(await metadataOf(table)).toHaveProperty("table-uuid");
});
