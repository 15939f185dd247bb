import { diskTable } from "../../packages/core/test/support/tables.js";
import { SHORT } from "./maintenance-steps.js";

const VECTORS = { "delta.enableDeletionVectors": "true" };
const LONG_TEXT = "x".repeat(40);
const FLAT =
  "id int, s string, f double, t timestamp, d decimal(12,2), day date, b byte, n struct<a: long>, p string, q int";

/** Filters that Spark SQL and PyIceberg spell alike. Each matches some rows, and misses others. */
export const PUBLISH_FILTERS = [
  "id > 6",
  `s > '${LONG_TEXT}07'`,
  "s IS NULL",
  "t > '2026-01-01T00:00:00+00:00'",
  "d >= 7.25",
  "day = '2026-01-03'",
  "n.a = 5",
  "p = 'a b%é'",
  "p IS NULL",
  "q = 0",
];

function sampleRow(id, nested) {
  return {
    id,
    s: id === 3 ? null : LONG_TEXT + String(id).padStart(2, "0"),
    f: id === 5 ? NaN : id / 4,
    t: `2026-01-01T00:00:00.000${id === 7 ? "902" : "000"}Z`,
    d: `${id}.25`,
    day: `2026-01-${String(id).padStart(2, "0")}`,
    b: id,
    n: id === 4 ? null : { a: id },
    p: id % 4 === 0 ? null : "a b%é",
    q: id % 2,
    ...(nested && { l: [{ x: id }, null], m: new Map([["k", id]]) }),
  };
}

export const PUBLISH_CASES = [
  ["without column mapping", { nested: true, properties: {} }],
  [
    "with deletion vectors and partitions",
    { nested: true, properties: VECTORS, partitionBy: ["p", "q"] },
  ],
  [
    "with column mapping",
    { properties: { ...VECTORS, "delta.columnMapping.mode": "name" }, partitionBy: ["p"] },
  ],
  [
    "with icebergCompatV2",
    {
      nested: true,
      properties: { "delta.enableIcebergCompatV2": "true", "delta.columnMapping.mode": "name" },
    },
  ],
];

/** Publishes a table as it changes, and awaits `check` after each publication. */
export async function afterEachPublication({ nested, ...options }, check) {
  const schema = nested ? `${FLAT}, l array<struct<x: int>>, m map<string, int>` : FLAT;
  const some = (...ids) => ids.map((id) => sampleRow(id, nested));
  const table = await diskTable({ schema, ...options, rows: some(1, 2, 3, 4, 5, 6) });
  await table.append(some(7, 8, 9, 10, 11, 12));
  await table.delete({ where: "id in (2, 9)" });
  await check(table, await table.publish(), { filters: PUBLISH_FILTERS });

  await table.alter({ addColumns: "extra string" });
  if (options.properties["delta.columnMapping.mode"])
    await table.alter({ renameColumns: { b: "tiny" } });
  await table.update({ set: { extra: "new" }, where: "id in (1, 10)" });
  await table.publish();
  await table.vacuum(SHORT);
  await check(table, await table.publish(), { filters: ["extra IS NULL"] });

  // Iceberg cannot follow this, so the side starts afresh.
  const row = { id: 1, day: "2026-01-01", d: "-1.50", ...(nested && { l: [] }) };
  await table.overwrite([row], { partitionBy: ["day", "d"] });
  await check(table, await table.publish(), { filters: [] });
}
