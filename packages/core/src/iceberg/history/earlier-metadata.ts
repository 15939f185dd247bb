import { isVarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { decodeMetadata } from "../metadata/metadata-json.js";
import type { EarlierMetadata } from "../metadata/v1-versions.js";
import type { TableFiles } from "../table-files.js";

/** Reads a table's past. No read needs that past, so a file of it that is lost fails nothing. */
export function earlierMetadata(files: TableFiles, options?: RequestOptions): EarlierMetadata {
  const { paths } = files;
  async function read(recordedPath: string) {
    const path = paths.resolve(recordedPath);
    const stored = await paths.folder.get(path, options);
    return stored && decodeMetadata(stored.bytes, paths.folder.urlOf(path));
  }
  return {
    read: (recordedPath) => read(recordedPath).catch(unlessLost),
    hadParent: async (snapshot) =>
      typeof (await files.parentIdOf(snapshot).catch(unlessLost)) === "bigint",
  };
}

function unlessLost(error: unknown): undefined {
  if (!isVarveError(error) || error.retryable || error.code === "ABORTED") throw error;
  return undefined;
}
