import { Table, type WriteResult } from "#core";
import type { InputFlags } from "../framework/input-options.js";
import { createTable } from "../framework/new-table.js";
import type { Session } from "../framework/session.js";
import {
  commitOf,
  definitionOf,
  type CommitFlags,
  type NewTableFlags,
} from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";
import { withFiles } from "./with-files.js";

export interface AppendFlags extends InputFlags, CommitFlags, NewTableFlags {
  mergeSchema?: boolean;
}

export async function appendFiles(
  session: Session,
  url: string,
  paths: readonly string[],
  flags: AppendFlags,
): Promise<void> {
  const { epochUnit, mergeSchema } = flags;
  const options = { ...commitOf(session, flags), epochUnit, mergeSchema };
  const table = await session.tables.find(url);
  if (table) await checkNewTableFlags(table, flags, session);
  const result = await withFiles(session, paths, flags, async (files) => {
    if (table) return table.append(files, options);
    if (!session.tables.inCatalog(url)) {
      return Table.appendTo(url, files, {
        ...session.tables.access,
        ...definitionOf(flags),
        ...options,
      });
    }
    let created: WriteResult | undefined;
    const onCreated = (commit: WriteResult) => (created = commit);
    await createTable(session, url, flags, { ...options, rows: files, onCreated });
    return created!;
  });
  await session.printResult(result, writeSummary(result));
}

/** The flags for a new table may be repeated on every run, but must not contradict the table. */
export async function checkNewTableFlags(table: Table, flags: AppendFlags, session: Session) {
  const snapshot = await table.snapshot({ signal: session.signal });
  const { schema, mergeSchema } = flags;
  snapshot.assertDefinition({ ...definitionOf(flags), schema, mergeSchema });
  return snapshot;
}
