import { expect, test } from "@jest/globals";
import { compressSync, uncompressSync } from "snappy";
import { allocateBytes, viewOf } from "../../src/data-files/byte-pool.js";
import { canExpand, CODEC } from "../../src/parquet/codecs/compression.js";
import { decodeRunsAtOnce, expandSnappy } from "../../src/parquet/codecs/kernels.js";
import { encodeRuns, runsRoom } from "../../src/parquet/pages/rle.js";

function seeded(seed) {
  return (below) => ((seed = (Math.imul(seed, 1664525) + 1013904223) | 0) >>> 8) % below;
}

/** Literals, and repeats from near and far, of many lengths. */
function compressible(random, size) {
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size;) {
    const back = random(3) === 0 ? 0 : 1 + random([4, 20, 3000][random(3)]);
    const end = Math.min(size, at + 1 + random([8, 40, 400][random(3)]));
    for (; at < end; at++) bytes[at] = back > 0 && back <= at ? bytes[at - back] : random(256);
  }
  return bytes;
}

function outcome(expand) {
  try {
    return Buffer.from(expand()).toString("base64");
  } catch {
    return "refused";
  }
}

test("Snappy blocks, whole or damaged, give what the native decoder gives", () => {
  const random = seeded(1);
  let refused = 0;
  for (let round = 0; round < 150; round++) {
    const plain = compressible(random, 1 + random(5000));
    const block = compressSync(plain);
    expect(plain.equals(expandSnappy(block, plain.length, allocateBytes))).toBe(true);
    for (let damage = 0; damage < 10; damage++) {
      const damaged = Buffer.from(block.subarray(0, block.length - (damage === 0 ? 1 : 0)));
      damaged[2 + random(damaged.length)] = random(256);
      if (!canExpand(CODEC.snappy, damaged, plain.length)) continue;
      const own = outcome(() => expandSnappy(damaged, plain.length, allocateBytes));
      expect(own).toBe(outcome(() => uncompressSync(damaged)));
      if (own === "refused") refused++;
    }
  }
  expect(refused).toBeGreaterThan(100);
});

test("a Snappy copy may have an offset of four bytes", () => {
  const block = Uint8Array.of(7, 1 << 2, 97, 98, (4 << 2) | 3, 2, 0, 0, 0);
  expect(Buffer.from(expandSnappy(block, 7, allocateBytes)).toString()).toBe("abababa");
});

test("the kernel decodes runs of each width, and refuses those that are cut short", () => {
  const random = seeded(2);
  for (let width = 1; width <= 16; width++) {
    const values = Int32Array.from({ length: 501 }, () => random(2 ** width));
    values.fill(2 ** width - 1, 100, 300);
    const room = new Uint8Array(runsRoom(values.length, width));
    const runs = room.subarray(0, encodeRuns(values, width, viewOf(room), 0));
    const decoded = new Int32Array(values.length);
    expect(decodeRunsAtOnce(runs, width, decoded)).toBe(true);
    expect(decoded.join()).toBe(values.join());
    expect(decodeRunsAtOnce(runs.subarray(0, -width - 1), width, decoded)).toBe(false);
  }
});
