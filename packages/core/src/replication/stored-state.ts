/**
 * What a replica stores about its source. Its position is a `txn` version, and the source table's
 * description is a table property, so both are committed with the rows.
 *
 * A table that no change touches still has to move along the log, or the database could never
 * discard any of it. An empty commit every few seconds would flood its history. So a record beside
 * the table says that, from a committed position, nothing changed up to a later one. It counts only
 * while the table is at that committed position, which keeps it true after a restore.
 */
import { isVarveError } from "#errors";
import { fromUtf8, toUtf8, type Folder, type RequestOptions } from "#storage";
import { OWN_APP_PREFIX } from "../format/change-set.js";
import { decodeRecord, encodeRecord, type RecordFormat } from "../format/own-records.js";
import { OWN_FOLDER } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { parseType, typeToString } from "../schema/type-text.js";
import type { SourceColumn, SourceTable } from "./source.js";

export const POSITION_APP = `${OWN_APP_PREFIX}replicate`;
const ORIGIN_PROPERTY = "varve.replicate.source";
const IDLE_PATH = `${OWN_FOLDER}replication.json`;

/** The source table that a replica follows. */
export interface Origin extends SourceTable {
  /** The replication's name. */
  readonly replication: string;
  readonly asText: readonly string[];
  /** The log's fingerprint at the committed position. */
  readonly fingerprint?: string;
}

/** A position, and the fingerprint of the log there if the source gives one. */
export interface LogPlace {
  readonly position: bigint;
  readonly fingerprint: string | undefined;
}

type StoredOrigin = Omit<Origin, "columns"> & {
  readonly columns: (Omit<SourceColumn, "type"> & { type: string })[];
};

const ORIGIN: RecordFormat<StoredOrigin> = {
  name: "description of the source",
  versionKey: "formatVersion",
  version: 1,
  remedy: "Unset the property, and copy the table again with recopy (--recopy).",
  isValid: ({ replication, key, columns, asText }) =>
    typeof replication === "string" && [key, columns, asText].every(Array.isArray),
};

const IDLE: RecordFormat<{
  identity: string;
  from: string;
  through: string;
  fingerprint?: string;
}> = {
  name: "replication position",
  versionKey: "formatVersion",
  version: 1,
  remedy: "Delete the file, and run the replication again.",
  isValid: ({ from, through }) => [from, through].every((text) => /^\d+$/.test(String(text))),
};

export function originOf({ definition }: TableState): Origin | undefined {
  const text = definition.properties[ORIGIN_PROPERTY];
  if (text === undefined) return undefined;
  const stored = decodeRecord(ORIGIN, toUtf8(text), `the property ${ORIGIN_PROPERTY}`);
  const columns = stored.columns.map((column) => ({ ...column, type: parseType(column.type) }));
  return { ...stored, columns };
}

export function originProperty(origin: Origin): Record<string, string> {
  const columns = origin.columns.map((column) => ({ ...column, type: typeToString(column.type) }));
  return { [ORIGIN_PROPERTY]: fromUtf8(encodeRecord(ORIGIN, { ...origin, columns })).trim() };
}

/** The position up to which a table that committed `position` is known to be complete. */
export async function readIdlePosition(
  folder: Folder,
  { identity, fingerprint }: Origin,
  position: bigint,
  options: RequestOptions,
): Promise<LogPlace> {
  const object = await folder.get(IDLE_PATH, options).catch(unlessDenied);
  const record = object && decodeRecord(IDLE, object.bytes, IDLE_PATH);
  const applies =
    record?.identity === identityIn(identity, fingerprint) && BigInt(record.from) === position;
  if (!applies) return { position, fingerprint };
  return { position: BigInt(record.through), fingerprint: record.fingerprint };
}

/** Resolves to false where the store takes only the format's own files, as some catalogs' do. */
export async function writeIdlePosition(
  folder: Folder,
  origin: Origin,
  { from, through }: { from: bigint; through: LogPlace },
  options: RequestOptions,
): Promise<boolean> {
  const record = {
    identity: identityIn(origin.identity, origin.fingerprint),
    from: String(from),
    through: String(through.position),
    fingerprint: through.fingerprint,
  };
  const stored = folder.put(IDLE_PATH, encodeRecord(IDLE, record), options).then(() => true);
  return (await stored.catch(unlessDenied)) ?? false;
}

/** A copy after a reset can be at the position of an earlier record, which must not count then. */
const identityIn = (identity: string, fingerprint: string | undefined) =>
  fingerprint === undefined ? identity : `${identity} ${fingerprint}`;

function unlessDenied(error: unknown): undefined {
  if (!isVarveError(error, "STORAGE_DENIED")) throw error;
}
