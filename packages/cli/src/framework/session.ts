import { extname } from "node:path";
import { configure, type Progress, type Snapshot, type Table, type TextBatch } from "#core";
import { throwIfAborted } from "#errors";
import { fileDestination, streamDestination, type Destination } from "../output/destination.js";
import { printableLines } from "../output/printable.js";
import { recordBatch } from "../output/records.js";
import { renderRows, renderText, type Many, type Rows, type Style } from "../output/render.js";
import { Status } from "../output/status.js";
import type { OutputFormat } from "./command.js";
import { selectorOf, type CommonFlags, type WhenFlags } from "./common-options.js";
import { usageError } from "./failure.js";
import type { Io } from "./io.js";
import { Tables } from "./tables.js";

const RECORDS_PER_BATCH = 1000;
const TEXT_FORMATS = ["table", "jsonl", "csv"] as const;
const FORMAT_BY_EXTENSION: Record<string, OutputFormat> = {
  ".csv": "csv",
  ".jsonl": "jsonl",
  ".ndjson": "jsonl",
  ".parquet": "parquet",
  ".arrow": "arrow",
  ".arrows": "arrow",
};

/** One run of a command: its tables, its output and its cancellation. */
export class Session {
  readonly format: OutputFormat;
  /** False if the format is only the default, which a command may replace with its own. */
  readonly formatChosen: boolean;
  readonly signal: AbortSignal;
  readonly status: Status;
  readonly tables: Tables;
  /** The signal and the progress callback, to spread into the options of a long call. */
  readonly long: { signal: AbortSignal; onProgress: (progress: Progress) => void };
  readonly #flags: CommonFlags;
  readonly #style: Style;
  #destination: Destination | undefined;

  constructor(
    readonly io: Io,
    flags: CommonFlags,
  ) {
    const { memoryLimit, workers, tempDir, quiet = false, escapeFormulas = true } = flags;
    configure({ memoryLimit, workers, tempDir });
    const chosen = chosenFormat(flags, io);
    const format = chosen ?? "table";
    const terminal = flags.output === undefined && io.stdout.isTTY === true;
    if (terminal && (format === "parquet" || format === "arrow")) {
      throw usageError(`${format} is binary. Redirect the output, or give --output FILE.`);
    }
    const width = terminal && flags.truncate ? io.stdout.columns || 80 : undefined;
    const showProgress = !quiet && io.stderr.isTTY === true && io.env.TERM !== "dumb";
    this.format = format;
    this.formatChosen = chosen !== undefined;
    this.signal = io.signal;
    this.status = new Status(io.stderr, { json: format === "jsonl", quiet, showProgress });
    this.tables = new Tables(flags, io, this.status);
    this.long = { signal: io.signal, onProgress: (progress) => this.status.progress(progress) };
    this.#flags = flags;
    this.#style = { format, terminal, width, escapeFormulas };
  }

  /** Opens a table by the storage, catalog, `--relocate` and `--branch` flags. */
  open(table: string): Promise<Table> {
    return this.tables.open(table);
  }

  async snapshot(table: string, when: WhenFlags): Promise<Snapshot> {
    return (await this.open(table)).snapshot({ ...selectorOf(when), signal: this.signal });
  }

  /** Prints a table's rows. It resolves once all of them are written to the operating system. */
  printRows(rows: Rows, style: Partial<Style> = {}): Promise<void> {
    return this.#print(renderRows(rows, { ...this.#style, ...style }));
  }

  /** The bytes that `printRows` would print, for another program to read. */
  encodeRows(rows: Rows, format = this.format) {
    const { escapeFormulas } = this.#style;
    return renderRows(rows, { format, escapeFormulas, terminal: false });
  }

  /**
   * Prints a listing. `columns` limits the table and CSV formats, while JSON keeps every key.
   * `amounts` names the columns of text that a table aligns as numbers.
   */
  printRecords(
    records: Many<object>,
    columns?: readonly string[],
    amounts?: readonly string[],
  ): Promise<void> {
    return this.#print(renderText(recordBatches(records, columns, amounts), this.#style));
  }

  /** Prints one result: as `text` for people, else as an object or a CSV row. */
  async printResult(result: object, text: string): Promise<void> {
    if (this.format === "parquet" || this.format === "arrow") return this.status.report({}, text);
    const { metrics, ...rest } = result as { metrics?: object };
    await this.printResults(
      [this.format === "csv" ? { ...rest, ...metrics } : result],
      undefined,
      text,
    );
  }

  /** Prints what a command did: as `text` for people, else as objects or CSV rows. */
  async printResults(
    results: readonly object[],
    columns: readonly string[] | undefined,
    text: string,
  ): Promise<void> {
    const batch = recordBatch(results, columns);
    const chunks =
      this.format === "table" ? [`${printableLines(text)}\n`] : renderText([batch], this.#style);
    // Work that was done is reported even after Ctrl-C.
    for await (const chunk of chunks) await this.#write(chunk);
  }

  async close(succeeded: boolean): Promise<void> {
    this.status.clear();
    await this.#destination?.close(succeeded);
  }

  async #print(chunks: Many<string | Uint8Array>): Promise<void> {
    await this.#write("");
    for await (const chunk of chunks) {
      throwIfAborted(this.signal);
      await this.#write(chunk);
    }
  }

  async #write(chunk: string | Uint8Array): Promise<void> {
    const { output } = this.#flags;
    this.#destination ??=
      output === undefined
        ? streamDestination(this.io.stdout)
        : await fileDestination(output, true);
    if (this.#style.terminal) this.status.clear();
    if (chunk.length > 0) await this.#destination.write(chunk);
  }
}

function chosenFormat({ format, output }: CommonFlags, { env }: Io): OutputFormat | undefined {
  if (format !== undefined) return format;
  if (output !== undefined) {
    const implied = FORMAT_BY_EXTENSION[extname(output).toLowerCase()];
    if (implied) return implied;
    throw usageError(`The name ${output} does not tell the format. Give --format.`);
  }
  const preferred = TEXT_FORMATS.find((name) => name === env.VARVE_FORMAT);
  if (preferred || !env.VARVE_FORMAT) return preferred;
  throw usageError("VARVE_FORMAT must be table, jsonl or csv.");
}

async function* recordBatches(
  records: Many<object>,
  columns: readonly string[] | undefined,
  amounts?: readonly string[],
): AsyncGenerator<TextBatch> {
  let held: object[] = [];
  for await (const record of records) {
    if (held.length === RECORDS_PER_BATCH) {
      const batch = recordBatch(held, columns, amounts);
      columns = batch.columns.map(({ name }) => name);
      held = [];
      yield batch;
    }
    held.push(record);
  }
  yield recordBatch(held, columns, amounts);
}
