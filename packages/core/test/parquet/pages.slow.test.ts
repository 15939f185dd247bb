import { afterEach, expect, test } from "@jest/globals";
import fc from "fast-check";
import { MemoryStore } from "#storage";
import { batchBytes } from "../../src/columns/batch.js";
import { concatBatches } from "../../src/columns/concat.js";
import { rowsToBatch } from "../../src/columns/from-rows.js";
import { columnOf } from "../../src/columns/scalars.js";
import { batchToRows } from "../../src/columns/to-rows.js";
import { configure } from "../../src/index.js";
import { viewOf } from "../../src/data-files/byte-pool.js";
import { bitWidth, decodeRuns, encodeRuns, runsRoom } from "../../src/parquet/pages/rle.js";
import { withWasm } from "../../src/parquet/wasm.js";
import { ChunkWriter } from "../../src/parquet/write/chunk-writer.js";
import { FileLayout } from "../../src/parquet/write/file-layout.js";
import { collect } from "../../src/runtime/concurrency.js";
import { INTEGER } from "../../src/schema/data-types.js";
import { fieldsOf, numbered, openBytes, readRows, writeFile } from "./support.js";

const FIELDS = fieldsOf(
  "id long, kind string, note string, price decimal(25,2), small short, ok boolean, " +
    "tags map<string,array<int>>, place struct<x double, path array<struct<name string>>>",
);
const scatter = (i, size) => (Math.imul(i + 1, 0x9e3779b1) >>> 8) % size;
const rowOf = (i) => ({
  id: BigInt(i) << 20n,
  kind: scatter(i, 9) ? "kind-é".repeat(scatter(i, 5)) : null,
  // It repeats at first, so a dictionary is begun, and then given up.
  note: i % 1000 < 100 ? null : `note ${i < 17_000 ? i % 7 : `${i} `.repeat(9)}`,
  price: scatter(i, 4) ? `${scatter(i, 300) - 150}.25` : null,
  small: scatter(i, 3) ? scatter(i, 70) - 35 : null,
  ok: scatter(i, 5) ? scatter(i, 3) === 0 : null,
  tags: scatter(i, 6)
    ? new Map(numbered(scatter(i, 3), (k) => [`k${k}`, k ? [i, null] : i % 2 ? [] : null]))
    : null,
  place: scatter(i, 7)
    ? { x: i / 8, path: numbered(scatter(i, 4), (k) => (k === 1 ? null : { name: `${i % 90}` })) }
    : null,
});
const ROWS = numbered(34_000, rowOf);
const BATCH = rowsToBatch(ROWS, FIELDS, {});

const asText = (rows) =>
  JSON.stringify(rows, (_, value) =>
    value instanceof Map ? [...value] : typeof value === "bigint" ? `${value}n` : value,
  );
const EXPECTED = asText(ROWS);

const { store, path, file } = await writeFile(FIELDS, [BATCH]);
const { bytes } = await store.get(path);

/** Has parquet-wasm decode the file, and encode it again in its own way. */
function rewritten(source, choose) {
  return withWasm((wasm) => {
    const properties = choose(new wasm.WriterPropertiesBuilder(), wasm).build();
    return wasm.writeParquet(wasm.readParquet(source), properties);
  });
}

afterEach(() => configure({ memoryLimit: undefined }));

test("runs of any width decode to what was encoded, within the room promised", () => {
  const runs = fc.array(fc.tuple(fc.nat(2 ** 16 - 1), fc.constantFrom(1, 1, 7, 31, 32, 33, 200)));
  fc.assert(
    fc.property(runs, fc.integer({ min: 1, max: 16 }), (pairs, bits) => {
      const values = Int32Array.from(pairs.flatMap(([v, n]) => Array(n).fill(v % 2 ** bits)));
      const width = bitWidth(2 ** bits - 1);
      const room = new Uint8Array(runsRoom(values.length, width));
      const end = encodeRuns(values, width, viewOf(room), 0);
      const decoded = new Int32Array(values.length);
      decodeRuns(room.subarray(0, end), width, decoded);
      return decoded.every((value, i) => value === values[i]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("columns of several pages are read back exactly", async () => {
  expect(file.footer.groups[0].chunks.every(({ offsetIndex }) => offsetIndex)).toBe(true);
  expect(asText(await readRows(file))).toBe(EXPECTED);
});

test.each([
  ["V1 pages with dictionaries", (b, w) => b.setCompression(w.Compression.ZSTD)],
  [
    "V2 pages in the delta encodings",
    (b, w) =>
      b
        .setWriterVersion(w.WriterVersion.V2)
        .setDictionaryEnabled(false)
        .setDataPageSizeLimit(20_000)
        .setCompression(w.Compression.LZ4_RAW),
  ],
])("parquet-wasm reads our pages, and we read its %s", async (_, choose) => {
  expect(asText(await readRows(await openBytes(rewritten(bytes, choose)), FIELDS))).toBe(EXPECTED);
});

test.each(["GZIP", "BROTLI", "LZ4", "SNAPPY"])("pages in %s are read", async (codec) => {
  const rows = ROWS.slice(0, 300);
  const small = await writeFile(FIELDS, [rows]);
  const other = rewritten((await small.store.get(small.path)).bytes, (b, w) =>
    b.setCompression(w.Compression[codec]),
  );
  expect(await readRows(await openBytes(other), FIELDS)).toEqual(rows);
});

test.each([
  ["ours", () => bytes],
  ["another writer's", () => rewritten(bytes, (b) => b.setDataPageSizeLimit(5000))],
])("chosen rows are found through %s page index", async (_, source) => {
  const keep = Uint32Array.of(0, 11_333, 11_334, 22_667, 22_700, 33_999);
  const projection = (await openBytes(source())).project(FIELDS, { matchBy: "name" });
  for (const chosen of [keep, keep.subarray(3, 4)]) {
    const parts = await projection.read(0, { keep: chosen, positions: true });
    const rows = batchToRows(concatBatches(parts.map(({ batch }) => batch)), {});
    expect(rows).toEqual([...chosen].map(rowOf));
    expect(parts.flatMap(({ positions }) => [...positions])).toEqual([...chosen]);
  }
});

test("a row may go on over several pages, as old writers let it", async () => {
  const layout = new FileLayout(fieldsOf("list array<int>"));
  const writer = new ChunkWriter(layout.stored[0].children[0].leaf, 3, undefined);
  let next = 0;
  for (const levels of [[0, 1, 0], [1, 1], [1, 0], [1]]) {
    const values = columnOf(
      INTEGER,
      numbered(levels.length, () => next++),
    );
    const reps = Uint8Array.from(levels);
    writer.addPage({ count: reps.length, maxDef: 3, maxRep: 1, reps, values }, 0);
  }
  const { parts: pages, chunk } = await writer.finish("snappy");
  const group = { rowCount: 3, pages: [pages], chunks: [chunk], indexes: [], summaries: [{}] };
  const old = await openBytes(Buffer.concat([...layout.add(group), ...layout.finish().parts]));
  const expected = [
    [0, 1],
    [2, 3, 4, 5],
    [6, 7],
  ].map((list) => ({ list }));
  expect(await readRows(old)).toEqual(expected);
  for (const row of expected.keys()) {
    const projection = old.project(old.fields, { matchBy: "name" });
    const [{ batch }] = await projection.read(0, { keep: Uint32Array.of(row) });
    expect(batchToRows(batch, {})).toEqual([expected[row]]);
  }
});

test.each([
  ["distinct", (i) => `${i}`.padEnd(12_000, `${i}.`)],
  ["repeated through a dictionary", (i) => `${i % 2}`.repeat(12_000)],
])("wide values that are %s come in batches and requests of bounded size", async (_, text) => {
  const requests = [];
  class Watched extends MemoryStore {
    getRange(name, range, options) {
      requests.push(range.end - range.start);
      return super.getRange(name, range, options);
    }
  }
  const rows = numbered(600, (i) => ({ text: text(i), list: [text(i)] }));
  const options = { store: new Watched(), compression: "uncompressed" };
  const wide = await writeFile("text string, list array<string>", [rows], options);
  configure({ memoryLimit: 16 * 2 ** 20 });
  const batches = await collect(wide.file.batches(wide.fields, { matchBy: "name" }));
  expect(Math.max(...batches.map(batchBytes))).toBeLessThan(300_000);
  expect(Math.max(...requests)).toBeLessThan(2 ** 21);
  expect(asText(batchToRows(concatBatches(batches), {}))).toBe(asText(rows));
});

test.each(["snappy", "zstd", "uncompressed"])(
  "damage to a %s page or its header is refused, or changes no value",
  async (compression) => {
    const rows = ROWS.slice(100, 620);
    const small = await writeFile(FIELDS, [rows], { compression });
    const sound = (await small.store.get(small.path)).bytes;
    const { chunks } = small.file.footer.groups[0];
    // Most of the damage goes to the headers, which no checksum covers.
    const headers = chunks.flatMap(({ start, dictionarySize }) => [start, start + dictionarySize]);
    const end = chunks.at(-1).start + chunks.at(-1).size;
    const place = fc.oneof(
      { weight: 4, arbitrary: fc.tuple(fc.constantFrom(...headers), fc.nat(26)) },
      { weight: 1, arbitrary: fc.tuple(fc.constant(4), fc.nat(end - 5)) },
    );
    const damage = fc.noBias(fc.tuple(place, fc.constantFrom(1, 2, 4, 6, 8, 16, 18, 64, 128, 255)));
    const numRuns = Number(process.env.VARVE_FUZZ_RUNS ?? 100);
    let refused = 0;
    for (const [[from, offset], bits] of fc.sample(damage, { seed: 5, numRuns })) {
      const damaged = sound.slice();
      damaged[Math.min(from + offset, end - 1)] ^= bits;
      const outcome = await readRows(await openBytes(damaged)).catch((error) => error);
      if (Array.isArray(outcome)) expect(asText(outcome)).toBe(asText(rows));
      else {
        expect(outcome).toMatchObject({ code: "CORRUPT_FILE", details: { path: "part.parquet" } });
        refused++;
      }
    }
    expect(refused).toBeGreaterThan(numRuns / 2);
  },
);
