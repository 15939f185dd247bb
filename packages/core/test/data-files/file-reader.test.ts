/** What a file format other than Parquet can rely on. */
import { afterEach, expect, jest, test } from "@jest/globals";
import { sql } from "varve/sql";
import { matchColumns } from "../../src/data-files/match-columns.js";
import { openParquet, PARQUET } from "../../src/parquet/parquet-file.js";
import { childFields } from "../../src/schema/data-types.js";
import { parseSchema } from "../../src/schema/type-text.js";
import { diskTable, FLAVOURS } from "../support/tables.js";

afterEach(() => void jest.restoreAllMocks());

/** A reader that has only the required members of the contract. */
async function openWithoutCapabilities(store, path, options) {
  const file = await openParquet(store, path, options);
  const { size, rowCount, fields, rowGroups } = file;
  return { path, size, rowCount, fields, rowGroups, project: file.project.bind(file) };
}

test.each(FLAVOURS)("%s needs no optional capability of a reader", async (_, options) => {
  const table = await diskTable({ ...options, schema: "id int" });
  for (const first of [0, 10_000, 20_000]) {
    await table.append(Array.from({ length: 10_000 }, (_, row) => ({ id: first + row })));
  }
  const open = jest.spyOn(PARQUET, "open").mockImplementation(openWithoutCapabilities);
  const total = async () =>
    (await sql("SELECT sum(id)::INT AS total FROM t", { tables: { t: table } })).toArray();

  await table.delete({ where: "id = 7" });
  expect(await total()).toEqual([{ total: 449_984_993 }]);
  expect((await table.optimize()).metrics).toMatchObject({ filesRemoved: 3, rowGroupsCopied: 0 });
  expect(await table.scan({ where: "id BETWEEN 6 AND 8" }).toArray()).toEqual([
    { id: 6 },
    { id: 8 },
  ]);
  expect(await table.verify({ deep: true })).toMatchObject({ ok: true, rowsChecked: 29_999 });
  expect(open).toHaveBeenCalled();
});

test("columns are matched on a bare tree of fields", () => {
  const tree = (field) => ({ field, children: childFields(field.type).map(tree) });
  const withIds = (ddl, ids) => parseSchema(ddl).map((field, at) => ({ ...field, id: ids[at] }));
  const stored = withIds("old int, s struct<a:float>, dropped int", [1, 2, 3]).map(tree);
  const wanted = withIds(
    "renamed long, s struct<a:double,b:int>, dropped int, part string",
    [1, 2, 4, 5],
  );
  const constants = [{ path: ["part"], value: "p", overrides: false }];

  expect(matchColumns(wanted, stored, { matchBy: "id", constants })).toMatchObject([
    { kind: "primitive", type: { kind: "long" }, stored: stored[0] },
    { kind: "nested", children: [{ kind: "primitive" }, { kind: "constant", value: null }] },
    { kind: "constant", value: null },
    { kind: "constant", value: "p" },
  ]);
});
