/**
 * Vacuum: publish the floor, read the pins, plan against the head, list, expire, delete.
 *
 * Nothing is deleted until all of the table has been read, and the log goes last, so a vacuum that
 * stops at any point leaves a whole table, and the next one still knows which files were committed.
 */
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { Folder } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import type { TableContext } from "../../engine/run-transaction.js";
import { deleteExpiredLeases, operationPins, withFloor } from "../../engine/version-floor.js";
import type { Floor } from "../../engine/version-floor.js";
import { deleteFiles } from "../../format/outside-files.js";
import type { Pin, TableMaintenance, VacuumPlan } from "../../format/table-maintenance.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { sumOf } from "../../runtime/sum-of.js";
import { filesToMakeRoom, isDiskFull } from "./full-disk.js";
import { subjectOf, sweep, type Sweep, type VacuumedFile } from "./sweep.js";
import { checkVacuumOptions, retentionFor, type VacuumOptions } from "./vacuum-options.js";

const FILES_PER_DELETE = 1_000;
/** How much is freed at first on a full disk, and how that grows each time it is not enough. */
const FIRST_ROOM_BYTES = 64 * 2 ** 10;
const ROOM_GROWTH = 16;

/** What would be deleted but for one tag, branch, consumer, publication or running operation. */
export interface HeldFiles {
  kind: Pin["kind"];
  name: string;
  version: number;
  files: number;
  bytes: number;
}

/** After a dry run, the counts are of what would have been deleted. */
export interface VacuumResult {
  /** The table's version, which vacuum does not change. */
  version: number;
  dryRun: boolean;
  filesDeleted: number;
  bytesDeleted: number;
  logFilesDeleted: number;
  logBytesDeleted: number;
  /** The versions that left the table's history. */
  versionsExpired: number;
  /** Files that no commit names, left alone because a write may still commit them. */
  recentOrphans: number;
  /** A file that several hold counts for each. */
  held: HeldFiles[];
  /** Other tables in this one's folder, which were left alone. */
  otherTables: string[];
  /** Files that no commit names and no table writer would have named so, which were left alone. */
  otherFiles: string[];
  /** Only after a dry run. */
  files?: VacuumedFile[];
}

/** What a vacuum saw of the table, for a caller that must account for every file that stays. */
export interface VacuumFindings {
  readonly plan: VacuumPlan;
  readonly found: Sweep;
}

export async function vacuum(
  context: TableContext,
  maintenance: TableMaintenance,
  options: VacuumOptions,
  consumerPins: () => Promise<Pin[]>,
  onFindings?: (findings: VacuumFindings) => void,
): Promise<VacuumResult> {
  checkVacuumOptions(options);
  const { dryRun = false, signal } = options;
  if (!dryRun) {
    context.assertWritable();
    await context.format.assertPermitted?.("vacuum", { signal });
  }
  const { folder } = context.format;
  const head = await context.format.latest({ signal });
  const retention = retentionFor(maintenance, head, options);
  const expiry = await maintenance.expiry(head, retention, { signal });

  const place = { folder, optional: maintenance.expiresByCommit };
  /** What was deleted to make room on a full disk. */
  let deletedEarly: VacuumedFile[] = [];

  async function makePlan(): Promise<VacuumPlan> {
    const pins = [...(await operationPins(folder, { signal })), ...(await consumerPins())];
    return expiry.plan(pins, { signal });
  }

  function findFiles(plan: VacuumPlan, floor?: Floor): Promise<Sweep> {
    // Files carry the store's time, and a clock that runs ahead must not make them old.
    const now = Math.min(retention.now, floor?.publishedAt ?? Infinity);
    const temporary = now - UNCOMMITTED_FILE_AGE_MS;
    const orphan = Math.min(temporary, now - retention.retainMs);
    return sweep(folder, plan, { orphan, temporary }, options);
  }

  /** Resolves to false if there is nothing that it can delete. */
  async function makeRoom(floor: Floor, bytes: number): Promise<boolean> {
    const found = await findFiles(await makePlan(), floor);
    // There may have been no room for the floor, so the pins and the head are read again just before the deletes.
    const files = await filesToMakeRoom(await makePlan(), found.files, bytes, { signal });
    await deleteInOrder(folder, files, floor, { signal });
    deletedEarly = deletedEarly.concat(files);
    return files.length > 0;
  }

  async function run(floor?: Floor): Promise<VacuumResult> {
    const plan = await makePlan();
    // A publication holds data files only, and not the whole of its version.
    await floor?.honour(
      plan.holdings.map(({ pin }) => pin).filter(({ kind }) => kind !== "publish"),
    );
    const found = await findFiles(plan, floor);
    onFindings?.({ plan, found });
    const log = plan.expiredLog.map(({ path, size }) => ({ path, size, reason: "log" as const }));
    const report = (files: readonly VacuumedFile[]): VacuumResult => ({
      version: plan.version,
      dryRun,
      ...totals(files),
      versionsExpired: plan.versionsExpired,
      recentOrphans: found.recentOrphans,
      held: found.held
        .filter(({ files }) => files > 0)
        .map(({ pin: { kind, name, version }, ...usage }) => ({ kind, name, version, ...usage })),
      otherTables: found.otherTables,
      otherFiles: found.otherFiles,
    });
    if (!floor) {
      const files = [...found.files.sort((a, b) => (a.path < b.path ? -1 : 1)), ...log];
      return { ...report(files), files };
    }

    floor.assertHeld();
    const neededAgain = await plan.expire({ signal });
    const files = [...found.files.filter(({ path }) => !neededAgain.has(subjectOf(path))), ...log];
    await deleteInOrder(folder, files, floor, options);
    await deleteExpiredLeases(folder, { signal });
    return report(deletedEarly.concat(files));
  }

  if (dryRun) return run();
  for (let bytes = FIRST_ROOM_BYTES; ; bytes *= ROOM_GROWTH) {
    try {
      return await withFloor(place, expiry.floor, run);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      const ifRoom = { ...place, tolerates: isDiskFull };
      if (await withFloor(ifRoom, expiry.floor, (floor) => makeRoom(floor, bytes))) continue;
      throw withProgressSoFar(
        error,
        deletedEarly,
        `Vacuum deleted the ${deletedEarly.length} files that it could delete without writing.`,
      );
    }
  }
}

function totals(deleted: readonly VacuumedFile[]) {
  const log = deleted.filter(({ reason }) => reason === "log");
  const logBytesDeleted = sumOf(log, ({ size }) => size);
  return {
    filesDeleted: deleted.length - log.length,
    bytesDeleted: sumOf(deleted, ({ size }) => size) - logBytesDeleted,
    logFilesDeleted: log.length,
    logBytesDeleted,
  };
}

async function deleteInOrder(
  folder: Folder,
  files: readonly VacuumedFile[],
  floor: Floor,
  { signal, onProgress }: LongCallOptions,
): Promise<void> {
  let done = 0;
  try {
    while (done < files.length) {
      throwIfAborted(signal);
      floor.assertHeld();
      // A store deletes a batch in any order, and a hole in the log lets an idle writer commit into it.
      const batch =
        files[done].reason === "log"
          ? [files[done]]
          : files.slice(done, done + FILES_PER_DELETE).filter(({ reason }) => reason !== "log");
      // Without the signal, so that no delete is still on its way when the floor is withdrawn.
      await deleteFiles(
        folder,
        batch.map(({ path }) => path),
      );
      done += batch.length;
      onProgress?.({ phase: "deleting", unit: "files", done, total: files.length });
    }
  } catch (cause) {
    throw withProgressSoFar(
      cause,
      files.slice(0, done),
      `Vacuum had deleted ${done} of ${files.length} files.`,
    );
  }
}

function withProgressSoFar(
  cause: unknown,
  deleted: readonly VacuumedFile[],
  progress: string,
): unknown {
  if (!isVarveError(cause)) return cause;
  return new VarveError(
    cause.code,
    `${cause.message} ${progress} The table is whole; run vacuum again to finish.`,
    { cause, details: { ...cause.details, completed: totals(deleted) } },
  );
}
