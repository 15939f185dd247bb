/**
 * Vacuum on a full disk.
 *
 * Vacuum writes before it deletes: its floor, and then a checkpoint or the commit that expires
 * snapshots. When there is no room for those, it first deletes a few of the files that it would
 * have deleted anyway, and then starts again. It picks files that can go without any write, and the
 * safest first: those that were never committed, then expired data files, and then the old log.
 */
import type { VacuumPlan } from "../../format/table-maintenance.js";
import type { RequestOptions } from "#storage";
import { subjectOf, type VacuumedFile } from "./sweep.js";

/** An Iceberg snapshot needs its manifests until it has expired, or its files could not be found. */
const MANIFEST = /\.avro$/;

/** Whether a full disk or a used-up quota is behind `error`. */
export function isDiskFull(error: unknown): boolean {
  if (typeof error !== "object" || error === null) return false;
  const { code, cause } = error as NodeJS.ErrnoException;
  return code === "ENOSPC" || code === "EDQUOT" || isDiskFull(cause);
}

/** Files that add up to at least `bytes`, if there are that many, in the order to delete them. */
export async function filesToMakeRoom(
  plan: VacuumPlan,
  found: readonly VacuumedFile[],
  bytes: number,
  options: RequestOptions,
): Promise<VacuumedFile[]> {
  const kept = [plan.needed, ...plan.holdings.map(({ paths }) => paths)];
  const free = found.filter(({ path }) => !kept.some((paths) => paths.has(subjectOf(path))));
  const log = await plan.logDeletableWithoutWriting(options);
  const candidates = [
    ...free.filter(({ reason }) => reason !== "expired"),
    ...free
      .filter(({ path, reason }) => reason === "expired" && !MANIFEST.test(subjectOf(path)))
      .sort((a, b) => b.size - a.size),
    ...log.map(({ path, size }) => ({ path, size, reason: "log" as const })),
  ];
  let total = 0;
  const last = candidates.findIndex(({ size }) => (total += size) >= bytes);
  return last < 0 ? candidates : candidates.slice(0, last + 1);
}
