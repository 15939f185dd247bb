import { mkdtemp, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { isVarveError, VarveError } from "#errors";
import { rowsToBatch } from "../columns/from-rows.js";
import { inferFields } from "../columns/infer.js";
import { batchToRows } from "../columns/to-rows.js";
import { ColumnInput } from "../engine/write-input.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { settings } from "../runtime/settings.js";
import { BINARY, STRING } from "../schema/data-types.js";
import { mergeSchemas } from "../schema/evolve.js";
import { findField, mapFields } from "../schema/lookup.js";
import { parseSchema } from "../schema/type-text.js";
import type { DataType, Field, Schema } from "../schema/types.js";
import { detectFormat, INPUT_FORMATS } from "./formats.js";
import { InferredType } from "./inferred-type.js";
import type { InputFile } from "./input-file.js";
import { inputError, RowLocations, withLocation } from "./locations.js";
import type { FileOptions, FileSource, ReadOptions } from "./options.js";
import { PartitionColumns } from "./partition-columns.js";
import type { ReadContext, Reader, RowBlock } from "./reader.js";
import { filesOf } from "./sources.js";

type Row = Record<string, unknown>;

/** What a new column gets in place of a type that the table's format does not have. */
const STAND_INS: Partial<Record<DataType["kind"], DataType>> = {
  time: STRING,
  uuid: STRING,
  fixed: BINARY,
};

/** What the call that reads the files adds to their options. */
export type ReadRequest = LongCallOptions &
  Pick<ReadOptions, "epochUnit"> &
  Partial<Pick<ReadContext, "streaming" | "reject" | "refuseBlank">> & {
    /** Whether the table can have `time`, `uuid` and `fixed` columns. */
    allTypes?: boolean;
  };

/** The files of one write, as one stream of rows. Whoever makes one must close it. */
export class OpenInput {
  /** The columns that the `schema` option names. */
  readonly declared: Schema;
  readonly #options: ReadOptions;
  readonly #request: ReadRequest;
  readonly #sources: { file: InputFile; reader: Reader }[] = [];
  readonly #partitions: PartitionColumns;
  #locations = new RowLocations();
  #spool: string | undefined;

  constructor(options: FileOptions, request: ReadRequest) {
    this.#options = { ...options, epochUnit: request.epochUnit };
    this.#request = request;
    this.#partitions = new PartitionColumns(this.#options);
    this.declared = options.schema === undefined ? [] : parseSchema(options.schema);
  }

  get rowCount(): number {
    return this.#locations.rowCount;
  }

  /** The first stream or pipe among the files that has not been copied to disk. */
  get stream(): InputFile | undefined {
    return this.#sources.find(({ file }) => !file.rereadable)?.file;
  }

  async addAll(sources: readonly FileSource[]): Promise<void> {
    // A shell's `exports/*` also names the marker that Spark leaves beside its files.
    const data = sources.filter(
      (source) => typeof source !== "string" || basename(source) !== "_SUCCESS",
    );
    for (const source of data.length > 0 ? data : sources) await this.add(source);
  }

  async add(source: FileSource): Promise<void> {
    const [options, declared] = [this.#options, this.declared];
    const { signal, streaming = false, refuseBlank = false, reject } = this.#request;
    for (const file of await filesOf(source, options, signal)) {
      const format = options.format ? INPUT_FORMATS[options.format] : await detectFormat(file);
      const canSeek = file.seekable && (file.path !== undefined || !format.needsDisk);
      if (format.needsRandomAccess && !canSeek) await this.#keepCopy(file);
      this.#partitions.add(file);
      const note = (message: string) => options.onNote?.(message);
      const onInferring = () => this.#report("checking types", file);
      const reader = await format.open({
        file,
        options,
        declared,
        streaming,
        refuseBlank,
        note,
        onInferring,
        reject,
      });
      this.#sources.push({ file, reader });
    }
  }

  /** Gives `table` plus the columns that only the files have, typed from all of their values. */
  async inferSchema(table: Schema): Promise<Schema> {
    const known = [...table, ...this.declared.filter(({ name }) => !findField(table, name))];
    const inferred = new InferredType();
    for (const { file, reader } of this.#sources) {
      if (!file.rereadable) await this.#keepCopy(file);
      await reader.infer(known, inferred);
    }
    for (const { file } of this.#sources) this.#partitions.infer(file, inferred);
    const fields = mapFields(inferred.fields(), (field) =>
      this.#request.allTypes ? field : { ...field, type: STAND_INS[field.type.kind] ?? field.type },
    );
    const merged = mergeSchemas(known, fields);
    return table.length === 0 && merged.length > known.length
      ? inferred.inInputOrder(merged)
      : merged;
  }

  /** The rows for a table that exists. */
  async rowsFor(table: Schema, mergeSchema: boolean | undefined) {
    return this.rows(mergeSchema ? await this.inferSchema(table) : table, table);
  }

  async *blocks(schema: Schema): AsyncGenerator<RowBlock> {
    this.#locations = new RowLocations();
    for (const { file, reader } of this.#sources) {
      this.#locations.startFile(file.name);
      const withPartition = this.#partitions.adder(file, schema);
      for await (const block of reader.read(schema)) {
        this.#locations.add(block.length, block.lines);
        this.#report("writing", file);
        yield { ...block, data: withPartition(block.data) };
      }
    }
  }

  /** Reads blocks of row objects. Those of a JSON file are not yet converted to `schema`. */
  async *objects(schema: Schema): AsyncGenerator<{ rows: Row[]; lines: RowBlock["lines"] }> {
    for await (const { data, lines } of this.blocks(schema)) {
      yield { rows: Array.isArray(data) ? data : batchToRows(data.batch), lines };
    }
  }

  /** Gives the input of a write. Its first row carries the types of the columns that `table` lacks. */
  rows(schema: Schema, table: Schema = schema): AsyncIterable<Row[]> {
    // Writes take a ColumnInput too, which their public types leave out.
    return this.#rows(schema, table) as AsyncIterable<Row[]>;
  }

  async *#rows(schema: Schema, table: Schema): AsyncGenerator<RowBlock["data"]> {
    let changed = schema.filter((field) => !table.includes(field));
    for await (const { data } of this.blocks(schema)) {
      if (changed.length === 0 || !Array.isArray(data)) {
        yield data;
        continue;
      }
      yield this.#typedRow(data[0], schema, changed);
      yield data.slice(1);
      changed = [];
    }
  }

  /** A write would type new columns from their first values. A typed first row prevents that. */
  #typedRow(row: object, schema: Schema, changed: readonly Field[]): ColumnInput {
    const others = inferFields([row], schema).filter(({ name }) => !findField(changed, name));
    const { epochUnit } = this.#options;
    return new ColumnInput(rowsToBatch([row], [...others, ...changed], { epochUnit }));
  }

  /** Restates an error of the write with the file and the line that caused it. */
  locate(error: unknown): unknown {
    const located = withLocation(error, (row) => this.#locations.locationOf(row));
    if (!isVarveError(located, "SCHEMA_MISMATCH") || "file" in located.details) return located;
    const latest = this.#locations.locationOf(this.rowCount - 1);
    return latest ? inputError({ file: latest.file }, located.message, located.code) : located;
  }

  /** Ends a read that is waiting for a stream. */
  interrupt(): void {
    for (const { file } of this.#sources) file.close();
  }

  async close(): Promise<void> {
    this.interrupt();
    if (this.#spool) await rm(this.#spool, { recursive: true, force: true });
  }

  async #keepCopy(file: InputFile): Promise<void> {
    this.#spool ??= await mkdtemp(join(settings().tempDir, "varve-input-")).catch(
      (error: Error) => {
        throw new VarveError(
          "INVALID_ARGUMENT",
          `Cannot use the temporary folder: ${error.message}. Give \`tempDir\`.`,
        );
      },
    );
    await file.spool(join(this.#spool, crypto.randomUUID()));
  }

  #report(phase: string, current: InputFile): void {
    const files = this.#sources.map(({ file }) => file);
    const sizeOf = (some: InputFile[]) => some.reduce((sum, { size }) => sum + (size ?? NaN), 0);
    const total = sizeOf(files);
    this.#request.onProgress?.(
      total > 0 && current.bytesRead > 0
        ? {
            phase,
            unit: "bytes",
            done: sizeOf(files.slice(0, files.indexOf(current))) + current.bytesRead,
            total,
          }
        : { phase, unit: "rows", done: this.rowCount },
    );
  }
}
