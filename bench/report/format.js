import { MB } from "../workloads/sizes.js";

/** Three significant digits, or all of a whole number's. */
export function number(value) {
  const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits);
}

export const seconds = (value) => `${number(value)} s`;
export const megabytes = (bytes) => `${number(bytes / MB)} MB`;
export const amount = (value, unit) => `${number(value)}${"×%".includes(unit) ? "" : " "}${unit}`;

function isMet({ value, atMost = Infinity, atLeast = -Infinity }) {
  return value <= atMost && value >= atLeast;
}

function targetOf({ atMost, atLeast, unit }) {
  if (atMost !== undefined) return `at most ${amount(atMost, unit)}`;
  return atLeast === undefined ? "" : `at least ${amount(atLeast, unit)}`;
}

/** A result as lines for the terminal. */
export function describeResult({ figures, varve, peer, peerName, ratio, ...targets }) {
  if (figures) {
    return figures.map((figure) => {
      const verdict =
        targetOf(figure) && ` (${targetOf(figure)}${isMet(figure) ? "" : ": MISSED"})`;
      return `${figure.label}: ${amount(figure.value, figure.unit)}${verdict}`;
    });
  }
  const side = (name, each) =>
    `${name.padEnd(9)} ${seconds(each.seconds)}, ${seconds(each.cpuSeconds)} of CPU, ` +
    `${megabytes(each.peakBytes)}${each.requests ? `, ${number(each.requests)} requests` : ""}` +
    (each.repeatSeconds ? `; repeated, ${seconds(each.repeatSeconds)}` : "");
  if (!peer) return [side("Varve", varve)];
  const against = (label, value, target) =>
    `${label.padEnd(9)} ${value.toFixed(2)}` +
    (target ? ` (at most ${target}${value > target ? ": MISSED" : ""})` : "");
  const further = [
    ["later", varve.repeatSeconds / peer.repeatSeconds, targets.repeatTarget],
    ["file size", varve.fileBytes / peer.fileBytes, targets.sizeTarget],
  ].filter(([, value]) => value > 0);
  return [
    side("Varve", varve),
    side(peerName, peer),
    ...[["ratio", ratio, targets.target], ...further].map((each) => against(...each)),
  ];
}
