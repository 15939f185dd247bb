import type { WriteResult } from "#core";
import { countOf, formatBytes } from "./units.js";

/** Describes a write in one sentence. `what` describes a change that adds or removes no rows. */
export function writeSummary(result: WriteResult, what?: string): string {
  const { version, committed, dryRun, metrics } = result;
  if (!committed && !dryRun) return `Nothing changed. The table is at version ${version}.`;
  const counts = [
    [metrics.rowsInserted, "row", "inserted"],
    [metrics.rowsUpdated, "row", "updated"],
    [metrics.rowsDeleted, "row", "deleted"],
    [metrics.filesAdded, "file", `written (${formatBytes(metrics.bytesAdded)})`],
    [metrics.filesRemoved, "file", "removed"],
  ] as const;
  const parts = counts
    .filter(([count]) => count > 0)
    .map(([count, noun, verb]) => `${countOf(count, noun)} ${verb}`);
  if (dryRun) {
    return `Dry run on version ${version}: ${parts.join(", ") || "no row changed"}. Nothing was written.`;
  }
  return `Version ${version}: ${[what, ...parts].filter(Boolean).join(", ") || "no row changed"}.`;
}
