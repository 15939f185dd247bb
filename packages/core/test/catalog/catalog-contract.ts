/**
 * The duties of a `Catalog`, as tests that use the public API alone. Every catalog runs them:
 *
 *     describe("MyCatalog", () => testCatalogContract({ formats: ["iceberg"], start }));
 *
 * `start` is called before each test, and resolves to a fixture:
 *
 * - `connect()` returns a new client of the catalog, which shares no state with earlier ones.
 * - `intercept` is set by the tests. While it is set, the fixture calls `intercept(kind, apply)` in
 *   place of each request that adds a table (kind "create") or commits to one ("commit"). `apply()`
 *   lets the request take effect. The answer says what the client gets: "no-reply", "denied", or, for
 *   `undefined`, the true reply to the request being applied then.
 * - `storage` is the store that holds the tables, and `warehouse` a folder in it.
 * - `stop()` is optional.
 *
 * `namespace` makes a namespace of a simple name, for a catalog whose namespaces have fixed levels.
 * `renames` is false for a catalog that cannot rename, and "in place" for one that cannot move a table
 * to another namespace. `manages` says that it deletes the files of a table that is dropped.
 */
import { randomUUID } from "node:crypto";
import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { sql } from "varve/sql";
import { failureOf, rowsOf } from "../support/tables.js";

const schema = "id int, name string";
const codeOf = async (promise) => (await failureOf(promise)).code;
const idsOf = async (table) => (await rowsOf(table)).map(({ id }) => id);

const LOST_REPLIES = [
  ["takes effect and gets no reply", (apply) => apply().then(() => "no-reply")],
  ["takes effect and is repeated on the way", (apply) => apply().then(() => undefined)],
  ["is lost on the way", async () => "no-reply"],
];

export function testCatalogContract(kind) {
  const { formats, start, namespace = (name) => [name], renames = true, manages = false } = kind;
  const newNamespace = () => namespace(`n${randomUUID().slice(0, 8)}`);
  let fixture, catalog, db;
  beforeEach(async () => {
    fixture = await start();
    catalog = fixture.connect();
    await catalog.createNamespace((db = newNamespace()));
  });
  afterEach(() => fixture.stop?.());

  const reopen = (options) => fixture.connect().openTable(db, "t", options);

  function onNext(wanted, handler) {
    fixture.intercept = async (kind, apply) => {
      if (kind !== wanted) return undefined;
      fixture.intercept = undefined;
      return handler(apply);
    };
  }

  test("namespaces are created, listed and dropped", async () => {
    const listed = () => catalog.listNamespaces(db.length > 1 ? { parent: db.slice(0, -1) } : {});
    expect(await listed()).toContainEqual(db);
    expect(await codeOf(catalog.createNamespace(db))).toBe("CATALOG_FAILED");
    await catalog.createNamespace(db, { ifNotExists: true });
    await catalog.dropNamespace(db);
    expect(await listed()).not.toContainEqual(db);
    expect(await codeOf(catalog.dropNamespace(db))).toBe("CATALOG_FAILED");
    expect(await codeOf(catalog.listTables(db))).toBe("CATALOG_FAILED");
    await catalog.dropNamespace(db, { ifExists: true });
  });

  test("a missing table, a bad name and an aborted call have their own errors", async () => {
    expect(await codeOf(catalog.openTable(db, "t"))).toBe("TABLE_NOT_FOUND");
    expect(await codeOf(catalog.openTable(newNamespace(), "t"))).toBe("TABLE_NOT_FOUND");
    expect(await codeOf(catalog.dropTable(db, "t"))).toBe("TABLE_NOT_FOUND");
    await catalog.dropTable(db, "t", { ifExists: true });
    expect(await codeOf(catalog.dropTable(db, ".."))).toBe("INVALID_ARGUMENT");
    expect(await codeOf(catalog.listTables(db, { signal: AbortSignal.abort() }))).toBe("ABORTED");
  });

  test("a name is stored exactly, or refused", async () => {
    const stored = [];
    for (const name of ["plain", "a'; --", "../é %41?#"]) {
      await catalog.createTable(db, name, { schema }).then(
        (table) => table.append([{ id: stored.push(name), name }]),
        (error) => expect(error.code).toMatch(/^(CATALOG_FAILED|INVALID_ARGUMENT)$/),
      );
    }
    expect(stored).toContain("plain");
    expect((await catalog.listTables(db)).sort()).toEqual(stored.toSorted());
    for (const name of stored) {
      expect(await rowsOf(await catalog.openTable(db, name))).toMatchObject([{ name }]);
    }
  });

  test("tables get the default format, and a format that it lacks is refused", async () => {
    expect(catalog.formats).toEqual(formats);
    expect((await catalog.createTable(db, "t", { schema })).format).toBe(formats[0]);
    for (const format of ["delta", "iceberg"].filter((each) => !formats.includes(each))) {
      const creation = catalog.createTable(db, "u", { schema, format });
      expect(await codeOf(creation)).toBe("UNSUPPORTED_FEATURE");
    }
    expect(await catalog.listTables(db)).toEqual(["t"]);
  });

  describe.each(formats)("%s tables", (format) => {
    const create = (options, client = catalog) =>
      client.createTable(db, "t", { schema, format, ...options });

    test("take every kind of change, which other clients see", async () => {
      const table = await create({ partitionBy: ["name"], properties: { team: "sales" } });
      const other = await reopen({ readOnly: true });
      const first = await table.append([{ id: 1, name: "a" }, { id: 2 }]);
      await table.alter({ addColumns: "more int" });
      await table.delete({ where: "id = 1" });
      await table.upsert([{ id: 2, name: "b", more: 3 }], { on: ["id"] });
      await table.optimize();
      await table.vacuum();
      expect(await rowsOf(other)).toEqual([{ id: 2, name: "b", more: 3 }]);
      expect(await idsOf(await other.snapshot({ version: first.version }))).toEqual([1, 2]);
      expect(await other.describe()).toMatchObject({ format, properties: { team: "sales" } });
      expect(await codeOf(other.append([{ id: 3 }]))).toBe("READ_ONLY");
    });

    test("keep their name and their namespace until they are dropped", async () => {
      await (await create()).append([{ id: 1 }]);
      expect(await codeOf(create())).toBe("TABLE_EXISTS");
      expect(await codeOf(catalog.dropNamespace(db))).toBe("CATALOG_FAILED");
      expect(await idsOf(await create({ ifNotExists: true }))).toEqual([1]);
      await expect(create({ schema: "other int", ifNotExists: true })).rejects.toMatchObject({
        code: "SCHEMA_MISMATCH",
      });
      await catalog.dropTable(db, "t", { purge: manages });
      expect(await codeOf(reopen())).toBe("TABLE_NOT_FOUND");
      expect(await idsOf(await create())).toEqual([]);
    });

    test("are created with their rows in one step, or not at all", async () => {
      async function* failing() {
        yield [{ id: 1 }];
        throw new Error("The source broke.");
      }
      await expect(create({ rows: failing() })).rejects.toThrow("The source broke.");
      expect(await catalog.listTables(db)).toEqual([]);
      const table = await create({ schema: undefined, rows: [{ id: 1 }, { id: 2 }] });
      await table.append([{ id: 3 }]);
      expect(
        await idsOf(await create({ schema: "id long", rows: [{ id: 4 }], ifNotExists: true })),
      ).toEqual([1n, 2n, 3n]);
    });

    test("are renamed with their rows, but never over another table", async () => {
      await (await create()).append([{ id: 1 }]);
      const rename = (to, from = "t") => catalog.renameTable(db, from, to);
      if (!renames) return expect(await codeOf(rename({ name: "u" }))).toBe("UNSUPPORTED_FEATURE");
      await catalog.createTable(db, "taken", { schema, format });
      expect(await codeOf(rename({ name: "taken" }))).toBe("TABLE_EXISTS");
      expect(await codeOf(rename({ name: "u" }, "missing"))).toBe("TABLE_NOT_FOUND");
      const target = renames === "in place" ? db : newNamespace();
      if (target !== db) {
        expect(await codeOf(rename({ namespace: target }))).toBe("CATALOG_FAILED");
        await catalog.createNamespace(target);
      }
      await rename({ namespace: target, name: "u" });
      expect(await codeOf(reopen())).toBe("TABLE_NOT_FOUND");
      const renamed = await catalog.openTable(target, "u");
      await renamed.append([{ id: 2 }]);
      expect(await idsOf(renamed)).toEqual([1, 2]);
    });

    test("are registered where they lie", async () => {
      const { storage, warehouse } = fixture;
      const location = `${warehouse}/${randomUUID()}`;
      expect(await codeOf(catalog.registerTable(db, "t", { location }))).toBe("TABLE_NOT_FOUND");
      await Table.create(location, { schema, format, storage, rows: [{ id: 1 }] });
      await (await catalog.registerTable(db, "t", { location })).append([{ id: 2 }]);
      expect(await codeOf(catalog.registerTable(db, "t", { location }))).toBe("TABLE_EXISTS");
      expect(await idsOf(await reopen())).toEqual([1, 2]);
    });

    test("cannot be created in a namespace that does not exist", async () => {
      const creation = catalog.createTable(newNamespace(), "t", { schema, format });
      expect(await codeOf(creation)).toBe("CATALOG_FAILED");
    });

    test("never take a write that was meant for a dropped table of their name", async () => {
      const dropped = await create();
      await catalog.dropTable(db, "t", { purge: manages });
      await create({}, fixture.connect());
      await dropped.append([{ id: 1 }]).catch((error) => {
        expect(error.code).toMatch(/^TABLE_(REPLACED|NOT_FOUND)$/);
      });
      expect(await idsOf(await reopen())).toEqual([]);
    });

    test.each([[undefined], [[{ id: 2 }]]])(
      "are created once by racing clients, with rows %j",
      async (rows) => {
        onNext("create", async () => {
          await (await create({}, fixture.connect())).append([{ id: 1 }]);
        });
        expect(await codeOf(create({ rows }))).toBe("TABLE_EXISTS");
        expect(await idsOf(await reopen())).toEqual([1]);
      },
    );

    test.each(LOST_REPLIES.slice(0, 2))(
      "get their first rows once if the request %s",
      async (_, fault) => {
        onNext("create", fault);
        expect(await idsOf(await create({ rows: [{ id: 1 }] }))).toEqual([1]);
        expect(fixture.intercept).toBeUndefined();
      },
    );

    test.each(LOST_REPLIES)("can be created again if the request %s", async (_, fault) => {
      onNext("create", fault);
      await create({ ifNotExists: true }).catch((error) => {
        expect(error.code).toBe("CATALOG_UNAVAILABLE");
      });
      expect(fixture.intercept).toBeUndefined();
      await (await create({ ifNotExists: true })).append([{ id: 1 }]);
      expect(await idsOf(await reopen())).toEqual([1]);
    });

    test("keep the rows of all racing writers", async () => {
      await create();
      const write = async (firstId) => {
        const table = await reopen();
        for (const id of [firstId, firstId + 1]) await table.append([{ id }]);
      };
      await Promise.all([0, 2, 4].map(write));
      expect(await idsOf(await reopen())).toEqual([0, 1, 2, 3, 4, 5]);
    });

    test("follow a commit that wins the race, and take a txn once", async () => {
      const [table, other] = [await create(), await reopen()];
      onNext("commit", async () => void (await other.append([{ id: 1 }])));
      await table.append([{ id: 2 }]);
      const txn = { appId: "app", version: 1 };
      onNext("commit", async () => void (await other.append([{ id: 3 }], { txn })));
      expect((await table.append([{ id: 4 }], { txn })).committed).toBe(false);
      expect(await idsOf(await reopen())).toEqual([1, 2, 3]);
    });

    test.each(LOST_REPLIES)("count a commit once if its request %s", async (_, fault) => {
      const table = await create();
      onNext("commit", fault);
      expect((await table.append([{ id: 1 }])).committed).toBe(true);
      expect(fixture.intercept).toBeUndefined();
      onNext("commit", fault);
      await table.alter({ addColumns: "more int" });
      expect(await rowsOf(await reopen())).toEqual([{ id: 1, name: null, more: null }]);
    });

    test("count a commit once if another follows it before its reply is lost", async () => {
      const [table, other] = [await create(), await reopen()];
      onNext("commit", async (apply) => {
        await apply();
        await other.append([{ id: 2 }]);
        return "no-reply";
      });
      expect((await table.append([{ id: 1 }])).committed).toBe(true);
      expect(await idsOf(await reopen())).toEqual([1, 2]);
    });

    test("keep the files of a commit that may still take effect", async () => {
      const table = await create();
      let delayed;
      fixture.intercept = async (_, apply) => {
        const verdict = delayed ? "denied" : "no-reply";
        delayed ??= apply;
        return verdict;
      };
      expect(await codeOf(table.append([{ id: 1 }]))).toBe("COMMIT_OUTCOME_UNKNOWN");
      fixture.intercept = undefined;
      await delayed();
      expect(await idsOf(await reopen())).toEqual([1]);
    });

    test("stay as they were when a commit is denied", async () => {
      const table = await create();
      onNext("commit", async () => "denied");
      expect(await codeOf(table.append([{ id: 1 }]))).toMatch(/^(CATALOG_FAILED|STORAGE_DENIED)$/);
      await table.append([{ id: 2 }]);
      expect(await idsOf(await reopen())).toEqual([2]);
    });

    test("serve SQL", async () => {
      const name = `lake.\`${db.join(".")}\`.t`;
      const run = (text) => sql(text, { catalogs: { lake: catalog } });
      await run(`CREATE TABLE ${name} (${schema}) USING ${format}`);
      await run(`INSERT INTO ${name} VALUES (1, 'a'), (2, 'b')`);
      await run(`DELETE FROM ${name} WHERE id = 1`);
      expect(await (await run(`SELECT name FROM ${name}`)).toArray()).toEqual([{ name: "b" }]);
      expect((await reopen()).format).toBe(format);
    });
  });
}
