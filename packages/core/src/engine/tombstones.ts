/**
 * Tombstones record the sequence value at which a key was deleted, so that an older change that
 * comes late cannot bring the row back.
 *
 * They lie under `_varve/tombstones/`, where no engine takes them for rows. Parquet segments hold
 * them, and a manifest lists the segments. A `txn` version names the manifest, so tombstones are
 * committed with the rows, follow restores and branches, and make two writers that both change them
 * conflict. No file is ever changed. A new segment takes in the ones before it that are not much
 * larger, which keeps their number logarithmic.
 *
 * Each tombstone expires, and each file's name starts with the time at which all that it holds or
 * lists has expired. Readers ignore a file after that time, and vacuum deletes it a day later. So
 * vacuum need not know which versions still name a file.
 */
import { randomInt, randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import { readRequired, shareEventLoop, type Folder, type RequestOptions } from "#storage";
import type { Batch, Column, Scalar } from "../columns/column.js";
import { scalarComparator } from "../columns/compare.js";
import { concatBatchSteps } from "../columns/concat.js";
import { extremesOf, rowsWhere, takeGradually } from "../columns/gradual.js";
import { KeyIndex } from "../columns/key-index.js";
import { columnOf, constantColumn, scalarReader, scalarsOf } from "../columns/scalars.js";
import { filterBatch, takeBatch } from "../columns/take.js";
import { readBatches } from "../data-files/file-reader.js";
import { OWN_APP_PREFIX } from "../format/change-set.js";
import { decodeRecord, encodeRecord, type RecordFormat } from "../format/own-records.js";
import { OWN_FOLDER } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { openParquet } from "../parquet/parquet-file.js";
import { ParquetWriter } from "../parquet/parquet-writer.js";
import { collect } from "../runtime/concurrency.js";
import { runGradually } from "../runtime/steps.js";
import { field, LONG, mapType, STRING, structType } from "../schema/data-types.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType, Field, Schema } from "../schema/types.js";
import type { Transaction } from "./transaction.js";

const FOLDER = `${OWN_FOLDER}tombstones/`;
const APP_PREFIX = `${OWN_APP_PREFIX}tombstones(`;
const RETENTION = "varve.tombstoneRetentionDays";
const DEFAULT_DAYS = 7;
const MAX_DAYS = 36_500;
const DAY_SECONDS = 86_400;
/** Bounds the memory that merging segments takes. */
const MAX_SEGMENT_ROWS = 2 ** 20;
/** A manifest's `txn` version is its expiry in seconds, followed by this many random bits. */
const RANDOM_BITS = 28n;
const REMEDY = `Restore it from a backup, or set the table property ${RETENTION} to 0 to go on without tombstones.`;

/** What is known of a key beside its row. */
export interface Tombstone {
  /** The highest sequence value among the changes that this accounts for. */
  readonly latest: Scalar;
  /** The sequence value of the newest delete, or null. */
  readonly deleted: Scalar;
  /**
   * The columns that the change at `latest` left out, by `columnId`, with the sequence value of the
   * change that last set each. It is null for a column that none has set.
   */
  readonly olderColumns: ReadonlyMap<string, Scalar>;
}

/** Gives a key's tombstone, by the key's id. */
export type TombstoneFinder = (id: number) => Tombstone | undefined;

interface Segment {
  readonly name: string;
  readonly rows: number;
  /** The type and the text of the highest `latest`, unless that is of a type with no plain text. */
  readonly highest?: readonly [type: string, value: string];
}

/** Segments are listed oldest first. */
const MANIFEST: RecordFormat<{ segments: Segment[] }> = {
  name: "list of tombstones",
  versionKey: "formatVersion",
  version: 1,
  remedy: REMEDY,
  isValid: ({ segments }) =>
    Array.isArray(segments) &&
    segments.every((segment: Segment) => /^\d+-[\w-]+\.parquet$/.test(segment?.name)),
};

const nowSeconds = () => Date.now() / 1000;
const expiryOf = (name: string) => parseInt(name, 10);
const manifestName = (version: bigint) => `${version >> RANDOM_BITS}-${version}.json`;

/** Identifies a column across renames. */
export const columnId = ({ physicalName, id, name }: Field): string =>
  physicalName ?? (id === undefined ? name : `#${id}`);

/** Whether `path` is a file of tombstones that had all expired by `time`, in milliseconds. */
export function isExpiredTombstoneFile(path: string, time: number): boolean {
  return path.startsWith(FOLDER) && expiryOf(path.slice(FOLDER.length)) * 1000 < time;
}

export async function tombstoneFiles(folder: Folder, options: RequestOptions): Promise<string[]> {
  const files = await collect(folder.list(FOLDER, options)).catch((error: unknown) => {
    if (!isVarveError(error, "STORAGE_DENIED")) throw error;
  });
  return files?.map(({ path }) => path) ?? [];
}

export interface TombstoneColumns {
  readonly keys: Schema;
  readonly sequence: Schema;
}

/** The type of a sequence value, which is a struct if it has several columns. */
export function sequenceType(sequence: Schema): DataType {
  if (sequence.length === 1) return sequence[0].type;
  return structType(sequence.map(({ type }, index) => field(`part_${index}`, type)));
}

/** The keys and sequence columns that a version keeps tombstones for, if it still has the columns. */
export function keptTombstones({ definition: { schema }, txnVersions }: TableState) {
  const fieldsOf = (ids = "") =>
    ids.split(",").flatMap((id) => schema.filter((each) => columnId(each) === id));
  return [...txnVersions.keys()].flatMap((appId): TombstoneColumns[] => {
    const [keys, sequence] = appId.slice(APP_PREFIX.length, -1).split(";");
    const columns = { keys: fieldsOf(keys), sequence: fieldsOf(sequence) };
    return appId === appIdOf(columns) ? [columns] : [];
  });
}

/** Drops the tombstones of every key and sequence column that the transaction has not written anew. */
export async function dropOtherTombstones(transaction: Transaction): Promise<void> {
  for (const [appId, stored] of transaction.base.txnVersions) {
    if (!appId.startsWith(APP_PREFIX)) continue;
    const isAsStored = (await transaction.txnVersion(appId)) === BigInt(stored);
    // The version 0 names a manifest that has expired.
    if (isAsStored) transaction.carry([{ appId, version: 0n }]);
  }
}

export function appIdOf({ keys, sequence }: TombstoneColumns): string {
  return `${APP_PREFIX}${keys.map(columnId).sort().join()};${sequence.map(columnId).join()})`;
}

type Reading = Pick<Transaction, "view" | "signal" | "txnVersion">;

/** The stored tombstones of some key and sequence columns. */
export class TombstoneReader {
  protected readonly appId: string;
  /** For each stored key column, its index among the caller's, whose order may differ. */
  protected readonly keyOrder: number[];
  protected readonly retentionSeconds: number;
  readonly fields: Schema;
  readonly #reading: Reading;
  #loaded: Promise<Segment[]> | undefined;

  constructor(
    reading: Reading,
    readonly columns: TombstoneColumns,
  ) {
    const { keys } = columns;
    const ids = keys.map(columnId);
    const type = sequenceType(columns.sequence);
    this.#reading = reading;
    this.appId = appIdOf(columns);
    this.keyOrder = ids.toSorted().map((id) => ids.indexOf(id));
    this.fields = [
      field("latest", type),
      field("deleted", type),
      field("older_columns", mapType(STRING, type)),
      field("expires", LONG),
      ...this.keyOrder.map((key, index) => field(`key_${index}`, keys[key].type)),
    ];
    this.retentionSeconds = retentionDays(reading.view.state.definition.properties) * DAY_SECONDS;
  }

  /**
   * Gives the tombstone of each key in `index` that has one, by the key's id. With `from`, those
   * whose `latest` is below it may be left out, which spares a stream that is in order any reading.
   */
  async find(index: KeyIndex, from?: Scalar): Promise<TombstoneFinder> {
    const findOlder = await this.#findWithoutLastColumn(index, from);
    const now = nowSeconds();
    // Tombstones stay in columns, since collecting millions of objects would hold the event loop.
    const parts: ((row: number) => Tombstone)[] = [];
    /** By id: one more than the index of its part, and its row there. */
    const [partOf, rowOf] = [0, 1].map(() => new Uint32Array(index.size));
    for (const segment of await this.segments()) {
      if (from !== undefined && this.#isBelow(segment, from)) continue;
      for await (const batch of this.read(segment)) {
        await shareEventLoop();
        const expires = scalarReader(batch.columns[3]);
        const rows: number[] = [];
        index.find(this.keysIn(batch)).forEach((id, row) => {
          if (id < 0 || (expires(row) as bigint) <= now) return;
          partOf[id] = parts.length + 1;
          rowOf[id] = rows.push(row) - 1;
        });
        if (rows.length > 0) parts.push(tombstoneReader(takeBatch(batch, new Uint32Array(rows))));
      }
    }
    return (id) => (partOf[id] > 0 ? parts[partOf[id] - 1](rowOf[id]) : findOlder(id));
  }

  /** The tombstones from before a tie-breaking column was added still count, with a null for it. */
  async #findWithoutLastColumn(
    index: KeyIndex,
    from: Scalar | undefined,
  ): Promise<TombstoneFinder> {
    const sequence = this.columns.sequence.slice(0, -1);
    if (sequence.length === 0) return () => undefined;
    const isOne = sequence.length === 1;
    const padded = (value: Scalar) =>
      value === null ? null : [...(isOne ? [value] : (value as Scalar[])), null];
    const earlier = new TombstoneReader(this.#reading, { keys: this.columns.keys, sequence });
    const find = await earlier.find(index, isOne ? (from as Scalar[])?.[0] : undefined);
    return (id) => {
      const found = find(id);
      if (!found) return undefined;
      const older = [...found.olderColumns].map(([name, setAt]) => [name, padded(setAt)] as const);
      const [latest, deleted] = [found.latest, found.deleted].map(padded);
      return { latest, deleted, olderColumns: new Map(older) };
    };
  }

  /** The key columns of stored tombstones, in the caller's order. */
  keysIn(batch: Batch): Column[] {
    return this.keyOrder.map((_, key) => keysOf(batch)[this.keyOrder.indexOf(key)]);
  }

  segments(): Promise<Segment[]> {
    return (this.#loaded ??= this.#loadSegments().catch(explainMissingFile));
  }

  async #loadSegments(): Promise<Segment[]> {
    if (this.retentionSeconds === 0) return [];
    const { view, signal } = this.#reading;
    const version = await this.#reading.txnVersion(this.appId);
    const isLive = (name: string) => expiryOf(name) > nowSeconds();
    if (version === undefined || !isLive(manifestName(version))) return [];
    const path = FOLDER + manifestName(version);
    const { bytes } = await readRequired(view.folder, path, { signal });
    return decodeRecord(MANIFEST, bytes, path).segments.filter(({ name }) => isLive(name));
  }

  #isBelow({ highest }: Segment, value: Scalar): boolean {
    const [{ type }] = this.fields;
    if (highest?.[0] !== typeToString(type)) return false;
    const parse = typeof value === "bigint" ? BigInt : typeof value === "number" ? Number : String;
    return scalarComparator(type)(parse(highest[1]), value) < 0;
  }

  async *read({ name }: Segment): AsyncGenerator<Batch> {
    const { view, signal } = this.#reading;
    const file = FOLDER + name;
    const reader = await openParquet(view.folder, file, { signal }).catch(explainMissingFile);
    yield* readBatches(reader, this.fields, { matchBy: "name", signal });
  }
}

/** The tombstones of some key and sequence columns, as one transaction sees and changes them. */
export class Tombstones extends TombstoneReader {
  readonly #transaction: Transaction;
  readonly #added: { keys: Column[]; values: Column[] }[] = [];

  constructor(transaction: Transaction, columns: TombstoneColumns) {
    super(transaction, columns);
    this.#transaction = transaction;
  }

  /** Notes new tombstones for `save`. No key may be given twice. */
  add(keys: readonly Column[], tombstones: readonly Tombstone[]): void {
    if (tombstones.length === 0 || this.retentionSeconds === 0) return;
    const values = [
      tombstones.map(({ latest }) => latest),
      tombstones.map(({ deleted }) => deleted),
      tombstones.map(({ olderColumns }) => [...olderColumns]),
    ].map((scalars, index) => columnOf(this.fields[index].type, scalars));
    this.#added.push({ keys: this.keyOrder.map((key) => keys[key]), values });
  }

  /** Replaces the tombstones of the keys that were added, if the transaction commits. */
  async save(): Promise<void> {
    const { output, folder } = this.#transaction.scratch;
    // What a dry run writes cannot be read back, as the next part of a large source would try to.
    if (this.#added.length === 0 || output !== folder) return;
    const expires = Math.ceil(nowSeconds() + this.retentionSeconds);
    const newestFirst: Batch[] = [];
    let [rows, lastExpiry] = [0, expires];
    for (const { keys, values } of this.#added.splice(0)) {
      const [{ length }] = keys;
      const columns = [...values, constantColumn(LONG, BigInt(expires), length), ...keys];
      newestFirst.push({ fields: this.fields, columns, length });
      rows += length;
      await shareEventLoop();
    }

    const segments = [...(await this.segments())];
    const newRows = rows;
    for (let last = segments.at(-1); last; last = segments.at(-1)) {
      if (last.rows > 2 * rows || last.rows + rows > MAX_SEGMENT_ROWS) break;
      for await (const batch of this.read(segments.pop()!)) newestFirst.push(batch);
      rows += last.rows;
      lastExpiry = Math.max(lastExpiry, expiryOf(last.name));
    }
    const all = await joined(newestFirst);
    const merged = rows > newRows ? await liveRows(all) : all;
    segments.push(await this.#writeSegment(merged, lastExpiry).catch(explainDenial));
    await this.#writeManifest(segments);
  }

  /**
   * Moves all tombstones to new files, less those whose keys `isErased` marks, so that the files
   * before can be deleted after `dropOtherTombstones`. Resolves to how many were left out.
   */
  async rewriteWithout(isErased: (keys: Batch) => Uint8Array): Promise<number> {
    const segments: Segment[] = [];
    let erased = 0;
    for (const segment of await this.segments()) {
      const parts: Batch[] = [];
      for await (const batch of this.read(segment)) {
        await shareEventLoop();
        const { length } = batch;
        const mask = isErased({ fields: this.columns.keys, columns: this.keysIn(batch), length });
        const isKept = mask.map((marked) => 1 - marked);
        parts.push(filterBatch(batch, isKept));
        erased += length - parts.at(-1)!.length;
      }
      const kept = await joined(parts);
      if (kept.length > 0) segments.push(await this.#writeSegment(kept, expiryOf(segment.name)));
    }
    if (segments.length > 0) await this.#writeManifest(segments);
    return erased;
  }

  /** Takes another table's tombstones in place of its own. `convert` gives a segment this table's columns. */
  async copyFrom(source: TombstoneReader, convert: (columns: Column[]) => Column[]): Promise<void> {
    const segments: Segment[] = [];
    for (const segment of await source.segments()) {
      const parts: Batch[] = [];
      for await (const batch of source.read(segment)) {
        await shareEventLoop();
        const given = convert([...batch.columns.slice(0, 4), ...source.keysIn(batch)]);
        const columns = [...given.slice(0, 4), ...this.keyOrder.map((key) => given[4 + key])];
        parts.push({ fields: this.fields, columns, length: batch.length });
      }
      segments.push(await this.#writeSegment(await joined(parts), expiryOf(segment.name)));
    }
    if (segments.length > 0) await this.#writeManifest(segments);
  }

  async #writeSegment(batch: Batch, expiry: number): Promise<Segment> {
    const { scratch, signal } = this.#transaction;
    const name = `${expiry}-${randomUUID()}.parquet`;
    this.#transaction.addSidecar(FOLDER + name);
    const options = { compression: "snappy", signal } as const;
    const writer = new ParquetWriter(scratch.output, FOLDER + name, this.fields, options);
    try {
      await writer.write([batch]);
      await writer.close();
    } catch (error) {
      await writer.abort();
      throw error;
    }
    const [{ type }] = this.fields;
    const [, most] = scalarsOf(await extremesOf(batch.columns[0]));
    if (typeof most === "object" || typeof most === "boolean") return { name, rows: batch.length };
    return { name, rows: batch.length, highest: [typeToString(type), String(most)] };
  }

  async #writeManifest(segments: Segment[]): Promise<void> {
    const { scratch, signal } = this.#transaction;
    const expiry = BigInt(Math.max(...segments.map(({ name }) => expiryOf(name))));
    const bytes = encodeRecord(MANIFEST, { segments });
    for (;;) {
      const version = (expiry << RANDOM_BITS) + BigInt(randomInt(2 ** Number(RANDOM_BITS)));
      const path = FOLDER + manifestName(version);
      if (!(await scratch.output.putIfAbsent(path, bytes, { signal })).created) continue;
      this.#transaction.addSidecar(path);
      this.#transaction.carry([{ appId: this.appId, version }]);
      return;
    }
  }
}

const keysOf = ({ columns }: Batch) => columns.slice(4);
const joined = (batches: readonly Batch[]) => runGradually(concatBatchSteps(batches));

function tombstoneReader({ columns }: Batch): (row: number) => Tombstone {
  const [latest, deleted, older] = columns.slice(0, 3).map(scalarReader);
  return (row) => {
    const olderColumns = new Map(older(row) as [string, Scalar][]);
    return { latest: latest(row), deleted: deleted(row), olderColumns };
  };
}

/** The first row of each key, unless it has expired. */
async function liveRows(batch: Batch): Promise<Batch> {
  const expires = scalarReader(batch.columns[3]);
  const now = nowSeconds();
  const ids = await new KeyIndex().addGradually(keysOf(batch));
  let seen = 0;
  const isLive = (row: number) => ids[row] === seen && ++seen > 0 && (expires(row) as bigint) > now;
  const rows = await rowsWhere(batch.length, isLive);
  return rows.length === batch.length ? batch : takeGradually(batch, rows);
}

function retentionDays(properties: Readonly<Record<string, string>>): number {
  const text = properties[RETENTION];
  if (text === undefined) return DEFAULT_DAYS;
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) <= MAX_DAYS) return Number(text);
  throw new VarveError(
    "INVALID_ARGUMENT",
    `The table property ${RETENTION} must be a number from 0 to ${MAX_DAYS}, not "${text}".`,
  );
}

/** The buckets of some Iceberg catalogs take only Iceberg's own files. */
function explainDenial(cause: unknown): never {
  if (!isVarveError(cause, "STORAGE_DENIED")) throw cause;
  const advice = `sequenceBy keeps tombstones there. To do without them, set the table property ${RETENTION} to 0.`;
  throw new VarveError(cause.code, `${cause.message} ${advice}`, { cause, details: cause.details });
}

function explainMissingFile(cause: unknown): never {
  if (!isVarveError(cause, "FILE_NOT_FOUND")) throw cause;
  const { details } = cause;
  const message = `The tombstone file ${String(details.path)} is missing. ${REMEDY}`;
  throw new VarveError("FILE_NOT_FOUND", message, { cause, details });
}
