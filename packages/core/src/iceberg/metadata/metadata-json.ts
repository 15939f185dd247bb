import { gunzipSync } from "node:zlib";
import { messageOf, VarveError } from "#errors";
import { fromUtf8 } from "#storage";
import validate from "#validators/iceberg-metadata";
import { parseExactJson, stringifyExactJson } from "../../runtime/exact-json.js";
import { featuresOf, NEWEST_FORMAT_VERSION } from "./format-versions.js";
import {
  findRef,
  FIRST_PARTITION_FIELD_ID,
  MAIN_BRANCH,
  type PartitionFieldJson,
  schemaById,
  type SchemaJson,
  specById,
  type TableMetadata,
} from "./table-metadata.js";

/** The JSON once it is validated. Its ids can still be numbers, or anything else. */
type StoredMetadata = Partial<TableMetadata> &
  Pick<TableMetadata, "format-version" | "location" | "last-updated-ms" | "last-column-id"> & {
    schema?: SchemaJson;
    "partition-spec"?: PartitionFieldJson[];
    "current-snapshot-id"?: unknown;
  };

const NO_SNAPSHOT = -1n;
const itemTexts = new WeakMap<object, string>();

/** Reads a metadata file's bytes, which may be gzipped. `name` is for messages. */
export function decodeMetadata(bytes: Uint8Array, name: string): TableMetadata {
  let json: unknown;
  try {
    const gzipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
    json = parseExactJson(fromUtf8(gzipped ? gunzipSync(bytes) : bytes));
  } catch (cause) {
    throw corrupt(name, messageOf(cause), cause);
  }
  return metadataFromJson(json, name);
}

/** Validates the output of `parseExactJson`, and fills in what V1 may leave out. */
export function metadataFromJson(json: unknown, name: string): TableMetadata {
  const version = (json as { "format-version"?: unknown } | null)?.["format-version"];
  if (typeof version === "number" && version > NEWEST_FORMAT_VERSION) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `${name} is in Iceberg format version ${version} (V${version}). Varve supports V1 to V${NEWEST_FORMAT_VERSION}; use another engine for this table.`,
      { details: { feature: `v${version}` } },
    );
  }
  if (!validate(json)) {
    const [error] = validate.errors ?? [];
    throw corrupt(name, `${error?.instancePath || "it"} ${error?.message}`);
  }
  return normalize(withoutNulls(json as StoredMetadata), name);
}

function normalize(json: StoredMetadata, name: string): TableMetadata {
  const { schema, "partition-spec": onlySpec, "current-snapshot-id": current, ...rest } = json;
  const toId = (value: unknown): bigint => {
    if (typeof value === "bigint" || Number.isSafeInteger(value)) return BigInt(value as number);
    throw corrupt(name, `${String(value)} is no snapshot id`);
  };
  const withId = <T extends { "snapshot-id": bigint }>(item: T): T => ({
    ...withoutNulls(item),
    "snapshot-id": toId(item["snapshot-id"]),
  });

  const schemas = (json.schemas ?? [schema!]).map((each) => ({
    ...each,
    "schema-id": each["schema-id"] ?? 0,
  }));
  const specs = (json["partition-specs"] ?? [{ "spec-id": 0, fields: onlySpec! }]).map((spec) => ({
    ...spec,
    fields: spec.fields.map((field, index) => ({
      ...field,
      "field-id": field["field-id"] ?? FIRST_PARTITION_FIELD_ID + index,
    })),
  }));
  const partitionIds = specs.flatMap((spec) => spec.fields.map((field) => field["field-id"]));
  const refs = new Map(Object.entries(json.refs ?? {}).map(([key, ref]) => [key, withId(ref)]));
  if (current !== undefined && toId(current) !== NO_SNAPSHOT) {
    refs.set(MAIN_BRANCH, {
      ...refs.get(MAIN_BRANCH),
      "snapshot-id": toId(current),
      type: "branch",
    });
  }
  return {
    ...rest,
    "last-sequence-number": json["last-sequence-number"] ?? 0,
    "current-schema-id": json["current-schema-id"] ?? schema?.["schema-id"] ?? 0,
    schemas,
    "default-spec-id": json["default-spec-id"] ?? 0,
    "partition-specs": specs,
    "last-partition-id":
      json["last-partition-id"] ?? Math.max(FIRST_PARTITION_FIELD_ID - 1, ...partitionIds),
    "default-sort-order-id": json["default-sort-order-id"] ?? 0,
    "sort-orders": json["sort-orders"] ?? [{ "order-id": 0, fields: [] }],
    properties: json.properties ?? {},
    refs: Object.fromEntries(refs),
    snapshots: (json.snapshots ?? []).map((stored) => {
      const { "parent-snapshot-id": parent, ...snapshot } = withId(stored);
      const hasParent = parent !== undefined && toId(parent) !== NO_SNAPSHOT;
      return hasParent ? { ...snapshot, "parent-snapshot-id": toId(parent) } : snapshot;
    }),
    statistics: json.statistics?.map(withId) ?? [],
    "partition-statistics": json["partition-statistics"]?.map(withId) ?? [],
    "snapshot-log": json["snapshot-log"]?.map(withId) ?? [],
    "metadata-log": json["metadata-log"] ?? [],
  };
}

export function encodeMetadata(metadata: TableMetadata): Uint8Array {
  const { snapshots, "snapshot-log": log, "metadata-log": files, ...rest } = metadata;
  const features = featuresOf(metadata);
  const json: Record<string, unknown> = {
    ...rest,
    "current-snapshot-id":
      findRef(metadata, MAIN_BRANCH)?.["snapshot-id"] ??
      (features.nullSnapshotId ? null : NO_SNAPSHOT),
  };

  if (!features.sequenceNumbers) delete json["last-sequence-number"];
  if (features.deprecatedFields) {
    json.schema = schemaById(metadata, metadata["current-schema-id"]);
    json["partition-spec"] = specById(metadata, metadata["default-spec-id"]).fields;
  }
  const lists = Object.entries({ snapshots, "snapshot-log": log, "metadata-log": files }).map(
    ([name, items]) => `,"${name}":[${items.map(itemText).join(",")}]`,
  );
  return Buffer.from(`${stringifyExactJson(json).slice(0, -1)}${lists.join("")}}`);
}

/** Caches the JSON of snapshots and log entries, because every commit writes them all again. */
function itemText(item: object): string {
  let text = itemTexts.get(item);
  if (text === undefined) itemTexts.set(item, (text = stringifyExactJson(item)));
  return text;
}

function withoutNulls<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null)) as T;
}

function corrupt(name: string, reason: string, cause?: unknown): VarveError {
  return new VarveError(
    "CORRUPT_LOG",
    `${name} is not valid Iceberg metadata: ${reason}. Restore it, or open an earlier metadata file.`,
    { cause, details: { path: name } },
  );
}
