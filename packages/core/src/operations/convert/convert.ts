import { VarveError } from "#errors";
import type { Folder, ObjectMeta } from "#storage";
import { FOREIGN_LOG, hivePartitions, isHiddenName } from "../../data-files/hive-partitions.js";
import type { Operation } from "../../engine/run-transaction.js";
import type { WrittenFile } from "../../format/data-file.js";
import type { TableDefinition } from "../../format/table-state.js";
import { durationUnits } from "../../parquet/footer/durations.js";
import { PHYSICAL } from "../../parquet/footer/footer.js";
import { leavesUnder } from "../../parquet/footer/stored-fields.js";
import { footerStatistics } from "../../parquet/footer-statistics.js";
import { openParquet, type ParquetFile } from "../../parquet/parquet-file.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { sumOf } from "../../runtime/sum-of.js";
import { commonFields, voidAsString } from "../../schema/common-fields.js";
import { childFields, isNested, sameType } from "../../schema/data-types.js";
import { mergeSchemas } from "../../schema/evolve.js";
import { findField, pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { FieldPath, Schema } from "../../schema/types.js";

const FOOTERS_AT_ONCE = 16;

export interface Conversion {
  readonly definition: TableDefinition;
  readonly files: readonly WrittenFile[];
}

export interface ConversionOptions extends LongCallOptions {
  /** Types for partition columns, such as `day date, shop string`. Others are told from the folder names. */
  partitionSchema?: string;
  properties?: Readonly<Record<string, string>>;
}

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
    if (object.size > 0 && !object.path.split("/").some(isHiddenName)) found.push(object);
  }
  if (found.length > 0) return found.sort((a, b) => (a.path < b.path ? -1 : 1));
  throw new VarveError("INVALID_INPUT", `There are no Parquet files in ${folder.url}.`);
}

/** Reads every footer. A file that is not Parquet is refused, so that no rows are left out. */
export async function planConversion(
  folder: Folder,
  options: ConversionOptions,
  onFile?: (file: ParquetFile) => void,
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
  const units = new Map<string, string>();
  const files: WrittenFile[] = [];
  for await (const file of mapOrdered(objects, FOOTERS_AT_ONCE, open)) {
    const fields = file.fields.filter(({ name }) => isStored(name));
    // This throws for a file that scans would be unable to read.
    file.project(fields, { matchBy: "name" });
    refuseOtherTypes(schema, fields, file.path, []);
    await refuseOtherUnits(units, file);
    await refuseNanoseconds(file, signal);
    schema = commonFields(schema, fields);
    onFile?.(file);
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
      schema: [...mergeSchemas([], voidAsString(schema)), ...partitions.fields],
      partitionBy,
      properties,
      constraints: {},
    },
  };
}

function refuseOtherTypes(known: Schema, fields: Schema, file: string, parent: FieldPath): void {
  for (const { name, type } of fields) {
    const earlier = findField(known, name)?.type;
    if (!earlier || earlier.kind === "void" || type.kind === "void") continue;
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

/** `units` has the units of the durations in the files before this one. */
async function refuseOtherUnits(units: Map<string, string>, file: ParquetFile): Promise<void> {
  for (const [column, unit] of await durationUnits(file.footer)) {
    const earlier = units.get(column) ?? unit;
    units.set(column, unit);
    if (earlier === unit) continue;
    throw new VarveError(
      "SCHEMA_MISMATCH",
      `${column} counts ${unit} in ${file.path}, but ${earlier} in the files before it. Write them again in one unit.`,
      { details: { path: file.path, column } },
    );
  }
}

/** A scan cuts times to microseconds, so columns that could hold more are read to see that they do not. */
async function refuseNanoseconds(
  file: ParquetFile,
  signal: AbortSignal | undefined,
): Promise<void> {
  const fromSpark = file.footer.metadata?.has("org.apache.spark.version");
  const fields = file.stored
    .filter((stored) =>
      leavesUnder(stored).some(
        ({ unit, physical }) => unit === "ns" || (physical === PHYSICAL.int96 && !fromSpark),
      ),
    )
    .map(({ field }) => field);
  if (fields.length === 0) return;
  const batches = file.batches(fields, { matchBy: "name", exactTimes: true, signal });
  while (!(await batches.next()).done);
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
