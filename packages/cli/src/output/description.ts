import { shellWord, type TableDescription } from "#core";
import { valueText } from "./records.js";
import { section } from "./section.js";
import { countOf, formatBytes, formatCount, formatDuration } from "./units.js";

const BAR_WIDTH = 30;

/** `argument` is the table as the user named it, for the commands that it suggests. */
export function descriptionText(table: TableDescription, argument: string): string {
  const word = shellWord(argument);
  const columns = table.columns.map(({ name, type, nullable, comment = "" }) => [
    name,
    nullable ? type : `${type} not null`,
    comment,
  ]);
  const consumers = table.consumers.map(({ name, lagMs }) => [
    name,
    lagMs ? `${formatDuration(lagMs)} behind` : "up to date",
  ]);
  const advice = table.advice.map(({ command, reason }) => [`varve ${command} ${word}`, reason]);
  const sections = [
    section(table.url, overview(table)),
    section("Columns", columns),
    section("Constraints", Object.entries(table.constraints)),
    section("Properties", Object.entries(table.properties)),
    section("Format", formatFacts(table)),
    section("File sizes", histogram(table)),
    section("Consumers", consumers),
    section("What would help", advice),
  ];
  return sections.filter(Boolean).join("\n\n");
}

function overview(table: TableDescription): string[][] {
  const { rows, deletedRows, deletedShare, filesWithDeletes, partitionBy, log } = table;
  const deleted =
    deletedRows === null || deletedShare === null
      ? "some rows"
      : `${countOf(deletedRows, "row")} (${(deletedShare * 100).toFixed(1)}%)`;
  const facts = {
    version: `${table.version}, committed ${table.timestamp.toISOString()}`,
    snapshot: table.snapshotId?.toString(),
    rows: rows === null ? "not recorded; scan --count tells" : formatCount(rows),
    size: `${formatBytes(table.bytes)} in ${countOf(table.files, "file")}`,
    deleted: filesWithDeletes > 0 && `${deleted}, in ${countOf(filesWithDeletes, "file")}`,
    "partitioned by":
      partitionBy.length > 0 &&
      `${partitionBy.join(", ")} (${countOf(table.partitions, "partition")})`,
    "sorted by": table.sortBy.join(", "),
    "clustered by": table.clusterBy.join(", "),
    log: [
      countOf(log.logLength, "version"),
      log.commitsSinceCheckpoint !== undefined &&
        `${log.commitsSinceCheckpoint} not in a checkpoint`,
      log.manifests !== undefined && countOf(log.manifests, "manifest"),
    ]
      .filter(Boolean)
      .join(", "),
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function formatFacts({ format, tableId, details }: TableDescription): string[][] {
  return Object.entries({ format, tableId, ...details }).flatMap(([name, value]) => {
    const text = Array.isArray(value) ? value.map(valueText).join(", ") : valueText(value);
    const label = name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
    return text ? [[label, text]] : [];
  });
}

function histogram({ fileSizes }: TableDescription): string[][] {
  const most = Math.max(...fileSizes.map(({ files }) => files));
  const bars = fileSizes.map(({ below, files, bytes }) => [
    below === null ? "larger" : `under ${formatBytes(below)}`,
    countOf(files, "file"),
    formatBytes(bytes),
    "#".repeat(Math.ceil((files / Math.max(most, 1)) * BAR_WIDTH)),
  ]);
  const first = fileSizes.findIndex(({ files }) => files > 0);
  return bars.slice(Math.max(first, 0), fileSizes.findLastIndex(({ files }) => files > 0) + 1);
}
