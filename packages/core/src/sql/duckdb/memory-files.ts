/**
 * Files that lie in memory and have no name, for DuckDB to read. Only Linux has them.
 *
 * They are made in a memory file system with O_TMPFILE, so no folder ever lists one, and the kernel
 * frees it when it is closed or the process dies. DuckDB reaches one through `/proc/self/fd`, which
 * other users cannot enter.
 */
import fs from "node:fs";
import { freemem } from "node:os";
import { promisify } from "node:util";
import { settings } from "../../runtime/settings.js";

const SHARED_MEMORY = "/dev/shm";
const DESCRIPTORS = "/proc/self/fd/";
const TMPFS_MAGIC = 0x01021994;
const O_TMPFILE = 0o20000000 | fs.constants.O_DIRECTORY;
/** With O_EXCL, the file can never be given a name. */
const FLAGS = O_TMPFILE | fs.constants.O_EXCL | fs.constants.O_RDWR;
const OWNER_ONLY = 0o600;
const PAGE_BYTES = 4096;
const SHARE_OF_LIMITS = 1 / 4;
const SHARE_OF_FREE_ROOM = 1 / 2;

const close = promisify(fs.close);

/** What the queries of this process hold together. */
const held = { bytes: 0, files: 0 };

export class MemoryFile {
  /** False once a write has failed, as when another process has taken the room. */
  isWhole = true;
  readonly path: string;
  readonly #writes = new Set<Promise<void>>();
  #closing: Promise<void> | undefined;

  constructor(
    private readonly descriptor: number,
    private readonly size: number,
  ) {
    this.path = DESCRIPTORS + descriptor;
    held.bytes += size;
    held.files++;
  }

  async write(bytes: Uint8Array, position: number): Promise<void> {
    if (!this.isWhole) return;
    const writing = new Promise<void>((resolve) => {
      fs.write(this.descriptor, bytes, 0, bytes.length, position, (error, written) => {
        if (error || written < bytes.length) this.isWhole = false;
        resolve();
      });
    });
    this.#writes.add(writing);
    await writing;
    this.#writes.delete(writing);
  }

  /** Waits for the writes under way, because the descriptor's number will go to another file. */
  close(): Promise<void> {
    this.isWhole = false;
    return (this.#closing ??= Promise.all(this.#writes).then(async () => {
      await close(this.descriptor);
      held.bytes -= this.size;
      held.files--;
    }));
  }
}

const closeAll = (files: readonly MemoryFile[]) => Promise.all(files.map((file) => file.close()));

/** A result that is dropped half read never closes its query. */
const abandoned = new FinalizationRegistry<MemoryFile[]>((files) => void closeAll(files));

/** The memory files of one query. */
export class MemoryFiles {
  readonly #files: MemoryFile[] = [];
  #room: Room | undefined;

  get isEmpty(): boolean {
    return this.#files.length === 0;
  }

  get hasRoom(): boolean {
    return this.#fits(PAGE_BYTES);
  }

  /** Returns an empty file that may grow to `size`, or undefined if there is no room for it. */
  create(size: number): MemoryFile | undefined {
    const taken = Math.ceil(size / PAGE_BYTES) * PAGE_BYTES;
    const descriptor = this.#fits(taken) ? openUnnamed(this.#room!.folder) : undefined;
    if (descriptor === undefined) return undefined;
    if (this.isEmpty) abandoned.register(this, this.#files);
    this.#files.push(new MemoryFile(descriptor, taken));
    return this.#files.at(-1);
  }

  /** Call this only when DuckDB has stopped reading. */
  async close(): Promise<void> {
    await closeAll(this.#files);
  }

  #fits(size: number): boolean {
    const { bytes, files } = (this.#room ??= measureRoom());
    return held.bytes + size <= bytes && held.files < files;
  }
}

/** The most that the process may hold. */
interface Room {
  readonly folder: string;
  readonly bytes: number;
  readonly files: number;
}

function measureRoom(): Room {
  const { memoryLimit, tempDir } = settings();
  const folders = process.platform === "linux" ? [SHARED_MEMORY, tempDir] : [];
  const [roomiest] = folders
    .map((folder) => ({ folder, free: freeMemoryIn(folder) }))
    .sort((a, b) => b.free - a.free);
  if (!roomiest?.free) return { folder: "", bytes: 0, files: 0 };
  const free = Math.min(roomiest.free, freemem()) + held.bytes;
  return {
    folder: roomiest.folder,
    bytes: Math.min(memoryLimit * SHARE_OF_LIMITS, free * SHARE_OF_FREE_ROOM),
    files: openFileLimit() * SHARE_OF_LIMITS,
  };
}

function freeMemoryIn(folder: string): number {
  try {
    const { type, bavail, bsize } = fs.statfsSync(folder);
    return type === TMPFS_MAGIC ? bavail * bsize : 0;
  } catch {
    return 0;
  }
}

/** It is 0 where `/proc` is missing, and then DuckDB could not reach a file either. */
function openFileLimit(): number {
  try {
    const limits = fs.readFileSync("/proc/self/limits", "latin1");
    return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** A sandbox may refuse either step. */
function openUnnamed(folder: string): number | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(folder, FLAGS, OWNER_ONLY);
    fs.closeSync(fs.openSync(DESCRIPTORS + descriptor, "r"));
    return descriptor;
  } catch {
    if (descriptor !== undefined) fs.closeSync(descriptor);
    return undefined;
  }
}
