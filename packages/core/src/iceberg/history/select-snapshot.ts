import { VarveError } from "#errors";
import type { StateSelector } from "../../format/table-format.js";
import { ancestorsOf, findSnapshot, snapshotOfRef, versionOf } from "../metadata/snapshots.js";
import {
  findRef,
  MAIN_BRANCH,
  type Snapshot,
  type TableMetadata,
} from "../metadata/table-metadata.js";

export interface Selection {
  /** Absent for the table before its first snapshot. */
  readonly snapshot: Snapshot | undefined;
  /** Absent for the current schema. */
  readonly schemaId?: number;
}

export function branchHead(metadata: TableMetadata, branch: string): Snapshot | undefined {
  if (findRef(metadata, branch)?.type === "tag") {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `"${branch}" is a tag, not a branch. Read it as a ref, or create a branch at it.`,
    );
  }
  return headOfRef(metadata, branch);
}

/** A branch is read with the current schema, and anything else with its snapshot's own. */
export function selectSnapshot(
  metadata: TableMetadata,
  selector: StateSelector,
  branch: string,
): Selection {
  if ("ref" in selector) {
    const snapshot = headOfRef(metadata, selector.ref);
    return findRef(metadata, selector.ref)?.type === "tag" ? own(snapshot!) : { snapshot };
  }
  if ("time" in selector) return own(snapshotAtTime(metadata, selector.time, branch));
  if ("version" in selector) return selectVersion(metadata, selector.version, branch);
  return own(requireSnapshot(metadata, selector.snapshotId));
}

export function requireSnapshot(metadata: TableMetadata, id: bigint): Snapshot {
  return findSnapshot(metadata, id) ?? notFound(`with the id ${id}; it may have expired`);
}

function own(snapshot: Snapshot): Selection {
  return { snapshot, schemaId: snapshot["schema-id"] };
}

function headOfRef(metadata: TableMetadata, name: string): Snapshot | undefined {
  const snapshot = snapshotOfRef(metadata, name);
  if (snapshot || name === MAIN_BRANCH) return snapshot;
  const names = Object.keys(metadata.refs).join(", ") || "none";
  throw new VarveError(
    "REF_NOT_FOUND",
    `The table has no tag or branch "${name}". Its refs are: ${names}.`,
    { details: { ref: name } },
  );
}

function selectVersion(metadata: TableMetadata, version: number, branch: string): Selection {
  const withVersion = (wanted: number) =>
    [...ancestorsOf(metadata, branchHead(metadata, branch)), ...metadata.snapshots].find(
      (snapshot) => versionOf(metadata, snapshot["snapshot-id"]) === wanted,
    );
  // Version 0 is the empty table. Snapshots that show as 0 have no version of their own.
  const snapshot = version === 0 ? undefined : withVersion(version);
  if (snapshot) return own(snapshot);
  if (version === 0) {
    if (metadata.snapshots.length === 0) return { snapshot: undefined };
    const first = withVersion(1);
    if (first && first["parent-snapshot-id"] === undefined) {
      return { snapshot: undefined, schemaId: first["schema-id"] };
    }
  }
  return notFound(`of version ${version}; it may have expired`);
}

/** The log tells what `main` was at each time, rollbacks included. Other branches have no log. */
function snapshotAtTime(metadata: TableMetadata, time: number, branch: string): Snapshot {
  const log =
    branch === MAIN_BRANCH
      ? metadata["snapshot-log"]
      : [...ancestorsOf(metadata, branchHead(metadata, branch))].reverse();
  const entry = log.findLast((each) => each["timestamp-ms"] <= time);
  if (entry) return requireSnapshot(metadata, entry["snapshot-id"]);
  const show = (milliseconds: number) => new Date(milliseconds).toISOString();
  const earliest = log.length > 0 ? `; the earliest is from ${show(log[0]["timestamp-ms"])}` : "";
  return notFound(`at or before the time ${show(time)}${earliest}`);
}

function notFound(which: string): never {
  throw new VarveError(
    "VERSION_NOT_FOUND",
    `The table has no snapshot ${which}. Its history lists those that it has.`,
  );
}
