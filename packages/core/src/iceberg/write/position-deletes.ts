import type { Batch } from "../../columns/column.js";
import { unionPositions } from "../../columns/positions.js";
import { constantColumn } from "../../columns/scalars.js";
import type { PositionDelete } from "../../format/change-set.js";
import type { RowPositions } from "../../format/data-file.js";
import { type ContentFile, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { encodeValue } from "../metadata/single-value.js";
import { onlyTargetOf } from "../read/delete-index.js";
import { FILE_PATH_FIELD, POSITION_FIELD } from "../read/delete-reader.js";
import { type IcebergFile, POSITION_FILE_SUFFIX } from "../read/iceberg-file.js";
import { newDataPath } from "./layout.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

const FIELDS = [FILE_PATH_FIELD, POSITION_FIELD];
/** Every row repeats the data file's path, so this bounds memory. */
const ROWS_PER_GROUP = 131_072;

/** The delete files that name only this data file. */
export function ownDeletes(file: IcebergFile): ContentFile[] {
  return file.deletes.filter((deletes) => onlyTargetOf(deletes) !== undefined);
}

/** Writes one delete file with the new positions and the file's earlier ones, which it replaces. */
export async function extendDeletes(
  writer: SnapshotWriter,
  { file, positions }: PositionDelete,
): Promise<ContentFile> {
  const { file: data } = (file as IcebergFile).entry;
  const own = ownDeletes(file as IcebergFile);
  const earlier = await writer.files.deletes.read(data, own, writer.shape, writer.options);
  const all = earlier.positions ? unionPositions(earlier.positions, positions) : positions;
  return writePositionDeletes(writer, data, all);
}

/** `label` goes into the file's name. */
export async function writePositionDeletes(
  writer: SnapshotWriter,
  data: Pick<ContentFile, "path" | "specId" | "partition">,
  positions: RowPositions,
  label = "",
): Promise<ContentFile> {
  const { specId, partition } = data;
  const path = newDataPath(writer.shape.spec(specId), partition, label + POSITION_FILE_SUFFIX);
  const { size, rowCount } = await writer.writeParquet(path, FIELDS, rows(data.path, positions));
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

function* rows(path: string, positions: RowPositions): Generator<Batch> {
  for (let start = 0; start < positions.length; start += ROWS_PER_GROUP) {
    const values = BigInt64Array.from(positions.subarray(start, start + ROWS_PER_GROUP), BigInt);
    const { length } = values;
    yield {
      fields: FIELDS,
      columns: [
        constantColumn(FILE_PATH_FIELD.type, path, length),
        { layout: "long", type: POSITION_FIELD.type, length, values },
      ],
      length,
    };
  }
}
