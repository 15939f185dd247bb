import { expect, test } from "@jest/globals";
import { failureOf } from "../support/tables.js";
import { ALL, drain, FORMATS, HOUR, idsOf, putFile, replacedTable } from "./support.js";

const putRecord = (table, path, record) =>
  putFile(table, `_varve/${path}.json`, JSON.stringify(record));
const TAG = "tags/%41%c3%a9-1";
const LEASE = "leases/pin-1";
const POSITION = "consumers/%52eader/0000000001-000000000000001";

test("records in format 1 are read", async () => {
  const table = await replacedTable(FORMATS[0][1], 5);
  const { tableId } = (await table.snapshot()).state;
  await putRecord(table, TAG, { formatVersion: 1, name: "Aé-1", version: 1, tableId });
  const pin = { name: "restore", version: 2, onwards: false };
  await putRecord(table, LEASE, { formatVersion: 1, expiresAt: Date.now() + HOUR, ...pin });
  await putRecord(table, POSITION, {
    format: 1,
    position: { format: 1, tableId, version: 4 },
    savedAt: 0,
  });

  const { held } = await table.vacuum(ALL);
  expect(held.map(({ name }) => name).sort()).toEqual(["Aé-1", "Reader", "restore"]);
  expect(await idsOf(table, { ref: "Aé-1" })).toEqual([1]);
  expect(await drain(table, "Reader")).toEqual(["delete 4", "insert 5"]);
});

test.each([TAG, LEASE, POSITION])("a damaged or newer %s stops vacuum", async (path) => {
  const table = await replacedTable({}, 2);
  for (const text of ["{", "null", "[]", '{"format":1,"formatVersion":1}']) {
    await putFile(table, `_varve/${path}.json`, text);
    expect((await failureOf(table.vacuum(ALL))).code).toBe("CORRUPT_FILE");
  }
  await putRecord(table, path, { format: 2, formatVersion: 2 });
  expect((await failureOf(table.vacuum(ALL))).message).toMatch(/format 2.*Upgrade/);
});
