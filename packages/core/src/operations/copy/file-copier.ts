import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { readFiles } from "../../engine/read-files.js";
import { Scratch } from "../../engine/scratch.js";
import { cast } from "../../expression/binding/nodes.js";
import { evaluate } from "../../expression/evaluate.js";
import type { DataFile, WrittenFile } from "../../format/data-file.js";
import { RowDigest } from "./row-digest.js";

const TAGGED_NAME = /(?:^|\/)(c[\da-f]{24})-[^/]*$/;

/** Identifies the live rows of a source file. The names of their copies start with it. */
export function tagOf({ path, size, deletesKey }: DataFile): string {
  const hash = createHash("sha256").update(JSON.stringify([path, size, deletesKey]));
  return `c${hash.digest("hex").slice(0, 24)}`;
}

export const tagInName = (path: string) => TAGGED_NAME.exec(path)?.[1];

/** Copies one source file at a time, and compares it with its copies. */
export class FileCopier {
  /** The two states have the same columns in the same order, though perhaps of other types. */
  constructor(
    readonly source: TableView,
    readonly target: TableView,
    readonly signal: AbortSignal | undefined,
  ) {}

  /** Writes the file's live rows, and reads them back. After a failure it leaves nothing behind. */
  async copy(file: DataFile): Promise<WrittenFile[]> {
    const layout = this.target.state.writeLayout();
    const scratch = new Scratch(this.target.folder, this.signal);
    const rename = (path: string) => path.replace(/[^/]*$/, (name) => `${tagOf(file)}-${name}`);
    let kept: WrittenFile[] = [];
    try {
      const sink = scratch.openSink({ layout, content: "data", rename });
      const digest = new RowDigest();
      for await (const batch of this.#sourceRows(file)) {
        digest.add(batch);
        await sink.write(batch);
      }
      const written = await sink.close();
      const stored = await this.#digestOf(written.map((each) => layout.asDataFile(each)));
      if (!stored.equals(digest)) {
        throw new VarveError(
          "CORRUPT_FILE",
          `The copy of ${file.path} does not read back as its source does. Nothing was committed.`,
          { details: { path: file.path } },
        );
      }
      return (kept = written);
    } finally {
      await scratch.deleteAllBut(kept);
    }
  }

  /** Whether the store has each file, at its size. */
  async arePresent(copies: readonly { path: string; size: number }[]): Promise<boolean> {
    for (const { path, size } of copies) {
      const found = await this.target.folder.head(path, { signal: this.signal });
      if (found?.size !== size) return false;
    }
    return true;
  }

  /** Whether `copies` can be read, and hold exactly the live rows of `file`. */
  async holdRowsOf(file: DataFile, copies: readonly DataFile[]): Promise<boolean> {
    const digest = new RowDigest();
    for await (const batch of this.#sourceRows(file)) digest.add(batch);
    try {
      return digest.equals(await this.#digestOf(copies));
    } catch (error) {
      if (isVarveError(error, "CORRUPT_FILE", "FILE_NOT_FOUND", "SCHEMA_MISMATCH")) return false;
      throw error;
    }
  }

  async *#sourceRows(file: DataFile): AsyncGenerator<Batch> {
    const own = this.source.state.definition.schema;
    const fields = this.target.state.definition.schema;
    const casts = own.map(({ name, type }, index) =>
      cast({ kind: "column", type, path: [name] }, fields[index].type),
    );
    const request = { fields: own, signal: this.signal };
    for await (const { batch } of readFiles(this.source, [{ file }], request)) {
      yield { fields, columns: casts.map((each) => evaluate(each, batch)), length: batch.length };
    }
  }

  async #digestOf(copies: readonly DataFile[]): Promise<RowDigest> {
    const digest = new RowDigest();
    const request = { fields: this.target.state.definition.schema, signal: this.signal };
    const files = copies.map((file) => ({ file }));
    for await (const { batch } of readFiles(this.target, files, request)) digest.add(batch);
    return digest;
  }
}
