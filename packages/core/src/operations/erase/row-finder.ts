/** Looks for rows in files as they are stored: behind deletes too, and whether or not a version has them. */
import { isVarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import { folderValues, partitionValue } from "../../data-files/hive-partitions.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { readFiles } from "../../engine/read-files.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { DataFile, FileConstant } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import type { Schema } from "../../schema/types.js";

/** Iceberg reserves the ids from here on. A file that starts with one holds positions, and no rows. */
const FIRST_RESERVED_ID = 2147483447;

export interface StoredFile extends Pick<DataFile, "path" | "size"> {
  /** Set if the table's latest version has the file. */
  readonly live?: DataFile;
}

export class RowFinder {
  constructor(
    readonly view: TableView,
    readonly filter: BoundExpression,
    readonly signal: AbortSignal | undefined,
  ) {}

  /**
   * Counts the matching rows, and passes their `fields` to `onRows`. Resolves to `undefined` for a
   * file that is not live and cannot be read as the table's rows. A file that is gone has none.
   */
  async count(
    stored: StoredFile,
    fields: Schema = [],
    onRows?: (batch: Batch) => void,
  ): Promise<number | undefined> {
    const { view, filter, signal } = this;
    const { path, size, live } = stored;
    try {
      const format = live?.format ?? /\.(orc|avro)$/.exec(path)?.[1] ?? "parquet";
      if (!live) {
        const opened = await openDataFile(view.folder, { path, size, format }, { signal });
        if ((opened.fields.at(0)?.id ?? 0) >= FIRST_RESERVED_ID) return 0;
      }
      const file: DataFile = {
        ...{ path, size, format, rowCount: undefined, deleteFileCount: 0, deletedRowCount: 0 },
        constants: live?.constants ?? this.#folderConstants(path),
        partition: { key: "", describe: () => ({}) },
        statistics: { bounds: () => undefined },
      };
      let count = 0;
      for await (const { batch } of readFiles(view, [{ file }], { fields, filter, signal })) {
        count += batch.length;
        if (batch.length > 0) onRows?.(batch);
      }
      return count;
    } catch (error) {
      if (live) throw error;
      if (isVarveError(error, "FILE_NOT_FOUND")) return 0;
      const unreadable = ["CORRUPT_FILE", "UNSUPPORTED_FEATURE", "SCHEMA_MISMATCH"] as const;
      if (isVarveError(error, ...unreadable, "INVALID_VALUE", "EVALUATION_FAILED"))
        return undefined;
      throw error;
    }
  }

  /** A Delta file stores no partition columns, so their values come from its folders' names. */
  #folderConstants(path: string): FileConstant[] {
    const { definition, capabilities } = this.view.state;
    if (capabilities.partitionEvolution) return [];
    return folderValues(path).flatMap(([folder, text]) => {
      const field = definition.schema.find((each) => (each.physicalName ?? each.name) === folder);
      if (!field) return [];
      return [{ path: [field.name], value: partitionValue(field, text, path), overrides: false }];
    });
  }
}
