/**
 * Atomic, durable writes on a local disk.
 *
 * A file is written under a hidden name beside its target, and flushed. The folders that lead to it
 * are flushed too, since a new folder can be lost in a crash just as a file can. Only then does the
 * file get its name, by `rename` to replace or by `link` to create, and its folder is flushed once
 * more. So no reader sees part of a file, and a crash leaves all of it or nothing.
 */
import fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { VarveError } from "#errors";
import { temporaryName } from "../paths.js";
import { INLINE_BYTES } from "./blocking.js";
import { systemCode, isMissing } from "./file-errors.js";
import { etagOf } from "./read-file.js";

const write = promisify(fs.write);
const fsync = promisify(fs.fsync);
const fdatasync = promisify(fs.fdatasync);
/** A large file is flushed as it grows, so that little is left to wait for at its end. */
const EARLY_FLUSH_BYTES = 8 * 1024 * 1024;
const MAX_WRITE_BYTES = 64 * 1024 * 1024;
const MAX_OPEN_ATTEMPTS = 20;
const NO_HARD_LINKS = ["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EXDEV", "EMLINK"];

/**
 * A file under its hidden name. Call `write` and `flush`, then `replaceTarget` or `createTarget`.
 */
export class TemporaryFile {
  readonly #target: string;
  readonly #folder: string;
  readonly #path: string;
  /** The highest folder on the way to the target whose entries may not have been flushed yet. */
  #top: string;
  #fd: number | undefined;
  #exists = true;
  #unflushed = 0;
  /** It stays set if it fails, because the system reports a failed flush only once. */
  #earlyFlush: Promise<void> | undefined;

  constructor(root: string, target: string) {
    this.#target = target;
    this.#folder = dirname(target);
    this.#path = join(this.#folder, temporaryName());
    this.#top = root;
    this.#fd = this.#open();
  }

  async write(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) {
      const length = Math.min(bytes.length - done, MAX_WRITE_BYTES);
      done +=
        length <= INLINE_BYTES
          ? fs.writeSync(this.#fd!, bytes, done, length)
          : (await write(this.#fd!, bytes, done, length)).bytesWritten;
    }
    if ((this.#unflushed += bytes.length) < EARLY_FLUSH_BYTES || this.#earlyFlush) return;
    this.#unflushed = 0;
    this.#earlyFlush = fdatasync(this.#fd!).then(() => (this.#earlyFlush = undefined));
    this.#earlyFlush.catch(() => undefined);
  }

  /** Flushes and closes the file. Returns its etag, which stays the same under its final name. */
  async flush(): Promise<string> {
    await this.#earlyFlush;
    await fsync(this.#fd!);
    const etag = etagOf(fs.fstatSync(this.#fd!));
    this.#close();
    await syncParentFolders(this.#folder, this.#top);
    return etag;
  }

  async replaceTarget(mayBeLost = false): Promise<void> {
    fs.renameSync(this.#path, this.#target);
    this.#exists = false;
    if (!mayBeLost) await syncFolder(this.#folder);
  }

  /**
   * Creates the target unless it exists. Unlike `rename`, `link` fails then, so only one writer
   * wins.
   */
  async createTarget(): Promise<boolean> {
    try {
      fs.linkSync(this.#path, this.#target);
    } catch (error) {
      if (systemCode(error) === "EEXIST") return false;
      if (!NO_HARD_LINKS.includes(systemCode(error))) throw error;
      throw new VarveError(
        "STORAGE_UNSAFE",
        `The file system that holds ${this.#folder} has no hard links, so two writers could overwrite each other's commits. Move the table to another disk or, if this is a mounted bucket, open it by its az:, s3: or gs: URL.`,
        { cause: error, details: { path: this.#target } },
      );
    }
    this.discard();
    await syncFolder(this.#folder);
    return true;
  }

  discard(): void {
    try {
      try {
        this.#close();
      } finally {
        if (this.#exists) fs.unlinkSync(this.#path);
      }
    } catch {
      // The write's own outcome matters more, and vacuum removes what is left.
    }
    this.#exists = false;
  }

  /**
   * Creates the file. A concurrent delete can remove its folder while that is empty, so this
   * retries.
   */
  #open(): number {
    for (let attempt = 0; ; attempt++) {
      try {
        const created = attempt === 0 ? undefined : createFolder(this.#folder);
        if (created !== undefined && created.length <= this.#top.length) {
          this.#top = dirname(created);
        }
        return fs.openSync(this.#path, "wx");
      } catch (error) {
        if (systemCode(error) !== "ENOENT" || attempt === MAX_OPEN_ATTEMPTS) throw error;
      }
    }
  }

  #close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd === undefined) return;
    // Another file could get the descriptor's number while the flush still waits for a thread.
    const close = () => fs.close(fd, () => undefined);
    if (this.#earlyFlush) this.#earlyFlush.then(close, close);
    else fs.closeSync(fd);
  }
}

/** Folders whose entries in their parents this process has already flushed. */
const durableFolders = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 });

/** Makes the folder's entries durable. A folder that has since been removed has none. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot flush a folder; NTFS journals its entries.
  if (process.platform === "win32") return;
  let fd: number | undefined;
  try {
    fd = fs.openSync(folder, "r");
    await fsync(fd);
  } catch (error) {
    // EINVAL is how a file system, such as SMB, says that its folders need no flush.
    if (!isMissing(error) && systemCode(error) !== "EINVAL") throw error;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** Creates `folder` and its parents, and returns the topmost one that was missing. */
function createFolder(folder: string): string | undefined {
  const topmost = fs.mkdirSync(folder, { recursive: true });
  if (topmost !== undefined) durableFolders.delete(folder);
  return topmost;
}

/**
 * Flushes each parent of `folder`, up to `top`. This is done on first use even if the folder
 * exists, because another writer may have just created it and not yet flushed it.
 */
async function syncParentFolders(folder: string, top: string): Promise<void> {
  if (durableFolders.has(folder)) return;
  const parents: string[] = [];
  for (let child = folder; child.length > top.length; child = dirname(child)) {
    parents.push(dirname(child));
  }
  await Promise.all(parents.map(syncFolder));
  durableFolders.set(folder, true);
}
