/**
 * What an Iceberg table keeps: whatever its retained snapshots reach. The others leave the metadata
 * in one commit, and only then are their files deleted.
 */
import { isVarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type {
  Expiry,
  Holding,
  Pin,
  Retention,
  VacuumPlan,
} from "../../format/table-maintenance.js";
import { isVisiblePath } from "../../format/visible-path.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import type { MetadataChange, TableCatalog } from "../catalog.js";
import { isArchived, type SnapshotArchive } from "../metadata/snapshot-archive.js";
import { versionOf } from "../metadata/snapshots.js";
import { findRef, MAIN_BRANCH } from "../metadata/table-metadata.js";
import type { Snapshot, TableMetadata } from "../metadata/table-metadata.js";
import { saveAllTxnVersions } from "../metadata/txn-versions.js";
import { CONCURRENT_REQUESTS, type TableFiles } from "../table-files.js";
import { TableShape } from "../table-shape.js";
import { writersFileTest } from "../write/file-folders.js";
import { nameInFolders } from "../write/layout.js";
import { commitMetadata, loadTable, refUnmoved } from "./commit-metadata.js";
import { oldMetadata } from "./old-metadata.js";
import { pinnedSnapshots, retainedSnapshots } from "./retained-snapshots.js";
import { SnapshotFiles } from "./snapshot-files.js";

const DELTA_LOG = "_delta_log/";

interface Table {
  readonly catalog: TableCatalog;
  readonly files: TableFiles;
  readonly uuid: string | undefined;
  readonly archive?: SnapshotArchive;
}

const idOf = (snapshot: Snapshot) => snapshot["snapshot-id"];

export function icebergExpiry(
  parts: Omit<Table, "uuid">,
  metadata: TableMetadata,
  retention: Retention,
): Expiry {
  const { byPolicy } = retainedSnapshots(metadata, retention);
  // Fixed now: a snapshot that is committed later lies above the floor, and must stay.
  const candidates = new Set(metadata.snapshots.map(idOf).filter((id) => !byPolicy.has(id)));
  const table = { ...parts, uuid: metadata["table-uuid"] };
  return {
    floor: [...candidates].reduce((floor, id) => Math.max(floor, versionOf(metadata, id)! + 1), 0),
    plan: (pins, options) => planVacuum(table, candidates, retention, pins, options),
  };
}

/** Plans the expiry of each of the `candidates` that the retention, refs and pins do not keep. */
export async function planVacuum(
  { catalog, files, uuid, archive }: Table,
  candidates: ReadonlySet<bigint>,
  retention: Retention,
  pins: readonly Pin[],
  options?: RequestOptions,
): Promise<VacuumPlan> {
  const loaded = await loadTable(catalog, uuid, options);
  const complete = (await archive?.complete(loaded, options)) ?? loaded;
  const lost = await lostSnapshots(files, complete.metadata, options);
  const snapshots = complete.metadata.snapshots.filter((each) => !lost.has(idOf(each)));
  const metadata = { ...complete.metadata, snapshots };
  const shape = new TableShape(metadata);
  const { byPolicy, byRef } = retainedSnapshots(metadata, retention);
  const isOld = (snapshot: Snapshot) =>
    candidates.has(idOf(snapshot)) && !byPolicy.has(idOf(snapshot));
  const old = metadata.snapshots.filter(isOld);
  const kept = await new SnapshotFiles(files).add(
    shape,
    metadata.snapshots.filter((each) => !isOld(each)),
    options,
  );

  const pinned = [...byRef, ...pins.map((pin) => ({ pin, ids: pinnedSnapshots(metadata, pin) }))];
  const holdings: Holding[] = [];
  for (const { pin, ids } of pinned) {
    const held = old.filter((snapshot) => ids.has(idOf(snapshot)));
    const { paths } = await new SnapshotFiles(files, kept.paths).add(shape, held, options);
    holdings.push({ pin, paths });
  }
  const expiring = old.filter((snapshot) => !pinned.some(({ ids }) => ids.has(idOf(snapshot))));
  const expiringIds = new Set(expiring.map(idOf));
  const released = await releasedFiles(files, shape, expiring, kept, options);

  const superseded = removal(loaded.metadata, expiringIds, retention) !== undefined;
  const earlier = await oldMetadata(files.paths, loaded, { ...retention, superseded }, options);
  const partitionNames = metadata["partition-specs"].flatMap((spec) =>
    spec.fields.flatMap(({ name }) => [name, nameInFolders(name), encodeURIComponent(name)]),
  );
  const isWriters = writersFileTest(files.paths, metadata, partitionNames);
  const head = findRef(metadata, MAIN_BRANCH);
  return {
    version: (head && versionOf(metadata, head["snapshot-id"])) ?? 0,
    needed: kept.paths,
    holdings,
    released,
    ownsOutside: writersFileTest(files.paths, metadata),
    mayBeOrphan: (path) => isWriters(path) && isVisiblePath(path, partitionNames),
    sharedWith: earlier.foreign ?? (await deltaLogBeside(files, options)),
    expiredLog: earlier.expired,
    logDeletableWithoutWriting: async () =>
      earlier.expired.filter(({ path }) => path !== files.paths.resolve(loaded.file)),
    versionsExpired: expiring.length,
    async expire(request) {
      const build = (current: TableMetadata) => removal(current, expiringIds, retention);
      const after = await commitMetadata(catalog, uuid, build, request);
      await archive?.remove(loaded, new Set([...expiringIds, ...lost]), request);
      const planned = new Set(metadata.snapshots.map(idOf).filter((id) => !expiringIds.has(id)));
      const others = after.snapshots.filter((snapshot) => !planned.has(idOf(snapshot)));
      const reached = new SnapshotFiles(files, kept.paths);
      return (await reached.add(new TableShape(after), others, request)).paths;
    },
  };
}

/** The archived snapshots whose files are gone. To another engine's clean-up, they are orphans. */
async function lostSnapshots(
  { paths }: TableFiles,
  { snapshots }: TableMetadata,
  options?: RequestOptions,
): Promise<Set<bigint>> {
  const lost = new Set<bigint>();
  await mapConcurrently(snapshots.filter(isArchived), CONCURRENT_REQUESTS, async (snapshot) => {
    const list = snapshot["manifest-list"];
    if (list && !(await paths.folder.head(paths.resolve(list), options))) lost.add(idOf(snapshot));
  });
  return lost;
}

/** The change that expires snapshots. It spares any that was tagged or restored since the plan. */
function removal(
  metadata: TableMetadata,
  expiring: ReadonlySet<bigint>,
  retention: Retention,
): MetadataChange | undefined {
  const { byPolicy, byRef, expiredRefs } = retainedSnapshots(metadata, retention);
  const isKept = (id: bigint) => byPolicy.has(id) || byRef.some(({ ids }) => ids.has(id));
  const ids = metadata.snapshots.map(idOf).filter((id) => expiring.has(id) && !isKept(id));
  if (ids.length + expiredRefs.length === 0) return undefined;
  return {
    requirements: Object.keys(metadata.refs).map((name) => refUnmoved(metadata, name)),
    updates: [
      ...saveAllTxnVersions(metadata, expiredRefs),
      ...expiredRefs.map((name) => ({ action: "remove-snapshot-ref" as const, "ref-name": name })),
      // One at a time, as older catalog servers take no more.
      ...ids.map((id) => ({ action: "remove-snapshots" as const, "snapshot-ids": [id] })),
    ],
  };
}

/** The files that only expiring snapshots need. If a manifest is missing, its files become orphans. */
async function releasedFiles(
  files: TableFiles,
  shape: TableShape,
  expiring: readonly Snapshot[],
  kept: SnapshotFiles,
  options?: RequestOptions,
): Promise<Set<string>> {
  const reached = new SnapshotFiles(files, kept.paths);
  await mapConcurrently(expiring, CONCURRENT_REQUESTS, (snapshot) =>
    reached.add(shape, [snapshot], options).catch((error: unknown) => {
      if (!isVarveError(error, "FILE_NOT_FOUND")) throw error;
    }),
  );
  return new Set([...reached.paths, ...reached.deleted, ...kept.deleted]);
}

async function deltaLogBeside({ paths }: TableFiles, options?: RequestOptions) {
  for await (const { path } of paths.folder.list(DELTA_LOG, options)) if (path) return DELTA_LOG;
  return undefined;
}
