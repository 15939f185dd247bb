import { describe, expect, test } from "@jest/globals";
import { tableFromIPC, tableToIPC } from "apache-arrow";
import fc from "fast-check";
import { loadArrow } from "../../src/columns/arrow/load.js";
import { scalarComparator } from "../../src/columns/compare.js";
import { scalarsOf } from "../../src/columns/scalars.js";
import { collect } from "../../src/runtime/concurrency.js";
import { ALL_TYPES, arbitraryColumn } from "../support/arbitrary-columns.js";
import { writeFile } from "./support.js";

const TYPES = [...ALL_TYPES, "timestamp_ntz", "array<void>", "struct<a:void,b:long>"];
const UNBOUNDED = ["struct", "array", "map", "variant", "void"];

function batchOf(column) {
  const fields = [{ name: "c", type: column.type, nullable: true }];
  return { fields, columns: [column], length: column.length };
}

const scalarsIn = (batches) => batches.flatMap((batch) => scalarsOf(batch.columns[0]));
const check = (property) => fc.assert(property, { seed: 7, numRuns: 8 });

describe.each(TYPES)("%s", (type) => {
  test("comes back from Parquet, within bounds that hold for it", () =>
    check(
      fc.asyncProperty(arbitraryColumn(type, 700), arbitraryColumn(type), async (...parts) => {
        const batches = parts.slice(0, 2).map(({ column }) => batchOf(column));
        const scalars = parts.slice(0, 2).flatMap((part) => part.scalars);
        const { file, fields, written } = await writeFile(batches[0].fields, batches);
        expect(scalarsIn(await collect(file.batches(fields, { matchBy: "name" })))).toEqual(
          scalars,
        );

        const { kind } = fields[0].type;
        if (kind === "struct") return;
        const [{ nullCount, nanCount = 0, min, max }] = written.columns;
        expect(nullCount).toBe(scalars.filter((scalar) => scalar === null).length);
        expect(nanCount).toBe(scalars.filter(Number.isNaN).length);
        if (UNBOUNDED.includes(kind)) return;
        const compare = scalarComparator(fields[0].type);
        const sorted = scalars.filter((s) => s !== null && !Number.isNaN(s)).sort(compare);
        if (sorted.length === 0) return void expect([min, max]).toEqual([undefined, undefined]);
        const order = [compare(min, sorted[0]), compare(sorted.at(-1), max)];
        expect(order.every((sign) => (kind === "string" ? sign <= 0 : sign === 0))).toBe(true);
      }),
    ));

  test("comes back from Arrow, sliced and through IPC", async () => {
    const { toTable, toBatches } = await loadArrow();
    check(
      fc.property(arbitraryColumn(type), ({ column, scalars }) => {
        const batch = batchOf(column);
        const table = toTable(batch.fields, [batch]);
        expect(scalarsIn([...toBatches(tableFromIPC(tableToIPC(table)))])).toEqual(scalars);
        expect(scalarsIn([...toBatches(table.slice(3, 77))])).toEqual(scalars.slice(3, 77));
      }),
    );
  });
});
