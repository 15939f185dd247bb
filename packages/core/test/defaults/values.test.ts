import { afterEach, describe, expect, jest, test } from "@jest/globals";
import { expr } from "varve";
import { sql } from "varve/sql";
import { memoryTable } from "../support/tables.js";

afterEach(() => jest.restoreAllMocks());

describe("a Date for a date column", () => {
  const berlinMidnight = new Date("2026-01-31T00:00:00+01:00");

  test("is refused everywhere unless it is midnight UTC", async () => {
    const t = await memoryTable({ schema: "day date", rows: [{ day: new Date("2026-01-31") }] });
    const calls = [
      () => t.append([{ day: berlinMidnight }]),
      () => t.update({ set: { day: berlinMidnight } }),
      () => t.update({ set: { day: expr`${berlinMidnight}` } }),
      () => t.delete({ where: expr`day > ${berlinMidnight}` }),
      () => t.delete({ where: expr`day BETWEEN ${berlinMidnight} AND '2027-01-01'` }),
      () => t.scan({ where: expr`day IN ${[berlinMidnight]}` }).count(),
      () => sql("INSERT INTO t VALUES (?)", { tables: { t }, params: [berlinMidnight] }),
    ];
    for (const call of calls) await expect(call()).rejects.toThrow(/not midnight UTC/);
    expect(await t.scan({ where: expr`day = ${new Date("2026-01-31")}` }).toArray()).toEqual([
      { day: "2026-01-31" },
    ]);
  });
});

describe("a time without a zone", () => {
  const inZone = (minutesEast) =>
    jest.spyOn(Date.prototype, "getTimezoneOffset").mockReturnValue(-minutesEast);

  test("is refused outside UTC, with both ways to write it", async () => {
    const t = await memoryTable({ format: "iceberg", rows: [{ id: 1 }] });
    inZone(330);
    const time = "2999-06-01 12:00";
    const calls = [
      () => t.snapshot({ time }),
      () => t.restore({ time }),
      async () => t.changes({ fromTime: time }).toArray(),
      async () => t.changes({ fromVersion: 1, toTime: time }).toArray(),
      () => sql(`RESTORE t TIMESTAMP AS OF '${time}'`, { tables: { t } }),
    ];
    for (const call of calls) {
      await expect(call()).rejects.toThrow(/2999-06-01T12:00:00\+05:30 .* 2999-06-01T12:00:00Z/);
    }
    await expect(t.snapshot({ time: "2999-06-01" })).rejects.toThrow(/has no zone/);
    expect((await t.snapshot({ time: `${time}-03:00` })).version).toBe(1);
    inZone(0);
    expect((await t.snapshot({ time })).version).toBe(1);
  });
});

test("half of a surrogate pair in a literal does not match U+FFFD", async () => {
  const t = await memoryTable({ rows: [{ name: "a\ufffd" }, { name: "a😀" }] });
  for (const where of ["name = 'a\ud83d'", "name = 'a\\ud83d'", "name LIKE '%\\ude00'"]) {
    await expect(t.delete({ where })).rejects.toThrow(/half of a surrogate pair/);
  }
  await expect(sql("SELECT * FROM t WHERE name = 'a\ud83d'", { tables: { t } })).rejects.toThrow(
    /half of a surrogate pair/,
  );
  expect(await t.scan({ where: "name = 'a\\ud83d\\ude00'" }).count()).toBe(1);
});

test("a timestamp bound whose offset was cut to minutes neither hides nor drops a row", async () => {
  const source = await memoryTable({
    schema: "at timestamp",
    rows: [{ at: "1890-01-01T00:00:00Z" }],
  });
  // Berlin was 53 minutes and 28 seconds ahead, so this text is 28 seconds late.
  const path = `table/_delta_log/${"0".repeat(20)}.json`;
  const log = Buffer.from((await source.storage.get(path)).bytes)
    .toString()
    .replaceAll("1890-01-01T00:00:00.000Z", "1890-01-01T00:53:28.000+00:53")
    .replace(/.*"commitInfo".*\n/, "");
  expect(log).toContain("+00:53");
  await source.storage.put(path, Buffer.from(log));
  const table = await source.reopen();
  expect(await table.scan({ where: "at < '1890-01-01 00:00:10'" }).count()).toBe(1);
  expect((await table.delete({ where: "at > '1890-01-01 00:00:10'" })).committed).toBe(false);
});
