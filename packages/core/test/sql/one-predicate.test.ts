import { expect, test } from "@jest/globals";
import { isVarveError } from "#errors";
import { sql } from "varve/sql";
import { diskTable, memoryTable } from "../support/tables.js";
import { generator } from "./spark/generate.js";
import { TABLES } from "./spark/tables.js";

const COUNT = Number(process.env.VARVE_PREDICATES ?? 15);

const idsOf = async (rows) => (await rows.toArray()).map(({ id }) => id).sort();

/** The ids that `pick` gives, or "fails" if a row cannot be evaluated. */
async function outcomeOf(pick) {
  try {
    return await pick();
  } catch (error) {
    if (isVarveError(error, "EVALUATION_FAILED", "QUERY_FAILED")) return "fails";
    throw error;
  }
}

test.each([
  ["Delta on disk", diskTable, { partitionBy: ["flag"] }, 2],
  ["Iceberg in another store", memoryTable, { format: "iceberg" }, 3],
])(
  "%s: a predicate picks the same rows in SELECT, DELETE and scan",
  async (_, newTable, options, seed) => {
    // Iceberg has no tinyint.
    const source = `SELECT * EXCEPT (b), int(b) AS b FROM (${TABLES.t})`;
    const t = await newTable({ schema: await (await sql(source)).schema(), ...options });
    const run = (text) => sql(text, { tables: { t } });
    await run(`INSERT INTO t ${source}`);
    const [all, { version }] = [await idsOf(t.scan()), await t.snapshot()];
    const next = generator(seed);
    const sizes = new Set();
    for (const where of [
      "size(tags) > 1 AND tags[1] = 'y'",
      ...Array.from({ length: COUNT }, () => next("bool")),
    ]) {
      const scanned = await outcomeOf(() => idsOf(t.scan({ where, columns: ["id"] })));
      const selected = await outcomeOf(async () =>
        idsOf(await run(`SELECT id FROM t WHERE ${where}`)),
      );
      const deleted = await outcomeOf(async () => {
        await run(`DELETE FROM t WHERE ${where}`);
        const left = await idsOf(t.scan({ columns: ["id"] }));
        if (left.length < all.length) await t.restore({ version });
        return all.filter((id) => !left.includes(id));
      });
      expect({ where, selected, deleted }).toEqual({ where, selected: scanned, deleted: scanned });
      sizes.add(scanned.length);
    }
    expect(sizes.size).toBeGreaterThan(3);
  },
  600_000,
);
