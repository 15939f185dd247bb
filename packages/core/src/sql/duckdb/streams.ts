/**
 * Streams Varve's batches into a running query, through a table function.
 *
 * DuckDB's threads ask the function for rows, and the call runs on JavaScript's thread, where it
 * must return at once. An empty answer would end the scan. So while the next batch is still on its
 * way, the answer is one filler row that holds a pause. A filter sleeps that long on DuckDB's thread
 * and drops the row, which leaves the event loop free to read. A sample of 100% stands above the
 * filter, because DuckDB moves no other filter through that: no part of the query sees a filler.
 */
import type { DuckDBDataChunk, DuckDBInstance } from "@duckdb/node-api";
import { messageOf } from "#errors";
import { batchBytes } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { sliceBatch } from "../../columns/slice.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
import type { Schema } from "../../schema/types.js";
import type { DuckDb } from "./load.js";
import { duckType } from "./to-duckdb.js";
import { writeVector } from "./vector-writer.js";

const STREAM_FUNCTION = "varve_stream";
/** The most rows that one of DuckDB's chunks holds. */
const CHUNK_ROWS = 2048;
const NO_PAUSES = new Uint8Array(CHUNK_ROWS);
const LONGEST_PAUSE_MS = 10;
const BYTES_AHEAD = 8 * 2 ** 20;
const BATCHES_AHEAD = 64;
/** One thread of JavaScript cannot keep more of DuckDB's busy. */
const MOST_THREADS = 4;
const ROWS_PER_THREAD = 500_000;

export interface StreamSource {
  readonly fields: Schema;
  /** An estimate, by which DuckDB orders its joins. */
  readonly rowCount?: number;
  /** The stream may end after this many rows. */
  readonly limit?: number;
  /** Is called for each scan. The signal fires when no more rows are needed. */
  batches(signal: AbortSignal): AnyIterable<Batch>;
}

/** One pass over a source. It starts when DuckDB first asks, and reads a little ahead. */
class StreamScan {
  readonly #stop = new AbortController();
  readonly #ready: Batch[] = [];
  #readyBytes = 0;
  /** How many rows of the first ready batch DuckDB has taken. */
  #taken = 0;
  #pauseMs = 0;
  #reading: Promise<void> | undefined;
  #resume: (() => void) | undefined;
  #end: { error?: unknown } | undefined;

  constructor(readonly source: StreamSource) {}

  /** Gives the next rows, or the milliseconds to wait for them, or undefined at the end. */
  next(): Batch | number | undefined {
    this.#reading ??= this.#read();
    const [batch] = this.#ready;
    if (!batch) {
      if (this.#end && "error" in this.#end) throw this.#end.error;
      if (this.#end) return undefined;
      return (this.#pauseMs = Math.min(this.#pauseMs + 1, LONGEST_PAUSE_MS));
    }
    this.#pauseMs = 0;
    const rows = sliceBatch(batch, this.#taken, (this.#taken += CHUNK_ROWS));
    if (this.#taken >= batch.length) {
      this.#ready.shift();
      this.#taken = 0;
      this.#readyBytes -= batchBytes(batch);
      this.#resume?.();
    }
    return rows;
  }

  async close(): Promise<void> {
    this.#finish();
    this.#ready.length = 0;
    await (this.#reading ??= Promise.resolve());
  }

  #finish(end = {}): void {
    this.#end ??= end;
    this.#stop.abort();
    this.#resume?.();
  }

  async #read(): Promise<void> {
    let { limit = Infinity } = this.source;
    const isFull = () => this.#readyBytes > BYTES_AHEAD || this.#ready.length > BATCHES_AHEAD;
    try {
      for await (const batch of this.source.batches(this.#stop.signal)) {
        if (batch.length > 0 && !this.#end) {
          this.#ready.push(batch);
          this.#readyBytes += batchBytes(batch);
        }
        if ((limit -= batch.length) <= 0) this.#finish();
        while (!this.#end && isFull())
          await new Promise<void>((resolve) => (this.#resume = resolve));
        if (this.#end) return;
      }
      this.#finish();
    } catch (error) {
      this.#finish({ error });
    }
  }
}

interface Offer {
  readonly source: StreamSource;
  readonly owner: Streams;
}

const offers = new Map<number, Offer>();
let nextId = 0;

/** The streams of one query. */
export class Streams {
  /** The error that stopped a scan. DuckDB passes on only its message, if that. */
  failure: { error: unknown } | undefined;
  readonly #ids: number[] = [];
  readonly #scans = new Set<StreamScan>();
  #isClosed = false;

  get isEmpty(): boolean {
    return this.#ids.length === 0;
  }

  /** Returns a relation of the source's rows, with the columns `c0`, `c1` and so on. */
  add(source: StreamSource): string {
    const id = nextId++;
    this.#ids.push(id);
    offers.set(id, { source, owner: this });
    const isRow = "CASE WHEN pause = 0 THEN true ELSE sleep_ms(pause) IS NOT NULL END";
    return `(FROM (FROM ${STREAM_FUNCTION}(${id}) WHERE ${isRow}) USING SAMPLE 100% (system))`;
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  scan(source: StreamSource): StreamScan {
    const scan = new StreamScan(source);
    if (this.#isClosed) void scan.close();
    else this.#scans.add(scan);
    return scan;
  }

  /** Stops every read, and waits for those under way. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const id of this.#ids) offers.delete(id);
    await Promise.all([...this.#scans].map((scan) => scan.close()));
  }
}

function fill(duckDb: DuckDb, scan: StreamScan, output: DuckDBDataChunk): void {
  const { bindings } = duckDb;
  const next = scan.next();
  if (next === undefined) return bindings.data_chunk_set_size(output.chunk, 0);
  const isFiller = typeof next === "number";
  const length = isFiller ? 1 : next.length;
  const vector = (at: number) => bindings.data_chunk_get_vector(output.chunk, at);
  const pauses = isFiller ? Uint8Array.of(next) : NO_PAUSES;
  bindings.copy_data_to_vector(vector(0), 0, pauses.buffer, 0, length);
  scan.source.fields.forEach(({ type }, at) => {
    const column = isFiller ? constantColumn(type, null, 1) : next.columns[at];
    writeVector(duckDb, vector(at + 1), type, column);
  });
  bindings.data_chunk_set_size(output.chunk, length);
}

async function register(duckDb: DuckDb): Promise<void> {
  const { api, instance } = duckDb;
  const connection = await instance.connect();
  connection.registerTableFunction(
    api.DuckDBTableFunction.create({
      name: STREAM_FUNCTION,
      parameterTypes: [api.BIGINT],
      bindFunction(info) {
        const offer = offers.get(Number(info.getParameter(0)));
        if (!offer) return info.setError("The query has ended.");
        const { fields, rowCount } = offer.source;
        info.addResultColumn("pause", api.UTINYINT);
        fields.forEach(({ type }, at) => info.addResultColumn(`c${at}`, duckType(api, type)));
        if (rowCount !== undefined) info.setCardinality(rowCount, false);
        info.setBindData(offer);
      },
      initFunction(info) {
        const { source, owner } = info.bindData as Offer;
        info.setInitData(owner.scan(source));
        const threads = Math.ceil((source.rowCount || 1) / ROWS_PER_THREAD);
        info.setMaxThreads(Math.min(threads, MOST_THREADS));
      },
      mainFunction(info, output) {
        try {
          fill(duckDb, info.initData as StreamScan, output);
        } catch (error) {
          (info.bindData as Offer).owner.failure ??= { error };
          info.setError(messageOf(error));
        }
      },
    }),
  );
  connection.closeSync();
}

const registered = new WeakMap<DuckDBInstance, Promise<void>>();

/** Call this before beginning a transaction that uses streams. */
export function registerStreams(duckDb: DuckDb): Promise<void> {
  if (!registered.has(duckDb.instance)) registered.set(duckDb.instance, register(duckDb));
  return registered.get(duckDb.instance)!;
}
