import { createReadStream } from "node:fs";
import { stat, writeFile } from "node:fs/promises";
import { addAbortSignal, pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { isVarveError, messageOf, throwIfAborted } from "#errors";
import type { FileSource } from "./options.js";
import { peek } from "./peek.js";
import { inputError } from "./locations.js";

const READ_SIZE = 1 << 19;
const WORKBOOK = /\.(xls[xmb]?|ods|numbers)$/i;

type Bytes = AsyncIterable<Uint8Array>;

const asReadable = (bytes: Bytes) => (bytes instanceof Readable ? bytes : Readable.from(bytes));

/** Finds the files that a source stands for. A new kind of source is resolved here. */
export async function filesOf(source: FileSource, signal?: AbortSignal): Promise<InputFile[]> {
  if (typeof source !== "string") {
    const { name, stream } =
      Symbol.asyncIterator in source ? { name: "the stream", stream: source } : source;
    return [new InputFile(name, stream, undefined, signal)];
  }
  const location = { file: source };
  const found = await stat(source).catch((error: NodeJS.ErrnoException) => {
    throw inputError(location, error.code === "ENOENT" ? "There is no such file." : error.message);
  });
  if (found.isDirectory()) throw inputError(location, "This is a folder. Name the files in it.");
  if (WORKBOOK.test(source))
    throw inputError(location, "This is a workbook. Save the sheet as CSV.");
  return [new InputFile(source, source, found.isFile() ? found.size : undefined, signal)];
}

/** A file, a stream or a named pipe. The last two can be read only once, unless spooled. */
export class InputFile {
  /** The bytes taken from the disk or the pipe by the latest pass over the file. */
  bytesRead = 0;
  #once: Bytes | undefined;
  #source: Readable | undefined;
  #compressed: boolean;

  constructor(
    readonly name: string,
    /** A path, or a stream that was given in place of one. */
    private origin: string | Bytes,
    /** Absent for a stream or a pipe. */
    public size: number | undefined,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#compressed = /\.gz$/i.test(name);
  }

  /** Where the content lies on disk, once it is `seekable`. */
  get path(): string {
    return this.origin as string;
  }

  get rereadable(): boolean {
    return this.size !== undefined;
  }

  /** Whether `path` holds the content as it is, to be read in any order. */
  get seekable(): boolean {
    return this.rereadable && !this.#compressed;
  }

  /** Gives the start of the content as Latin-1, without using up a stream. */
  async firstBytes(): Promise<string> {
    const startOf = (head: readonly Uint8Array[]) => Buffer.concat(head).toString("latin1", 0, 512);
    const { head, all, close } = await peek(this.bytes(), (head) => /.{8}|\n/s.test(startOf(head)));
    if (this.rereadable) await close();
    else this.#once = all;
    return startOf(head);
  }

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
    const { origin, signal } = this;
    const source: Readable =
      typeof origin === "string"
        ? createReadStream(origin, { highWaterMark: READ_SIZE })
        : asReadable(origin);
    if (!this.rereadable) this.#source = source;
    if (signal) addAbortSignal(signal, source);
    const gunzip = this.#compressed ? createGunzip({ chunkSize: READ_SIZE }) : undefined;
    let bytesRead = 0;
    try {
      for await (const chunk of gunzip ? pipeline(source, gunzip, () => undefined) : source) {
        const bytes = typeof chunk === "string" ? Buffer.from(chunk) : (chunk as Uint8Array);
        this.bytesRead = gunzip?.bytesWritten ?? (bytesRead += bytes.length);
        yield bytes;
      }
    } catch (error) {
      throwIfAborted(signal);
      throw inputError({ file: this.name }, `Cannot read it: ${messageOf(error)}.`);
    }
  }
}
