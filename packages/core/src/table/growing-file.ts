/**
 * Reads a file as it grows, and gives each line a `txn` by which a later run resumes after it.
 *
 * The app id stands for the path and the file's first row, so a new file that takes the old one's
 * place is a new source. The version is the line's number, followed by a checksum of the file up
 * to that line. So a file that was edited is refused, where skipping its lines would lose rows.
 */
import { createHash } from "node:crypto";
import { open, stat, type FileHandle } from "node:fs/promises";
import { resolve } from "node:path";
import { crc32 } from "node:zlib";
import { messageOf, VarveError } from "#errors";
import { OWN_APP_PREFIX } from "../format/change-set.js";
import { MAX_RECORD_LENGTH, RECORD_LIMIT } from "../input/limits.js";
import { sleep } from "../runtime/sleep.js";

const POLL_MS = 100;
const READ_BYTES = 2 ** 18;
const CHECKSUM_BITS = 24n;
const NEWLINE = 10;
const NOT_TEXT = /\.(gz|zst|bz2|zip|parquet|arrows?|feather|xlsx)$/i;

/** The checksum of a file up to each of its lines. Any break that a reader may count ends a line. */
class LineChecksums {
  #sums: number[] = [];
  #firstLine = 1;
  #sum = 0;

  get count(): number {
    return this.#firstLine + this.#sums.length - 1;
  }

  add(lines: Buffer): void {
    let start = 0;
    for (const { index, 0: lineBreak } of lines.toString("latin1").matchAll(/\r\n?|\n/g)) {
      this.#sum = crc32(lines.subarray(start, (start = index + lineBreak.length)), this.#sum);
      this.#sums.push(this.#sum >>> 8);
    }
    this.#sum = crc32(lines.subarray(start), this.#sum);
  }

  versionOf(line: number): bigint {
    return (BigInt(line) << CHECKSUM_BITS) + BigInt(this.#sums[line - this.#firstLine] ?? 0);
  }

  forgetBefore(line: number): void {
    this.#firstLine += this.#sums.splice(0, line - this.#firstLine).length;
  }
}

export class GrowingFile {
  readonly checksums = new LineChecksums();
  #isClosed = false;

  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    /** The lines up to the first row. */
    private readonly head: Buffer,
  ) {}

  /** Waits for the file's first row. With `mayBeMissing`, it also waits for the file. */
  static async open(
    path: string,
    options: { hasHeader: boolean; mayBeMissing: boolean; signal?: AbortSignal },
  ): Promise<GrowingFile> {
    const refuse = (problem: string) =>
      new VarveError("INVALID_INPUT", `${path}: ${problem}`, { details: { file: path } });
    if (NOT_TEXT.test(path)) throw refuse("Only plain CSV and JSON Lines can be followed.");
    for (; ; await sleep(POLL_MS, options.signal)) {
      let handle: FileHandle | undefined;
      try {
        handle = await open(path);
        const head = await readHead(handle, options.hasHeader);
        if (head) return new GrowingFile(path, handle, head);
      } catch (error) {
        const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
        if (!isMissing || !options.mayBeMissing) {
          await handle?.close();
          throw refuse(isMissing ? "There is no such file." : messageOf(error));
        }
      }
      await handle?.close();
    }
  }

  /** `name` stands in for the path, for a file that is not always found at the same one. */
  appId(name = resolve(this.path)): string {
    const hash = createHash("sha256").update(`${name}\0`).update(this.head).digest("hex");
    return `${OWN_APP_PREFIX}follow.${hash.slice(0, 24)}`;
  }

  /** The line that a stored version stands for, provided that the file is the same up to there. */
  async lineOf(version: bigint): Promise<number> {
    const line = Number(version >> CHECKSUM_BITS);
    const checksums = new LineChecksums();
    for await (const lines of wholeLines(this.handle, async () => false)) {
      checksums.forgetBefore(checksums.count);
      checksums.add(lines);
      if (checksums.count >= line) break;
    }
    if (checksums.versionOf(line) === version) return line;
    throw new VarveError(
      "TXN_MISMATCH",
      `The table has the rows of ${this.path} up to line ${line}, but those lines have changed since. To append the whole file as a new source, give it a new appId (--app-id).`,
      { details: { file: this.path, line } },
    );
  }

  /** Gives whole lines as they are written. It ends once the file has been replaced or emptied. */
  async *read(signal?: AbortSignal): AsyncGenerator<Buffer> {
    let isReplaced = false;
    const waitForMore = async (offset: number) => {
      if (isReplaced || this.#isClosed) return false;
      await sleep(POLL_MS, signal);
      if (await this.#wasEmptied(offset)) return false;
      // A replaced file is read to its end once more, because its writer may have been slow to switch.
      isReplaced = await this.#isReplaced();
      return true;
    };
    for await (const lines of wholeLines(this.handle, waitForMore, () => isReplaced)) {
      // The file may have been emptied and filled again while a slow commit kept us from reading.
      if (!(await this.#hasSameHead())) return;
      this.checksums.add(lines);
      yield lines;
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.handle.close();
  }

  async #wasEmptied(offset: number): Promise<boolean> {
    return (await this.handle.stat()).size < offset || !(await this.#hasSameHead());
  }

  async #hasSameHead(): Promise<boolean> {
    return this.head.equals(await readAt(this.handle, 0, this.head.length));
  }

  /** Until the new file has content, its writer may still be adding to the old one. */
  async #isReplaced(): Promise<boolean> {
    const current = await stat(this.path).catch(() => undefined);
    return !!current?.size && current.ino !== (await this.handle.stat()).ino;
  }
}

async function readAt(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** A line that is still being written is held back, unless the file `isFinished`. */
async function* wholeLines(
  handle: FileHandle,
  waitForMore: (offset: number) => Promise<boolean>,
  isFinished = () => false,
): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for (let offset = 0; ;) {
    const bytes = await readAt(handle, offset, READ_BYTES);
    offset += bytes.length;
    rest = Buffer.concat([rest, bytes]);
    let end = rest.lastIndexOf(NEWLINE) + 1;
    // In UTF-16 a zero byte completes the line break.
    if (end > 0 && rest[end] === 0) end++;
    if (end > 0) yield rest.subarray(0, end);
    rest = rest.subarray(end);
    if (rest.length > MAX_RECORD_LENGTH) throw new Error(`A line is longer than ${RECORD_LIMIT}`);
    if (bytes.length === 0 && !(await waitForMore(offset))) break;
  }
  if (rest.length > 0 && isFinished()) yield rest;
}

async function readHead(handle: FileHandle, hasHeader: boolean): Promise<Buffer | undefined> {
  let text = "";
  for await (const lines of wholeLines(handle, async () => false)) {
    text += lines.toString("latin1");
    const isJson = /^[^\w"]*\{/.test(text);
    const [head] =
      (hasHeader && !isJson ? /^\s*.[^\n]*\n\s*.[^\n]*\n/ : /^\s*.[^\n]*\n/).exec(text) ?? [];
    if (head) return Buffer.from(head, "latin1");
  }
  return undefined;
}
