import { VarveError } from "#errors";
import { acceptInput } from "../engine/write-input.js";
import type { OpenInput, ReadRequest } from "../input/open-input.js";
import { checkFileOptions, type FileOptions, type FileSource } from "../input/options.js";
import { asArray, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { Schema } from "../schema/types.js";
import { follow, noTotals, type FollowOptions, type FollowTotals } from "./follow.js";
import type { Table } from "./table.js";

/** The streams that a call has read. A second call would find them empty, and write nothing. */
const usedStreams = new WeakSet<object>();

/**
 * Names CSV, JSON, Parquet, Arrow or Excel files as the rows of a write. Nothing is read until the write
 * runs, which converts the values to the table's types and reports a bad one by file and line.
 *
 * @example
 * ```ts
 * await orders.append(fromFiles(["january.csv", "february.parquet"]));
 * await orders.append(fromFiles("s3://exports/orders/*.csv.gz"));
 * await Table.appendTo("lake/events", fromFiles(process.stdin, { format: "jsonl" }));
 * ```
 */
export function fromFiles(
  sources: FileSource | readonly FileSource[],
  options: FileOptions = {},
): FileInput {
  return new FileInput(asArray(sources), options);
}

/**
 * Files to read, as `fromFiles` gives them. `append`, `overwrite`, `upsert`, `merge`, `stage`,
 * `Table.create` and `Table.appendTo` take one in place of rows.
 *
 * @example
 * ```ts
 * await customers.upsert(fromFiles("changed.csv", { delimiter: ";" }), { on: ["id"] });
 * ```
 */
export class FileInput {
  /** Makes a call that takes only rows refuse this, where it would see a row with no columns. */
  readonly [Symbol.toStringTag] = "FileInput";
  readonly #sources: readonly FileSource[];
  readonly #streams: readonly object[];
  readonly #options: FileOptions;
  #totals = noTotals();

  /** @internal */
  constructor(sources: readonly FileSource[], options: FileOptions) {
    checkFileOptions(options);
    if (sources.length === 0)
      throw new VarveError("INVALID_ARGUMENT", "fromFiles needs at least one file.");
    this.#sources = [...sources];
    this.#streams = sources.filter((source) => typeof source !== "string").map(streamOf);
    this.#options = { ...options };
    for (const stream of this.#streams) acceptInput(stream);
  }

  /**
   * Gives the columns that a new table would get from the files. It reads every value.
   *
   * @example
   * ```ts
   * console.log(schemaToString(await fromFiles("orders.csv").schema()));
   * ```
   */
  async schema(options: LongCallOptions = {}): Promise<Schema> {
    checkOptions("schema", options, ["signal", "onProgress"]);
    return this.use(options, (input) => input.inferSchema([]));
  }

  /**
   * Commits the rows to `table` as they arrive, through a buffered writer. If a bad row or the
   * signal stops it, the rows before that are committed first.
   *
   * @example
   * ```ts
   * await fromFiles(process.stdin).follow(events, { maxDelayMs: 500 });
   * ```
   */
  async follow<Row>(table: Table<Row>, options: FollowOptions = {}): Promise<FollowTotals> {
    this.#totals = noTotals();
    await follow(this, table as Table, options, this.#totals);
    return this.totals;
  }

  /**
   * Tells what the latest `follow` has committed and rejected so far, even if it failed.
   *
   * @example
   * ```ts
   * await files.follow(events).finally(() => console.log(files.totals.metrics.rowsInserted));
   * ```
   */
  get totals(): FollowTotals {
    return { ...this.#totals, metrics: { ...this.#totals.metrics } };
  }

  /** @internal Opens the files for `work`, restates its errors by file and line, and closes them. */
  async use<T>(request: ReadRequest, work: (input: OpenInput) => Promise<T>): Promise<T> {
    for (const stream of this.#streams) {
      if (usedStreams.has(stream)) {
        throw new VarveError(
          "INVALID_ARGUMENT",
          "A stream can be read only once. Give a new one, or a path.",
        );
      }
      usedStreams.add(stream);
    }
    const { OpenInput } = await import("../input/open-input.js");
    const input = new OpenInput(this.#options, request);
    try {
      await input.addAll(this.#sources);
      return await work(input);
    } catch (error) {
      throw input.locate(error);
    } finally {
      await input.close();
    }
  }

  /** @internal The one file that can be read as it grows. */
  onlyFile(): { path: string; hasHeader: boolean } {
    const [path, another] = this.#sources;
    if (typeof path === "string" && !another) {
      return { path, hasHeader: this.#options.header !== false };
    }
    throw new VarveError("INVALID_ARGUMENT", "tail needs the path of one file.");
  }

  /** @internal Another source, read with the same options. */
  withSource(source: FileSource): FileInput {
    return new FileInput([source], this.#options);
  }

  /** @internal */
  note(message: string): void {
    this.#options.onNote?.(message);
  }
}

function streamOf(source: Exclude<FileSource, string>): object {
  const isStream = (value: unknown) => Symbol.asyncIterator in Object(value);
  if (isStream(source)) return source;
  const { name, stream } = Object(source) as { name?: unknown; stream?: unknown };
  if (typeof name === "string" && isStream(stream)) return stream as object;
  throw new VarveError(
    "INVALID_ARGUMENT",
    "fromFiles takes paths, streams of bytes, or { name, stream }.",
  );
}
