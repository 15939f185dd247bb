import { expect, test } from "@jest/globals";
import { MemoryStore, openFolder } from "#storage";
import { decodeBitmap, encodeBitmap } from "../../src/format/deletion-vector.js";
import { readVector, VectorWriter } from "../../src/delta/vectors/vector-files.js";
import { seededRandom } from "../support/random.js";
import { failureOf } from "../support/tables.js";
import { range } from "./support.js";

/** One Roaring container of each kind: an array, a run and a bitset. */
const POSITIONS = Uint32Array.from([
  ...[3, 9, 700],
  ...range(500, 2 ** 16),
  ...range(5000).map((index) => 2 ** 17 + 3 * index),
]);
const FILE = { path: "part.parquet", rowCount: 200_000 };

async function storedVector() {
  const folder = await openFolder("memory:///table", new MemoryStore());
  const writer = new VectorWriter(folder);
  const vector = await writer.add(POSITIONS);
  await writer.flush();
  return { folder, vector, path: writer.paths[0] };
}

test("a damaged bitmap is refused, or gives as many ascending rows as the log records", async () => {
  const bytes = await encodeBitmap(POSITIONS);
  const random = seededRandom(4);
  let refused = 0;
  for (let run = 0; run < 500; run++) {
    const copy = Buffer.from(bytes);
    copy[random.below(60)] ^= 1 + random.below(255);
    const positions = await decodeBitmap(copy, POSITIONS.length);
    if (!positions) refused++;
    else {
      expect(positions.length).toBe(POSITIONS.length);
      expect(positions.every((row, at) => at === 0 || row > positions[at - 1])).toBe(true);
    }
  }
  expect(refused).toBeGreaterThan(200);
  expect(await decodeBitmap(bytes, POSITIONS.length)).toEqual(POSITIONS);
});

test("a flipped bit in a vector file is refused", async () => {
  const { folder, vector, path } = await storedVector();
  const { bytes } = await folder.get(path);
  const random = seededRandom(5);
  for (let run = 0; run < 100; run++) {
    const copy = Buffer.from(bytes);
    copy[1 + random.below(run % 2 ? 30 : copy.length - 1)] ^= 1 << random.below(8);
    await folder.put(path, copy);
    expect((await failureOf(readVector(folder, vector, FILE))).code).toBe("CORRUPT_FILE");
  }
});

test.each([
  [{ cardinality: 2 ** 32 - 1 }, "rows of only 200000"],
  [{ sizeInBytes: 2 ** 40 }, "size"],
])("a vector that the log describes with %j is refused", async (change, reason) => {
  const { folder, vector } = await storedVector();
  expect(await failureOf(readVector(folder, { ...vector, ...change }, FILE))).toMatchObject({
    code: "CORRUPT_FILE",
    message: expect.stringContaining(reason),
  });
});
