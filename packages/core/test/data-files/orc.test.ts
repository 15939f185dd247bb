/** The samples come from interop/support/python/orc_samples.py. Each has a Parquet twin. */
import { readFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { MemoryStore } from "varve";
import { scalarsOf } from "../../src/columns/scalars.js";
import { openDataFile } from "../../src/format/file-formats.js";
import { IntegerRuns } from "../../src/orc/run-length.js";
import { Stream } from "../../src/orc/stream.js";
import { timestampDecoder } from "../../src/orc/timestamps.js";
import { parseSchema } from "../../src/schema/type-text.js";
import { expectDamageNoticed, opened, valuesOf } from "./support.js";

const sample = (name) => readFileSync(new URL(`orc-samples/${name}`, import.meta.url));
const plain = () => opened("orc", sample("plain.orc"));

test.each([1, 50, 101, 830])(
  "chunks are read whole through windows of %i bytes",
  async (window) => {
    const plain = Array.from({ length: 4000 }, (_, at) => at % 251);
    // Each chunk of 100 bytes is behind a header that says it is not compressed.
    const bytes = Uint8Array.from(
      plain.flatMap((byte, at) => (at % 100 ? byte : [201, 0, 0, byte])),
    );
    let fetched = 0;
    const fetch = async ({ start, end }) => ((fetched += end - start), bytes.slice(start, end));
    const source = { codec: "snappy", chunkSize: 100, fetch };
    const stream = new Stream(source, { start: 0, end: bytes.length }, window);
    const parts = [];
    while (parts.length < 16) {
      await stream.fill(parts.length % 2 ? 300 : 0);
      parts.push(await stream.take(250));
    }
    expect(parts.flatMap((part) => [...part])).toEqual(plain);
    expect(fetched).toBeLessThan(1.15 * bytes.length);
  },
);

test.each(["plain", "first-version"])("%s.orc holds the values of its twin", async (name) => {
  const twin = await opened("parquet", sample(`${name}.parquet`));
  const file = await opened("orc", sample(`${name}.orc`));
  expect(file.rowCount).toBe(twin.rowCount);
  expect(await valuesOf(file, twin.fields)).toEqual(await valuesOf(twin));
});

test("columns are picked, widened and filled in as in Parquet", async () => {
  const fields = parseSchema(
    "whole long, single double, price decimal(12,2), added string, home struct<y int, x long>",
  );
  const twin = await opened("parquet", sample("plain.parquet"));
  expect(await valuesOf(await plain(), fields)).toEqual(await valuesOf(twin, fields));
});

test("deleted rows are left out by their position in the file", async () => {
  const projection = (await plain()).project(parseSchema("id long"), { matchBy: "name" });
  const options = {
    keep: Uint32Array.of(5, 101, 140, 149),
    drop: Uint32Array.of(140),
    positions: true,
  };
  const parts = await projection.read(1, options);
  expect(parts.flatMap(({ batch }) => scalarsOf(batch.columns[0]))).toEqual([101n, 149n]);
  expect(parts.flatMap(({ positions }) => [...positions])).toEqual([101, 149]);
});

test("each stripe's bounds hold all of its values", async () => {
  const file = await plain();
  const fields = parseSchema(
    "id long, extremes long, whole int, real double, city string, price decimal(9,2), day date, local timestamp_ntz, instant timestamp",
  );
  const projection = file.project(fields, { matchBy: "name" });
  expect(projection.statistics(1).bounds(["id"])).toEqual({
    min: 100n,
    max: 149n,
    hasNulls: false,
    hasValues: true,
  });
  for (const stripe of file.rowGroups.keys()) {
    for (const { batch } of await projection.read(stripe)) {
      fields.forEach(({ name }, at) => {
        const { min, max } = projection.statistics(stripe).bounds([name]);
        const outside = scalarsOf(batch.columns[at]).filter(
          (v) => v !== null && !(min <= v && v <= max),
        );
        expect([name, outside]).toEqual([name, []]);
      });
    }
  }
  const floats = file.project(parseSchema("single float"), { matchBy: "name" });
  expect(floats.statistics(0).bounds(["single"])).not.toHaveProperty("min");
});

test("a missing file is named", async () => {
  const failure = openDataFile(new MemoryStore(), { format: "ORC", path: "gone.orc", size: 9 });
  await expect(failure).rejects.toMatchObject({ code: "FILE_NOT_FOUND" });
});

test("nanoseconds that would be lost are refused in an input", async () => {
  const decode = (exactTimes) =>
    timestampDecoder({ name: "at", type: { kind: "timestamp" }, timeZone: "UTC", exactTimes })(
      Int32Array.of(0, 0),
      Int32Array.of(1001 << 3, 0),
    );
  expect(decode(false).values).toEqual(BigInt64Array.of(1_420_070_400_000_001n));
  expect(() => decode(true)).toThrow(/nanoseconds/);
});

test("a timestamp counts from 2015 in its writer's zone, through summer time", () => {
  const read = (kind) => {
    const decode = timestampDecoder({
      name: "at",
      type: { kind },
      timeZone: "Europe/Berlin",
      exactTimes: true,
    });
    const [micros] = decode(Int32Array.of(181 * 86_400, 0), Int32Array.of(0, 0)).values;
    return new Date(Number(micros / 1000n)).toISOString();
  };
  expect(read("timestamp")).toBe("2015-06-30T23:00:00.000Z");
  expect(read("timestamp_ntz")).toBe("2015-07-01T01:00:00.000Z");
});

test("a run goes on across calls, and across chunks of one byte", async () => {
  // 300 values that fall by 3 from 5, and then -1 four times.
  const bytes = Uint8Array.of(0xc1, 0x2b, 10, 5, 0x01, 1);
  const source = { chunkSize: 1, fetch: async ({ start, end }) => bytes.subarray(start, end) };
  const runs = new IntegerRuns(new Stream(source, { start: 0, end: bytes.length }, 2), 2, true);
  expect([...(await runs.readNarrow(2))]).toEqual([5, 2]);
  expect([...(await runs.readNarrow(300)).slice(-3)]).toEqual([5 - 3 * 299, -1, -1]);
  await expect(runs.readNarrow(3)).rejects.toThrow("ends too soon");
});

test.each(["plain", "first-version"])("damage to %s.orc is reported as such", (name) =>
  expectDamageNoticed("orc", sample(`${name}.orc`)),
);
