import { once } from "node:events";
import { describe, expect, test } from "@jest/globals";
import { DriverCatalog, Lake, MemoryStore, Table, VarveError } from "varve";
import { memoryDriver } from "../catalog/memory-driver.js";
import { failureOf, rowsOf, storedFiles } from "../support/tables.js";

const ROOT = "memory:///lake";
const NO_RETENTION = {
  delta: {
    "delta.deletedFileRetentionDuration": "interval 0 seconds",
    "delta.logRetentionDuration": "interval 0 seconds",
  },
  iceberg: { "history.expire.max-snapshot-age-ms": "0" },
};

/** Records what it lists, and denies whatever has "secret" in its path. */
class WatchedStore extends MemoryStore {
  listed = [];

  async *list(prefix, options) {
    if (prefix.includes("secret")) throw new VarveError("STORAGE_DENIED", "Access is denied.");
    for await (const object of super.list(prefix, options)) {
      this.listed.push(object.path);
      yield object;
    }
  }

  async *listFolders(folder) {
    const names = new Set();
    for await (const { path } of super.list(folder))
      names.add(/^([^/]+)\//.exec(path.slice(folder.length))?.[1]);
    yield* [...names].filter(Boolean);
  }
}

function newLake(options = {}) {
  const storage = new WatchedStore();
  async function add(name, appends, more = {}) {
    const table = await Table.create(`${ROOT}/${name}`, {
      schema: "id int, part int",
      storage,
      ...more,
    });
    for (let id = 0; id < appends; id++) await table.append([{ id, part: id }]);
    return table;
  }
  return { storage, add, lake: new Lake(ROOT, { storage, ...options }) };
}

const outline = ({ steps }) =>
  steps.map(({ table, action, status }) => `${table} ${action} ${status}`);

async function expectSettled({ lake, storage }) {
  const before = await storedFiles({ storage });
  expect((await lake.maintain()).steps).toEqual([]);
  expect(await storedFiles({ storage })).toEqual(before);
  expect((await lake.tables()).flatMap(({ needs }) => needs)).toEqual([]);
}

test("tables of both formats are found at any depth, and no data file is listed", async () => {
  const { lake, add, storage } = newLake({ exclude: ["staging"] });
  await add("orders", 10);
  await add("env=prod/a b/100%", 2, { format: "iceberg" });
  await add("metadata", 0);
  await add("staging/deep/x", 0);
  await add(".trash/old", 0);
  await storage.put("lake/raw/metadata/notes.json", Buffer.from("{}"));
  storage.listed = [];
  expect(await lake.tables()).toMatchObject([
    { name: "env=prod/a b/100%", format: "iceberg", rows: 2, files: 2, needs: [], error: null },
    { name: "metadata", format: "delta", rows: 0, bytes: 0 },
    { name: "orders", format: "delta", version: 10, rows: 10, files: 10, needs: ["compact"] },
  ]);
  expect(storage.listed.filter((path) => path.endsWith(".parquet"))).toEqual([]);
  expect(await new Lake(`${ROOT}/orders`, { storage }).tables()).toMatchObject([
    { name: "orders" },
  ]);
});

test("a damaged table and a forbidden folder are reported, and the rest is served", async () => {
  const { lake, add, storage } = newLake();
  await add("broken", 1);
  await add("good", 10);
  await storage.put("lake/broken/_delta_log/00000000000000000001.json", Buffer.from("{oops"));
  await storage.put("lake/secret/x", Buffer.from("x"));
  const codes = (rows) => rows.map(({ error }) => error?.code);
  expect(codes(await lake.tables())).toEqual(["CORRUPT_LOG", undefined, "STORAGE_DENIED"]);
  expect(codes((await lake.report()).tables)).toEqual(["CORRUPT_LOG", undefined, "STORAGE_DENIED"]);
  expect(outline(await lake.maintain())).toEqual([
    "good compact done",
    "broken null failed",
    "secret null failed",
  ]);
});

test("a catalog is walked, whole, by namespace or for one table", async () => {
  const storage = new MemoryStore();
  const catalog = new DriverCatalog(memoryDriver(), { storage });
  for (const namespace of ["sales", "web"]) {
    await catalog.createNamespace(namespace);
    const table = await catalog.createTable(namespace, "my events", { schema: "id int" });
    for (let id = 0; id < 9; id++) await table.append([{ id }]);
  }
  const names = async (options) =>
    (await new Lake(catalog, options).tables()).map(({ name }) => name);
  expect(await names()).toEqual(["sales.`my events`", "web.`my events`"]);
  expect(await names({ exclude: ["sales"] })).toEqual(["web.`my events`"]);
  expect(await names({ namespace: "web.my events" })).toEqual(["web.`my events`"]);
  expect(outline(await new Lake(catalog, { namespace: "sales" }).maintain())).toEqual([
    "sales.`my events` compact done",
  ]);
  expect((await failureOf(names({ namespace: "missing" }))).code).toBe("CATALOG_FAILED");
});

describe.each(["delta", "iceberg"])("maintaining %s tables", (format) => {
  test("the greatest gain goes first, retention holds, and a second run does nothing", async () => {
    const fixture = newLake();
    const { lake, add, storage } = fixture;
    const properties = format === "delta" ? { "delta.enableDeletionVectors": "true" } : {};
    const tables = [await add("few", 9, { format }), await add("many", 14, { format })];
    tables.push(await add("deleted", 0, { format, properties }), await add("fine", 2, { format }));
    await tables[2].append([1, 2, 3].map((id) => ({ id })));
    await tables[2].delete({ where: "id = 2" });
    const rows = await Promise.all(tables.map((table) => rowsOf(table)));
    const old = await tables[1].snapshot();
    const before = await storedFiles({ storage });

    const plan = ["many compact", "few compact", "deleted fold-deletes"];
    expect(outline(await lake.maintain({ dryRun: true }))).toEqual(
      plan.map((step) => `${step} planned`),
    );
    expect(outline(await lake.maintain({ budgetMs: 0 }))).toEqual(
      plan.map((step) => `${step} deferred`),
    );
    expect(await storedFiles({ storage })).toEqual(before);
    expect(outline(await lake.maintain())).toEqual(plan.map((step) => `${step} done`));
    expect(await Promise.all(tables.map((table) => rowsOf(table)))).toEqual(rows);
    expect(await rowsOf(old)).toEqual(rows[1]);
    await expectSettled(fixture);
  });

  test("what a compaction releases is vacuumed in the same run, unless a tag holds it", async () => {
    const fixture = newLake();
    const table = await fixture.add("t", 10, { format, properties: NO_RETENTION[format] });
    await table.createTag("kept", { version: 2 });
    expect((await fixture.lake.tables())[0].needs).toContain("compact");
    expect(outline(await fixture.lake.maintain())).toEqual(
      expect.arrayContaining(["t compact done", "t vacuum done"]),
    );
    expect(
      (await storedFiles(fixture)).filter(
        (path) => path.endsWith(".parquet") && !path.includes("_delta_log"),
      ),
    ).toHaveLength(3);
    expect(await rowsOf(await table.snapshot({ ref: "kept" }))).toHaveLength(2);
    await expectSettled(fixture);
    expect((await fixture.lake.report()).html).toContain("held by tag kept");
    await table.dropTag("kept");
    expect((await fixture.lake.tables())[0].needs).toEqual(["vacuum"]);
  });

  test("writers beside it lose no row", async () => {
    const { lake, add } = newLake();
    const table = await add("t", 10, { format });
    async function write() {
      for (let id = 10; id < 16; id++) await table.append([{ id }]);
      await table.delete({ where: "id = 3" });
    }
    const [result] = await Promise.all([lake.maintain(), write()]);
    expect(outline(result)).toEqual(["t compact done"]);
    expect((await rowsOf(table)).map(({ id }) => id)).toEqual(
      [...Array(16).keys()].filter((id) => id !== 3),
    );
  });
});

test.each([1, 2, 3])(
  "the manifests of Iceberg V%d are merged, and no row changes",
  async (formatVersion) => {
    const fixture = newLake();
    const table = await fixture.add("t", 18, {
      format: "iceberg",
      formatVersion,
      partitionBy: ["part"],
    });
    const read = () => rowsOf(table, formatVersion === 3 ? { lineage: true } : {});
    const rows = await read();
    expect(outline(await fixture.lake.maintain())).toEqual(["t merge-manifests done"]);
    const { log, version } = await table.describe();
    expect(log.manifests).toBe(1);
    expect(await read()).toEqual(rows);
    expect(await table.changes({ fromVersion: version }).toArray()).toEqual([]);
    expect((await table.verify()).ok).toBe(true);
    await expectSettled(fixture);
  },
);

test("a long Delta log gets a checkpoint, and a clustered table is clustered", async () => {
  const fixture = newLake();
  await fixture.add("clustered", 2, { clusterBy: ["id"] });
  await fixture.add("long", 0);
  for (let version = 1; version <= 120; version++) {
    const path = `lake/long/_delta_log/${String(version).padStart(20, "0")}.json`;
    await fixture.storage.put(path, Buffer.from('{"commitInfo":{}}\n'));
  }
  expect(outline(await fixture.lake.maintain({ only: ["cluster"] }))).toEqual([
    "clustered cluster done",
  ]);
  expect(outline(await fixture.lake.maintain())).toEqual(["long checkpoint done"]);
  await expectSettled(fixture);
});

test("a table is not vacuumed while a shallow clone reads its files, or if it forbids that", async () => {
  const { lake, add, storage } = newLake();
  const source = await add("source", 1, { properties: NO_RETENTION.delta });
  const clone = await add("clone", 0);
  const [{ path, size }] = await source.files();
  const action = {
    path: `${source.url}/${path}`,
    size,
    partitionValues: {},
    modificationTime: 0,
    dataChange: true,
  };
  await storage.put(
    "lake/clone/_delta_log/00000000000000000001.json",
    Buffer.from(JSON.stringify({ add: action })),
  );
  await source.overwrite([{ id: 7 }]);
  await add("no-gc", 3, {
    format: "iceberg",
    properties: { ...NO_RETENTION.iceberg, "gc.enabled": "false" },
  });
  expect(outline(await lake.maintain())).toEqual(["source vacuum skipped"]);
  expect(await rowsOf(clone)).toEqual([{ id: 0, part: 0 }]);
  expect((await lake.tables()).flatMap(({ needs }) => needs)).toEqual([]);
  expect((await lake.report()).html).toContain("held by table clone");
});

test("an abort keeps the finished steps, and tells which they were", async () => {
  const { lake, add } = newLake();
  await add("a", 10);
  const second = await add("b", 9);
  const stop = new AbortController();
  const onProgress = ({ phase }) => phase.startsWith("2/2") && stop.abort();
  const error = await failureOf(lake.maintain({ signal: stop.signal, onProgress }));
  expect(error.code).toBe("ABORTED");
  expect(outline(error.details.completed)).toEqual(["a compact done", "b compact deferred"]);
  expect(await second.files()).toHaveLength(9);
});

test("the end of the budget stops a step that is running", async () => {
  const { lake, add, storage } = newLake();
  const table = await add("t", 9);
  const stall = async (_path, _bytes, { signal }) => {
    if (!signal.aborted) await once(signal, "abort");
    throw new VarveError("ABORTED", "The operation was aborted.");
  };
  Object.assign(storage, { put: stall, putStream: stall });
  expect(outline(await lake.maintain({ budgetMs: 300 }))).toEqual(["t compact deferred"]);
  expect(await table.files()).toHaveLength(9);
});

test("a sorted table with equality deletes settles after one run", async () => {
  const fixture = newLake();
  const table = await fixture.add("t", 3, { format: "iceberg", sortBy: ["id desc"] });
  await table.upsert([{ id: 1, part: 9 }], { on: ["id"], equalityDeletes: true });
  const rows = await rowsOf(table);
  expect(await fixture.lake.tables()).toMatchObject([{ rows: null, needs: ["fold-deletes"] }]);
  expect((await fixture.lake.report()).html).toContain("not recorded");
  expect(outline(await fixture.lake.maintain())).toEqual(["t fold-deletes done"]);
  expect(await rowsOf(table)).toEqual(rows);
  await expectSettled(fixture);
});

test("a backup is not compacted, because the next copy would write its files again", async () => {
  const { lake, add } = newLake();
  await add("backup", 9, { properties: { "varve.copy.source": "memory:///orders" } });
  expect((await lake.maintain()).steps).toEqual([]);
});
