/**
 * The files of one version: a checkpoint's, which load when first asked for, and a chain of the
 * commits since. A commit adds one link, so its cost does not depend on the table's size; the chain
 * is reconciled only when someone lists the files.
 */
import type { Folder } from "#storage";
import { vectorId, type AddAction, type FileAction, type RemoveAction } from "../log/actions.js";
import { resolveLogPath } from "./file-paths.js";

/** Reconciled adds and tombstones. */
export interface FileSource {
  adds(signal?: AbortSignal): Promise<readonly AddAction[]>;
  removes(signal?: AbortSignal): Promise<readonly RemoveAction[]>;
}

interface FileChanges {
  readonly adds: readonly AddAction[];
  readonly removes: readonly RemoveAction[];
  /** The time of an erasure. No earlier tombstone counts as later, whatever its writer's clock said. */
  readonly erasedAt?: number;
}

type Link = { readonly source: FileSource } | (FileChanges & { readonly parent: FileSet });

export class FileSet {
  readonly #folder: Folder;
  #link: Link;

  private constructor(folder: Folder, link: Link) {
    this.#folder = folder;
    this.#link = link;
  }

  static empty(folder: Folder): FileSet {
    return new FileSet(folder, { source: loaded([], []) });
  }

  replacedBy(source: FileSource): FileSet {
    return new FileSet(this.#folder, { source });
  }

  after({ adds, removes }: FileChanges, erasedAt?: number): FileSet {
    if (adds.length === 0 && removes.length === 0 && erasedAt === undefined) return this;
    return new FileSet(this.#folder, { parent: this, adds, removes, erasedAt });
  }

  /** Replaces the chain of commits with its reconciled result, so that the commits can be freed. */
  flatten(adds: readonly AddAction[], removes: readonly RemoveAction[]): void {
    this.#link = { source: loaded(adds, removes) };
  }

  /** The live files, older ones first. */
  async adds(signal?: AbortSignal): Promise<readonly AddAction[]> {
    const { source, live, tombstones } = this.#reconcile();
    const older = await source.adds(signal);
    if (live.size === 0 && tombstones.size === 0) return older;
    const adds = older.filter((add) => {
      const path = resolveLogPath(this.#folder, add.path);
      return !live.has(path) && (tombstones.size === 0 || !tombstones.has(fileKey(path, add)));
    });
    for (const add of live.values()) adds.push(add);
    return adds;
  }

  /** Every tombstone that the log still holds, expired or not. */
  async removes(signal?: AbortSignal): Promise<readonly RemoveAction[]> {
    const { source, live, tombstones, firstErasedAt } = this.#reconcile();
    const older = (await source.removes(signal)).map((remove) => notAfter(firstErasedAt, remove));
    const removes = older.filter((remove) => {
      const path = resolveLogPath(this.#folder, remove.path);
      const add = live.get(path);
      return !tombstones.has(fileKey(path, remove)) && !(add && sameVector(add, remove));
    });
    for (const remove of tombstones.values()) removes.push(remove);
    return removes;
  }

  #reconcile() {
    const chain: FileChanges[] = [];
    let link = this.#link;
    for (; "parent" in link; link = link.parent.#link) chain.push(link);

    const live = new Map<string, AddAction>();
    const tombstones = new Map<string, RemoveAction>();
    let firstErasedAt = Infinity;
    for (const { adds, removes, erasedAt } of chain.reverse()) {
      if (erasedAt !== undefined) {
        firstErasedAt = Math.min(firstErasedAt, erasedAt);
        for (const [key, remove] of tombstones) tombstones.set(key, notAfter(erasedAt, remove));
      }
      for (const remove of removes) {
        const path = resolveLogPath(this.#folder, remove.path);
        const add = live.get(path);
        if (add && sameVector(add, remove)) live.delete(path);
        tombstones.set(fileKey(path, remove), remove);
      }
      for (const add of adds) {
        const path = resolveLogPath(this.#folder, add.path);
        live.set(path, add);
        if (tombstones.size > 0) tombstones.delete(fileKey(path, add));
      }
    }
    return { source: link.source, live, tombstones, firstErasedAt };
  }
}

function notAfter(time: number, remove: RemoveAction): RemoveAction {
  return (remove.deletionTimestamp ?? 0) > time ? { ...remove, deletionTimestamp: time } : remove;
}

function loaded(adds: readonly AddAction[], removes: readonly RemoveAction[]): FileSource {
  return { adds: async () => adds, removes: async () => removes };
}

/** A logical file is a data file under one deletion vector. */
function fileKey(path: string, action: FileAction): string {
  return action.deletionVector ? `${path}\0${vectorId(action)}` : path;
}

export function sameVector(a: FileAction, b: FileAction): boolean {
  return vectorId(a) === vectorId(b);
}

export function byResolvedPath<T extends FileAction>(folder: Folder, actions: readonly T[]) {
  return new Map(actions.map((action) => [resolveLogPath(folder, action.path), action]));
}
