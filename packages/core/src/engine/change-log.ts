/**
 * Writes the change data files of one commit.
 *
 * Readers take a commit's changes either wholly from its change files, or wholly from its add and
 * remove actions. So plain inserts and deletes are only noted at first. They are written out at the
 * end if some other change, such as an update, needed a change file.
 *
 * A commit has no order inside it. If a transaction inserts a row and then changes it, a reader could
 * not tell which came first, so such a commit's changes are reduced to their net effect.
 */
import { VarveError } from "#errors";
import { batchBytes, withColumn } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { KeyIndex } from "../columns/key-index.js";
import { constantColumn, scalarsOf } from "../columns/scalars.js";
import { filterBatch } from "../columns/take.js";
import type { WrittenFile } from "../format/data-file.js";
import { settings } from "../runtime/settings.js";
import { field, STRING } from "../schema/data-types.js";
import type { TableView } from "./deleted-rows.js";
import type { FileSink } from "./file-sink.js";
import { readFiles, type FileRows } from "./read-files.js";
import type { Scratch } from "./scratch.js";

export type ChangeType = "insert" | "delete" | "update_preimage" | "update_postimage";

export const CHANGE_TYPE = field("_change_type", STRING);

/** Collects the changed rows of one transaction, and writes its change files. */
export class ChangeLog {
  readonly #noted = { insert: [] as FileRows[], delete: [] as FileRows[] };
  readonly #written: WrittenFile[] = [];
  #open: { sink: FileSink; view: TableView } | undefined;
  #needsFiles = false;
  #needsNetting = false;

  constructor(
    readonly scratch: Scratch,
    readonly view: () => TableView,
  ) {}

  get enabled(): boolean {
    return this.view().state.capabilities.changeFiles;
  }

  note(type: "insert" | "delete", rows: FileRows): void {
    this.#noted[type].push(rows);
  }

  /**
   * Call it when unchanged rows were copied, because adds and removes would show them as changes.
   */
  requireFiles(): void {
    this.#needsFiles = true;
  }

  /** Call it when a write changes a file that an earlier write of the same transaction added. */
  requireNetting(): void {
    this.#needsNetting = true;
  }

  async write(type: ChangeType, batch: Batch): Promise<void> {
    if (!this.enabled) return;
    this.#needsFiles = true;
    const view = this.view();
    if (this.#open?.view !== view) {
      await this.#closeSink();
      const layout = view.state.writeLayout();
      const sink = this.scratch.openSink({
        layout,
        content: "changes",
        extraFields: [CHANGE_TYPE],
      });
      this.#open = { sink, view };
    }
    const types = constantColumn(STRING, type, batch.length);
    await this.#open.sink.write(withColumn(batch, CHANGE_TYPE, types));
  }

  async close(): Promise<WrittenFile[]> {
    if (!this.enabled || !this.#needsFiles) return [];
    const view = this.view();
    const request = { fields: view.state.definition.schema, signal: this.scratch.signal };
    for (const type of ["delete", "insert"] as const) {
      for await (const { batch } of readFiles(view, this.#noted[type], request)) {
        await this.write(type, batch);
      }
    }
    await this.#closeSink();
    if (!this.#needsNetting) return this.#written;

    const layout = view.state.writeLayout();
    const gross = this.#written.splice(0).map((file) => ({ file: layout.asDataFile(file) }));
    const read = () =>
      readFiles(view, gross, { ...request, fields: [...request.fields, CHANGE_TYPE] });
    for await (const [type, batch] of netChanges(read)) await this.write(type, batch);
    await this.#closeSink();
    return this.#written;
  }

  async #closeSink(): Promise<void> {
    for (const file of (await this.#open?.sink.close()) ?? []) this.#written.push(file);
    this.#open = undefined;
  }
}

type ChangeReader = () => AsyncIterable<{ batch: Batch }>;

/**
 * Cancels each row that the commit both added and removed, and gives the rest as deletes and inserts.
 * `read` gives all the changes, with their type in the last column.
 */
async function* netChanges(read: ChangeReader): AsyncGenerator<["insert" | "delete", Batch]> {
  const limit = settings().memoryLimit / 4;
  const index = new KeyIndex();
  const surplus: number[] = [];
  let bytes = 0;
  for await (const made of rowsOfTypes(read, "insert", "update_postimage")) {
    if ((bytes += batchBytes(made)) > limit) {
      throw new VarveError(
        "LIMIT_EXCEEDED",
        "With a change feed, a transaction that changes rows of its own making can make at most a quarter of memoryLimit of them. Split it.",
      );
    }
    for (const id of index.add(made.columns)) surplus[id] = (surplus[id] ?? 0) + 1;
  }
  const takeOne = (id: number) => surplus[id] > 0 && surplus[id]-- > 0;
  for await (const removed of rowsOfTypes(read, "delete", "update_preimage")) {
    const isNet = Uint8Array.from(index.find(removed.columns), (id) => Number(!takeOne(id)));
    yield ["delete", filterBatch(removed, isNet)];
  }
  for await (const made of rowsOfTypes(read, "insert", "update_postimage")) {
    const isNet = Uint8Array.from(index.find(made.columns), (id) => Number(takeOne(id)));
    yield ["insert", filterBatch(made, isNet)];
  }
}

async function* rowsOfTypes(read: ChangeReader, ...types: unknown[]): AsyncGenerator<Batch> {
  for await (const { batch } of read()) {
    const wanted = Uint8Array.from(scalarsOf(batch.columns.at(-1)!), (type) =>
      Number(types.includes(type)),
    );
    const rows = {
      ...batch,
      fields: batch.fields.slice(0, -1),
      columns: batch.columns.slice(0, -1),
    };
    yield filterBatch(rows, wanted);
  }
}
