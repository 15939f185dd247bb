/** Charts of plain elements, so that their labels keep their size at any width. */
import { html, type Content, type Html } from "./html.js";

export interface Bar {
  readonly label: string;
  readonly note?: string;
  readonly value: number;
  readonly text: string;
  readonly tone?: "warn" | "bad" | "held";
}

export interface Point {
  readonly value: number;
  /** Shown when the pointer is over it. */
  readonly title: string;
}

interface Axes {
  /** What the chart shows, for a screen reader. */
  readonly summary: string;
  /** Spread evenly from the left edge to the right. */
  readonly ticks: readonly string[];
  readonly format: (value: number) => string;
  /** 1,024 for bytes, so that the axis ends at a round size. */
  readonly base?: number;
}

const ROUND_TENTHS = [10, 12, 16, 20, 24, 30, 40, 50, 60, 80];

const percent = (value: number, most: number) => Number(((100 * value) / (most || 1)).toFixed(2));

export function barList(bars: readonly Bar[], most = Math.max(...bars.map(({ value }) => value))) {
  const items = bars.map(
    ({ label, note, value, text, tone }) =>
      html`<li>
        <span class="label" title="${label}${note && ` · ${note}`}"
          ><bdi>${label}</bdi>${note && html` <small><bdi>${note}</bdi></small>`}</span
        >
        <span class="value">${text}</span>
        <span class="track"
          >${value > 0 && html`<i class="${tone}" style="width:${percent(value, most)}%"></i>`}</span
        >
      </li>`,
  );
  return html`<ul class="bars">
    ${items}
  </ul>`;
}

export function columnChart(points: readonly Point[], axes: Axes): Html {
  return framed(points, axes, (top) =>
    points.map(
      ({ value, title }) =>
        html`<span title="${title}"
          >${value > 0 && html`<i style="height:${percent(value, top)}%"></i>`}</span
        >`,
    ),
  );
}

export function areaChart(points: readonly Point[], axes: Axes): Html {
  return framed(points, axes, (top) => {
    const line = lineThrough(
      points.map(({ value }) => value),
      top,
    );
    return [
      html`<svg viewBox="0 0 100 100" preserveAspectRatio="none">
        <polygon points="0,100 ${line} 100,100" />
        <polyline points="${line}" />
      </svg>`,
      points.map(({ title }) => html`<span title="${title}"></span>`),
    ];
  });
}

export function sparkline(values: readonly number[]): Html {
  return html`<svg
    class="spark"
    viewBox="0 0 100 100"
    preserveAspectRatio="none"
    aria-hidden="true"
  >
    <polyline points="${lineThrough(values, Math.max(...values))}" />
  </svg>`;
}

/** Leaves out the points in the middle of a level stretch. */
function lineThrough(values: readonly number[], top: number): string {
  const heights = values.map((value) => (100 - percent(value, top)).toFixed(1));
  return heights
    .flatMap((y, index) => {
      const isLevel = heights[index - 1] === y && heights[index + 1] === y;
      return isLevel ? [] : [`${percent(index, values.length - 1).toFixed(1)},${y}`];
    })
    .join(" ");
}

function framed(points: readonly Point[], axes: Axes, draw: (top: number) => Content): Html {
  const top = roundUp(Math.max(2, ...points.map(({ value }) => value)), axes.base ?? 1000);
  return html`<div class="chart" role="img" aria-label="${axes.summary}">
    <div class="y">
      ${[top, top / 2, 0].map((value) => html`<span>${axes.format(value)}</span>`)}
    </div>
    <div class="plot">${draw(top)}</div>
    <div class="x">${axes.ticks.map((tick) => html`<span>${tick}</span>`)}</div>
  </div>`;
}

/** The next round number, and an even one if it is a count, so that its half is whole. */
function roundUp(value: number, base: number): number {
  const unit = base ** Math.floor(Math.log(value) / Math.log(base));
  const tops = [1, 10, 100].flatMap((tens) =>
    ROUND_TENTHS.map((step) => (step * tens * unit) / 10),
  );
  return tops.find((top) => top >= value && (unit > 1 || top % 2 === 0)) ?? unit * base;
}
