/** The parts of docs/internals/performance.md that follow from a results file, by the name of their marker. */
import { amount, megabytes, number, seconds } from "./format.js";

const NAMES = {
  varve: "Varve",
  node: "Node",
  deltalake: "delta-rs (PyPI `deltalake`)",
  pyiceberg: "PyIceberg",
  pyarrow: "PyArrow",
};

function table(headings, rows) {
  const rule = headings.map((_, column) => (column === 0 ? "---" : "---:"));
  return [headings, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function comparisons(results) {
  const peer = results[0]?.peerName;
  return table(
    ["Workload", "Varve", peer, "Ratio", "Varve's memory", `${peer}'s memory`],
    results.map(({ title, varve, peer, ratio }) => [
      title,
      ...[varve, peer].map((side) => seconds(side.seconds)),
      ratio.toFixed(2),
      ...[varve, peer].map((side) => megabytes(side.peakBytes)),
    ]),
  );
}

function repeats(results) {
  return table(
    ["Workload", "Varve, first", "Varve, later", "delta-rs, later", "Ratio, later"],
    results.map(({ title, varve, peer }) => {
      const ratio = varve.repeatSeconds / peer.repeatSeconds;
      return [
        title,
        ...[varve.seconds, varve.repeatSeconds, peer.repeatSeconds].map(seconds),
        ratio.toFixed(2),
      ];
    }),
  );
}

function sizes(results) {
  return table(
    ["Workload", "Varve's files", "The peer's files", "Ratio"],
    results.map(({ title, varve, peer }) => {
      const ratio = varve.fileBytes / peer.fileBytes;
      return [title, ...[varve, peer].map((side) => megabytes(side.fileBytes)), ratio.toFixed(2)];
    }),
  );
}

function requests(results) {
  return table(
    ["Workload", "Varve", "delta-rs", "Ratio", "Varve's requests", "delta-rs's requests"],
    results.map(({ title, varve, peer, ratio }) => [
      title,
      ...[varve, peer].map((side) => seconds(side.seconds)),
      ratio.toFixed(2),
      ...[varve, peer].map((side) => number(side.requests)),
    ]),
  );
}

function limits(results) {
  return table(
    ["Figure", "Measured"],
    results
      .flatMap(({ figures }) => figures)
      .map(({ label, value, unit }) => [label, amount(value, unit)]),
  );
}

export function sections({ hardware, versions, results }) {
  const group = (name) => results.filter((result) => result.group === name);
  const software = Object.entries(versions).map(([name, version]) => `${NAMES[name]} ${version}`);
  return {
    environment: `Measured on ${hardware}, with ${software.join(", ")}.`,
    delta: comparisons(group("delta")),
    iceberg: comparisons(group("iceberg")),
    repeats: repeats(results.filter(({ varve }) => varve?.repeatSeconds)),
    sizes: sizes(results.filter(({ sizeTarget }) => sizeTarget)),
    limits: limits(group("limits")),
    sql: limits(group("sql")),
    azure: requests(group("azure")),
  };
}
