import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Ref, RefKind } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import type { MetadataChange, TableCatalog } from "../catalog.js";
import type { IcebergState } from "../iceberg-state.js";
import { applyUpdates } from "../metadata/apply-updates.js";
import { unarchiveUpdates } from "../metadata/snapshot-archive.js";
import { ancestorsOf, findSnapshot, snapshotOfRef, versionOf } from "../metadata/snapshots.js";
import { findRef, MAIN_BRANCH } from "../metadata/table-metadata.js";
import type { Snapshot, SnapshotRef, TableMetadata } from "../metadata/table-metadata.js";
import { dropTxnVersions, saveTxnVersions, type TxnVersions } from "../metadata/txn-versions.js";
import { commitMetadata, loadTable, refUnmoved } from "./commit-metadata.js";

export function refsOf(metadata: TableMetadata): Ref[] {
  return Object.entries(metadata.refs).map(([name, { type: kind }]) => {
    const snapshotId = snapshotOfRef(metadata, name)!["snapshot-id"];
    return { name, kind, version: versionOf(metadata, snapshotId)!, snapshotId };
  });
}

export function checkRef(name: string, kind: RefKind, state: TableState): void {
  if (name === MAIN_BRANCH) {
    throw new VarveError("REF_EXISTS", `"${name}" is the table's own branch. Choose another name.`);
  }
  if (state.snapshotId === undefined) {
    throw new VarveError(
      "VERSION_NOT_FOUND",
      `The table has no snapshot yet that a ${kind} could point at. Write to it first.`,
    );
  }
}

export async function createRef(
  catalog: TableCatalog,
  uuid: string | undefined,
  { name, kind, at }: { name: string; kind: RefKind; at: TableState },
  options?: RequestOptions,
): Promise<boolean> {
  let isFree = true;
  function build(metadata: TableMetadata): MetadataChange | undefined {
    isFree = findRef(metadata, name) === undefined;
    if (!isFree) return undefined;
    const { snapshot, txnVersions } = at as IcebergState;
    const unarchive = unarchiveUpdates(metadata, snapshot);
    const before = applyUpdates(metadata, unarchive, 0);
    const ref = { type: kind, "snapshot-id": snapshotOf(before, at)["snapshot-id"] };
    const change = setRef(before, name, ref, unarchive.length > 0 ? txnVersions : undefined);
    return { ...change, updates: [...unarchive, ...change.updates] };
  }
  await commitMetadata(catalog, uuid, build, options);
  return isFree;
}

export async function dropRef(
  catalog: TableCatalog,
  uuid: string | undefined,
  { name, kind, snapshotId }: Ref,
  options?: RequestOptions,
): Promise<void> {
  if (name === MAIN_BRANCH) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `"${name}" is the table's own branch, and cannot be dropped.`,
    );
  }
  function build(metadata: TableMetadata): MetadataChange | undefined {
    const ref = findRef(metadata, name);
    if (ref?.type !== kind) return undefined;
    if (ref["snapshot-id"] !== snapshotId) {
      throw new VarveError(
        "COMMIT_CONFLICT",
        `Another writer moved the ${kind} "${name}" while it was being dropped, so it was kept. Look at its new commits, then drop it again.`,
        { details: { name } },
      );
    }
    const updates = [
      { action: "remove-snapshot-ref" as const, "ref-name": name },
      ...dropTxnVersions(metadata, name),
    ];
    return { requirements: [refUnmoved(metadata, name)], updates };
  }
  await commitMetadata(catalog, uuid, build, options);
}

export async function fastForward(
  catalog: TableCatalog,
  uuid: string | undefined,
  { branch, to }: { branch: string; to: TableState },
  { dryRun, signal }: RequestOptions & { dryRun?: boolean },
): Promise<boolean> {
  let moved = false;
  function build(metadata: TableMetadata): MetadataChange | undefined {
    const ref = findRef(metadata, branch);
    if (ref ? ref.type !== "branch" : branch !== MAIN_BRANCH) {
      throw new VarveError("REF_NOT_FOUND", `The table has no branch "${branch}".`, {
        details: { name: branch },
      });
    }
    const target = snapshotOf(metadata, to);
    const from = ref?.["snapshot-id"];
    if (
      from === target["snapshot-id"] ||
      (moved && descends(metadata, snapshotOfRef(metadata, branch), target["snapshot-id"]))
    ) {
      return undefined;
    }
    if (from !== undefined && !descends(metadata, target, from)) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `"${branch}" cannot be fast-forwarded: version ${to.version} does not descend from its head, or the snapshots between them have expired. Write the changes again on a new branch from "${branch}".`,
        { details: { name: branch } },
      );
    }
    moved = true;
    return setRef(metadata, branch, {
      ...ref,
      type: "branch",
      "snapshot-id": target["snapshot-id"],
    });
  }
  if (dryRun) build((await loadTable(catalog, uuid, { signal })).metadata);
  else await commitMetadata(catalog, uuid, build, { signal });
  return moved;
}

function descends(
  metadata: TableMetadata,
  snapshot: Snapshot | undefined,
  ancestor: bigint,
): boolean {
  return [...ancestorsOf(metadata, snapshot)].some(
    (each) => each["parent-snapshot-id"] === ancestor,
  );
}

/** The change that points `name` at a snapshot, and gives it that snapshot's `txn` versions. */
function setRef(
  metadata: TableMetadata,
  name: string,
  ref: SnapshotRef,
  versions?: TxnVersions,
): MetadataChange {
  return {
    requirements: [refUnmoved(metadata, name)],
    updates: [
      { action: "set-snapshot-ref", "ref-name": name, ...ref },
      ...saveTxnVersions(metadata, name, findSnapshot(metadata, ref["snapshot-id"])!, versions),
    ],
  };
}

function snapshotOf(metadata: TableMetadata, { snapshotId, version }: TableState): Snapshot {
  const snapshot = findSnapshot(metadata, snapshotId);
  if (snapshot) return snapshot;
  throw new VarveError("VERSION_NOT_FOUND", `Version ${version} has expired. Choose a later one.`, {
    details: { version },
  });
}
