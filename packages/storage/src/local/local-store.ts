import fs from "node:fs";
import { join, resolve } from "node:path";
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import { formatLocation } from "../location.js";
import type {
  ByteRange,
  ListOptions,
  ObjectMeta,
  ObjectStore,
  PutIfAbsentResult,
  PutOptions,
  RequestOptions,
  StoredObject,
} from "../object-store.js";
import { checkPath, checkPrefix, checkRange } from "../paths.js";
import { shareEventLoop } from "./blocking.js";
import { deleteFiles } from "./delete-files.js";
import { fileError } from "./file-errors.js";
import { locationOfPath } from "./file-locations.js";
import { listFiles, listFolders } from "./list-files.js";
import { metaOf, readFile, unlessMissing } from "./read-file.js";
import { TemporaryFile } from "./temporary-file.js";

/**
 * An `ObjectStore` of the files below a folder on disk. The first write creates the folder. Writes
 * are atomic and flushed to disk, and `putIfAbsent` needs a file system with hard links.
 *
 * A table at a local path uses one by default. Make your own to wrap it, or to confine access to
 * one folder.
 *
 * @example
 * ```ts
 * const storage = new LocalStore("/data/lake");
 * const orders = await Table.open("/data/lake/orders", { storage });
 * ```
 */
export class LocalStore implements ObjectStore {
  readonly url: string;
  readonly #root: string;

  constructor(folder: string) {
    this.#root = resolve(folder);
    this.url = formatLocation(locationOfPath(this.#root));
  }

  get(path: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    return this.#run("read", path, options, (file) =>
      readFile(file, path, undefined, options?.signal),
    );
  }

  getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined> {
    return this.#run("read", path, options, (file) => {
      checkRange(range);
      return readFile(file, path, range, options?.signal);
    });
  }

  head(path: string, options?: RequestOptions): Promise<ObjectMeta | undefined> {
    return this.#run("read", path, options, (file) => {
      const stats = unlessMissing(() => fs.statSync(file, { throwIfNoEntry: false }));
      return stats?.isFile() ? metaOf(path, stats) : undefined;
    });
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectMeta> {
    checkPrefix(prefix);
    yield* listFiles(this.#root, prefix, options);
  }

  async *listFolders(folder: string, options?: RequestOptions): AsyncIterable<string> {
    checkPrefix(folder);
    yield* await listFolders(join(this.#root, folder), options?.signal);
  }

  put(path: string, bytes: Uint8Array, options?: PutOptions): Promise<void> {
    return this.#write(path, [bytes], options, (file) => file.replaceTarget(options?.mayBeLost));
  }

  async putIfAbsent(
    path: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult> {
    let mayBeStored = false;
    try {
      return await this.#write(path, [bytes], options, async (file, etag) => {
        mayBeStored = true;
        return (await file.createTarget()) ? { created: true, etag } : { created: false };
      });
    } catch (error) {
      if (mayBeStored || !isVarveError(error)) throw error;
      // So that a commit on a full disk fails as such, and not with an unknown outcome.
      const { code, message, cause, details } = error;
      throw new VarveError(code, message, { cause, details: { ...details, stored: false } });
    }
  }

  putStream(
    path: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void> {
    return this.#write(path, chunks, options, (file) => file.replaceTarget());
  }

  async delete(paths: readonly string[], options?: RequestOptions): Promise<void> {
    paths.forEach(checkPath);
    await deleteFiles(this.#root, paths, options?.signal);
  }

  /** An error from `chunks` is the caller's own, and passes through unchanged. */
  async #write<T>(
    path: string,
    chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    options: RequestOptions | undefined,
    publish: (file: TemporaryFile, etag: string) => Promise<T>,
  ): Promise<T> {
    const step = <R>(work: (target: string) => R | Promise<R>) =>
      this.#run("write", path, options, work);
    const file = await step((target) => new TemporaryFile(this.#root, target));
    try {
      for await (const chunk of chunks) await step(() => file.write(chunk));
      const etag = await step(() => file.flush());
      return await step(() => publish(file, etag));
    } finally {
      file.discard();
    }
  }

  async #run<T>(
    verb: string,
    path: string,
    options: RequestOptions | undefined,
    work: (file: string) => T | Promise<T>,
  ): Promise<T> {
    checkPath(path);
    await shareEventLoop();
    throwIfAborted(options?.signal);
    const file = join(this.#root, path);
    try {
      return await work(file);
    } catch (error) {
      throw fileError(error, verb, file);
    }
  }
}
