import { type Folder, type ObjectStore, openFolder, type StorageOptions } from "#storage";

/**
 * Opens a location that a catalog recorded. Such a location is literal text, whereas `openFolder`
 * decodes a file URL, as users type those percent-encoded.
 */
export function openRecordedFolder(
  location: string,
  storage?: StorageOptions | ObjectStore,
): Promise<Folder> {
  const url = /^file:/i.test(location) ? location.replaceAll("%", "%25") : location;
  return openFolder(url, storage);
}
