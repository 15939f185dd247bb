import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { sql } from "varve/sql";
import { FLAVOURS, memoryTable, rowsOf, storedFiles } from "../support/tables.js";

const FEED = { "delta.enableChangeDataFeed": "true" };
const people = (options) =>
  memoryTable({
    schema: "id int, email string",
    rows: [1, 2, 3].map((id) => ({ id, email: `${id}@example.org` })),
    ...options,
  });

describe.each([...FLAVOURS, ["Delta with a change feed", { properties: FEED }]])(
  "%s",
  (_, flavour) => {
    const source = [
      { id: 1, email: "new" },
      { id: 9, email: "nine" },
    ];
    const merge = { on: ["id"], whenMatched: { delete: true }, whenNotMatched: { insert: "*" } };

    test.each([
      ["delete", (table, more) => table.delete({ where: "id < 3", ...more })],
      ["update", (table, more) => table.update({ set: { email: "x" }, where: "id = 2", ...more })],
      ["upsert", (table, more) => table.upsert(source, { on: ["id"], ...more })],
      ["merge", (table, more) => table.merge(source, { ...merge, ...more })],
    ])("a dry run of %s stores nothing, and counts what the real one does", async (_, write) => {
      const table = await people(flavour);
      const before = await storedFiles(table);
      const dry = await write(await table.reopen({ readOnly: true }), { dryRun: true });
      expect(await storedFiles(table)).toEqual(before);
      expect(dry).toMatchObject({ committed: false, dryRun: true });
      const real = await write(table);
      expect(real.committed).toBe(true);
      expect(dry.metrics).toEqual({ ...real.metrics, changeFilesAdded: 0 });
    });

    test("an upsert refuses a null key", async () => {
      const table = await people(flavour);
      await expect(table.upsert([{ id: 7 }, { email: "x" }], { on: ["id"] })).rejects.toMatchObject(
        {
          code: "INVALID_VALUE",
          details: { row: 1, column: "id" },
        },
      );
      expect(await table.scan().count()).toBe(3);
    });

    test("history holds none of a predicate's values", async () => {
      const table = await people(flavour);
      await table.delete({ where: "email = '1@example.org' /* Ada */ OR id IN (4711, 4712)" });
      await table.update({ set: { id: 5 }, where: 'email LIKE "2@example%" -- Ada' });
      await table.overwrite([], { where: "email = r'3@example.org'" });
      await table.merge([{ id: 5 }], {
        on: "t.id = s.id AND t.id <> 4711",
        whenMatched: { when: "t.email = '2@example.org'", delete: true },
      });
      const parameters = (await table.history()).map((commit) => commit.parameters);
      expect(JSON.stringify(parameters)).not.toMatch(/example|Ada|471/);
      expect(JSON.parse(parameters[3].predicate)).toEqual(["email = ? OR id IN (?, ?)"]);
    });

    test("lineage is exact or null", async () => {
      const table = await people({ ...flavour, user: "loader" });
      const users = async () =>
        (await rowsOf(table, { lineage: true })).map((row) => row._commit_user);
      await table.append([{ id: 4 }], { user: "late" });
      await table.update({ set: { email: "x" }, where: "id = 1", user: "editor" });
      const { metrics } = await table.update({
        set: { email: "y" },
        where: "id = 4",
        user: "last",
      });
      expect(metrics.rowsCopied).toBe(0);
      const rewrites = (await table.history())[1].metrics.numCopiedRows > 0;
      expect(await users()).toEqual(
        rewrites ? [null, null, null, "last"] : ["editor", "loader", "loader", "last"],
      );
      await table.optimize();
      expect(await users()).toEqual([null, null, null, null]);
    });
  },
);

test("a dry run makes the checks of the real write, and takes no place in a transaction", async () => {
  const table = await people({ constraints: { positive: "id > 0" } });
  await expect(table.update({ set: { id: 0 }, dryRun: true })).rejects.toMatchObject({
    code: "CONSTRAINT_VIOLATION",
  });
  await expect(
    table.transaction((writes) => writes.delete({ where: "true", dryRun: true })),
  ).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("lineage does not put rows down to the commit that turned row tracking on", async () => {
  const table = await people();
  await table.alter({ properties: { "delta.enableRowTracking": "true" } });
  await table.update({ set: { email: "x" }, where: "id = 1" });
  const rows = await rowsOf(table, { lineage: true });
  expect(rows.map((row) => row._commit_version)).toEqual([2n, null, null]);
});

test("an empty partition key is refused on Delta, and is one row on Iceberg", async () => {
  const options = { schema: "id int, region string, n int", partitionBy: ["region"] };
  const upsert = (table) => table.upsert([{ id: 1, region: "", n: 1 }], { on: ["id", "REGION"] });
  await expect(upsert(await memoryTable(options))).rejects.toMatchObject({
    code: "INVALID_VALUE",
    details: { column: "region" },
  });
  const iceberg = await memoryTable({ ...options, format: "iceberg" });
  await upsert(iceberg);
  await upsert(iceberg);
  expect(await iceberg.scan().count()).toBe(1);
});

test("an empty Delta partition value doubles no row and passes no check that null fails", async () => {
  const options = { schema: "id int, region string", partitionBy: ["region"] };
  const table = await memoryTable(options);
  const rows = [{ id: 1, region: "" }];
  const merge = { on: "t.id = s.id AND t.region = s.region", whenNotMatched: { insert: "*" } };
  await expect(table.merge(rows, merge)).rejects.toThrow(/empty key/);
  await expect(table.overwrite(rows, { where: "region = ''" })).rejects.toMatchObject({
    code: "CONSTRAINT_VIOLATION",
  });
  await table.overwrite(rows, { where: "region IS NULL" });
  await table.overwrite(rows, { where: "region IS NULL" });
  expect(await rowsOf(table)).toEqual([{ id: 1, region: null }]);

  const checked = await memoryTable({ ...options, constraints: { known: "region IS NOT NULL" } });
  await expect(checked.append(rows)).rejects.toMatchObject({ code: "CONSTRAINT_VIOLATION" });
});

test("INSERT OVERWRITE refuses a partition column without a value", async () => {
  const t = await people({ partitionBy: ["id"] });
  await expect(
    sql("INSERT OVERWRITE t PARTITION (id) VALUES (1, 'new')", { tables: { t } }),
  ).rejects.toThrow(/would delete every partition/);
  expect(await t.scan().count()).toBe(3);
});

test("equalityDeletes refuses a row that leaves a column out, unless it is a delete marker", async () => {
  const table = await people({ format: "iceberg" });
  const options = { on: ["id"], equalityDeletes: true };
  for (const source of [[{ id: 1 }], [{ id: 2, email: "two" }, { id: 1 }]]) {
    await expect(table.upsert(source, options)).rejects.toMatchObject({
      code: "SCHEMA_MISMATCH",
      details: { row: source.length - 1, column: "email" },
    });
  }
  await table.upsert([{ id: 1, email: null }, { id: 2 }], { ...options, deleteWhen: "id = 2" });
  expect(await rowsOf(table)).toEqual([
    { id: 1, email: null },
    { id: 3, email: "3@example.org" },
  ]);
});

describe("a generated day that another engine computed in its own zone", () => {
  async function berlinTable() {
    const table = await memoryTable({
      schema: "id int, at timestamp, day date",
      partitionBy: ["day"],
      rows: [1, 2].map((id) => ({ id, at: "2026-01-30T23:30:00Z", day: "2026-01-31" })),
    });
    const log = (version) => `table/_delta_log/${String(version).padStart(20, "0")}.json`;
    const lines = Buffer.from((await table.storage.get(log(0))).bytes).toString();
    const { metaData } = JSON.parse(lines.split("\n").find((line) => line.includes('"metaData"')));
    const schema = JSON.parse(metaData.schemaString);
    schema.fields[2].metadata = { "delta.generationExpression": "CAST(at AS DATE)" };
    const actions = [
      { protocol: { minReaderVersion: 1, minWriterVersion: 4 } },
      { metaData: { ...metaData, schemaString: JSON.stringify(schema) } },
    ];
    await table.storage.put(log(1), Buffer.from(actions.map((a) => JSON.stringify(a)).join("\n")));
    return table;
  }
  const days = async (table) => (await rowsOf(table)).map(({ day }) => day);

  test("stays while its input does", async () => {
    const table = await berlinTable();
    await table.update({ set: { id: expr`id + 10` } });
    await table.upsert(await rowsOf(table), { on: ["id"] });
    await table.upsert([{ id: 11, at: "2026-01-30T23:30:00Z" }], { on: ["id"] });
    expect(await days(table)).toEqual(["2026-01-31", "2026-01-31"]);
  });

  test("is computed again for the rows whose input changes", async () => {
    const table = await berlinTable();
    await table.update({ set: { at: expr`if(id = 1, at + INTERVAL 5 DAYS, at)` } });
    expect(await days(table)).toEqual(["2026-02-04", "2026-01-31"]);
    await expect(table.update({ set: { day: "2020-01-01" } })).rejects.toMatchObject({
      code: "CONSTRAINT_VIOLATION",
    });
  });
});

describe("a table that is published after each commit", () => {
  const PUBLISHED = { "varve.publish.iceberg": "true" };

  test.each([
    [{ addColumns: ["extra variant"] }],
    [{ addColumns: ["extra struct<inner: variant>"] }],
    [{ widenColumns: "id double" }],
    [{ properties: { "delta.columnMapping.mode": "name" }, addColumns: ["tags array<string>"] }],
  ])("refuses %j, which Iceberg cannot follow", async (change) => {
    const table = await people({ properties: PUBLISHED });
    await expect(table.alter(change)).rejects.toThrow(/varve.publish.iceberg/);
    await table.alter({ ...change, properties: { "varve.publish.iceberg": null } });
  });

  test("cannot be made of one with a variant column", async () => {
    const table = await memoryTable({ schema: "id int, extra variant" });
    await expect(table.alter({ properties: PUBLISHED })).rejects.toThrow(/variant column extra/);
  });
});
