import { describe, expect, test } from "@jest/globals";
import { schemaToString } from "varve";
import { failureOf, rowsOf } from "../support/tables.js";
import { editMetadata, icebergTable, idsOf, manifestsOf, metadataOf } from "./support.js";
import { pathsIn, withIds } from "./support.js";

describe("creating", () => {
  test("gives an empty V2 table at version 0, with numbered fields and a version hint", async () => {
    const table = await icebergTable({
      schema: "id long not null, place struct<city: string>, tags array<string>, ts timestamp",
      partitionBy: ["day(ts)", "bucket(id, 16)", "place.city"],
    });
    const snapshot = await (await table.reopen()).snapshot();
    expect(snapshot).toMatchObject({ version: 0, snapshotId: undefined });
    expect(snapshot.partitionBy).toEqual(["day(ts)", "bucket(16, id)", "place.city"]);
    expect(await metadataOf(table)).toMatchObject({
      "format-version": 2,
      "last-column-id": 6,
      "last-partition-id": 1002,
      "partition-specs": [
        {
          fields: [
            { name: "ts_day", transform: "day", "source-id": 4, "field-id": 1000 },
            { name: "id_bucket", transform: "bucket[16]", "source-id": 1 },
            { name: "place.city", transform: "identity", "source-id": 5 },
          ],
        },
      ],
    });
    const hint = await table.storage.get("table/metadata/version-hint.text");
    expect(Buffer.from(hint.bytes).toString()).toBe("1");
  });

  test("commits the first rows with the table", async () => {
    const table = await icebergTable({ rows: withIds(1, 2) });
    expect(await idsOf(await table.reopen())).toEqual([1, 2]);
    expect(await pathsIn(table, "metadata/v")).toHaveLength(2);
  });

  test.each([
    [{ constraints: { positive: "id > 0" } }, /CHECK constraints/],
    [{ schema: "id int, twice int generated always as (id * 2)" }, /generated value/],
    [{ schema: "id int default 1" }, /a default/],
    [{ schema: "id varchar(3)" }, /length limit/],
    [{ schema: "v variant" }, /variant/],
    [{ properties: { "delta.appendOnly": "true" } }, /Delta property/],
    [{ properties: { "format-version": "4" } }, /versions 1, 2, 3/],
    [{ properties: { "write.delete.mode": "cow" } }, /copy-on-write or merge-on-read/],
    [{ properties: { "varve.txn.app": "1" } }, /keeps the property/],
    [{ partitionBy: ["day(id)"] }, /day does not apply to int/],
    [{ partitionBy: ["bucket(0, id)"] }, /takes a number from 1/],
    [{ partitionBy: ["id", "ID"] }, /twice/],
    [{ partitionBy: ["week(id)"] }, /week is no transform/],
  ])("refuses %j", async (options, message) => {
    await expect(icebergTable(options)).rejects.toThrow(message);
  });
});

describe("schema evolution", () => {
  test("finds columns by id after renames, drops and widening, and makes no snapshot", async () => {
    const table = await icebergTable({ schema: "id int, a string, s struct<x: float, y: int>" });
    await table.append([{ id: 1, a: "old", s: { x: 0.5, y: 2 } }]);
    const result = await table.alter({
      dropColumns: ["a", "s.y"],
      renameColumns: { "s.x": "z" },
      addColumns: ["a string"],
      widenColumns: ["id long", "s.z double"],
    });
    expect(result).toMatchObject({ version: 1, committed: true });
    await table.append([{ id: 2n ** 40n, a: "new", s: { z: 0.1 } }]);
    expect(await rowsOf(await table.reopen())).toEqual([
      { id: 1n, s: { z: 0.5 }, a: null },
      { id: 2n ** 40n, s: { z: 0.1 }, a: "new" },
    ]);
  });

  test("prunes a promoted column by its four-byte bounds and partition values", async () => {
    const table = await icebergTable({ schema: "id int, p int", partitionBy: ["p"] });
    await table.append([-5, 7].map((id) => ({ id, p: id })));
    await table.alter({ widenColumns: ["id long", "p long"] });
    for (const where of ["id < 0", "p < 0"]) {
      expect(await table.files({ where })).toHaveLength(1);
      expect(await idsOf(table, { where })).toEqual([-5n]);
    }
    await table.delete({ where: "p = 7" });
    expect(await idsOf(await table.reopen())).toEqual([-5n]);
  });

  test("merges new columns in the commit of their rows", async () => {
    const table = await icebergTable();
    await table.append([{ id: 1, more: { deep: "x" } }], { mergeSchema: true });
    const first = await (await table.reopen()).snapshot({ version: 1 });
    expect(await rowsOf(first)).toEqual([{ id: 1, name: null, more: { deep: "x" } }]);
  });

  test.each([
    [{ widenColumns: "id double" }, /widens only/],
    [{ widenColumns: "price decimal(10,3)" }, /widens only/],
    [{ nullable: { id: false } }, /cannot be NOT NULL/],
    [{ dropColumns: "was" }, /is or was partitioned by it/],
    [{ addColumns: "ts_day int" }, /name of a partition field/],
    [{ addColumns: "m.key.b int" }, /keys cannot change/],
    [{ properties: { "format-version": "1" } }, /cannot go back/],
  ])("refuses %j and leaves the table as it was", async (alteration, message) => {
    const table = await icebergTable({
      schema: "id int, price decimal(5,2), ts timestamp, was int, m map<struct<a: int>, int>",
      partitionBy: ["was"],
    });
    await table.alter({ partitionBy: ["day(ts)"] });
    const before = await pathsIn(table);
    await expect(table.alter(alteration)).rejects.toThrow(message);
    expect(await pathsIn(table)).toEqual(before);
  });

  test("a column's metrics mode follows a rename, and goes with a drop", async () => {
    const key = (column) => `write.metadata.metrics.column.${column}`;
    const table = await icebergTable({
      schema: "id int, name string, home struct<city: string>",
      properties: { [key("name")]: "none", [key("home.city")]: "counts" },
    });
    await table.alter({ renameColumns: { home: "address" }, dropColumns: "name" });
    await table.append([{ id: 1, address: { city: "Oslo" } }]);
    const [{ file }] = (await manifestsOf(table)).data;
    expect(file.metrics().lower_bounds).toMatchObject([{ key: 1 }]);
    const keys = Object.keys((await metadataOf(table)).properties);
    expect(keys.filter((each) => each.startsWith(key("")))).toEqual([key("address.city")]);
  });

  test("keeps identifier fields, and members that it does not know", async () => {
    const table = await icebergTable({ schema: "id int not null, name string" });
    await editMetadata(table, (json) => {
      json.schemas[0]["identifier-field-ids"] = [1];
      json["x-vendor"] = { kept: 2n ** 62n };
    });
    await table.alter({ addColumns: "more int" });
    const json = await metadataOf(table);
    expect(json.schemas[1]["identifier-field-ids"]).toEqual([1]);
    expect(json["x-vendor"]).toEqual({ kept: 2n ** 62n });
    expect((await failureOf(table.alter({ dropColumns: "id" }))).message).toMatch(/identifies/);
  });
});

describe.each([1, 2])("partition evolution on V%i", (formatVersion) => {
  const schema = "id int, region string, ts timestamp";
  const row = (id) => ({ id, region: id % 2 ? "odd" : "even", ts: `2026-01-0${id}T00:00:00Z` });

  test("old files keep their spec, and are pruned and changed under it", async () => {
    const table = await icebergTable({ schema, formatVersion, partitionBy: ["region"] });
    await table.append([1, 2, 3].map(row));
    await table.alter({ partitionBy: ["day(ts)"] });
    await table.append([4, 5].map(row));
    expect((await table.files({ where: "id in (2, 5)" })).map((file) => file.partition)).toEqual(
      expect.arrayContaining([{ region: "even" }, { ts_day: "2026-01-05" }]),
    );
    await table.update({ set: { region: "none" }, where: "id = 1" });
    expect(await idsOf(await table.reopen(), { where: "region = 'odd'" })).toEqual([3, 5]);

    const { fields } = (await metadataOf(table))["partition-specs"][1];
    const voided = formatVersion === 1 ? [["void", 1000]] : [];
    expect(fields.map((f) => [f.transform, f["field-id"]])).toEqual([...voided, ["day", 1001]]);
  });

  test("a field that comes back has its old id, and a renamed source keeps its spec", async () => {
    const table = await icebergTable({ schema, formatVersion, partitionBy: ["region"] });
    await table.alter({ partitionBy: [] });
    await table.alter({ partitionBy: ["region"] });
    await table.alter({ renameColumns: { region: "sales area" } });
    expect((await table.snapshot()).partitionBy).toEqual(["`sales area`"]);
    expect(await metadataOf(table)).toMatchObject({
      "default-spec-id": 0,
      "last-partition-id": 1000,
    });
  });
});

test("an upgrade to V2 keeps history and versions, and allows position deletes", async () => {
  const table = await icebergTable({ formatVersion: 1 });
  await table.append(withIds(1, 2));
  await table.append(withIds(3, 4));
  const history = await table.history();
  expect(await metadataOf(table)).not.toHaveProperty("last-sequence-number");

  await table.alter({ properties: { "format-version": "2" } });
  expect(await table.history()).toEqual(history);
  expect((await metadataOf(table))["last-sequence-number"]).toBe(2);
  expect(await table.delete({ where: "id = 1" })).toMatchObject({
    version: 3,
    metrics: { filesMasked: 1 },
  });
  await table.upsert([{ id: 3, name: "new" }], { on: ["id"], equalityDeletes: true });
  const reopened = await table.reopen();
  expect(await idsOf(reopened)).toEqual([2, 3, 4]);
  expect(await idsOf(await reopened.snapshot({ version: 1 }))).toEqual([1, 2]);
  const latest = await reopened.snapshot();
  expect(latest.properties).not.toHaveProperty("format-version");
  expect(schemaToString(latest.schema)).toBe(schemaToString((await table.snapshot()).schema));
});
