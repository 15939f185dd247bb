import { rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { COMMANDS } from "../src/commands/index.js";
import {
  fileWith,
  newPath,
  ok,
  refused,
  rowsIn,
  schemaOf,
  tableWith,
  varve,
} from "./support/varve.js";

const ROWS = [
  { id: 1, city: "Oslo", n: 10 },
  { id: 2, city: "a b", n: 20 },
];
const SCHEMA = "id long, city string, n int";
const csv = (text) => fileWith("in.csv", text);

describe.each(["delta", "iceberg"])("on %s", (format) => {
  const create = (...flags) => tableWith(SCHEMA, ROWS, "--table-format", format, ...flags);

  test("scan, files, history and describe", async () => {
    const table = await create("--partition-by", "city");
    const where = ["--where", "city = 'a b'"];
    expect(await ok(["scan", table, ...where, "--columns", "n,id"])).toEqual([{ n: 20, id: 2 }]);
    expect(await ok(["scan", table, "--limit", "1"])).toHaveLength(1);
    const { error } = await varve(["scan", table, ...where, "--report", "--format", "jsonl"]);
    expect(error.report).toMatchObject({ filesRead: 1, filesSkippedByPartition: 1 });
    expect(await rowsIn(table, "--lineage")).toMatchObject([{ _commit_version: 1 }, { id: 2 }]);
    expect(await ok(["files", table, ...where])).toMatchObject([{ partition: { city: "a b" } }]);
    expect(await ok(["history", table, "--limit", "1"])).toMatchObject([{ version: 1 }]);
    expect((await varve(["history", table])).stdout).toMatch(/(rows|records) 2/);
    expect((await varve(["describe", table])).stdout).toMatch(/rows +2\n[^]*city \(2 partitions\)/);
  });

  test("update, delete, overwrite and time travel", async () => {
    const table = await create();
    const [updated] = await ok([
      "update",
      table,
      "--set",
      "n = n + 1",
      "--set",
      "city='x=y'",
      "--where",
      "id = 1",
    ]);
    expect(updated).toMatchObject({ version: 2, committed: true, metrics: { rowsUpdated: 1 } });
    expect("snapshotId" in updated).toBe(format === "iceberg");
    expect(await ok(["delete", table, "--where", "id = 9"])).toMatchObject([
      { version: 2, committed: false },
    ]);
    await ok(["overwrite", table, csv("id,n\n3,30\n"), "--where", "id > 1"]);
    expect(await rowsIn(table)).toEqual([
      { id: 1, city: "x=y", n: 11 },
      { id: 3, city: null, n: 30 },
    ]);
    expect(await rowsIn(table, "--at-version", "1")).toEqual(ROWS);
  });

  test("merge keeps the newest change, and deletes by a flag that is no column", async () => {
    const table = await create();
    const changes = csv("id,n,op\n1,12,u\n1,11,u\n2,21,d\n3,1,c\n");
    const command = ["merge", table, changes, "--on", "id", "--delete-when", "op = 'd'"];
    expect((await refused(command)).message).toMatch(
      /line 3: This row and the one at .*line 2 have/,
    );
    await ok([...command, "--sequence-by", "n,id"]);
    expect(await rowsIn(table)).toEqual([
      { id: 1, city: "Oslo", n: 12 },
      { id: 3, city: null, n: 1 },
    ]);
  });

  test("an append with an app version counts once, also the one that creates the table", async () => {
    const flags = ["--table-format", format, "--app-id", "job", "--app-version", "7"];
    const command = ["append", newPath(), csv("id\n1\n"), ...flags];
    expect(await ok(command)).toMatchObject([{ committed: true }]);
    expect(await ok(command)).toMatchObject([{ committed: false }]);
    expect(await rowsIn(command[1])).toEqual([{ id: 1 }]);
  });

  test("appends that race to create a table all land", async () => {
    const table = newPath();
    const append = (id) =>
      ok(["append", table, "-", "--table-format", format], { stdin: `id\n${id}\n` });
    await Promise.all([1, 2, 3].map(append));
    expect(await rowsIn(table)).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }]);
  });

  test("alter", async () => {
    const mapping = ["delta.columnMapping.mode=name", "delta.enableTypeWidening=true"];
    const table = await create(
      ...mapping.flatMap((text) => (format === "delta" ? ["--property", text] : [])),
    );
    await ok([
      ...["alter", table, "--rename-column", "id=key", "--drop-column", "city"],
      ...["--add-column", "price decimal(5,2)", "--widen-column", "n long"],
    ]);
    expect(await schemaOf(table)).toBe("key long, n long, price decimal(5,2)");
  });

  test("tags, restore, optimize, vacuum and verify, each harmless as a dry run", async () => {
    const table = await create();
    await ok(["append", table, csv("id\n3\n")]);
    const state = () => Promise.all([ok(["history", table]), ok(["tag", "list", table])]);
    const rehearsed = async (...command) => {
      const before = await state();
      expect(await ok([...command, "--dry-run"])).toMatchObject([{ dryRun: true }]);
      expect((await varve([...command, "--dry-run"])).stdout).toContain("Would");
      expect(await state()).toEqual(before);
      return (await ok(command))[0];
    };
    await rehearsed("tag", "add", table, "first", "--at-version", "1");
    const optimized = await rehearsed("optimize", table, "--target-size", "64MB");
    expect(optimized.metrics).toMatchObject({ filesRemoved: 2, filesAdded: 1 });
    expect((await refused(["vacuum", table, "--retain", "0s"])).code).toBe("RETENTION_TOO_SHORT");
    const vacuumed = await rehearsed("vacuum", table, "--retain", "0s", "--allow-short-retention");
    expect(vacuumed).toMatchObject({ filesDeleted: expect.any(Number), held: [{ name: "first" }] });
    await rehearsed("restore", table, "--ref", "first");
    expect(await rowsIn(table)).toEqual(ROWS);
    await rehearsed("tag", "drop", table, "first");
    expect(await ok(["verify", table, "--deep"])).toMatchObject([{ ok: true, rowsChecked: 2 }]);

    const [{ path }] = await ok(["files", table]);
    rmSync(join(table, path));
    const damaged = await varve(["verify", table]);
    expect(damaged.code).toBe(4);
    expect(damaged.stdout).toContain(path);
  });
});

test("a branch takes writes until main is moved up to it", async () => {
  const table = await tableWith(SCHEMA, ROWS, "--table-format", "iceberg");
  await ok(["branch", "add", table, "audit"]);
  await ok(["delete", table, "--where", "id = 1", "--branch", "audit"]);
  expect(await rowsIn(table)).toEqual(ROWS);
  await ok(["branch", "fast-forward", table, "main", "--to", "audit"]);
  await ok(["branch", "drop", table, "audit"]);
  expect(await rowsIn(table)).toEqual([ROWS[1]]);
  expect(await ok(["branch", "list", table])).toMatchObject([{ name: "main" }]);
});

test("a constraint names the line that breaks it", async () => {
  const table = await tableWith(SCHEMA, ROWS);
  await ok(["constraint", "add", table, "positive", "n > 0"]);
  expect(await ok(["constraint", "list", table])).toEqual([
    { name: "positive", predicate: "n > 0" },
  ]);
  const append = ["append", table, csv("id,n\n3,1\n\n4,-1\n")];
  expect((await refused(append)).details).toMatchObject({ constraint: "positive", line: 4 });
  await ok(["constraint", "drop", table, "positive"]);
  await ok(append);
});

test("checkpoint", async () => {
  const table = await tableWith(SCHEMA, ROWS);
  await ok(["checkpoint", table, "--dry-run"]);
  expect(await ok(["checkpoint", table])).toMatchObject([{ version: 1, created: true }]);
  expect(await ok(["checkpoint", table])).toMatchObject([{ version: 1, created: false }]);
});

test("publish", async () => {
  const table = await tableWith(SCHEMA, ROWS);
  const side = join(table, "_varve", "iceberg");
  await ok(["publish", table, "--dry-run"]);
  expect((await refused(["scan", side])).code).toBe("TABLE_NOT_FOUND");
  expect(await ok(["publish", table])).toMatchObject([{ version: 1, published: true }]);
  expect(await rowsIn(side)).toEqual(ROWS);
});

test("convert", async () => {
  const file = newPath("part.parquet");
  await varve(["scan", await tableWith(SCHEMA, ROWS), "--output", file]);
  await ok(["convert", dirname(file), "--dry-run"]);
  expect((await refused(["scan", dirname(file)])).code).toBe("TABLE_NOT_FOUND");
  await ok(["convert", dirname(file)]);
  expect(await rowsIn(dirname(file))).toEqual(ROWS);
});

test("a command refuses what would lose rows or contradict the table", async () => {
  const table = await tableWith(SCHEMA, ROWS);
  expect((await refused(["overwrite", table, "-"])).message).toContain("no rows");
  expect(
    (await refused(["delete", table, "--where", "id = 1", "--where", "true"])).message,
  ).toContain("twice");
  expect(
    (await refused(["append", table, csv("id\n3\n"), "--partition-by", "id"])).message,
  ).toContain("partitioned by nothing");
  expect((await refused(["create", table, "--schema", "a int"])).code).toBe("TABLE_EXISTS");
  await ok(["create", table, "--schema", await schemaOf(table), "--if-not-exists"]);
  expect(await rowsIn(table)).toEqual(ROWS);
});

test.each([
  [["scna"], /Did you mean scan/],
  [["scan"], /argument 'table'/],
  [["scan", "t", "--limit", "ten"], /whole number/],
  [["scan", "t", "--at-version", "1", "--ref", "x"], /cannot be used with/],
  [["scan", "t", "--storage-option", "azure.accountKey=x"], /Secrets come from the environment/],
  [["scan", "t", "--memory-limit", "1KB"], /at least/],
  [["delete", "t"], /--where/],
  [["vacuum", "t", "--retain", "7"], /7d/],
  [["append", "t", "-", "--app-id", "a"], /go together/],
  [["catalog", "namespaces"], /--catalog/],
])("%j is wrong usage", async (command, message) => {
  expect(await refused(command)).toEqual({
    code: "INVALID_ARGUMENT",
    message: expect.stringMatching(message),
    retryable: false,
    exitCode: 2,
  });
});

test("a corrupt log exits with 4 and names the file", async () => {
  const table = await tableWith(SCHEMA, ROWS);
  writeFileSync(join(table, "_delta_log", `${"1".padStart(20, "0")}.json`), "{");
  const { code, stdout, stderr } = await varve(["scan", table]);
  expect({ code, stdout }).toEqual({ code: 4, stdout: "" });
  expect(stderr).toMatch(/^varve: .*01\.json.*\[CORRUPT_LOG\]\n$/);
});

test("every command has help with examples", async () => {
  for (const spec of Object.values(COMMANDS).flat()) {
    for (const words of spec.subcommands?.map(({ name }) => [spec.name, name]) ?? [[spec.name]]) {
      const { code, stdout } = await varve([...words, "--help"]);
      expect(code).toBe(0);
      expect(stdout.split("Examples:")[1]).toContain(`varve ${words.join(" ")} `);
    }
  }
});
