import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { describe, expect, test } from "@jest/globals";
import { catalogFromUrl, DriverCatalog, MemoryStore } from "varve";
import { SqlDriver } from "../../src/catalog/sql/sql-driver.js";
import { Sqlite } from "../../src/catalog/sql/sqlite.js";
import { failureOf, rowsOf, temporaryFolder } from "../support/tables.js";
import { testCatalogContract } from "./catalog-contract.js";
import { interceptStatements } from "./faults.js";

const Database = createRequire(import.meta.url)("libsql");
const newPath = () => `${temporaryFolder()}/a catalog.db`;

function start() {
  const path = newPath();
  const options = { storage: new MemoryStore(), warehouse: "memory:///warehouse" };
  const database = () => interceptStatements(fixture, new Sqlite(path, 5000));
  const connect = () =>
    new DriverCatalog(new SqlDriver(database(), options), { storage: options.storage });
  const fixture = { ...options, connect };
  return fixture;
}

describe("a SQLite catalog", () => {
  testCatalogContract({ formats: ["iceberg"], start });
});

async function withTable(path, query = "") {
  const catalog = catalogFromUrl(`sqlite:${path}${query}`, {
    storage: new MemoryStore(),
    warehouse: "memory:///w",
  });
  await catalog.createNamespace("db", { ifNotExists: true });
  return { catalog, table: await catalog.createTable("db", "t", { schema: "id int" }) };
}

test("reading a database that does not exist leaves no file", async () => {
  const path = newPath();
  expect(await catalogFromUrl(`sqlite:${path}`).listNamespaces()).toEqual([]);
  expect(existsSync(path)).toBe(false);
});

test("the catalog's name is needed only where a database holds several", async () => {
  const path = newPath();
  await withTable(path, "?catalog=prod");
  expect(await catalogFromUrl(`jdbc:sqlite:${path}`).listTables("db")).toEqual(["t"]);
  await catalogFromUrl(`sqlite://${path}`, { name: "test" }).createNamespace("other");
  await expect(catalogFromUrl(`sqlite:${path}`).listNamespaces()).rejects.toThrow("prod, test");
  expect(await catalogFromUrl(`sqlite:${path}?catalog=test`).listNamespaces()).toEqual([["other"]]);
});

test("the older layout is used as it is, and the later one's views are left alone", async () => {
  const [older, later] = [newPath(), newPath()];
  await catalogFromUrl(`sqlite:${older}`).createNamespace("db");
  new Database(older).exec("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type");
  const { table } = await withTable(older);
  await table.append([{ id: 1 }]);
  expect(await rowsOf(table)).toEqual([{ id: 1 }]);
  expect(new Database(older).prepare("SELECT * FROM iceberg_tables").columns()).toHaveLength(5);

  const { catalog } = await withTable(later);
  new Database(later).exec(
    "INSERT INTO iceberg_tables VALUES ('default', 'db', 'v', 'x', NULL, 'VIEW')",
  );
  expect(await catalog.listTables("db")).toEqual(["t"]);
  expect((await failureOf(catalog.dropTable("db", "v"))).code).toBe("UNSUPPORTED_FEATURE");
});

test("namespaces nest, and wildcards in their names mean nothing", async () => {
  const catalog = catalogFromUrl(`sqlite:${newPath()}`);
  for (const name of ["a_b.c", "a%", "A_B"]) await catalog.createNamespace(name);
  expect(await catalog.listNamespaces({ parent: "a_b" })).toEqual([["a_b", "c"]]);
  await expect(catalog.dropNamespace("a_b")).rejects.toThrow("not empty");
  await expect(catalog.createNamespace(["x.y"])).rejects.toThrow("dots");
  for (const name of ["a%", "A_B"]) await catalog.dropNamespace(name);
  expect(await catalog.listNamespaces()).toEqual([["a_b"]]);
});

test.each(["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM iceberg_tables"])(
  "a commit waits for another connection's %s, without blocking",
  async (statement) => {
    const path = newPath();
    const { table } = await withTable(path);
    const other = new Database(path);
    other.exec(statement);
    setTimeout(() => other.exec("COMMIT"), 100);
    await table.append([{ id: 1 }]);
    expect(await rowsOf(table)).toEqual([{ id: 1 }]);
    const [{ metadata_location }] = other.prepare("SELECT * FROM iceberg_tables").all();
    expect(metadata_location).toMatch(/00001-/);
  },
);

test.each(["12/s3cret", "a@127.0.0.1/s3cret", "12#s3cret", "12?s3cret"])(
  "a PostgreSQL URL with the unescaped password %s is refused without repeating it",
  (password) => {
    const open = () => catalogFromUrl(`postgres://app:${password}@127.0.0.1:1/db`);
    expect(open).toThrow(/^(?!.*s3cret).*write \/ as %2F/);
  },
);
