import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { fromFiles, Table } from "varve";
import { diskTable, temporaryFolder } from "../support/tables.js";

test.each([
  ["delta", "day=1"],
  ["delta", "day=1/*.parquet"],
  ["delta", "*/*.parquet"],
  ["iceberg", "data"],
  ["iceberg", "data/day=1"],
])(
  "the files of a %s table are not loaded through %s, as some are removed",
  async (format, part) => {
    const table = await diskTable({ schema: "id int, day int", partitionBy: ["day"], format });
    for (const id of [1, 2]) await table.overwrite([{ id, day: 1 }]);
    const loading = Table.appendTo(join(temporaryFolder(), "t"), fromFiles(join(table.path, part)));
    await expect(loading).rejects.toThrow("belongs to a table's log");
  },
);
