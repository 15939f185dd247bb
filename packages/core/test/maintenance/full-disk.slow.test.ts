import { createHash } from "node:crypto";
import { describe, expect, test } from "@jest/globals";
import { fileError } from "../../../storage/src/local/file-errors.js";
import { failureOf } from "../support/tables.js";
import { ALL, drain, FORMATS, idsOf, NOW, pathsOf, replacedTable, rows } from "./support.js";

/** Versions 1 to 6 each replace the table's one row, which takes about 20 kB. */
async function bulkyTable(format) {
  const table = await replacedTable(format, 0);
  const name = createHash("shake256", { outputLength: 20_000 }).digest("base64");
  for (let id = 1; id <= 6; id++) await table.overwrite([{ id, name }]);
  return table;
}

async function bytesIn({ storage }) {
  let bytes = 0;
  for await (const { size } of storage.inner.list("")) bytes += size;
  return bytes;
}

/** Leaves `free` bytes on the table's disk. A write that does not fit fails as it does on a real one. */
async function fillDisk(table, free = 0) {
  const capacity = (await bytesIn(table)) + free;
  async function refuse({ path, bytes }) {
    if ((await bytesIn(table)) + bytes.length <= capacity) return;
    throw fileError(Object.assign(new Error("no space left"), { code: "ENOSPC" }), "write", path);
  }
  table.storage.before(({ bytes }) => bytes !== undefined, refuse, { times: Infinity });
}

describe.each(FORMATS)("vacuum on a full disk, on %s", (_, format) => {
  test.each([0, 200])("deletes as much as ever with %d bytes free", async (free) => {
    const table = await bulkyTable(format);
    const planned = await table.vacuum({ ...ALL, dryRun: true });
    await fillDisk(table, free);
    const before = await bytesIn(table);
    const { filesDeleted, bytesDeleted } = await table.vacuum(ALL);
    expect([filesDeleted, bytesDeleted]).toEqual([planned.filesDeleted, planned.bytesDeleted]);
    expect(await bytesIn(table)).toBeLessThan(before / 2);
    await table.append(rows(7));
    expect(await idsOf(await table.reopen())).toEqual([6, 7]);
    expect((await table.verify({ deep: true })).faults).toEqual([]);
  });

  test("keeps what tags and consumers hold", async () => {
    const table = await bulkyTable(format);
    await table.createTag("first", { version: 1 });
    await drain(table, "reader");
    await table.overwrite(rows(7));
    await fillDisk(table);
    expect((await table.vacuum(ALL)).filesDeleted).toBeGreaterThan(0);
    expect(await idsOf(table, { ref: "first" })).toEqual([1]);
    expect(await drain(table, "reader")).toEqual(["delete 6", "insert 7"]);
  });

  test("keeps a version that is tagged while it lists without a floor", async () => {
    const table = await bulkyTable(format);
    const other = await table.reopen({ storage: table.storage.inner });
    await fillDisk(table);
    const isListing = ({ method, path }) => method === "list" && path === "table/";
    table.storage.before(isListing, () => other.createTag("late", { version: 1 }));
    await table.vacuum(ALL);
    expect(await idsOf(table, { ref: "late" })).toEqual([1]);
  });

  test("frees the old log of a table that was only appended to", async () => {
    const table = await replacedTable(format, 0);
    const ids = Array.from({ length: 6 }, (_, id) => id);
    const userMetadata = "x".repeat(10_000);
    for (const id of ids.slice(0, -1)) await table.append(rows(id), { userMetadata });
    if (!format.format) await table.checkpoint();
    await table.append(rows(5));
    await fillDisk(table);
    expect((await table.vacuum(ALL)).logFilesDeleted).toBeGreaterThan(3);
    expect(await idsOf(await table.reopen())).toEqual(ids);
  });

  test("fails, and deletes nothing, if nothing is due to go", async () => {
    const table = await replacedTable(format, 1);
    const paths = await pathsOf(table);
    await fillDisk(table);
    const { message, details } = await failureOf(table.vacuum(NOW));
    expect(message).toContain("Free some space");
    expect(details.completed.filesDeleted).toBe(0);
    expect(await pathsOf(table)).toEqual(paths);
  });
});
