import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterAll, afterEach, describe, expect, jest, test } from "@jest/globals";
import fc from "fast-check";
import { Table } from "#core";
import { LocalStore } from "#storage";
import { CRATE, hashOfSources } from "../../../../scripts/native-sources.js";
import { concatBatches } from "../../src/columns/concat.js";
import { batchToRows } from "../../src/columns/to-rows.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { ColumnsReader } from "../../src/parquet/read/columns-reader.js";
import { withWasm } from "../../src/parquet/wasm.js";
import { addon } from "../../src/runtime/addon.js";
import { configure } from "../../src/runtime/settings.js";
import { numbered, openBytes, readRows, writeFile } from "./support.js";

const SCHEMA = `id long, small int, ok boolean, kind string, text string, price decimal(9,2),
  total decimal(18,2), huge decimal(30,2), tags array<string>, grid array<array<int>>,
  user struct<age: int, seen: map<string,double>>, blob binary`;
const unless = (isNull, value) => (isNull ? null : value);
const rowAt = (i) => ({
  id: BigInt(i) * 2n ** 31n,
  small: unless(i % 3 === 0 && i % 4000 > 2000, i % 50),
  ok: unless(i % 11 === 0, i % 5 < 2),
  kind: unless(i % 7 === 0, "é".repeat(i % 20)),
  text: `${i}`.repeat(i % 13),
  price: unless(i % 9 === 0, `-${1 + (i % 100)}.25`),
  total: `${i % 2 ? "-" : ""}${i + 1}000000.50`,
  huge: unless(i % 4 === 0, `${i % 3 ? "-" : ""}${i + 1}00000000000000000000.75`),
  tags: unless(
    i % 6 === 0,
    numbered(i % 4, (k) => unless((i + k) % 5 === 0, `t${k}`)),
  ),
  grid: numbered(i % 3, (k) => unless(i % 8 === k, numbered(i === 700 ? 3000 : k * 2, Number))),
  user: unless(i % 10 === 0, {
    age: unless(i % 4 === 1, i),
    seen: new Map(numbered(i % 3, (k) => [`k${k}`, unless(i % 2 === k, i / 4)])),
  }),
  blob: unless(i < 3000, new Uint8Array(i % 40).fill(i)),
});
const ROWS = numbered(5000, rowAt);
const EXACT = { depth: null, maxArrayLength: null, breakLength: Infinity };
const folder = mkdtempSync(join(tmpdir(), "varve-native-"));

afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => {
  jest.restoreAllMocks();
  configure({ memoryLimit: undefined, workers: undefined });
});

async function bytesOf(schema, rows, options) {
  const { store, path } = await writeFile(schema, [rows], options);
  return (await store.get(path)).bytes;
}

/** The same rows in small pages, as Arrow's writer lays them out. */
function rewritten(bytes, codec, version) {
  return withWasm((wasm) => {
    const properties = new wasm.WriterPropertiesBuilder()
      .setCompression(wasm.Compression[codec])
      .setWriterVersion(wasm.WriterVersion[version])
      .setWriteBatchSize(100)
      .setDataPageSizeLimit(500)
      .setDictionaryPageSizeLimit(version === "V1" ? 2000 : 2 ** 20);
    return wasm.writeParquet(wasm.readParquet(bytes), properties.build());
  });
}

function openLocal(bytes) {
  writeFileSync(join(folder, "part.parquet"), bytes);
  return openParquet(new LocalStore(folder), "part.parquet");
}

/** Has the addon decline from some row on. */
function declineFrom(row) {
  const { prototype } = addon().LeafDecoder;
  for (const method of ["decode", "decodeSync"]) {
    const real = prototype[method];
    jest.spyOn(prototype, method).mockImplementation(function (start, end, only) {
      if (end > row) throw new Error("Declined.");
      return real.call(this, start, end, only);
    });
  }
}

test("each binary is built from the sources as they are", () => {
  const names = readdirSync(join(CRATE, "prebuilt")).filter((name) => name.endsWith(".node"));
  const isCurrent = (name) => readFileSync(join(CRATE, "prebuilt", name)).includes(hashOfSources());
  expect(names.filter(isCurrent)).toEqual(["linux-arm64.node", "linux-x64.node"]);
});

(addon() ? describe : describe.skip)("the addon", () => {
  test.each([
    ["uncompressed", null, null],
    ["snappy", null, null],
    ["zstd", null, null],
    ["snappy", "SNAPPY", "V1"],
    ["snappy", "ZSTD", "V1"],
    ["snappy", "UNCOMPRESSED", "V2"],
    ["snappy", "SNAPPY", "V2"],
  ])("decodes every kind of column by itself (%s %s %s)", async (compression, codec, version) => {
    const own = await bytesOf(SCHEMA, ROWS, { compression });
    const bytes = codec ? rewritten(own, codec, version) : own;
    const portable = jest.spyOn(ColumnsReader.prototype, "read");
    // Small batches end inside pages.
    configure({ memoryLimit: 16 * 2 ** 20 });
    const file = await openBytes(bytes);
    // V2 has decimals of fixed length in an encoding that is left to parquet-wasm.
    const fields = file.fields.filter(({ name }) => version !== "V2" || name !== "huge");
    const expected = ROWS.map((row) =>
      Object.fromEntries(fields.map((f) => [f.name, row[f.name]])),
    );
    expect(await readRows(file, fields)).toEqual(expected);
    expect(portable).not.toHaveBeenCalled();
  });

  describe("in a file of several windows", () => {
    const schema = "id long, text string, tags array<string>";
    const noise = (i) => Math.sin(i).toString(36);
    const rows = numbered(40_000, (i) => ({
      id: BigInt(i),
      text: unless(i % 9 === 0, noise(i) + noise(-i - 0.5)),
      tags: numbered(i % 4, (k) => noise(i + k / 7)),
    }));
    const asText = (some) => some.map(({ id, text, tags }) => `${id} ${text} ${tags}`).join("\n");
    const small = bytesOf(schema, rows).then((bytes) => rewritten(bytes, "SNAPPY", "V1"));

    test.each([
      ["local", openLocal, 0],
      ["local", openLocal, 2],
      ["remote", openBytes, 2],
    ])("reads %s rows, and skips those that are not wanted", async (_, open, workers) => {
      configure({ memoryLimit: 16 * 2 ** 20, workers });
      const file = await open(await small);
      const portable = jest.spyOn(ColumnsReader.prototype, "read");
      expect(asText(await readRows(file)) === asText(rows)).toBe(true);
      expect(portable).not.toHaveBeenCalled();

      const keep = Uint32Array.from(rows.keys()).filter((i) => i % 20_000 > 5000 && i % 3 > 0);
      const parts = await file.project(file.fields, { matchBy: "name" }).read(0, { keep });
      const kept = batchToRows(concatBatches(parts.map(({ batch }) => batch)), {});
      expect(asText(kept) === asText([...keep].map((i) => rows[i]))).toBe(true);
    });

    test.each([0, 17_000, 39_999])("hands over what it declines, from row %i", async (row) => {
      configure({ memoryLimit: 16 * 2 ** 20, workers: 2 });
      declineFrom(row);
      const portable = jest.spyOn(ColumnsReader.prototype, "read");
      expect(asText(await readRows(await openLocal(await small))) === asText(rows)).toBe(true);
      expect(portable).toHaveBeenCalledTimes(1);
    });
  });

  test.each([1, 3, 300, 70_000, 2 ** 25, -1])(
    "decodes integers that are %i apart",
    async (step) => {
      const rows = numbered(6000, (i) => ({
        id: unless(i === 4000, 2n ** 40n + BigInt(i * step + (i % 500 === 0 ? 2 ** 45 : 0))),
      }));
      const { file } = await writeFile("id long", [rows]);
      const portable = jest.spyOn(ColumnsReader.prototype, "read");
      expect((await readRows(file)).map(({ id }) => id).join()).toBe(
        rows.map(({ id }) => id).join(),
      );
      expect(portable).not.toHaveBeenCalled();
    },
  );

  test.each([
    [1, 0],
    [256, 32],
    [256, 33],
    [257, 32],
  ])("looks up %i strings of at most %i bytes", async (count, longest) => {
    const entry = (i) => (i === 0 ? "" : `${i}`.padEnd(i % 5 === 0 ? 3 : longest, "-"));
    const rows = numbered(6000, (i) => ({ kind: entry(i < 2000 ? 1 % count : (i * 3) % count) }));
    const { file } = await writeFile("kind string", [rows]);
    const portable = jest.spyOn(ColumnsReader.prototype, "read");
    expect(await readRows(file)).toEqual(rows);
    expect(portable).not.toHaveBeenCalled();
  });

  test("sizes its batches for the long strings of a dictionary", async () => {
    configure({ memoryLimit: 16 * 2 ** 20 });
    const rows = numbered(20_000, (i) => ({ agent: `${i % 7}`.padEnd(60, "-") }));
    const { file } = await writeFile("agent string", [rows]);
    const portable = jest.spyOn(ColumnsReader.prototype, "read");
    expect(JSON.stringify(await readRows(file)) === JSON.stringify(rows)).toBe(true);
    expect(portable).not.toHaveBeenCalled();
  });

  test("decodes small decimals, which grow fourfold, within a small limit", async () => {
    configure({ memoryLimit: 16 * 2 ** 20 });
    const rows = numbered(20_000, (i) => ({ a: `-${i + 1}.25`, b: `${i % 9}.50` }));
    const { file } = await writeFile("a decimal(9,2), b decimal(9,2)", [rows]);
    const portable = jest.spyOn(ColumnsReader.prototype, "read");
    expect(JSON.stringify(await readRows(file)) === JSON.stringify(rows)).toBe(true);
    expect(portable).not.toHaveBeenCalled();
  });

  test("a long list does not size the next batch, which would take gigabytes", async () => {
    const rows = numbered(140_000, (i) => ({ items: i === 10 ? Array(900_000).fill(1) : [1] }));
    const keep = Uint32Array.from(rows.keys()).filter((i) => i === 10 || i >= 65_536);
    const local = await openLocal(
      rewritten(await bytesOf("items array<int>", rows), "SNAPPY", "V1"),
    );
    const parts = await local.project(local.fields, { matchBy: "name" }).read(0, { keep });
    expect(parts.reduce((sum, { batch }) => sum + batch.length, 0)).toBe(keep.length);
  });

  test("a filter picks the same rows as without it", async () => {
    const schema = `${SCHEMA}, x double, y float, day date, at timestamp`;
    const odd = [NaN, -0, 0, Infinity, -Infinity, null];
    const rows = ROWS.map((row, i) => {
      const x = i % 50 < odd.length ? odd[i % 50] : ((i * 37) % 1000) - 100.1;
      const at = new Date(((i * 37) % 1000) * 86_400_000);
      const y = x && Math.fround(x);
      return { ...row, id: 2n ** 60n + BigInt((i * 37) % 1000), x, y, day: at, at };
    });
    const table = await Table.create("memory:/native-filters", { schema });
    await table.append(rows);
    const long = (offset) => `${2n ** 60n + BigInt(offset)}`;
    for (const where of [
      ...["x < -90", "x <= 0", "x > 890", "x = 0", "x >= 0 AND x < 1", "y < -99.1", "y > 1e30"],
      ...["x = double('NaN')", "x < double('NaN')", "x IN (0, double('NaN'))", "NOT (x >= -90)"],
      ...[`id = ${long(1)}`, `id > ${long(997)}`, `id IN (${long(3)}, ${long(200)})`],
      ...["small < 1", "small = 7 OR small IS NULL", "price > -2.25", "total < -4900000000"],
      ...["day < '1970-01-09'", "at >= '1972-09-01 00:00:00Z'", "x < 0 AND small > 40"],
    ]) {
      for (const columns of [["id", "x", "kind", "price", "ok", "user.age"], ["tags"]]) {
        const native = await table.scan({ where, columns }).toArray();
        declineFrom(0);
        const portable = await table.scan({ where, columns }).toArray();
        jest.restoreAllMocks();
        expect([where, portable.length > 0]).toEqual([where, true]);
        expect([where, inspect(native, EXACT)]).toEqual([where, inspect(portable, EXACT)]);
      }
    }
  });

  test("a damaged page gives the same outcome as without it", async () => {
    const bytes = rewritten(await bytesOf(SCHEMA, ROWS.slice(0, 300)), "UNCOMPRESSED", "V1");
    const { fields, footer } = await openBytes(bytes);
    const { start, size } = footer.groups[0].chunks.at(-1);
    const flip = fc.noBias(fc.tuple(fc.integer({ min: 4, max: start + size }), fc.nat(7)));
    const numRuns = Number(process.env.VARVE_FUZZ_RUNS ?? 60);
    for (const [at, bit] of fc.sample(flip, { seed: 5, numRuns })) {
      const damaged = bytes.slice();
      damaged[at] ^= 1 << bit;
      const outcome = async () => readRows(await openBytes(damaged), fields).catch((e) => e.code);
      const native = await outcome();
      declineFrom(0);
      expect({ at, bit, outcome: native }).toEqual({ at, bit, outcome: await outcome() });
      jest.restoreAllMocks();
    }
  });
});
