/** Reads Avro data files. A row group is a run of blocks. */
import type { ObjectStore } from "#storage";
import { asBuffer } from "../columns/text/bytes.js";
import { asFileError, check, inFile } from "../data-files/file-errors.js";
import type { FileReader, OpenOptions } from "../data-files/file-reader.js";
import { matchColumns, type ColumnMatch } from "../data-files/match-columns.js";
import { placeRowGroups } from "../data-files/row-groups.js";
import { sequentialProjection, type DecodedRows } from "../data-files/sequential-projection.js";
import { sparkCalendar } from "../parquet/read/calendar.js";
import { ENOUGH_ROWS } from "../parquet/read/columns-reader.js";
import { batchLimit } from "../runtime/settings.js";
import { FileBytes, nameOf } from "../data-files/file-bytes.js";
import { findBlocks, type Block } from "./blocks.js";
import { compileSkip, skipItem } from "./bounds.js";
import { membersOf, type TimeRules } from "./columns.js";
import { decompressor } from "./compression.js";
import { loadAvro } from "./library.js";
import { parseAvroSchema, type AvroColumn } from "./schema.js";

const GROUP_BYTES = 4 * 2 ** 20;
/** About how many times larger records are as objects. */
const DECODED_GROWTH = 8;

export async function openAvro(
  store: ObjectStore,
  path: string,
  options: OpenOptions = {},
): Promise<FileReader> {
  const name = nameOf(store, path, "an Avro file");
  const file = await FileBytes.open(store, name, { ...options, cache: false }, () => 0);
  const { header, blocks } = await findBlocks(file, { signal: options.signal }).catch((cause) => {
    throw asFileError(name, cause);
  });
  const { compile } = await loadAvro();
  const { columns, plain } = inFile(name, () => parseAvroSchema(header.get("avro.schema") ?? ""));
  const type = inFile(name, () => compile(plain));
  const skip = compileSkip(type);
  const decompress = decompressor(header.get("avro.codec") ?? "null", name.url);
  const { rowCount, rowGroups } = inFile(name, () => placeRowGroups(inGroups(blocks)));

  async function* decode(
    own: readonly Block[],
    matches: readonly ColumnMatch<AvroColumn>[],
    rules: TimeRules,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<DecodedRows> {
    const stored = await file.read(own, { signal });
    const records: unknown[] = [];
    let size = 0;
    const flush = () => {
      size = 0;
      return { length: records.length, columns: membersOf(matches, records.splice(0), rules) };
    };
    for (const [index, block] of own.entries()) {
      const data = asBuffer(await decompress(asBuffer(stored[index])));
      const cursor = { bytes: data, offset: 0 };
      for (let left = block.rowCount; left > 0; left--) {
        if (records.length >= ENOUGH_ROWS || size * DECODED_GROWTH >= batchLimit()) yield flush();
        const { offset } = cursor;
        skipItem(cursor, skip);
        records.push(type.decode(data, offset).value);
        size += cursor.offset - offset;
      }
      check(cursor.offset === data.length, "a block holds more than its count says");
    }
    if (records.length > 0) yield flush();
  }

  return {
    path,
    size: file.size,
    rowCount,
    rowGroups,
    fields: columns.map(({ field }) => field),
    project(fields, options) {
      const rules = { exactTimes: options.exactTimes ?? false, calendar: sparkCalendar(header) };
      return sequentialProjection<AvroColumn>(
        {
          name,
          rowGroups,
          decode: (group, matches, signal) =>
            decode(rowGroups[group].blocks, matches, rules, signal),
        },
        fields,
        inFile(name, () => matchColumns(fields, columns, options)),
      );
    },
  };
}

function inGroups(blocks: readonly Block[]): { blocks: Block[]; rowCount: number }[] {
  const groups: { blocks: Block[]; rowCount: number }[] = [];
  for (const block of blocks) {
    let group = groups.at(-1);
    if (!group || block.end - group.blocks[0].start > GROUP_BYTES) {
      groups.push((group = { blocks: [], rowCount: 0 }));
    }
    group.blocks.push(block);
    group.rowCount += block.rowCount;
  }
  return groups;
}
