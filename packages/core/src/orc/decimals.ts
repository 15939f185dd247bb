/** ORC stores a decimal as a zigzag varint of any length, and each value has a scale of its own. */
import { setSafeInteger, wordsOf } from "../columns/buffers.js";
import { rescale } from "../columns/text/decimal.js";
import { check } from "../data-files/file-errors.js";
import { MAX_DECIMAL_PRECISION } from "../schema/data-types.js";
import { ENDS_TOO_SOON, type Stream } from "./stream.js";

const LONGEST_VARINT = 19;
/** A varint of this many bytes fits a double. */
const LONGEST_SAFE_VARINT = 7;
const SAFE_FACTORS = Array.from({ length: 16 }, (_, exponent) => Number(10n ** BigInt(exponent)));

/** Returns two words a value, at `scale`. */
export async function readDecimals(
  stream: Stream,
  scales: Int32Array,
  scale: number,
): Promise<BigInt64Array> {
  await stream.fill(scales.length * LONGEST_VARINT);
  const { bytes } = stream;
  const words = new BigInt64Array(2 * scales.length);
  const halves = wordsOf(words);
  let { at } = stream;
  for (let row = 0; row < scales.length; row++) {
    const start = at;
    let zigzag = 0;
    for (let weight = 1, byte = 128; byte >= 128; weight *= 128) {
      byte = bytes[at++];
      zigzag += (byte & 127) * weight;
    }
    check(at <= bytes.length && at - start <= LONGEST_VARINT, ENDS_TOO_SOON);
    const isNegative = (bytes[start] & 1) === 1;
    const value = (isNegative ? -(zigzag + 1) / 2 : zigzag / 2) * SAFE_FACTORS[scale - scales[row]];
    if (at - start <= LONGEST_SAFE_VARINT && Number.isSafeInteger(value)) {
      setSafeInteger(halves, 2 * row, value);
      if (isNegative) halves[4 * row + 2] = halves[4 * row + 3] = -1;
    } else {
      const exact = exactDecimal(bytes.subarray(start, at), scales[row], scale);
      words[2 * row] = exact;
      words[2 * row + 1] = exact >> 64n;
    }
  }
  stream.at = at;
  return words;
}

function exactDecimal(varint: Uint8Array, from: number, to: number): bigint {
  check(Math.abs(from) <= 2 * MAX_DECIMAL_PRECISION, "a decimal's scale is impossible");
  const zigzag = varint.reduceRight((value, byte) => (value << 7n) | BigInt(byte & 127), 0n);
  const value = rescale((zigzag >> 1n) ^ -(zigzag & 1n), from, to);
  check(
    value !== undefined && BigInt.asIntN(128, value) === value,
    "a decimal does not fit its type",
  );
  return value;
}
