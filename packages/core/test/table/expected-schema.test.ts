import { describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { failureOf, temporaryFolder } from "../support/tables.js";

const SCHEMA = "id long not null, price decimal(9,2), items array<struct<sku: string, n: int>>";

describe.each(["delta", "iceberg"])("opening a %s table with a schema", (format) => {
  const url = temporaryFolder();
  const created = Table.create(url, { schema: SCHEMA, format });
  const open = async (schema) => (await created) && Table.open(url, { schema });

  test.each([SCHEMA, "price numeric(9, 2), id bigint", "items array<struct<n: int>>"])(
    "takes %s",
    async (schema) => expect((await open(schema)).format).toBe(format),
  );

  test.each([
    ["prize string, id int", "it has no column prize; id is long, not integer"],
    ["price decimal(9,3)", "price is decimal(9,2), not decimal(9,3)"],
    ["price decimal(9,2) not null", "price is nullable"],
    ["ID long", "ID is spelled id"],
    ["items array<struct<n: long>>", "items.element.n is integer, not long"],
    ["items array<struct<n: int> not null>", "items.element is nullable"],
  ])("refuses %s", async (schema, difference) => {
    expect(await failureOf(open(schema))).toMatchObject({
      code: "SCHEMA_MISMATCH",
      message: expect.stringContaining(difference),
    });
  });
});
