import type { RequestOptions } from "#storage";
import { bindPredicate } from "../expression/bind.js";
import { statisticsFilter } from "../expression/pruning.js";
import type { ExpressionInput } from "../expression/sql.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { TableState } from "../format/table-state.js";
import { checkInteger, checkOptions, checkText } from "../runtime/options.js";
import type { Schema } from "../schema/types.js";
import type { DescribeOptions, TableDescription } from "./describe.js";
import type { OpenTable } from "./open-table.js";
import { Scan, type ScanOptions } from "./scan.js";
import { checkStated, type StatedDefinition } from "./stated-definition.js";
import type { ScannedRow, Shaping, TimestampsAs } from "./typed-rows.js";

/** Past this many scans, a snapshot counts as read in full, so that a long-lived one stays small. */
const MAX_RECORDED_SCANS = 1000;

export interface FilesOptions extends RequestOptions {
  /** Leaves out the files in which no row can match. */
  where?: ExpressionInput;
}

export interface FileInfo {
  /** Not percent-encoded. Relative to the table, or a URL if the file lies outside it. */
  path: string;
  size: number;
  /** Deleted rows included. Null where the table does not record it, as is `deletedRows`. */
  rows: number | null;
  deletedRows: number | null;
  /** How many deletion vectors or delete files apply to it. */
  deleteFiles: number;
  partition: Record<string, unknown>;
}

export interface HistoryOptions extends RequestOptions {
  limit?: number;
}

export interface CommitInfo {
  version: number;
  /** On Iceberg tables. */
  snapshotId?: bigint;
  timestamp: Date;
  operation: string | null;
  parameters: Readonly<Record<string, unknown>>;
  metrics: Readonly<Record<string, unknown>>;
  user: string | null;
  userMetadata: string | null;
}

/**
 * A table at one version. Later commits do not change what it reads.
 *
 * @example
 * ```ts
 * const snapshot = await orders.snapshot();
 * console.log(snapshot.version, await snapshot.scan().count());
 * ```
 */
export class Snapshot<out Row = Record<string, unknown>, out Ddl extends string = string> {
  readonly version: number;
  /** On Iceberg tables. */
  readonly snapshotId: bigint | undefined;
  readonly timestamp: Date;
  readonly schema: Schema;
  readonly partitionBy: readonly string[];
  /** An Iceberg table's sort order, as `Table.create` takes it. */
  readonly sortBy: readonly string[];
  /** A Delta table's clustering columns. */
  readonly clusterBy: readonly string[];
  readonly properties: Readonly<Record<string, string>>;
  /** CHECK constraints: SQL by name. */
  readonly constraints: Readonly<Record<string, string>>;
  #scanFilters: (StatisticsFilter | undefined)[] = [];

  /** @internal */
  constructor(
    /** @internal */ readonly context: OpenTable,
    /** @internal */ readonly state: TableState,
  ) {
    this.version = state.version;
    this.snapshotId = state.snapshotId;
    this.timestamp = new Date(state.timestamp);
    // A copy, because writers share the original.
    const { schema, partitionBy, properties, constraints } = structuredClone(state.definition);
    this.schema = schema;
    this.partitionBy = partitionBy;
    this.sortBy = [...(state.definition.sortBy ?? [])];
    this.clusterBy = [...(state.definition.clusterBy ?? [])];
    this.properties = properties;
    this.constraints = constraints;
    for (const name of ["context", "state"])
      Object.defineProperty(this, name, { enumerable: false });
  }

  /**
   * Reads the rows of this version.
   *
   * @example
   * ```ts
   * const open = await snapshot.scan({ where: "status = 'new'" }).toArray();
   * ```
   */
  scan<
    Result = Row,
    Column extends string = never,
    Timestamps extends TimestampsAs = "string",
    HasLineage extends boolean = false,
  >(
    options: ScanOptions & Shaping<Column, Timestamps, HasLineage> = {},
  ): Scan<
    ScannedRow<NoInfer<Result>, Row, Ddl, NoInfer<Column>, NoInfer<Timestamps>, NoInfer<HasLineage>>
  > {
    return new Scan(
      this.context.format,
      async () => this.state,
      options,
      (filter) => this.recordScan(filter),
    );
  }

  /** @internal Notes which rows were read, for the conflict check of a write that is `basedOn` this snapshot. */
  recordScan(filter: StatisticsFilter | undefined): void {
    const filters = this.#scanFilters;
    if (filters.length === 1 && filters[0] === undefined) return;
    if (filter && filters.length < MAX_RECORDED_SCANS) filters.push(filter);
    else this.#scanFilters = [undefined];
  }

  /** @internal */
  scanFilters(): (StatisticsFilter | undefined)[] {
    return [...this.#scanFilters];
  }

  /**
   * Lists the data files of this version.
   *
   * @example
   * ```ts
   * const paths = (await snapshot.files()).map((file) => file.path);
   * ```
   */
  async files(options: FilesOptions = {}): Promise<FileInfo[]> {
    checkOptions("files", options, ["where", "signal"]);
    const { where, signal } = options;
    const { schema } = this.state.definition;
    const filter = where === undefined ? undefined : bindPredicate(where, schema);
    const pruning = filter && statisticsFilter(filter, { generated: schema });
    this.recordScan(pruning);
    const { files } = await this.state.planFiles(pruning, { signal });
    return files.map((file) => ({
      path: file.path,
      size: file.size,
      rows: file.rowCount ?? null,
      deletedRows: file.deletedRowCount ?? null,
      deleteFiles: file.deleteFileCount,
      partition: file.partition.describe(),
    }));
  }

  /**
   * Lists the commits up to this version, newest first, as far back as the log reaches.
   *
   * @example
   * ```ts
   * const [commit] = await snapshot.history({ limit: 1 });
   * ```
   */
  async history(options: HistoryOptions = {}): Promise<CommitInfo[]> {
    checkOptions("history", options, ["limit", "signal"]);
    checkInteger("limit", options.limit, 1);
    const { limit, signal } = options;
    const commits: CommitInfo[] = [];
    for await (const entry of this.context.format.history(this.state, { signal })) {
      const { version, snapshotId, operation, parameters, metrics, user, userMetadata } = entry;
      commits.push({
        version,
        ...(snapshotId !== undefined && { snapshotId }),
        timestamp: new Date(entry.timestamp),
        ...{ operation, parameters, metrics, user, userMetadata },
      });
      if (commits.length === limit) break;
    }
    return commits;
  }

  /**
   * Checks that the table has these columns, partitioning, properties and constraints. It may have more.
   *
   * @throws SCHEMA_MISMATCH with the first difference.
   *
   * @example
   * ```ts
   * (await orders.snapshot()).assertDefinition({ schema: "id long", partitionBy: ["day"] });
   * ```
   */
  assertDefinition(stated: StatedDefinition): void {
    checkStated(this.state, this.context.format.name, stated);
  }

  /**
   * Gives the last `txn` version that an application had committed by this version, if any.
   *
   * @example
   * ```ts
   * const lastLoaded = await snapshot.txnVersion("nightly-import");
   * ```
   */
  async txnVersion(appId: string, options: RequestOptions = {}): Promise<bigint | undefined> {
    checkOptions("txnVersion", options, ["signal"]);
    checkText("appId", appId ?? null);
    return this.state.txnVersion(appId, options);
  }

  /**
   * Gives the table's definition and size at this version, with advice on the maintenance that
   * would help.
   *
   * @example
   * ```ts
   * const { advice } = await snapshot.describe();
   * ```
   */
  async describe(options: DescribeOptions = {}): Promise<TableDescription> {
    const { describe } = await import("./describe.js");
    this.recordScan(undefined);
    return describe(this.context, this.state, options);
  }
}
