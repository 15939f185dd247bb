import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import { columnNamed } from "../../columns/batch.js";
import type { Scalar } from "../../columns/column.js";
import type { WrittenFile } from "../../format/data-file.js";
import type { WriteLayout } from "../../format/table-state.js";
import type { Schema } from "../../schema/types.js";
import type { AddAction } from "../log/actions.js";
import type { TableConfig } from "../metadata/table-config.js";
import type { DataFiles } from "./data-files.js";
import { encodeLogPath } from "./file-paths.js";
import { formatPartitionValue, partitionFolder, partitionValuesOf } from "./partition-values.js";
import { refuseSymlinkManifests, refuseUniForm, refuseUnstorableVoids } from "./write-rules.js";
import { encodeStatistics, nanTags } from "./write-statistics.js";

export const CHANGE_FOLDER = "_change_data/";

export function deltaLayout(config: TableConfig, files: DataFiles): WriteLayout {
  config.assertWritable();
  const { partitionFields, storedFields } = config;
  const { compression, targetFileSize, randomPrefixes, randomPrefixLength } = config.settings;
  const extension =
    compression === "uncompressed" ? "parquet" : `${compression.toLowerCase()}.parquet`;
  return {
    storedFields,
    compression,
    targetFileSize,
    partitionColumns: (batch) => partitionFields.map(({ name }) => columnNamed(batch, name)),
    newFilePath(partition, content) {
      refuseSymlinkManifests(config);
      refuseUniForm(config);
      refuseUnstorableVoids(config);
      refuseLostValues(partitionFields, partition);
      const [root, stem] = content === "data" ? ["", "part"] : [CHANGE_FOLDER, "cdc"];
      const folder = randomPrefixes
        ? randomFolder(randomPrefixLength)
        : partitionFolder(partitionFields, partition);
      return `${root}${folder}${stem}-${randomUUID()}.${extension}`;
    },
    partitionOf: (file) => file.constants.map(({ value }) => value),
    asDataFile: (file) => files.of(addAction(config, file, true)),
  };
}

/** Spreads files over a bucket's partitions, and keeps partition values out of their paths. */
function randomFolder(length: number): string {
  return `${randomUUID().replaceAll("-", "").slice(0, length)}/`;
}

function refuseLostValues(fields: Schema, partition: readonly Scalar[]): void {
  const lost = fields.find(
    (field, index) => !field.nullable && formatPartitionValue(field, partition[index]) === null,
  );
  if (!lost) return;
  throw new VarveError(
    "CONSTRAINT_VIOLATION",
    `The partition column ${lost.name} is NOT NULL, and Delta stores an empty partition value as null. Give it a value. Nothing was written.`,
    { details: { constraint: "NOT NULL", column: lost.name } },
  );
}

/** The members that `add` and `cdc` share. */
export function locateFile({ partitionFields }: TableConfig, file: WrittenFile) {
  return {
    path: encodeLogPath(file.path),
    partitionValues: partitionValuesOf(partitionFields, file.partition),
    size: file.size,
  };
}

export function addAction(config: TableConfig, file: WrittenFile, dataChange: boolean): AddAction {
  return {
    ...locateFile(config, file),
    modificationTime: Date.now(),
    dataChange,
    stats: encodeStatistics(file, config.indexedColumns, config.settings.stringBoundLength),
    tags: nanTags(file, config.storedFields),
  };
}
