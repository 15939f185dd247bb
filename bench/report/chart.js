const WIDTH = 920;
const LABELS_WIDTH = 460;
const PLOT_WIDTH = 400;
const ROW_HEIGHT = 24;
const TOP = 64;
const TICKS = [1 / 64, 1 / 16, 1 / 4, 1, 4, 16];
const COLOURS = { faster: "#1a7f5a", slower: "#c2571a", ink: "#24292f", grid: "#d0d7de" };

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function xOf(ratio) {
  const [least, most] = [TICKS[0], TICKS.at(-1)];
  const share = Math.log(Math.min(most, Math.max(least, ratio)) / least) / Math.log(most / least);
  return Math.round(LABELS_WIDTH + share * PLOT_WIDTH);
}

/** Each comparison's ratio as a bar from 1, on a logarithmic axis. */
export function ratioChart(results) {
  const bottom = TOP + results.length * ROW_HEIGHT;
  const text = (x, y, anchor, content) =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped(content)}</text>`;
  const line = (x, from, to, colour) => `<path d="M${x} ${from}V${to}" stroke="${colour}"/>`;
  const grid = TICKS.flatMap((tick) => [
    line(xOf(tick), TOP - 4, bottom, tick === 1 ? COLOURS.ink : COLOURS.grid),
    text(xOf(tick), TOP - 10, "middle", tick < 1 ? `1/${1 / tick}` : String(tick)),
  ]);
  const bars = results.flatMap(({ title, ratio }, row) => {
    const y = TOP + row * ROW_HEIGHT;
    const [left, right] = [xOf(1), xOf(ratio)].sort((a, b) => a - b);
    const colour = ratio <= 1 ? COLOURS.faster : COLOURS.slower;
    return [
      text(LABELS_WIDTH - 12, y + 16, "end", title),
      `<rect x="${left}" y="${y + 5}" width="${Math.max(2, right - left)}" height="14" fill="${colour}"/>`,
      text(WIDTH - 14, y + 16, "end", ratio.toFixed(2)),
    ];
  });
  const heading = "Varve's time ÷ the peer's: left is faster.";
  const height = bottom + 14;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="13" fill="${COLOURS.ink}">`,
    `<title>${heading}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(WIDTH / 2, 24, "middle", heading),
    ...grid,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
