import { spawnSync } from "node:child_process";
import { expect, test } from "@jest/globals";
import { fileWith, ok, refused, rowsIn, tableWith, varve } from "./support/varve.js";

const FEED = ["--property", "delta.enableChangeDataFeed=true"];

test("a consumer prints to a pipe only with --save-on-flush", async () => {
  const table = await tableWith("id int", [{ id: 1 }], ...FEED);
  const args = ["dist/cli/src/main.js", "changes", table, "--consumer", "c", "--format", "jsonl"];
  const piped = (...more) => spawnSync(process.execPath, [...args, ...more], { encoding: "utf8" });
  expect(piped()).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/--exec/) });
  expect(JSON.parse(piped("--save-on-flush").stdout)).toMatchObject({ id: 1 });
});

test("--schema and --property must agree with a table that exists", async () => {
  const table = await tableWith("id int, zip int", [], ...FEED);
  const file = fileWith("rows.csv", "id,zip\n1,1234\n");
  for (const args of [
    ["append", table, file, "--schema", "zip string"],
    ["append", table, file, "--property", "delta.appendOnly=true"],
    ["append", table, "-", "--follow", "--schema", "zip string"],
    ["overwrite", table, file, "--schema", "zip string"],
    ["merge", table, file, "--on", "id", "--schema", "zip string"],
    ["create", table, "--if-not-exists", "--schema", "zip string"],
  ]) {
    expect(await refused(args)).toMatchObject({ code: "SCHEMA_MISMATCH" });
  }
  await ok(["append", table, file, "--schema", "zip int", ...FEED]);
  expect(await rowsIn(table)).toEqual([{ id: 1, zip: 1234 }]);
});

test("--dry-run tells what a row change would do", async () => {
  const table = await tableWith("id int, n int", [{ id: 1, n: 1 }]);
  const file = fileWith("rows.csv", "id,n\n2,2\n");
  const told = async (...args) => (await varve([...args, "--dry-run"])).stdout;
  expect(await told("delete", table, "--where", "id = 1")).toMatch(/Dry run.*1 row deleted/);
  expect(await told("update", table, "--set", "n = 5")).toMatch(/1 row updated/);
  expect(await told("merge", table, file, "--on", "id")).toMatch(/1 row inserted/);
  expect(await rowsIn(table)).toEqual([{ id: 1, n: 1 }]);
});
