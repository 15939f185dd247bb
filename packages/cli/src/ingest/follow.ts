import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { stringifyExactJson, type FollowOptions, type Table, type WriteResult } from "#core";
import { isVarveError, messageOf, VarveError } from "#errors";
import { usageError } from "../framework/failure.js";
import { createTable } from "../framework/new-table.js";
import type { Session } from "../framework/session.js";
import { commitOf } from "../framework/write-options.js";
import { countOf } from "../output/units.js";
import { writeSummary } from "../output/write-summary.js";
import { checkNewTableFlags, type AppendFlags } from "./append-files.js";
import { withFiles, withFlagNames } from "./with-files.js";

export interface FollowFlags {
  follow?: boolean;
  maxRows?: number;
  maxDelay?: number;
  rejects?: string;
  rescueColumn?: string;
  compact?: boolean;
}

type Flags = AppendFlags & FollowFlags;

/** Commits input as it arrives. However it ends, it commits what it took and says so. */
export async function follow(
  session: Session,
  url: string,
  path: string,
  flags: Flags,
): Promise<void> {
  // Standard input and named pipes cannot be read again, so there is nothing to resume.
  const tail = path !== "-" && !statSync(path, { throwIfNoEntry: false })?.isFIFO();
  const { appId } = flags;
  if (appId !== undefined && !tail) throw usageError("With --follow, --app-id needs a file.");
  const table = (await session.tables.find(url)) ?? (await createForStream(session, url, flags));
  let latest: Pick<WriteResult, "version" | "snapshotId"> = await checkNewTableFlags(
    table,
    flags,
    session,
  );
  const { maxRows, maxDelay, compact, mergeSchema, epochUnit, user, userMetadata } = flags;
  const options: FollowOptions = {
    ...{ maxRows, maxDelayMs: maxDelay, compact, mergeSchema, epochUnit, user, userMetadata },
    rescueColumn: flags.rescueColumn,
    tail,
    appId,
    signal: session.signal,
    onCommit: (commit) => (latest = commit),
  };

  await withFiles(session, [path], flags, async (files) => {
    const rejects = flags.rejects === undefined ? undefined : openRejects(flags.rejects);
    if (rejects !== undefined) {
      options.onInvalidRow = (row, { code, message, details }) => {
        const entry = { line: details.line, code, message: withFlagNames(message), row };
        writeFileSync(rejects, `${stringifyExactJson(entry)}\n`);
      };
    }
    try {
      await files.follow(table, options);
    } catch (error) {
      if (!isVarveError(error, "ABORTED")) throw error;
    } finally {
      if (rejects !== undefined) closeSync(rejects);
      const { version, snapshotId } = latest;
      const { commits, rowsRejected } = files.totals;
      const totals = { version, snapshotId, committed: commits > 0, ...files.totals };
      const rejected = rowsRejected > 0 ? ` Rejected ${countOf(rowsRejected, "row")}.` : "";
      await session.printResult(
        totals,
        writeSummary(totals, countOf(commits, "commit")) + rejected,
      );
    }
  });
}

function openRejects(path: string): number {
  try {
    return openSync(path, "a");
  } catch (cause) {
    throw new VarveError("STORAGE_FAILED", `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

function createForStream(session: Session, url: string, flags: Flags): Promise<Table> {
  if (flags.schema === undefined) {
    throw new VarveError(
      "TABLE_NOT_FOUND",
      `There is no table at ${url}, and a stream's types cannot be known from its start. Give --schema.`,
    );
  }
  const commit = commitOf(session, { ...flags, appId: undefined });
  return createTable(session, url, flags, { ...commit, schema: flags.schema, ifNotExists: true });
}
