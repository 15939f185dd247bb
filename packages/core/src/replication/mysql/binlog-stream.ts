/** Turns the binlog into source events. A position is a file's number, followed by 32 bits of offset. */
import type { AnyBinlogEvent, default as ZongJi, QueryEvent } from "@vlasky/zongji";
import type { RotateEvent, RowsEvent, TableMapEvent, UpdateRowData } from "@vlasky/zongji";
import { missingDependency } from "#errors";
import { STRING } from "../../schema/data-types.js";
import { EventQueue } from "../event-queue.js";
import { type ChangeStream, type ColumnShape, type Row } from "../source.js";
import type { SourceEvent, TableRequest } from "../source.js";
import { jsonText, timeBytes, timeText } from "./binary-values.js";
import { isDecodedExactly, latin1Text } from "./charsets.js";
import { explain, type Connection } from "./connection.js";
import { effectOf, type TableName } from "./statements.js";
import { textIfAsked, typeOf } from "./types.js";

/** The binlog's codes for the column types that are read as raw bytes, and for those that do so. */
const [BIT, TIME2, JSON_TYPE, BLOB, GEOMETRY] = [16, 19, 245, 252, 255];

export const positionOf = (file: string, offset: number | string) =>
  (BigInt(file.slice(file.lastIndexOf(".") + 1)) << 32n) + BigInt(offset);

export interface FollowedTable extends TableName {
  readonly request: TableRequest;
}

/** How to read the row events of one table. */
interface Layout {
  readonly table: string;
  /** Absent if the binlog does not name the columns. */
  readonly columns?: readonly ColumnShape[];
  readonly fixes: readonly [name: string, fix: (value: never) => unknown][];
  readonly hidden: readonly string[];
  /** Whether all of its text can be decoded. */
  readonly isExact: boolean;
}

interface Start {
  readonly file: string;
  readonly offset: number;
  readonly serverId: number;
  /** Is told when the server created each file that is read, before any of its events. */
  readonly onFile: (file: string, createdAt: number) => void;
}

export class BinlogStream implements ChangeStream {
  readonly #queue: EventQueue<SourceEvent>;
  readonly #layouts = new Map<number, Layout>();
  readonly #onFile: Start["onFile"];
  #file: string;
  #boundary: bigint;
  #transaction: { isXa: boolean; tables: Set<string> } | undefined;

  private constructor(
    readonly reader: ZongJi,
    readonly tables: readonly FollowedTable[],
    { file, offset, onFile }: Start,
  ) {
    const connection = () =>
      (reader as { connection?: { pause(): void; resume(): void } }).connection;
    this.#queue = new EventQueue({
      pause: () => connection()?.pause(),
      resume: () => connection()?.resume(),
    });
    this.#onFile = onFile;
    this.#file = file;
    this.#boundary = positionOf(file, offset);
  }

  static async open(
    { options, config }: Connection,
    tables: readonly FollowedTable[],
    start: Start,
  ): Promise<BinlogStream> {
    let Reader;
    try {
      Reader = (await import("@vlasky/zongji")).default;
    } catch (cause) {
      throw missingDependency("Replicating MySQL", "@vlasky/zongji", cause);
    }
    const stream = new BinlogStream(new Reader(config), tables, start);
    let hasFailed = false;
    const fail = (error: unknown) => {
      hasFailed = true;
      stream.#queue.fail(explain(error, options));
    };
    stream.reader.on("error", fail);
    stream.reader.on("binlog", (event: AnyBinlogEvent) => {
      try {
        if (!hasFailed) stream.#read(event);
      } catch (error) {
        fail(error);
      }
    });
    const includeSchema: Record<string, string[]> = {};
    for (const { schema, table } of tables) (includeSchema[schema] ??= []).push(table);
    const { file: filename, offset: position, serverId } = start;
    stream.reader.start({ filename, position, serverId, includeSchema });
    return stream;
  }

  next(): Promise<SourceEvent[]> {
    return this.#queue.take();
  }

  /** MySQL keeps its binlog for a fixed time, whatever its readers have seen. */
  confirm(): void {}

  close(): Promise<void> {
    return new Promise((resolve) => this.reader.once("stopped", resolve).stop());
  }

  #read(event: AnyBinlogEvent): void {
    // An offset wraps round inside a transaction that takes its file past 4 GiB.
    const end = positionOf(this.#file, event.nextPosition);
    const at = end > this.#boundary ? end - 1n : this.#boundary;
    const kind = event.getEventName();
    if (kind === "rotate") {
      const { binlogName, position } = event as RotateEvent;
      this.#file = binlogName;
      this.#commit(positionOf(binlogName, position));
    } else if (kind === "format") {
      this.#onFile(this.#file, event.timestamp);
    } else if (kind === "xid" || kind === "xaprepare" || kind === "previousgtids") {
      this.#commit(end, event.timestamp);
    } else if (kind === "query") {
      this.#readStatement(event as QueryEvent, at, end);
    } else if (kind === "tablemap") {
      this.#readLayout(event as TableMapEvent);
    } else if (kind === "writerows" || kind === "updaterows" || kind === "deleterows") {
      this.#readRows(event as RowsEvent, at);
    }
  }

  #commit(position: bigint, time?: number): void {
    this.#transaction = undefined;
    // Each transaction describes its tables again.
    this.#layouts.clear();
    if (position <= this.#boundary) return;
    this.#boundary = position;
    this.#queue.push({ kind: "commit", position, time }, 64);
  }

  #readStatement({ query, schema, timestamp }: QueryEvent, at: bigint, end: bigint): void {
    const rewrite = (table: string, reason: string) =>
      this.#queue.push({ kind: "rewrite", table, at, reason }, 0);
    if (/^BEGIN$|^XA START|START TRANSACTION$/.test(query)) {
      this.#transaction = { isXa: query.startsWith("XA"), tables: new Set() };
      return;
    }
    if (/^ROLLBACK/i.test(query)) {
      for (const table of this.#transaction?.tables ?? []) {
        rewrite(table, "the binlog holds changes to it that were rolled back");
      }
    }
    for (const { request, ...name } of this.tables) {
      const effect = effectOf(query, schema, name);
      if (effect === "truncate") this.#queue.push({ kind: effect, table: request.name, at }, 0);
      else if (effect) rewrite(request.name, "a statement changed it without logging its rows");
    }
    if (!this.#transaction || /^(COMMIT|ROLLBACK)$/.test(query)) this.#commit(end, timestamp);
  }

  #readLayout(event: TableMapEvent): void {
    const { request } = this.tables.find(
      ({ schema, table }) => schema === event.schemaName && table === event.tableName,
    )!;
    const { columns: readers, columnSchemas } = event.tableMap[event.tableId];
    const [columns, fixes, hidden] = [
      [] as ColumnShape[],
      [] as Layout["fixes"][0][],
      [] as string[],
    ];
    readers!.forEach((reader, index) => {
      const { name, type: code } = reader;
      const text = columnSchemas[index].COLUMN_TYPE;
      // The library reads a column as its entry here says, so another type gives the raw bytes.
      if (code === JSON_TYPE || code === GEOMETRY)
        Object.assign(reader, { type: BLOB, charset: null });
      if (code === JSON_TYPE) fixes.push([name, jsonText]);
      if (code === TIME2) {
        const { decimals } = reader.metadata as { decimals: number };
        Object.assign(reader, { type: BIT, metadata: { bits: 8 * timeBytes(decimals) } });
        fixes.push([name, (bytes: Buffer) => timeText(bytes, decimals)]);
      }
      if (columnSchemas[index].CHARACTER_SET_NAME === "latin1" && !/^(enum|set)/.test(text)) {
        Object.assign(reader, { charset: "binary" });
        fixes.push([name, latin1Text]);
      }
      if (text === "year") fixes.push([name, (year: number) => (year === 1900 ? 0 : year)]);
      if (text.startsWith("enum")) fixes.push([name, (label = "") => label]);
      const type = typeOf(text, request.asText.has(name)) ?? STRING;
      if (request.asText.has(name)) fixes.push([name, (value) => textIfAsked(type, value)]);
      // An index on an expression has a column of its own.
      if (name.startsWith("!hidden!")) hidden.push(name);
      else columns.push({ name, type });
    });
    const isExact = columnSchemas.every((column) =>
      isDecodedExactly(column.CHARACTER_SET_NAME, column.COLUMN_TYPE),
    );
    const layout = { table: request.name, fixes, hidden, columns: event.columnNames && columns };
    this.#layouts.set(event.tableId, { ...layout, isExact });
  }

  #readRows(event: RowsEvent, at: bigint): void {
    const { table, columns, fixes, hidden, isExact } = this.#layouts.get(event.tableId)!;
    if (this.#transaction?.isXa) {
      const reason = "an XA transaction changed it, which Varve cannot follow";
      this.#queue.push({ kind: "unsupported", table, at, reason }, 0);
      return;
    }
    this.#transaction?.tables.add(table);
    if (!columns || !hasEveryColumn(event) || !isExact) {
      const reason = isExact
        ? "a session logged its rows without all of their columns"
        : "the binlog holds text of it in a character set that Varve cannot read exactly";
      this.#queue.push({ kind: "rewrite", table, at, reason }, 0);
      return;
    }
    const fixed = (row: Row) => {
      for (const [name, fix] of fixes) if (row[name] !== null) row[name] = fix(row[name] as never);
      for (const name of hidden) delete row[name];
      return row;
    };
    const rows = (event as { rows?: unknown[] }).rows!;
    const [kind, bytes] = [event.getEventName(), event.size / rows.length];
    for (const row of rows) {
      const { before, after }: Partial<UpdateRowData> =
        kind === "updaterows"
          ? (row as UpdateRowData)
          : { [kind === "writerows" ? "after" : "before"]: row };
      const change = { before: before && fixed(before), after: after && fixed(after) };
      this.#queue.push({ kind: "row", table, at, columns, ...change, bytes }, bytes + 64);
    }
  }
}

function hasEveryColumn(event: RowsEvent): boolean {
  const { columns_present_bitmap: first, columns_present_bitmap2: second = first } =
    event as unknown as Record<string, Buffer>;
  for (let column = 0; column < event.numberOfColumns; column++) {
    if (!(first[column >> 3] & second[column >> 3] & (1 << (column & 7)))) return false;
  }
  return true;
}
