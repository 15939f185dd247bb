/**
 * A commit file has no end marker, so one that is cut at the end of a line is still valid JSON, and
 * a flipped bit is often just another value. Our commits therefore end their first line, the
 * `commitInfo`, with a CRC-32 of the rest of the file. The protocol lets `commitInfo` hold anything,
 * and other engines ignore the member.
 */
import { crc32 } from "node:zlib";
import { corruptLog } from "./log-errors.js";

const KEY = "varveChecksum";
const MEMBER = `,"${KEY}":"`;
const DIGITS = 8;
/** What follows the digits: the closing quote, and the ends of `commitInfo` and of its action. */
const CLOSING = '"}}';
const NEWLINE = 0x0a;
const SPACE = 0x20;

/** `commit` must start with a line that holds a `commitInfo` with at least one member. */
export function withChecksum(commit: Uint8Array): Uint8Array {
  const at = commit.indexOf(NEWLINE) - "}}".length;
  const bytes = Buffer.concat([
    commit.subarray(0, at),
    Buffer.from(`${MEMBER}${"0".repeat(DIGITS)}"`),
    commit.subarray(at),
  ]);
  const digitsAt = at + MEMBER.length;
  bytes.write(checksumOf(bytes, digitsAt), digitsAt);
  return bytes;
}

/** Throws CORRUPT_LOG if the commit at `path` has a checksum and does not match it. */
export function verifyChecksum(commit: Uint8Array, path: string): void {
  const bytes = Buffer.from(commit.buffer, commit.byteOffset, commit.length);
  const [firstLine] = trimmedLines(bytes);
  if (!firstLine) return;
  const digitsAt =
    firstLine.byteOffset - bytes.byteOffset + firstLine.length - CLOSING.length - DIGITS;
  if (bytes.toString("latin1", digitsAt - MEMBER.length, digitsAt) !== MEMBER) return;
  if (bytes.toString("latin1", digitsAt, digitsAt + DIGITS) === checksumOf(bytes, digitsAt)) return;
  throw corruptLog(
    path,
    `it fails its checksum, so it was cut short or changed (after an edit on purpose, remove its ${KEY})`,
  );
}

/** Leaves out the digits, a byte order mark and line ends, which Git or an editor may change. */
function checksumOf(bytes: Buffer, digitsAt: number): string {
  let crc = crc32(bytes.subarray(bytes.indexOf("{"), digitsAt));
  for (const line of trimmedLines(bytes.subarray(digitsAt + DIGITS))) crc = crc32(line, crc);
  return crc.toString(16).padStart(DIGITS, "0");
}

/** The lines that are not blank, without the white space at their ends. */
function* trimmedLines(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const newline = bytes.indexOf(NEWLINE, start);
    const next = newline < 0 ? bytes.length : newline + 1;
    let end = next;
    while (end > start && bytes[end - 1] <= SPACE) end--;
    if (end > start) yield bytes.subarray(start, end);
    start = next;
  }
}
