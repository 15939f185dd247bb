import { expect, test } from "@jest/globals";
import { memoryTable } from "../support/tables.js";

const pathOf = (version, suffix) =>
  `table/_delta_log/${String(version).padStart(20, "0")}.${suffix}`;
const textOf = async ({ storage }, path) => Buffer.from((await storage.get(path)).bytes).toString();
const checksumOf = async (table, version) =>
  JSON.parse(await textOf(table, pathOf(version, "crc")));
const rows = (...ids) => ids.map((id) => ({ id }));

test("every version gets a checksum of its live files, whichever handle wrote the one before", async () => {
  const properties = {
    "delta.enableDeletionVectors": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointInterval": "3",
  };
  const table = await memoryTable({ schema: "id int", properties, rows: rows(1, 2, 3) });
  const steps = [
    (each) => each.append(rows(4)),
    (each) => each.delete({ where: "id = 1" }),
    (each) => each.append(rows(5)),
    (each) => each.alter({ properties: { "delta.enableRowTracking": "true" } }),
    (each) => each.optimize(),
    (each) => each.append(rows(6)),
    (each) => each.restore({ version: 2 }),
    (each) => each.overwrite(rows(7)),
  ];
  for (const [at, step] of steps.entries()) {
    const { version } = await step(at % 3 === 0 ? table : await table.reopen());
    const { files, bytes, timestamp, tableId } = await table.describe();
    expect(await checksumOf(table, version)).toMatchObject({
      numFiles: files,
      tableSizeBytes: bytes,
      numMetadata: 1,
      numProtocol: 1,
      inCommitTimestampOpt: timestamp.getTime(),
      metadata: { id: tableId },
      protocol: { minWriterVersion: 7 },
    });
  }
  expect((await table.verify({ deep: true })).faults).toEqual([]);
});

test("a checksum that another commit left behind is not built on", async () => {
  const table = await memoryTable({
    schema: "id int",
    properties: { "delta.checkpointInterval": "3" },
  });
  for (let id = 1; id <= 4; id++) await table.append(rows(id));
  const stale = { ...(await checksumOf(table, 4)), txnId: "another", numFiles: 9 };
  await table.storage.put(pathOf(4, "crc"), Buffer.from(JSON.stringify(stale)));
  const other = await table.reopen();
  await other.append(rows(5));
  expect(await table.storage.head(pathOf(5, "crc"))).toBeUndefined();
  await other.append(rows(6));
  expect((await checksumOf(table, 6)).numFiles).toBe(6);
});

test.each([
  [
    "a commit that lost a file",
    "json",
    (text) => text.replace(/\{"add".*\n/, "").replace("varveChecksum", "other"),
    /records 2 files/,
  ],
  [
    "a changed protocol",
    "crc",
    (text) => text.replace('"minReaderVersion":1', '"minReaderVersion":2'),
    /another protocol/,
  ],
  ["a torn checksum", "crc", (text) => text.slice(0, 20), /no version checksum/],
])("verify finds %s", async (_, suffix, damage, message) => {
  const table = await memoryTable({ schema: "id int", rows: rows(1) });
  await table.append(rows(2));
  const path = pathOf(1, suffix);
  await table.storage.put(path, Buffer.from(damage(await textOf(table, path))));
  const { faults } = await (await table.reopen()).verify();
  expect(faults).toMatchObject([
    { path: pathOf(1, "crc").slice("table/".length), message: expect.stringMatching(message) },
  ]);
});

test("a table can do without them", async () => {
  const table = await memoryTable({
    schema: "id int",
    properties: { "varve.versionChecksums": "false" },
  });
  expect(await table.storage.head(pathOf(0, "crc"))).toBeUndefined();
});
