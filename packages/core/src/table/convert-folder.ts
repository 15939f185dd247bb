import { VarveError } from "#errors";
import { noMetrics } from "../engine/metrics.js";
import { runTransaction, type WriteResult } from "../engine/run-transaction.js";
import type { TableFormat } from "../format/table-format.js";
import {
  type Conversion,
  type ConversionOptions,
  convert,
  planConversion,
} from "../operations/convert/convert.js";
import { checkByName } from "../operations/definition-rules.js";
import { checkChoice, checkOptions, checkText } from "../runtime/options.js";
import { sumOf } from "../runtime/sum-of.js";
import { schemaToString } from "../schema/type-text.js";
import {
  findTable,
  FORMAT_NAMES,
  type FormatName,
  type LocationOptions,
  newFormat,
  withFormatVersion,
} from "./formats.js";
import { OpenTable, type AccessOptions } from "./open-table.js";

export interface ConvertOptions
  extends ConversionOptions, Pick<LocationOptions, "storage">, Pick<AccessOptions, "user"> {
  /** "delta" by default. */
  format?: FormatName;
  /** For Iceberg. 2 by default. */
  formatVersion?: 1 | 2 | 3;
  /** Only reports the table that it would make. */
  dryRun?: boolean;
}

export interface ConvertResult extends WriteResult {
  /** As DDL. */
  schema: string;
  partitionBy: readonly string[];
}

export async function convertFolder(url: string, options: ConvertOptions): Promise<ConvertResult> {
  checkOptions("convert", options, [
    "format",
    "formatVersion",
    "partitionSchema",
    "properties",
    "dryRun",
    "storage",
    "user",
    "signal",
    "onProgress",
  ]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  checkByName("properties", options.properties);
  checkChoice("format", options.format, FORMAT_NAMES);
  checkChoice("formatVersion", options.formatVersion, [1, 2, 3]);
  checkText("partitionSchema", options.partitionSchema);
  const { folder, format: existing } = await findTable(url, options);
  if (existing) throw new VarveError("TABLE_EXISTS", `${folder.url} is a table already.`);

  const format = await newFormat(folder, options.format ?? "delta");
  const plan = format.name === "delta" ? planForDelta : planForIceberg;
  const conversion = await plan(format, {
    ...options,
    properties: withFormatVersion(format.name, options),
  });
  const { definition, files } = conversion;
  const shape = { schema: schemaToString(definition.schema), partitionBy: definition.partitionBy };
  if (!options.dryRun) {
    const context = new OpenTable(format, { user: options.user });
    return {
      ...(await runTransaction(context, convert(conversion), { signal: options.signal })),
      ...shape,
    };
  }
  const rowsInserted = sumOf(files, ({ rowCount }) => rowCount);
  const metrics = {
    ...noMetrics(),
    rowsInserted,
    filesAdded: files.length,
    bytesAdded: sumOf(files, ({ size }) => size),
  };
  return { version: 0, committed: false, metrics, ...shape };
}

async function planForDelta(format: TableFormat, options: ConversionOptions): Promise<Conversion> {
  const conversion = await planConversion(format.folder, options);
  if (!format.draft(conversion.definition).capabilities.columnMapping) return conversion;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    "The files know their columns by name, so convert the folder first and turn on column mapping after.",
  );
}

async function planForIceberg(
  format: TableFormat,
  options: ConversionOptions,
): Promise<Conversion> {
  const { IcebergConversion } = await import("../publish/iceberg-conversion.js");
  const iceberg = new IcebergConversion();
  const { definition, files } = await planConversion(format.folder, options, (file) =>
    iceberg.addFile(file),
  );
  return { definition: iceberg.define(format, definition), files };
}
