import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { MemoryStore } from "#storage";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { withWasm } from "../../src/parquet/wasm.js";
import { collect } from "../../src/runtime/concurrency.js";
import { numbered, openBytes, readRows, sequenceBatch, writeFile } from "./support.js";

const SCHEMA = "id long, name string, price decimal(25,2), ok boolean, tags map<string,array<int>>";
const ROWS = numbered(600, (i) => ({
  id: BigInt(i),
  name: i % 7 ? `name ${i % 13}` : null,
  price: `${i}.50`,
  ok: i % 3 === 0,
  tags: new Map(i % 4 ? [["k", [i % 5, null]]] : []),
}));
/** Damage can also turn a type or a value into another, which is then refused as that. */
const CODES = [
  "CORRUPT_FILE",
  "SCHEMA_MISMATCH",
  "INVALID_VALUE",
  "UNSUPPORTED_FEATURE",
  "LIMIT_EXCEEDED",
];

async function bytesOf(schema, groups, options) {
  const { store, path } = await writeFile(schema, groups, options);
  return (await store.get(path)).bytes;
}

/** As from a writer that leaves checksums out, so that damage reaches the decoder. */
function withoutChecksums(bytes, codec) {
  return withWasm((wasm) => {
    const properties = new wasm.WriterPropertiesBuilder().setCompression(wasm.Compression[codec]);
    return wasm.writeParquet(wasm.readParquet(bytes), properties.build());
  });
}

async function readAll(bytes, fields) {
  const file = await openBytes(bytes);
  return collect(file.batches(fields ?? file.fields, { matchBy: "name" }));
}

test("a missing file is named", async () => {
  await expect(openParquet(new MemoryStore(), "gone.parquet")).rejects.toMatchObject({
    code: "FILE_NOT_FOUND",
    details: { path: "gone.parquet" },
  });
});

test("an empty, cut or foreign file is corrupt, and an encrypted one is refused by name", async () => {
  const bytes = await bytesOf(SCHEMA, [ROWS]);
  for (const damaged of [
    new Uint8Array(0),
    bytes.subarray(0, -3),
    bytes.subarray(900),
    Buffer.from("id,name\n1,some text\n"),
  ]) {
    await expect(readAll(damaged)).rejects.toMatchObject({
      code: "CORRUPT_FILE",
      details: { path: "part.parquet" },
    });
  }
  const encrypted = Buffer.concat([bytes.subarray(0, -1), Buffer.from("E")]);
  await expect(readAll(encrypted)).rejects.toThrow(/is encrypted/);
});

test.each(["UNCOMPRESSED", "SNAPPY", "ZSTD"])(
  "flipped bytes in %s never crash or drop rows",
  async (codec) => {
    const bytes = withoutChecksums(await bytesOf(SCHEMA, [ROWS]), codec);
    const { fields } = await openBytes(bytes);
    const place = fc.noBias(
      fc.oneof(
        fc.nat(bytes.length - 1),
        fc.integer({ min: bytes.length - 2000, max: bytes.length - 1 }),
      ),
    );
    const flips = fc.array(fc.tuple(place, fc.noBias(fc.integer({ min: 1, max: 255 }))), {
      minLength: 1,
      maxLength: 2,
    });
    let refused = 0;
    for (const flipped of fc.sample(flips, {
      seed: 11,
      numRuns: 60,
    })) {
      const damaged = bytes.slice();
      for (const [at, bits] of flipped) damaged[at] ^= bits;
      const outcome = await readAll(damaged, fields).catch((error) => error);
      if (Array.isArray(outcome)) {
        expect(outcome.map(({ length }) => length)).toEqual([ROWS.length]);
      } else {
        refused++;
        expect(CODES).toContain(outcome.code);
        expect(outcome.message).toContain("part.parquet");
      }
    }
    expect(refused).toBeGreaterThan(5);
    expect(await readRows(await openBytes(bytes))).toEqual(ROWS);
  },
);

test("a flipped bit in a value fails its page's checksum", async () => {
  const bytes = await bytesOf("name string", [[{ name: "Ada" }]], { compression: "uncompressed" });
  const damaged = Buffer.from(bytes);
  damaged[damaged.indexOf("Ada")] ^= 1;
  await expect(readAll(damaged)).rejects.toThrow(/part\.parquet is damaged.*checksum/);
});

test.each([
  ["impossible size", { field_2: 2 ** 31 - 1 }],
  ["impossible size", { field_2: -1 }],
  ["more values than it can hold", { field_7: { field_1: 2 ** 31 - 1, field_2: 0 } }],
])("a page header that claims %s is refused before it is decoded", async (reason, claim) => {
  const bytes = Buffer.from(await bytesOf("name string", [[{ name: "Ada".repeat(30) }]]));
  const header = new ByteWriter();
  serializeTCompactProtocol(header, { field_1: 2, field_2: 8, field_3: 0, ...claim });
  bytes.set(header.getBytes(), "PAR1".length);
  await expect(readAll(bytes)).rejects.toMatchObject({
    code: "CORRUPT_FILE",
    message: expect.stringContaining(reason),
  });
});

test("a huge count anywhere in a footer is refused, or changes no row count", async () => {
  const bytes = await bytesOf("id long, name string", [[{ id: 1n, name: "Ada" }]]);
  const start = bytes.length - 8 - Buffer.from(bytes).readUInt32LE(bytes.length - 8);
  let refused = 0;
  for (let at = start; at < bytes.length - 13; at++) {
    const damaged = Buffer.from(bytes);
    damaged.write("feffffff07", at, "hex");
    const outcome = await readAll(damaged).catch((error) => error);
    if (Array.isArray(outcome)) expect(outcome.map(({ length }) => length)).toEqual([1]);
    else {
      refused++;
      expect(CODES).toContain(outcome.code);
    }
  }
  expect(refused).toBeGreaterThan(100);
});

test("damage in a large file is reported, and the next file is read", async () => {
  const batch = sequenceBatch(0, 600_000);
  const bytes = await bytesOf(batch.fields, [batch]);
  const damaged = bytes.slice().fill(0xee, 1_000_000, 1_500_000);
  await expect(readAll(damaged)).rejects.toMatchObject({
    code: "CORRUPT_FILE",
    details: { path: "part.parquet" },
  });
  expect((await readAll(bytes)).at(-1).columns[0].values.at(-1)).toBe(599_999);
});
