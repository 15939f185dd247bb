import { Table } from "#core";
import { VarveError } from "#errors";
import type { InputFlags } from "../framework/input-options.js";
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
  const result = await withFiles(session, paths, flags, (files) =>
    table
      ? table.append(files, options)
      : Table.appendTo(url, files, {
          ...session.tables.access,
          ...definitionOf(flags),
          ...options,
        }),
  );
  await session.printResult(result, writeSummary(result));
}

/** The flags for a new table may be repeated on every run, but must not contradict the table. */
export async function checkNewTableFlags(table: Table, flags: NewTableFlags, session: Session) {
  const snapshot = await table.snapshot({ signal: session.signal });
  const normal = (terms: readonly string[]) => terms.join().replace(/[\s`]/g, "").toLowerCase();
  const refuse = (fact: string, flag: string) =>
    new VarveError("SCHEMA_MISMATCH", `The table exists and ${fact}. Leave ${flag} out.`);
  if (flags.tableFormat && flags.tableFormat !== table.format) {
    throw refuse(`its format is ${table.format}`, "--table-format");
  }
  if (flags.partitionBy && normal(flags.partitionBy) !== normal(snapshot.partitionBy)) {
    throw refuse(
      `is partitioned by ${snapshot.partitionBy.join(", ") || "nothing"}`,
      "--partition-by",
    );
  }
  for (const [key, value] of Object.entries(flags.property ?? {})) {
    if (snapshot.properties[key] === value) continue;
    session.status.warn(`The table exists, so ${key} was not set. Use varve alter.`);
  }
  for (const name of Object.keys(flags.constraint ?? {})) {
    if (Object.keys(snapshot.constraints).some((held) => normal([held]) === normal([name])))
      continue;
    throw refuse(`has no constraint ${name}, which varve constraint add can add`, "--constraint");
  }
  return snapshot;
}
