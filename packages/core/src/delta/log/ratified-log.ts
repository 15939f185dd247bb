import type { Folder, ListOptions, ObjectMeta, RequestOptions } from "#storage";
import type { LogTail, TailCommit } from "../commit/committer.js";
import { commitPath, LOG_FOLDER, parseLogPath } from "./log-paths.js";

/**
 * Shows the log of a catalog-managed table as if every ratified commit had been published, and
 * nothing else, so that the code that reads a log need not know about catalogs.
 */
export class RatifiedLog {
  /** The table's folder, in which staged commits appear under their published names. */
  readonly folder: Folder;
  readonly #store: Folder;
  readonly #staged = new Map<number, Omit<TailCommit, "version">>();
  #latestVersion = -1;

  constructor(store: Folder) {
    this.#store = store;
    const view: Partial<Folder> = {
      get: (path, options) => this.#get(path, options),
      head: (path, options) => this.#head(path, options),
      list: (prefix, options) => this.#list(prefix, options),
    };
    this.folder = new Proxy(store, {
      get(target, key): unknown {
        const member: unknown = Reflect.get(view, key) ?? Reflect.get(target, key);
        return typeof member === "function" ? member.bind(target) : member;
      },
    });
  }

  /** Takes in the catalog's answer. Answers can arrive out of order, so none moves the log back. */
  update({ latestVersion, commits }: LogTail): void {
    const firstStaged = Math.min(latestVersion + 1, ...commits.map(({ version }) => version));
    for (const version of this.#staged.keys()) {
      if (version < firstStaged) this.#staged.delete(version);
    }
    for (const { version, file, bytes } of commits) this.add(version, file, bytes);
    this.#latestVersion = Math.max(this.#latestVersion, latestVersion);
  }

  /** Takes in one ratified commit, and gives its file as this view shows it. */
  add(version: number, file: ObjectMeta, bytes?: Uint8Array): ObjectMeta {
    this.#staged.set(version, { file, bytes });
    this.#latestVersion = Math.max(this.#latestVersion, version);
    return asPublished(version, file);
  }

  async #get(path: string, options?: RequestOptions) {
    const name = parseLogPath(path);
    if (name?.kind !== "commit") return this.#store.get(path, options);
    if (name.version > this.#latestVersion) return undefined;
    const staged = this.#staged.get(name.version);
    if (staged?.bytes) return { bytes: staged.bytes, meta: asPublished(name.version, staged.file) };
    // A staged file may be deleted as soon as it has been published.
    const stored =
      (staged && (await this.#store.get(staged.file.path, options))) ??
      (await this.#store.get(path, options));
    return stored && { bytes: stored.bytes, meta: asPublished(name.version, stored.meta) };
  }

  async #head(path: string, options?: RequestOptions) {
    const name = parseLogPath(path);
    if (name?.kind !== "commit") return this.#store.head(path, options);
    if (name.version > this.#latestVersion) return undefined;
    const file = this.#staged.get(name.version)?.file ?? (await this.#store.head(path, options));
    return file && asPublished(name.version, file);
  }

  async *#list(prefix: string, options?: ListOptions): AsyncIterable<ObjectMeta> {
    if (prefix !== LOG_FOLDER) {
      yield* this.#store.list(prefix, options);
      return;
    }
    const [staged, latestVersion] = [new Map(this.#staged), this.#latestVersion];
    for await (const file of this.#store.list(prefix, options)) {
      const name = parseLogPath(file.path);
      if (name && name.version > latestVersion) continue;
      if (name?.kind !== "commit") yield file;
      else if (!staged.has(name.version)) yield asPublished(name.version, file);
    }
    for (const [version, { file }] of staged) {
      if (commitPath(version) > (options?.startAfter ?? "")) yield asPublished(version, file);
    }
  }
}

/** A ratified commit never changes, so its etag must not change when it is published. */
function asPublished(version: number, file: ObjectMeta): ObjectMeta {
  return { ...file, path: commitPath(version), etag: `ratified-${version}` };
}
