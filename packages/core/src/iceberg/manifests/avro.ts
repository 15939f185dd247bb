/**
 * Avro container files, around avsc's record codec.
 *
 * Iceberg identifies fields by `field-id`, and writers disagree on their names. So a file's schema
 * is compiled under our names for those ids. Only the longs that need it become bigints, which are
 * several times slower to decode.
 *
 * Avro has no checksum and no end marker. But a writer may choose any 16 bytes as the sync marker
 * that follows the header and each block, so ours ends in a CRC-32 of the rest of the file. Other
 * engines only compare the markers, and a tool that rewrites the file chooses a new one.
 */
import { crc32, deflateRawSync } from "node:zlib";
import type { Type } from "avsc";
import { isVarveError, messageOf, VarveError } from "#errors";
import { asBuffer } from "../metadata/single-value.js";
import { compileSkip, type Skip, skipItem } from "../../avro/bounds.js";
import { decompressor } from "../../avro/compression.js";
import { EXACT_LONG, loadAvro, MAGIC, SYNC_BYTES } from "../../avro/library.js";
import type { AvroField, AvroSchema } from "../../avro/library.js";

/** How records look in memory. */
export interface RecordLayout {
  readonly names: ReadonlyMap<number, string>;
  /** The fields whose longs are bigints. */
  readonly exact: ReadonlySet<string>;
  /** The record whose fields are named by position: `_0`, `_1`... */
  readonly tuple?: string;
  /** The fields that are decoded only on demand. */
  readonly deferred?: ReadonlySet<string>;
}

export interface AvroFile<T> {
  readonly header: ReadonlyMap<string, string>;
  /** `whole` decodes the record again, with its deferred fields. */
  readonly records: readonly { readonly record: T; readonly whole: () => T }[];
  readonly decodedSize: number;
}

interface Codec {
  readonly skip: Skip;
  readonly whole: Type;
  readonly brief: Type;
  readonly resolver: ReturnType<Type["createResolver"]> | undefined;
}

/** How our sync markers start. The CRC-32 fills their last four bytes. */
const SYNC_PREFIX = Buffer.from("varve.crc32:");
const MAX_CODECS = 64;
const RECORDS_PER_BLOCK = 1024;
const codecs = new WeakMap<RecordLayout, Map<string, Codec>>();

async function codecFor(schemaText: string, layout: RecordLayout): Promise<Codec> {
  const { compile } = await loadAvro();
  let known = codecs.get(layout);
  if (!known || known.size > MAX_CODECS) codecs.set(layout, (known = new Map<string, Codec>()));
  let codec = known.get(schemaText);
  if (!codec) {
    const schema = JSON.parse(schemaText) as AvroSchema;
    const whole = compile(adapt(schema, { ...layout, deferred: undefined }));
    const brief = layout.deferred ? compile(adapt(schema, layout)) : whole;
    const resolver = layout.deferred && brief.createResolver(whole);
    codec = { whole, brief, resolver, skip: compileSkip(whole) };
    known.set(schemaText, codec);
  }
  return codec;
}

function adapt(schema: AvroSchema, layout: RecordLayout, owner = "", exact = false): AvroSchema {
  if (Array.isArray(schema)) return schema.map((branch) => adapt(branch, layout, owner, exact));
  if ((typeof schema === "string" ? schema : schema.type) === "long") {
    return exact ? EXACT_LONG : "long";
  }
  if (typeof schema === "string") return schema;
  if (schema.items) return { type: "array", items: adapt(schema.items, layout, "", exact) };
  if (!schema.fields) return schema;
  const inTuple = owner === layout.tuple;
  const fields = schema.fields.map((field, index): AvroField => {
    const name = inTuple ? `_${index}` : (layout.names.get(field["field-id"]!) ?? field.name);
    const type = adapt(field.type, layout, name, inTuple || layout.exact.has(name));
    const optional = Array.isArray(type) && type[0] === "null";
    return optional ? { name, type, default: null } : { name, type };
  });
  return { ...schema, fields: fields.filter((field) => !layout.deferred?.has(field.name)) };
}

/** `name` is for messages. */
export async function decodeAvro<T>(
  bytes: Uint8Array,
  layout: RecordLayout,
  name: string,
): Promise<AvroFile<T>> {
  try {
    return await decodeContainer<T>(asBuffer(bytes), layout, name);
  } catch (cause) {
    if (isVarveError(cause)) throw cause;
    throw corruptAvro(name, messageOf(cause), cause);
  }
}

export function corruptAvro(name: string, reason: string, cause?: unknown): VarveError {
  return new VarveError(
    "CORRUPT_FILE",
    `${name} is damaged: ${reason}. Restore it from a backup, or read an earlier snapshot.`,
    { cause, details: { path: name } },
  );
}

async function decodeContainer<T>(file: Buffer, layout: RecordLayout, name: string) {
  const types = await loadAvro();
  const [head, ...blocks] = splitAtMarkers(file, types.skipHeader, types.skipBlock);
  const header = new Map(Object.entries(types.header.fromBuffer(head) as Record<string, string>));
  const { whole, brief, resolver, skip } = await codecFor(header.get("avro.schema") ?? "", layout);
  const decompress = decompressor(header.get("avro.codec") ?? "null", name);
  const records: { record: T; whole: () => T }[] = [];
  let decodedSize = 0;
  for (const stored of blocks) {
    const block = types.block.fromBuffer(stored) as { count: number; data: Buffer };
    const data = asBuffer(await decompress(block.data));
    const cursor = { bytes: data, offset: 0 };
    for (let index = 0; index < block.count; index++) {
      const { offset } = cursor;
      skipItem(cursor, skip);
      const record = brief.decode(data, offset, resolver).value as T;
      records.push({ record, whole: laterDecoder<T>(whole, data, offset) });
    }
    if (cursor.offset < data.length) throw new Error("a block holds more than its count says");
    decodedSize += data.length;
  }
  return { header, records, decodedSize };
}

/** Gives the header and each block, once the sync markers and any checksum in them are checked. */
function splitAtMarkers(file: Buffer, skipHeader: Skip, skipBlock: Skip): Buffer[] {
  if (!file.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error("it is not an Avro file");
  const cursor = { bytes: file, offset: MAGIC.length };
  const parts: Buffer[] = [];
  let sync: Buffer | undefined;
  do {
    const start = cursor.offset;
    (sync ? skipBlock : skipHeader)(cursor);
    parts.push(file.subarray(start, cursor.offset));
    const marker = file.subarray(cursor.offset, (cursor.offset += SYNC_BYTES));
    if (marker.length < SYNC_BYTES) throw new Error("it ends too soon");
    if (!marker.equals((sync ??= marker))) throw new Error("a block's sync marker is wrong");
  } while (cursor.offset < file.length);
  const isOurs = sync.subarray(0, SYNC_PREFIX.length).equals(SYNC_PREFIX);
  if (isOurs && !sync.equals(syncMarkerOf(parts))) throw new Error("it fails its checksum");
  return parts;
}

function syncMarkerOf(parts: readonly Buffer[]): Buffer {
  const sync = Buffer.concat([SYNC_PREFIX], SYNC_BYTES);
  const checksum = parts.reduce((crc, part) => crc32(part, crc), 0);
  sync.writeUInt32BE(checksum, SYNC_PREFIX.length);
  return sync;
}

/** This is a separate function so that the closure keeps only its own block in memory. */
function laterDecoder<T>(type: Type, data: Buffer, offset: number): () => T {
  return () => type.decode(data, offset).value as T;
}

export async function encodeAvro(
  schema: AvroSchema,
  layout: RecordLayout,
  header: Readonly<Record<string, string>>,
  records: Iterable<object>,
): Promise<Uint8Array> {
  const types = await loadAvro();
  // The header gets our own text: avsc would leave the field ids out of it.
  const schemaText = JSON.stringify(schema);
  const { whole } = await codecFor(schemaText, layout);
  const meta = { ...header, "avro.schema": schemaText, "avro.codec": "deflate" };
  const parts = [types.header.toBuffer(meta)];
  const pending: Buffer[] = [];
  const endBlock = () => {
    const count = pending.length;
    const data = deflateRawSync(Buffer.concat(pending.splice(0)));
    parts.push(types.block.toBuffer({ count, data }));
  };
  for (const record of records) {
    if (pending.push(whole.toBuffer(record)) === RECORDS_PER_BLOCK) endBlock();
  }
  if (pending.length > 0) endBlock();
  const sync = syncMarkerOf(parts);
  return Buffer.concat([MAGIC, ...parts.flatMap((part) => [part, sync])]);
}
