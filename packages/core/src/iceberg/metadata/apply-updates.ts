/** Checks a commit's requirements and applies its updates, as a REST catalog does on its server. */
import type { Requirement, Update } from "../catalog.js";
import { featuresOf } from "./format-versions.js";
import { nextRowId, rowIdAfter } from "./row-lineage.js";
import { nextVersion } from "./snapshots.js";
import {
  findRef,
  FIRST_PARTITION_FIELD_ID,
  MAIN_BRANCH,
  type TableMetadata,
} from "./table-metadata.js";

export const LAST_ADDED = -1;

/** The empty metadata that a new table starts from. */
export const NO_METADATA: TableMetadata = {
  "format-version": 1,
  location: "",
  "last-sequence-number": 0,
  "last-updated-ms": 0,
  "last-column-id": 0,
  "current-schema-id": -1,
  schemas: [],
  "default-spec-id": -1,
  "partition-specs": [],
  "last-partition-id": FIRST_PARTITION_FIELD_ID - 1,
  "default-sort-order-id": 0,
  "sort-orders": [],
  properties: {},
  refs: {},
  snapshots: [],
  "snapshot-log": [],
  "metadata-log": [],
};

export function meetsRequirement(
  metadata: TableMetadata | undefined,
  requirement: Requirement,
): boolean {
  if (!metadata) return requirement.type === "assert-create";
  switch (requirement.type) {
    case "assert-create":
      return false;
    case "assert-table-uuid":
      return metadata["table-uuid"] === requirement.uuid;
    case "assert-ref-snapshot-id":
      return (
        (findRef(metadata, requirement.ref)?.["snapshot-id"] ?? null) === requirement["snapshot-id"]
      );
    case "assert-last-assigned-field-id":
      return metadata["last-column-id"] === requirement["last-assigned-field-id"];
    case "assert-current-schema-id":
      return metadata["current-schema-id"] === requirement["current-schema-id"];
    case "assert-last-assigned-partition-id":
      return metadata["last-partition-id"] === requirement["last-assigned-partition-id"];
    case "assert-default-sort-order-id":
      return metadata["default-sort-order-id"] === requirement["default-sort-order-id"];
    case "assert-default-spec-id":
      return metadata["default-spec-id"] === requirement["default-spec-id"];
  }
}

export function applyUpdates(
  metadata: TableMetadata,
  updates: readonly Update[],
  timestamp: number,
): TableMetadata {
  return updates.reduce<TableMetadata>(
    (current, update) => ({ ...current, ...changedMembers(current, update) }),
    { ...metadata, "last-updated-ms": timestamp },
  );
}

/** Now, or just after the last commit if this clock is behind that writer's. */
export function nextTimestamp(metadata: TableMetadata | undefined): number {
  return Math.max(Date.now(), (metadata?.["last-updated-ms"] ?? 0) + 1);
}

function changedMembers(metadata: TableMetadata, update: Update): Partial<TableMetadata> {
  switch (update.action) {
    case "assign-uuid":
      return { "table-uuid": update.uuid };
    case "upgrade-format-version":
      // Setting the last sequence number makes other writers continue from V1's versions too.
      return {
        "format-version": update["format-version"],
        "last-sequence-number": nextVersion(metadata) - 1,
        ...(featuresOf(update).rowLineage && { "next-row-id": nextRowId(metadata) }),
      };
    case "set-location":
      return { location: update.location };
    case "add-schema":
      return {
        schemas: [...metadata.schemas, update.schema],
        "last-column-id": Math.max(metadata["last-column-id"], update["last-column-id"]),
      };
    case "set-current-schema":
      return { "current-schema-id": chosenId(update, metadata.schemas, "schema-id") };
    case "remove-schemas": {
      const ids = update["schema-ids"];
      return { schemas: metadata.schemas.filter((schema) => !ids.includes(schema["schema-id"])) };
    }
    case "remove-partition-specs": {
      const specs = metadata["partition-specs"];
      return {
        "partition-specs": specs.filter((spec) => !update["spec-ids"].includes(spec["spec-id"])),
      };
    }
    case "add-spec":
      return {
        "partition-specs": [...metadata["partition-specs"], update.spec],
        "last-partition-id": Math.max(
          metadata["last-partition-id"],
          ...update.spec.fields.map((field) => field["field-id"]),
        ),
      };
    case "set-default-spec":
      return { "default-spec-id": chosenId(update, metadata["partition-specs"], "spec-id") };
    case "add-sort-order":
      return { "sort-orders": [...metadata["sort-orders"], update["sort-order"]] };
    case "set-default-sort-order": {
      const order = { "order-id": update["sort-order-id"] };
      return { "default-sort-order-id": chosenId(order, metadata["sort-orders"], "order-id") };
    }
    case "set-properties":
      return { properties: { ...metadata.properties, ...update.updates } };
    case "remove-properties":
      return { properties: without(metadata.properties, (key) => update.removals.includes(key)) };
    case "add-snapshot":
      return {
        snapshots: [...metadata.snapshots, update.snapshot],
        "last-sequence-number": Math.max(
          metadata["last-sequence-number"],
          update.snapshot["sequence-number"] ?? 0,
        ),
        ...(featuresOf(metadata).rowLineage && {
          "next-row-id": Math.max(nextRowId(metadata), rowIdAfter(update.snapshot)),
        }),
      };
    case "remove-snapshots":
      return removeSnapshots(metadata, new Set(update["snapshot-ids"]));
    case "set-snapshot-ref":
      return setRef(metadata, update);
    case "remove-snapshot-ref":
      return { refs: without(metadata.refs, (name) => name === update["ref-name"]) };
  }
}

function chosenId<K extends string>(
  update: Record<NoInfer<K>, number>,
  items: readonly Record<NoInfer<K>, number>[],
  key: K,
): number {
  return update[key] === LAST_ADDED ? items.at(-1)![key] : update[key];
}

function setRef(
  metadata: TableMetadata,
  update: Update & { action: "set-snapshot-ref" },
): Partial<TableMetadata> {
  const { "ref-name": name, "snapshot-id": id, type } = update;
  const retention = Object.entries(update).filter(([key]) => /^(min|max)-/.test(key));
  const ref = { "snapshot-id": id, type, ...Object.fromEntries(retention) };
  const refs = { ...metadata.refs, [name]: ref };
  if (name !== MAIN_BRANCH || findRef(metadata, name)?.["snapshot-id"] === id) return { refs };
  const entry = { "timestamp-ms": metadata["last-updated-ms"], "snapshot-id": id };
  return { refs, "snapshot-log": [...metadata["snapshot-log"], entry] };
}

function removeSnapshots(metadata: TableMetadata, ids: Set<bigint>): Partial<TableMetadata> {
  const removed = (item: { "snapshot-id": bigint }) => ids.has(item["snapshot-id"]);
  const kept = (item: { "snapshot-id": bigint }) => !removed(item);
  const log = metadata["snapshot-log"];
  return {
    snapshots: metadata.snapshots.filter(kept),
    refs: without(metadata.refs, (name) => removed(metadata.refs[name])),
    statistics: metadata.statistics?.filter(kept) ?? [],
    "partition-statistics": metadata["partition-statistics"]?.filter(kept) ?? [],
    // With a gap in the log, a time inside the gap would resolve to the snapshot before it.
    "snapshot-log": log.slice(log.findLastIndex(removed) + 1),
  };
}

function without<T>(record: Readonly<Record<string, T>>, drop: (key: string) => boolean) {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !drop(key)));
}
