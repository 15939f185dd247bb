import { posix } from "node:path";
import type { Folder } from "#storage";
import type { WrittenFile } from "../format/data-file.js";
import { deleteFiles } from "../format/outside-files.js";
import { FileSink, type SinkOptions } from "./file-sink.js";
import { SpillFile } from "./spill-file.js";

type SpillLifetime = "run" | "call";

/** Tracks the files that one call writes over all of its runs, to delete those that it does not commit. */
export class Scratch {
  readonly #paths = new Set<string>();
  readonly #sinks: FileSink[] = [];
  readonly #spills = new Map<Pick<SpillFile, "close">, SpillLifetime>();
  /** Set before a commit is sent, and cleared only on proof that it did not land and never can. */
  mayBeCommitted = false;

  constructor(
    readonly folder: Folder,
    readonly signal: AbortSignal | undefined,
    /** Where new files go. A dry run gives another place than the table's folder. */
    readonly output = folder,
  ) {}

  /** Call it before anything is stored at `path`. */
  track(path: string): void {
    this.#paths.add(path);
  }

  openSink(options: Omit<SinkOptions, "folder" | "onNewPath" | "signal">): FileSink {
    const { output: folder, signal } = this;
    const sink = new FileSink({
      ...options,
      // A dry run has no place for a file that belongs outside the table's folder.
      ...(folder !== this.folder && { rename: (path: string) => posix.basename(path) }),
      folder,
      signal,
      onNewPath: (path) => this.track(path),
    });
    this.#sinks.push(sink);
    return sink;
  }

  openSpill<Value>(lifetime: SpillLifetime = "run"): SpillFile<Value> {
    const spill = new SpillFile<Value>();
    this.#spills.set(spill, lifetime);
    return spill;
  }

  /** Frees the spill files of a run that has ended, or all those of a call. It never fails. */
  async closeSpills(ended: SpillLifetime): Promise<void> {
    for (const [spill, lifetime] of this.#spills) {
      if (ended === "run" && lifetime === "call") continue;
      this.#spills.delete(spill);
      await spill.close().catch(() => undefined);
    }
  }

  /** Never fails. A file that cannot be deleted is an orphan, which vacuum removes. */
  async deleteAllBut(kept: readonly Pick<WrittenFile, "path">[]): Promise<void> {
    await Promise.all(this.#sinks.map((sink) => sink.abort()));
    for (const { path } of kept) this.#paths.delete(path);
    if (this.#paths.size > 0)
      await deleteFiles(this.output, [...this.#paths]).catch(() => undefined);
  }
}
