/** Digests, bytes as text, and JSON. */
import { createHash, randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";
import { showValue } from "../../columns/value-errors.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { encodeVariant } from "../../columns/variant/write.js";
import { parseExactJson } from "../../runtime/exact-json.js";
import { BINARY, INTEGER, LONG, STRING, VARIANT, VOID } from "../../schema/data-types.js";
import { fail } from "../errors.js";
import { parseHex } from "../syntax/literals.js";
import { fixed, lenient, type FunctionTable } from "./definition.js";

const digest = (algorithm: string, bytes: Uint8Array) =>
  createHash(algorithm).update(bytes).digest("hex");

const parseJson = fixed([STRING], VARIANT, (text: string) => {
  try {
    return encodeVariant(parseExactJson(text));
  } catch {
    return fail(
      `${showValue(text)} is not JSON that a variant can hold. Use try_parse_json to get NULL instead.`,
    );
  }
});

export const ENCODINGS: FunctionTable = {
  md5: fixed([BINARY], STRING, (bytes: Uint8Array) => digest("md5", bytes)),
  "sha, sha1": fixed([BINARY], STRING, (bytes: Uint8Array) => digest("sha1", bytes)),
  sha2: fixed([BINARY, INTEGER], STRING, (bytes: Uint8Array, bits: number) =>
    [0, 224, 256, 384, 512].includes(bits) ? digest(`sha${bits || 256}`, bytes) : null,
  ),
  crc32: fixed([BINARY], LONG, (bytes: Uint8Array) => BigInt(crc32(bytes))),
  hex: [
    fixed([BINARY], STRING, (bytes: Uint8Array) => asBuffer(bytes).toString("hex").toUpperCase()),
    fixed([LONG], STRING, (value: bigint) => BigInt.asUintN(64, value).toString(16).toUpperCase()),
  ],
  unhex: fixed([STRING], BINARY, (text: string) => parseHex(text) ?? null),
  base64: fixed([BINARY], STRING, (bytes: Uint8Array) =>
    asBuffer(bytes)
      .toString("base64")
      .replace(/.{76}(?=.)/g, "$&\r\n"),
  ),
  unbase64: fixed([STRING], BINARY, (text: string) => Buffer.from(text, "base64")),
  parse_json: parseJson,
  try_parse_json: lenient(parseJson),
  raise_error: {
    ...fixed([STRING], VOID, (message: string | null) => fail(message ?? "null")),
    takesNulls: true,
  },
  uuid: { ...fixed([], STRING, () => randomUUID()), volatile: true },
};
