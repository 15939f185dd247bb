/** What the report shows of one table. It is small whatever the table's size. */
import { listConsumers, type ConsumerStatus } from "../../changes/index.js";
import type { DataFile } from "../../format/data-file.js";
import type { HeldFiles } from "../../operations/maintenance/vacuum.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { sumOf } from "../../runtime/sum-of.js";
import type { Need } from "../../table/advice.js";
import { fileFacts, type TableDescription } from "../../table/describe.js";
import type { Table } from "../../table/table.js";
import { summaryOf } from "../list-tables.js";
import { previewVacuum, vacuumNeed, type Inspection } from "../needs.js";
import { readActivity, type Activity } from "./activity.js";

const PARTITIONS_KEPT = 10;

export interface PartitionSize {
  readonly label: string;
  readonly bytes: number;
  readonly files: number;
}

export interface Skew {
  readonly partitions: number;
  readonly medianBytes: number;
  /** Largest first. */
  readonly largest: readonly PartitionSize[];
}

export interface TableFacts extends Pick<
  TableDescription,
  "fileSizes" | "deletedRows" | "deletedShare" | "filesWithDeletes"
> {
  readonly summary: ReturnType<typeof summaryOf>;
  readonly needs: readonly Need[];
  readonly activity: Activity;
  /** Absent unless the table has several partitions. */
  readonly skew: Skew | undefined;
  readonly freeableBytes: number;
  readonly held: readonly { kind: HeldFiles["kind"] | "table"; name: string; bytes: number }[];
  readonly consumers: readonly ConsumerStatus[];
}

export interface ReportedTable extends TableFacts {
  readonly name: string;
  /** What the command line takes for it. */
  readonly argument: string;
}

export async function readFacts(
  table: Table,
  inspection: Inspection,
  now: number,
  signal?: AbortSignal,
): Promise<TableFacts> {
  const preview = await previewVacuum(table, signal);
  const vacuum = vacuumNeed(preview);
  const needs = [...inspection.needs, ...(vacuum ? [vacuum] : [])];
  const { fileSizes, deletedRows, deletedShare, filesWithDeletes } = fileFacts(inspection.files);
  return {
    ...{ needs, fileSizes, deletedRows, deletedShare, filesWithDeletes },
    summary: summaryOf(table, { ...inspection, needs }),
    activity: await readActivity(table.context.format.history(inspection.state, { signal }), now),
    skew: skewOf(inspection.files),
    freeableBytes: vacuum?.gain ?? 0,
    held: preview?.held ?? [],
    consumers: await listConsumers(table.context, { signal }),
  };
}

/** Counts what vacuum would free as held by `reader`, a table that has files in this one's folder. */
export function heldFor(reader: string | undefined, facts: TableFacts): TableFacts {
  if (reader === undefined || facts.freeableBytes === 0) return facts;
  const needs = facts.needs.filter(({ action }) => action !== "vacuum");
  return {
    ...facts,
    needs,
    summary: { ...facts.summary, needs: needs.map(({ action }) => action) },
    freeableBytes: 0,
    held: [...facts.held, { kind: "table", name: reader, bytes: facts.freeableBytes }],
  };
}

function skewOf(files: readonly DataFile[]): Skew | undefined {
  const groups = new Map<string, DataFile[]>();
  for (const file of files) {
    if (!groups.get(file.partition.key)?.push(file)) groups.set(file.partition.key, [file]);
  }
  if (groups.size < 2) return undefined;
  const sized = [...groups.values()]
    .map((group) => ({ group, bytes: sumOf(group, ({ size }) => size) }))
    .sort((a, b) => b.bytes - a.bytes);
  return {
    partitions: sized.length,
    medianBytes: sized[Math.floor(sized.length / 2)].bytes,
    largest: sized
      .slice(0, PARTITIONS_KEPT)
      .map(({ group, bytes }) => ({ label: labelOf(group[0]), bytes, files: group.length })),
  };
}

function labelOf({ partition }: DataFile): string {
  const terms = Object.entries(partition.describe()).map(([name, value]) => {
    if (value instanceof Date)
      return `${name}=${value.toISOString().replace("T00:00:00.000Z", "")}`;
    return `${name}=${typeof value === "string" ? value : stringifyExactJson(value)}`;
  });
  return terms.join("/") || "unpartitioned";
}
