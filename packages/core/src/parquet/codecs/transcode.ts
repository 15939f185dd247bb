/**
 * Has parquet-wasm do what Varve has no code for: the delta and byte-stream-split encodings, LZ4,
 * and Zstandard compression where no addon loads.
 *
 * parquet-wasm reads and writes only whole files. So the bytes are wrapped as the one page of a file
 * with one required column, and it rewrites that file in the plain encoding.
 */
import { concatBytes } from "../../data-files/byte-pool.js";
import { encodeFooter } from "../footer/encode-footer.js";
import { MAGIC, PHYSICAL, REPETITION } from "../footer/footer.js";
import { parseFooter } from "../footer/parse-footer.js";
import { ENCODING, encodePageHeader, parsePageHeader } from "../pages/page-header.js";
import { withWasm } from "../wasm.js";

/** No bytes, compressed. A value cannot be empty, and the dictionary of a column of nulls is. */
const EMPTY_ZSTD = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0];
const EMPTY_LZ4 = [0];

interface WrappedPage {
  readonly body: Uint8Array;
  readonly size: number;
  readonly codec: number;
  readonly encoding: number;
  readonly count: number;
  readonly physical: number;
  readonly width?: number;
}

/** Converts `count` values, none of them null, to the plain encoding. */
export function toPlain(
  body: Uint8Array,
  values: Pick<WrappedPage, "encoding" | "count" | "physical" | "width">,
): Uint8Array {
  return rewrite({ ...values, body, size: body.length, codec: 0 }, "UNCOMPRESSED");
}

export function decompressRare(codec: number, body: Uint8Array, size: number): Uint8Array {
  return rewrite(asOneValue(codec, body, size), "UNCOMPRESSED");
}

export function compressZstd(bytes: Uint8Array): Uint8Array {
  if (bytes.length === 0) return Uint8Array.from(EMPTY_ZSTD);
  return rewrite(asOneValue(0, bytes, bytes.length), "ZSTD");
}

export function compressLz4(bytes: Uint8Array): Uint8Array {
  if (bytes.length === 0) return Uint8Array.from(EMPTY_LZ4);
  return rewrite(asOneValue(0, bytes, bytes.length), "LZ4_RAW");
}

function asOneValue(codec: number, body: Uint8Array, size: number): WrappedPage {
  const physical = PHYSICAL.fixed;
  return { body, size, codec, encoding: ENCODING.plain, count: 1, physical, width: size };
}

/** Returns the bodies of the new file's pages, joined. */
function rewrite(page: WrappedPage, codec: "UNCOMPRESSED" | "ZSTD" | "LZ4_RAW"): Uint8Array {
  const file = withWasm((wasm) => {
    const properties = new wasm.WriterPropertiesBuilder()
      .setCompression(wasm.Compression[codec])
      .setStatisticsEnabled(wasm.EnabledStatistics.None)
      .setDictionaryEnabled(false);
    return wasm.writeParquet(wasm.readParquet(wrap(page)), properties.build());
  });
  const bodies: Uint8Array[] = [];
  for (const { start, size } of parseFooter(file, file.length).groups.flatMap((g) => g.chunks)) {
    for (let at = start; at < start + size;) {
      const { headerSize, storedSize } = parsePageHeader(file.subarray(at));
      bodies.push(file.subarray(at + headerSize, (at += headerSize + storedSize)));
    }
  }
  return concatBytes(bodies);
}

function wrap({ body, size, codec, encoding, count, physical, width }: WrappedPage): Uint8Array {
  const header = encodePageHeader({ isDictionary: false, encoding, count, size }, body);
  const chunk = {
    codec,
    encodings: [encoding],
    valueCount: count,
    start: MAGIC.length,
    size: header.length + body.length,
    dictionarySize: 0,
    uncompressedSize: header.length + size,
  };
  const elements = [
    { name: "root", childCount: 1 },
    { name: "value", repetition: REPETITION.required, physical, length: width },
  ];
  const footer = encodeFooter({ elements, groups: [{ rowCount: count, chunks: [chunk] }] });
  return concatBytes([MAGIC, header, body, footer]);
}
