/** Digests, and bytes as text. */
import { createHash, randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";
import { asBuffer } from "../../columns/text/bytes.js";
import { BINARY, INTEGER, LONG, STRING } from "../../schema/data-types.js";
import { parseHex } from "../syntax/literals.js";
import { fixed, type FunctionTable } from "./definition.js";

const digest = (algorithm: string, bytes: Uint8Array) =>
  createHash(algorithm).update(bytes).digest("hex");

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
  uuid: { ...fixed([], STRING, () => randomUUID()), volatile: true },
};
