/**
 * Decodes version 1 of the pgoutput protocol, in which each transaction comes whole, in the order of
 * the commits, with its values as text.
 */
import type { ColumnShape, Row, SourceEvent, TableRequest } from "../source.js";
import { TEXT, type PostgresType, type PostgresTypes } from "./types.js";

/** PostgreSQL counts time from the year 2000. */
const EPOCH_MS = 946_684_800_000;
/** A message of WAL data starts with its kind, two positions and a time. */
const WAL_HEADER_BYTES = 25;

interface Relation {
  readonly table: string;
  readonly columns: readonly (ColumnShape & PostgresType & { readonly isKey: boolean })[];
}

class Cursor {
  constructor(
    readonly bytes: Buffer,
    public offset: number,
  ) {}

  letter() {
    return String.fromCharCode(this.bytes[this.offset++]);
  }

  int16() {
    return this.bytes.readInt16BE((this.offset += 2) - 2);
  }

  int32() {
    return this.bytes.readInt32BE((this.offset += 4) - 4);
  }

  oid() {
    return this.int32() >>> 0;
  }

  int64() {
    return this.bytes.readBigInt64BE((this.offset += 8) - 8);
  }

  text(length: number) {
    return this.bytes.toString("utf8", this.offset, (this.offset += length));
  }

  name(): string {
    const name = this.text(this.bytes.indexOf(0, this.offset) - this.offset);
    this.offset++;
    return name;
  }
}

export class PgoutputDecoder {
  readonly #relations = new Map<number, Relation>();
  /** Where the open transaction's commit record starts. */
  #at: bigint | undefined;

  constructor(
    readonly tables: ReadonlyMap<number, TableRequest>,
    readonly types: PostgresTypes,
  ) {}

  async decode(messages: readonly Buffer[]): Promise<SourceEvent[]> {
    const events: SourceEvent[] = [];
    for (const message of messages) {
      if (message[0] === "k".charCodeAt(0)) {
        // Between transactions, a keepalive tells how much of the log held nothing for us.
        const position = message.readBigInt64BE(1);
        if (this.#at === undefined) events.push({ kind: "commit", position });
        continue;
      }
      const cursor = new Cursor(message, WAL_HEADER_BYTES);
      const kind = cursor.letter();
      if (kind === "R") await this.#readRelation(cursor);
      else this.#readChange(kind, cursor, events);
    }
    return events;
  }

  #readChange(kind: string, cursor: Cursor, events: SourceEvent[]): void {
    const at = this.#at!;
    if (kind === "B") {
      this.#at = cursor.int64();
    } else if (kind === "C") {
      cursor.offset += 9;
      const position = cursor.int64();
      events.push({ kind: "commit", position, time: EPOCH_MS + Number(cursor.int64() / 1000n) });
      this.#at = undefined;
    } else if (kind === "T") {
      const count = cursor.int32();
      cursor.offset++;
      for (let index = 0; index < count; index++) {
        const table = this.tables.get(cursor.oid())?.name;
        if (table !== undefined) events.push({ kind: "truncate", table, at });
      }
    } else if ("IUD".includes(kind)) {
      const relation = this.#relations.get(cursor.oid());
      if (!relation) return;
      const { table, columns } = relation;
      let before: Row | undefined;
      if (cursor.letter() !== "N") {
        before = readTuple(cursor, relation).row;
        cursor.offset++;
      }
      const { row: after, partial } = kind === "D" ? NO_TUPLE : readTuple(cursor, relation, before);
      const bytes = cursor.bytes.length;
      events.push({ kind: "row", table, at, columns, before, after, partial, bytes });
    }
  }

  async #readRelation(cursor: Cursor): Promise<void> {
    const oid = cursor.oid();
    const request = this.tables.get(oid);
    if (!request) return;
    // The schema, the table's name and its replica identity come first.
    cursor.name();
    cursor.name();
    cursor.offset++;
    const columns = [];
    for (let left = cursor.int16(); left > 0; left--) {
      const isKey = cursor.letter() === "\x01";
      const [name, type, modifier] = [cursor.name(), cursor.oid(), cursor.int32()];
      const found = request.asText.has(name) ? TEXT : await this.types.of(type, modifier);
      columns.push({ name, isKey, ...found });
    }
    this.#relations.set(oid, { table: request.name, columns });
  }
}

const NO_TUPLE = { row: undefined, partial: false };

/** A value that is stored out of line (TOAST) is not sent again unless it changed. */
function readTuple(cursor: Cursor, { columns }: Relation, before?: Row) {
  const row: Row = {};
  let partial = false;
  cursor.int16();
  for (const { name, decode, isKey } of columns) {
    const kind = cursor.letter();
    if (kind === "t") row[name] = decode(cursor.text(cursor.int32()));
    else if (kind === "n") row[name] = null;
    else if (isKey && before?.[name] !== undefined) row[name] = before[name];
    else partial = true;
  }
  return { row, partial };
}
