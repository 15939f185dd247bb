/** What a table needs. Nothing is asked of one that Varve may not change, such as a catalog's own. */
import { isVarveError } from "#errors";
import { consumerPins } from "../changes/index.js";
import type { DataFile } from "../format/data-file.js";
import type { LogFacts } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { retentionFor } from "../operations/maintenance/vacuum-options.js";
import type { VacuumResult } from "../operations/maintenance/vacuum.js";
import { checkpointNeed, LONG_LOG, OPEN_COST_BYTES, rewriteNeed } from "../table/advice.js";
import type { Need } from "../table/advice.js";
import type { Table } from "../table/table.js";
import { bytesText, countOf } from "./amounts.js";

const MANIFESTS_WORTH_SAVING = 16;
const FILES_PROBED = 8;

/** A table's latest version, with the metadata that decisions are made from. */
export interface Inspection {
  readonly state: TableState;
  readonly files: readonly DataFile[];
  readonly log: LogFacts;
  /** In the order in which to do them. Vacuum is not among them, because it takes a listing. */
  readonly needs: Need[];
}

export async function inspect(table: Table, signal?: AbortSignal): Promise<Inspection> {
  const { format } = table.context;
  const maintenance = await table.context.maintenance();
  const state = await format.latest({ signal });
  const { files } = await state.planFiles(undefined, { signal });
  const log = await maintenance.logFacts(state, { signal });
  const rewrite = rewriteNeed(state, files);
  const needs = await unlessRefused(async () => {
    state.writeLayout();
    const saved = (await maintenance.manifestsSaved?.(state, { signal })) ?? 0;
    const mayRewrite = rewrite && (await isPermitted(table, "optimize", signal));
    return [mayRewrite ? rewrite : undefined, manifestNeed(log, saved), checkpointNeed(log)];
  });
  return { state, files, log, needs: (needs ?? []).filter((need) => need !== undefined) };
}

function manifestNeed({ manifests = 0 }: LogFacts, saved: number): Need | undefined {
  if (saved < MANIFESTS_WORTH_SAVING) return undefined;
  const reason = `Planning a scan reads ${manifests} manifests, which would fit in ${manifests - saved}.`;
  return { action: "merge-manifests", reason, gain: saved * OPEN_COST_BYTES };
}

/** What vacuum would do at the table's own retention, or `undefined` if it must not be vacuumed. */
export async function previewVacuum(table: Table, signal?: AbortSignal) {
  if (!(await isPermitted(table, "vacuum", signal))) return undefined;
  return unlessRefused(() => table.vacuum({ dryRun: true, signal }));
}

export function vacuumNeed(preview: VacuumResult | undefined): Need | undefined {
  if (!preview) return undefined;
  const files = preview.filesDeleted + preview.logFilesDeleted;
  const gain = preview.bytesDeleted + preview.logBytesDeleted;
  if (files + preview.versionsExpired === 0) return undefined;
  const reason = `${bytesText(gain)} in ${countOf(files, "file")} can go, past retention.`;
  return { action: "vacuum", reason, gain };
}

/**
 * Tells without a listing whether vacuum has work, and so knows nothing of orphans. The log still
 * names files that an earlier vacuum deleted, so a few of them are looked for.
 */
export async function hasExpiredFiles(
  table: Table,
  { state, log }: Inspection,
  signal?: AbortSignal,
): Promise<boolean> {
  const { context } = table;
  const maintenance = await context.maintenance();
  const expiry = await unlessRefused(async () =>
    maintenance.expiry(state, retentionFor(maintenance, state, {}), { signal }),
  );
  if (!expiry || !(await isPermitted(table, "vacuum", signal))) return false;
  if (expiry.floor <= 0) return false;
  // A plan reads every recent commit. A table that is this busy always has something to expire.
  const isBusy = state.version - expiry.floor >= LONG_LOG;
  if (isBusy && log.logLength > state.version - expiry.floor + 1) return true;
  const plan = await expiry.plan(await consumerPins(context, { signal }), { signal });
  if (plan.versionsExpired + plan.expiredLog.length > 0) return true;
  const released = [...plan.released].filter(
    (path) =>
      !plan.needed.has(path) &&
      !plan.holdings.some(({ paths }) => paths.has(path)) &&
      !path.includes("://"),
  );
  const stride = Math.ceil(released.length / FILES_PROBED);
  const sample = released.filter((_, index) => index % stride === 0).concat(released.slice(-1));
  const found = await Promise.all(
    sample.map((path) => context.format.folder.head(path, { signal })),
  );
  return found.some(Boolean);
}

async function isPermitted(table: Table, operation: "optimize" | "vacuum", signal?: AbortSignal) {
  const permitted = await unlessRefused(async () => {
    await table.context.format.assertPermitted?.(operation, { signal });
    return true;
  });
  return permitted === true;
}

async function unlessRefused<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (isVarveError(error, "UNSUPPORTED_FEATURE", "READ_ONLY")) return undefined;
    throw error;
  }
}
