import { describe, expect, test } from "@jest/globals";
import { MemoryStore, Table } from "varve";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf } from "../support/tables.js";
import {
  COMMIT,
  editMetadata,
  icebergTable,
  idsOf,
  manifestsOf,
  metadataOf,
  pathsIn,
  withIds,
} from "./support.js";

const upTo = (count) => Array.from({ length: count }, (_, id) => id);

describe.each([1, 2])("on V%i", (formatVersion) => {
  test("racing appends all land, and leave no file of a lost attempt", async () => {
    const table = await icebergTable({ formatVersion });
    const writers = await Promise.all(upTo(4).map(() => table.reopen()));
    await Promise.all(
      writers.map(async (writer, at) => {
        for (const step of upTo(3)) await writer.append(withIds(at * 3 + step));
      }),
    );
    expect(await idsOf(table)).toEqual(upTo(12));
    expect((await table.history()).map(({ version }) => 12 - version)).toEqual(upTo(12));
    expect((await pathsIn(table)).filter((path) => path.endsWith(".avro"))).toHaveLength(24);
  });

  test.each(["fail-before", "fail-after"])("a commit that meets %s counts once", async (fault) => {
    const table = await icebergTable({ formatVersion });
    table.storage.inject(fault, COMMIT);
    expect(await table.append(withIds(1))).toMatchObject({ version: 1, committed: true });
    table.storage.inject(fault, COMMIT);
    await table.alter({ addColumns: "more int" });
    expect(await idsOf(await table.reopen())).toEqual([1]);
    expect((await metadataOf(table)).schemas).toHaveLength(2);
  });

  test("a txn is stored as a property, and skipped on a replay or in a race", async () => {
    const table = await icebergTable({ formatVersion });
    const competitor = await table.reopen();
    const txn = { appId: "app", version: 2n ** 60n + 1n };
    table.storage.before(COMMIT, () => competitor.append(withIds(1), { txn }));
    expect((await table.append(withIds(1), { txn })).committed).toBe(false);
    expect(await idsOf(table)).toEqual([1]);
    expect((await metadataOf(table)).properties["varve.txn.app"]).toBe("1152921504606846977");
    expect(Object.keys((await table.snapshot()).properties).join()).not.toContain("varve");

    await table.append([], { txn: { appId: "idle", version: 1 } });
    expect(await (await table.reopen()).txnVersion("idle")).toBe(1n);
  });

  test("manifests are merged, and their files keep their order and versions", async () => {
    const properties = { "commit.manifest.min-count-to-merge": "4" };
    const table = await icebergTable({ formatVersion, properties });
    for (const id of upTo(24)) await table.append(withIds(id));
    const reopened = await table.reopen();
    expect((await manifestsOf(reopened)).manifests.length).toBeLessThanOrEqual(5);
    expect((await reopened.scan().toArray()).map(({ id }) => id)).toEqual(upTo(24));
    const changes = await reopened.changes({ fromVersion: 1 }).toArray();
    expect(changes.map((row) => [row.id, Number(row._commit_version)])).toEqual(
      upTo(24).map((id) => [id, id + 1]),
    );
  });

  test("a compaction writes few manifests, so that it can win a race", async () => {
    const table = await icebergTable({ formatVersion, partitionBy: ["name"] });
    const rowsFor = (id) => ["a", "b"].map((name) => ({ id, name }));
    for (const id of upTo(20)) await table.append(rowsFor(id));
    for (const id of upTo(5)) await table.append([{ id: 20 + id, name: "a" }]);
    const before = await pathsIn(table, "metadata/");
    await table.optimize({ where: "name = 'a'" });
    const added = (await pathsIn(table, "metadata/")).filter((path) => !before.includes(path));
    // One has the new file, one the files that stay, and one only removed files.
    expect(added.filter((path) => path.endsWith("-m0.avro"))).toHaveLength(3);
    const reopened = await table.reopen();
    expect(await reopened.files()).toHaveLength(21);
    const idsIn = async (where) => (await idsOf(reopened, { where })).toSorted((a, b) => a - b);
    expect(await idsIn("name = 'a'")).toEqual(upTo(25));
    expect(await idsIn("name = 'b'")).toEqual(upTo(20));
    await table.append([{ id: 25, name: "c" }]);
    expect((await manifestsOf(table)).manifests).toHaveLength(3);
  });

  test("a delete finds its file after a competitor merged the manifest that listed it", async () => {
    const properties = { "commit.manifest.min-count-to-merge": "2" };
    const table = await icebergTable({ formatVersion, properties, rows: withIds(1) });
    await table.append(withIds(2));
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.append(withIds(3)));
    await table.delete({ where: "id = 1" });
    expect(await idsOf(await table.reopen())).toEqual([2, 3]);
  });
});

test("a commit whose reply is lost is recognised after a rollback undid it", async () => {
  const table = await icebergTable({ rows: withIds(1) });
  const competitor = await table.reopen();
  table.storage.after(COMMIT, () => competitor.restore({ version: 1 }));
  table.storage.inject("fail-after", COMMIT);
  expect(await table.append(withIds(2))).toMatchObject({ version: 2, committed: true });
  expect(await idsOf(table)).toEqual([1]);
  expect(await idsOf(await table.snapshot({ version: 2 }))).toEqual([1, 2]);
});

test("a write that races a rollback runs again on what is left", async () => {
  const table = await icebergTable({ rows: withIds(1) });
  await table.append(withIds(2));
  const competitor = await table.reopen();
  table.storage.before(COMMIT, () => competitor.restore({ version: 1 }));
  await table.update({ set: { name: "x" } });
  expect(await idsOf(table, { where: "name = 'x'" })).toEqual([1]);
});

test("of two creators one wins, and a creator whose reply is lost knows its own table", async () => {
  const storage = new FaultyStore();
  const create = (url) => Table.create(url, { schema: "id int", format: "iceberg", storage });
  storage.before(COMMIT, () => create("memory:///a"));
  expect((await failureOf(create("memory:///a"))).code).toBe("TABLE_EXISTS");
  storage.inject("fail-after", COMMIT);
  expect((await create("memory:///b")).format).toBe("iceberg");
});

describe("without a catalog", () => {
  const properties = { "write.metadata.previous-versions-max": "2" };

  test.each(["1", "99", "", "3\n", "v3"])(
    "a version hint of %j still leads to the head",
    async (hint) => {
      const table = await icebergTable();
      for (const id of upTo(10)) await table.append(withIds(id));
      await table.storage.put("table/metadata/version-hint.text", Buffer.from(hint));
      expect(await idsOf(await table.reopen())).toEqual(upTo(10));
    },
  );

  test("a slow writer does not leave the version hint behind", async () => {
    const table = await icebergTable();
    const competitor = await table.reopen();
    table.storage.before({ method: "put", path: "version-hint" }, async () => {
      for (const id of upTo(2)) await competitor.append(withIds(id));
    });
    await table.append(withIds(2));
    const { bytes } = await table.storage.get("table/metadata/version-hint.text");
    expect(Buffer.from(bytes).toString()).toBe("4");
  });

  test("a creator whose put is held up does not take the place of the table that won", async () => {
    const storage = new FaultyStore();
    const options = { format: "iceberg", schema: "id int", properties, storage };
    storage.before(COMMIT, async () => {
      const competitor = await Table.create("memory:///table", options);
      for (const id of upTo(6)) await competitor.append(withIds(id));
    });
    const creating = Table.create("memory:///table", { ...options, rows: withIds(9) });
    expect(await failureOf(creating)).toMatchObject({ code: "TABLE_EXISTS" });
    expect(await idsOf(await Table.open("memory:///table", { storage }))).toEqual(upTo(6));
    expect(await pathsIn({ storage }, "metadata/v1.")).toEqual([]);
  });

  test("old metadata files are deleted, and an idle writer does not commit into the hole", async () => {
    const table = await icebergTable({ properties });
    const competitor = await table.reopen();
    for (const id of upTo(6)) await competitor.append(withIds(id));
    expect(await pathsIn(table, "metadata/v")).toHaveLength(4);
    await table.append(withIds(6));
    expect(await idsOf(await table.reopen())).toEqual(upTo(7));
  });

  test("nor does one whose put is held up until its version has come and gone", async () => {
    const table = await icebergTable({ properties });
    const competitor = await table.reopen();
    table.storage.before(COMMIT, async () => {
      for (const id of upTo(6)) await competitor.append(withIds(id));
    });
    expect((await table.append(withIds(6))).version).toBe(7);
    expect(await idsOf(await table.reopen())).toEqual(upTo(7));
    expect(await pathsIn(table, "metadata/v2.")).toEqual([]);
  });

  test("a clean-up that fails leaves no hole above the version that it missed", async () => {
    const table = await icebergTable({ properties });
    const competitor = await table.reopen();
    table.storage.inject("fail-before", { method: "delete", path: "v1.metadata" });
    for (const id of upTo(6)) await competitor.append(withIds(id));
    await table.append(withIds(6));
    expect(await idsOf(await table.reopen())).toEqual(upTo(7));
    expect(await pathsIn(table, "metadata/v1.")).toEqual([]);
  });

  test("a file that a writer left in the hole is not taken for the head", async () => {
    const table = await icebergTable({ properties });
    const competitor = await table.reopen();
    const { bytes } = await table.storage.get("table/metadata/v1.metadata.json");
    for (const id of upTo(6)) await competitor.append(withIds(id));
    await table.storage.put("table/metadata/v2.metadata.json", bytes);
    await table.append(withIds(6));
    expect(await idsOf(await table.reopen())).toEqual(upTo(7));
  });

  test("a put that is held up while the table is made anew does not become its head", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    await table.append(withIds(2));
    const { storage } = table;
    storage.before(COMMIT, async () => {
      await storage.delete((await pathsIn(table)).map((path) => `table/${path}`));
      await Table.create(table.url, { format: "iceberg", rows: withIds(9), storage });
    });
    await failureOf(table.append(withIds(3)));
    expect(await idsOf(await table.reopen(), { columns: ["id"] })).toEqual([9n]);
  });

  test("an idle reader makes two requests", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    const before = table.storage.callCount;
    await table.snapshot();
    expect(table.storage.callCount - before).toBe(2);
  });

  test("a commit follows another engine's, which took the gzipped name", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    await editMetadata(table, (json) => (json.properties.owner = "spark"), "v2.gz.metadata.json");
    await table.append(withIds(2));
    expect((await metadataOf(table)).properties.owner).toBe("spark");
    expect(await pathsIn(table, "metadata/v2.")).toHaveLength(1);
  });

  test("metadata is gzipped on request", async () => {
    const table = await icebergTable({
      properties: { "write.metadata.compression-codec": "gzip" },
    });
    await table.append(withIds(1));
    expect(await pathsIn(table, "metadata/v2")).toEqual(["metadata/v2.gz.metadata.json"]);
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("one metadata file opens read-only, and a table that a catalog took over is refused", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    const { storage } = table;
    const atFile = await Table.open("memory:///table/metadata/v1.metadata.json", { storage });
    expect(await idsOf(atFile)).toEqual([1]);
    expect((await failureOf(atFile.append(withIds(2)))).code).toBe("READ_ONLY");
    await editMetadata(table, () => undefined, "00000-1b2c.metadata.json");
    await expect(table.reopen()).rejects.toThrow(/belongs to a catalog/);
  });

  test("a copy needs relocate, applies its position deletes, and is read-only", async () => {
    const table = await icebergTable({ rows: withIds(1, 2) });
    await table.delete({ where: "id = 1" });
    const storage = new MemoryStore();
    for (const path of await pathsIn(table)) {
      await storage.put(`copy/${path}`, (await table.storage.get(`table/${path}`)).bytes);
    }
    await expect(Table.open("memory:///copy", { storage })).rejects.toThrow(/relocate/);
    const copy = await Table.open("memory:///copy", { storage, relocate: true });
    expect(await idsOf(copy)).toEqual([2]);
    expect((await failureOf(copy.append(withIds(3)))).code).toBe("READ_ONLY");
  });
});
