import { LRUCache } from "lru-cache";
import { VarveError } from "#errors";
import type { Folder } from "#storage";
import type { Scalar } from "../../columns/column.js";
import { fromScalar } from "../../columns/values.js";
import type { ColumnBounds, Statistics, StatisticsFilter } from "../../expression/statistics.js";
import type { DataFile, FileConstant, Partition } from "../../format/data-file.js";
import type { FilePlan } from "../../format/table-state.js";
import type { Field, FieldPath, Schema } from "../../schema/types.js";
import { vectorId, type AddAction } from "../log/actions.js";
import { CLUSTERING_PROVIDER } from "../metadata/domains.js";
import type { TableConfig } from "../metadata/table-config.js";
import { resolveLogPath } from "./file-paths.js";
import { formatPartitionValue, partitionScalars, partitionText } from "./partition-values.js";
import { recordCount, statisticsColumn, StoredBounds } from "./read-statistics.js";
import type { StatisticsColumn } from "./read-statistics.js";

const MOST_PARTITIONS_KEPT = 100_000;

interface DeltaFile extends DataFile {
  readonly action: AddAction;
}

/** The log's action behind a file that a Delta table handed out. */
export function actionOf(file: DataFile): AddAction {
  const { action } = file as Partial<DeltaFile>;
  if (action) return action;
  throw new VarveError("INTERNAL", `${file.path} was not planned from a Delta table.`);
}

/** One set of partition values, shared by its files. As statistics, it knows only those values. */
class DeltaPartition implements Partition, Statistics {
  readonly key: string;
  readonly constants: readonly FileConstant[];
  readonly #fields: readonly Field[];
  readonly #bounds: ReadonlyMap<string, ColumnBounds>;

  constructor(fields: readonly Field[], values: readonly Scalar[]) {
    this.#fields = fields;
    this.key = JSON.stringify(fields.map((field, at) => formatPartitionValue(field, values[at])));
    this.constants = fields.map(({ name }, at) => ({
      path: [name],
      value: values[at],
      overrides: true,
    }));
    this.#bounds = new Map(fields.map(({ name }, at) => [name, { constant: values[at] }]));
  }

  describe(): Record<string, unknown> {
    return Object.fromEntries(
      this.#fields.map(({ name, type }, at) => [name, fromScalar(type, this.constants[at].value)]),
    );
  }

  bounds(path: FieldPath): ColumnBounds | undefined {
    return this.#bounds.get(path[0]);
  }
}

class FileStatistics implements Statistics {
  readonly #files: DataFiles;
  readonly #partition: DeltaPartition;
  readonly #action: AddAction;
  #last: StoredBounds | undefined;

  constructor(files: DataFiles, partition: DeltaPartition, action: AddAction) {
    this.#files = files;
    this.#partition = partition;
    this.#action = action;
  }

  bounds(path: FieldPath): ColumnBounds | undefined {
    const constant = this.#partition.bounds(path);
    if (constant) return constant;
    const column = this.#files.column(path);
    if (!column) return undefined;
    // A range asks about one column twice in a row.
    if (this.#last?.column === column) return this.#last;
    const { stats } = this.#action;
    return stats ? (this.#last = new StoredBounds(this.#action, stats, column)) : undefined;
  }
}

/** Presents file actions as data files under one schema. */
export class DataFiles {
  readonly #folder: Folder;
  readonly #schema: Schema;
  readonly #partitionFields: readonly Field[];
  readonly #tracksRows: boolean;
  readonly #isClustered: boolean;
  readonly #partitions = new LRUCache<string, DeltaPartition>({
    maxSize: MOST_PARTITIONS_KEPT,
    sizeCalculation: () => 1,
  });
  /** By the partition values that a checkpoint's files share. */
  readonly #sharedPartitions = new WeakMap<object, DeltaPartition>();
  readonly #columns = new WeakMap<FieldPath, StatisticsColumn>();
  readonly #columnsByName = new Map<string, StatisticsColumn>();

  constructor(folder: Folder, { definition, partitionFields, capabilities }: TableConfig) {
    this.#folder = folder;
    this.#schema = definition.schema;
    this.#partitionFields = partitionFields;
    this.#tracksRows = capabilities.rowTracking !== undefined;
    this.#isClustered = capabilities.clusterBy.length > 0;
  }

  of(action: AddAction): DataFile {
    const partition = this.#partitionOf(action);
    return this.#build(action, partition, new FileStatistics(this, partition, action));
  }

  plan(adds: readonly AddAction[], filter?: StatisticsFilter): FilePlan {
    const files: DataFile[] = [];
    const verdicts = new Map<DeltaPartition, boolean>();
    let skippedByPartition = 0;
    for (const action of adds) {
      const partition = this.#partitionOf(action);
      if (filter && this.#partitionFields.length > 0) {
        let mightMatch = verdicts.get(partition);
        if (mightMatch === undefined)
          verdicts.set(partition, (mightMatch = filter.mightMatch(partition)));
        if (!mightMatch) {
          skippedByPartition++;
          continue;
        }
      }
      const statistics = new FileStatistics(this, partition, action);
      if (!filter || filter.mightMatch(statistics))
        files.push(this.#build(action, partition, statistics));
    }
    const skippedByStatistics = adds.length - files.length - skippedByPartition;
    return { files, skippedByPartition, skippedByStatistics };
  }

  column(path: FieldPath): StatisticsColumn | undefined {
    let column = this.#columns.get(path);
    if (column) return column;
    const name = path.join("\0");
    column = this.#columnsByName.get(name) ?? statisticsColumn(this.#schema, path);
    if (column) {
      this.#columnsByName.set(name, column);
      this.#columns.set(path, column);
    }
    return column;
  }

  #partitionOf(action: AddAction): DeltaPartition {
    const fields = this.#partitionFields;
    const values = fields.length > 0 ? action.partitionValues : undefined;
    const known = values && this.#sharedPartitions.get(values);
    if (known) return known;
    let spelling = "";
    for (const field of fields) {
      const text = partitionText(values, field) ?? "";
      spelling += `${text.length}:${text}`;
    }
    let partition = this.#partitions.get(spelling);
    if (!partition) {
      partition = new DeltaPartition(fields, partitionScalars(fields, action));
      this.#partitions.set(spelling, partition);
    }
    if (values && Object.isFrozen(values)) this.#sharedPartitions.set(values, partition);
    return partition;
  }

  #build(action: AddAction, partition: DeltaPartition, statistics: Statistics): DeltaFile {
    const vector = action.deletionVector;
    return {
      path: resolveLogPath(this.#folder, action.path),
      size: action.size,
      rowCount: recordCount(action.stats),
      partition,
      constants: partition.constants,
      statistics,
      format: "parquet",
      deleteFileCount: vector ? 1 : 0,
      deletesKey: vectorId(action),
      deletedRowCount: vector?.cardinality ?? 0,
      tracking: this.#tracksRows ? trackingOf(action) : undefined,
      clusteredElsewhere:
        this.#isClustered &&
        (action.clusteringProvider ?? CLUSTERING_PROVIDER) !== CLUSTERING_PROVIDER,
      action,
    };
  }
}

function trackingOf({ baseRowId, defaultRowCommitVersion: version }: AddAction) {
  if (baseRowId == null || version == null) return undefined;
  return { baseRowId: BigInt(baseRowId), version };
}
