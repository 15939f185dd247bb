/**
 * A table with no catalog: version N+1 is committed by put-if-absent of `metadata/vN+1.metadata.json`.
 *
 * Once old versions are deleted, that put can succeed in the gap that they left. Clean-up goes oldest
 * first, so there is no gap above a version that is still there. A commit therefore confirms after
 * its put that N is still the object that it read. So does a reader that has moved on from N, so
 * that it does not take a file in the gap for the head. Other engines delete in any order, so the
 * folder is listed again once the last listing is a minute old.
 */
import { gzipSync } from "node:zlib";
import { VarveError } from "#errors";
import type { Folder, RequestOptions, StoredObject } from "#storage";
import { compareCommitFile, putCommitFile } from "../format/put-commit.js";
import type { LatestOptions } from "../format/table-format.js";
import type { CatalogOutcome, LoadedMetadata, MetadataCommit, TableCatalog } from "./catalog.js";
import { deleteUnlogged } from "./maintenance/old-metadata.js";
import { applyUpdates, meetsRequirement, NO_METADATA } from "./metadata/apply-updates.js";
import {
  listMetadataFiles,
  newestCatalogFiles,
  newestVersionFile,
  readVersionHint,
  VERSION_HINT,
  versionOfPath,
  versionPath,
} from "./metadata/metadata-files.js";
import { decodeMetadata, encodeMetadata } from "./metadata/metadata-json.js";
import { isGzipped, nextMetadata } from "./metadata/next-metadata.js";
import type { TableMetadata } from "./metadata/table-metadata.js";
import { VersionHint } from "./metadata/version-hint.js";
import { TablePaths } from "./table-paths.js";

const LISTING_TRUSTED_MS = 60_000;
/** A writer that waited longer than this after a lost race looks for the head again. */
const JUST_LOST_MS = 5;
/** Past this many new versions, one listing is cheaper than asking for each. */
const MAX_PROBES = 8;

const LOST = { kind: "lost", certain: true } as const;

interface StoredMetadata extends LoadedMetadata {
  readonly etag: string;
}

export class PathCatalog implements TableCatalog {
  readonly needsExactBase = true;
  readonly #folder: Folder;
  readonly #hint: VersionHint;
  /** The commits whose file may have been stored. */
  readonly #sent = new WeakSet<MetadataCommit>();
  #current: StoredMetadata | undefined;
  /** When the table was last searched for, and when that was last done by a listing. */
  #searchedAt = -Infinity;
  #listedAt = -Infinity;
  /** When a commit last found that its base was not the head. */
  #lostAt = -Infinity;

  constructor(folder: Folder) {
    this.#folder = folder;
    this.#hint = new VersionHint(folder);
  }

  async load(options?: LatestOptions): Promise<LoadedMetadata | undefined> {
    // The attempt that just lost has read the head, and the next attempt checks it again.
    if (options?.forCommit && performance.now() - this.#lostAt < JUST_LOST_MS && this.#current) {
      this.#lostAt = -Infinity;
      return this.#current;
    }
    return this.#load(false, options);
  }

  async commit(from: LoadedMetadata | undefined, commit: MetadataCommit): Promise<CatalogOutcome> {
    const base = from as StoredMetadata | undefined;
    let current: StoredMetadata | undefined;
    try {
      current = await this.#load(true);
    } catch (error) {
      return { kind: "refused", error };
    }
    const isCurrent =
      current?.file === base?.file &&
      current?.etag === base?.etag &&
      commit.requirements.every((each) => meetsRequirement(current?.metadata, each));
    if (base?.readOnly)
      return { kind: "refused", error: new VarveError("READ_ONLY", base.readOnly) };
    if (!isCurrent && !this.#sent.has(commit)) {
      this.#lostAt = performance.now();
      return LOST;
    }

    const metadata = base
      ? nextMetadata(
          base.metadata,
          `${base.metadata.location.replace(/\/+$/, "")}/${base.file}`,
          commit,
        )
      : applyUpdates(NO_METADATA, commit.updates, commit.timestamp);
    const file = base ? successorOf(base) : versionPath(1, false);
    const json = encodeMetadata(metadata);
    const bytes = base && isGzipped(base.metadata) ? gzipSync(json) : json;
    this.#sent.add(commit);
    const found = await (isCurrent ? putCommitFile : compareCommitFile)(this.#folder, file, bytes);
    if (found.kind === "refused") return found;
    if (found.kind === "missing") return { kind: "lost" };
    if (found.kind === "theirs") {
      // If the base is gone, our file may have been cleaned up too, and this one put in its place.
      return { kind: "lost", certain: base && (await this.#isStored(base)) };
    }
    if (!base && !(await this.#confirmCreated(metadata, file))) return LOST;
    if (base && !(await this.#confirmNoGap(base, file))) return { kind: "lost" };

    const loaded = { metadata, file, etag: found.file.etag };
    if (isCurrent && this.#current === current) this.#current = loaded;
    // The commit holds even if these fail, as readers look past the hint.
    await Promise.allSettled([
      this.#hint.update({ version: versionOfPath(file)!, isGzipped: isGzipped(metadata) }),
      base && deleteUnlogged(this.#folder, base.metadata, metadata),
    ]);
    return { kind: "committed", loaded };
  }

  async #load(toCommit: boolean, options?: RequestOptions): Promise<StoredMetadata | undefined> {
    const now = performance.now();
    const known = this.#current;
    const trusted = now - (toCommit ? this.#listedAt : this.#searchedAt) < LISTING_TRUSTED_MS;
    let found: StoredMetadata | undefined;
    if (known && !known.readOnly && trusted) {
      // An idle reader asks only for the likely name. Another engine that changes the codec uses
      // the other one, which the next listing or commit finds.
      if (toCommit || (await this.#folder.head(successorOf(known), options))) {
        found = await this.#stepOn(known, options);
      } else if (await this.#isStored(known, options)) found = known;
    } else if (!known && !toCommit) {
      found = await this.#followHint(options);
      this.#searchedAt = now;
    }
    if (!found) {
      found = await this.#list(options);
      this.#searchedAt = this.#listedAt = now;
    }
    return (this.#current = found);
  }

  async #stepOn(
    known: StoredMetadata,
    options?: RequestOptions,
  ): Promise<StoredMetadata | undefined> {
    const found = await this.#probeFrom(known.file, options);
    return found === known || (await this.#isStored(known, options)) ? found : undefined;
  }

  async #isStored({ file, etag }: StoredMetadata, options?: RequestOptions): Promise<boolean> {
    return (await this.#folder.head(file, options))?.etag === etag;
  }

  async #followHint(options?: RequestOptions): Promise<StoredMetadata | undefined> {
    const [hint, catalogFiles] = await Promise.all([
      readVersionHint(this.#folder, options),
      // A catalog that takes a table over starts at 00000 and leaves the hint behind.
      listMetadataFiles(this.#folder, "000", options),
    ]);
    if (hint === undefined || catalogFiles.length > 0) return undefined;
    return this.#probeFrom(versionPath(hint, false), options);
  }

  /** The newest version at or after `start`, or `undefined` if it takes a listing to tell. */
  async #probeFrom(start: string, options?: RequestOptions): Promise<StoredMetadata | undefined> {
    let file = start;
    for (let probes = 0; probes < MAX_PROBES; probes++) {
      const version = versionOfPath(file)! + 1;
      const [plain, gzipped] = await Promise.all(
        [false, true].map((gzip) => this.#folder.head(versionPath(version, gzip), options)),
      );
      const next = plain ?? gzipped;
      // The file is read after the probe: if it is still there, its successor was not cleaned up.
      if (!next) return this.#read(file, options);
      file = next.path;
    }
    return undefined;
  }

  async #list(options?: RequestOptions): Promise<StoredMetadata | undefined> {
    for (let vanished: string | undefined; ;) {
      const paths = await listMetadataFiles(this.#folder, "", options);
      const files = [newestVersionFile(paths), newestCatalogFiles(paths).at(0)].filter(
        (file) => file !== undefined,
      );
      const found = await Promise.all(files.map((file) => this.#read(file, options)));
      if (found.every((each) => each !== undefined)) {
        const head = found.sort((a, b) => updatedAt(b) - updatedAt(a)).at(0);
        if (head && versionOfPath(head.file) === undefined) return this.#asCopy(head, paths);
        if (head) await this.#refuseStray(head, paths, options);
        return head;
      }
      // Clean-up deleted a listed file. If the next listing names the same file, there is nothing
      // to read.
      if (vanished === files.join()) return undefined;
      vanished = files.join();
    }
  }

  /** A catalog's table opens by its folder only as a copy, for which there is no catalog to ask. */
  #asCopy(head: StoredMetadata, paths: string[]): StoredMetadata {
    const copy = new TablePaths(this.#folder, head.metadata.location);
    if (!copy.moved || newestCatalogFiles(paths).length > 1)
      throw catalogsTable(this.#folder, head);
    return { ...head, readOnly: copy.movedError("READ_ONLY").message };
  }

  /** A file that is numbered beyond a gap is the head only if something shows that it was committed. */
  async #refuseStray(
    head: LoadedMetadata,
    paths: string[],
    options?: RequestOptions,
  ): Promise<void> {
    const version = versionOfPath(head.file)!;
    const before = newestVersionFile(paths.filter((path) => versionOfPath(path) !== version));
    if (before === undefined || versionOfPath(before) === version - 1) return;
    if ((await readVersionHint(this.#folder, options)) === version) return;
    const logged = head.metadata["metadata-log"].at(-1)?.["metadata-file"] ?? "";
    if (versionOfPath(logged.slice(logged.lastIndexOf("metadata/"))) === version - 1) {
      const { metadata } = (await this.#read(before, options)) ?? head;
      if (metadata["table-uuid"] === head.metadata["table-uuid"]) return;
    }
    throw new VarveError(
      "CORRUPT_LOG",
      `${this.#folder.urlOf(head.file)} does not follow ${before}, the version before it. If it is a stray file, move it away. If it is the table's current metadata, write ${version} to ${VERSION_HINT}.`,
      { details: { path: head.file } },
    );
  }

  async #read(file: string, options?: RequestOptions): Promise<StoredMetadata | undefined> {
    const known = this.#current;
    if (known?.file === file && (await this.#isStored(known, options))) {
      return known;
    }
    const stored = await this.#folder.get(file, options);
    return stored && this.#decode(file, stored);
  }

  #decode(file: string, { bytes, meta }: StoredObject): StoredMetadata {
    const metadata = decodeMetadata(bytes, this.#folder.urlOf(file));
    return { metadata, file, etag: meta.etag };
  }

  /** The put of version 1 also succeeds in an existing table whose own version 1 was cleaned up. */
  async #confirmCreated(metadata: TableMetadata, file: string): Promise<boolean> {
    if (newestVersionFile(await listMetadataFiles(this.#folder, "v")) === file) return true;
    if ((await this.#list())?.metadata["table-uuid"] === metadata["table-uuid"]) return true;
    await this.#folder.delete([file]);
    return false;
  }

  /**
   * Resolves to false if `file` may lie in a gap, in which case only the head can tell if it
   * landed.
   */
  async #confirmNoGap(base: StoredMetadata, file: string): Promise<boolean> {
    if (await this.#isStored(base)) return true;
    this.#searchedAt = this.#listedAt = -Infinity;
    // Our file is of no use below a newer version, and must not become another table's head.
    const others = (await listMetadataFiles(this.#folder, "v")).filter((path) => path !== file);
    const newest = newestVersionFile(others);
    const isOvertaken = newest !== undefined && versionOfPath(newest)! > versionOfPath(file)!;
    const other = newest && !isOvertaken ? await this.#read(newest) : undefined;
    const isForeign = other && other.metadata["table-uuid"] !== base.metadata["table-uuid"];
    // The listing throws if the newer version is a stray file.
    if (isOvertaken) await this.#list();
    if (isOvertaken || isForeign) await this.#folder.delete([file]);
    return false;
  }
}

/** A read-only catalog that always gives the one metadata file that the user named. */
export function fixedFileCatalog(folder: Folder, file: string): TableCatalog {
  const readOnly = `A table that is opened at one metadata file (${file}) is read-only. Open its folder or its catalog to write.`;
  let loaded: LoadedMetadata | undefined;
  return {
    async load(options) {
      const stored = loaded ? undefined : await folder.get(file, options);
      if (stored) {
        loaded = { metadata: decodeMetadata(stored.bytes, folder.urlOf(file)), file, readOnly };
      }
      return loaded;
    },
    commit: async () => ({ kind: "refused", error: new VarveError("READ_ONLY", readOnly) }),
  };
}

/** A catalog's writers store a metadata file before they commit it, so the newest may have lost. */
function catalogsTable(folder: Folder, { file }: LoadedMetadata): VarveError {
  return new VarveError(
    "INVALID_ARGUMENT",
    `The table at ${folder.url} belongs to a catalog, which alone knows its current metadata file. Open it through the catalog (--catalog). Or, to read it, give the metadata file that the catalog names in place of the folder. The newest is ${folder.urlOf(file)}, but it may never have been committed.`,
    { details: { belongsToCatalog: true, path: file } },
  );
}

/** The base decides the name, so that all who race for a version race for one object. */
function successorOf(base: LoadedMetadata): string {
  return versionPath(versionOfPath(base.file)! + 1, isGzipped(base.metadata));
}

function updatedAt(loaded: LoadedMetadata): number {
  return loaded.metadata["last-updated-ms"];
}
