import { describe, expect, test } from "@jest/globals";
import { RowMoves } from "../../src/operations/optimize/row-moves.js";
import { beforeCommits, beforeNextCommit } from "../support/races.js";
import { seededRandom } from "../support/random.js";
import { memoryTable, rowsOf, sortedBy } from "../support/tables.js";

const range = (length, start = 0) => Array.from({ length }, (_, index) => start + index);
const rowsFrom = (start, length) => range(length, start).map((id) => ({ id, p: id % 2, v: 0 }));
const SCHEMA = "id int, p int, v int";
const on = ["id"];

const FEED = { "delta.enableChangeDataFeed": "true" };
const VECTORS = { ...FEED, "delta.enableDeletionVectors": "true" };
const CARRYING = [
  ["Delta", { properties: VECTORS }],
  ["Delta with row tracking", { properties: { ...VECTORS, "delta.enableRowTracking": "true" } }],
  ["Iceberg", { format: "iceberg" }],
];
const COPY_ON_WRITE = [
  ["Delta without deletion vectors", { properties: FEED }],
  ["Iceberg V1", { format: "iceberg", formatVersion: 1 }],
];

async function tableOf(options, files) {
  const table = await memoryTable({ schema: SCHEMA, ...options });
  for (const rows of files) await table.append(rows);
  return [table, await table.reopen()];
}

/** The table, and a replay of its change feed, must both give `expected`. */
async function expectRows(table, expected) {
  const fresh = await table.reopen();
  expect(await rowsOf(fresh)).toEqual(sortedBy(expected, "id"));
  expect(await fresh.scan().count()).toBe(expected.length);
  const replayed = new Map();
  for (const { _change_type: type, id, p, v } of await fresh
    .changes({ fromVersion: 1 })
    .toArray()) {
    const removes = type === "delete" || type === "update_preimage";
    expect(replayed.get(id)).toEqual(removes ? { id, p, v } : undefined);
    if (removes) replayed.delete(id);
    else replayed.set(id, { id, p, v });
  }
  expect(sortedBy([...replayed.values()], "id")).toEqual(sortedBy(expected, "id"));
  expect((await fresh.verify({ deep: true })).faults).toEqual([]);
}

describe.each(CARRYING)("optimize carries deletes: %s", (_, options) => {
  const files = [0, 20, 40, 60].map((start) => rowsFrom(start, 20));
  const all = files.flat();
  const without = (...ids) => all.filter(({ id }) => !ids.includes(id));

  test.each([[[]], [["v", "id"]]])(
    "it commits once though it loses race after race: Z-order by %j",
    async (zOrderBy) => {
      const [table, other] = await tableOf(options, files);
      await table.delete({ where: "id IN (0, 5, 21)" });
      beforeCommits(table, [
        () => other.delete({ where: "id IN (6, 39)" }),
        () => other.upsert([{ id: 22, p: 0, v: 1 }], { on }),
        () => other.delete({ where: "id >= 40 AND id < 60" }),
        () => other.update({ set: { v: 2 }, where: "id = 7" }),
      ]);
      const { metrics, version } = await table.optimize({ zOrderBy });
      expect(metrics).toMatchObject({ commits: 1, filesRemoved: 3, deletesCarried: 24 });
      expect(await table.changes({ fromVersion: version }).toArray()).toEqual([]);

      // The new file's deletes are extended like any others.
      await table.delete({ where: "id = 79" });
      await expectRows(table, [
        ...without(0, 5, 21, 6, 39, 22, 7, 79, ...range(20, 40)),
        { id: 22, p: 0, v: 1 },
        { id: 7, p: 1, v: 2 },
      ]);
    },
  );

  test("a row that a restore brings back during the rewrite is not lost", async () => {
    const [table, other] = await tableOf(options, files);
    const { version } = await table.snapshot();
    await table.delete({ where: "id = 3" });
    beforeNextCommit(table, () => other.restore({ version }));
    await table.optimize();
    expect(await rowsOf(table)).toEqual(all);
    expect(await table.files()).toHaveLength(1);
  });

  test("it gives way to another optimize of the same files", async () => {
    const [table, other] = await tableOf(options, files);
    beforeNextCommit(table, () => other.optimize());
    expect((await table.optimize()).committed).toBe(false);
    await expectRows(table, all);
  });
});

describe.each([CARRYING[0], CARRYING[2]])("optimize carries deletes at size: %s", (_, options) => {
  const files = [
    rowsFrom(0, 3),
    rowsFrom(3, 12_000),
    rowsFrom(12_003, 5),
    rowsFrom(12_008, 12_000),
  ];
  const ids = [1, 3, 7000, 12_002, 12_005, 24_007];

  test.each([
    ["copied row groups", {}, { rowGroupsCopied: 2 }],
    ["a Z-order into many files", { zOrderBy: ["p", "id"], targetSize: 8000 }, {}],
  ])("through %s", async (__, how, expected) => {
    const [table, other] = await tableOf(options, files);
    beforeNextCommit(table, () => other.delete({ where: `id IN (${ids})` }));
    const { metrics } = await table.optimize(how);
    expect(metrics).toMatchObject({ commits: 1, deletesCarried: ids.length, ...expected });
    expect(await table.scan({ where: `id IN (${ids})` }).toArray()).toEqual([]);
    expect(await table.scan().count()).toBe(24_008 - ids.length);
  });
});

test.each([0, Infinity])(
  "rows are traced through buckets with a memory budget of %d",
  async (budget) => {
    const moves = new RowMoves(budget);
    const [a, b] = [{ path: "a" }, { path: "b" }];
    await moves.record({ file: a, positions: Uint32Array.of(1, 4, 5) }, Uint32Array.of(2, 0, 2));
    await moves.record({ file: b, positions: Uint32Array.of(0, 1) }, Uint32Array.of(0, 2));
    expect(await moves.destinations(a, Uint32Array.of(0, 2, 4, 5))).toEqual([0, 3]);
    expect(await moves.destinations(b)).toEqual([1, 4]);
    await moves.close();
  },
);

test.each(COPY_ON_WRITE)(
  "%s: files are packed though every commit loses one",
  async (_, options) => {
    const files = range(32).map((file) => rowsFrom(2 * file, 2));
    const [table, other] = await tableOf(options, files);
    const ids = [0, 10, 20, 30, 40];
    beforeCommits(
      table,
      ids.map((id) => () => other.delete({ where: `id = ${id}` })),
    );
    expect((await table.optimize()).metrics).toMatchObject({ filesRemoved: 27, filesContended: 0 });
    await expectRows(
      table,
      files.flat().filter(({ id }) => !ids.includes(id)),
    );
  },
);

describe.each([...CARRYING, ...COPY_ON_WRITE])(
  "random writes beside optimize: %s",
  (name, options) => {
    test.each(range(4, 1))("seed %d", async (seed) => {
      const { below, pick } = seededRandom(seed);
      const files = range(3 + below(4)).map((file) => rowsFrom(30 * file, 1 + below(30)));
      const partitionBy = pick([[], ["p"]]);
      const [table, other] = await tableOf({ ...options, partitionBy }, files);
      const model = new Map(files.flat().map((row) => [row.id, row]));
      let v = 0;

      async function deleteWhere(where, matches) {
        await other.delete({ where });
        for (const id of model.keys()) if (matches(id)) model.delete(id);
      }
      async function upsert(equalityDeletes) {
        const ids = new Set(range(1 + below(6)).map(() => below(30 * files.length)));
        const rows = [...ids].map((id) => ({ id, p: id % 2, v: ++v }));
        await other.upsert(rows, { on, equalityDeletes });
        for (const row of rows) model.set(row.id, row);
      }
      const writes = [
        (low = below(150)) =>
          deleteWhere(`id BETWEEN ${low} AND ${low + 30}`, (id) => id >= low && id <= low + 30),
        (rest = below(11)) => deleteWhere(`id % 11 = ${rest}`, (id) => id % 11 === rest),
        () => upsert(false),
        () => upsert(name === "Iceberg"),
        () => other.optimize({ where: `id < ${below(60)}` }),
      ];
      const write = () => pick(writes)();
      await write();
      beforeCommits(
        table,
        range(4).map(() => () => write().then(write)),
      );
      await table.optimize({
        zOrderBy: pick([[], ["v", "id"]]),
        targetSize: pick([1500, 2 ** 20]),
      });
      await expectRows(table, [...model.values()]);
    });
  },
);

test("a restored row is not lost when a winner has also taken identity values", async () => {
  const schema = `${SCHEMA}, n long generated always as identity`;
  const [table, other] = await tableOf({ schema, properties: VECTORS }, [
    rowsFrom(0, 3),
    rowsFrom(3, 3),
  ]);
  const { version } = await table.snapshot();
  await table.delete({ where: "id = 3" });
  beforeNextCommit(table, async () => {
    await other.append(rowsFrom(9, 1));
    await other.restore({ version });
  });
  await table.optimize();
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual(range(6));
});
