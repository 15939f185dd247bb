/**
 * Consumers' positions, as objects named `NAME/EPOCH-SEQUENCE.json`. None is ever overwritten.
 *
 * A process takes a name by creating sequence 0 of the next epoch: its claim. Its saves follow as 1,
 * 2 and so on, and the highest save is the consumer's position. A save counts only if, afterwards,
 * the claim is there and no higher epoch is. Each save deletes all that is older but its own claim,
 * so the highest epoch is never deleted and a consumer at rest has two objects.
 */
import { randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import { openFolder, type Folder, type ObjectStore, type StorageOptions } from "#storage";
import { collect } from "../../runtime/concurrency.js";
import { checkOptions } from "../../runtime/options.js";
import { decodeState, encodeRecord, encodeState, type SavedState } from "./saved-state.js";

/** A folder's path or URL, with credentials if it needs them, or a store. One for each table. */
export type PositionsLocation =
  string | ObjectStore | { url: string; storage?: StorageOptions | ObjectStore };

const DEFAULT_FOLDER = "_varve/consumers";
/** Escaped, it still fits in a file name. */
const LONGEST_NAME = 80;
const RECORD_PATH = /^([^/]+)\/(\d{10})-(\d{15})\.json$/;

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

/** Escapes capitals too, so that two names differ on a disk that ignores case. */
export function folderNameOf(name: string): string {
  const isText = typeof name === "string" && name !== "" && name.isWellFormed();
  if (!isText || Buffer.byteLength(name) > LONGEST_NAME) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `A consumer's name must be text of 1 to ${LONGEST_NAME} bytes.`,
    );
  }
  return name.replace(/[^a-z0-9_-]+/g, (text) =>
    Buffer.from(text).toString("hex").replace(/../g, "%$&"),
  );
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

  /** Until a new holder has saved, it may start before a save that the old one slipped in. */
  readSafest(signal?: AbortSignal): Promise<SavedState | undefined> {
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
  async claim(signal?: AbortSignal): Promise<Claim> {
    const bytes = encodeRecord({ owner: randomUUID() });
    for (;;) {
      const entries = await this.list(signal);
      const epoch = (entries.at(-1)?.epoch ?? 0) + 1;
      const path = this.pathOf(epoch, 0);
      await this.folder.putIfAbsent(path, bytes, { signal }).catch(explainDenial);
      // Read back, because a put that the store repeated reports our own object as a winner's.
      const stored = await this.folder.get(path, { signal });
      if (stored && Buffer.compare(stored.bytes, bytes) === 0) {
        await this.discard(entries.filter((entry) => !isSave(entry)));
        return new Claim(this, epoch, stored.meta.etag);
      }
    }
  }

  /** What stays behind goes with the next save. */
  async discard(entries: readonly { path: string }[]): Promise<void> {
    if (entries.length === 0) return;
    await this.folder.delete(entries.map(({ path }) => path)).catch(() => undefined);
  }
}

/** One process's hold on a name. */
export class Claim {
  #sequence = 0;

  constructor(
    readonly store: PositionStore,
    readonly epoch: number,
    readonly etag: string,
  ) {}

  async assertHeld(signal?: AbortSignal): Promise<void> {
    if (!this.#holds(await this.store.list(signal))) throw this.#fenced();
  }

  /** Takes no signal: work that was done is recorded even while the consumer stops. */
  async save(state: SavedState | undefined): Promise<void> {
    const { folder } = this.store;
    const sequence = ++this.#sequence;
    const path = this.store.pathOf(this.epoch, sequence);
    const { created } = await folder.putIfAbsent(path, encodeState(state));
    const entries = await this.store.list();
    if (!this.#holds(entries)) {
      // A successor that has saved has no use for it. Until then it may be the only position.
      const last = entries.findLast(isSave);
      const isOrphan = !entries.some(({ epoch }) => epoch > this.epoch);
      if (created && (isOrphan || last?.path !== path)) await this.store.discard([{ path }]);
      throw this.#fenced();
    }
    const older = entries.filter(
      (entry) => entry.epoch < this.epoch || (isSave(entry) && entry.sequence < sequence),
    );
    await this.store.discard(older);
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
