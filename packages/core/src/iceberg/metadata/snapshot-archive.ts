/**
 * Keeps the metadata file of a table with no catalog from growing with the table's age.
 *
 * Every commit rewrites the list of all snapshots. Expiring old ones would shorten it, but a writer
 * cannot know every consumer that still needs them. So snapshots past the table's retention move, a
 * batch at a time, into segments under `_varve/snapshots/`. Other engines take them for expired.
 * Varve still finds them when a read reaches past the metadata file, and only vacuum expires them.
 *
 * A segment is gzipped table metadata that holds only its snapshots and their part of the snapshot
 * log. It is stored before the commit that removes them, so a reader that loads the metadata and
 * then lists the segments misses none. If that commit loses a race, a snapshot is in both places.
 */
import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { collect, mapConcurrently } from "../../runtime/concurrency.js";
import type { LoadedMetadata, Update } from "../catalog.js";
import { versionOfPath } from "./metadata-files.js";
import { decodeMetadata, encodeMetadata } from "./metadata-json.js";
import { findSnapshot, sequenceNumberOf } from "./snapshots.js";
import { numberProperty, type Snapshot, type TableMetadata } from "./table-metadata.js";

const FOLDER = "_varve/snapshots/";
const FORMAT_VERSION_KEY = "varve.snapshot-archive.format-version";
const FORMAT_VERSION = 1;
const CONCURRENT_READS = 16;

interface Segment {
  readonly path: string;
  readonly etag: string;
  readonly metadata: TableMetadata;
}

const idOf = (item: { "snapshot-id": bigint }) => item["snapshot-id"];
const readFromArchive = new WeakSet<Snapshot>();

/** A catalog writes its own metadata files, and may deny access to `_varve/`. */
export function mayHaveArchive({ file, readOnly }: LoadedMetadata): boolean {
  return readOnly === undefined && versionOfPath(file) !== undefined;
}

/** Whether the snapshot was read from the archive, rather than from a metadata file. */
export function isArchived(snapshot: Snapshot): boolean {
  return readFromArchive.has(snapshot);
}

/** The updates that put an archived snapshot back, so that a tag or a branch can point at it. */
export function unarchiveUpdates(
  metadata: TableMetadata,
  snapshot: Snapshot | undefined,
): Update[] {
  if (!snapshot || !isArchived(snapshot) || findSnapshot(metadata, idOf(snapshot))) return [];
  return [{ action: "add-snapshot", snapshot }];
}

export class SnapshotArchive {
  readonly #folder: Folder;
  #known = new Map<string, Segment>();

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  /** `loaded` as it would be if no snapshot had been archived. */
  async complete(loaded: LoadedMetadata, options?: RequestOptions): Promise<LoadedMetadata> {
    const segments = await this.#segmentsOf(loaded, options);
    if (segments.length === 0) return loaded;
    const { metadata } = loaded;
    const all = [...segments.flatMap((each) => each.metadata.snapshots), ...metadata.snapshots];
    const snapshots = [...new Map(all.map((each) => [idOf(each), each])).values()].sort(
      (a, b) => sequenceNumberOf(a) - sequenceNumberOf(b),
    );
    const log = joinLogs(metadata, segments);
    return { ...loaded, metadata: { ...metadata, snapshots, "snapshot-log": log } };
  }

  /** Stores the snapshots `ids` of `metadata`, and the log entries that their removal will cut. */
  async add(metadata: TableMetadata, ids: ReadonlySet<bigint>): Promise<void> {
    const log = metadata["snapshot-log"];
    const firstKept = log.findLastIndex((entry) => ids.has(idOf(entry))) + 1;
    // Writers that race to archive the same snapshots choose the same name.
    const name = createHash("sha256")
      .update([...ids].join())
      .digest("hex")
      .slice(0, 32);
    const segment = encodeSegment({
      ...metadata,
      snapshots: metadata.snapshots.filter((each) => ids.has(idOf(each))),
      "snapshot-log": log.slice(0, firstKept + 1),
    });
    await this.#folder.put(`${FOLDER}${name}.json.gz`, segment);
  }

  /** Drops snapshots for good. */
  async remove(
    loaded: LoadedMetadata,
    ids: ReadonlySet<bigint>,
    options?: RequestOptions,
  ): Promise<void> {
    const segments = await this.#segmentsOf(loaded, options);
    await mapConcurrently(segments, CONCURRENT_READS, async ({ path, metadata }) => {
      const snapshots = metadata.snapshots.filter((each) => !ids.has(idOf(each)));
      if (snapshots.length === 0) await this.#folder.delete([path], options);
      else if (snapshots.length < metadata.snapshots.length) {
        await this.#folder.put(path, encodeSegment({ ...metadata, snapshots }), options);
      }
    });
  }

  async #segmentsOf(loaded: LoadedMetadata, options?: RequestOptions): Promise<Segment[]> {
    if (!mayHaveArchive(loaded)) return [];
    const listed = await collect(this.#folder.list(FOLDER, options));
    const read = await mapConcurrently(
      listed.filter(({ path }) => path.endsWith(".json.gz")),
      CONCURRENT_READS,
      async ({ path, etag }) => {
        const known = this.#known.get(path);
        return known?.etag === etag ? known : this.#read(path, options);
      },
    );
    const segments = read.filter((each) => each !== undefined);
    this.#known = new Map(segments.map((each) => [each.path, each]));
    return segments.filter((each) => each.metadata["table-uuid"] === loaded.metadata["table-uuid"]);
  }

  async #read(path: string, options?: RequestOptions): Promise<Segment | undefined> {
    const stored = await this.#folder.get(path, options);
    if (!stored) return undefined;
    const metadata = decodeMetadata(stored.bytes, path);
    if (numberProperty(metadata, FORMAT_VERSION_KEY, FORMAT_VERSION) > FORMAT_VERSION) {
      throw new VarveError("UNSUPPORTED_FEATURE", `A newer Varve wrote ${path}. Upgrade Varve.`);
    }
    for (const snapshot of metadata.snapshots) readFromArchive.add(snapshot);
    return { path, etag: stored.meta.etag, metadata };
  }
}

function encodeSegment(metadata: TableMetadata): Uint8Array {
  return gzipSync(
    encodeMetadata({
      ...metadata,
      properties: { [FORMAT_VERSION_KEY]: String(FORMAT_VERSION) },
      refs: {},
      statistics: [],
      "partition-statistics": [],
      "metadata-log": [],
    }),
  );
}

/**
 * A segment's log ends with the first entry that stayed in the metadata file. It is joined only
 * where it overlaps what follows, because a time inside a gap would resolve to the wrong snapshot.
 */
function joinLogs(metadata: TableMetadata, segments: readonly Segment[]) {
  const newestFirst = segments
    .map((each) => each.metadata["snapshot-log"])
    .filter((log) => log.length > 0)
    .sort((a, b) => b.at(-1)!["timestamp-ms"] - a.at(-1)!["timestamp-ms"]);
  const parts = [metadata["snapshot-log"]];
  for (const log of newestFirst) {
    const next = parts.at(-1)!.at(0);
    const overlap = log.findIndex(
      (entry) => next?.["timestamp-ms"] === entry["timestamp-ms"] && idOf(next) === idOf(entry),
    );
    if (overlap > 0) parts.push(log.slice(0, overlap));
  }
  return parts.reverse().flat();
}
