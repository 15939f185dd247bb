import { afterEach, describe, expect, test } from "@jest/globals";
import { configure } from "varve";
import { seededRandom } from "../support/random.js";
import { memoryTable } from "../support/tables.js";

afterEach(() => configure({ memoryLimit: undefined }));

const range = (count, row) => Array.from({ length: count }, (_, i) => row(i));
const idsOf = async (scan) => (await scan.toArray()).map(({ id }) => id);

/** Each column's values in Spark's ascending order. */
const VALUES = {
  f: [-Infinity, -1.5, 0, 2, Infinity, NaN],
  s: ["", "A", "a", "z".repeat(40), `${"z".repeat(40)}a`, "é", "\uffee", "😀"],
  p: [-1, 0, 7],
};

describe.each(["delta", "iceberg"])("%s", (format) => {
  test("any order and limit gives the rows that sorting them all would", async () => {
    const random = seededRandom(7);
    const schema = "id int, f double, s string, p int";
    const table = await memoryTable({ format, schema, partitionBy: ["p"] });
    const rows = [];
    for (let commit = 0; commit < 6; commit++) {
      const added = range(4, (i) => {
        const cells = Object.entries(VALUES).map(([name, all]) => [
          name,
          random.pick([null, ...all]),
        ]);
        return { id: rows.length + i, ...Object.fromEntries(cells) };
      });
      await table.append(added);
      rows.push(...added);
    }
    for (const name of Object.keys(VALUES)) {
      for (const way of ["", " desc", " ASC NULLS LAST", " desc nulls first"]) {
        const sign = way.includes("desc") ? -1 : 1;
        const nullRank = way === "" || way.includes("first") ? -99 : 99;
        const rank = ({ [name]: value }) =>
          value === null ? nullRank : sign * VALUES[name].findIndex((v) => Object.is(v, value));
        const sorted = rows.toSorted((a, b) => rank(a) - rank(b) || b.id - a.id);
        for (const limit of [1, 7, undefined]) {
          const expected = sorted.slice(0, limit);
          const scan = table.scan({ orderBy: `${name}${way}, id desc`, columns: ["id"], limit });
          expect(await scan.toArray()).toEqual(expected.map(({ id }) => ({ id })));
          const byOne = await table.scan({ orderBy: [name + way], limit }).toArray();
          expect(byOne.map(rank)).toEqual(expected.map(rank));
        }
      }
    }
  });

  test("a limit skips files by their statistics, and sees past deleted rows", async () => {
    const table = await memoryTable({ format, schema: "id int, at struct<n: int>" });
    for (const file of [2, 0, 4, 1, 3]) {
      await table.append(range(10, (i) => ({ id: 10 * file + i, at: { n: -10 * file - i } })));
    }
    const scan = table.scan({ orderBy: "id desc", limit: 3, lineage: true });
    expect(await idsOf(scan)).toEqual([49, 48, 47]);
    expect(scan.report).toMatchObject({ filesRead: 1, filesSkippedByStatistics: 4 });

    await table.delete({ where: "id > 40" });
    const where = "id % 2 = 0";
    const nested = table.scan({ orderBy: "AT.n", limit: 2, columns: ["id"], where });
    expect(await idsOf(nested)).toEqual([40, 38]);
    expect(nested.report.filesSkippedByStatistics).toBeGreaterThan(0);
  });
});

test("rows that exceed memory spill, and come in batches bounded by bytes", async () => {
  configure({ memoryLimit: 16 * 2 ** 20 });
  const table = await memoryTable({ schema: "id int, pad string" });
  const count = 100;
  const pad = "x".repeat(200_000);
  await table.append(range(count, (i) => ({ id: (i * 37) % count, pad })));
  for (const limit of [undefined, 70]) {
    const ids = [];
    for await (const batch of table.scan({ orderBy: "id", limit }).batches()) {
      expect(batch.numRows).toBe(1);
      ids.push(...batch.getChild("id"));
    }
    expect(ids).toEqual(range(limit ?? count, (i) => i));
  }
});

test("names may hold spaces and commas, and bad terms are refused", async () => {
  const table = await memoryTable({
    format: "iceberg",
    schema: "id int, `a, b desc` int, m map<string, int>",
    rows: [1, 2].map((id) => ({ id, "a, b desc": -id })),
  });
  expect(await idsOf(table.scan({ orderBy: "a, b desc" }))).toEqual([2, 1]);
  expect(await idsOf(table.scan({ orderBy: "`a, b desc` desc, id" }))).toEqual([1, 2]);
  await expect(table.scan({ orderBy: "m" }).toArray()).rejects.toThrow(/Cannot order by m/);
  await expect(table.scan({ orderBy: "idd" }).toArray()).rejects.toThrow(/idd/);
  expect(() => table.scan({ orderBy: { id: "desc" } })).toThrow(/orderBy takes terms/);
});
