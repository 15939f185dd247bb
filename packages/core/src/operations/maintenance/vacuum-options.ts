import { VarveError } from "#errors";
import type { Retention, TableMaintenance } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import { checkChoice, checkInteger, checkOptions } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";

export interface VacuumOptions extends LongCallOptions {
  /** How long replaced versions stay readable. Defaults to the table's setting. */
  retainMs?: number;
  /** Allows a `retainMs` below the table's setting, which can fail readers that are running. */
  allowShortRetention?: boolean;
  /** How long a Delta table's log is kept. Defaults to `delta.logRetentionDuration`. */
  retainLogMs?: number;
  /** The least number of versions that history keeps. Defaults to the table's setting. */
  minVersions?: number;
  /** Changes nothing, and lists the files that would be deleted. */
  dryRun?: boolean;
}

export function checkVacuumOptions(options: VacuumOptions): void {
  checkOptions("vacuum", options, [
    "retainMs",
    "allowShortRetention",
    "retainLogMs",
    "minVersions",
    "dryRun",
    "signal",
    "onProgress",
  ]);
  checkInteger("retainMs", options.retainMs, 0);
  checkInteger("retainLogMs", options.retainLogMs, 0);
  checkInteger("minVersions", options.minVersions, 1);
  checkChoice("allowShortRetention", options.allowShortRetention, [true, false]);
  checkChoice("dryRun", options.dryRun, [true, false]);
}

export function retentionFor(
  maintenance: TableMaintenance,
  head: TableState,
  options: VacuumOptions,
): Retention {
  const table = maintenance.retention(head);
  const { retainMs = table.retainMs, retainLogMs, minVersions } = options;
  const refuseBelow = (asked: number | undefined, least: number | undefined, property: string) => {
    if (asked === undefined || asked >= (least ?? 0) || options.allowShortRetention) return;
    throw new VarveError(
      "RETENTION_TOO_SHORT",
      `A retention of ${durationText(asked)} is below the table's ${durationText(least!)} (${property}), so readers and time travel may still need those files. If none does, set allowShortRetention (--allow-short-retention).`,
      { details: { retainMs: asked, tableRetainMs: least, property } },
    );
  };
  refuseBelow(retainMs, table.retainMs, table.property);
  if (table.log) refuseBelow(retainLogMs, table.log.retainMs, table.log.property);
  return { now: Date.now(), retainMs, retainLogMs, minVersions };
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1_000],
  ["millisecond", 1],
] as const;

function durationText(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, each]) => milliseconds % each === 0) ?? UNITS.at(-1)!;
  const count = milliseconds / size;
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}
