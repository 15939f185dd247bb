import { describe, expect, test } from "@jest/globals";
import { MemoryStore, RestCatalog } from "varve";
import { sql } from "varve/sql";
import { columnOf, scalarsOf } from "../../src/columns/scalars.js";
import { ExternalSort } from "../../src/engine/external-sort.js";
import { field, INTEGER, STRING } from "../../src/schema/data-types.js";
import { seededRandom } from "../support/random.js";
import { memoryTable, temporaryFolder } from "../support/tables.js";
import { startMockCatalog } from "./mock-catalog.js";
import { COMMIT, icebergTable, manifestsOf, metadataOf, withIds } from "./support.js";

const storedIds = async (table) => (await table.scan().toArray()).map(({ id }) => id);
const orderIds = async (table) =>
  (await manifestsOf(table)).data.map(({ file }) => file.metrics().sort_order_id);

describe("a sort order", () => {
  test("is stored as the specification spells it, and described as it was given", async () => {
    const sortBy = ["name desc nulls first", "bucket(4, id)", "`a b` desc"];
    const table = await icebergTable({ schema: "id int, name string, `a b` int", sortBy });
    const metadata = await metadataOf(table);
    expect(metadata["default-sort-order-id"]).toBe(1);
    expect(metadata["sort-orders"][1].fields).toEqual([
      { "source-id": 2, transform: "identity", direction: "desc", "null-order": "nulls-first" },
      { "source-id": 1, transform: "bucket[4]", direction: "asc", "null-order": "nulls-first" },
      { "source-id": 3, transform: "identity", direction: "desc", "null-order": "nulls-last" },
    ]);
    expect((await table.describe()).sortBy).toEqual(sortBy);
  });

  test.each([
    [
      ["name", "id desc"],
      [2, 4, 1, 3],
    ],
    [
      ["name nulls last", "id"],
      [1, 4, 3, 2],
    ],
    [
      ["name desc", "id"],
      [3, 1, 4, 2],
    ],
    [
      ["name DESC NULLS FIRST", "truncate(3, id) desc"],
      [2, 3, 4, 1],
    ],
  ])("of %j orders the rows of a write", async (sortBy, ids) => {
    const rows = ["a", null, "ab", "a"].map((name, at) => ({ id: at + 1, name }));
    const table = await icebergTable({ sortBy, rows });
    expect(await storedIds(table)).toEqual(ids);
    expect(await orderIds(table)).toEqual([1]);
  });

  test("follows a renamed column, and protects it only while it is in use", async () => {
    const table = await icebergTable({ sortBy: ["name"] });
    await table.alter({ renameColumns: { name: "label" } });
    expect((await table.snapshot()).sortBy).toEqual(["label"]);
    await expect(table.alter({ dropColumns: "label" })).rejects.toThrow(/sort order uses it/);
    await table.alter({ sortBy: [] });
    await table.alter({ dropColumns: "label" });
    expect((await metadataOf(table))["default-sort-order-id"]).toBe(0);
  });

  test("is applied to older files by optimize, once, and their ranges do not overlap", async () => {
    const random = seededRandom(1);
    const table = await icebergTable();
    const rows = () =>
      Array.from({ length: 1500 }, () => ({
        id: random.below(1e6),
        name: String(random.below(1e9)),
      }));
    await table.append(rows());
    await table.append(rows());
    await table.alter({ sortBy: ["id"] });
    const options = { targetSize: 10_000 };
    expect((await table.optimize(options)).metrics.filesAdded).toBeGreaterThan(1);
    const ids = await storedIds(table);
    expect(ids).toHaveLength(3000);
    expect(ids).toEqual(ids.toSorted((a, b) => a - b));
    expect(new Set(await orderIds(table))).toEqual(new Set([1]));
    expect((await table.optimize(options)).committed).toBe(false);
  });

  test("is not claimed by the files of a Z-order", async () => {
    const table = await icebergTable({ sortBy: ["id"], rows: withIds(2, 1) });
    await table.optimize({ zOrderBy: ["name"] });
    expect(await orderIds(table)).toEqual([null]);
  });

  test.each([2, 3])(
    "lets a V%i compaction carry a racing delete to the row's new place",
    async (formatVersion) => {
      const table = await icebergTable({
        formatVersion,
        sortBy: ["id desc"],
        rows: withIds(1, 3, 5),
      });
      await table.append(withIds(2, 4, 6));
      const competitor = await table.reopen();
      table.storage.before(COMMIT, () => competitor.delete({ where: "id in (5, 2)" }));
      expect((await table.optimize()).metrics.deletesCarried).toBe(2);
      expect(await storedIds(table)).toEqual([6, 4, 3, 1]);
    },
  );

  test("and Delta's clustering are declared in SQL", async () => {
    const [t, d] = [await icebergTable(), `'${temporaryFolder()}'`];
    const run = (text) => sql(text, { tables: { t } });
    await run("ALTER TABLE t WRITE ORDERED BY name DESC NULLS FIRST, bucket(2, id)");
    expect((await t.snapshot()).sortBy).toEqual(["name desc nulls first", "bucket(2, id)"]);
    await run("ALTER TABLE t WRITE UNORDERED");
    expect((await t.snapshot()).sortBy).toEqual([]);
    const clustering = async () =>
      (await (await run(`DESCRIBE DETAIL ${d}`)).toArray())[0].clusteringColumns;
    await run(`CREATE TABLE ${d} (a int, b int) CLUSTER BY (a)`);
    expect(await clustering()).toEqual(["a"]);
    await run(`ALTER TABLE ${d} CLUSTER BY (b, a)`);
    expect(await clustering()).toEqual(["b", "a"]);
    await run(`ALTER TABLE ${d} CLUSTER BY NONE`);
    expect(await clustering()).toEqual([]);
  });

  test("reaches a REST catalog, with a new table and with a change", async () => {
    const mock = await startMockCatalog();
    try {
      const catalog = new RestCatalog(mock.url, { storage: new MemoryStore() });
      await catalog.createNamespace("db");
      const table = await catalog.createTable("db", "t", { schema: "id int", sortBy: ["id"] });
      expect((await table.snapshot()).sortBy).toEqual(["id"]);
      await table.alter({ sortBy: ["id desc"] });
      await (await catalog.openTable("db", "t")).append(withIds(1, 2));
      expect(await storedIds(table)).toEqual([2, 1]);
    } finally {
      await mock.stop();
    }
  });

  test("is refused where it cannot hold", async () => {
    await expect(icebergTable({ sortBy: ["id", "id desc"] })).rejects.toThrow(/twice/);
    await expect(icebergTable({ sortBy: ["day(id)"] })).rejects.toThrow(/Cannot sort by/);
    await expect(icebergTable({ clusterBy: ["id"] })).rejects.toThrow(/sortBy/);
    await expect(memoryTable({ schema: "id int", sortBy: ["id"] })).rejects.toThrow(/clusterBy/);
  });
});

test.each([1, 2, 3])("a sort that spills gives every row in order, with seed %d", async (seed) => {
  const random = seededRandom(seed);
  const fields = [field("text", STRING), field("n", INTEGER)];
  const keys = ({ columns }) => [
    { column: columns[0], descending: true, nullsFirst: false },
    { column: columns[1], descending: false, nullsFirst: false },
  ];
  const sort = new ExternalSort({ keys, memoryBudget: 2000, chunkBytes: 200 });
  const rows = [];
  for (let batch = 0; batch < 30; batch++) {
    const part = Array.from({ length: random.below(60) }, () => [
      random.pick([
        null,
        "",
        "a",
        "a long common prefix",
        `a long common prefix ${random.below(9)}`,
      ]),
      random.pick([null, random.below(9) - 4]),
    ]);
    rows.push(...part);
    const columns = fields.map(({ type }, at) =>
      columnOf(
        type,
        part.map((row) => row[at]),
      ),
    );
    await sort.add({ fields, columns, length: part.length });
  }
  const sorted = [];
  for await (const { columns } of sort.sorted()) {
    const [texts, numbers] = columns.map(scalarsOf);
    sorted.push(...texts.map((text, row) => [text, numbers[row]]));
  }
  await sort.close();
  const compare = (a, b, sign) =>
    a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b ? -sign : sign;
  expect(sorted).toEqual(rows.sort((a, b) => compare(a[0], b[0], -1) || compare(a[1], b[1], 1)));
});
