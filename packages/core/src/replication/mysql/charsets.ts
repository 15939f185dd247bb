/** A query has the server convert text to Unicode, but the binlog holds it in the column's own set. */

/** The sets of which the client library decodes every character as the server does, and latin1. */
const EXACT = /^(utf.*|ucs2|ascii|latin[1257]|cp85[02]|cp125[0167]|koi8r|macce|euckr|gbk)$/;
/** MySQL's latin1 is Windows-1252, with its five unassigned bytes kept as control characters. */
const FROM_0X80 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

/** `charset` is null for a column that holds no text. The library decodes the labels of an ENUM or SET. */
export function isDecodedExactly(charset: string | null, columnType: string): boolean {
  if (charset === "latin1") return !/[\x80-\x9f\ufffd]/.test(columnType);
  return !charset || charset === "binary" || EXACT.test(charset);
}

/** Takes a character for each byte. The library would lose the unassigned ones. */
export function latin1Text(bytes: string): string {
  return bytes.replace(/[\x80-\x9f]/g, (byte) => FROM_0X80[byte.charCodeAt(0) - 0x80]);
}
