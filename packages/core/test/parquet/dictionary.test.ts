import { expect, test } from "@jest/globals";
import { columnOf, scalarsOf } from "../../src/columns/scalars.js";
import { Dictionary } from "../../src/parquet/write/dictionary.js";
import { physicalValues } from "../../src/parquet/write/physical-values.js";
import { collect } from "../../src/runtime/concurrency.js";
import { LONG, STRING } from "../../src/schema/data-types.js";
import { writeFile } from "./support.js";

/** Strings of every length up to 70, each also with every one of its characters changed. */
const NEAR_TWINS = Array.from({ length: 71 }, (_, length) => [
  "\0".repeat(length),
  ...Array.from({ length }, (_, at) => "\0".repeat(at) + "x".padEnd(length - at, "\0")),
]).flat();

function add(dictionary, type, values) {
  const page = dictionary.add(physicalValues(columnOf(type, values)), values.length);
  return page && { indices: [...page.indices], distinct: [...page.distinctRows] };
}

test("tells apart strings that differ in one byte or only in length", () => {
  const numbers = [...NEAR_TWINS.keys()];
  const page = add(new Dictionary(undefined, 0), STRING, [...NEAR_TWINS, ...NEAR_TWINS]);
  expect(page.indices).toEqual([...numbers, ...numbers]);
});

test("dictionaries that take turns keep their own entries", () => {
  const [words, longs] = [new Dictionary(undefined, 0), new Dictionary(8, 0)];
  add(words, STRING, ["a", "", "b"]);
  add(longs, LONG, [0n, 1n << 32n, -1n]);
  expect(add(words, STRING, ["c", "b", "c"])).toEqual({ indices: [3, 2, 3], distinct: [1, 2] });
  expect(add(longs, LONG, [1n, -1n, 0n]).indices).toEqual([3, 2, 0]);
  expect(Buffer.from(words.values().bytes).toString()).toBe("abc");
});

test.each([
  ["entries", LONG, (row) => BigInt(row >> 1)],
  ["bytes", STRING, (row) => String(row >> 1).padEnd(40, "-")],
])("a chunk goes on plain once its dictionary has too many %s", async (_, type, valueOf) => {
  const values = Array.from({ length: 80_000 }, (_, row) => valueOf(row));
  const fields = [{ name: "c", type, nullable: true }];
  const batch = { fields, columns: [columnOf(type, values)], length: values.length };
  const { file } = await writeFile(fields, [batch]);
  const read = await collect(file.batches(fields, { matchBy: "name" }));
  expect(read.flatMap(({ columns }) => scalarsOf(columns[0])).join()).toBe(values.join());
  expect(file.footer.groups[0].chunks[0].dictionarySize).toBeGreaterThan(0);
});
