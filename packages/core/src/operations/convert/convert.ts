import { VarveError } from "#errors";
import type { Folder, ObjectMeta } from "#storage";
import { sumOf } from "../../engine/metrics.js";
import type { Operation } from "../../engine/run-transaction.js";
import type { WrittenFile } from "../../format/data-file.js";
import type { TableDefinition } from "../../format/table-state.js";
import { footerStatistics } from "../../parquet/footer-statistics.js";
import { openParquet } from "../../parquet/parquet-file.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { childFields, isNested, sameType } from "../../schema/data-types.js";
import { mergeSchemas } from "../../schema/evolve.js";
import { findField, pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { FieldPath, Schema } from "../../schema/types.js";
import { asNewColumns } from "../store-rows.js";
import { hivePartitions } from "./hive-partitions.js";

const FOOTERS_AT_ONCE = 16;
/**
 * Such a folder shows that some of the files beside it may be obsolete, or belong to another table.
 */
const FOREIGN_LOG = /(?:^|\/)(?:_delta_log|_spark_metadata|\.hoodie)\//;

export interface Conversion {
  readonly definition: TableDefinition;
  readonly files: readonly WrittenFile[];
}

export interface ConversionOptions extends LongCallOptions {
  /** Types for partition columns, such as `day date, shop string`. Others are told from the folder names. */
  partitionSchema?: string;
  properties?: Readonly<Record<string, string>>;
}

const isHidden = (name: string) =>
  name.startsWith(".") || (name.startsWith("_") && !name.includes("="));

async function listDataFiles(
  folder: Folder,
  signal: AbortSignal | undefined,
): Promise<ObjectMeta[]> {
  const found: ObjectMeta[] = [];
  for await (const object of folder.list("", { signal })) {
    if (FOREIGN_LOG.test(object.path)) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `${object.path} belongs to a log that says which files count, so the folder is not plain Parquet. Append its rows to a new table instead.`,
        { details: { path: object.path } },
      );
    }
    if (object.size > 0 && !object.path.split("/").some(isHidden)) found.push(object);
  }
  if (found.length > 0) return found.sort((a, b) => (a.path < b.path ? -1 : 1));
  throw new VarveError("INVALID_INPUT", `There are no Parquet files in ${folder.url}.`);
}

/** Reads every footer. A file that is not Parquet is refused, because vacuum would later delete it. */
export async function planConversion(
  folder: Folder,
  options: ConversionOptions,
): Promise<Conversion> {
  const { partitionSchema, properties = {}, signal, onProgress } = options;
  const objects = await listDataFiles(folder, signal);
  const partitions = hivePartitions(
    objects.map(({ path }) => path),
    partitionSchema,
  );
  const isStored = (name: string) => !findField(partitions.fields, name);
  const open = ({ path, size }: ObjectMeta) => openParquet(folder, path, { size, signal });

  let schema: Schema = [];
  const files: WrittenFile[] = [];
  for await (const file of mapOrdered(objects, FOOTERS_AT_ONCE, open)) {
    const fields = asNewColumns(file.fields).filter(({ name }) => isStored(name));
    // This throws for a file that scans would be unable to read.
    file.project(fields, { matchBy: "name" });
    refuseOtherTypes(schema, fields, file.path, []);
    schema = mergeSchemas(schema, fields);
    const { columns, ...counts } = footerStatistics(file);
    files.push({
      ...counts,
      columns: columns.filter(({ path }) => isStored(path[0])),
      path: file.path,
      partition: partitions.values[files.length],
      createdAt: Date.now(),
    });
    onProgress?.({
      phase: "reading footers",
      unit: "files",
      done: files.length,
      total: objects.length,
    });
  }
  const partitionBy = partitions.fields.map(({ name }) => name);
  return {
    files,
    definition: {
      schema: [...schema, ...partitions.fields],
      partitionBy,
      properties,
      constraints: {},
    },
  };
}

function refuseOtherTypes(known: Schema, fields: Schema, file: string, parent: FieldPath): void {
  for (const { name, type } of fields) {
    const earlier = findField(known, name)?.type;
    if (!earlier) continue;
    const path = [...parent, name];
    if (isNested(type) && type.kind === earlier.kind) {
      refuseOtherTypes(childFields(earlier), childFields(type), file, path);
    } else if (!sameType(type, earlier)) {
      throw new VarveError(
        "SCHEMA_MISMATCH",
        `${pathToString(path)} is ${typeToString(type)} in ${file}, but ${typeToString(earlier)} in the files before it. Create a table and append the files to it instead.`,
        { details: { path: file, column: pathToString(path) } },
      );
    }
  }
}

export function convert({ definition, files }: Conversion): Operation {
  return {
    name: "CONVERT",
    parameters: { partitionedBy: JSON.stringify(definition.partitionBy), sourceFormat: "parquet" },
    define: async () => definition,
    async run(transaction) {
      if (transaction.base.version >= 0) {
        throw new VarveError(
          "TABLE_EXISTS",
          "Another writer made a table of the folder meanwhile.",
        );
      }
      transaction.insert(files);
    },
    metrics: () => ({
      numConvertedFiles: files.length,
      numOutputRows: sumOf(files, ({ rowCount }) => rowCount),
    }),
  };
}
