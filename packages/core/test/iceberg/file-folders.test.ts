import { randomUUID } from "node:crypto";
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import { DriverCatalog, MemoryStore, Table } from "varve";
import { memoryDriver } from "../catalog/memory-driver.js";
import { storedFiles } from "../support/tables.js";
import { editMetadata, icebergTable, idsOf, withIds } from "./support.js";

const SHARED_MARK = "_varve_shared";
const NOW = { retainMs: 0, allowShortRetention: true };
const foldersOf = (data, metadata) => ({
  "write.data.path": data,
  "write.metadata.path": metadata,
});
const below = async (table, prefix) =>
  (await storedFiles(table)).filter(
    (path) => path.startsWith(prefix) && !path.endsWith(SHARED_MARK),
  );

afterEach(() => jest.restoreAllMocks());

describe.each([
  ["outside the table", "shared/d", "shared/m"],
  ["inside it", "table/d", "table/m"],
])("write.data.path and write.metadata.path %s", (_, data, metadata) => {
  const properties = foldersOf(`memory:///${data}/`, `memory:///${metadata}`);

  test.each([2, 3])(
    "take every file of a V%i table, and vacuum deletes those that expired",
    async (formatVersion) => {
      const table = await icebergTable({
        formatVersion,
        properties,
        partitionBy: ["name"],
        rows: withIds(1, 2, 3),
      });
      await table.delete({ where: "id = 1" });
      await table.upsert(
        [2, 4].map((id) => ({ id, name: null })),
        { on: ["id"], equalityDeletes: true },
      );
      await table.update({ set: { name: "a" }, dryRun: true });
      expect(await below(table, `${data}/`)).toHaveLength(4);
      expect(await below(table, "table/data/")).toEqual([]);
      expect(
        (await below(table, "table/metadata/")).filter((path) => path.endsWith(".avro")),
      ).toEqual([]);

      await table.optimize({ rewriteAll: true });
      await table.vacuum(NOW);
      expect(await below(table, `${data}/`)).toHaveLength(1);
      expect(await below(table, `${metadata}/snap-`)).toHaveLength(1);
      const reopened = await table.reopen();
      expect(await idsOf(reopened)).toEqual([2, 3, 4]);
      expect((await reopened.verify({ deep: true })).faults).toEqual([]);
    },
  );

  test("keep nothing of a write that fails", async () => {
    const table = await icebergTable({ properties });
    const controller = new AbortController();
    table.storage.before({ method: "put", path: "snap-" }, () => controller.abort());
    await expect(table.append(withIds(1), { signal: controller.signal })).rejects.toThrow();
    expect([...(await below(table, `${data}/`)), ...(await below(table, `${metadata}/`))]).toEqual(
      [],
    );
  });
});

test("vacuum leaves another table's files in a folder that they share, however old", async () => {
  const properties = foldersOf("memory:///shared", "memory:///shared");
  const table = await icebergTable({ properties, rows: withIds(1) });
  const { storage } = table;
  const other = await Table.create("memory:///other", {
    format: "iceberg",
    schema: "id int",
    properties,
    storage,
  });
  await other.append(withIds(7));
  const stray = `shared/${randomUUID()}.parquet`;
  await storage.put(stray, Uint8Array.of(1));
  await table.overwrite(withIds(2));
  jest.spyOn(Date, "now").mockReturnValue(Date.now() + 30 * 86_400_000);
  await table.vacuum(NOW);
  expect(await idsOf(await Table.open("memory:///other", { storage }))).toEqual([7]);
  expect(await storedFiles(table)).toContain(stray);
});

test("a catalog's metadata files go to write.metadata.path, and old ones leave it", async () => {
  const storage = new MemoryStore();
  const catalog = new DriverCatalog(memoryDriver(), { storage });
  await catalog.createNamespace("db");
  const properties = {
    "write.metadata.path": "memory:///meta",
    "write.metadata.previous-versions-max": "1",
  };
  const table = await catalog.createTable("db", "t", { schema: "id int", properties });
  for (const id of [1, 2, 3]) await table.append(withIds(id));
  const files = (await storedFiles({ storage })).filter((path) => path.endsWith(".metadata.json"));
  expect(files).toEqual([expect.stringMatching(/^meta\//), expect.stringMatching(/^meta\//)]);
  expect(await idsOf(await catalog.openTable("db", "t"))).toEqual([1, 2, 3]);
});

test("vacuum finds old orphans in a data folder inside the table", async () => {
  const table = await icebergTable({ properties: { "write.data.path": "memory:///table/d" } });
  await table.storage.put(`table/d/${randomUUID()}.parquet`, Uint8Array.of(1));
  jest.spyOn(Date, "now").mockReturnValue(Date.now() + 30 * 86_400_000);
  await table.vacuum(NOW);
  expect(await below(table, "table/d/")).toEqual([]);
});

test("vacuum leaves expired files in a folder that the table no longer names", async () => {
  const table = await icebergTable({
    properties: { "write.data.path": "memory:///old" },
    rows: withIds(1),
  });
  await table.alter({ properties: { "write.data.path": null } });
  await table.overwrite(withIds(2));
  await table.vacuum(NOW);
  expect(await below(table, "old/")).toHaveLength(1);
});

test.each([
  ["relative/data", /no URL or absolute path/],
  ["s3://elsewhere/data", /own bucket or disk/],
  ["memory:///table/_varve/data", /its own records/],
])(
  "the folder %s is refused, and can be removed if another engine set it",
  async (path, message) => {
    const properties = { "write.data.path": path };
    await expect(icebergTable({ properties })).rejects.toThrow(message);
    const table = await icebergTable();
    await expect(table.alter({ properties })).rejects.toThrow(message);
    await editMetadata(table, (metadata) => Object.assign(metadata.properties, properties));
    await expect(table.append(withIds(1))).rejects.toThrow(message);
    await table.alter({ properties: { "write.data.path": null } });
    await table.append(withIds(1));
  },
);

describe.each([
  ["delta", "memory:///host"],
  ["delta", "memory:///host/db"],
  ["iceberg", "memory:///host/data"],
  ["iceberg", "memory:///host/metadata/guest"],
])("a %s table around %s", (format, location) => {
  const createHost = ({ storage }) =>
    Table.create("memory:///host", { format, rows: withIds(9), storage });

  test.each(["write.data.path", "write.metadata.path"])("makes %s refused", async (key) => {
    const table = await icebergTable({ rows: withIds(1) });
    const { storage } = table;
    await createHost(table);
    const properties = { [key]: location };
    const refused = { code: "UNSUPPORTED_FEATURE", details: { property: key } };
    const before = await storedFiles(table);
    await expect(
      Table.create("memory:///new", { format: "iceberg", rows: withIds(1), properties, storage }),
    ).rejects.toMatchObject(refused);
    await expect(table.alter({ properties })).rejects.toMatchObject(refused);
    expect(await storedFiles(table)).toEqual(before);

    await editMetadata(table, (metadata) => Object.assign(metadata.properties, properties));
    await expect(table.append(withIds(2))).rejects.toThrow("inside the table at memory://host");
    await table.alter({ properties: { [key]: null } });
    await table.append(withIds(2));
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  test("that is created later spares the files there", async () => {
    const table = await icebergTable({
      properties: foldersOf(location, location),
      rows: withIds(1),
    });
    const host = await createHost(table);
    await host.overwrite(withIds(8));
    jest.spyOn(Date, "now").mockReturnValue(Date.now() + 30 * 86_400_000);
    const { filesDeleted, otherTables } = await host.vacuum();
    expect([filesDeleted > 0, otherTables.length]).toEqual([true, 1]);
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });
});

test("a catalog refuses a new table whose folder for files is in another table", async () => {
  const { storage } = await icebergTable();
  const catalog = new DriverCatalog(memoryDriver(), { storage });
  await catalog.createNamespace("db");
  const properties = { "write.metadata.path": "memory:///table/metadata" };
  await expect(catalog.createTable("db", "t", { schema: "id int", properties })).rejects.toThrow(
    /inside the table/,
  );
});

test.each([
  [{}, "data/name=a/", true],
  [{}, "data/guest/", false],
  [{}, "data/day=1/", false],
  [{}, "data/0101/0110/1001/10110010/db/guest/", false],
  [{}, "metadata/guest/", false],
  [{ "write.object-storage.enabled": "true" }, "data/0101/0110/1001/10110010/name=a/", true],
  [{ "write.object-storage.enabled": "true" }, "data/0101/0110/1001/10110010/db/guest/", false],
])("with %j, vacuum takes a file in %s for an orphan: %s", async (properties, folder, isOrphan) => {
  const table = await icebergTable({ properties, partitionBy: ["name"] });
  const path = `table/${folder}${randomUUID()}.parquet`;
  await table.storage.put(path, Uint8Array.of(1));
  jest.spyOn(Date, "now").mockReturnValue(Date.now() + 30 * 86_400_000);
  await table.vacuum(NOW);
  expect((await storedFiles(table)).includes(path)).toBe(!isOrphan);
});
