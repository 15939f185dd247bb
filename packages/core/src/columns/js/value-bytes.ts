const BYTES_PER_VALUE = 8;
/** Deeper than real rows nest. It ends the walk of an object that contains itself. */
const MAX_DEPTH = 100;

/** Roughly the bytes that a JavaScript value takes in a column. It stops counting past `most`. */
export function valueBytes(value: unknown, most: number, depth = 0): number {
  if (typeof value === "string") return BYTES_PER_VALUE + value.length;
  if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return BYTES_PER_VALUE;
  if (ArrayBuffer.isView(value)) return BYTES_PER_VALUE + value.byteLength;
  let bytes = BYTES_PER_VALUE;
  if (Array.isArray(value) || value instanceof Map) {
    for (const item of value) {
      if ((bytes += valueBytes(item, most - bytes, depth + 1)) > most) break;
    }
    return bytes;
  }
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    // Most values are plain, and a call for each would slow every write of row objects.
    if (typeof item === "string") bytes += BYTES_PER_VALUE + item.length;
    else if (typeof item !== "object" || item === null || item instanceof Date)
      bytes += BYTES_PER_VALUE;
    else if ((bytes += valueBytes(item, most - bytes, depth + 1)) > most) break;
  }
  return bytes;
}
