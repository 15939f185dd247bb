/**
 * The `txn` versions of an Iceberg table, which follow its rows through rollbacks and branches.
 *
 * Iceberg has no place of its own for them, and snapshots expire, so they are kept in two places:
 *
 * - Table properties hold all the versions of each branch and tag, with the id of the snapshot at
 *   which they were saved. Properties outlive any expiry.
 * - The summary of a snapshot holds the versions that it changed, before and after.
 *
 * To find the versions at any snapshot, start from a saved set, undo the summaries back to the
 * common ancestor, and redo those that lead to the snapshot. That also gives the right answer after
 * another engine has moved a branch. Commits, changes of refs and expiry save the result again.
 */
import { VarveError } from "#errors";
import type { Update } from "../catalog.js";
import { MAIN_TXN_PREFIX, MAIN_TXN_SNAPSHOT, REF_TXNS_PREFIX } from "./properties.js";
import { ancestorsOf, findSnapshot, snapshotOfRef, versionOf } from "./snapshots.js";
import { findRef, MAIN_BRANCH, type Snapshot, type TableMetadata } from "./table-metadata.js";

const SUMMARY_KEY = "varve.txns";

/** Versions by app id, as text, so that a damaged one fails only the app that it belongs to. */
export type TxnVersions = ReadonlyMap<string, string>;

type TxnChange = [appId: string, before: string | null, after: string | null];

interface Saved {
  readonly ref: string;
  /** Absent where that snapshot has expired, or was not recorded. */
  readonly snapshot: Snapshot | undefined;
  readonly versions: TxnVersions;
}

const idOf = (snapshot: Snapshot) => snapshot["snapshot-id"];

export function parseTxnVersion(appId: string, text: string | undefined): bigint | undefined {
  if (text === undefined) return undefined;
  if (/^-?\d+$/.test(text)) return BigInt(text);
  throw new VarveError(
    "CORRUPT_LOG",
    `The table property ${MAIN_TXN_PREFIX}${appId} holds "${text}", not a version. Correct it with the engine that changed it.`,
  );
}

/** The versions that the rows of `snapshot` were written with. */
export function txnVersionsAt(
  metadata: TableMetadata,
  snapshot: Snapshot | undefined,
): TxnVersions {
  if (!snapshot) return new Map();
  const isAtSnapshot = ({ ref }: Saved) =>
    findRef(metadata, ref)?.["snapshot-id"] === idOf(snapshot);
  const all = [savedForMain(metadata), ...savedForOtherRefs(metadata)];
  const saved = [...all.filter(isAtSnapshot), ...all];
  if (saved[0].snapshot === snapshot) return saved[0].versions;

  const line = [...ancestorsOf(metadata, snapshot)];
  // How many snapshots of the line come after each id. An expired parent still counts.
  const distances = new Map(line.map((each, index) => [idOf(each), index]));
  const expiredParent = line.at(-1)!["parent-snapshot-id"];
  if (expiredParent !== undefined) distances.set(expiredParent, line.length);
  for (const { snapshot: start, versions } of saved) {
    const undone: Snapshot[] = [];
    let distance = start && distances.get(idOf(start));
    for (const each of ancestorsOf(metadata, start)) {
      if (distance !== undefined) break;
      undone.push(each);
      distance = distances.get(each["parent-snapshot-id"]!);
    }
    if (distance !== undefined) return replay(metadata, versions, undone, line.slice(0, distance));
  }

  // Expiry has cut every path. Only a later snapshot is sure not to be an ancestor.
  const version = (each: Snapshot) => versionOf(metadata, idOf(each))!;
  const later = [...ancestorsOf(metadata, saved[0].snapshot)].filter(
    (each) => version(each) > version(snapshot),
  );
  return replay(metadata, saved[0].versions, later, line);
}

/** What a new snapshot's summary says of the versions that it changes. */
export function txnSummary(before: TxnVersions, after: TxnVersions): Record<string, string> {
  const changes = changesBetween(before, after);
  return changes.length > 0 ? { [SUMMARY_KEY]: JSON.stringify(changes) } : {};
}

/** The updates that save `versions` as those of `ref`, for a commit that points it at `snapshot`. */
export function saveTxnVersions(
  metadata: TableMetadata,
  ref: string,
  snapshot: Snapshot,
  versions: TxnVersions = txnVersionsAt(metadata, snapshot),
): Update[] {
  const { properties } = metadata;
  const id = String(idOf(snapshot));
  const wanted: [key: string, value: string | null][] = [];
  if (ref === MAIN_BRANCH) {
    for (const [appId, , after] of changesBetween(savedForMain(metadata).versions, versions)) {
      wanted.push([MAIN_TXN_PREFIX + appId, after]);
    }
    wanted.push([MAIN_TXN_SNAPSHOT, versions.size > 0 ? id : null]);
  } else {
    // An empty set is saved too, as the ref must not take on what main commits later.
    wanted.push([REF_TXNS_PREFIX + ref, JSON.stringify([[id], ...versions])]);
  }
  const changed = wanted.filter(([key, value]) => (properties[key] ?? null) !== value);
  const removals = changed.filter(([, value]) => value === null).map(([key]) => key);
  const set = changed.filter((entry): entry is [string, string] => entry[1] !== null);
  const updates: Update[] = [];
  if (set.length > 0) updates.push({ action: "set-properties", updates: Object.fromEntries(set) });
  if (removals.length > 0) updates.push({ action: "remove-properties", removals });
  return updates;
}

/** The updates that forget the versions of a branch or tag that is dropped. */
export function dropTxnVersions({ properties }: TableMetadata, ref: string): Update[] {
  const key = REF_TXNS_PREFIX + ref;
  return key in properties ? [{ action: "remove-properties", removals: [key] }] : [];
}

/** The updates that save the versions of every ref, before expiry takes summaries away. */
export function saveAllTxnVersions(metadata: TableMetadata, dropped: readonly string[]): Update[] {
  const kept = Object.keys(metadata.refs).filter((ref) => !dropped.includes(ref));
  const gone = savedForOtherRefs(metadata).filter(({ ref }) => !kept.includes(ref));
  return [
    ...kept.flatMap((ref) => saveTxnVersions(metadata, ref, snapshotOfRef(metadata, ref)!)),
    ...gone.flatMap(({ ref }) => dropTxnVersions(metadata, ref)),
  ];
}

function savedForMain(metadata: TableMetadata): Saved {
  const snapshot = snapshotWithId(metadata, metadata.properties[MAIN_TXN_SNAPSHOT]);
  return { ref: MAIN_BRANCH, snapshot, versions: new Map(withPrefix(metadata, MAIN_TXN_PREFIX)) };
}

/** Each property is a JSON array: `[snapshotId]`, and then `[appId, version]` for each app. */
function savedForOtherRefs(metadata: TableMetadata): Saved[] {
  return withPrefix(metadata, REF_TXNS_PREFIX).map(([ref, text]) => {
    const [id, ...versions] = parseRows<[string, string]>(text, REF_TXNS_PREFIX + ref);
    return { ref, snapshot: snapshotWithId(metadata, id?.[0]), versions: new Map(versions) };
  });
}

function withPrefix({ properties }: TableMetadata, prefix: string): [string, string][] {
  return Object.entries(properties)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]) => [key.slice(prefix.length), value]);
}

function snapshotWithId(metadata: TableMetadata, id = ""): Snapshot | undefined {
  return /^-?\d+$/.test(id) ? findSnapshot(metadata, BigInt(id)) : undefined;
}

function changesBetween(before: TxnVersions, after: TxnVersions): TxnChange[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((appId) => before.get(appId) !== after.get(appId))
    .map((appId) => [appId, before.get(appId) ?? null, after.get(appId) ?? null]);
}

/** Both lists of snapshots are newest first. */
function replay(
  metadata: TableMetadata,
  start: TxnVersions,
  undone: readonly Snapshot[],
  redone: readonly Snapshot[],
): TxnVersions {
  const versions = new Map(start);
  const set = (appId: string, version: string | null) =>
    version === null ? versions.delete(appId) : versions.set(appId, version);
  const changes = (snapshot: Snapshot) => changesOf(metadata, snapshot);
  for (const [appId, before] of undone.flatMap(changes)) set(appId, before);
  for (const [appId, , after] of redone.toReversed().flatMap(changes)) set(appId, after);
  return versions;
}

/** Another engine's cherry-pick copies a snapshot's rows, and names that snapshot as its source. */
function changesOf(metadata: TableMetadata, snapshot: Snapshot): TxnChange[] {
  const source = snapshotWithId(metadata, snapshot.summary?.["source-snapshot-id"]);
  const text = (source ?? snapshot).summary?.[SUMMARY_KEY];
  return text === undefined ? [] : parseRows(text, `${SUMMARY_KEY} of snapshot ${idOf(snapshot)}`);
}

function parseRows<Row>(text: string, where: string): Row[] {
  let cause: unknown;
  try {
    const rows: unknown = JSON.parse(text);
    if (Array.isArray(rows) && rows.every(Array.isArray)) return rows as Row[];
  } catch (error) {
    cause = error;
  }
  throw new VarveError(
    "CORRUPT_LOG",
    `The txn versions in ${where} are damaged. Correct them with the engine that changed them.`,
    { cause },
  );
}
