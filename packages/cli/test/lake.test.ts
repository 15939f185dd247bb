import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { catalogFromUrl, Table } from "varve";
import { newPath, ok, refused, varve } from "./support/varve.js";

async function fill(table) {
  for (let id = 0; id < 9; id++) await table.append([{ id }]);
}

test("a damaged table sets the exit code, and the others are still served", async () => {
  const root = newPath("lake");
  await fill(await Table.create(join(root, "=orders"), { schema: "id int" }));
  mkdirSync(join(root, "broken/metadata"), { recursive: true });
  writeFileSync(join(root, "broken/metadata/v1.metadata.json"), "{");

  const listed = await varve(["tables", root]);
  expect(listed.stdout).toMatch(
    /=orders +delta +9 +[\d.]+ KB +9 .*Z +compact\nbroken .*failed: CORRUPT_LOG/,
  );
  expect(listed.stderr).toContain("broken: ");
  expect((await varve(["tables", root, "-f", "csv"])).stdout).toContain("'=orders,delta,");
  const output = newPath("lake.html");
  const reported = await varve(["report", root, "--output", output]);
  expect(readFileSync(output, "utf8")).toContain("9 small files would fit in 1.");
  expect((await varve(["maintain", root, "--dry-run"])).stdout).toContain(
    "9 small files would fit in 1.",
  );
  const maintained = await varve(["maintain", root, "--budget", "30m", "-f", "jsonl"]);
  expect(maintained.rows.map(({ status }) => status)).toEqual(["done", "failed"]);
  expect([listed.code, reported.code, maintained.code]).toEqual([4, 4, 4]);
  expect(await varve(["maintain", root, "--exclude", "broken"])).toMatchObject({
    code: 0,
    stdout: "Nothing to do for 1 table.\n",
  });
});

test("a catalog is the root by its URL, by --catalog, or by a namespace", async () => {
  const url = `sqlite:${newPath("catalog.db")}?catalog=prod`;
  const warehouse = newPath("warehouse");
  const catalog = catalogFromUrl(url, { warehouse });
  await catalog.createNamespace("sales");
  await fill(await catalog.createTable("sales", "orders", { schema: "id int" }));
  for (const root of [[url], ["--catalog", url], ["sales", "--catalog", url]]) {
    expect(await ok(["tables", ...root])).toMatchObject([{ name: "sales.orders", rows: 9 }]);
  }
  const output = newPath("orders.html");
  await ok(["report", "sales.orders", "--catalog", url, "-o", output]);
  expect(readFileSync(output, "utf8")).toContain(
    `varve optimize sales.orders --catalog &#39;${url}&#39;`,
  );
  expect(await refused(["maintain", warehouse])).toMatchObject({
    exitCode: 1,
    message: expect.stringContaining("belongs to a catalog"),
  });
});

test("a missing root, a wrong action and Ctrl-C leave no report and no change", async () => {
  const output = newPath("lake.html");
  const root = dirname(output);
  expect((await refused(["report", newPath("missing"), "-o", output])).code).toBe(
    "TABLE_NOT_FOUND",
  );
  expect((await refused(["maintain", root, "--only", "vacum"])).exitCode).toBe(2);
  expect((await refused(["tables"])).exitCode).toBe(2);
  expect((await varve(["report", root, "-o", output], { signal: AbortSignal.abort() })).code).toBe(
    130,
  );
  expect(readdirSync(root)).toEqual([]);
});
