import { throwIfAborted } from "#errors";
import { readRequired, type RequestOptions } from "#storage";
import { collect, mapConcurrently, mapOrdered } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import { typeToString } from "../schema/type-text.js";
import { BoundedCache } from "./bounded-cache.js";
import { corruptAvro } from "./manifests/avro.js";
import { decodeManifest, specIdOfManifest } from "./manifests/decode-manifest.js";
import { isLive, type ManifestEntry } from "./manifests/manifest-entry.js";
import {
  decodeManifestList,
  parentIdInList,
  liveFileCount,
  type ManifestFile,
  V1_DEFAULTS,
} from "./manifests/manifest-list.js";
import { encryptionUnsupported } from "./metadata/encryption.js";
import type { Snapshot } from "./metadata/table-metadata.js";
import { DeleteReader } from "./read/delete-reader.js";
import type { TablePaths } from "./table-paths.js";
import type { TableShape } from "./table-shape.js";

export const CONCURRENT_REQUESTS = 16;
/** Roughly what a decoded entry or list row takes beside its stored bytes. */
const OBJECT_BYTES = 600;
const MAX_LIST_BYTES = 4 * 1024 * 1024;
const MAX_MANIFEST_BYTES = 128 * 1024 * 1024;

/** Reads a table's immutable files by their recorded paths, and remembers them within a bound. */
export class TableFiles {
  readonly paths: TablePaths;
  readonly deletes: DeleteReader;
  readonly #lists = new BoundedCache<readonly ManifestFile[]>(
    MAX_LIST_BYTES,
    (list) => (list.length + 1) * OBJECT_BYTES,
  );
  readonly #manifests = new BoundedCache<{ entries: ManifestEntry[]; decodedSize: number }>(
    Math.min(MAX_MANIFEST_BYTES, settings().memoryLimit / 8),
    ({ entries, decodedSize }) => decodedSize + (entries.length + 1) * OBJECT_BYTES,
  );

  constructor(paths: TablePaths) {
    this.paths = paths;
    this.deletes = new DeleteReader(paths);
  }

  async manifestsOf(
    snapshot: Snapshot | undefined,
    options?: RequestOptions,
  ): Promise<readonly ManifestFile[]> {
    throwIfAborted(options?.signal);
    if (!snapshot) return [];
    if (snapshot["key-id"] !== undefined) throw encryptionUnsupported(this.paths.folder.url);
    const list = snapshot["manifest-list"];
    return this.#lists.get(list ?? String(snapshot["snapshot-id"]), async () => {
      if (list) return this.#readList(list, snapshot);
      return mapConcurrently(snapshot.manifests!, CONCURRENT_REQUESTS, (path) =>
        this.#describe(path),
      );
    });
  }

  /**
   * The id of a snapshot's parent: `null` if it has none, and `undefined` if nothing tells. Some
   * catalogs and engines leave the id out of the metadata, but the manifest list's header keeps it.
   */
  async parentIdOf(snapshot: Snapshot): Promise<bigint | null | undefined> {
    const { "parent-snapshot-id": parent, "manifest-list": list } = snapshot;
    if (parent !== undefined || !list) return parent;
    return parentIdInList(...(await this.#read(list)));
  }

  /** Saves reading back a manifest list that was just written. */
  rememberList(recorded: string, manifests: readonly ManifestFile[]): void {
    void this.#lists.get(recorded, async () => manifests);
  }

  /** All entries, those of deleted files too. */
  async entriesOf(
    manifest: ManifestFile,
    shape: TableShape,
    options?: RequestOptions,
  ): Promise<readonly ManifestEntry[]> {
    throwIfAborted(options?.signal);
    if (manifest.key_metadata?.length) throw encryptionUnsupported(manifest.manifest_path);
    const spec = shape.spec(manifest.partition_spec_id);
    const { manifest_path: path, sequence_number: inherited, first_row_id: firstRowId } = manifest;
    const types = spec.fields.map((field) => typeToString(field.type));
    const key = [path, inherited, firstRowId, ...types].join();
    const { entries } = await this.#manifests.get(key, async () => {
      const [bytes, name] = await this.#read(path);
      return decodeManifest(bytes, manifest, spec, name);
    });
    return entries;
  }

  /** The live entries of each manifest in turn. */
  liveEntries(
    manifests: readonly ManifestFile[],
    shape: TableShape,
    options?: RequestOptions,
  ): AsyncIterable<ManifestEntry[]> {
    return mapOrdered(
      manifests.filter((manifest) => liveFileCount(manifest) !== 0),
      CONCURRENT_REQUESTS,
      async (manifest) => (await this.entriesOf(manifest, shape, options)).filter(isLive),
    );
  }

  /** The live entries of the data manifests, or of the delete manifests, among `manifests`. */
  async allLiveEntries(
    manifests: readonly ManifestFile[],
    content: number,
    shape: TableShape,
    options?: RequestOptions,
  ): Promise<ManifestEntry[]> {
    const wanted = manifests.filter((manifest) => manifest.content === content);
    return (await collect(this.liveEntries(wanted, shape, options))).flat();
  }

  async #readList(recorded: string, { summary }: Snapshot): Promise<ManifestFile[]> {
    const [bytes, name] = await this.#read(recorded);
    const manifests = await decodeManifestList(bytes, name);
    // Avro has no end marker, so a list that is cut after its header reads as an empty one.
    if (manifests.length === 0 && Number(summary?.["total-data-files"]) > 0) {
      throw corruptAvro(name, "it lists no manifests, though its snapshot has files");
    }
    return manifests;
  }

  async #describe(recorded: string): Promise<ManifestFile> {
    const [bytes, name] = await this.#read(recorded);
    return {
      ...V1_DEFAULTS,
      manifest_path: recorded,
      manifest_length: bytes.length,
      partition_spec_id: await specIdOfManifest(bytes, name),
    };
  }

  async #read(recorded: string): Promise<[bytes: Uint8Array, name: string]> {
    const path = this.paths.resolve(recorded);
    return [(await readRequired(this.paths.folder, path, {})).bytes, path];
  }
}
