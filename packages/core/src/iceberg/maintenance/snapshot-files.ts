import type { RequestOptions } from "#storage";
import { mapOrdered } from "../../runtime/concurrency.js";
import { isLive } from "../manifests/manifest-entry.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { CONCURRENT_REQUESTS, type TableFiles } from "../table-files.js";
import type { TableShape } from "../table-shape.js";

/** Gathers the files that snapshots reach, and reads each of their manifests once. */
export class SnapshotFiles {
  /** Manifest lists, manifests, and live data, delete and statistics files. */
  readonly paths = new Set<string>();
  /** The files that those manifests record as deleted. */
  readonly deleted = new Set<string>();
  readonly #files: TableFiles;
  readonly #known: ReadonlySet<string>;

  /** Paths in `known` are left out, and manifests in `known` are not read. */
  constructor(files: TableFiles, known: ReadonlySet<string> = new Set()) {
    this.#files = files;
    this.#known = known;
  }

  async add(
    shape: TableShape,
    snapshots: readonly Snapshot[],
    options?: RequestOptions,
  ): Promise<this> {
    const files = this.#files;
    const lists = mapOrdered(snapshots, CONCURRENT_REQUESTS, (each) =>
      files.manifestsOf(each, options),
    );
    const unread = [];
    for await (const list of lists) {
      for (const manifest of list) if (this.#note(manifest.manifest_path)) unread.push(manifest);
    }
    const manifests = mapOrdered(unread, CONCURRENT_REQUESTS, (each) =>
      files.entriesOf(each, shape, options),
    );
    for await (const entries of manifests) {
      for (const entry of entries) {
        if (isLive(entry)) this.#note(entry.file.path);
        else this.deleted.add(files.paths.resolve(entry.file.path));
      }
    }
    for (const { "manifest-list": list } of snapshots) if (list) this.#note(list);
    const ids = new Set(snapshots.map((snapshot) => snapshot["snapshot-id"]));
    const { statistics = [], "partition-statistics": ofPartitions = [] } = shape.metadata;
    for (const file of [...statistics, ...ofPartitions]) {
      if (ids.has(file["snapshot-id"])) this.#note(file["statistics-path"]);
    }
    return this;
  }

  #note(recorded: string): boolean {
    const path = this.#files.paths.resolve(recorded);
    if (this.#known.has(path) || this.paths.has(path)) return false;
    this.paths.add(path);
    return true;
  }
}
