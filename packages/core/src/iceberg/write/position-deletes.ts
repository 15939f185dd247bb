import { wordsOf } from "../../columns/buffers.js";
import type { Batch } from "../../columns/column.js";
import { unionPositions } from "../../columns/positions.js";
import { constantColumn } from "../../columns/scalars.js";
import { slice } from "../../columns/slice.js";
import type { ChangeSet } from "../../format/change-set.js";
import type { RowPositions } from "../../format/data-file.js";
import { collect, mapOrdered } from "../../runtime/concurrency.js";
import type { IcebergState } from "../iceberg-state.js";
import { type ContentFile, fileKey, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { DELETE_MANIFEST } from "../manifests/manifest-list.js";
import { featuresOf } from "../metadata/format-versions.js";
import { encodeValue } from "../metadata/single-value.js";
import { DeleteIndex, onlyTargetOf } from "../read/delete-index.js";
import { FILE_PATH_FIELD, POSITION_FIELD } from "../read/delete-reader.js";
import { type IcebergFile, POSITION_FILE_SUFFIX } from "../read/iceberg-file.js";
import type { TableShape } from "../table-shape.js";
import { writeVectors } from "./deletion-vectors.js";
import { newDataName } from "./layout.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

const FIELDS = [FILE_PATH_FIELD, POSITION_FIELD];
/** Every row repeats the data file's path, so this bounds memory. */
const ROWS_PER_GROUP = 131_072;
/** The batches of a row group share one column of paths. */
const BATCH_ROWS = ROWS_PER_GROUP / 16;
const CONCURRENT_FILES = 8;

/** New positions to delete from a data file, with the earlier deletes that are merged into them. */
export interface MergedDelete {
  readonly data: ContentFile;
  readonly positions: RowPositions;
  readonly earlier: readonly ContentFile[];
}

/**
 * Finds each file's earlier deletes in the snapshot that the commit will follow. They can differ
 * from those that were read although no row changed, because another engine may rewrite them.
 */
export async function mergedDeletes(
  { positionDeletes, writtenFor }: ChangeSet,
  base: IcebergState,
  shape: TableShape,
): Promise<MergedDelete[]> {
  let index: DeleteIndex | undefined;
  if (positionDeletes.length > 0 && base.snapshotId !== writtenFor.snapshotId) {
    const manifests = await base.files.manifestsOf(base.snapshot);
    index = new DeleteIndex(
      shape,
      await base.files.allLiveEntries(manifests, DELETE_MANIFEST, shape),
    );
  }
  // A vector hides every position delete file, so it takes in those that name other files too.
  const isMerged = (deletes: ContentFile) =>
    featuresOf(shape.metadata).deletionVectors
      ? deletes.content === POSITION_DELETES
      : onlyTargetOf(deletes) !== undefined;
  return positionDeletes.map(({ file, positions }) => {
    const { entry } = file as IcebergFile;
    const deletes = index?.deletesFor(entry) ?? (file as IcebergFile).deletes;
    return { data: entry.file, positions, earlier: deletes.filter(isMerged) };
  });
}

/** The `fileKey` of each earlier delete file or vector that no other data file needs. */
export function replacedDeletes(merged: readonly MergedDelete[]): Set<string> {
  const earlier = merged.flatMap((each) => each.earlier);
  return new Set(earlier.filter((file) => onlyTargetOf(file) !== undefined).map(fileKey));
}

/** Writes a deletion vector or a delete file for each data file, as the format version asks. */
export async function writeMergedDeletes(
  writer: SnapshotWriter,
  merged: readonly MergedDelete[],
): Promise<ContentFile[]> {
  const { files, shape, options } = writer;
  const all = mapOrdered(merged, CONCURRENT_FILES, async ({ data, positions, earlier }) => {
    const read = await files.deletes.read(data, earlier, shape, options);
    return {
      data,
      positions: read.positions ? unionPositions(read.positions, positions) : positions,
    };
  });
  if (featuresOf(shape.metadata).deletionVectors) return writeVectors(writer, all);
  return collect(
    mapOrdered(all, CONCURRENT_FILES, ({ data, positions }) =>
      writePositionDeletes(writer, data, positions),
    ),
  );
}

/** `label` goes into the file's name. */
export async function writePositionDeletes(
  writer: SnapshotWriter,
  data: Pick<ContentFile, "path" | "specId" | "partition">,
  positions: RowPositions,
  label = "",
): Promise<ContentFile> {
  const { specId, partition } = data;
  const name = newDataName(writer.shape.spec(specId), partition, label + POSITION_FILE_SUFFIX);
  const path = writer.pathOf("data", name);
  const groups = rowGroups(data.path, positions);
  const { size, rowCount } = await writer.writeParquet(path, FIELDS, groups);
  // Equal bounds, never shortened, tell older engines that it names one file.
  const bounds = (position: number) => [
    { key: FILE_PATH_FIELD.id, value: Buffer.from(data.path) },
    { key: POSITION_FIELD.id, value: encodeValue(POSITION_FIELD.type, BigInt(position)) },
  ];
  const metrics = { lower_bounds: bounds(positions[0]), upper_bounds: bounds(positions.at(-1)!) };
  return {
    content: POSITION_DELETES,
    path: writer.files.paths.record(path),
    format: "PARQUET",
    specId,
    partition,
    rowCount,
    size,
    referencedDataFile: data.path,
    metrics: () => metrics,
  };
}

function* rowGroups(path: string, positions: RowPositions): Generator<Batch[]> {
  const paths = constantColumn(FILE_PATH_FIELD.type, path, Math.min(positions.length, BATCH_ROWS));
  const batchFrom = (start: number): Batch => {
    const some = positions.subarray(start, start + BATCH_ROWS);
    const { length } = some;
    const values = new BigInt64Array(length);
    const words = wordsOf(values);
    for (let row = 0; row < length; row++) words[2 * row] = some[row];
    const column = { layout: "long", type: POSITION_FIELD.type, length, values } as const;
    return { fields: FIELDS, columns: [slice(paths, 0, length), column], length };
  };
  for (let start = 0; start < positions.length; start += ROWS_PER_GROUP) {
    const length = Math.ceil(Math.min(ROWS_PER_GROUP, positions.length - start) / BATCH_ROWS);
    yield Array.from({ length }, (_, batch) => batchFrom(start + batch * BATCH_ROWS));
  }
}
