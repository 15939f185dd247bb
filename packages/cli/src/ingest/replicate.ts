import { dropReplication, parsePath, replicate } from "#core";
import type { ReplicatedTable, ReplicationStatus, ReplicationTarget } from "#core";
import { isVarveError } from "#errors";
import { usageError } from "../framework/failure.js";
import type { Session } from "../framework/session.js";
import { definitionOf, type NewTableFlags } from "../framework/write-options.js";
import { countOf } from "../output/units.js";

const STATUS_MS = 5000;

export interface ReplicateFlags extends NewTableFlags {
  tables?: string[];
  follow?: boolean;
  maxDelay?: number;
  recopy?: string[];
  asText?: string[];
  name?: string;
  drop?: boolean;
  quiet?: boolean;
}

export async function runReplicate(
  session: Session,
  source: string,
  place: string,
  flags: ReplicateFlags,
): Promise<void> {
  const { tables, follow, recopy, asText, name, maxDelay: maxDelayMs } = flags;
  const { catalog, access, storage } = session.tables;
  const target: ReplicationTarget =
    catalog && !/[/\\:]|^\./.test(place) ? { catalog, namespace: parsePath(place) } : place;
  if (flags.drop) {
    const result = await dropReplication(source, target, {
      tables,
      name,
      storage,
      signal: session.signal,
    });
    const text =
      result.removed.length > 0
        ? `Removed ${result.removed.join(" and ")}.`
        : "The database has nothing to remove for this target.";
    return session.printResult(result, text);
  }
  if (!tables) throw usageError("Give the tables to replicate, as --tables a,b.");

  const { format, formatVersion, properties } = definitionOf(flags);
  const showLag = lagReporter(session);
  let totals: ReplicatedTable[] = [];
  try {
    ({ tables: totals } = await replicate(source, target, {
      ...{ tables, follow, recopy, asText, name, maxDelayMs, format, formatVersion, properties },
      ...access,
      ...session.long,
      onNote: (message) => session.status.note(message),
      onStatus(status) {
        totals = status.tables;
        if (follow && !flags.quiet) showLag(status);
      },
    }));
  } catch (error) {
    // An interruption is how following is meant to end.
    if (!follow || !isVarveError(error, "ABORTED")) throw error;
  }
  for (const table of totals) {
    const done = `copied ${countOf(table.rowsCopied, "row")} and applied ${countOf(table.changes, "change")}`;
    if (session.format === "csv") continue;
    await session.printResult(table, `${table.table}: ${done}, up to version ${table.version}.`);
  }
  if (session.format === "csv") await session.printRecords(totals);
}

/** Reports the worst lag since the last report, every few seconds while there are changes. */
function lagReporter({ status }: Session): (status: ReplicationStatus) => void {
  let [due, lagMs, reported] = [0, 0, -1];
  return ({ tables, lagMs: latest }) => {
    lagMs = Math.max(lagMs, latest);
    const changes = tables.reduce((sum, table) => sum + table.changes, 0);
    if (Date.now() < due || changes === reported) return;
    const text = `Applied ${countOf(changes, "change")}; the lag is ${(lagMs / 1000).toFixed(1)} s.`;
    status.report({ changes, lagMs }, text);
    [due, lagMs, reported] = [Date.now() + STATUS_MS, 0, changes];
  };
}
