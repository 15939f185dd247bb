/**
 * Commits and growth over time. Each table's commits are counted in the shortest periods of which
 * few reach back to its oldest. Every period length divides the next, so the tables' counts add up
 * exactly in the periods of the lake. Sizes are worked out backwards from today's.
 */
import type { HistoryEntry } from "../../format/table-format.js";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const PERIODS = [SECOND, 5 * SECOND, MINUTE / 4, MINUTE, 5 * MINUTE, HOUR / 4, HOUR, 6 * HOUR, DAY];
const MOST_PERIODS = 90;
const FEWEST_PERIODS = 12;
const MOST_COMMITS = 5000;

interface Change {
  commits: number;
  growth: number;
}

export interface Activity {
  readonly periodMs: number;
  /** By the time at which each period starts. */
  readonly changes: ReadonlyMap<number, Change>;
  /** Commits before this time have expired, or were too many to read. It is 0 if none are missing. */
  readonly knownFrom: number;
}

export interface Timeline {
  readonly periodMs: number;
  /** Oldest first. `bytes` is the size at the period's end. */
  readonly periods: readonly { start: number; commits: number; bytes: number }[];
}

const startOf = (time: number, periodMs: number) => time - (time % periodMs);

export async function readActivity(
  history: AsyncIterable<HistoryEntry>,
  now: number,
): Promise<Activity> {
  const since = startOf(now, DAY) - (MOST_PERIODS - 1) * DAY;
  const commits: [number, Change][] = [];
  let knownFrom = 0;
  for await (const { version, timestamp, growth } of history) {
    // An Iceberg table's first snapshot is version 1.
    knownFrom = timestamp < since || version <= 1 ? 0 : timestamp;
    if (timestamp < since || commits.length === MOST_COMMITS) break;
    commits.push([Math.min(timestamp, now), { commits: 1, growth }]);
  }
  const span = now - Math.min(now, ...commits.map(([time]) => time));
  const periodMs = PERIODS.find((each) => span <= each * (MOST_PERIODS - 1)) ?? DAY;
  return { periodMs, changes: inPeriods(commits, periodMs), knownFrom };
}

/** `bytes` is the present size of the tables together. `within` lends its periods to one of its tables. */
export function timelineOf(
  activities: readonly Activity[],
  bytes: number,
  now: number,
  within?: Timeline,
): Timeline {
  const periodMs =
    within?.periodMs ??
    activities.reduce((longest, each) => Math.max(longest, each.periodMs), SECOND);
  const changes = inPeriods(
    activities.flatMap((activity) => [...activity.changes]),
    periodMs,
  );
  const last = startOf(now, periodMs);
  const first =
    within?.periods[0].start ?? Math.min(last - (FEWEST_PERIODS - 1) * periodMs, ...changes.keys());
  const periods = [];
  for (let start = last; start >= first; start -= periodMs) {
    const { commits = 0, growth = 0 } = changes.get(start) ?? {};
    periods.push({ start, commits, bytes: Math.max(0, bytes) });
    bytes -= growth;
  }
  return { periodMs, periods: periods.reverse() };
}

function inPeriods(changes: readonly [number, Change][], periodMs: number): Map<number, Change> {
  const sums = new Map<number, Change>();
  for (const [time, { commits, growth }] of changes) {
    const start = startOf(time, periodMs);
    const sum = sums.get(start) ?? { commits: 0, growth: 0 };
    sums.set(start, { commits: sum.commits + commits, growth: sum.growth + growth });
  }
  return sums;
}
