import { subtractPositions } from "../../columns/positions.js";
import { deletedRows, type TableView } from "../../engine/deleted-rows.js";
import type { FileRows } from "../../engine/read-files.js";
import type { DataFile } from "../../format/data-file.js";

/** The stored rows that are live in only one of two versions. */
export class DifferingFiles {
  /** The files of that version that the other lacks, or has under other deletes. */
  readonly files: Readonly<Record<"before" | "after", readonly DataFile[]>>;
  readonly #byPath: Record<"before" | "after", ReadonlyMap<string, DataFile>>;

  constructor(
    readonly views: Record<"before" | "after", TableView>,
    before: readonly DataFile[],
    after: readonly DataFile[],
  ) {
    const byPath = (files: readonly DataFile[]) => new Map(files.map((file) => [file.path, file]));
    const notIn = (other: ReadonlyMap<string, DataFile>) => (file: DataFile) =>
      !other.has(file.path) || other.get(file.path)!.deletesKey !== file.deletesKey;
    this.#byPath = { before: byPath(before), after: byPath(after) };
    this.files = {
      before: before.filter(notIn(this.#byPath.after)),
      after: after.filter(notIn(this.#byPath.before)),
    };
  }

  /** `onFile` is called for each of `files[side]`, once it has been taken. */
  async *rows(
    side: "before" | "after",
    onFile: () => void,
    signal?: AbortSignal,
  ): AsyncGenerator<FileRows> {
    const otherSide = side === "before" ? "after" : "before";
    for (const file of this.files[side]) {
      const other = this.#byPath[otherSide].get(file.path);
      const keep =
        other &&
        subtractPositions(
          await deletedRows(this.views[otherSide], other, { signal }),
          await deletedRows(this.views[side], file, { signal }),
        );
      if (keep?.length !== 0) yield { file, keep };
      onFile();
    }
  }
}
