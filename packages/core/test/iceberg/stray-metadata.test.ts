import { expect, test } from "@jest/globals";
import { failureOf } from "../support/tables.js";
import { editMetadata, icebergTable, idsOf, withIds } from "./support.js";

const STRAY = "v99999999.metadata.json";
const HINT = "table/metadata/version-hint.text";

test.each([
  ["a copy of an old version", () => undefined],
  ["a file with no log", (json) => delete json["metadata-log"]],
  [
    "another table's file",
    (json) => {
      json["table-uuid"] = crypto.randomUUID();
      json["metadata-log"] = [
        { "timestamp-ms": 1, "metadata-file": "/metadata/v99999998.metadata.json" },
      ];
    },
  ],
])("%s under a high number is refused by name, and costs no row", async (_, edit) => {
  const table = await icebergTable({ rows: withIds(1) });
  await editMetadata(table, edit, STRAY);
  await table.append(withIds(2));
  const refusal = { code: "CORRUPT_LOG", details: { path: `metadata/${STRAY}` } };
  expect(await failureOf((await table.reopen()).append(withIds(3)))).toMatchObject(refusal);
  await table.storage.delete([HINT]);
  expect(await failureOf(table.reopen())).toMatchObject(refusal);

  await table.storage.delete([`table/metadata/${STRAY}`]);
  expect(await idsOf(await table.reopen())).toEqual([1, 2]);
});

test("the true head is found beyond a gap that another engine's clean-up left", async () => {
  const table = await icebergTable();
  for (const id of [1, 2, 3]) await table.append(withIds(id));
  await table.storage.delete([HINT, ...[2, 3].map((at) => `table/metadata/v${at}.metadata.json`)]);
  await (await table.reopen()).append(withIds(4));
  expect(await idsOf(await table.reopen())).toEqual([1, 2, 3, 4]);
});
