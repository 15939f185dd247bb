import { Readable } from "node:stream";
import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { failureOf, memoryTable, rowsOf } from "../support/tables.js";

const VIOLATION = { code: "CONSTRAINT_VIOLATION" };

describe("CHECK constraints", () => {
  const constrained = () =>
    memoryTable({
      schema: "id int, v int",
      rows: [{ id: 1, v: 1 }],
      constraints: { Positive: "v > 0" },
    });

  test("hold on every write path, and reject null", async () => {
    const table = await constrained();
    const bad = [{ id: 1, v: -1 }];
    const writes = [
      table.append([{ id: 2, v: null }]),
      table.overwrite(bad),
      table.update({ set: { v: expr`v - 1` } }),
      table.upsert(bad, { on: ["id"] }),
      table.merge([{ id: 9 }], { on: ["id"], whenNotMatched: { insert: "*" } }),
      table.transaction((writes) => writes.append([{ id: 3, v: 3 }]).append(bad)),
      table.stage(bad),
    ];
    for (const error of await Promise.all(writes.map(failureOf))) {
      expect(error).toMatchObject({ ...VIOLATION, details: { constraint: "positive" } });
    }
    expect((await table.snapshot()).version).toBe(0);
  });

  test("a violation names the constraint and the row", async () => {
    const table = await constrained();
    const rows = [1, 0].map((v) => ({ id: 7, v }));
    await expect(table.append(rows)).rejects.toThrow(/Row 1 .*"positive" \(v > 0\): id = 7, v = 0/);
  });

  test("adding one checks the rows that are there, and dropping it lifts it", async () => {
    const table = await constrained();
    await expect(table.addConstraint("big", "v > 5")).rejects.toMatchObject(VIOLATION);
    await table.addConstraint("small", expr`v < ${5}`);
    await table.dropConstraint("POSITIVE");
    await table.append([{ id: 2, v: -1 }]);
    expect(Object.keys((await table.snapshot()).constraints)).toEqual(["small"]);
    await expect(table.dropConstraint("positive")).rejects.toThrow(/The table has: small/);
  });

  test("a row that lands while one is being added is checked too", async () => {
    const properties = { "delta.isolationLevel": "WriteSerializable" };
    const table = await memoryTable({ schema: "v int", rows: [{ v: 1 }], properties });
    const basedOn = await table.snapshot();
    await table.append([{ v: -1 }]);
    await expect(table.addConstraint("positive", "v > 0", { basedOn })).rejects.toMatchObject({
      code: "COMMIT_CONFLICT",
    });
  });

  test.each([
    [-1, "CONSTRAINT_VIOLATION", 0],
    [1, undefined, 1],
  ])(
    "a stream of %d that is under way when one is added is checked again",
    async (v, code, count) => {
      const table = await memoryTable({ schema: "v int" });
      async function* rows() {
        yield { v };
        await (await table.reopen()).addConstraint("positive", "v > 0");
      }
      const outcome = await table.append(Readable.from(rows())).catch((error) => error);
      expect(outcome.code).toBe(code);
      expect(await table.scan().count()).toBe(count);
    },
  );

  test("Iceberg refuses them, with the reason", async () => {
    const table = await memoryTable({ schema: "v int", format: "iceberg" });
    await expect(table.addConstraint("c", "v > 0")).rejects.toMatchObject({
      code: "UNSUPPORTED_FEATURE",
    });
  });
});

test("NOT NULL holds inside structs that are present", async () => {
  const table = await memoryTable({ schema: "id int, at struct<city: string not null>" });
  await table.append([{ id: 1, at: null }]);
  await expect(table.append([{ id: 2, at: {} }])).rejects.toThrow(/NOT NULL on at.city/);
});

test("a generated partition is computed, checked, and prunes a filter on its source", async () => {
  const table = await memoryTable({
    schema: "id int, at timestamp, day date generated always as (cast(at as date))",
    partitionBy: ["day"],
    rows: [1, 2, 3].map((id) => ({ id, at: `2026-01-0${id}T12:00:00Z` })),
  });
  const wrong = { id: 4, at: "2026-01-04T00:00:00Z", day: "2026-01-05" };
  await expect(table.append([wrong])).rejects.toMatchObject(VIOLATION);
  await table.update({ set: { at: expr`at + INTERVAL 2 DAYS` }, where: "id = 3" });

  const scan = table.scan({
    where: "at >= TIMESTAMP '2026-01-05 00:00:00'",
    columns: ["id", "day"],
  });
  expect(await scan.toArray()).toEqual([{ id: 3, day: "2026-01-05" }]);
  expect(scan.report.filesSkippedByPartition).toBe(2);
});

test("identity values are unique across racing writers, and cannot be given or changed", async () => {
  const table = await memoryTable({
    schema: "id long generated always as identity (start with 10 increment by 5), n int",
  });
  const handles = await Promise.all([0, 1, 2].map(() => table.reopen()));
  await Promise.all(
    handles.map((handle, n) => handle.append(n ? [{ n }, { n }] : Readable.from([{ n }]))),
  );
  await table.upsert([{ n: 7 }], { on: ["n"] });
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual([10n, 15n, 20n, 25n, 30n, 35n]);
  await expect(table.append([{ id: 1, n: 1 }])).rejects.toMatchObject(VIOLATION);
  await expect(table.update({ set: { id: 1 } })).rejects.toMatchObject(VIOLATION);
});

test("a default fills what a row leaves out, and not its nulls", async () => {
  const table = await memoryTable({ schema: "id int, status string default 'new'" });
  await table.append([{ id: 1 }, { id: 2, status: null }]);
  await table.alter({ defaults: { status: "'open'" } });
  await table.upsert([{ id: 3 }], { on: ["id"] });
  expect((await rowsOf(table)).map(({ status }) => status)).toEqual(["new", null, "open"]);
});

test("a null for an identity column keeps the value that a row has", async () => {
  const table = await memoryTable({
    schema: "id long generated always as identity, code string, v int",
    rows: [{ code: "a", v: 1 }],
  });
  await table.upsert(
    ["a", "b"].map((code) => ({ id: null, code, v: 2 })),
    { on: ["code"] },
  );
  expect(await rowsOf(table)).toEqual([
    { id: 1n, code: "a", v: 2 },
    { id: 2n, code: "b", v: 2 },
  ]);
});

test("a competitor's insert conflicts though it changed the table only by taking identity values", async () => {
  const table = await memoryTable({
    schema: "id long generated always as identity, code string",
    rows: [{ code: "a" }],
  });
  const basedOn = await table.snapshot();
  await table.append([{ code: "a" }]);
  await expect(table.delete({ where: "code = 'a'", basedOn })).rejects.toMatchObject({
    code: "COMMIT_CONFLICT",
  });
});
