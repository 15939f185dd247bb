import { createReadStream } from "node:fs";
import { stat, writeFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { addAbortSignal, pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { isVarveError, messageOf, throwIfAborted } from "#errors";
import { openFolder, type Folder, type ObjectMeta } from "#storage";
import { inputError } from "./locations.js";
import { peek } from "./peek.js";
import { signatureOf } from "./signature.js";

const READ_SIZE = 1 << 19;
const REQUEST_SIZE = 1 << 23;

type Bytes = AsyncIterable<Uint8Array>;

interface StoredOrigin {
  readonly folder: Folder;
  readonly object: ObjectMeta;
}

/** Where a file's bytes come from: a local path, an object in a store, or a stream. */
export type Origin = string | StoredOrigin | Bytes;

const isStored = (origin: Origin): origin is StoredOrigin =>
  typeof origin === "object" && !(Symbol.asyncIterator in origin);

const asReadable = (bytes: Bytes) => (bytes instanceof Readable ? bytes : Readable.from(bytes));

/** A stream that is being followed may pause after a short first line. */
function isEnoughToTell(head: readonly Uint8Array[]): boolean {
  const start = Buffer.concat(head);
  return start.length >= 16 || start.includes("\n");
}

/** A file, a stream or a named pipe. The last two can be read only once, unless spooled. */
export class InputFile {
  /** The bytes taken from the disk or the pipe by the latest pass over the file. */
  bytesRead = 0;
  /** The part of its path whose `name=value` folders give values to its rows. */
  partitionPath = "";
  #once: Bytes | undefined;
  #source: Readable | undefined;
  #compressed: boolean;

  constructor(
    readonly name: string,
    private origin: Origin,
    /** Absent for a stream or a pipe. */
    public size: number | undefined,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#compressed = /\.gz$/i.test(name);
  }

  /** Where the content lies on this machine's disk, if it does. */
  get path(): string | undefined {
    return typeof this.origin === "string" ? this.origin : undefined;
  }

  get rereadable(): boolean {
    return this.size !== undefined;
  }

  /** Whether the content is stored as it is, to be read in any order. */
  get seekable(): boolean {
    return this.rereadable && !this.#compressed;
  }

  /** Gives a `seekable` file as an object of a store, for ranged reads. */
  async inStore(): Promise<{ folder: Folder; path: string }> {
    const { origin } = this;
    if (isStored(origin)) return { folder: origin.folder, path: origin.object.path };
    const path = resolve(origin as string);
    return { folder: await openFolder(dirname(path)), path: basename(path) };
  }

  /** Gives the start of the content, without using up a stream. */
  async firstBytes(): Promise<Buffer> {
    const { head, all, close } = await peek(this.bytes(), isEnoughToTell);
    if (this.rereadable) await close();
    else this.#once = all;
    return Buffer.concat(head);
  }

  /** Gives the content, decompressed if it is gzip. */
  bytes(): Bytes {
    return this.#once ?? this.#read();
  }

  /** Copies the content to a plain file, and reads that from now on. */
  async spool(path: string): Promise<void> {
    await writeFile(path, this.bytes(), { mode: 0o600 }).catch((error: unknown) => {
      if (isVarveError(error)) throw error;
      const problem = `Cannot keep a copy: ${messageOf(error)}. Give another \`tempDir\`.`;
      throw inputError({ file: this.name }, problem, "STORAGE_FAILED");
    });
    this.origin = path;
    this.size = (await stat(path)).size;
    this.#compressed = false;
    this.#once = undefined;
  }

  /** A pipe that is left half read would keep the process alive. */
  close(): void {
    this.#source?.destroy();
  }

  async *#read(): Bytes {
    try {
      const { head, all } = await peek(this.#storedBytes(), isEnoughToTell);
      this.#compressed = (await signatureOf(Buffer.concat(head))) === "gz";
      yield* this.#compressed
        ? pipeline(all, createGunzip({ chunkSize: READ_SIZE }), () => undefined)
        : all;
    } catch (error) {
      throwIfAborted(this.signal);
      const code = isStored(this.origin) && isVarveError(error) ? error.code : "INVALID_INPUT";
      throw inputError(
        { file: this.name },
        `Cannot read it: ${messageOf(error).replace(/\.$/, "")}.`,
        code,
      );
    }
  }

  async *#storedBytes(): Bytes {
    const { origin, signal } = this;
    const source =
      typeof origin === "string"
        ? createReadStream(origin, { highWaterMark: READ_SIZE })
        : asReadable(isStored(origin) ? download(origin, signal) : origin);
    if (!this.rereadable) this.#source = source;
    if (signal) addAbortSignal(signal, source);
    let bytesRead = 0;
    for await (const chunk of source) {
      const bytes = typeof chunk === "string" ? Buffer.from(chunk) : (chunk as Uint8Array);
      this.bytesRead = bytesRead += bytes.length;
      yield bytes;
    }
  }
}

/** The first request is small, since it may serve only to tell the format. */
async function* download({ folder, object }: StoredOrigin, signal: AbortSignal | undefined): Bytes {
  for (let start = 0; start < object.size;) {
    const end = Math.min(object.size, start + (start === 0 ? READ_SIZE : REQUEST_SIZE));
    const part = await folder.getRange(object.path, { start, end }, { signal });
    if (part?.meta.etag !== object.etag) throw new Error("it changed while it was being read");
    for (let at = 0; at < part.bytes.length; at += READ_SIZE) {
      yield part.bytes.subarray(at, at + READ_SIZE);
    }
    start = end;
  }
}
