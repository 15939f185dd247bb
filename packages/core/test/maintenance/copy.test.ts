import { describe, expect, test } from "@jest/globals";
import { catalogFromUrl, MemoryStore, Table } from "varve";
import { WrappedStore } from "../../../storage/test/support/wrapped-store.js";
import { failureOf, memoryTable, rowsOf, storedFiles, temporaryFolder } from "../support/tables.js";
import { ALL, DAY, pass, rows, SCHEMA, VECTORS } from "./support.js";

const URL = "memory:///copy";
const MAPPED = { properties: { "delta.columnMapping.mode": "name" } };

class HookedStore extends WrappedStore {
  around(call, proceed) {
    return this.hook ? this.hook(call, proceed) : proceed();
  }
}

async function setUp(options, format) {
  const source = await memoryTable({ schema: SCHEMA, ...options });
  for (const id of [1, 3, 5]) await source.append(rows(id, id + 1));
  const storage = new HookedStore(new MemoryStore());
  const open = () => Table.open(URL, { storage });
  const copy = (more) => source.copyTo(URL, { storage, format, ...more });
  const expectEqual = async () => expect(await rowsOf(await open())).toEqual(await rowsOf(source));
  return { source, storage, open, copy, expectEqual };
}

describe.each([
  ["Delta to Delta", { properties: VECTORS }, "delta"],
  ["Delta with column mapping to Delta", MAPPED, "delta"],
  ["Delta to Iceberg", MAPPED, "iceberg"],
  ["Iceberg to Delta", { format: "iceberg" }, "delta"],
  ["Iceberg V3 to Iceberg", { format: "iceberg", formatVersion: 3 }, "iceberg"],
])("%s", (name, options, format) => {
  test("a later run copies only what is new, and the copy needs nothing of its source", async () => {
    const { source, open, copy, expectEqual } = await setUp(options, format);
    expect(await copy()).toMatchObject({ format, metrics: { filesCopied: 3, rowsCopied: 6 } });
    expect(await copy()).toMatchObject({ committed: false, metrics: { filesUnchanged: 3 } });
    await source.delete({ where: "id = 1" });
    await source.append(rows(7), { txn: { appId: "loader", version: 4 } });
    expect((await copy()).metrics).toMatchObject({
      filesCopied: 2,
      filesUnchanged: 2,
      filesRemoved: 1,
    });
    await expectEqual();
    expect(await (await open()).txnVersion("loader")).toBe(4n);
    await copy({ version: 1 });
    expect(await (await open()).txnVersion("loader")).toBeUndefined();
    await source.storage.delete(await storedFiles(source));
    expect(await rowsOf(await open())).toEqual(rows(1, 2));
    expect((await (await open()).verify({ deep: true })).faults).toEqual([]);
  });

  test("after a kill no rows show, and the next run resumes", async () => {
    const { storage, copy, open, expectEqual } = await setUp(options, format);
    let records = 0;
    storage.hook = async ({ method, path }, proceed) => {
      if (records === 2) throw new Error("killed");
      if (method === "put" && path.includes("_varve/copy")) records++;
      return proceed();
    };
    await failureOf(copy());
    storage.hook = undefined;
    if (await Table.exists(URL, { storage })) expect(await rowsOf(await open())).toEqual([]);
    expect((await copy()).metrics).toMatchObject({ filesResumed: 2, filesCopied: 1 });
    await expectEqual();
    pass(9 * DAY);
    await (await open()).vacuum();
    const left = await storedFiles({ storage });
    expect(left.filter((path) => /(?<!checkpoint)\.parquet$|_varve/.test(path))).toHaveLength(3);
  });

  test("it follows changes of columns", async () => {
    const { source, copy, expectEqual } = await setUp(options, format);
    await copy();
    await source.alter({ addColumns: ["note string"], widenColumns: "id long" });
    expect((await copy()).metrics).toMatchObject({ filesCopied: 0, filesUnchanged: 3 });
    await expectEqual();
    if (name === "Delta to Delta") return;
    await source.alter({ renameColumns: { name: "title" } });
    await copy();
    await expectEqual();
    await source.alter({ dropColumns: ["title", "note"] });
    await source.alter({ addColumns: ["title string", "note string"] });
    await copy();
    await expectEqual();
  });
});

describe.each([
  ["Delta", { properties: VECTORS }],
  ["Iceberg", { format: "iceberg" }],
])("on %s", (_, options) => {
  test("a table that is not its own copy is left as it is", async () => {
    const { source, storage, copy } = await setUp(options);
    await (await setUp(options)).source.copyTo(URL, { storage });
    const before = await storedFiles({ storage });
    expect((await failureOf(copy({ discardChanges: true }))).code).toBe("TABLE_EXISTS");
    expect(await storedFiles({ storage })).toEqual(before);
    const own = { storage: source.storage };
    expect((await failureOf(source.copyTo(source.url, own))).code).toBe("TABLE_EXISTS");
    expect((await failureOf(source.copyTo(`${source.url}/in`, own))).code).toBe("INVALID_ARGUMENT");
  });

  test("writes to the copy are not undone unasked, while maintenance is no obstacle", async () => {
    const { open, copy, expectEqual } = await setUp(options);
    await copy();
    await (await open()).optimize();
    await copy();
    await (await open()).erase({ where: "id = 99" });
    expect((await copy()).committed).toBe(false);
    await (await open()).delete({ where: "id = 1" });
    expect((await failureOf(copy())).message).toMatch(/is a DELETE/);
    expect((await copy({ discardChanges: true })).metrics.filesCopied).toBe(1);
    await expectEqual();
  });

  test("lost and damaged files are copied again", async () => {
    const { storage, open, copy, expectEqual } = await setUp(options);
    await copy();
    const [lost, damaged] = await (await open()).files();
    await storage.delete([`copy/${lost.path}`]);
    await storage.put(`copy/${damaged.path}`, new Uint8Array(damaged.size));
    expect((await copy()).metrics.filesCopied).toBe(1);
    expect((await copy({ deep: true })).metrics.filesCopied).toBe(1);
    await expectEqual();
  });

  test("a store that keeps other bytes than it was given fails the copy", async () => {
    const { storage, copy } = await setUp(options);
    let first;
    storage.hook = async ({ method, path }, proceed) => {
      const result = await proceed();
      if (!method.startsWith("put") || !path.endsWith(".parquet")) return result;
      first ??= path;
      await storage.inner.put(path, (await storage.inner.get(first)).bytes);
      return result;
    };
    expect((await failureOf(copy())).code).toBe("CORRUPT_FILE");
    expect(await Table.exists(URL, { storage })).toBe(false);
  });

  test("it copies one version, although the source is rewritten and vacuumed meanwhile", async () => {
    const { source, storage, open, copy } = await setUp(options);
    let meanwhile;
    storage.hook = async (_, proceed) => {
      await (meanwhile ??= source.overwrite(rows(9)).then(() => source.vacuum(ALL)));
      return proceed();
    };
    await copy();
    expect(await rowsOf(await open())).toEqual(rows(1, 2, 3, 4, 5, 6));
  });
});

async function copyOf(options, format) {
  const source = await memoryTable(options);
  const storage = new MemoryStore();
  const result = await source.copyTo(URL, { storage, format });
  expect((await source.copyTo(URL, { storage })).committed).toBe(false);
  return { source, copy: await Table.open(URL, { storage }), ...result };
}

const RICH_DELTA = {
  schema:
    "id long generated always as identity, n byte comment 'small', twice int generated always as (n * 2), code varchar(3) default 'x', v variant",
  partitionBy: ["code"],
  constraints: { positive: "n > 0" },
  properties: { owner: "billing", "delta.enableRowTracking": "true", "delta.appendOnly": "true" },
  rows: [{ n: 1, v: { a: 1 } }, { n: 2 }],
};

test("a copy in the same format keeps the definition, and identities go on", async () => {
  const { source, copy, differences } = await copyOf(RICH_DELTA);
  expect(differences).toEqual(["the property delta.appendOnly is left out"]);
  const [own, copied] = [await source.describe(), await copy.describe()];
  for (const part of ["schema", "partitionBy", "constraints"])
    expect(copied[part]).toEqual(own[part]);
  await copy.append([{ n: 3 }]);
  expect((await rowsOf(copy)).map(({ id }) => id)).toEqual([1n, 2n, 3n]);
});

test("a copy in the other format has the rows, and tells what else differs", async () => {
  const { source, copy, differences } = await copyOf(RICH_DELTA, "iceberg");
  expect(await rowsOf(copy)).toEqual(await rowsOf(source));
  expect(differences).toEqual(
    expect.arrayContaining(["the column n is integer", "the constraint positive is left out"]),
  );
  expect(await copy.snapshot()).toMatchObject({
    partitionBy: ["code"],
    properties: { owner: "billing" },
  });
});

test("an Iceberg table keeps its layout, and as Delta its values", async () => {
  const options = {
    format: "iceberg",
    schema: "id int, p string, u uuid, at struct<t: time, f: array<fixed(2)>>",
    ...{ partitionBy: ["p", "bucket(4, id)"], sortBy: ["id desc"] },
    rows: [
      {
        id: 1,
        p: "",
        u: "0f8fad5b-d9cb-469f-a165-70867728950e",
        at: { t: "01:02:03.000004", f: [Buffer.from("ab")] },
      },
      { id: 2, p: null },
    ],
  };
  const same = await copyOf(options);
  expect(await same.copy.snapshot()).toMatchObject({
    partitionBy: options.partitionBy,
    sortBy: ["id desc"],
  });
  const { source, copy, differences } = await copyOf(options, "delta");
  expect(await rowsOf(copy)).toEqual(await rowsOf(source));
  expect(differences).toContain("the partitioning by p is left out");
});

test.each(["delta", "iceberg"])("an empty %s table is copied", async (format) => {
  const { copy } = await copyOf({ schema: SCHEMA, format });
  expect((await copy.describe()).schema).toBe("id integer, name string");
});

test("a table goes into a catalog, and out of it", async () => {
  const { source, storage, open } = await setUp({});
  const catalog = catalogFromUrl(`sqlite:${temporaryFolder()}/catalog.db`, {
    storage,
    warehouse: "memory:///w",
  });
  await catalog.createNamespace("db");
  const target = { catalog, namespace: "db", name: "t" };
  await source.copyTo(target);
  await source.append(rows(7));
  expect(await source.copyTo(target)).toMatchObject({
    format: "iceberg",
    metrics: { filesCopied: 1 },
  });
  await (await catalog.openTable("db", "t")).copyTo(URL, { storage });
  expect(await rowsOf(await open())).toEqual(await rowsOf(source));
});

test.each([
  ["Delta to Iceberg", MAPPED, "iceberg", "short", [1, 2, 3]],
  [
    "Iceberg to Delta",
    { format: "iceberg" },
    "delta",
    "uuid",
    [1, 2, 3].map((n) => `00000000-0000-0000-0000-00000000000${n}`),
  ],
])("a copy from %s keeps the tombstones of sequenceBy", async (_, options, format, type, ids) => {
  const schema = `zone int, id ${type}, a string, b string, seq int`;
  const source = await memoryTable({ schema, ...options });
  const storage = new MemoryStore();
  const copy = () => source.copyTo(URL, { storage, format });
  const change = (key, seq, more) => ({ zone: 7, id: ids[key], seq, ...more });
  const spec = { on: ["zone", "id"], sequenceBy: "seq", deleteWhen: "gone" };
  await source.upsert([change(0, 5, { gone: true }), change(1, 5, { a: "new" })], spec);
  await copy();
  await source.upsert([change(2, 5, { gone: true })], spec);
  expect([(await copy()).committed, (await copy()).committed]).toEqual([true, false]);

  const restored = await Table.open(URL, { storage });
  const late = [0, 1, 2].map((key) => change(key, 4, { a: "late", b: "late", gone: false }));
  await restored.upsert(late, spec);
  expect(await rowsOf(restored)).toEqual([change(1, 5, { a: "new", b: "late" })]);
});
