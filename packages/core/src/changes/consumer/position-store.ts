/**
 * Stores consumers' positions, and fences off a process that has lost its name to another.
 *
 * The objects are named `NAME/EPOCH-SEQUENCE.json`, and none is ever overwritten. A process takes
 * ownership of a name by creating sequence 0 of the next epoch, which is its owner record. Its saves
 * follow as 1, 2 and so on, and the highest save is the consumer's position.
 *
 * A save counts only if, afterwards, the owner record is still there and no higher epoch is. Each
 * save deletes all older objects except its own owner record. So the highest epoch is never deleted,
 * and an idle consumer has two objects.
 *
 * A saved position is also a pin, which keeps vacuum from deleting what the consumer has not read.
 */
import { randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import { openFolder, type Folder, type ObjectStore, type StorageOptions } from "#storage";
import { checkFloor } from "../../engine/version-floor.js";
import {
  decodeRecord,
  encodeRecord,
  escapeName,
  type RecordFormat,
} from "../../format/own-records.js";
import { OWN_FOLDER, type Pin } from "../../format/table-maintenance.js";
import { collect } from "../../runtime/concurrency.js";
import { checkOptions } from "../../runtime/options.js";
import { isPosition, snapshotIdOf, type ChangePosition } from "../position.js";

/** A folder's path or URL, with credentials if it needs them, or a store. One for each table. */
export type PositionsLocation =
  string | ObjectStore | { url: string; storage?: StorageOptions | ObjectStore };

const DEFAULT_FOLDER = `${OWN_FOLDER}consumers`;
/** A name of this many bytes still fits in a file name once it is escaped. */
const LONGEST_NAME = 80;
const RECORD_PATH = /^([^/]+)\/(\d{10})-(\d{15})\.json$/;

/** How far a consumer has read. */
export interface ConsumerProgress {
  readonly position: ChangePosition;
  /** The table's columns at the position, as a struct type, if they are known. */
  readonly columns?: string;
  /** The position was chosen, at the start or by a reset, and nothing was saved since. */
  readonly chosen?: true;
}

export interface SavedState extends ConsumerProgress {
  /** Milliseconds since the epoch. */
  readonly savedAt: number;
  readonly expiresAfterMs?: number;
  /** The `selectionDigest` of the run that saved it. */
  readonly selection?: string;
}

/** Records a save in the table itself, for a consumer whose positions lie elsewhere. */
export type PinCopy = (state: SavedState | undefined, epoch: number) => Promise<void>;

export function expiryOf({ savedAt, expiresAfterMs = Infinity }: SavedState): number {
  return savedAt + expiresAfterMs;
}

type PositionRecord = SavedState & { readonly dropped?: true };

const POSITION_RECORD: RecordFormat<PositionRecord> = {
  name: "consumer position",
  versionKey: "format",
  version: 1,
  remedy: "Reset or drop the consumer.",
  isValid: ({ dropped, position, columns, chosen, savedAt, expiresAfterMs }) =>
    dropped === true ||
    (isPosition(position) &&
      typeof savedAt === "number" &&
      (columns === undefined || typeof columns === "string") &&
      (chosen === undefined || chosen === true) &&
      (expiresAfterMs === undefined || typeof expiresAfterMs === "number")),
};

/** Gives `undefined` for a consumer that was dropped. */
export function decodeState(bytes: Uint8Array, url: string): SavedState | undefined {
  const record = decodeRecord(POSITION_RECORD, bytes, url);
  const { dropped, position, columns, chosen, savedAt, expiresAfterMs, selection } = record;
  return dropped ? undefined : { position, columns, chosen, savedAt, expiresAfterMs, selection };
}

export function encodeState(state: SavedState | undefined): Uint8Array {
  return encodeRecord(POSITION_RECORD, state ?? { dropped: true });
}

interface Entry {
  readonly path: string;
  readonly etag: string;
  readonly epoch: number;
  readonly sequence: number;
}

const isSave = ({ sequence }: Entry) => sequence > 0;

export async function positionsFolder(table: Folder, at?: PositionsLocation): Promise<Folder> {
  if (at === undefined) return table.child(DEFAULT_FOLDER);
  if (typeof at !== "object" || at === null) return openFolder(at);
  if ("putIfAbsent" in at) return openFolder(at.url, at);
  checkOptions("positions", at, ["url", "storage"]);
  return openFolder(at.url, at.storage);
}

export function folderNameOf(name: string): string {
  const isText = typeof name === "string" && name !== "" && name.isWellFormed();
  if (!isText || Buffer.byteLength(name) > LONGEST_NAME) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `A consumer's name must be text of 1 to ${LONGEST_NAME} bytes.`,
    );
  }
  return escapeName(name);
}

export async function consumerNames(folder: Folder, signal?: AbortSignal): Promise<string[]> {
  const names = new Set<string>();
  for await (const { path } of folder.list("", { signal })) {
    const match = RECORD_PATH.exec(path);
    if (match) names.add(decodeURIComponent(match[1]));
  }
  return [...names].sort();
}

function explainDenial(cause: unknown): never {
  if (!isVarveError(cause, "STORAGE_DENIED")) throw cause;
  throw new VarveError(
    cause.code,
    `${cause.message} A consumer can keep its position in another place, with positions (--positions).`,
    { cause, details: cause.details },
  );
}

export class PositionStore {
  copyPin: PinCopy | undefined;
  readonly #prefix: string;

  constructor(
    readonly folder: Folder,
    readonly name: string,
  ) {
    this.#prefix = `${folderNameOf(name)}/`;
  }

  pathOf(epoch: number, sequence: number): string {
    const padded = (number: number, width: number) => String(number).padStart(width, "0");
    return `${this.#prefix}${padded(epoch, 10)}-${padded(sequence, 15)}.json`;
  }

  /** Oldest first. */
  async list(signal?: AbortSignal): Promise<Entry[]> {
    const objects = await collect(this.folder.list(this.#prefix, { signal }));
    return objects
      .flatMap(({ path, etag }) => {
        const match = RECORD_PATH.exec(path);
        return match ? [{ path, etag, epoch: Number(match[2]), sequence: Number(match[3]) }] : [];
      })
      .sort((a, b) => a.epoch - b.epoch || a.sequence - b.sequence);
  }

  read(signal?: AbortSignal): Promise<SavedState | undefined> {
    return this.#read((entries) => entries.findLast(isSave), signal);
  }

  /** The earliest position that a process may resume from. A new owner that has not saved yet may have missed the old one's last save. */
  readEarliest(signal?: AbortSignal): Promise<SavedState | undefined> {
    return this.#read((entries) => {
      const saves = entries.filter(isSave);
      const last = saves.at(-1);
      return last === entries.at(-1) ? last : saves.find(({ epoch }) => epoch === last?.epoch);
    }, signal);
  }

  async #read(pick: (entries: Entry[]) => Entry | undefined, signal?: AbortSignal) {
    // A listing that overlaps a save can miss both the new object and the one that it replaces.
    for (let misses = 0; misses < 5;) {
      const entries = await this.list(signal);
      if (entries.length === 0) break;
      const last = pick(entries);
      const stored = last && (await this.folder.get(last.path, { signal }));
      if (stored) return decodeState(stored.bytes, this.folder.urlOf(last.path));
      if (!last) misses++;
    }
    return undefined;
  }

  /** Takes the name from whoever has it. */
  async takeOwnership(signal?: AbortSignal): Promise<Ownership> {
    const bytes = encodeRecord(POSITION_RECORD, { owner: randomUUID() });
    for (;;) {
      const entries = await this.list(signal);
      const epoch = (entries.at(-1)?.epoch ?? 0) + 1;
      const path = this.pathOf(epoch, 0);
      await this.folder.putIfAbsent(path, bytes, { signal }).catch(explainDenial);
      // Read back, because a put that the store repeated reports our own object as a winner's.
      const stored = await this.folder.get(path, { signal });
      if (stored && Buffer.compare(stored.bytes, bytes) === 0) {
        await this.discard(entries.filter((entry) => !isSave(entry)));
        return new Ownership(this, epoch, stored.meta.etag);
      }
    }
  }

  /** Never fails, because the next save deletes what this one could not. */
  async discard(entries: readonly { path: string }[]): Promise<void> {
    if (entries.length === 0) return;
    await this.folder.delete(entries.map(({ path }) => path)).catch(() => undefined);
  }
}

/** One process's ownership of a consumer's name. */
export class Ownership {
  #sequence = 0;

  constructor(
    readonly store: PositionStore,
    readonly epoch: number,
    readonly etag: string,
  ) {}

  async assertHeld(signal?: AbortSignal): Promise<void> {
    if (!this.#holds(await this.store.list(signal))) throw this.#fenced();
  }

  /** Saves a position, or with `undefined` drops the consumer. It takes no signal, so that finished work is recorded even during a stop. */
  async save(state: SavedState | undefined): Promise<void> {
    const { folder } = this.store;
    const sequence = ++this.#sequence;
    const path = this.store.pathOf(this.epoch, sequence);
    const { created } = await folder.putIfAbsent(path, encodeState(state));
    const entries = await this.store.list();
    if (!this.#holds(entries)) {
      // This save can go once the new owner has saved. Until then it may be the only position.
      const last = entries.findLast(isSave);
      const isOrphan = !entries.some(({ epoch }) => epoch > this.epoch);
      if (created && (isOrphan || last?.path !== path)) await this.store.discard([{ path }]);
      throw this.#fenced();
    }
    const older = entries.filter(
      (entry) => entry.epoch < this.epoch || (isSave(entry) && entry.sequence < sequence),
    );
    await this.store.discard(older);
    await this.store.copyPin?.(state, this.epoch);
  }

  #holds(entries: readonly Entry[]): boolean {
    const newest = entries.findLast((entry) => !isSave(entry));
    return newest?.epoch === this.epoch && newest.etag === this.etag;
  }

  #fenced(): VarveError {
    const { name } = this.store;
    return new VarveError(
      "CONSUMER_FENCED",
      `Consumer "${name}" was taken over by another process, or was reset or dropped. This process can no longer save: let it stop.`,
      { details: { name } },
    );
  }
}

/** What vacuum must keep for a consumer: the last version it read whole, and all that follows. */
export function pinOf(name: string, position: ChangePosition): Pin {
  const pin = { kind: "consumer", name, onwards: true } as const;
  if (position.offset !== undefined && !position.inSnapshot) {
    return { ...pin, version: position.version - 1 };
  }
  const snapshotId = snapshotIdOf(position);
  return { ...pin, version: position.version, ...(snapshotId !== undefined && { snapshotId }) };
}

/**
 * Saves a position that no earlier save protects. If a running vacuum may have missed it, this puts
 * `previous` back and throws COMMIT_CONFLICT.
 */
export async function saveNewPin(
  table: Folder,
  ownership: Ownership,
  state: SavedState,
  previous: SavedState | undefined,
): Promise<void> {
  try {
    await ownership.save(state);
    await checkFloor(table, pinOf(ownership.store.name, state.position));
  } catch (error) {
    if (!isVarveError(error, "CONSUMER_FENCED")) await ownership.save(previous);
    throw error;
  }
}
