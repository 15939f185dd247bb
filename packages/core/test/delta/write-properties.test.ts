/** The protocol's rules for void columns, and the properties that change what a write stores. */
import { describe, expect, test } from "@jest/globals";
import { parquetMetadata } from "hyparquet";
import { memoryTable, rowsOf } from "../support/tables.js";
import { actionsOf, editActions, idsOf, pathsIn } from "./support.js";

async function firstFile({ storage }) {
  const [add] = await actionsOf(storage, 1, "add");
  const { bytes } = await storage.get(`table/${decodeURIComponent(add.path)}`);
  const { schema, row_groups } = parquetMetadata(Uint8Array.from(bytes).buffer);
  const names = schema.slice(1).map(({ name }) => name);
  return { ...add, names, codec: row_groups[0].columns[0].meta_data.codec };
}

describe("void", () => {
  test("columns stay out of data files, and read as null", async () => {
    const table = await memoryTable({ schema: "id int, v void, s struct<a: int, b: void>" });
    await table.append([{ id: 1, s: { a: 2 } }]);
    expect((await firstFile(table)).names).toEqual(["id", "s", "a"]);
    expect(await rowsOf(table)).toEqual([{ id: 1, v: null, s: { a: 2, b: null } }]);
  });

  test.each([
    ["string", "x", "none"],
    ["struct<a: int>", { a: 1 }, "name"],
    ["array<int>", [1], "id"],
  ])("becomes %s without type widening", async (type, v, mode) => {
    const properties = { "delta.columnMapping.mode": mode };
    const table = await memoryTable({ schema: "id int, v void", properties });
    await table.append([{ id: 1 }]);
    await table.alter({ widenColumns: [`v ${type}`] });
    await table.append([{ id: 2, v }]);
    expect(await rowsOf(await table.reopen())).toEqual([
      { id: 1, v: null },
      { id: 2, v },
    ]);
    expect(JSON.stringify(await actionsOf(table.storage, 2))).not.toMatch(/typeChanges|Widening/);
  });

  test.each([
    "id int, v array<void>",
    "id int, v map<string, void>",
    "id int, v array<struct<a: int, b: void>>",
    "id int, v struct<a: void>",
    "v void",
  ])("rows cannot be written to %s", async (schema) => {
    const table = await memoryTable({ schema });
    await expect(table.append([{ v: null }])).rejects.toMatchObject({
      code: "UNSUPPORTED_FEATURE",
      details: { feature: "void" },
    });
    expect((await pathsIn(table.storage)).filter((path) => path.endsWith("parquet"))).toEqual([]);
  });

  test.each([
    { schema: "id int, v void not null" },
    { schema: "id int, v void", partitionBy: ["v"] },
  ])("%j is refused", (options) =>
    expect(memoryTable(options)).rejects.toMatchObject({ code: "INVALID_SCHEMA" }),
  );
});

test("a table with symlink manifests keeps its files until the property is unset", async () => {
  const key = "delta.compatibility.symlinkFormatManifest.enabled";
  const created = await memoryTable({ schema: "id int" });
  await created.append([{ id: 1 }]);
  await expect(created.alter({ properties: { [key]: "true" } })).rejects.toThrow("cannot be true");
  await editActions(created.storage, 0, "metaData", (old) => ({
    ...old,
    configuration: { [key]: "true" },
  }));
  const table = await created.reopen();
  const refused = { code: "UNSUPPORTED_FEATURE", details: { property: key } };
  await expect(table.append([{ id: 2 }])).rejects.toMatchObject(refused);
  await expect(table.delete({ where: "id = 1" })).rejects.toMatchObject(refused);
  await expect(table.restore({ version: 0 })).rejects.toMatchObject(refused);
  await table.alter({ properties: { [key]: null } });
  await table.append([{ id: 2 }]);
  expect(await idsOf(table)).toEqual([1, 2]);
});

test.each([
  ["none", "UNCOMPRESSED"],
  ["LZ4", "LZ4_RAW"],
  ["lz4_raw", "LZ4_RAW"],
])("the codec %s is written as %s", async (name, codec) => {
  const properties = {
    "delta.parquet.compression.codec": name,
    "delta.parquet.format.version": "2.12.0",
    "delta.checkpointInterval": "1",
  };
  const table = await memoryTable({ schema: "id int, s string", properties });
  await table.append([{ id: 1, s: null }]);
  expect((await firstFile(table)).codec).toBe(codec);
  expect(await rowsOf(await table.reopen())).toEqual([{ id: 1, s: null }]);
});

test("an unknown Parquet version is refused", async () => {
  const properties = { "delta.parquet.format.version": "3" };
  await expect(memoryTable({ schema: "id int", properties })).rejects.toThrow("2.12.0");
});

test("a file's folder, columns and bounds follow the properties", async () => {
  const table = await memoryTable({
    schema: "s string, p string",
    partitionBy: ["p"],
    properties: {
      "delta.randomizeFilePrefixes": "true",
      "delta.randomPrefixLength": "3",
      "delta.writePartitionColumnsToParquet": "true",
      "delta.dataSkippingStringPrefixLength": "2",
    },
  });
  const row = { s: "secret", p: "x" };
  await table.append([row]);
  const { path, names, stats } = await firstFile(table);
  expect(path).toMatch(/^[0-9a-f]{3}\/part-/);
  expect(names).toEqual(["s", "p"]);
  expect(JSON.parse(stats)).toMatchObject({ minValues: { s: "se" }, maxValues: { s: "sf" } });
  expect(await rowsOf(table, { where: "s = 'secret' and p = 'x'" })).toEqual([row]);
});

test.each(["iceberg", "hudi"])("UniForm for %s refuses what its readers would miss", async (to) => {
  const key = "delta.universalFormat.enabledFormats";
  const properties = { "delta.enableIcebergCompatV2": "true" };
  const created = await memoryTable({ schema: "id int", properties });
  await created.append([{ id: 1 }]);
  await created.alter({ properties: { owner: "a" } });
  await editActions(created.storage, 2, "metaData", (old) => ({
    ...old,
    configuration: { ...old.configuration, [key]: to },
  }));
  const table = await created.reopen();
  const before = await pathsIn(created.storage);
  for (const change of [
    () => table.append([{ id: 2 }]),
    () => table.delete({ where: "id = 1" }),
    () => table.optimize({ rewriteAll: true }),
    () => table.alter({ renameColumns: { id: "key" } }),
    () => table.restore({ version: 0 }),
  ]) {
    await expect(change()).rejects.toMatchObject({
      code: "UNSUPPORTED_FEATURE",
      details: { feature: "UniForm", property: key },
    });
  }
  expect(await pathsIn(created.storage)).toEqual(before);
  await table.alter({ properties: { [key]: null, "varve.publish.iceberg": "true" } });
  await table.append([{ id: 2 }]);
  expect(await idsOf(table)).toEqual([1, 2]);
});
