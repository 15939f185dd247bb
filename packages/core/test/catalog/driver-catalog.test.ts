import { describe, expect, test } from "@jest/globals";
import { catalogFromUrl, DriverCatalog, MemoryStore, RestCatalog, Table } from "varve";
import { sql } from "varve/sql";
import { idsOf, withIds } from "../iceberg/support.js";
import { failureOf, storedFiles, temporaryFolder } from "../support/tables.js";
import { memoryDriver } from "./memory-driver.js";

const codeOf = async (promise) => (await failureOf(promise)).code;

async function setUp(driver = memoryDriver(), storage = new MemoryStore()) {
  const catalog = new DriverCatalog(driver, { storage });
  await catalog.createNamespace("db");
  return {
    catalog,
    storage,
    create: (options) => catalog.createTable("db", "t", { schema: "id int", ...options }),
    open: (options) => catalog.openTable("db", "t", options),
    files: async (pattern = /./) => (await storedFiles({ storage })).filter((p) => pattern.test(p)),
  };
}

test("catalogFromUrl knows REST catalogs, and quotes no URL that it refuses", () => {
  expect(catalogFromUrl("HTTPS://catalog.example.com/v1")).toBeInstanceOf(RestCatalog);
  for (const url of ["ftp://me:s3cret@host", "s3cret", undefined]) {
    expect(() => catalogFromUrl(url)).toThrow(/^(?!.*s3cret).*https:/);
  }
});

test("SQL joins both formats through any object that implements Catalog", async () => {
  const { catalog } = await setUp();
  const lake = new Proxy({}, { get: (_, member) => catalog[member].bind(catalog) });
  const run = (text) => sql(text, { catalogs: { lake } });
  await run("CREATE TABLE db.a AS SELECT 1 AS id UNION ALL SELECT 2");
  await run("CREATE TABLE db.b (id int, CONSTRAINT big CHECK (id > 1)) USING delta AS SELECT 2");
  const joined = await run("SELECT id FROM db.a JOIN lake.db.b USING (id)");
  expect(await joined.toArray()).toEqual([{ id: 2 }]);
  await expect(run("INSERT INTO db.b VALUES (0)")).rejects.toThrow("big");
  expect(await codeOf(sql("SELECT 1", { catalogs: { lake: {} } }))).toBe("INVALID_ARGUMENT");
});

test("SQL creates, lists, renames and drops a catalog's names", async () => {
  const { catalog } = await setUp();
  const run = async (text, options) =>
    (await sql(text, { catalogs: { lake: catalog }, ...options })).toArray();
  await run("CREATE SCHEMA IF NOT EXISTS lake.archive");
  expect(await run("SHOW NAMESPACES IN lake")).toEqual([
    { namespace: "db" },
    { namespace: "archive" },
  ]);
  await run("CREATE TABLE db.a (id int)");
  await run("CREATE TABLE IF NOT EXISTS db.a (other string)");
  await run("ALTER TABLE lake.db.a RENAME TO b");
  await run("ALTER TABLE db.b RENAME TO archive.c");
  expect(await codeOf(run("DROP TABLE archive.c", { readOnly: true }))).toBe("READ_ONLY");
  expect(await run("SHOW TABLES IN archive")).toEqual([
    { namespace: "archive", tableName: "c", isTemporary: false },
  ]);
  await run("DROP TABLE archive.c");
  await run("DROP TABLE IF EXISTS archive.c");
  await run("DROP NAMESPACE archive");
  expect(await run("SHOW DATABASES")).toEqual([{ namespace: "db" }]);
});

describe.each(["iceberg", "delta"])("a new %s table", (format) => {
  test("is refused a folder that holds files", async () => {
    const { create, storage, files } = await setUp();
    await storage.put("there/notes.txt", new Uint8Array(1));
    expect(await codeOf(create({ format, location: "memory:///there" }))).toBe("INVALID_ARGUMENT");
    expect(await files()).toEqual(["there/notes.txt"]);
  });

  test("leaves no file if the catalog refuses it", async () => {
    const { catalog, files } = await setUp();
    await failureOf(catalog.createTable("missing", "t", { rows: withIds(1), format }));
    expect(await files()).toEqual([]);
  });

  test("can lie on disk, at a location with a percent sign", async () => {
    const { create, open } = await setUp(memoryDriver(), {});
    const location = `file://${temporaryFolder()}/a%20b`;
    await (await create({ format, location })).append(withIds(1));
    expect((await open()).url).toBe(location);
    expect(await idsOf(await open())).toEqual([1]);
  });

  test("is reached with the storage that the driver vends", async () => {
    const vended = new MemoryStore();
    const { create, files } = await setUp({ ...memoryDriver(), storageFor: async () => vended });
    await (await create({ format })).append(withIds(1));
    expect(await files()).toEqual([]);
    expect(await storedFiles({ storage: vended })).toContainEqual(
      expect.stringMatching(/parquet$/),
    );
  });
});

test("what a driver has no method for is refused, and changes nothing", async () => {
  const { catalog, create, open } = await setUp({ ...memoryDriver(), swapMetadata: undefined });
  expect(await codeOf((await create()).append(withIds(1)))).toBe("READ_ONLY");
  expect(await codeOf(catalog.dropTable("db", "t", { purge: true }))).toBe("UNSUPPORTED_FEATURE");
  expect(await idsOf(await open())).toEqual([]);
});

describe("a metadata pointer", () => {
  test("names numbered files, of which those out of the log and a loser's are deleted", async () => {
    const properties = {
      "write.metadata.previous-versions-max": "2",
      "write.metadata.compression-codec": "gzip",
    };
    const { create, open, files, storage } = await setUp();
    const [table, other] = [await create({ properties }), await open()];
    await table.append(withIds(1));
    await table.append(withIds(2));
    await Promise.all([table.append(withIds(3)), other.append(withIds(4))]);
    const numbers = (await files(/\.gz\.metadata\.json$/)).map(
      (path) => /\/(\d{5})-/.exec(path)[1],
    );
    expect(numbers).toEqual(["00002", "00003", "00004"]);

    await expect(Table.open(table.url, { storage })).rejects.toThrow(/belongs to a catalog/);
  });

  test("is not followed to a table that was created again in the same folder", async () => {
    const { catalog, create, files, storage } = await setUp();
    const dropped = await create({ location: "memory:///t" });
    await catalog.dropTable("db", "t");
    await storage.delete(await files());
    const created = await create({ location: "memory:///t" });
    expect(await codeOf(dropped.append(withIds(1)))).toBe("TABLE_REPLACED");
    expect(await idsOf(created)).toEqual([]);
  });

  test("carries branches, and is an error if its file is missing", async () => {
    const { create, open, files, storage } = await setUp();
    const table = await create();
    await table.append(withIds(1));
    await table.createBranch("audit");
    const audit = await open({ branch: "audit" });
    await audit.append(withIds(2));
    expect([await idsOf(table), await idsOf(audit)]).toEqual([[1], [1, 2]]);
    await storage.delete(await files(/00003-/));
    expect(await codeOf(open())).toBe("FILE_NOT_FOUND");
  });
});

describe("ratified Delta commits", () => {
  test("are read before they are published, and published in order later", async () => {
    const { create, open, files, storage } = await setUp(memoryDriver({ ratifiesCommits: true }));
    const warnings = [];
    const table = await create({ format: "delta", onWarning: (each) => warnings.push(each) });
    storage.putIfAbsent = () => Promise.reject(new Error("The store is down."));
    for (const id of [1, 2]) await table.append(withIds(id));
    expect(warnings).toHaveLength(2);
    expect(await files(/_delta_log\/\d+\.json$/)).toHaveLength(1);
    expect(await idsOf(await open())).toEqual([1, 2]);

    delete storage.putIfAbsent;
    await table.append(withIds(3));
    expect(await files(/_delta_log\/\d+\.json$/)).toHaveLength(4);
    await table.checkpoint();
    expect(await idsOf(await open())).toEqual([1, 2, 3]);
  });

  test("lose their staged files when their versions leave the log", async () => {
    const { create, open, files } = await setUp(memoryDriver({ ratifiesCommits: true }));
    const table = await create({ format: "delta" });
    for (const id of [1, 2, 3]) await table.append(withIds(id));
    await table.vacuum({ retainMs: 0, retainLogMs: 0, minVersions: 1, allowShortRetention: true });
    expect(await files(/_staged_commits/)).toEqual([expect.stringMatching(/\/0{19}3\./)]);
    await table.append(withIds(4));
    expect(await idsOf(await open())).toEqual([1, 2, 3, 4]);
  });

  test("are read and published when the catalog holds them inline", async () => {
    const driver = memoryDriver({ ratifiesCommits: true });
    const { create, open, files, storage } = await setUp(driver);
    const table = await create({ format: "delta", onWarning: () => undefined });
    storage.putIfAbsent = () => Promise.reject(new Error("The store is down."));
    await table.append(withIds(1));
    delete storage.putIfAbsent;
    const [staged] = await files(/_staged_commits/);
    const inline = { version: 1, content: (await storage.get(staged)).bytes };
    await storage.delete([staged]);
    const { getTable } = driver;
    driver.getTable = async (name) => {
      const { ratifier, ...entry } = await getTable(name);
      const getCommits = async () => {
        const { latestVersion, commits } = await ratifier.getCommits();
        return {
          latestVersion,
          commits: commits.map((each) => (each.version === 1 ? inline : each)),
        };
      };
      return { ...entry, ratifier: { ...ratifier, getCommits } };
    };
    const reopened = await open();
    expect(await idsOf(reopened)).toEqual([1]);
    await reopened.append(withIds(2));
    expect(await files(/_delta_log\/\d+\.json$/)).toHaveLength(3);
    expect(await idsOf(await open())).toEqual([1, 2]);
  });

  test("are checkpointed, but optimized and vacuumed only if the catalog permits it", async () => {
    const { create } = await setUp(
      memoryDriver({ ratifiesCommits: true, permitsMaintenance: false }),
    );
    const table = await create({ format: "delta", rows: withIds(1) });
    await table.append(withIds(2));
    expect(await codeOf(table.optimize())).toBe("UNSUPPORTED_FEATURE");
    expect(await codeOf(table.vacuum())).toBe("UNSUPPORTED_FEATURE");
    await table.checkpoint();
    expect((await table.snapshot()).version).toBe(1);
  });

  test("cannot be bypassed by path", async () => {
    const { create, storage } = await setUp(memoryDriver({ ratifiesCommits: true }));
    const { url } = await create({ format: "delta" });
    expect(await failureOf(Table.open(url, { storage }))).toMatchObject({
      code: "UNSUPPORTED_FEATURE",
      details: { feature: "catalogManaged" },
    });
  });

  test("cannot be asked for on a table that no catalog ratifies", async () => {
    const { create, open } = await setUp();
    const properties = { "delta.feature.catalogManaged": "supported" };
    expect(await codeOf(create({ format: "delta", properties }))).toBe("UNSUPPORTED_FEATURE");
    const table = await create({ format: "delta" });
    expect(await codeOf(table.alter({ properties }))).toBe("UNSUPPORTED_FEATURE");
    expect((await (await open()).snapshot()).version).toBe(0);
  });
});
