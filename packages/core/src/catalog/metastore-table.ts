/** How Delta and Iceberg tables are recorded in a Hive Metastore, and in Glue, which follows it. */
import { VarveError } from "#errors";
import type { DataType, Schema } from "../schema/types.js";
import { printType } from "../schema/ddl-printer.js";
import type { CatalogEntry, MetadataSwap, NewCatalogEntry } from "./driver.js";
import { notDeltaOrIceberg } from "./driver-support.js";

export type Parameters = Readonly<Record<string, string>>;

/** The parts of a metastore's table that say what it is, and where. */
export interface MetastoreTable {
  readonly tableType: string | undefined;
  readonly location: string | undefined;
  readonly parameters: Parameters;
  readonly serdeParameters: Parameters;
}

export interface MetastoreColumn {
  readonly name: string;
  readonly type: string;
  readonly comment: string | undefined;
}

export const METADATA_LOCATION = "metadata_location";
export const EXTERNAL_TABLE = "EXTERNAL_TABLE";
const PROVIDER = "spark.sql.sources.provider";
const MAX_COMMENT_LENGTH = 255;
/** What other engines copy from the metadata at each commit, and ours would make false. */
const COPIED =
  /^(current-snapshot-.*|snapshot-count|current-schema|default-(partition-spec|sort-order)|engine\.hive\.lock-enabled|numRows|numFiles|totalSize)$/;

export function entryOf(name: string, table: MetastoreTable): CatalogEntry {
  const { parameters, serdeParameters, tableType = "an unknown type" } = table;
  const marks = [parameters.table_type, parameters[PROVIDER], parameters.classification];
  const is = (format: string) => marks.some((mark) => mark?.toLowerCase() === format);
  const metadataLocation = parameters[METADATA_LOCATION];
  // Spark records a placeholder as the location of a table that Hive cannot read.
  const location = serdeParameters.path ?? table.location?.replace(/-__PLACEHOLDER__$/, "");
  // A Delta table with Iceberg metadata beside it must be written through its log.
  if (is("delta") && location) return { format: "delta", location };
  if (is("iceberg") && metadataLocation) return { format: "iceberg", metadataLocation };
  throw notDeltaOrIceberg(name, marks.find(Boolean) ?? tableType);
}

export function newTable(entry: NewCatalogEntry): MetastoreTable {
  const { location } = entry;
  const common = { tableType: EXTERNAL_TABLE, location };
  if (entry.format === "iceberg") {
    const parameters = { table_type: "ICEBERG", [METADATA_LOCATION]: entry.metadataLocation };
    return { ...common, parameters: { EXTERNAL: "TRUE", ...parameters }, serdeParameters: {} };
  }
  const parameters = {
    EXTERNAL: "TRUE",
    table_type: "DELTA",
    [PROVIDER]: "delta",
    // An empty schema tells Spark to take it from the log.
    "spark.sql.sources.schema.numParts": "1",
    "spark.sql.sources.schema.part.0": '{"type":"struct","fields":[]}',
    "spark.sql.partitionProvider": "catalog",
  };
  return {
    ...common,
    parameters,
    serdeParameters: { path: location, "serialization.format": "1" },
  };
}

export function swappedParameters(
  parameters: Parameters,
  { expected, next }: MetadataSwap,
): Parameters {
  const kept = Object.entries(parameters).filter(([key]) => !COPIED.test(key));
  return {
    ...Object.fromEntries(kept),
    [METADATA_LOCATION]: next,
    previous_metadata_location: expected,
  };
}

/** The columns that a metastore shows to people. Engines take the schema from the table's files. */
export function columnsOf(schema: Schema): MetastoreColumn[] {
  return schema.map(({ name, type, comment }) => ({
    name,
    type: hiveType(type),
    comment: comment?.replace(/\s+/g, " ").slice(0, MAX_COMMENT_LENGTH).toWellFormed(),
  }));
}

function hiveType(type: DataType): string {
  if (type.kind === "array") return `array<${hiveType(type.element.type)}>`;
  if (type.kind === "map") return `map<${hiveType(type.key.type)},${hiveType(type.value.type)}>`;
  if (type.kind === "struct") {
    const members = type.fields.map(
      (field) => `${field.name.replace(/\W/g, "_")}:${hiveType(field.type)}`,
    );
    return `struct<${members.join(",")}>`;
  }
  if (type.kind.startsWith("timestamp")) return "timestamp";
  if (type.kind === "fixed") return "binary";
  const name = printType(type, "spark");
  return /^(boolean|\w*int|float|double|decimal.*|date|binary)$/.test(name) ? name : "string";
}

/** A metastore's namespaces are databases, which do not nest. */
export function databaseOf(namespace: readonly string[]): string {
  if (namespace.length === 1) return namespace[0];
  throw new VarveError(
    "INVALID_ARGUMENT",
    `This catalog's namespaces have one level, and ${namespace.join(".")} has ${namespace.length}. Name a table as DATABASE.TABLE.`,
  );
}

/** A metastore would store any other name in lower case, or refuse it, or engines could not spell it. */
export function checkNewName(name: string): void {
  if (/^[a-z0-9_-]+$/.test(name)) return;
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${JSON.stringify(name)} cannot be a name in this catalog. Use lower-case letters, digits and underscores.`,
  );
}
