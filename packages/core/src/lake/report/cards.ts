/** The report's charts, each in a card that says what to read from it. */
import { sumOf } from "../../runtime/sum-of.js";
import { lagReason } from "../../table/advice.js";
import { bytesText, countOf, durationText, percentText, shortCount } from "../amounts.js";
import type { Timeline } from "./activity.js";
import { areaChart, barList, columnChart, type Bar } from "./charts.js";
import { html, type Content } from "./html.js";
import type { ReportedTable } from "./table-facts.js";

type Tables = readonly ReportedTable[];

const MOST_BARS = 7;
const SMALL_FILE_BYTES = 8 * 2 ** 20;
const SKEWED = 10;
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const DATE = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

export interface Card {
  readonly title: string;
  readonly lead: string;
  /** Absent if there is nothing to draw. */
  readonly body?: Content;
}

const card = (title: string, lead: string, body?: Content): Card => ({ title, lead, body });

/** The largest bars, and how many were left out. */
function ranked(bars: readonly Bar[], most?: number): Content {
  const shown = bars.toSorted((a, b) => b.value - a.value).slice(0, MOST_BARS);
  return someOf(shown, bars.length, most);
}

function someOf(shown: readonly Bar[], count: number, most?: number): Content {
  const rest = count - shown.length;
  const more = rest > 0 && html`<p class="rest">and ${shortCount(rest)} more</p>`;
  return count > 0 && [barList(shown, most), more];
}

export function timeCards(tables: Tables, timeline: Timeline): Card[] {
  const activities = tables.map(({ activity }) => activity);
  const { periods, periodMs } = timeline;
  const commits = sumOf(periods, (period) => period.commits);
  if (commits === 0) {
    const lead = "Nothing was committed in the last 90 days.";
    return [card("Growth", lead), card("Commits", lead)];
  }
  const span = durationText(periods.length * periodMs);
  const growth = sumOf(activities, ({ changes }) => sumOf(changes.values(), (each) => each.growth));
  const cut = activities.filter(({ knownFrom }) => knownFrom > periods[0].start + periodMs).length;
  const ticks = [0, periods.length >> 1, periods.length - 1].map((index) =>
    timeText(periods[index].start, timeline),
  );
  const at = (start: number) => `${timeText(start, timeline)} UTC`;
  const grew = `Live data ${growth < 0 ? "shrank" : "grew"} by ${bytesText(Math.abs(growth))} in ${span}.`;
  const each = durationText(periodMs).replace(/^1 /, "");
  const committed = `${countOf(commits, "commit")} in ${span}, a bar for each ${each}.`;
  const cutNote =
    cut > 0 &&
    html`<p class="rest">
      Earlier commits of ${countOf(cut, "table")} are not counted: they have expired, or are too
      many.
    </p>`;
  const sizes = periods.map(({ start, bytes }) => ({
    value: bytes,
    title: `${at(start)}: ${bytesText(bytes)}`,
  }));
  const before = Math.max(0, periods.at(-1)!.bytes - growth);
  const initial = { value: before, title: `Before ${at(periods[0].start)}: ${bytesText(before)}` };
  const counts = periods.map(({ start, commits }) => ({
    value: commits,
    title: `${at(start)}: ${countOf(commits, "commit")}`,
  }));
  return [
    card("Growth", grew, [
      areaChart([initial, ...sizes], { summary: grew, ticks, format: bytesText, base: 1024 }),
      cutNote,
    ]),
    card("Commits", committed, [
      columnChart(counts, { summary: committed, ticks, format: shortCount }),
      cutNote,
    ]),
  ];
}

function timeText(time: number, { periodMs }: Timeline): string {
  if (periodMs === DAY) return DATE.format(time);
  const clock = new Date(time).toISOString().slice(11, periodMs < MINUTE ? 19 : 16);
  return periodMs < HOUR ? clock : `${DATE.format(time)} ${clock}`;
}

export function fileSizeCard(tables: Tables): Card {
  const total = sumOf(tables, ({ summary }) => summary.files);
  if (total === 0) return card("File sizes", "There are no data files yet.");
  const bounds = tables[0].fileSizes.map(({ below }) => below);
  const bars = bounds.map((below, index): Bar => {
    const files = sumOf(tables, ({ fileSizes }) => fileSizes[index].files);
    const bytes = sumOf(tables, ({ fileSizes }) => fileSizes[index].bytes);
    const from = bytesText(bounds[index - 1] ?? 0);
    const range =
      index === 0 ? `Under ${bytesText(below!)}` : `${from} to ${bytesText(below ?? 0)}`;
    return {
      label: below === null ? `${from} and over` : range,
      note: files > 0 ? `${bytesText(bytes)} in all` : undefined,
      value: files,
      text: shortCount(files),
      tone: (below ?? Infinity) <= SMALL_FILE_BYTES ? "warn" : undefined,
    };
  });
  const small = sumOf(bars, ({ value, tone }) => (tone ? value : 0));
  const lead = `${percentText(small / total)} of ${countOf(total, "file")} are under ${bytesText(SMALL_FILE_BYTES)}.`;
  return card("File sizes", lead, barList(bars));
}

export function largestCard(tables: Tables): Card {
  const bars = tables.map(({ name, summary: { bytes } }) => ({
    label: name,
    value: bytes,
    text: bytesText(bytes),
  }));
  return card("Largest tables", "By the size of their live data files.", ranked(bars));
}

export function skewCard(tables: Tables): Card {
  const title = "Partition skew";
  const skews = tables.flatMap(({ name, skew }) =>
    skew ? [{ name, ...skew, ratio: skew.largest[0].bytes / (skew.medianBytes || 1) }] : [],
  );
  if (skews.length === 0) return card(title, "There are no partitions to compare.");
  const times = (ratio: number) =>
    `${ratio < 10 ? ratio.toFixed(1) : shortCount(Math.round(ratio))}×`;
  if (tables.length === 1) {
    const [{ partitions, medianBytes, largest, ratio }] = skews;
    const bars = largest.slice(0, MOST_BARS).map(({ label, bytes, files }): Bar => ({
      label,
      note: countOf(files, "file"),
      value: bytes,
      text: bytesText(bytes),
      tone: bytes >= SKEWED * medianBytes ? "warn" : undefined,
    }));
    const lead = `The largest of ${countOf(partitions, "partition")} is ${times(ratio)} the median, ${bytesText(medianBytes)}.`;
    return card(title, lead, barList(bars));
  }
  const bars = skews.map(({ name, largest, ratio }): Bar => ({
    label: name,
    note: largest[0].label,
    value: ratio,
    text: times(ratio),
    tone: ratio >= SKEWED ? "warn" : undefined,
  }));
  const most = bars.reduce((high, { value }) => Math.max(high, value), SKEWED);
  return card(title, "Each table's largest partition, against its median.", ranked(bars, most));
}

export function deletedCard(tables: Tables): Card {
  const bars = tables
    .filter(({ filesWithDeletes }) => filesWithDeletes > 0)
    .map(({ name, deletedRows, deletedShare, filesWithDeletes, summary }): Bar => ({
      label: name,
      note:
        deletedRows === null
          ? `deletes apply to ${countOf(filesWithDeletes, "file")}`
          : countOf(deletedRows, "row"),
      value: deletedShare ?? 0,
      text: deletedShare === null ? "not recorded" : percentText(deletedShare),
      tone:
        summary.needs.includes("fold-deletes") || (deletedShare ?? 0) > 0.1 ? "warn" : undefined,
    }));
  const lead =
    bars.length === 0
      ? "No live file holds deleted rows."
      : "The share of stored rows that every read has to skip.";
  return card("Deleted rows", lead, ranked(bars, 1));
}

export function vacuumCard(tables: Tables): Card {
  const free = tables
    .filter(({ freeableBytes }) => freeableBytes > 0)
    .map(({ name, freeableBytes: value }) => ({
      label: name,
      note: "can go",
      value,
      text: bytesText(value),
    }));
  const held = tables.flatMap((table) =>
    table.held.map(({ kind, name, bytes }): Bar => ({
      label: table.name,
      note: `held by ${kind} ${name}`,
      value: bytes,
      text: bytesText(bytes),
      tone: "held",
    })),
  );
  const bytes = sumOf(free, ({ value }) => value);
  const lead = [
    bytes > 0 ? `Vacuum would free ${bytesText(bytes)}.` : "Vacuum would free nothing.",
    held.length > 0 ? `Files past retention are kept for ${countOf(held.length, "holder")}.` : "",
  ];
  // Holders are few and easily forgotten, so the largest are shown whatever else there is.
  const byValue = (a: Bar, b: Bar) => b.value - a.value;
  const holders = held.sort(byValue).slice(0, Math.max(3, MOST_BARS - free.length));
  const shown = [...free.sort(byValue).slice(0, MOST_BARS - holders.length), ...holders];
  return card("Vacuum", lead.join(" "), someOf(shown, free.length + held.length));
}

export function consumerCard(tables: Tables): Card {
  const consumers = tables.flatMap((table) => table.consumers.map((each) => ({ table, ...each })));
  if (consumers.length === 0) return card("Consumer lag", "There are no change feed consumers.");
  const longest = consumers.reduce((most, { lagMs }) => Math.max(most, lagMs ?? 0), DAY);
  const bars = consumers.map((consumer): Bar => {
    const { table, name: label, lagMs, lagVersions, problem } = consumer;
    if (problem) return { label, note: table.name, value: longest, text: "stuck", tone: "bad" };
    if (lagVersions === 0) return { label, note: table.name, value: 0, text: "up to date" };
    return {
      label,
      note: `${table.name}, ${countOf(lagVersions, "version")}`,
      value: lagMs ?? 0,
      text: durationText(lagMs ?? 0),
      tone: lagReason(consumer) ? "warn" : undefined,
    };
  });
  const behind = consumers.filter(({ lagVersions, problem }) => lagVersions > 0 || problem).length;
  const lead = `${behind} of ${countOf(consumers.length, "consumer")} behind, by the oldest unread commit.`;
  return card("Consumer lag", lead, ranked(bars, longest));
}
