/**
 * What the replicator needs from a database. A position is a place in the database's log, between
 * two transactions, and positions rise.
 */
import { VarveError } from "#errors";
import type { DataType } from "../schema/types.js";

/** Values as a write takes them. One that its column cannot hold is passed on, and refused there. */
export type Row = Record<string, unknown>;

export interface TableRequest {
  /** As the user gave it. Events name their table by it. */
  readonly name: string;
  readonly schema: string | undefined;
  readonly table: string;
  /** The columns to replicate as text, whatever their type. */
  readonly asText: ReadonlySet<string>;
}

export interface ColumnShape {
  readonly name: string;
  readonly type: DataType;
}

export interface SourceColumn extends ColumnShape {
  /** Differs after a column was dropped and added again, where the log would not show that. */
  readonly id?: string;
  /** Changes whenever the column is altered. */
  readonly revision?: string;
  /** An enum's labels, which can be renamed with no change to any row in the log. */
  readonly labels?: readonly string[];
  /** Whether adding the column gave the existing rows values, which the log does not hold. */
  readonly backfilled: boolean;
}

export interface SourceTable {
  /** Differs whenever the log would not carry on from the earlier table's changes. */
  readonly identity: string;
  /** Changes when the database rewrites the table, where the log would not show that. */
  readonly storage?: string;
  /** Changes when a partition is added, removed, emptied or rewritten, none of which the log shows. */
  readonly partitions?: string;
  readonly key: readonly string[];
  readonly columns: readonly SourceColumn[];
}

interface TableEvent {
  readonly table: string;
  /** A replica has this event already if its position is above this one. */
  readonly at: bigint;
}

export interface RowEvent extends TableEvent {
  readonly kind: "row";
  /** The table's columns at the time. It stays the same array while they do not change. */
  readonly columns: readonly ColumnShape[];
  /** Holds the old key. An update that keeps its key need not have it. */
  readonly before?: Row;
  /** Absent for a delete. */
  readonly after?: Row;
  /** Whether `after` leaves out values that did not change. */
  readonly partial?: boolean;
  /** Its size in the log. */
  readonly bytes: number;
}

export type SourceEvent =
  | RowEvent
  | (TableEvent & { readonly kind: "truncate" })
  /** Rows may have changed in a way that the log does not show. */
  | (TableEvent & { readonly kind: "rewrite"; readonly reason: string })
  /** The log holds a change that not even a copy at this point would be sure to cover. */
  | (TableEvent & { readonly kind: "unsupported"; readonly reason: string })
  /** Every transaction up to `position` has been given whole. `time` is when the last committed. */
  | { readonly kind: "commit"; readonly position: bigint; readonly time?: number };

/** The tables as they were at one position. */
export interface SourceSnapshot {
  readonly position: bigint;
  /** By name. */
  readonly tables: ReadonlyMap<string, SourceTable>;
  /** Gives pages of a bounded size. */
  rows(table: TableRequest): AsyncIterable<Row[]>;
  /** The database's estimate of the table's row count. */
  estimate(table: TableRequest): Promise<number | undefined>;
  close(): Promise<void>;
}

export interface ChangeStream {
  /** Gives the next events, or none if nothing came for a moment. */
  next(): Promise<SourceEvent[]>;
  /** Lets the database discard its log up to `position`. */
  confirm(position: bigint): void;
  close(): Promise<void>;
}

/** A connection that holds the replication's lock, so that no other process runs it meanwhile. */
export interface Source {
  /** Throws, with the fix, if the server's settings or the user's privileges do not suit. */
  checkServer(): Promise<void>;
  /** Throws, with the fix, if the table cannot be replicated. */
  describe(table: TableRequest): Promise<SourceTable>;
  /** Why the changes after `position` can no longer be read, if that is so. */
  gapAfter(position: bigint): Promise<string | undefined>;
  /**
   * Tells the log that holds `position` from any other that has come to the same position, for a
   * database whose positions can start again.
   */
  fingerprintAt?(position: bigint): Promise<string>;
  /** Makes the database keep the changes of exactly these tables from now on. */
  prepare(tables: readonly TableRequest[]): Promise<void>;
  snapshot(tables: readonly TableRequest[]): Promise<SourceSnapshot>;
  /** A position that covers every transaction committed so far. */
  currentPosition(): Promise<bigint>;
  stream(tables: readonly TableRequest[], from: bigint): Promise<ChangeStream>;
  /** Removes what `prepare` created, if this connection was the first to call it. */
  undoPrepare(): Promise<void>;
  /** Stops keeping the changes of some tables, or of all. Describes each thing that it removed. */
  remove(tables?: readonly TableRequest[]): Promise<string[]>;
  close(): Promise<void>;
}

export interface SourceOptions {
  readonly url: URL;
  /** Names what the replication creates in the database. */
  readonly name: string;
  readonly signal: AbortSignal | undefined;
  readonly note: (message: string) => void;
}

/** Long enough for the database to notice that a killed process has gone. */
export const LOCK_WAIT_SECONDS = 10;
/** The size of a page of a snapshot. */
export const PAGE_BYTES = 4 * 2 ** 20;
export const PAGE_ROWS = 20_000;

/** Names a database in messages, without the credentials that its URL may hold. */
export const serverName = ({ protocol, host, pathname }: URL) => `${protocol}//${host}${pathname}`;

export const refusal = (message: string) => new VarveError("SOURCE_FAILED", message);

export function alreadyRunning(name: string): VarveError {
  return new VarveError(
    "SOURCE_UNAVAILABLE",
    `Another process is running the replication "${name}". Stop it first.`,
  );
}
