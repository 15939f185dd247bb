/** The Avro schemas of manifests and manifest lists, with the field ids that the specification fixes. */
import type { DataType } from "../../schema/types.js";
import {
  FORMAT_FEATURES,
  type FormatVersion,
  NEWEST_FORMAT_VERSION,
} from "../metadata/format-versions.js";
import type { PartitionSpec } from "../partitioning/partition-spec.js";
import type { AvroField, AvroSchema } from "../../avro/library.js";
import type { RecordLayout } from "./avro.js";

function required(id: number, name: string, type: AvroSchema): AvroField {
  return { name, type, "field-id": id };
}

function optional(id: number, name: string, type: AvroSchema): AvroField {
  return { name, type: ["null", type], default: null, "field-id": id };
}

function onlyIf(wanted: boolean, ...fields: AvroField[]): AvroField[] {
  return wanted ? fields : [];
}

function record(name: string, fields: AvroField[]): AvroSchema {
  return { type: "record", name, fields };
}

function list(elementId: number, items: AvroSchema): AvroSchema {
  return { type: "array", items, "element-id": elementId };
}

function byColumn(keyId: number, valueType: string): AvroSchema {
  const pair = [required(keyId, "key", "int"), required(keyId + 1, "value", valueType)];
  return { type: "array", items: record(`k${keyId}_v${keyId + 1}`, pair), logicalType: "map" };
}

const DETAIL_FIELDS = [
  optional(108, "column_sizes", byColumn(117, "long")),
  optional(109, "value_counts", byColumn(119, "long")),
  optional(110, "null_value_counts", byColumn(121, "long")),
  optional(137, "nan_value_counts", byColumn(138, "long")),
  optional(125, "lower_bounds", byColumn(126, "bytes")),
  optional(128, "upper_bounds", byColumn(129, "bytes")),
  optional(131, "key_metadata", "bytes"),
  optional(132, "split_offsets", list(133, "long")),
  optional(140, "sort_order_id", "int"),
];

export function manifestSchema(version: FormatVersion, spec?: PartitionSpec): AvroSchema {
  const features = FORMAT_FEATURES[version];
  const names = new Set<string>();
  const partition = (spec?.fields ?? []).map(({ id, name, type }) => {
    const safe = avroName(name);
    const unique = names.has(safe) ? `${safe}_${id}` : safe;
    names.add(unique);
    return optional(id, unique, partitionValueSchema(type, id));
  });
  const file = record("r2", [
    ...onlyIf(features.deleteManifests, required(134, "content", "int")),
    required(100, "file_path", "string"),
    required(101, "file_format", "string"),
    required(102, "partition", record("r102", partition)),
    required(103, "record_count", "long"),
    required(104, "file_size_in_bytes", "long"),
    ...onlyIf(features.deprecatedFields, required(105, "block_size_in_bytes", "long")),
    ...DETAIL_FIELDS,
    ...onlyIf(features.equalityDeletes, optional(135, "equality_ids", list(136, "int"))),
    ...onlyIf(features.positionDeletes, optional(143, "referenced_data_file", "string")),
    ...onlyIf(features.rowLineage, optional(142, "first_row_id", "long")),
    ...onlyIf(
      features.deletionVectors,
      optional(144, "content_offset", "long"),
      optional(145, "content_size_in_bytes", "long"),
    ),
  ]);
  return record("manifest_entry", [
    required(0, "status", "int"),
    (features.inheritedSnapshotIds ? optional : required)(1, "snapshot_id", "long"),
    ...onlyIf(
      features.sequenceNumbers,
      optional(3, "sequence_number", "long"),
      optional(4, "file_sequence_number", "long"),
    ),
    required(2, "data_file", file),
  ]);
}

export function manifestListSchema(version: FormatVersion): AvroSchema {
  const features = FORMAT_FEATURES[version];
  const count = features.requiredManifestCounts ? required : optional;
  const sequencing = [
    required(515, "sequence_number", "long"),
    required(516, "min_sequence_number", "long"),
  ];
  const summary = record("r508", [
    required(509, "contains_null", "boolean"),
    optional(518, "contains_nan", "boolean"),
    optional(510, "lower_bound", "bytes"),
    optional(511, "upper_bound", "bytes"),
  ]);
  return record("manifest_file", [
    required(500, "manifest_path", "string"),
    required(501, "manifest_length", "long"),
    required(502, "partition_spec_id", "int"),
    ...onlyIf(features.deleteManifests, required(517, "content", "int")),
    ...onlyIf(features.sequenceNumbers, ...sequencing),
    required(503, "added_snapshot_id", "long"),
    count(504, "added_files_count", "int"),
    count(505, "existing_files_count", "int"),
    count(506, "deleted_files_count", "int"),
    count(512, "added_rows_count", "long"),
    count(513, "existing_rows_count", "long"),
    count(514, "deleted_rows_count", "long"),
    optional(507, "partitions", list(508, summary)),
    optional(519, "key_metadata", "bytes"),
    ...onlyIf(features.rowLineage, optional(520, "first_row_id", "long")),
  ]);
}

export const MANIFEST_LAYOUT: RecordLayout = {
  names: new Map(namesById(manifestSchema(NEWEST_FORMAT_VERSION))),
  exact: new Set(["snapshot_id"]),
  tuple: "partition",
  deferred: new Set(DETAIL_FIELDS.map((field) => field.name)),
};

export const MANIFEST_LIST_LAYOUT: RecordLayout = {
  names: new Map(namesById(manifestListSchema(NEWEST_FORMAT_VERSION))),
  exact: new Set(["added_snapshot_id"]),
};

function namesById(schema: AvroSchema | undefined): [number, string][] {
  if (Array.isArray(schema)) return schema.flatMap(namesById);
  if (typeof schema !== "object") return [];
  return (
    schema.fields?.flatMap((field) => [
      [field["field-id"]!, field.name] as [number, string],
      ...namesById(field.type),
    ]) ?? namesById(schema.items)
  );
}

/** The fewest bytes that hold every decimal of this precision. */
export function decimalSize(precision: number): number {
  return Math.ceil((precision * Math.log2(10) + 1) / 8);
}

function partitionValueSchema(type: DataType, id: number): AvroSchema {
  const fixed = (size: number) => ({ type: "fixed", name: `fixed_${id}`, size });
  switch (type.kind) {
    case "byte":
    case "short":
    case "integer":
      return "int";
    case "date":
      return { type: "int", logicalType: "date" };
    case "time":
      return { type: "long", logicalType: "time-micros" };
    case "timestamp":
    case "timestamp_ntz":
      return {
        type: "long",
        logicalType: "timestamp-micros",
        "adjust-to-utc": type.kind === "timestamp",
      };
    case "timestamp_ns":
    case "timestamptz_ns":
      return {
        type: "long",
        logicalType: "timestamp-nanos",
        "adjust-to-utc": type.kind === "timestamptz_ns",
      };
    case "decimal": {
      const { precision, scale } = type;
      return { ...fixed(decimalSize(precision)), logicalType: "decimal", precision, scale };
    }
    case "uuid":
      return { ...fixed(16), logicalType: "uuid" };
    case "fixed":
      return fixed(type.length);
    case "binary":
      return "bytes";
    default:
      return type.kind;
  }
}

function avroName(name: string): string {
  const escape = (character: string) => `_x${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return name.replace(/\W/g, escape).replace(/^(?=\d)/, "_");
}
