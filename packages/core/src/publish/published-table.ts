import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { LoadedMetadata } from "../iceberg/catalog.js";
import { PUBLISHED_VERSION } from "../iceberg/metadata/properties.js";
import { snapshotOfRef } from "../iceberg/metadata/snapshots.js";
import { MAIN_BRANCH, type Snapshot } from "../iceberg/metadata/table-metadata.js";
import { PathCatalog } from "../iceberg/path-catalog.js";
import { TableFiles } from "../iceberg/table-files.js";
import { TablePaths } from "../iceberg/table-paths.js";
import { PUBLISHED_FOLDER } from "./published-folder.js";

const FORMAT_VERSION = 1;
const FORMAT_VERSION_KEY = "varve.published.format-version";
const TABLE_ID_KEY = "varve.published.delta-table-id";

/** What the published Iceberg table shows at present. */
export interface Publication {
  readonly loaded: LoadedMetadata;
  readonly snapshot: Snapshot | undefined;
  readonly version: number;
  readonly tableId: string;
  /** Set in a copy of the table, where the recorded paths lead to the original. */
  readonly moved: boolean;
  readonly files: TableFiles;
}

/** The Iceberg table inside a Delta table's folder. */
export class PublishedTable {
  readonly folder: Folder;
  readonly catalog: PathCatalog;
  readonly #deltaFolder: Folder;
  #files: TableFiles | undefined;

  constructor(deltaFolder: Folder) {
    this.#deltaFolder = deltaFolder;
    this.folder = deltaFolder.child(PUBLISHED_FOLDER);
    this.catalog = new PathCatalog(this.folder);
  }

  async load(options?: RequestOptions): Promise<Publication | undefined> {
    const loaded = await this.catalog.load(options);
    if (!loaded) return undefined;
    const { metadata } = loaded;
    const stated = metadata.properties[FORMAT_VERSION_KEY] as string | undefined;
    if (Number(stated) !== FORMAT_VERSION) {
      const problem = stated
        ? `was published in format version ${stated}, by a newer Varve. Upgrade Varve`
        : "holds an Iceberg table that Varve did not publish. Move it away";
      throw new VarveError("UNSUPPORTED_FEATURE", `${this.folder.url} ${problem}.`);
    }
    const files = this.filesAt(metadata.location);
    return {
      loaded,
      snapshot: snapshotOfRef(metadata, MAIN_BRANCH),
      version: Number(metadata.properties[PUBLISHED_VERSION]),
      tableId: metadata.properties[TABLE_ID_KEY],
      moved: files.paths.moved,
      files,
    };
  }

  filesAt(location: string): TableFiles {
    if (this.#files?.paths.location === location) return this.#files;
    return (this.#files = new TableFiles(new TablePaths(this.folder, location)));
  }

  /** A URL, or a path in the published table's own folder, spelled as the Delta table spells it. */
  deltaPath(path: string): string {
    return this.#deltaFolder.locate(this.folder.urlOf(path));
  }

  /** The URL to record for a Delta path, on the scheme under which the table was first published. */
  record(location: string, deltaPath: string): string {
    const url = this.#deltaFolder.urlOf(deltaPath);
    if (url === deltaPath) return url;
    return location.slice(0, 1 - PUBLISHED_FOLDER.length) + deltaPath;
  }
}

export function publicationProperties(tableId: string, version: number): Record<string, string> {
  return {
    [FORMAT_VERSION_KEY]: String(FORMAT_VERSION),
    [TABLE_ID_KEY]: tableId,
    [PUBLISHED_VERSION]: String(version),
  };
}

export function deltaVersionOf(snapshot: Snapshot): number {
  return Number(snapshot.summary?.[PUBLISHED_VERSION]);
}
