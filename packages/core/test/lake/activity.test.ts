import { expect, test } from "@jest/globals";
import { readActivity, timelineOf } from "../../src/lake/report/activity.js";
import { FLAVOURS, memoryTable } from "../support/tables.js";

const DAY = 86_400_000;
const NOW = Date.UTC(2026, 5, 30, 12);
const activityOf = (...commits) =>
  readActivity(
    commits.map(([age, growth]) => ({ timestamp: NOW - age, growth })),
    NOW,
  );

test("tables of different ages add up on one timeline", async () => {
  const young = await activityOf([1000, 5], [60_000, 5]);
  const old = await activityOf([2 * DAY, -30], [40 * DAY, 100], [200 * DAY, 1000]);
  const { periodMs, periods } = timelineOf([young, old], 1080, NOW);
  expect([periodMs, periods.length]).toEqual([DAY, 41]);
  const busy = periods.filter(({ commits }) => commits > 0);
  expect(busy.map(({ commits, bytes }) => [commits, bytes])).toEqual([
    [1, 1100],
    [1, 1070],
    [2, 1080],
  ]);
});

test("it tells from when a history that has partly expired is known", async () => {
  const from = async (version) =>
    (await readActivity([{ version, timestamp: NOW - DAY, growth: 1 }], NOW)).knownFrom;
  expect([await from(0), await from(50)]).toEqual([0, NOW - DAY]);
});

test.each([FLAVOURS[0], FLAVOURS[1], FLAVOURS[2]])(
  "the growth of each commit adds up to the size: %s",
  async (_, options) => {
    const table = await memoryTable({ rows: [{ id: 1 }, { id: 2 }], ...options });
    await table.append([{ id: 3 }]);
    await table.delete({ where: "id = 1" });
    await table.optimize();
    const { format } = table.context;
    let bytes = 0;
    for await (const { growth } of format.history(await format.latest())) bytes += growth;
    expect(bytes).toBe((await table.describe()).bytes);
  },
);
