/** The table properties that Varve knows, and what they say. */
import { VarveError } from "#errors";
import { CODEC_NAMES } from "../../format/codec-names.js";
import { BYTES, DAY_MS, DURATION, FLAG, oneOf, TEXT, wholeNumber } from "./property-values.js";
import type { ValueKind } from "./property-values.js";

export type Properties = Readonly<Record<string, string>>;

interface Property<T> {
  readonly key: string;
  readonly kind: ValueKind<T>;
  readonly absent: T;
  /** Stands in for a value that another engine stored and that cannot be parsed. */
  readonly unparsable: T;
  /** Set by writers, and never by users. */
  readonly managed?: boolean;
}

function property<T>(
  name: string,
  kind: ValueKind<T>,
  absent: T,
  unparsable = absent,
): Property<T> {
  return { key: `delta.${name}`, kind, absent, unparsable };
}

function managed<T>(name: string, kind: ValueKind<T>, absent: T): Property<T> {
  return { ...property(name, kind, absent), managed: true };
}

const COUNT = wholeNumber(0);
const MAX_INT = 2 ** 31 - 1;
const MODES = oneOf({ none: "none", name: "name", id: "id" });
const ISOLATION = oneOf({ Serializable: "serializable", WriteSerializable: "write-serializable" });
const CODECS = oneOf(Object.fromEntries(CODEC_NAMES));
const PARQUET_VERSION: ValueKind<string> = {
  expected: "1.0.0, or a version 2 such as 2.12.0",
  parse: (text) => (/^(1\.0\.0|2\.\d+\.\d+)$/.test(text) ? text : undefined),
};

export const PROPERTIES = {
  appendOnly: property("appendOnly", FLAG, false),
  changeDataFeed: property("enableChangeDataFeed", FLAG, false),
  deletionVectors: property("enableDeletionVectors", FLAG, false),
  typeWidening: property("enableTypeWidening", FLAG, false),
  isolation: property("isolationLevel", ISOLATION, "serializable"),
  icebergCompatV1: property("enableIcebergCompatV1", FLAG, false),
  icebergCompatV2: property("enableIcebergCompatV2", FLAG, false),
  symlinkManifests: property("compatibility.symlinkFormatManifest.enabled", FLAG, false),

  mappingMode: property<"none" | "name" | "id" | "unknown">(
    "columnMapping.mode",
    MODES,
    "none",
    "unknown",
  ),
  maxColumnId: managed("columnMapping.maxColumnId", COUNT, 0),

  inCommitTimestamps: property("enableInCommitTimestamps", FLAG, false),
  timedFromVersion: managed("inCommitTimestampEnablementVersion", COUNT, 0),
  timedFromTime: managed("inCommitTimestampEnablementTimestamp", COUNT, 0),

  rowTracking: property("enableRowTracking", FLAG, false),
  rowTrackingSuspended: managed("rowTrackingSuspended", FLAG, false),
  rowIdColumn: managed("rowTracking.materializedRowIdColumnName", TEXT, ""),
  rowVersionColumn: managed("rowTracking.materializedRowCommitVersionColumnName", TEXT, ""),

  compression: property("parquet.compression.codec", CODECS, "snappy"),
  targetFileSize: property("targetFileSize", BYTES, 128 * 2 ** 20),
  storesPartitions: property("writePartitionColumnsToParquet", FLAG, false),
  randomPrefixes: property("randomizeFilePrefixes", FLAG, false),
  randomPrefixLength: property("randomPrefixLength", wholeNumber(1, MAX_INT), 2),
  stringBoundLength: property("dataSkippingStringPrefixLength", COUNT, Infinity),
  indexedColumnCount: property("dataSkippingNumIndexedCols", wholeNumber(-1, MAX_INT), 32),
  statisticsColumns: property("dataSkippingStatsColumns", TEXT, ""),

  checkpointInterval: property("checkpointInterval", wholeNumber(1, MAX_INT), 100),
  v2Checkpoints: property("checkpointPolicy", oneOf<boolean>({ classic: false, v2: true }), false),
  statsAsJson: property("checkpoint.writeStatsAsJson", FLAG, true),
  statsAsStruct: property("checkpoint.writeStatsAsStruct", FLAG, false),
  checkpointProtectionVersion: managed("requireCheckpointProtectionBeforeVersion", COUNT, 0),

  tombstoneRetentionMs: property("deletedFileRetentionDuration", DURATION, 7 * DAY_MS, Infinity),
  logRetentionMs: property("logRetentionDuration", DURATION, 30 * DAY_MS, Infinity),
  txnRetentionMs: property("setTransactionRetentionDuration", DURATION, Infinity),
  expiredLogCleanup: property("enableExpiredLogCleanup", FLAG, true, false),
};

export type Settings = {
  readonly [Name in keyof typeof PROPERTIES]: (typeof PROPERTIES)[Name]["absent"];
};

export const CONSTRAINT_PREFIX = "delta.constraints.";

/** Hints for other engines, which Varve only stores. */
const FOR_OTHER_ENGINES = [
  property("autoOptimize.optimizeWrite", FLAG, false),
  property("autoOptimize.autoCompact", TEXT, ""),
  property("tuneFileSizesForRewrites", FLAG, false),
  // Varve writes version 1 data pages, which are valid in both versions.
  property("parquet.format.version", PARQUET_VERSION, "1.0.0"),
  property("checkpointRetentionDuration", DURATION, 0),
];

const KNOWN: readonly Property<unknown>[] = [...Object.values(PROPERTIES), ...FOR_OTHER_ENGINES];

export const MANAGED_KEYS = KNOWN.filter((known) => known.managed).map(({ key }) => key);

export function readSettings(properties: Properties): Settings {
  const entries = Object.entries(PROPERTIES).map(([name, { key, kind, absent, unparsable }]) => [
    name,
    key in properties ? (kind.parse(properties[key]) ?? unparsable) : absent,
  ]);
  return Object.fromEntries(entries) as Settings;
}

export function invalidProperty(key: string, problem: string): VarveError {
  return new VarveError("INVALID_ARGUMENT", `The table property ${key} ${problem}`, {
    details: { property: key },
  });
}

/** Checks a property that a user sets, and gives its key as other engines spell it. */
export function checkProperty(key: string, value: string): string {
  const lowerKey = key.toLowerCase();
  if (lowerKey.startsWith(CONSTRAINT_PREFIX)) {
    throw invalidProperty(key, "stores a CHECK constraint. Add it as a constraint instead.");
  }
  if (!lowerKey.startsWith("delta.")) return key;
  const known = KNOWN.find((candidate) => candidate.key.toLowerCase() === lowerKey);
  if (!known) {
    const keys = Object.values(PROPERTIES).flatMap((other) => (other.managed ? [] : other.key));
    throw invalidProperty(key, `is not one that Varve knows. It knows ${keys.join(", ")}.`);
  }
  if (known.managed) throw invalidProperty(key, "is kept by writers, and cannot be set.");
  if (known.kind.parse(value) === undefined) {
    throw invalidProperty(key, `must be ${known.kind.expected}, not ${JSON.stringify(value)}.`);
  }
  if (known === PROPERTIES.symlinkManifests && FLAG.parse(value)) {
    throw invalidProperty(key, "cannot be true, because Varve does not write those manifests.");
  }
  return known.key;
}
