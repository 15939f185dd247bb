import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { fromFiles, Table } from "varve";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startPython } from "../support/python.js";

let python;
beforeAll(async () => {
  python = await startPython();
}, 900_000);
afterAll(() => python?.close());

test.each([
  [6000, { compression: "zlib", compression_block_size: 65_536 }],
  [3000, { compression: "snappy", stripe_size: 50_000 }],
  [3000, { compression: "zstd" }],
  [3000, { compression: "lz4" }],
  [3000, { compression: "uncompressed", file_version: "0.11" }],
  [0, {}],
])("%i rows of ORC with %j load as they were written", async (count, options) => {
  const folder = temporaryFolder();
  const path = join(folder, "sample");
  const seed = JSON.stringify(options).length;
  await python.run(
    "from orc_samples import write_sample; write_sample(path, count, seed, **options)",
    { path, count, seed, options },
  );
  const load = async (format) => {
    await Table.appendTo(join(folder, format), fromFiles(`${path}.${format}`));
    return (await Table.open(join(folder, format))).scan().toArray();
  };
  const [ours, theirs] = [await load("orc"), await load("parquet")];
  expect(ours).toHaveLength(count);
  expect(ours).toEqual(theirs);
});
