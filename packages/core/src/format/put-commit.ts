import { isVarveError } from "#errors";
import type { Folder, ObjectMeta } from "#storage";

/** What lies at a commit file's path: the bytes that we sent, another writer's, or nothing. */
export type FoundFile =
  | { readonly kind: "ours"; readonly file: ObjectMeta }
  | { readonly kind: "theirs"; readonly file: ObjectMeta }
  | { readonly kind: "missing" };

/**
 * Creates the file that commits a version, unless it exists. An existing file is compared with
 * `bytes`, because it can come from an earlier request whose reply was lost.
 *
 * @throws if the file may or may not have been stored.
 */
export async function putCommitFile(
  folder: Folder,
  path: string,
  bytes: Uint8Array,
): Promise<FoundFile | { readonly kind: "refused"; readonly error: unknown }> {
  try {
    const put = await folder.putIfAbsent(path, bytes);
    if (put.created) {
      const file = { path, size: bytes.length, lastModified: Date.now(), etag: put.etag };
      return { kind: "ours", file };
    }
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // A store that retries by itself can be denied after its first request went through.
    const found = await compareCommitFile(folder, path, bytes).catch((cause: unknown) => {
      if (!isVarveError(cause, "STORAGE_DENIED")) throw cause;
    });
    return found?.kind === "ours" ? found : { kind: "refused", error };
  }
  return compareCommitFile(folder, path, bytes);
}

export async function compareCommitFile(
  folder: Folder,
  path: string,
  bytes: Uint8Array,
): Promise<FoundFile> {
  const stored = await folder.get(path);
  if (!stored) return { kind: "missing" };
  return { kind: Buffer.compare(stored.bytes, bytes) === 0 ? "ours" : "theirs", file: stored.meta };
}

/** These are the errors with which a store says that it has stored nothing. */
function isRefusal(error: unknown): boolean {
  if (!isVarveError(error)) return false;
  return (
    ["STORAGE_DENIED", "STORAGE_UNSAFE"].includes(error.code) || error.details.stored === false
  );
}
