import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { beforeCommits, beforeNextCommit } from "../support/races.js";
import { failureOf, FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";

const range = (length) => Array.from({ length }, (_, index) => index);
const on = ["id"];
const source = [10, 150].map((id) => ({ id, v: 1 }));

/** Each changes the rows with ids 10 and 150, and would take one with id 11 too. */
const WRITES = [
  ["upsert", (table, more) => table.upsert([...source, { id: 11, v: 1 }], { on, ...more })],
  [
    "merge",
    (table, more) =>
      table.merge([...source, { id: 11, v: 1 }], {
        on: "t.id = s.id AND t.v < 100",
        whenMatched: { update: { v: expr`t.v + s.v` } },
        ...more,
      }),
  ],
  [
    "merge with whenNotMatchedBySource",
    (table, more) =>
      table.merge([source[1]], {
        on,
        whenMatched: { update: "*" },
        whenNotMatchedBySource: { when: "t.id IN (10, 11)", delete: true },
        ...more,
      }),
  ],
  ["delete", (table, more) => table.delete({ where: "id IN (10, 11, 150)", ...more })],
  [
    "update",
    (table, more) =>
      table.update({ set: { v: expr`v + 1` }, where: "id IN (10, 11, 150)", ...more }),
  ],
  [
    "overwrite",
    (table, more) => table.overwrite(source, { where: "id IN (10, 11, 150)", ...more }),
  ],
];

/** Its range of ids covers all the others, but it holds none of them. */
const appendAround = (n) => (table) => table.append([-1 - n, 999 + n].map((id) => ({ id, v: 0 })));

describe.each(FLAVOURS.filter(([name]) => name !== "Iceberg V1"))(
  "row-level conflicts: %s",
  (name, flavour) => {
    const masks = name.endsWith("vectors") || name.endsWith("V2");

    /** Two files of even ids, and one whose range covers them. */
    async function evenIds() {
      const table = await memoryTable({ schema: "id int, v int", ...flavour });
      for (const first of [0, 100]) {
        await table.append(range(50).map((i) => ({ id: first + 2 * i, v: 0 })));
      }
      await appendAround(500)(table);
      return table;
    }

    /**
     * Makes `write` lose a race to each of `winners`. The rows must be those of running it last. Gives
     * how many files each of its runs searched.
     */
    async function race(write, winners) {
      const [table, serial] = [await evenIds(), await evenIds()];
      const other = await table.reopen();
      beforeCommits(
        table,
        winners.map((winner) => () => winner(other)),
      );
      const searched = [];
      const onProgress = ({ phase, done, total }) => {
        if (phase === "scanning" && done === total) searched.push(total);
      };
      await write(table, { onProgress });
      for (const step of [...winners, write]) await step(serial);
      expect(await rowsOf(table)).toEqual(await rowsOf(serial));
      return searched;
    }

    // Every kind of write shares the code for each format, so one format runs them all.
    describe.each(name.endsWith("vectors") ? WRITES : WRITES.slice(0, 1))("%s", (kind, write) => {
      const once = kind.endsWith("BySource") ? 2 : 3;

      test("runs once beside appends that hold none of its rows", async () => {
        expect(await race(write, range(3).map(appendAround))).toEqual([once]);
      });

      test("runs again for an append that holds one, and skips the file without a match", async () => {
        const rows = [11, 13].map((id) => ({ id, v: 5 }));
        const searched = await race(write, [(table) => table.append(rows)]);
        expect(searched).toEqual(kind.endsWith("BySource") ? [2, 1] : [3, 3]);
      });

      test("runs again only if it has to, when other rows of its files change", async () => {
        const searched = await race(write, [
          (table) => table.delete({ where: "id = 12" }),
          (table) => table.upsert([{ id: 152, v: 7 }], { on }),
        ]);
        expect(searched).toHaveLength(masks ? 1 : 3);
      });

      test("runs again when one of its rows is updated, deleted or compacted", async () => {
        const searched = await race(write, [
          (table) => table.update({ set: { v: 40 }, where: "id = 10" }),
          (table) => table.delete({ where: "id = 10" }),
          (table) => table.optimize(),
        ]);
        expect(searched).toHaveLength(4);
      });
    });

    test("a second run finds a row that a restore brought back", async () => {
      const table = await evenIds();
      const { version } = await table.snapshot();
      await table.delete({ where: "id = 10" });
      const other = await table.reopen();
      beforeNextCommit(table, () => other.restore({ version }));
      await table.update({ set: { v: 1 }, where: "id IN (10, 150)" });
      expect(await rowsOf(table, { where: "v = 1" })).toEqual(source);
    });

    test("a write with basedOn conflicts with the delete of a row that it leaves as it is", async () => {
      const table = await evenIds();
      const basedOn = await table.snapshot();
      await table.delete({ where: "id = 10" });
      const error = await failureOf(table.update({ set: { v: 0 }, where: "id = 10", basedOn }));
      expect(error.code).toBe("COMMIT_CONFLICT");
    });

    test("beside appends, an upsert reads its table as often as alone, and each new file once", async () => {
      async function readsOf(winners) {
        const table = await evenIds();
        const own = new Set((await table.files()).map(({ path }) => path.split("/").at(-1)));
        const other = await table.reopen();
        const actions = winners.map((winner) => () => winner(other));
        if (actions.length > 0) beforeCommits(table, actions);
        const reads = { own: 0, new: 0 };
        const { getRange } = table.storage;
        table.storage.getRange = (path, ...rest) => {
          const isData = path.endsWith(".parquet") && !path.includes("_delta_log");
          if (isData) reads[own.has(path.split("/").at(-1)) ? "own" : "new"]++;
          return getRange.call(table.storage, path, ...rest);
        };
        await table.upsert(source, { on });
        return reads;
      }
      const alone = await readsOf([]);
      expect(alone.own).toBeGreaterThan(0);
      expect(await readsOf(range(4).map(appendAround))).toEqual({ own: alone.own, new: 4 });
    });
  },
);

test.each([
  [12, 1],
  [10, 2],
])("an equality delete of id %d makes an update of id 10 run %d times", async (id, runs) => {
  const rows = [10, 12].map((key) => ({ id: key, v: 0 }));
  const table = await memoryTable({ schema: "id int, v int", rows, format: "iceberg" });
  const other = await table.reopen();
  const options = { on, equalityDeletes: true, deleteWhen: "v < 0" };
  beforeNextCommit(table, () => other.upsert([{ id, v: -1 }], options));
  let count = 0;
  const onProgress = ({ phase, done, total }) => (count += phase === "scanning" && done === total);
  await table.update({ set: { v: 1 }, where: "id = 10", onProgress });
  expect(await rowsOf(table)).toEqual(id === 10 ? [rows[1]] : [{ id: 10, v: 1 }]);
  expect(count).toBe(runs);
});
