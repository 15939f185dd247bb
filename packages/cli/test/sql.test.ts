import { writeFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { startMockCatalog } from "../../core/test/iceberg/mock-catalog.js";
import { newPath, ok, refused, rowsIn, tableWith, varve } from "./support/varve.js";

test("prints a query's rows exactly, in each format", async () => {
  const table = await tableWith("id long, price decimal(4,2)", [
    { id: "9007199254740993", price: "1.5" },
  ]);
  const query = [
    "sql",
    "SELECT sum(id) AS id, max(price) AS price FROM t",
    "--table",
    `t=${table}`,
  ];
  expect((await varve([...query, "--format", "jsonl"])).stdout).toBe(
    '{"id":9007199254740993,"price":"1.50"}\n',
  );
  const none = await varve(["sql", "-", "--format", "csv"], {
    stdin: `\ufeffFROM '${table}'\r\nWHERE false;\r\n`,
  });
  expect(none.stdout.trim()).toBe("id,price");
  const [file, copy] = [newPath("out.parquet"), newPath()];
  expect((await varve([...query, "--output", file])).code).toBe(0);
  await ok(["append", copy, file]);
  expect(await rowsIn(copy)).toEqual(await rowsIn(table));
});

test("a statement that writes prints its version and metrics", async () => {
  const table = ["--table", `t=${newPath()}`];
  await ok(["sql", "CREATE TABLE t AS SELECT 1 AS id, 'a' AS s", ...table]);
  const update = [
    "sql",
    "UPDATE t SET s = $s WHERE id = ?",
    "--param",
    "s= b'",
    "--param",
    "1=1",
    ...table,
  ];
  expect(await ok(update)).toMatchObject([{ version: 1, metrics: { rowsUpdated: 1 } }]);
  expect(await ok(["sql", "FROM t", ...table])).toEqual([{ id: 1, s: " b'" }]);
  expect((await varve(["sql", "RESTORE t VERSION AS OF 0", ...table])).stdout).toBe(
    "Version 2: restored version 0.\n",
  );
  expect((await refused([...update, "--read-only"])).code).toBe("READ_ONLY");
});

test("a syntax error is wrong usage, with its place", async () => {
  const error = await refused(["sql", "SELECT 1 FROM FROM"]);
  expect(error).toMatchObject({
    code: "INVALID_EXPRESSION",
    exitCode: 2,
    message: expect.stringContaining("position 15"),
  });
});

test("names tables in a catalog", async () => {
  const mock = await startMockCatalog();
  try {
    const run = (text, ...more) =>
      ok(["sql", text, "--catalog", mock.url, "--catalog-name", "lake", ...more]);
    await ok(["catalog", "create-namespace", "db", "--catalog", mock.url]);
    await run(`CREATE TABLE lake.db.t LOCATION '${newPath()}' AS SELECT 1 AS id`);
    await run("INSERT INTO db.t VALUES (2)");
    await run("CALL lake.system.rewrite_data_files('db.t')");
    expect(
      await run("SELECT sum(t.id + u.id) AS n FROM lake.db.t, u", "--table", "u=db.t"),
    ).toEqual([{ n: 12 }]);
  } finally {
    await mock.stop();
  }
});

test("--file runs a script, prints only its queries' rows, and stops at an error", async () => {
  const [table, file] = [newPath(), newPath("script.sql")];
  const script = `\ufeffCREATE TABLE t AS SELECT 'é' AS a;\r\nCREATE TEMP VIEW v AS FROM t;\r
    FROM v;\r\nSELECT nope FROM v;\r\nTRUNCATE TABLE t;\r\n`;
  writeFileSync(file, script, "utf16le");
  const run = await varve(["sql", "--file", file, "--table", `t=${table}`, "--format", "jsonl"]);
  expect(run.stdout).toBe('{"a":"é"}\n');
  expect(run.stderr).toContain("stopped at line 4");
  expect(run.code).not.toBe(0);
  expect(await rowsIn(table)).toEqual([{ a: "é" }]);

  writeFileSync(file, "SELECT 'é'", "latin1");
  expect((await refused(["sql", "--file", file])).message).toContain("utf-8");
  expect((await refused(["sql", "SELECT 1", "--file", file])).message).toContain("either");
});
