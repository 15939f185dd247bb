/** The report's layout: what is wrong and what to do first, then the charts, then every table. */
import { createHash } from "node:crypto";
import { sumOf } from "../../runtime/sum-of.js";
import { bytesText, countOf, countText, durationText, shortCount } from "../amounts.js";
import type { LakeError } from "../find-tables.js";
import { timelineOf, type Timeline } from "./activity.js";
import * as cards from "./cards.js";
import { sparkline } from "./charts.js";
import { Html, html, type Content } from "./html.js";
import type { Recommendation } from "./recommendations.js";
import { SCRIPT } from "./script.js";
import { STYLE } from "./style.js";
import type { ReportedTable } from "./table-facts.js";

const SHOWN_AT_FIRST = 5;

export interface PageFacts {
  readonly title: string;
  readonly location: string;
  /** Whether the report was asked for a table, and not for a lake that happens to hold one. */
  readonly isOneTable: boolean;
  readonly now: number;
  readonly tables: readonly ReportedTable[];
  readonly failures: readonly (LakeError & { name: string })[];
  readonly recommendations: readonly Recommendation[];
  readonly maintainCommand: string;
}

export function page(facts: PageFacts): string {
  const { title, location, isOneTable, now, tables, failures } = facts;
  const scriptHash = createHash("sha256").update(SCRIPT).digest("base64");
  const policy = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${scriptHash}'`;
  const timeline = timelineOf(
    tables.map(({ activity }) => activity),
    sumOf(tables, ({ summary }) => summary.bytes),
    now,
  );
  const body =
    tables.length > 0
      ? [
          totals(facts),
          failureList(facts),
          advice(facts),
          charts(facts, timeline),
          !isOneTable && tableList(facts, timeline),
        ]
      : [failureList(facts), failures.length === 0 && nothingFound()];
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <title>${title} · Varve report</title>
        <link rel="icon" href="data:," />
        ${new Html(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <header>
          <div>
            <p class="kind">Varve ${isOneTable ? "table" : "lake"} report</p>
            <h1><bdi>${title}</bdi></h1>
            <p class="where"><bdi>${location}</bdi> · ${minuteText(now)}</p>
          </div>
          <p class="verdicts">${verdicts(facts)}</p>
        </header>
        <main>${body}</main>
        <footer>
          Times are in UTC, and a KB is 1,024 bytes. Figures come from metadata and file listings:
          <code>varve verify</code> checks the files themselves.
        </footer>
        ${new Html(`<script>${SCRIPT}</script>`)}
      </body>
    </html>`.text;
}

const minuteText = (time: number) =>
  `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

function verdicts({ tables, failures, recommendations, isOneTable }: PageFacts): Content {
  const needy = new Set(recommendations.map(({ table }) => table)).size;
  const pill = (count: number, tone: string, text: string, alone: string) =>
    count > 0 &&
    html`<span class="pill ${tone}">${isOneTable ? alone : `${countText(count)} ${text}`}</span>`;
  return [
    pill(failures.length, "bad", "unreadable", "Unreadable"),
    pill(needy, "warn", needy === 1 ? "needs attention" : "need attention", "Needs attention"),
    pill(tables.length - needy, "good", "in good shape", "In good shape"),
  ];
}

function totals({ tables, isOneTable, now }: PageFacts): Html {
  const sum = (amount: (table: ReportedTable) => number) => sumOf(tables, amount);
  const tile = (label: string, value: string, note: string) =>
    html`<div>
      <dt>${label}</dt>
      <dd>${value}<small>${note}</small></dd>
    </div>`;
  const [bytes, files] = [sum(({ summary }) => summary.bytes), sum(({ summary }) => summary.files)];
  const uncounted = sum(({ summary }) => Number(summary.rows === null));
  const formats = [...new Set(tables.map(({ summary }) => summary.format))].sort();
  const mix = formats.map(
    (format) =>
      `${countText(sum(({ summary }) => Number(summary.format === format)))} ${capitalised(format)}`,
  );
  const latest = tables.reduce((time, { summary }) => Math.max(time, +summary.lastWrite), 0);
  const freeable = sum(({ freeableBytes }) => freeableBytes);
  const rows =
    uncounted === tables.length ? "–" : shortCount(sum(({ summary }) => summary.rows ?? 0));
  const rowNote = isOneTable ? "not recorded" : `without ${countOf(uncounted, "uncounted table")}`;
  return html`<dl class="totals">
    ${
      isOneTable
        ? tile("Version", countText(tables[0].summary.version), capitalised(formats[0]))
        : tile("Tables", countText(tables.length), mix.join(", "))
    }
    ${tile("Live data", bytesText(bytes), `last write ${ageText(latest, now)}`)}
    ${tile("Rows", rows, uncounted > 0 ? rowNote : "without deleted rows")}
    ${tile("Files", shortCount(files), `${bytesText(Math.round(bytes / (files || 1)))} on average`)}
    ${tile("Reclaimable", bytesText(freeable), "by a vacuum now")}
  </dl>`;
}

const capitalised = (word: string) => word[0].toUpperCase() + word.slice(1);

const ageText = (time: number, now: number) =>
  now - time < 60_000 ? "just now" : `${durationText(now - time)} ago`;

/** A list whose later items are folded away. */
function folded(items: readonly Html[]): Html {
  const rest = items.slice(SHOWN_AT_FIRST);
  return html`<ul class="rows">
      ${items.slice(0, SHOWN_AT_FIRST)}
    </ul>
    ${
      rest.length > 0 &&
      html`<details>
        <summary>Show ${countText(rest.length)} more</summary>
        <ul class="rows">
          ${rest}
        </ul>
      </details>`
    }`;
}

function failureList({ failures }: PageFacts): Content {
  const items = failures.map(
    ({ name, code, message }) =>
      html`<li>
        <p>
          <b><bdi>${name}</bdi></b> <span class="chip bad">${code}</span>
        </p>
        <p class="reason">${message}</p>
      </li>`,
  );
  return (
    items.length > 0 &&
    html`<section class="card failures">
      <h2>Could not be read</h2>
      <p class="lead">These are left out of every figure.</p>
      ${folded(items)}
    </section>`
  );
}

function commandBox(command: string): Html {
  return html`<div class="command"><code>${command}</code><button hidden>Copy</button></div>`;
}

function advice({ recommendations, maintainCommand }: PageFacts): Html {
  const items = recommendations.map(
    ({ table, action, reason, command }) =>
      html`<li>
        <div>
          <p>
            <b><bdi>${table}</bdi></b> <span class="chip">${action}</span>
          </p>
          <p class="reason">${reason}</p>
        </div>
        ${commandBox(command)}
      </li>`,
  );
  const steps = recommendations.filter(({ action }) => action !== "consumer").length;
  const lead =
    steps > 0
      ? `${countOf(steps, "maintenance step")} would pay. This command runs ${steps === 1 ? "it" : "them all, the greatest gain first"}.`
      : "No maintenance would pay at present.";
  return html`<section class="card advice">
    <div class="head">
      <div>
        <h2>What to do</h2>
        <p class="lead">${lead}</p>
      </div>
      ${steps > 0 && commandBox(maintainCommand)}
    </div>
    ${items.length > 0 && folded(items)}
  </section>`;
}

/** Cards with nothing to draw share a low row of their own. */
function charts({ tables }: PageFacts, timeline: Timeline): Content {
  const overTime = cards.timeCards(tables, timeline);
  const others = [
    cards.fileSizeCard(tables),
    ...(tables.length > 1 ? [cards.largestCard(tables)] : []),
    cards.skewCard(tables),
    cards.deletedCard(tables),
    cards.vacuumCard(tables),
    cards.consumerCard(tables),
  ];
  const drawn = [overTime, others].map((row) => row.filter(({ body }) => body));
  const blank = [...overTime, ...others].filter(({ body }) => !body);
  const section = ({ title, lead, body }: cards.Card) =>
    html`<section class="card">
      <h3>${title}</h3>
      <p class="lead">${lead}</p>
      ${body}
    </section>`;
  return [...drawn, blank].map(
    (row) => row.length > 0 && html`<div class="grid of-${row.length}">${row.map(section)}</div>`,
  );
}

const COLUMNS = [
  ["Table", ""],
  ["Format", "wide"],
  ["Rows", "number wide"],
  ["Size", "number"],
  ["Growth", "wide"],
  ["Files", "number wide"],
  ["Last write", "number wide"],
  ["Needs", ""],
];

function tableList({ tables, now }: PageFacts, timeline: Timeline): Html {
  const rows = tables
    .toSorted((a, b) => b.summary.bytes - a.summary.bytes)
    .map(({ name, summary: { format, rows, bytes, files, lastWrite, needs }, activity }) => {
      const sizes = timelineOf([activity], bytes, now, timeline).periods.map(
        (period) => period.bytes,
      );
      const cells: [Content, number?][] = [
        [html`<bdi>${name}</bdi>`],
        [capitalised(format)],
        [rows === null ? "–" : shortCount(rows), rows ?? -1],
        [bytesText(bytes), bytes],
        [sparkline(sizes), bytes - sizes[0]],
        [shortCount(files), files],
        [
          html`<time title="${minuteText(+lastWrite)}">${ageText(+lastWrite, now)}</time>`,
          +lastWrite,
        ],
        [needs.map((need) => html`<span class="chip">${need}</span> `), needs.length],
      ];
      return html`<tr>
        ${cells.map(
          ([content, key], index) =>
            html`<td class="${COLUMNS[index][1]}" data-key="${key}">${content}</td>`,
        )}
      </tr>`;
    });
  const headings = COLUMNS.map(
    ([name, style]) =>
      html`<th scope="col" class="${style}" aria-sort="${name === "Size" ? "descending" : "none"}">
        <button>${name}</button>
      </th>`,
  );
  return html`<section class="card">
    <div class="head">
      <div>
        <h2>Tables</h2>
        <p class="lead" id="shown" aria-live="polite">${countOf(tables.length, "table")}</p>
      </div>
      <input
        type="search"
        hidden
        placeholder="Filter by name, format or need"
        aria-label="Filter the tables"
      />
    </div>
    <div class="scroll" tabindex="0">
      <table>
        <thead>
          <tr>
            ${headings}
          </tr>
        </thead>
        <tbody>
          ${rows}
        </tbody>
      </table>
    </div>
  </section>`;
}

function nothingFound(): Html {
  return html`<section class="card nothing">
    <h2>No tables here</h2>
    <p class="lead">
      Varve found no Delta or Iceberg table. Check the location, or make a first table with
      <code>varve append</code> or <code>varve convert</code>.
    </p>
  </section>`;
}
