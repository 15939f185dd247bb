import type { RequestOptions } from "#storage";
import { listConsumers, type ConsumersOptions, type ConsumerStatus } from "../changes/index.js";
import type { DataFile } from "../format/data-file.js";
import type { LogFacts } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { checkOptions } from "../runtime/options.js";
import { sumOf } from "../runtime/sum-of.js";
import { schemaToString, typeToString } from "../schema/type-text.js";
import { adviceFor, type Advice } from "./advice.js";
import type { FormatName } from "./formats.js";
import type { OpenTable } from "./open-table.js";

export interface DescribeOptions extends RequestOptions, Pick<ConsumersOptions, "positions"> {}

export interface TableDescription {
  url: string;
  format: FormatName;
  version: number;
  /** On Iceberg tables. */
  snapshotId?: bigint;
  timestamp: Date;
  tableId: string;
  /** As DDL, which `Table.create` takes. */
  schema: string;
  columns: { name: string; type: string; nullable: boolean; comment?: string }[];
  partitionBy: readonly string[];
  sortBy: readonly string[];
  clusterBy: readonly string[];
  properties: Readonly<Record<string, string>>;
  constraints: Readonly<Record<string, string>>;
  /** The format's own facts, such as protocol versions and features. */
  details: Readonly<Record<string, unknown>>;
  files: number;
  bytes: number;
  partitions: number;
  /** Live rows. Null, as are the next two, where only reading the files would tell. */
  rows: number | null;
  deletedRows: number | null;
  /** Of the stored rows, from 0 to 1. */
  deletedShare: number | null;
  filesWithDeletes: number;
  /** A histogram. Each bar counts the files from the bar before up to `below` bytes; the last has no bound. */
  fileSizes: { below: number | null; files: number; bytes: number }[];
  log: LogFacts;
  consumers: ConsumerStatus[];
  advice: Advice[];
}

const KIB = 2 ** 10;
const MIB = 2 ** 20;
const SIZE_BOUNDS = [64 * KIB, MIB, 8 * MIB, 32 * MIB, 128 * MIB, 512 * MIB, Infinity];

export async function describe(
  context: OpenTable,
  state: TableState,
  options: DescribeOptions,
): Promise<TableDescription> {
  checkOptions("describe", options, ["positions", "signal"]);
  const { signal } = options;
  const { schema, partitionBy, properties, constraints } = structuredClone(state.definition);
  const [{ files }, log, consumers] = await Promise.all([
    state.planFiles(undefined, { signal }),
    context.maintenance().then((maintenance) => maintenance.logFacts(state, { signal })),
    listConsumers(context, options),
  ]);
  return {
    url: context.format.folder.url,
    format: context.format.name,
    version: state.version,
    ...(state.snapshotId !== undefined && { snapshotId: state.snapshotId }),
    timestamp: new Date(state.timestamp),
    tableId: state.tableId,
    schema: schemaToString(schema),
    columns: schema.map(({ name, type, nullable, comment }) => ({
      name,
      type: typeToString(type),
      nullable,
      ...(comment !== undefined && { comment }),
    })),
    partitionBy,
    sortBy: [...(state.definition.sortBy ?? [])],
    clusterBy: [...state.capabilities.clusterBy],
    properties,
    constraints,
    details: structuredClone(state.details),
    ...fileFacts(files),
    log,
    consumers,
    advice: adviceFor(state, files, log, consumers),
  };
}

export function fileFacts(files: readonly DataFile[]) {
  const stored = sumOf(files, ({ rowCount = NaN }) => rowCount);
  const deleted = sumOf(files, ({ deletedRowCount = NaN }) => deletedRowCount);
  const known = (value: number) => (Number.isNaN(value) ? null : value);
  const fileSizes = SIZE_BOUNDS.map((below) => ({
    below: below === Infinity ? null : below,
    files: 0,
    bytes: 0,
  }));
  for (const { size } of files) {
    const bar = fileSizes[SIZE_BOUNDS.findIndex((below) => size < below)];
    bar.files++;
    bar.bytes += size;
  }
  return {
    files: files.length,
    bytes: sumOf(files, ({ size }) => size),
    partitions: new Set(files.map(({ partition }) => partition.key)).size,
    rows: known(stored - deleted),
    deletedRows: known(deleted),
    deletedShare: known(deleted === 0 ? 0 : deleted / stored),
    filesWithDeletes: sumOf(files, ({ deleteFileCount }) => Number(deleteFileCount > 0)),
    fileSizes,
  };
}
