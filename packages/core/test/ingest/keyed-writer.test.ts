import { describe, expect, test } from "@jest/globals";
import { memoryTable, rowsOf } from "../support/tables.js";

describe.each(["delta", "iceberg"])("a keyed writer on %s", (format) => {
  const newTable = (rows?) =>
    memoryTable({ format, schema: "id int, a string not null, b int, seq long", rows });
  const row = (id, a, b = null, seq = null) => ({ id, a, b, seq });

  test.each([1, 3, 100])("applies changes as written, in commits of %d", async (maxRows) => {
    const table = await newTable([row(1, "old", 1), row(2, "old", 2), row(3, "old", 3)]);
    const writer = table.writer({ on: ["id"], deleteWhen: "gone", maxRows });
    const changes = [
      { id: 1, a: "new" },
      { id: 1, seq: 5 },
      { id: 2, gone: true },
      { id: 2, a: "again" },
      { id: 3, b: 9 },
      { id: 3, gone: true },
    ];
    for (const change of changes) await writer.write(change);
    await writer.close();
    expect(await rowsOf(table)).toEqual([row(1, "new", 1, 5n), row(2, "again")]);
  });

  test("replaces and deletes whole rows", async () => {
    const table = await newTable([1, 2, 3, 4].map((id) => row(id, "old")));
    await table.delete({ where: "id = 1" });
    const writer = table.writer({ on: ["id"], deleteWhen: "gone" });
    await writer.write([row(4, "new"), { id: 2, gone: true }, row(1, "back")]);
    await writer.close();
    expect(await rowsOf(table)).toEqual([row(1, "back"), row(3, "old"), row(4, "new")]);
  });

  test("orders by sequenceBy across commits, and skips the offsets that are stored", async () => {
    const table = await newTable();
    const options = { on: ["id"], sequenceBy: "seq", deleteWhen: "op = 'd'" };
    const txn = (version) => ({ txn: { appId: "topic", version } });
    const first = table.writer(options);
    await first.write([{ op: "d", id: 1, seq: 5 }, row(2, "kept", 0, 1)], txn(1));
    await first.close();
    const second = table.writer(options);
    await second.write(row(2, "replayed", 0, 9), txn(1));
    await second.write([row(1, "late", 0, 4), row(3, "new", 0, 1)], txn(2));
    await second.close();
    expect(await rowsOf(table)).toEqual([row(2, "kept", 0, 1n), row(3, "new", 0, 1n)]);
    expect(await table.txnVersion("topic")).toBe(2n);
  });

  test("hands each invalid change to onInvalidRow", async () => {
    const table = await newTable([row(1, "old"), row(2, "old")]);
    const invalid = [];
    const onInvalidRow = (_, error) => invalid.push(error.details.row);
    const writer = table.writer({ on: ["id"], deleteWhen: "gone", onInvalidRow });
    await writer.write([{ id: 1, b: 1 }, row(null, "no key"), row(3, null), { id: 2, gone: true }]);
    await writer.write([{ id: 4, b: 4 }, row(5, "fine"), row(6, "text", "six")]);
    await writer.close();
    expect(invalid.length).toBe(4);
    expect(await rowsOf(table)).toEqual([row(1, "old", 1), row(5, "fine")]);
  });

  test.each([1, 100])("refuses only ties that differ, in commits of %d", async (maxRows) => {
    const table = await newTable();
    const refused = [];
    const onInvalidRow = (_, { details }) => refused.push([details.row, details.column]);
    const writer = table.writer({ on: ["id"], sequenceBy: "seq", maxRows, onInvalidRow });
    const changes = [
      ...[row(1, "same", 1, 5), row(1, "same", 1, 5)],
      ...[row(2, "first", 1, 5), row(2, "second", 1, 5)],
      ...[row(3, "newest", 1, 6), row(3, "old", 1, 5), row(3, "other", 1, 5)],
      ...[row(4, "first", 1, 5), { id: 4, b: 2, seq: 6 }, row(4, "second", 9, 5)],
    ];
    for (const change of changes) await writer.write(change);
    await writer.close();
    expect(refused).toEqual([3, 9].map((index) => [index, "a"]));
    expect(await rowsOf(table)).toEqual([
      ...[row(1, "same", 1, 5n), row(2, "first", 1, 5n)],
      ...[row(3, "newest", 1, 6n), row(4, "first", 2, 6n)],
    ]);
  });

  test("needs a key for sequenceBy and deleteWhen", async () => {
    const table = await newTable();
    expect(() => table.writer({ sequenceBy: "seq" })).toThrow("on must give the key columns");
  });
});
