import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { diskTable, rowsOf } from "../../packages/core/test/support/tables.js";
import { EVERY_TYPE } from "../support/delta-samples.js";
import { afterEachPublication, PUBLISH_CASES } from "../support/publish-samples.js";
import { sortRows } from "../support/rows.js";
import { startTrino } from "../support/trino.js";

const TIME_LIMIT_MS = 600_000;
const VECTORS = { "delta.enableDeletionVectors": "true" };
const mapped = (mode) => ({ "delta.columnMapping.mode": mode });

let trino;
beforeAll(async () => void (trino = await startTrino()), 900_000);
afterAll(() => trino?.stop());

/** Trino 434 rounds a Delta table's zoned timestamps to milliseconds. */
function toMilliseconds(row) {
  const round = (value) => {
    const [, millis, micros] =
      /^(.*\.\d{3})(\d{3})Z$/.exec(typeof value === "string" ? value : "") ?? [];
    if (!millis) return value;
    const time = Date.parse(`${millis}Z`) + Math.round(micros / 1000);
    return new Date(time).toISOString().replace("Z", "000Z");
  };
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, round(value)]));
}

async function expectSameRows(table, filters, { format = table.format, path = table.path } = {}) {
  const name = await trino.register(format, path);
  for (const where of ["true", ...filters]) {
    const ours = await rowsOf(table, { where });
    const theirs = sortRows(await trino.query(`SELECT * FROM ${name} WHERE ${where}`), "id");
    expect(ours.length).toBeGreaterThan(0);
    expect({ where, rows: theirs }).toEqual({
      where,
      rows: format === "delta" ? ours.map(toMilliseconds) : ours,
    });
  }
}

test.each([
  ["Delta", {}],
  ["Iceberg", { format: "iceberg" }],
])(
  "Trino reads every type from our %s table",
  async (_, options) => {
    const schema = EVERY_TYPE.schema.replace(/ (byte|short),/g, options.format ? " int," : "$&");
    const table = await diskTable({ ...options, schema, partitionBy: ["text", "day"] });
    await table.append(EVERY_TYPE.rows);
    await expectSameRows(table, [
      "big = 9223372036854775807",
      "price > 9999999.98",
      "text = 'null'",
    ]);
  },
  TIME_LIMIT_MS,
);

const order = (id) => ({
  id,
  placed: `2026-01-0${1 + (id % 3)}T10:00:00.000902Z`,
  amount: `${id}.50`,
  region: [null, "a b%é", "north"][id % 3],
});
const ordersFrom = (first) => Array.from({ length: 12 }, (_, index) => order(first + index));
const FILTERS = [
  "id > 6",
  "amount < 8",
  "region = 'a b%é'",
  "region IS NULL",
  "placed > TIMESTAMP '2026-01-02 12:00:00 UTC'",
];

test.each([
  ["Delta", { partitionBy: ["region"], properties: { "delta.enableChangeDataFeed": "true" } }],
  // Trino 434 fails on the deletion vectors of a partitioned table.
  ["Delta with deletion vectors", { properties: VECTORS }],
  ["Delta with columns mapped by name", { partitionBy: ["region"], properties: mapped("name") }],
  ["Delta with columns mapped by id", { properties: mapped("id") }],
  ["Iceberg V1", { format: "iceberg", formatVersion: 1, partitionBy: ["region"] }],
  ["Iceberg V2", { format: "iceberg", partitionBy: ["day(placed)", "bucket(2, id)"] }],
])(
  "Trino reads our %s table after row changes, and after maintenance",
  async (name, options) => {
    const schema = "id int not null, placed timestamp, amount decimal(12,2), region string";
    const table = await diskTable({ schema, ...options, rows: ordersFrom(0) });
    await table.append(ordersFrom(12));
    await table.delete({ where: "id in (2, 13)" });
    await table.update({ set: { amount: "0.01" }, where: "id in (4, 20)" });
    const upserted = [{ ...order(5), amount: "7.77" }, order(30)];
    await table.upsert(upserted, { on: ["id"], equalityDeletes: name === "Iceberg V2" });
    await expectSameRows(table, FILTERS);

    await table.alter({ addColumns: "note string" });
    await table.append([{ ...order(31), note: "new" }]);
    await table.optimize();
    if (table.format === "delta") await table.checkpoint();
    await table.vacuum({ retainMs: 0, allowShortRetention: true });
    await expectSameRows(table, [...FILTERS, "note IS NULL"]);
  },
  TIME_LIMIT_MS,
);

test.each(PUBLISH_CASES)(
  "Trino reads a published table %s",
  (_, options) =>
    afterEachPublication(options, (table, _published, { filters }) =>
      expectSameRows(
        table,
        // Trino compares a date or a timestamp only with a typed literal.
        filters.map((where) =>
          where
            .replace(/^day = /, "$&DATE ")
            .replace(/^t > '(.*)T(.*)\+00:00'/, "t > TIMESTAMP '$1 $2 UTC'"),
        ),
        { format: "iceberg", path: join(table.path, "_varve/iceberg") },
      ),
    ),
  TIME_LIMIT_MS,
);
