import type { ObjectStore, RequestOptions } from "./object-store.js";

/**
 * A store rooted at a table. Reads also take an absolute URL on the same bucket, container or disk.
 * Writes and deletes take only relative paths, and so never leave the folder.
 */
export interface Folder extends ObjectStore {
  /** The folder's URL, without a trailing slash or percent-encoding. */
  readonly url: string;
  /**
   * Returns the relative path of something inside this folder, or else its canonical URL. The
   * argument must not be percent-encoded.
   */
  locate(pathOrUrl: string): string;
  /** The absolute URL, not percent-encoded. */
  urlOf(path: string): string;
  /** The file's path on this machine, if the folder is on its disk. */
  localPath(path: string): string | undefined;
  listFolders(folder: string, options?: RequestOptions): AsyncIterable<string>;
  child(path: string): Folder;
  /** Another folder on the same store, by a URL that is not percent-encoded. */
  at(url: string): Folder;
}
