import { afterEach, expect, jest, test } from "@jest/globals";
import { parquetMetadata } from "hyparquet";
import { MemoryStore } from "varve";
import { writtenMetrics } from "../../src/iceberg/manifests/metrics.js";
import { STRING } from "../../src/schema/data-types.js";
import { memoryTable } from "../support/tables.js";

afterEach(() => jest.useRealTimers());

const create = (properties, storage = undefined) =>
  memoryTable({ format: "iceberg", schema: "id int", properties }, storage);

test("truncate(N) shortens the bounds in manifests", () => {
  const columns = [{ path: ["s"], nullCount: 0, min: "secret", max: "top secret" }];
  const { lower_bounds, upper_bounds } = writtenMetrics(
    { size: 1, rowCount: 2, columns },
    [{ id: 1, name: "s", type: STRING, nullable: true }],
    { "write.metadata.metrics.default": "truncate(3)" },
  );
  expect([...lower_bounds, ...upper_bounds].map(({ value }) => `${value}`)).toEqual(["sec", "toq"]);
});

test("a mistyped metrics mode is refused, because it would expose values", () =>
  expect(create({ "write.metadata.metrics.column.id": "count" })).rejects.toThrow("truncate(N)"));

test("data and delete files each have their codec", async () => {
  const table = await create({
    "write.parquet.compression-codec": "lz4",
    "write.delete.parquet.compression-codec": "gzip",
  });
  await table.append(Array.from({ length: 100 }, (_, id) => ({ id })));
  await table.delete({ where: "id = 1" });
  const codecs = [];
  for await (const { path } of table.storage.list("table/data/")) {
    const { bytes } = await table.storage.get(path);
    const [{ columns }] = parquetMetadata(Uint8Array.from(bytes).buffer).row_groups;
    codecs.push(columns[0].meta_data.codec);
  }
  expect(codecs.sort()).toEqual(["GZIP", "LZ4_RAW"]);
});

test("where replacing is limited, commits share a write of the hint and do not wait", async () => {
  const hints = [];
  class LimitedStore extends MemoryStore {
    replaceIntervalMs = 1000;
    put(path, bytes, options) {
      if (path.endsWith("version-hint.text")) hints.push(Buffer.from(bytes).toString());
      return super.put(path, bytes, options);
    }
  }
  jest.useFakeTimers({ doNotFake: ["nextTick", "setImmediate", "queueMicrotask", "performance"] });
  const table = await create({}, new LimitedStore());
  for (const id of [1, 2, 3]) await table.append([{ id }]);
  expect(hints).toEqual(["1"]);
  await jest.advanceTimersByTimeAsync(5000);
  expect([hints, jest.getTimerCount()]).toEqual([["1", "4"], 0]);
});
