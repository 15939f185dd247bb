/** Manifests of other engines have no checksum, so only the decoder's bounds protect a reader. */
import { crc32, deflateRawSync } from "node:zlib";
import { expect, test } from "@jest/globals";
import avsc from "avsc";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { decodeAvro } from "../../src/iceberg/manifests/avro.js";
import { seededRandom } from "../support/random.js";
import { failureOf } from "../support/tables.js";

const record = (fields) => ({
  type: "record",
  name: "entry",
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const arrayOf = (items) => ({ type: "array", items });
const SCHEMA = record({
  id: "long",
  path: "string",
  counts: ["null", arrayOf("long")],
  bounds: { type: "map", values: "bytes" },
  weights: arrayOf("double"),
});
const LAYOUT = { names: new Map(), exact: new Set(["id"]), deferred: new Set(["counts"]) };
const ENTRY = { id: 7, path: "a", counts: [1, 300], bounds: { a: Buffer.of(1) }, weights: [0.5] };
const ENTRIES = Buffer.concat(Array(3).fill(avsc.Type.forSchema(SCHEMA).toBuffer(ENTRY)));
const LONG = avsc.Type.forSchema("long");
const HEADER = avsc.Type.forSchema({ type: "map", values: "string" });
const longs = (...values) => Buffer.concat(values.map((value) => LONG.toBuffer(value)));

const COMPRESS = {
  null: (data) => data,
  deflate: deflateRawSync,
  snappy(data) {
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32BE(crc32(data));
    return Buffer.concat([snappyCompress(data), checksum]);
  },
  // One frame that holds one uncompressed block.
  zstandard(data) {
    const head = Buffer.from("28b52ffd0000000000", "hex");
    head.writeUIntLE((data.length << 3) | 1, 6, 3);
    return Buffer.concat([head, data]);
  },
};

function container(schema, count, block, codec = "null") {
  const sync = Buffer.alloc(16, 9);
  const header = HEADER.toBuffer({ "avro.schema": JSON.stringify(schema), "avro.codec": codec });
  return Buffer.concat([
    Buffer.from("Obj\x01"),
    header,
    sync,
    longs(count, block.length),
    block,
    sync,
  ]);
}

const decode = async (bytes) =>
  (await decodeAvro(bytes, LAYOUT, "m.avro")).records.map(({ whole }) => whole());

test.each(Object.keys(COMPRESS))("a damaged %s file decodes or is refused", async (codec) => {
  const bytes = container(SCHEMA, 3, COMPRESS[codec](ENTRIES), codec);
  expect(await decode(bytes)).toEqual(Array(3).fill({ ...ENTRY, id: 7n }));
  const random = seededRandom(3);
  const codes = new Set();
  for (let run = 0; run < 600; run++) {
    const copy = Buffer.from(bytes);
    const at = copy.length - 1 - random.below(run % 4 ? 100 : copy.length);
    if (run % 3) copy[at] ^= 1 << random.below(8);
    else longs(random.pick([1, -1]) * 2 ** (20 + random.below(32))).copy(copy, at);
    await decode(copy).catch((error) => codes.add(error.code));
  }
  // Damage to the codec's name makes it an unknown codec.
  codes.delete("UNSUPPORTED_FEATURE");
  expect([...codes]).toEqual(["CORRUPT_FILE"]);
});

const HUGE = 2 ** 40;
const oneField = (type, data) => container(record({ counts: type }), 1, data);
const compressed = (codec, hex) => container(SCHEMA, 1, Buffer.from(hex, "hex"), codec);

test.each([
  ["header's count", Buffer.concat([Buffer.from("Obj\x01"), longs(HUGE)]), "ends too soon"],
  ["block's count", container(SCHEMA, HUGE, ENTRIES), "ends too soon"],
  ["small count", container(SCHEMA, 2, ENTRIES), "more than its count"],
  ["count of empty records", container(record({}), HUGE, ENTRIES), "no bytes"],
  ["array's count", oneField(arrayOf("double"), longs(HUGE)), "ends too soon"],
  ["count of nulls", oneField(arrayOf("null"), longs(HUGE, 0)), "no bytes"],
  ["array size that points backwards", oneField(arrayOf("int"), longs(-1, -2, 1, 0)), "size"],
  ["negative length", oneField("bytes", longs(-1)), "negative"],
  ["Snappy size", compressed("snappy", "ffffffff0700000000"), "impossible size"],
  ["Zstandard size", compressed("zstandard", "28b52ffda0000000700100"), "impossible size"],
  ["Zstandard window", compressed("zstandard", "28b52ffd00a0010000"), "impossible size"],
])("an impossible %s is refused", async (_, bytes, reason) => {
  expect(await failureOf(decode(bytes))).toMatchObject({
    code: "CORRUPT_FILE",
    message: expect.stringContaining(reason),
    details: { path: "m.avro" },
  });
});
