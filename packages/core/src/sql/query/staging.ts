/** Passes the rows that Varve has read to DuckDB, through temporary Parquet files. */
import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, VarveError } from "#errors";
import { LocalStore } from "#storage";
import { batchBytes } from "../../columns/batch.js";
import type { Batch, Column, StructColumn } from "../../columns/column.js";
import { columnOf, constantColumn } from "../../columns/scalars.js";
import { textEncoder } from "../../columns/to-json.js";
import { ParquetWriter } from "../../parquet/parquet-writer.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
import { settings } from "../../runtime/settings.js";
import {
  BINARY,
  BOOLEAN,
  childFields,
  field,
  INTEGER,
  STRING,
  TIMESTAMP_NS,
  withChildFields,
} from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";

const ROW_GROUP_ROWS = 120_000;
const ROW_GROUP_BYTES = 32 * 2 ** 20;

/** A Parquet file needs a column, even if only its rows are counted. */
const FILLER = field("filler", BOOLEAN);

export class Staging {
  #folder: Promise<string> | undefined;

  constructor(private readonly signal: AbortSignal | undefined) {}

  /**
   * Writes the batches to a file, and returns its path. Its columns are named `c0`, `c1` and so on.
   */
  async write(fields: Schema, batches: AnyIterable<Batch>): Promise<string> {
    const { tempDir } = settings();
    const folder = await (this.#folder ??= mkdtemp(join(tempDir, "varve-sql-")).catch(
      (cause: unknown) => {
        throw new VarveError(
          "STORAGE_FAILED",
          `The query needs room in ${tempDir} (tempDir): ${messageOf(cause)}`,
          { cause },
        );
      },
    ));
    const name = `${randomUUID()}.parquet`;
    const staged =
      fields.length > 0
        ? fields.map(({ type }, at) => field(`c${at}`, stagedType(type)))
        : [FILLER];
    const writer = new ParquetWriter(new LocalStore(folder), name, staged, {
      compression: "snappy",
      signal: this.signal,
    });
    try {
      let group: Batch[] = [];
      let [rows, bytes] = [0, 0];
      for await (const batch of batches) {
        const { length } = batch;
        const columns = staged.map(({ type }, at) =>
          batch.columns[at]
            ? stagedColumn(batch.columns[at], type)
            : constantColumn(type, null, length),
        );
        group.push({ fields: staged, columns, length });
        [rows, bytes] = [rows + length, bytes + batchBytes(batch)];
        if (rows < ROW_GROUP_ROWS && bytes < ROW_GROUP_BYTES) continue;
        await writer.write(group);
        [group, rows, bytes] = [[], 0, 0];
      }
      await writer.write(group);
      await writer.close();
    } catch (error) {
      await writer.abort();
      throw error;
    }
    return join(folder, name);
  }

  async clear(): Promise<void> {
    const folder = await this.#folder?.catch(() => undefined);
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

/** Returns the type without field ids and physical names. A variant is staged as JSON text. */
function stagedType(type: DataType): DataType {
  if (type.kind === "variant" || type.kind === "void")
    return type.kind === "void" ? INTEGER : STRING;
  if (type.kind === "timestamptz_ns") return TIMESTAMP_NS;
  if (type.kind === "binary") return BINARY;
  const children = childFields(type).map((child, at) =>
    field(child.name, stagedType(child.type), type.kind !== "map" || at > 0),
  );
  return withChildFields(type, children);
}

function stagedColumn(column: Column, type: DataType): Column {
  if (column.type.kind === "void") return constantColumn(type, null, column.length);
  if (column.type.kind === "variant") {
    const json = textEncoder(column);
    return columnOf(
      type,
      Array.from({ length: column.length }, (_, row) => json(row)),
    );
  }
  if (!("children" in column)) return { ...column, type };
  const children = childFields(type).map((child, at) =>
    stagedColumn(column.children[at], child.type),
  );
  return { ...(column as StructColumn), type, children };
}
