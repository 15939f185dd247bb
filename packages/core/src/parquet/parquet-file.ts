import type { ObjectStore, RequestOptions } from "#storage";
import type { Batch } from "../columns/column.js";
import {
  check,
  corruptFile,
  inFile,
  unsupported,
  type FileName,
} from "../data-files/file-errors.js";
import {
  readBatches,
  type DirectRead,
  type FileFormat,
  type FileReader,
  type OpenOptions,
  type RowGroupExtent,
} from "../data-files/file-reader.js";
import type { MatchOptions } from "../data-files/match-columns.js";
import { placeRowGroups } from "../data-files/row-groups.js";
import type { Schema } from "../schema/types.js";
import { MAGIC, type Footer } from "./footer/footer.js";
import { footerSize, parseFooter } from "./footer/parse-footer.js";
import { storedFields, type StoredField } from "./footer/stored-fields.js";
import { directRead } from "./read/direct-read.js";
import { FileBytes, nameOf, versionOf, type FileEnd } from "../data-files/file-bytes.js";
import { cache, cached } from "../data-files/file-cache.js";
import { sumOf } from "../runtime/sum-of.js";
import { Projection } from "./read/projection.js";
import { planColumns } from "./read/column-plan.js";
import { hasSameLayout } from "./write/same-layout.js";
import { schemaElements } from "./write/schema-elements.js";

export type { Projection };

/** About how many times larger a footer is as objects. */
const PARSED_FOOTER_GROWTH = 8;

interface CachedFooter {
  readonly end: FileEnd;
  readonly footer: Footer;
}

export const PARQUET: FileFormat = { name: "Parquet", open: openParquet };

export async function openParquet(
  store: ObjectStore,
  path: string,
  options: OpenOptions = {},
): Promise<ParquetFile> {
  const name = nameOf(store, path, "a Parquet file");
  const known = options.cache ? cached<CachedFooter>(name.url) : undefined;
  if (known) {
    // The store is asked every time, so a file that is gone, changed or forbidden is seen to be.
    const meta = await store.head(path, { signal: options.signal });
    if (meta && versionOf(name, meta) === known.end.version) {
      return new ParquetFile(new FileBytes(store, name, known.end), known.footer);
    }
  }
  const bytes = await FileBytes.open(store, name, options, (tail) => checkedFooterSize(name, tail));
  const file = inFile(name, () => new ParquetFile(bytes, parseFooter(bytes.tail, bytes.size)));
  const { end } = bytes;
  if (end.version) {
    const size = end.tail.buffer.byteLength + PARSED_FOOTER_GROWTH * footerSize(end.tail);
    cache(name.url, { end, footer: file.footer } satisfies CachedFooter, size);
  }
  return file;
}

function checkedFooterSize(name: FileName, tail: Uint8Array): number {
  const magic = String.fromCharCode(...tail.subarray(-MAGIC.length));
  if (magic === "PARE") {
    throw unsupported("encryption", `${name.url} is encrypted, which Varve cannot read.`);
  }
  if (magic !== "PAR1") throw corruptFile(name, "it does not end as one does");
  return footerSize(tail);
}

export class ParquetFile implements FileReader {
  readonly path: string;
  readonly size: number;
  readonly rowCount: number;
  readonly fields: Schema;
  readonly rowGroups: readonly (RowGroupExtent & { readonly compressedSize: number })[];
  readonly stored: readonly StoredField[];

  constructor(
    readonly bytes: FileBytes,
    readonly footer: Footer,
  ) {
    this.path = bytes.name.path;
    this.size = bytes.size;
    this.stored = storedFields(footer.elements);
    this.fields = this.stored.map(({ field }) => field);
    const groups = footer.groups.map(({ rowCount, chunks }) => {
      check(
        chunks.every(({ valueCount }) => valueCount >= rowCount),
        "a column has fewer rows than its row group",
      );
      return { rowCount, compressedSize: sumOf(chunks, ({ size }) => size) };
    });
    ({ rowCount: this.rowCount, rowGroups: this.rowGroups } = placeRowGroups(groups));
  }

  project(fields: Schema, options: MatchOptions): Projection {
    const plans = this.#plan(fields, options);
    const firstRows = this.rowGroups.map(({ firstRow }) => firstRow);
    return new Projection(this.bytes, this.footer, firstRows, fields, plans);
  }

  batches(fields: Schema, options: MatchOptions & RequestOptions): AsyncGenerator<Batch> {
    return readBatches(this, fields, options);
  }

  copyable(fields: Schema, { matchBy }: Pick<MatchOptions, "matchBy">): boolean {
    return hasSameLayout(this, storedFields(schemaElements(fields)), matchBy);
  }

  directRead(fields: Schema, options: MatchOptions): DirectRead | undefined {
    return directRead(this, this.#plan(fields, options));
  }

  #plan(fields: Schema, options: MatchOptions) {
    return inFile(this.bytes.name, () => planColumns(this, fields, options));
  }
}
