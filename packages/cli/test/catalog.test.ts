import { expect, test } from "@jest/globals";
import { startMockCatalog } from "../../core/test/iceberg/mock-catalog.js";
import { newPath, ok, refused } from "./support/varve.js";

test("tables in a catalog are named NAMESPACE.NAME, and the token comes from the environment", async () => {
  const mock = await startMockCatalog();
  mock.intercept = (request) => {
    if (request.json?.schema) request.json.location = `file://${newPath()}`;
  };
  const env = { VARVE_CATALOG_URL: mock.url, VARVE_CATALOG_TOKEN: "secret" };
  const run = (...args) => ok(args, { env, stdin: "id\n1\n" });
  try {
    await run("catalog", "create-namespace", "sales");
    expect(await run("catalog", "namespaces")).toEqual([{ namespace: "sales" }]);
    expect((await refused(["scan", "sales.orders"], { env })).code).toBe("TABLE_NOT_FOUND");
    await run("create", "sales.orders", "--schema", "id long");
    await run("append", "sales.orders", "-");
    expect(await run("scan", "sales.orders")).toEqual([{ id: 1 }]);
    expect(await run("catalog", "tables", "sales")).toEqual([
      { namespace: "sales", name: "orders" },
    ]);
    expect(await run("append", newPath("on.disk"), "-")).toMatchObject([{ version: 0 }]);
    await run("catalog", "drop-table", "sales.orders");
    await run("catalog", "drop-namespace", "sales");
    expect(await run("catalog", "namespaces")).toEqual([]);
    expect(new Set(mock.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set(["Bearer secret"]),
    );
  } finally {
    await mock.stop();
  }
});

test("tables are registered, renamed and created by append in a SQLite catalog, whatever is set for a REST one", async () => {
  const env = {
    VARVE_CATALOG_URL: `sqlite:${newPath("catalog.db")}`,
    VARVE_CATALOG_TOKEN: "unused",
  };
  const run = (...args) => ok(args, { env, stdin: "id\n1\n" });
  const folder = newPath();
  await run("append", folder, "-", "--table-format", "iceberg");
  await run("catalog", "create-namespace", "sales");
  await run("catalog", "register-table", "sales.old", folder);
  await run("catalog", "rename-table", "sales.old", "orders");
  await run("append", "sales.orders", "-");
  expect(await run("scan", "sales.orders")).toEqual([{ id: 1 }, { id: 1 }]);
  expect(await run("append", "sales.new", "-")).toMatchObject([{ metrics: { rowsInserted: 1 } }]);
  expect(await run("scan", "sales.new")).toEqual([{ id: 1 }]);
});
