import type { Folder, RequestOptions } from "#storage";
import { unionPositions } from "../../columns/positions.js";
import type { ChangeSet, PositionDelete } from "../../format/change-set.js";
import { openParquet } from "../../parquet/parquet-file.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import { asDeltaState } from "../delta-state.js";
import { actionOf } from "../files/data-files.js";
import { resolveLogPath } from "../files/file-paths.js";
import { recordCount } from "../files/read-statistics.js";
import { addAction, locateFile } from "../files/write-layout.js";
import { amendStatistics } from "../files/write-statistics.js";
import { copyAdd, type AddAction, type ChangeFileAction } from "../log/actions.js";
import type { RemoveAction } from "../log/actions.js";
import { CLUSTERING_PROVIDER } from "../metadata/domains.js";
import type { VectorWriter } from "../vectors/vector-files.js";

export const FILE_CONCURRENCY = 8;

export interface FileActions {
  readonly adds: readonly AddAction[];
  readonly removes: readonly RemoveAction[];
  readonly changeFiles: readonly ChangeFileAction[];
}

/**
 * Builds the actions that are the same on whichever version the commit lands, and writes its
 * deletion vectors.
 */
export async function fileActions(
  folder: Folder,
  changes: ChangeSet,
  vectors: VectorWriter,
  options?: RequestOptions,
): Promise<FileActions> {
  const state = asDeltaState(changes.writtenFor);
  const { config } = state;
  const { dataChange } = changes;
  const { zOrderBy = "[]" } = changes.operation.parameters;
  const clusters = zOrderBy !== "[]" && config.capabilities.clusterBy.length > 0;
  const added = new Map(
    changes.added.map((file): [string, AddAction] => {
      const add = addAction(config, file, dataChange);
      return [file.path, clusters ? { ...add, clusteringProvider: CLUSTERING_PROVIDER } : add];
    }),
  );
  const withDeletes = new Set(changes.positionDeletes.map(({ file }) => file.path));
  const adds = [...added].filter(([path]) => !withDeletes.has(path)).map(([, add]) => add);
  const removes = changes.removed.map((file) => removeAction(actionOf(file), dataChange));

  const merge = async ({ file, positions }: PositionDelete) => {
    const add = added.get(file.path) ?? actionOf(file);
    const earlier = (await state.readDeletes(file, options)).positions;
    const deleted = earlier ? unionPositions(earlier, positions) : positions;
    const isNew = added.has(file.path);
    return { add, isNew, deleted, numRecords: await countRecords(folder, add, options) };
  };
  const merged = mapOrdered(changes.positionDeletes, FILE_CONCURRENCY, merge);
  for await (const { add, isNew, deleted, numRecords } of merged) {
    if (!isNew) removes.push(removeAction(add, dataChange));
    if (deleted.length === numRecords) continue;
    adds.push({
      ...copyAdd(add),
      dataChange,
      stats: amendStatistics(add.stats, { numRecords, tightBounds: false }),
      deletionVector: await vectors.add(deleted, options),
    });
  }
  await vectors.flush(options);

  const changeFiles = changes.changeFiles.map((file) => ({
    ...locateFile(config, file),
    dataChange: false,
  }));
  return { adds, removes, changeFiles };
}

export function removeAction(add: AddAction, dataChange: boolean): RemoveAction {
  const { path, partitionValues, size, tags, deletionVector, ...rest } = copyAdd(add);
  return {
    path,
    deletionTimestamp: Date.now(),
    dataChange,
    extendedFileMetadata: true,
    partitionValues,
    size,
    tags,
    deletionVector,
    baseRowId: rest.baseRowId,
    defaultRowCommitVersion: rest.defaultRowCommitVersion,
  };
}

/** Counts a file's rows, deleted ones included. It opens the file if the statistics have no count. */
export async function countRecords(
  folder: Folder,
  { path, size, stats }: AddAction,
  options?: RequestOptions,
): Promise<number> {
  const open = () => openParquet(folder, resolveLogPath(folder, path), { size, ...options });
  return recordCount(stats) ?? (await open()).rowCount;
}
