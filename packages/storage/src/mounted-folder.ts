import { VarveError } from "#errors";
import type { Backend, Mount } from "./backend.js";
import type { Folder } from "./folder.js";
import {
  formatLocation,
  isAbsolute,
  isUrl,
  type Location,
  parseLocation,
  pathWithin,
  sameBucket,
  withKey,
} from "./location.js";
import type {
  ByteRange,
  ListOptions,
  ObjectMeta,
  PutIfAbsentResult,
  PutOptions,
  RequestOptions,
  StoredObject,
} from "./object-store.js";
import { checkPath, checkPrefix, hasDotSegment, invalidPath, joinPath } from "./paths.js";
import { RequestMetrics } from "./request-metrics.js";

/** Translates a table's paths and URLs into the paths of the store that holds it. */
export class MountedFolder implements Folder {
  readonly url: string;
  readonly replaceIntervalMs: number | undefined;
  readonly #backend: Backend;
  readonly #location: Location;
  readonly #mount: Mount;
  readonly #metrics: RequestMetrics;

  constructor(backend: Backend, location: Location, mount: Mount) {
    this.url = formatLocation(location);
    this.replaceIntervalMs = mount.store.replaceIntervalMs;
    this.#backend = backend;
    this.#location = { ...location, account: location.account ?? backend.account };
    this.#mount = mount;
    this.#metrics = new RequestMetrics(location.service);
  }

  locate(pathOrUrl: string): string {
    if (isPlain(pathOrUrl)) return pathOrUrl;
    const location = this.#resolve(pathOrUrl);
    const path = pathWithin(this.#location, location) ?? this.#pathThroughLinks(location);
    return path === undefined || isAbsolute(path) ? formatLocation(location) : path;
  }

  urlOf(path: string): string {
    return isPlain(path) ? joinPath(this.url, path) : formatLocation(this.#resolve(path));
  }

  localPath(path: string): string | undefined {
    return this.#backend.localPath?.(this.#resolve(path));
  }

  child(path: string): Folder {
    const name = path.replace(/\/$/, "");
    if (name === "") return this;
    const mount = { ...this.#mount, path: this.#writable(name) };
    return new MountedFolder(this.#backend, this.#resolve(name), mount);
  }

  at(url: string): Folder {
    const location = this.#resolve(url);
    return new MountedFolder(this.#backend, location, this.#mountAt(location, url));
  }

  async get(path: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    const source = this.#readable(path);
    const object = await this.#metrics.measure(
      "get",
      () => source.store.get(source.path, options),
      sizeOf,
    );
    return object && { bytes: object.bytes, meta: { ...object.meta, path } };
  }

  async getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined> {
    const source = this.#readable(path);
    const object = await this.#metrics.measure(
      "get",
      () => source.store.getRange(source.path, range, options),
      sizeOf,
    );
    return object && { bytes: object.bytes, meta: { ...object.meta, path } };
  }

  async head(path: string, options?: RequestOptions): Promise<ObjectMeta | undefined> {
    const source = this.#readable(path);
    const meta = await this.#metrics.measure("head", () => source.store.head(source.path, options));
    return meta && { ...meta, path };
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectMeta> {
    // If the prefix is an absolute URL, so are the listed paths.
    const base = isAbsolute(prefix) ? prefix.slice(0, prefix.lastIndexOf("/") + 1) : "";
    const { store, path } = base === "" ? this.#mount : this.#mountAt(this.#resolve(base), prefix);
    const root = path === "" ? "" : `${path}/`;
    const rest = prefix.slice(base.length);
    checkPrefix(rest);
    const after = options.startAfter;
    const startAfter = after?.startsWith(base) ? root + after.slice(base.length) : undefined;
    const listing = store.list(root + rest, { ...options, startAfter });
    for await (const meta of this.#metrics.measureListing(listing)) {
      const listed = base + meta.path.slice(root.length);
      if (after === undefined || listed > after) yield { ...meta, path: listed };
    }
  }

  listFolders(folder: string, options?: RequestOptions): AsyncIterable<string> {
    checkPrefix(folder);
    const { store, path } = this.#mount;
    const prefix = path === "" ? folder : `${path}/${folder}`;
    return this.#metrics.measureListing(
      store.listFolders?.(prefix, options) ?? foldersOf(store.list(prefix, options), prefix),
    );
  }

  async put(path: string, bytes: Uint8Array, options?: PutOptions): Promise<void> {
    const send = () => this.#mount.store.put(this.#writable(path), bytes, options);
    await this.#metrics.measure("put", send, () => bytes.length);
  }

  async putIfAbsent(
    path: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult> {
    const send = () => this.#mount.store.putIfAbsent(this.#writable(path), bytes, options);
    return this.#metrics.measure("put", send, () => bytes.length);
  }

  async putStream(
    path: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void> {
    const target = this.#writable(path);
    await this.#metrics.measureUpload(chunks, (counted) =>
      this.#mount.store.putStream(target, counted, options),
    );
  }

  async delete(paths: readonly string[], options?: RequestOptions): Promise<void> {
    const targets = paths.map((path) => this.#writable(path));
    await this.#metrics.measure("delete", () => this.#mount.store.delete(targets, options));
  }

  #resolve(pathOrUrl: string): Location {
    const here = this.#location;
    if (pathOrUrl.startsWith("/")) return withKey(here, pathOrUrl);
    if (!isUrl(pathOrUrl)) return withKey(here, joinPath(here.key, pathOrUrl));
    const location = parseLocation(pathOrUrl);
    return sameBucket(here, location) ? { ...here, key: location.key } : location;
  }

  /**
   * Finds a file's path in this folder through symbolic links. Otherwise, a live file that was
   * recorded under another name of the folder would look like an orphan.
   */
  #pathThroughLinks(location: Location): string | undefined {
    const backend = this.#backend;
    if (!backend.realFolder || !sameBucket(this.#location, location)) return undefined;
    const { parent, name } = splitLocation(location);
    const realParent = backend.realFolder(parent);
    const real = { ...realParent, key: joinPath(realParent.key, name) };
    return pathWithin(backend.realFolder(this.#location), real);
  }

  #mountAt(folder: Location, wanted: string): Mount {
    const mount = this.#backend.mount(folder);
    if (mount) return mount;
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `${wanted} is not on the store that holds ${this.url}. A table's files must share its bucket, container or disk: copy them there.`,
      { details: { path: wanted } },
    );
  }

  #readable(path: string): Mount {
    if (isPlain(path)) return { store: this.#mount.store, path: this.#writable(path) };
    const { parent, name } = splitLocation(this.#resolve(path));
    const mount = this.#mountAt(parent, path);
    return { store: mount.store, path: joinPath(mount.path, name) };
  }

  #writable(path: string): string {
    if (isUrl(path)) throw invalidPath(path);
    checkPath(path);
    return joinPath(this.#mount.path, path);
  }
}

async function* foldersOf(objects: AsyncIterable<ObjectMeta>, prefix: string) {
  const names = new Set<string>();
  for await (const { path } of objects) {
    const slash = path.indexOf("/", prefix.length);
    if (slash > prefix.length) names.add(path.slice(prefix.length, slash));
  }
  yield* names;
}

function sizeOf(object: StoredObject | undefined): number {
  return object?.bytes.length ?? 0;
}

/** Whether `path` is relative, and already in its shortest form. */
function isPlain(path: string): boolean {
  return !isAbsolute(path) && !hasDotSegment(path) && !path.includes("//");
}

function splitLocation(location: Location): { parent: Location; name: string } {
  const slash = location.key.lastIndexOf("/");
  // "a//b" cannot be split at its last slash, because a folder cannot end in one. Split before "a".
  const cut = location.key[slash - 1] === "/" ? location.key.lastIndexOf("/", slash - 2) : slash;
  return {
    parent: { ...location, key: location.key.slice(0, Math.max(cut, 0)) },
    name: location.key.slice(cut + 1),
  };
}
