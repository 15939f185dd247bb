/**
 * HDFS, through WebHDFS.
 *
 * A file in HDFS is visible from its first byte, so each write goes to a temporary file in the same
 * folder. Once that has the right length, the name node renames it, which is atomic. Without the
 * option OVERWRITE a rename fails if its target exists, and that is the put-if-absent.
 */
import { throwIfAborted, VarveError } from "#errors";
import { bytesOf } from "../cloud/download.js";
import { brokenConnection } from "../cloud/http.js";
import { Requester } from "../cloud/requester.js";
import { partsOf } from "../cloud/upload-parts.js";
import type { Location } from "../location.js";
import type {
  ByteRange,
  ListOptions,
  ObjectMeta,
  ObjectStore,
  PutIfAbsentResult,
  RequestOptions,
  StoredObject,
} from "../object-store.js";
import type { HdfsOptions } from "../options.js";
import { checkPath, checkPrefix, checkRange, isListed, temporaryName } from "../paths.js";
import { type Call, type FileStatus, WebHdfs } from "./webhdfs.js";

const DELETES_AT_ONCE = 16;
const PLAIN_NAME = /^[\w.-]+$/;
const PARTITION_FOLDER = /=[^/]*\/$/;

type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

interface Statuses {
  readonly FileStatuses: { readonly FileStatus: FileStatus[] };
}

interface Listing {
  readonly DirectoryListing: {
    readonly partialListing: Statuses;
    readonly remainingEntries: number;
  };
}

export class HdfsStore implements ObjectStore {
  readonly url: string;
  readonly #hdfs: WebHdfs;
  readonly #requester: Requester;

  constructor(location: Location, options: HdfsOptions) {
    this.url = location.origin;
    this.#hdfs = new WebHdfs(location, options);
    this.#requester = new Requester(this.url, this.#hdfs, options);
  }

  get(path: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    return this.getRange(path, { start: 0, end: Number.MAX_SAFE_INTEGER }, options);
  }

  async getRange(key: string, range: ByteRange, { signal }: RequestOptions = {}) {
    checkPath(key);
    checkRange(range);
    const send = async (signal: AbortSignal, progress: () => void) => {
      const meta = await this.#describe(key, signal);
      const length = Math.min(range.end, meta?.size ?? 0) - range.start;
      if (!meta || length <= 0) return meta && { bytes: new Uint8Array(), meta };
      const query = { op: "OPEN", offset: range.start, length };
      const body = await this.#hdfs.send({ method: "GET", path: key, query }, signal);
      const bytes = await bytesOf({ meta, start: range.start, body }, range, progress);
      // The contents come without a description, so they could be those of a newer file.
      if ((await this.#describe(key, signal))?.etag === meta.etag) return { bytes, meta };
      throw brokenConnection("The file was replaced while it was read.");
    };
    const answers = { missing: () => undefined };
    return this.#requester.run({ verb: "read", key, signal, send, answers });
  }

  async head(key: string, { signal }: RequestOptions = {}): Promise<ObjectMeta | undefined> {
    checkPath(key);
    const send = (signal: AbortSignal) => this.#describe(key, signal);
    return this.#requester.run({ verb: "read", key, signal, send });
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectMeta> {
    checkPrefix(prefix);
    const { startAfter = "", shallow, signal } = options;
    const folder = folderOf(prefix);
    // HDFS sorts names by UTF-8 and JavaScript by UTF-16, which agree when one name is ASCII.
    const name = startAfter.startsWith(folder) ? startAfter.slice(folder.length) : "";
    const after = shallow && PLAIN_NAME.test(name) ? name : undefined;
    for await (const status of this.#entries(folder, after, signal)) {
      throwIfAborted(signal);
      const path = folder + status.pathSuffix;
      if (status.type === "FILE" && isListed(path, prefix, options)) yield metaOf(path, status);
      if (status.type === "DIRECTORY" && !shallow && path.startsWith(prefix)) {
        yield* this.list(`${path}/`, options);
      }
    }
  }

  async *listFolders(folder: string, options?: RequestOptions): AsyncIterable<string> {
    checkPrefix(folder);
    for await (const { type, pathSuffix } of this.#entries(folder, undefined, options?.signal)) {
      if (type === "DIRECTORY") yield pathSuffix;
    }
  }

  async put(path: string, bytes: Uint8Array, options?: RequestOptions): Promise<void> {
    await this.#write(path, [bytes], "OVERWRITE", options);
  }

  putIfAbsent(path: string, bytes: Uint8Array, options?: RequestOptions) {
    return this.#write(path, [bytes], "NONE", options);
  }

  async putStream(path: string, chunks: Chunks, options?: RequestOptions): Promise<void> {
    await this.#write(path, chunks, "OVERWRITE", options);
  }

  async delete(paths: readonly string[], { signal }: RequestOptions = {}): Promise<void> {
    paths.forEach(checkPath);
    throwIfAborted(signal);
    for (let start = 0; start < paths.length; start += DELETES_AT_ONCE) {
      const some = paths.slice(start, start + DELETES_AT_ONCE);
      const results = await Promise.allSettled(some.map((path) => this.#deleteOne(path, signal)));
      for (const result of results) if (result.status === "rejected") throw result.reason;
    }
    for (const folder of new Set(paths.map(folderOf))) await this.#deletePartitions(folder, signal);
  }

  /**
   * A partition folder's name holds a value of its rows, so it goes with its last file. This is safe
   * beside writers, because HDFS refuses to delete a folder that holds a file.
   */
  async #deletePartitions(folder: string, signal?: AbortSignal): Promise<void> {
    for (; PARTITION_FOLDER.test(folder); folder = folderOf(folder.slice(0, -1))) {
      const key = folder.slice(0, -1);
      const isFile = await this.head(key, { signal });
      if (isFile || !(await this.#deleteOne(key, signal))) return;
    }
  }

  /** Resolves to false for a folder that is not empty. */
  #deleteOne(key: string, signal?: AbortSignal, maxRetries?: number): Promise<boolean> {
    const call: Call = { method: "DELETE", path: key, query: { op: "DELETE", recursive: "false" } };
    const send = (signal: AbortSignal) => this.#hdfs.json(call, signal).then(() => true);
    // "exists" is a folder with files in it, which is no object.
    const answers = { missing: () => true, exists: () => false };
    return this.#requester.run({ verb: "delete", key, signal, send, answers, maxRetries });
  }

  async #describe(path: string, signal: AbortSignal): Promise<ObjectMeta | undefined> {
    try {
      const call: Call = { method: "GET", path, query: { op: "GETFILESTATUS" } };
      const { FileStatus } = await this.#hdfs.json<{ FileStatus: FileStatus }>(call, signal);
      return FileStatus.type === "FILE" ? metaOf(path, FileStatus) : undefined;
    } catch (error) {
      if (this.#hdfs.diagnose(error).kind === "missing") return undefined;
      throw error;
    }
  }

  async *#entries(key: string, startAfter: string | undefined, signal: AbortSignal | undefined) {
    const send = (signal: AbortSignal) => this.#page(key, startAfter, signal);
    const answers = { missing: () => ({ entries: [], left: 0 }) };
    do {
      const page = await this.#requester.run({ verb: "list", key, signal, send, answers });
      // A file lists as itself, without a name.
      yield* page.entries.filter(({ pathSuffix }) => pathSuffix !== "");
      startAfter = page.left > 0 ? page.entries.at(-1)?.pathSuffix : undefined;
    } while (startAfter);
  }

  async #page(path: string, startAfter: string | undefined, signal: AbortSignal) {
    if (startAfter === undefined || PLAIN_NAME.test(startAfter)) {
      const call: Call = { method: "GET", path, query: { op: "LISTSTATUS_BATCH", startAfter } };
      const { DirectoryListing: page } = await this.#hdfs.json<Listing>(call, signal);
      return { entries: page.partialListing.FileStatuses.FileStatus, left: page.remainingEntries };
    }
    // The name node misreads a `startAfter` that needs escaping, and silently skips files. So the
    // rest of the folder is cut out of a whole listing, which is in the order of the names' bytes.
    const call: Call = { method: "GET", path, query: { op: "LISTSTATUS" } };
    const { FileStatuses } = await this.#hdfs.json<Statuses>(call, signal);
    const last = Buffer.from(startAfter);
    const isLater = ({ pathSuffix }: FileStatus) => Buffer.from(pathSuffix).compare(last) > 0;
    return { entries: FileStatuses.FileStatus.filter(isLater), left: 0 };
  }

  async #write(
    key: string,
    chunks: Chunks,
    mode: "NONE" | "OVERWRITE",
    { signal }: RequestOptions = {},
  ): Promise<PutIfAbsentResult> {
    checkPath(key);
    throwIfAborted(signal);
    const temporaries = new Set<string>();
    try {
      let file: ObjectMeta | undefined;
      for await (const { bytes } of partsOf(chunks)) {
        const send = file ? this.#appender(file, bytes) : this.#creator(key, bytes, temporaries);
        const uploadBytes = bytes.length;
        file = await this.#requester.run({ verb: "write", key, signal, uploadBytes, send });
      }
      const { path, etag } = file!;
      if (!(await this.#rename(file!, key, mode, signal))) return { created: false };
      temporaries.delete(path);
      return { created: true, etag };
    } finally {
      // This also stops a rename that is still on its way. Vacuum removes what is left behind.
      await Promise.allSettled([...temporaries].map((path) => this.#deleteOne(path, undefined, 0)));
    }
  }

  /** Each attempt makes a new file, because an abandoned one may still be writing to its own. */
  #creator(key: string, body: Uint8Array, temporaries: Set<string>) {
    return async (signal: AbortSignal): Promise<ObjectMeta> => {
      const path = folderOf(key) + temporaryName();
      temporaries.add(path);
      await this.#hdfs.json({ method: "PUT", path, query: { op: "CREATE" }, body }, signal);
      const file = await this.#describe(path, signal);
      if (file?.size !== body.length) throw brokenConnection("HDFS stored only some of the file.");
      return file;
    };
  }

  /** An append cannot simply be repeated, so a retry sends only what the file still lacks. */
  #appender({ path, size: offset }: ObjectMeta, bytes: Uint8Array) {
    let isRetry = false;
    const measure = async (signal: AbortSignal) => {
      const file = await this.#describe(path, signal);
      if (file && file.size >= offset && file.size <= offset + bytes.length) return file;
      throw new Error("The temporary file does not hold what was sent.");
    };
    return async (signal: AbortSignal): Promise<ObjectMeta> => {
      const body = bytes.subarray(isRetry ? (await measure(signal)).size - offset : 0);
      isRetry = true;
      // Even an empty append is sent: it fails until the earlier one has closed the file.
      await this.#hdfs.json({ method: "POST", path, query: { op: "APPEND" }, body }, signal);
      const file = await measure(signal);
      if (file.size === offset + bytes.length) return file;
      throw brokenConnection("HDFS stored only some of a part.");
    };
  }

  /** Resolves to false if the target exists and may not be replaced. */
  #rename(file: ObjectMeta, key: string, mode: "NONE" | "OVERWRITE", signal?: AbortSignal) {
    const query = { op: "RENAME", destination: `/${key}`, renameoptions: mode };
    const send = async (signal: AbortSignal): Promise<boolean> => {
      try {
        const call: Call = { method: "PUT", path: file.path, query };
        const reply = await this.#hdfs.json<{ boolean?: boolean }>(call, signal);
        // An HttpFS gateway ignores the options. It never overwrites, and says so with false.
        if (reply.boolean !== false) return true;
      } catch (error) {
        if (this.#hdfs.diagnose(error).kind !== "missing") throw error;
      }
      // An earlier attempt may have renamed the file, and lost its reply.
      const target = await this.#describe(key, signal);
      if (target && mode === "NONE") return false;
      if (target?.etag === file.etag) return true;
      throw new Error(
        "The temporary file was not renamed. An HttpFS gateway cannot replace a file",
      );
    };
    const exists = () => (mode === "NONE" ? false : Promise.reject(this.#isFolder(key)));
    const answers = { exists };
    return this.#requester.run({ verb: "write", key, signal, send, answers, isCommit: true });
  }

  #isFolder(key: string): VarveError {
    const path = `${this.url}/${key}`;
    const message = `Could not write ${path}, because a folder has that name.`;
    return new VarveError("STORAGE_FAILED", message, { details: { path } });
  }
}

function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}

/** A rename keeps all three parts of the etag, and a new file gets a new id. */
function metaOf(path: string, { fileId, length, modificationTime }: FileStatus): ObjectMeta {
  const etag = `${fileId ?? 0}-${modificationTime}-${length}`;
  return { path, size: length, lastModified: modificationTime, etag };
}
