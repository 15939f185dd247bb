/**
 * A table in a catalog that stores only a pointer to the current metadata file, as Glue, Hive and
 * SQL catalogs do.
 *
 * A commit writes a metadata file under a new name, and asks the catalog to swap the pointer if it
 * still names the commit's base. A swap that is reported as lost may have won in an earlier request,
 * so its file is deleted only once the metadata log shows that another file follows the base.
 */
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../format/catalog-write.js";
import { deleteFiles, placeOf } from "../format/outside-files.js";
import type { TableDefinition } from "../format/table-state.js";
import type { CatalogOutcome, LoadedMetadata, MetadataCommit, TableCatalog } from "./catalog.js";
import { isAnotherTable } from "./catalog.js";
import { definitionOf } from "./definition/definition.js";
import { IcebergFormat } from "./iceberg-format.js";
import { applyUpdates, meetsRequirement, NO_METADATA } from "./metadata/apply-updates.js";
import { decodeMetadata, encodeMetadata } from "./metadata/metadata-json.js";
import { isGzipped, nextMetadata } from "./metadata/next-metadata.js";
import { DELETE_AFTER_COMMIT } from "./metadata/properties.js";
import { booleanProperty, type TableMetadata } from "./metadata/table-metadata.js";
import { TablePaths } from "./table-paths.js";
import { TableShape } from "./table-shape.js";
import { newFilePath } from "./write/file-folders.js";

const METADATA_FILE = /\.metadata\.json(\.gz)?$/;

export interface MetadataPointer {
  /** Resolves to the current metadata file's URL. Throws TABLE_NOT_FOUND if there is no table. */
  read(options?: RequestOptions): Promise<string>;
  swap(expected: string, next: string, definition: TableDefinition): Promise<CatalogWriteResult>;
  openFolder(location: string): Promise<Folder>;
}

/** `file` is what the pointer was just read to be. */
export async function openPointerTable(
  pointer: MetadataPointer,
  file: string,
  options?: RequestOptions,
): Promise<IcebergFormat> {
  const loaded = await readCurrent(pointer, file, options);
  const { location } = loaded.metadata;
  const paths = new TablePaths(await pointer.openFolder(location), location);
  return new IcebergFormat(paths.folder, new PointerTable(pointer, paths, loaded));
}

/** A table that no catalog points to yet. Its one commit writes its first metadata file. */
export function unlistedTable(folder: Folder): IcebergFormat {
  let loaded: LoadedMetadata | undefined;
  return new IcebergFormat(folder, {
    load: async () => loaded,
    async commit(_, { updates, timestamp }) {
      try {
        const metadata = applyUpdates(NO_METADATA, updates, timestamp);
        loaded = await writeMetadata(new TablePaths(folder, folder.url), metadata, 0);
        return { kind: "committed", loaded };
      } catch (error) {
        return { kind: "refused", error };
      }
    },
  });
}

class PointerTable implements TableCatalog {
  readonly needsExactBase = true;
  readonly #pointer: MetadataPointer;
  readonly #paths: TablePaths;
  /** The file of each commit that was sent before, so that a repeat proposes the same one. */
  readonly #sent = new WeakMap<MetadataCommit, LoadedMetadata>();
  #current: LoadedMetadata;

  constructor(pointer: MetadataPointer, paths: TablePaths, current: LoadedMetadata) {
    this.#pointer = pointer;
    this.#paths = paths;
    this.#current = current;
  }

  async load(options?: RequestOptions): Promise<LoadedMetadata> {
    const file = await this.#pointer.read(options);
    if (file === this.#current.file) return this.#current;
    const loaded = await readCurrent(this.#pointer, file, options, this.#paths);
    const { moved } = new TablePaths(this.#paths.folder, loaded.metadata.location);
    if (moved || isAnotherTable(this.#current.metadata, loaded.metadata)) {
      throw new VarveError(
        "TABLE_REPLACED",
        `The table was moved or created again, and now lies at ${loaded.metadata.location}. Open it again.`,
      );
    }
    return (this.#current = loaded);
  }

  async commit(base: LoadedMetadata, commit: MetadataCommit): Promise<CatalogOutcome> {
    if (!commit.requirements.every((each) => meetsRequirement(base.metadata, each))) {
      return { kind: "lost", certain: true };
    }
    const sentBefore = this.#sent.get(commit);
    let next: LoadedMetadata;
    try {
      next = sentBefore ?? (await this.#writeNext(base, commit));
    } catch (error) {
      return { kind: "refused", error };
    }
    this.#sent.set(commit, next);

    const definition = definitionOf(new TableShape(next.metadata));
    const result = await this.#pointer.swap(base.file, next.file, definition);
    if (result.kind === "refused") {
      if (!sentBefore) await this.#delete([next.file]);
      return result;
    }
    if (result.kind === "lost") {
      const winner = fileAfter(base, await this.load().catch(() => base));
      if (winner === undefined) return result;
      if (winner !== next.file) {
        await this.#delete([next.file]);
        return { kind: "lost", certain: true };
      }
    }
    if (this.#current === base) this.#current = next;
    await this.#delete(droppedFromLog(base.metadata, next.metadata));
    return { kind: "committed", loaded: next };
  }

  #writeNext(base: LoadedMetadata, commit: MetadataCommit) {
    const metadata = nextMetadata(base.metadata, base.file, commit);
    const baseNumber = Number(/\/(\d+)-[^/]*$/.exec(base.file)?.[1] ?? -1);
    return writeMetadata(this.#paths, metadata, baseNumber + 1);
  }

  /** Never fails, because a file that stays behind is an orphan, which vacuum removes. */
  async #delete(files: readonly string[]): Promise<void> {
    try {
      const paths = files.map((file) => this.#paths.resolve(file));
      const placed = (path: string) =>
        newFilePath(this.#paths, this.#current.metadata, "metadata", posix.basename(path));
      const isOwn = (path: string) =>
        METADATA_FILE.test(path) && (posix.dirname(path) === "metadata" || path === placed(path));
      await deleteFiles(this.#paths.folder, paths.filter(isOwn));
    } catch {
      // The outcome of the commit is what the caller needs to hear.
    }
  }
}

/** Reads `file`, or a later one if newer commits have deleted it since the pointer was read. */
async function readCurrent(
  pointer: MetadataPointer,
  file: string,
  options?: RequestOptions,
  paths?: TablePaths,
): Promise<LoadedMetadata> {
  const slash = file.lastIndexOf("/");
  const isInTable = paths && file.startsWith(`${paths.location}/`);
  const stored = isInTable
    ? await paths.folder.get(paths.resolve(file), options)
    : await (await pointer.openFolder(file.slice(0, slash))).get(file.slice(slash + 1), options);
  if (stored) return { file, metadata: decodeMetadata(stored.bytes, file) };
  const latest = await pointer.read(options);
  if (latest !== file) return readCurrent(pointer, latest, options, paths);
  throw new VarveError(
    "FILE_NOT_FOUND",
    `The catalog names ${file} as the table's metadata, and there is no such file. Restore it, or drop the table.`,
    { details: { path: file } },
  );
}

async function writeMetadata(
  paths: TablePaths,
  metadata: TableMetadata,
  number: number,
): Promise<LoadedMetadata> {
  const gzip = isGzipped(metadata);
  const name = `${String(number).padStart(5, "0")}-${randomUUID()}${gzip ? ".gz" : ""}`;
  const path = newFilePath(paths, metadata, "metadata", `${name}.metadata.json`);
  const [folder, fileName] = placeOf(paths.folder, path);
  const json = encodeMetadata(metadata);
  await folder.put(fileName, gzip ? gzipSync(json) : json);
  return { metadata, file: paths.record(path) };
}

function loggedFiles(metadata: TableMetadata): string[] {
  return metadata["metadata-log"].map((entry) => entry["metadata-file"]);
}

/** The metadata file that replaced `base`, if the log of `head` still shows it. */
function fileAfter(base: LoadedMetadata, head: LoadedMetadata): string | undefined {
  const files = [...loggedFiles(head.metadata), head.file];
  const index = files.indexOf(base.file);
  return index < 0 ? undefined : files[index + 1];
}

function droppedFromLog(before: TableMetadata, after: TableMetadata): string[] {
  if (!booleanProperty(after, DELETE_AFTER_COMMIT, false)) return [];
  const kept = new Set(loggedFiles(after));
  return loggedFiles(before).filter((file) => !kept.has(file));
}
