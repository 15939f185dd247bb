/**
 * Parquet's hybrid of run lengths and bit packing, which holds levels and dictionary indices.
 *
 * Each run starts with a varint. If its lowest bit is 0, the rest counts the repeats of one value.
 * If it is 1, the rest counts groups of eight values, packed from the lowest bit of each byte up.
 */
import { newArray } from "../../columns/scratch.js";
import { viewOf } from "../../data-files/byte-pool.js";
import { check } from "../../data-files/file-errors.js";
import { decodeRunsAtOnce } from "../codecs/kernels.js";

export type SmallIntegers = Uint8Array | Int32Array;

const GROUP = 8;
/** A shorter run saves little, and each change of run costs the reader time. */
const SHORTEST_RUN = 32;
/** The widest value that one 32-bit read holds at any bit offset. */
const WIDEST_IN_A_WORD = 25;
const CUT_SHORT = "a page ends before its values do";

export function bitWidth(largest: number): number {
  return 32 - Math.clz32(largest);
}

/** The value, if `bytes` start with one run of at least `count` repeats of a one-byte value. */
export function onlyValue(bytes: Uint8Array, count: number): number | undefined {
  let header = 0;
  let at = 0;
  for (; at < 5 && bytes[at] >= 128; at++) header += (bytes[at] & 127) * 128 ** at;
  header += bytes[at] * 128 ** at;
  return header % 2 === 0 && header / 2 >= count ? bytes[at + 1] : undefined;
}

/** Fills `target` with values of `width` bits. */
export function decodeRuns(bytes: Uint8Array, width: number, target: SmallIntegers): void {
  check(width <= 32, "a page's values are too wide");
  if (width === 0) {
    target.fill(0);
    return;
  }
  // The loop below is faster for long runs, and says what is wrong with any that the kernel refuses.
  const hasLongRuns = bytes.length < target.length / (2 * SHORTEST_RUN);
  if (!hasLongRuns && decodeRunsAtOnce(bytes, width, target)) return;
  const view = viewOf(bytes);
  const valueBytes = (width + 7) >> 3;
  for (let at = 0, done = 0; done < target.length;) {
    let header = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      check(at < bytes.length && shift < 35, CUT_SHORT);
      byte = bytes[at++];
      header |= (byte & 127) << shift;
    }
    const length = header >>> 1;
    if (header & 1) {
      const count = Math.min(length * GROUP, target.length - done);
      // The last group may be cut short after its last value.
      check(at + (count * width) / 8 <= bytes.length, CUT_SHORT);
      unpack(view, at, width, target, done, done + count);
      at += length * width;
      done += count;
    } else {
      check(at + valueBytes <= bytes.length, CUT_SHORT);
      let value = 0;
      for (let i = 0; i < valueBytes; i++) value |= bytes[at++] << (8 * i);
      check(width === 32 || value >>> width === 0, "a page's values are too wide");
      const end = Math.min(done + length, target.length);
      if (end - done >= SHORTEST_RUN) target.fill(value, done, end);
      else for (let i = done; i < end; i++) target[i] = value;
      done = end;
    }
  }
}

/** Each way has a function of its own, so that V8 sees few kinds of array in each. */
function unpack(
  view: DataView,
  at: number,
  width: number,
  target: SmallIntegers,
  start: number,
  end: number,
): void {
  // Whole groups are read a word at a time, as far as a word can be read past them.
  const readable = Math.floor((view.byteLength - 4 - at) / width);
  const groups = width > WIDEST_IN_A_WORD ? 0 : Math.max(0, Math.min((end - start) >> 3, readable));
  const rest = start + GROUP * groups;
  if (width <= 4) unpackNarrow(view, at, width, target, start, rest);
  else unpackWide(view, at, width, target, start, rest);
  for (let i = rest, bit = 0, from = at + groups * width; i < end; i++) {
    let value = 0;
    for (let k = 0; k < width; k++, bit++) {
      value |= ((view.getUint8(from + (bit >> 3)) >> (bit & 7)) & 1) << k;
    }
    target[i] = value;
    from += bit >> 3;
    bit &= 7;
  }
}

const unpackNarrow: typeof unpack = (view, at, width, target, start, end) => {
  const mask = (1 << width) - 1;
  for (let i = start; i < end; i += GROUP, at += width) {
    const word = view.getInt32(at, true);
    target[i] = word & mask;
    target[i + 1] = (word >> width) & mask;
    target[i + 2] = (word >> (2 * width)) & mask;
    target[i + 3] = (word >> (3 * width)) & mask;
    target[i + 4] = (word >> (4 * width)) & mask;
    target[i + 5] = (word >> (5 * width)) & mask;
    target[i + 6] = (word >> (6 * width)) & mask;
    target[i + 7] = (word >> (7 * width)) & mask;
  }
};

const unpackWide: typeof unpack = (view, at, width, target, start, end) => {
  const mask = (1 << width) - 1;
  for (let i = start, bit = 0; i < end; i++) {
    target[i] = (view.getInt32(at, true) >> bit) & mask;
    bit += width;
    at += bit >> 3;
    bit &= 7;
  }
};

/** The deprecated BIT_PACKED encoding of levels, which packs from the highest bit down. */
export function decodeLegacyLevels(bytes: Uint8Array, width: number, target: Uint8Array): void {
  check(target.length * width <= bytes.length * 8, CUT_SHORT);
  for (let i = 0, bit = 0; i < target.length; i++) {
    let level = 0;
    for (let k = 0; k < width; k++, bit++) {
      level = (level << 1) | ((bytes[bit >> 3] >> (7 - (bit & 7))) & 1);
    }
    target[i] = level;
  }
}

/** The room that `encodeRuns` needs. A run never takes more than packing it would, plus two headers. */
export function runsRoom(count: number, width: number): number {
  return Math.ceil((count * width) / 8) + Math.ceil(count / SHORTEST_RUN) * 10 + width + 16;
}

/** Encodes values of at most 16 bits at `at`, and returns where they end. */
export function encodeRuns(
  values: SmallIntegers,
  width: number,
  target: DataView,
  at: number,
): number {
  const words = asWords(values);
  for (let done = 0; done < words.length;) {
    const start = nextRun(words, done);
    at = pack(words, done, start, width, target, at);
    if (start === words.length) break;
    done = runEnd(words, start);
    at = encodeRepeat(words[start], done - start, width, target, at);
  }
  return at;
}

/** The loops that encode are several times quicker if they see one kind of array. */
function asWords(values: SmallIntegers): Int32Array {
  if (values.BYTES_PER_ELEMENT === 4) return values as Int32Array;
  const words = newArray(Int32Array, values.length);
  words.set(values);
  return words;
}

/** Where the next long run starts, or else the end. Only whole groups can be packed before a run. */
function nextRun(values: Int32Array, from: number): number {
  const { length } = values;
  for (let i = from; i + SHORTEST_RUN <= length; i += GROUP) {
    const value = values[i];
    let differs = values[i + SHORTEST_RUN - 1] ^ value;
    differs |= (values[i + 1] ^ value) | (values[i + 2] ^ value) | (values[i + GROUP] ^ value);
    if (differs === 0 && runEnd(values, i, i + SHORTEST_RUN) === i + SHORTEST_RUN) return i;
  }
  return length;
}

function runEnd(values: Int32Array, start: number, limit = values.length): number {
  const value = values[start];
  while (start < limit && values[start] === value) start++;
  return start;
}

export function encodeRepeat(
  value: number,
  count: number,
  width: number,
  target: DataView,
  at: number,
): number {
  at = putVarint(2 * count, target, at);
  for (let bit = 0; bit < width; bit += 8) target.setUint8(at++, value >> bit);
  return at;
}

function pack(
  values: Int32Array,
  start: number,
  end: number,
  width: number,
  target: DataView,
  at: number,
): number {
  if (start === end) return at;
  const groups = (end - start + GROUP - 1) >> 3;
  at = putVarint(2 * groups + 1, target, at);
  const stop = at + groups * width;
  const whole = width <= 8 ? (end - start) >> 3 : 0;
  packNarrow(values, start, whole, width, target, at);
  if (whole === groups) return stop;
  // The padding of the last group is zeroed first, and its values then overwrite it.
  for (let i = stop - width; i < stop; i++) target.setUint8(i, 0);
  packAny(values, start + GROUP * whole, end, width, target, at + width * whole);
  return stop;
}

function packAny(
  values: Int32Array,
  start: number,
  end: number,
  width: number,
  target: DataView,
  at: number,
): void {
  let pending = 0;
  for (let i = start, bits = 0; i < end; i++) {
    pending |= values[i] << bits;
    bits += width;
    // The store is made every time, since a branch on whether 16 bits are ready costs more.
    target.setInt32(at, pending, true);
    const ready = bits & 16;
    at += ready >> 3;
    pending >>= ready;
    bits &= 15;
  }
}

/** Packs whole groups, half a group to a word. At an odd width, the halves share a byte. */
function packNarrow(
  values: Int32Array,
  start: number,
  groups: number,
  width: number,
  target: DataView,
  at: number,
): void {
  const half = width >> 1;
  const sharedBits = 4 * (width & 1);
  const sharedMask = (1 << sharedBits) - 1;
  const twice = 2 * width;
  const thrice = 3 * width;
  for (let i = start, end = start + GROUP * groups; i < end; i += GROUP, at += width) {
    const low =
      values[i] | (values[i + 1] << width) | (values[i + 2] << twice) | (values[i + 3] << thrice);
    const high =
      values[i + 4] |
      (values[i + 5] << width) |
      (values[i + 6] << twice) |
      (values[i + 7] << thrice);
    target.setInt32(at, low, true);
    target.setInt32(at + half, (high << sharedBits) | ((low >> (8 * half)) & sharedMask), true);
  }
}

function putVarint(value: number, target: DataView, at: number): number {
  for (; value >= 128; value >>>= 7) target.setUint8(at++, value | 128);
  target.setUint8(at, value);
  return at + 1;
}
