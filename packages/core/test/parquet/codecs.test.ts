import { Readable } from "node:stream";
import { expect, test } from "@jest/globals";
import { tableFromIPC, tableToIPC } from "apache-arrow";
import { readArrowStream } from "../../src/input/columnar-files.js";
import { encodeArrowStream, encodeParquetStream } from "../../src/output/binary.js";
import { rowsToBatch } from "../../src/columns/from-rows.js";
import { batchToRows } from "../../src/columns/to-rows.js";
import { collect } from "../../src/runtime/concurrency.js";
import { fieldsOf, openBytes, readRows } from "./support.js";

const fields = fieldsOf("id long, tags array<string>").map((f) => ({
  ...f,
  physicalName: `col-${f.name}`,
}));
const rows = [
  { id: 1n, tags: ["a"] },
  { id: null, tags: null },
];
const batches = (count) => Readable.from(Array(count).fill(rowsToBatch(rows, fields, {})));
const bytesOf = async (chunks) => Buffer.concat(await collect(chunks));
const rowsOf = async (inputs) =>
  (await collect(inputs)).flatMap(({ batch }) => batchToRows(batch, {}));
const fromArrow = (bytes) => rowsOf(readArrowStream(Readable.from([bytes]), []));

test.each([0, 2])(
  "%d batches go through Parquet and Arrow under their own names",
  async (count) => {
    const expected = Array(count).fill(rows).flat();
    const parquet = await bytesOf(encodeParquetStream(fields, batches(count)));
    expect(await readRows(await openBytes(parquet))).toEqual(expected);

    const stream = await bytesOf(encodeArrowStream(fields, batches(count)));
    expect(tableFromIPC(stream).schema.names).toEqual(["id", "tags"]);
    expect(await fromArrow(stream)).toEqual(expected);
    expect(await fromArrow(tableToIPC(tableFromIPC(stream), "file"))).toEqual(expected);
  },
);

test("Arrow that is cut short, empty or something else is refused", async () => {
  const stream = await bytesOf(encodeArrowStream(fields, batches(2)));
  for (const bytes of [stream.subarray(0, -20), Buffer.alloc(0), Buffer.from("id,tags\n1,a\n")]) {
    await expect(fromArrow(bytes)).rejects.toMatchObject({ code: "INVALID_INPUT" });
  }
});
