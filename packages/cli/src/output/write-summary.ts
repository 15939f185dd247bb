import type { WriteResult } from "#core";
import { countOf, formatBytes } from "./units.js";

/** Describes a write in one sentence. `what` describes a change that adds or removes no rows. */
export function writeSummary({ version, committed, metrics }: WriteResult, what?: string): string {
  if (!committed) return `Nothing changed. The table is at version ${version}.`;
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
  return `Version ${version}: ${[what, ...parts].filter(Boolean).join(", ") || "no row changed"}.`;
}
