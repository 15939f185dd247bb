import { schemaToString, Table, type WriteResult } from "#core";
import { findField } from "#core/internals";
import { isVarveError, VarveError } from "#errors";
import type { Session } from "../framework/session.js";
import {
  commitOf,
  definitionOf,
  type CommitFlags,
  type NewTableFlags,
} from "../framework/write-options.js";
import { withInput, type Input } from "../input/input.js";
import type { InputFlags } from "../input/options.js";
import { writeSummary } from "../output/write-summary.js";

export interface AppendFlags extends InputFlags, CommitFlags, NewTableFlags {
  mergeSchema?: boolean;
}

export async function appendFiles(
  session: Session,
  url: string,
  paths: readonly string[],
  flags: AppendFlags,
): Promise<void> {
  const options = { ...commitOf(session, flags), epochUnit: flags.epochUnit };
  const { mergeSchema } = flags;

  const addTo = async (table: Table, input: Input): Promise<WriteResult> => {
    const { schema } = await agreeingSnapshot(table, flags, session);
    return table.append(await input.rowsFor(schema, mergeSchema), { ...options, mergeSchema });
  };
  const create = async (input: Input): Promise<WriteResult> => {
    const schema = await input.widen([]);
    if (schema.length === 0) {
      throw new VarveError("INVALID_INPUT", "The input has no columns to make a table from.");
    }
    // A winner may have made the table while the types were worked out.
    const winner = await session.tables.find(url);
    if (winner) return addTo(winner, input);
    const definition = { ...session.tables.access, ...definitionOf(flags), schema };
    try {
      const result = await Table.appendTo(url, input.rows(schema), { ...definition, ...options });
      const inferred = schema.filter(({ name }) => !findField(input.declared, name));
      if (result.version <= 1 && inferred.length > 0) {
        session.status.note(`Created ${url} with the columns: ${schemaToString(schema)}`);
      }
      return result;
    } catch (error) {
      const mayHaveLost = isVarveError(error, "TABLE_EXISTS", "SCHEMA_MISMATCH", "INVALID_VALUE");
      const winner = mayHaveLost && (await session.tables.find(url));
      if (!winner) throw error;
      return addTo(winner, input);
    }
  };

  const table = await session.tables.find(url);
  const result = await withInput(session, paths, flags, (input) =>
    table ? addTo(table, input) : create(input),
  );
  await session.printResult(result, writeSummary(result));
}

/** The flags for a new table may be repeated on every run, but must not contradict the table. */
export async function agreeingSnapshot(table: Table, flags: NewTableFlags, session: Session) {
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
