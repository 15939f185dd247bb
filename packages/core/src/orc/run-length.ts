/**
 * ORC's run-length encodings of bytes, booleans and integers.
 *
 * Each decoder writes whole runs into its output, which has room for one more run than was asked for,
 * and keeps what is left over for the next call. Integers are pairs of 32-bit words, low word first,
 * which is a BigInt64Array's layout and needs no bigints.
 */
import { check } from "../data-files/file-errors.js";
import { ENDS_TOO_SOON, type Stream } from "./stream.js";

const LONGEST_BYTE_RUN = 130;
const LONGEST_RUN = 512;
const SHORTEST_REPEAT = 3;
/** A varint takes up to ten bytes, and its run's header one more. */
const MOST_BYTES_PER_VALUE = 11;
const MOST_BYTES_PER_RUN = 9 * LONGEST_RUN;
const MOST_VALUES_PER_BYTE = LONGEST_RUN / 4;
const MOST_PATCHES = 31;
/** The bit widths that a header's five bits stand for. */
const WIDTHS = [
  ...Array.from({ length: 24 }, (_, code) => code + 1),
  26,
  28,
  30,
  32,
  40,
  48,
  56,
  64,
];

export class ByteRuns {
  #left = new Uint8Array(0);

  constructor(private readonly stream: Stream) {}

  async read(count: number): Promise<Uint8Array> {
    const { stream } = this;
    await stream.fill(2 * count + LONGEST_BYTE_RUN);
    check(count <= this.#left.length + stream.available * LONGEST_BYTE_RUN, ENDS_TOO_SOON);
    const values = new Uint8Array(count + LONGEST_BYTE_RUN);
    values.set(this.#left);
    const { bytes } = stream;
    let [{ at }, size] = [stream, this.#left.length];
    while (size < count) {
      const header = bytes[at++];
      if (header < 128) values.fill(bytes[at++], size, (size += header + SHORTEST_REPEAT));
      else for (let left = 256 - header; left > 0; left--) values[size++] = bytes[at++];
      check(at <= bytes.length, ENDS_TOO_SOON);
    }
    stream.at = at;
    this.#left = values.slice(count, size);
    return values.subarray(0, count);
  }
}

/** Gives a byte for each bit. */
export class BooleanRuns {
  readonly #bytes: ByteRuns;
  #left = new Uint8Array(0);

  constructor(stream: Stream) {
    this.#bytes = new ByteRuns(stream);
  }

  async read(count: number): Promise<Uint8Array> {
    const start = this.#left.length;
    const packed = await this.#bytes.read(Math.max(0, Math.ceil((count - start) / 8)));
    const values = new Uint8Array(start + 8 * packed.length);
    values.set(this.#left);
    for (let bit = 0; bit < 8 * packed.length; bit++) {
      values[start + bit] = (packed[bit >> 3] >> (7 - (bit & 7))) & 1;
    }
    this.#left = values.slice(count);
    return values.subarray(0, count);
  }
}

export class IntegerRuns {
  #left = new Int32Array(0);
  #words = new Int32Array(0);
  readonly #scratch = new Int32Array(2 * MOST_PATCHES);

  constructor(
    private readonly stream: Stream,
    private readonly version: 1 | 2,
    private readonly isSigned: boolean,
  ) {}

  /** Returns two words for each value. The next call overwrites them. */
  async read(count: number): Promise<Int32Array> {
    const { stream } = this;
    await stream.fill(count * MOST_BYTES_PER_VALUE + MOST_BYTES_PER_RUN);
    check(count <= this.#left.length / 2 + stream.available * MOST_VALUES_PER_BYTE, ENDS_TOO_SOON);
    const room = 2 * (count + LONGEST_RUN);
    if (room > this.#words.length) this.#words = new Int32Array(room);
    const words = this.#words;
    words.set(this.#left);
    let size = this.#left.length;
    while (size < 2 * count) {
      size +=
        2 * (this.version === 1 ? this.#firstVersionRun(words, size) : this.#run(words, size));
      check(stream.at <= stream.bytes.length, ENDS_TOO_SOON);
    }
    this.#left = words.slice(2 * count, size);
    return words.subarray(0, 2 * count);
  }

  /** Returns one word for each value, of a type that fits in one. The next call overwrites them. */
  async readNarrow(count: number): Promise<Int32Array> {
    const words = await this.read(count);
    let excess = 0;
    for (let i = 0; i < count; i++) {
      const low = (words[i] = words[2 * i]);
      excess |= words[2 * i + 1] ^ (low >> 31);
    }
    check(excess === 0, "a number is too large for its type");
    return words.subarray(0, count);
  }

  /** Each of these decodes one run at the word `to`, and returns how many values it has. */
  #firstVersionRun(words: Int32Array, to: number): number {
    const { stream, isSigned } = this;
    const header = stream.bytes[stream.at++];
    if (header >= 128) {
      for (let i = 0; i < 256 - header; i++) readVarint(stream, isSigned, words, to + 2 * i);
      return 256 - header;
    }
    const step = (stream.bytes[stream.at++] << 24) >> 24;
    readVarint(stream, isSigned, words, to);
    addSteps(words, to, header + SHORTEST_REPEAT, step, step >> 31);
    return header + SHORTEST_REPEAT;
  }

  #run(words: Int32Array, to: number): number {
    const { stream, isSigned } = this;
    const header = stream.bytes[stream.at++];
    const kind = header >> 6;
    if (kind === 0) {
      unpack(stream, 8 * (((header >> 3) & 7) + 1), 1, words, to);
      if (isSigned) unzigzag(words, to, 1);
      addSteps(words, to, (header & 7) + SHORTEST_REPEAT, 0, 0);
      return (header & 7) + SHORTEST_REPEAT;
    }
    const code = (header >> 1) & 31;
    const count = (((header & 1) << 8) | stream.bytes[stream.at++]) + 1;
    if (kind === 1) {
      unpack(stream, WIDTHS[code], count, words, to);
      if (isSigned) unzigzag(words, to, count);
    } else if (kind === 2) this.#patchedBase(WIDTHS[code], count, words, to);
    else this.#deltas(code && WIDTHS[code], count, words, to);
    return count;
  }

  /** Values are offsets from a base, and a list of patches holds the high bits of the few large ones. */
  #patchedBase(width: number, count: number, words: Int32Array, to: number): void {
    const { stream } = this;
    const scratch = this.#scratch;
    const [third, fourth] = [stream.bytes[stream.at++], stream.bytes[stream.at++]];
    const [baseBits, patchBits] = [8 * ((third >> 5) + 1), WIDTHS[third & 31]];
    const entryBits = WIDTHS.find((bits) => bits >= patchBits + (fourth >> 5) + 1);
    check(entryBits !== undefined, "a patch is too wide");
    const unsigned = new BigUint64Array(scratch.buffer);

    unpack(stream, baseBits, 1, scratch, 0);
    // The base's first bit is its sign.
    const magnitude = BigInt.asUintN(baseBits - 1, unsigned[0]);
    unsigned[0] = magnitude === unsigned[0] ? magnitude : -magnitude;
    const [baseLow, baseHigh] = scratch;
    unpack(stream, width, count, words, to);
    unpack(stream, entryBits, fourth & 31, scratch, 0);
    const values = new BigUint64Array(words.buffer, 4 * to, count);
    let position = 0;
    for (const entry of unsigned.subarray(0, fourth & 31)) {
      position += Number(entry >> BigInt(patchBits));
      check(position < count, "a patch lies outside its run");
      values[position] |= BigInt.asUintN(patchBits, entry) << BigInt(width);
    }
    for (let at = to; at < to + 2 * count; at += 2) add(words, at, at, baseLow, baseHigh);
  }

  /** With a width of 0 the values rise or fall evenly. Otherwise all steps have the first one's sign. */
  #deltas(width: number, count: number, words: Int32Array, to: number): void {
    const { stream } = this;
    readVarint(stream, this.isSigned, words, to);
    readVarint(stream, true, this.#scratch, 0);
    const [low, high] = [this.#scratch[0], this.#scratch[1]];
    addSteps(words, to, width === 0 ? count : Math.min(count, 2), low, high);
    if (width === 0 || count <= 2) return;
    unpack(stream, width, count - 2, words, to + 4);
    for (let at = to + 4; at < to + 2 * count; at += 2) {
      const [stepLow, stepHigh] = [words[at], words[at + 1]];
      if (high >= 0) add(words, at, at - 2, stepLow, stepHigh);
      else add(words, at, at - 2, -stepLow | 0, (~stepHigh + Number(stepLow === 0)) | 0);
    }
  }
}

/** Sets the value at the word `to` to the one at `from` plus another. */
function add(words: Int32Array, to: number, from: number, low: number, high: number): void {
  const before = words[from];
  const sum = (before + low) | 0;
  const carry = ((before & low) | ((before | low) & ~sum)) >>> 31;
  words[to + 1] = words[from + 1] + high + carry;
  words[to] = sum;
}

/** Continues from the value at `to`, until the run has `count` values. */
function addSteps(words: Int32Array, to: number, count: number, low: number, high: number): void {
  for (let at = to + 2; at < to + 2 * count; at += 2) add(words, at, at - 2, low, high);
}

function unzigzag(words: Int32Array, to: number, count: number): void {
  for (let at = to; at < to + 2 * count; at += 2) {
    const sign = -(words[at] & 1) | 0;
    words[at] = ((words[at] >>> 1) | (words[at + 1] << 31)) ^ sign;
    words[at + 1] = (words[at + 1] >>> 1) ^ sign;
  }
}

function readVarint(stream: Stream, isSigned: boolean, words: Int32Array, to: number): void {
  let low = 0;
  let high = 0;
  for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
    check(shift < 64, "a number is too large");
    byte = stream.bytes[stream.at++];
    const bits = byte & 127;
    if (shift < 32) low |= bits << shift;
    if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
  }
  words[to] = low;
  words[to + 1] = high;
  if (isSigned) unzigzag(words, to, 1);
}

/** Reads big-endian values of `width` bits. Any width above 30 is a whole number of bytes. */
function unpack(stream: Stream, width: number, count: number, words: Int32Array, to: number): void {
  const { bytes } = stream;
  const end = to + 2 * count;
  let { at } = stream;
  stream.at += Math.ceil((width * count) / 8);
  check(stream.at <= bytes.length, ENDS_TOO_SOON);
  // A value of 30 bits can span five bytes.
  if (width !== 30 && stream.at + 4 <= bytes.length) {
    const { view } = stream;
    if (width <= 32) {
      for (let bit = 0; to < end; to += 2, bit += width) {
        words[to] = (view.getInt32(at + (bit >> 3)) << (bit & 7)) >>> (32 - width);
        words[to + 1] = 0;
      }
      return;
    }
    for (const size = width >> 3; to < end; to += 2, at += size) {
      words[to] = view.getInt32(at + size - 4);
      words[to + 1] = view.getInt32(at) >>> (64 - width);
    }
    return;
  }
  if (width % 8 === 0) {
    for (; to < end; to += 2) {
      let low = 0;
      let high = 0;
      for (let left = width; left > 32; left -= 8) high = (high << 8) | bytes[at++];
      for (let left = Math.min(width, 32); left > 0; left -= 8) low = (low << 8) | bytes[at++];
      words[to] = low;
      words[to + 1] = high;
    }
    return;
  }
  for (let byte = 0, unread = 0; to < end; to += 2) {
    let value = 0;
    let needed = width;
    for (; needed > unread; unread = 8) {
      value = (value << unread) | (byte & ((1 << unread) - 1));
      needed -= unread;
      byte = bytes[at++];
    }
    unread -= needed;
    words[to] = (value << needed) | ((byte >> unread) & ((1 << needed) - 1));
    words[to + 1] = 0;
  }
}
