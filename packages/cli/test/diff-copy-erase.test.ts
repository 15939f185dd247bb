import { expect, test } from "@jest/globals";
import { newPath, ok, refused, rowsIn, tableWith, varve } from "./support/varve.js";

const users = () =>
  tableWith("id int, name string", [
    { id: 1, name: "Ada" },
    { id: 2, name: "Bo" },
  ]);

test("diff prints rows, and keeps schema changes out of what programs read", async () => {
  const table = await users();
  await ok(["update", table, "--set", "name = 'Bea'", "--where", "id = 2"]);
  await ok(["alter", table, "--add-column", "age int"]);
  const diff = ["diff", table, "--from-version", "1", "--key", "id"];
  const csv = await varve([...diff, "--format", "csv"]);
  expect(csv.stdout).toBe("_change_type,id,old_name,new_name,old_age,new_age\nupdate,2,Bo,Bea,,\n");
  expect(csv.stderr).toBe("The column age was added, as integer.\n");
  expect((await varve(diff)).stdout).toMatch(/^The column age was added[^]*Bea/);
  expect(await ok([...diff, "--to-version", "2", "--summary"])).toMatchObject([
    { rowsAdded: 0, rowsRemoved: 0, rowsChanged: 1, schemaChanges: [] },
  ]);
  expect(await refused(["diff", table])).toMatchObject({ exitCode: 2 });
});

test("copy takes a version and a format, and overwrites no other table", async () => {
  const [table, target] = [await users(), newPath()];
  await ok(["delete", table, "--where", "id = 1"]);
  await ok(["copy", table, target, "--at-version", "1", "--table-format", "iceberg"]);
  expect(await rowsIn(target)).toHaveLength(2);
  expect((await varve(["copy", table, target])).stdout).toMatch(/^Copied and verified 1 row/);
  expect(await rowsIn(target)).toEqual(await rowsIn(table));
  expect(await refused(["copy", table, await users()])).toMatchObject({ code: "TABLE_EXISTS" });
});

test("erase changes nothing without --yes, and fails while something holds the rows", async () => {
  const table = await users();
  const erase = ["erase", table, "--where", "name = 'Bo'"];
  await ok(["tag", "add", table, "audit"]);
  expect((await varve(erase)).stdout).toMatch(/Would delete 1 row[^]*audit[^]*--yes/);
  expect(await rowsIn(table)).toHaveLength(2);
  const held = await varve([...erase, "--yes"]);
  expect(held).toMatchObject({ code: 1, stderr: expect.stringContaining("The tag audit") });
  await ok(["tag", "drop", table, "audit"]);
  expect(await ok([...erase, "--yes"])).toMatchObject([{ erased: true }]);
  expect(await rowsIn(table)).toEqual([{ id: 1, name: "Ada" }]);
});
