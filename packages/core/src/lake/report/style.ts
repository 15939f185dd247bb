export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f4f0; --card: #fff; --ink: #1c2427; --muted: #5d686d; --line: #e3e2dc; --well: #f1f0eb;
  --main: #17808a; --good: #1d6f42; --warn: #8a5600; --warn-fill: #e0a030; --bad: #b3261e; --held: #8268c4;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #111618; --card: #1a2124; --ink: #e7ecec; --muted: #9aa7ab; --line: #2b3539; --well: #232c30;
    --main: #4bb8c2; --good: #6fd09a; --warn: #edbb63; --warn-fill: #d9a03c; --bad: #f58f87; --held: #a893e6;
  }
}
* { box-sizing: border-box; margin: 0; min-width: 0; }
[hidden] { display: none !important; }
body {
  max-width: 1240px; margin: auto; padding: 36px 28px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, -apple-system, "Segoe UI", sans-serif; overflow-wrap: anywhere;
  print-color-adjust: exact;
}
ul { list-style: none; padding: 0; }
b, h1, h2, h3 { font-weight: 600; }
h1 { font-size: 30px; line-height: 1.2; letter-spacing: -0.02em; margin: 2px 0 4px; }
h2 { font-size: 17px; }
h3 { font-size: 15px; }
small { font-size: 12px; color: var(--muted); font-weight: 400; }
code { font: 12px/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
button, input { font: inherit; color: inherit; }
button { cursor: pointer; background: none; border: 0; padding: 0; }
:focus-visible { outline: 2px solid var(--main); outline-offset: 1px; }
header { display: flex; flex-wrap: wrap; gap: 14px 24px; align-items: end; justify-content: space-between; margin-bottom: 22px; }
main { display: grid; gap: 16px; }
footer { margin-top: 20px; font-size: 12px; }
footer, .where, .lead, .reason, .rest, dt { color: var(--muted); }
.kind { color: var(--main); font-size: 12px; font-weight: 600; letter-spacing: 0.07em; text-transform: uppercase; }
.verdicts { display: flex; flex-wrap: wrap; gap: 8px; }
.pill, .chip {
  --tone: var(--warn); color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent);
  border-radius: 99px; font-weight: 500; white-space: nowrap; display: inline-block;
}
.pill { padding: 5px 13px; }
.chip { padding: 1px 8px; font-size: 12px; }
.good { --tone: var(--good); }
.bad { --tone: var(--bad); }
.card, .totals > div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 18px 20px; }
.totals { display: grid; grid-template-columns: repeat(5, 1fr); gap: 16px; }
dt { font-size: 13px; }
dd { font-size: 26px; font-weight: 600; letter-spacing: -0.02em; }
dd small { display: block; letter-spacing: 0; }
.lead { font-size: 13px; margin-top: 2px; }
.rest { font-size: 12px; margin-top: 10px; }
.failures { border-color: color-mix(in srgb, var(--bad) 45%, var(--line)); }
.nothing { padding: 64px 24px; text-align: center; }
.nothing .lead { max-width: 46ch; margin: 8px auto 0; font-size: 14px; }
.head, .advice li { display: grid; grid-template-columns: 1fr 1fr; gap: 8px 24px; align-items: center; }
.card > .rows { margin-top: 14px; }
.rows li { padding: 10px 0; border-top: 1px solid var(--line); }
.card > .rows:last-child li:last-child { padding-bottom: 0; }
.rows b { margin-right: 4px; }
.reason { font-size: 13px; text-wrap: pretty; }
summary { cursor: pointer; color: var(--main); font-weight: 500; padding-top: 10px; border-top: 1px solid var(--line); }
[open] > summary { padding-bottom: 10px; }
.command { display: flex; gap: 12px; align-items: baseline; background: var(--well); border-radius: 7px; padding: 7px 12px; }
.command code { flex: 1; white-space: pre-wrap; user-select: all; }
.command button { flex: none; color: var(--main); font-size: 12px; font-weight: 600; }
.head .command { background: color-mix(in srgb, var(--main) 13%, transparent); }
.grid { display: flex; flex-wrap: wrap; gap: 16px; }
.grid > * { flex: 1 1 max(30%, 300px); }
.of-4 > * { flex-basis: max(40%, 300px); }
.bars { display: grid; gap: 9px; margin-top: 14px; font-size: 13px; }
.bars li { display: grid; grid-template-columns: 1fr auto; gap: 3px 12px; }
.label { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
.label small { margin-left: 3px; }
.value, .number, .x, .y { font-variant-numeric: tabular-nums; white-space: nowrap; }
.track { grid-column: 1 / -1; height: 6px; border-radius: 3px; background: var(--well); }
.track i { display: block; height: 100%; min-width: 3px; border-radius: 3px; background: var(--main); }
.track .warn { background: var(--warn-fill); }
.track .bad { background: var(--bad); }
.track .held { background: var(--held); }
.chart { display: grid; grid-template: 150px auto / auto 1fr; gap: 6px 10px; margin-top: 22px; font-size: 11px; color: var(--muted); }
.x, .y { display: flex; justify-content: space-between; }
.y { flex-direction: column; text-align: right; margin: -8px 0; }
.x { grid-column: 2; }
.plot {
  position: relative; display: flex; border-block: 1px solid var(--line);
  background: linear-gradient(var(--line), var(--line)) center / 100% 1px no-repeat;
}
.plot span { position: relative; flex: 1; display: flex; align-items: end; justify-content: center; }
.plot span:hover { background: color-mix(in srgb, var(--main) 12%, transparent); }
.plot i { width: 72%; min-height: 2px; background: var(--main); border-radius: 2px 2px 0 0; }
.plot svg { position: absolute; width: 100%; height: 100%; }
svg { overflow: visible; }
polygon { fill: var(--main); opacity: 0.14; }
polyline { fill: none; stroke: var(--main); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.spark { display: block; width: 84px; height: 16px; }
.spark polyline { stroke-width: 1.5; }
input { justify-self: end; width: 100%; max-width: 300px; padding: 7px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--well); }
.scroll { max-height: 640px; overflow: auto; margin-top: 10px; }
table { width: 100%; border-spacing: 0; font-size: 13px; }
th, td { padding: 8px 12px; text-align: left; border-bottom: 1px solid var(--line); }
th, td.wide { white-space: nowrap; }
tbody tr:last-child td { border-bottom: 0; }
tr > :first-child { padding-left: 0; }
td:first-child { font-weight: 500; }
th { position: sticky; top: 0; background: var(--card); color: var(--muted); font-weight: 500; }
th[aria-sort$="ing"] { color: var(--ink); }
th[aria-sort="ascending"] button::after { content: " ↑"; }
th[aria-sort="descending"] button::after { content: " ↓"; }
.number { text-align: right; }
@media (max-width: 960px) {
  .totals { gap: 10px; }
  .totals > div { padding: 12px 14px; }
  dd { font-size: 21px; }
}
@media (max-width: 720px) {
  body { padding: 22px 14px; }
  main, .grid { gap: 12px; }
  .card { padding: 16px; }
  .head, .advice li { grid-template-columns: 1fr; }
  .totals { grid-template-columns: 1fr 1fr; }
  .totals > :last-child { grid-column: 1 / -1; }
  .wide { display: none; }
  th, td { padding-inline: 6px; }
  th:first-child { width: 48%; }
  td .chip { margin-block: 1px; }
  input { max-width: none; }
}
@media print {
  .scroll { max-height: none; }
  .grid .card { break-inside: avoid; }
  input, .command button { display: none; }
}
`;
