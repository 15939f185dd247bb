import { unescape } from "node:querystring";
import { VarveError } from "#errors";
import { fromOneLakeUrl } from "./azure/onelake.js";
import { type Backend, storeBackend } from "./backend.js";
import { checkStorageOptions } from "./cloud/check-options.js";
import type { Folder } from "./folder.js";
import { locationOfPath } from "./local/file-locations.js";
import { localBackend } from "./local/local-backend.js";
import { formatLocation, isUrl, type Location, parseLocation } from "./location.js";
import { MemoryStore } from "./memory-store.js";
import { MountedFolder } from "./mounted-folder.js";
import type { ObjectStore } from "./object-store.js";
import type { StorageOptions } from "./options.js";

const sharedMemory = new MemoryStore();

/** The folder at a path or URL. Nothing is read or created until the folder is used. */
export async function openFolder(
  url: string,
  storage: StorageOptions | ObjectStore = {},
): Promise<Folder> {
  const location = parseTableUrl(url);
  const backend = isStore(storage) ? storeBackend(storage) : await backendFor(location, storage);
  const mount = backend.mount(location);
  if (mount) return new MountedFolder(backend, location, mount);
  const reach = isStore(storage) ? `the given store, ${storage.url}` : "this machine's disk";
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${formatLocation(location)} is not on ${reach}. Give a path or URL that is.`,
  );
}

function isStore(storage: StorageOptions | ObjectStore): storage is ObjectStore {
  return typeof (storage as Partial<ObjectStore> | null)?.putIfAbsent === "function";
}

function parseTableUrl(url: string): Location {
  if (typeof url !== "string" || url === "" || url.includes("\0")) {
    throw new VarveError("INVALID_ARGUMENT", "Give the table's path or URL, as text.");
  }
  if (!isUrl(url) && !url.startsWith("memory:")) return locationOfPath(url);
  // A file URL is percent-encoded by its standard. Bucket URLs are literal, as in their own tools.
  if (/^file:/i.test(url)) return parseLocation(unescape(url));
  if (/^[^/]*\/\/[^/]*:[^/]*@|\?.*=/s.test(url)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "The table's URL holds a password or a query string. Give credentials in the storage options or the environment instead.",
    );
  }
  return parseLocation(fromOneLakeUrl(url));
}

async function backendFor(location: Location, options: StorageOptions): Promise<Backend> {
  checkStorageOptions(options);
  switch (location.service) {
    case "file":
      return localBackend(location.bucket);
    case "memory":
      return storeBackend(sharedMemory);
    case "az":
    case "s3":
    case "gs":
    case "oss":
      return (await import("./cloud/cloud-backend.js")).cloudBackend(location, options);
    case "hdfs": {
      const { HdfsStore } = await import("./hdfs/hdfs-store.js");
      return storeBackend(new HdfsStore(location, options.hdfs ?? {}));
    }
    default:
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `There is no store for ${location.service}: URLs. Use a path, or a file:, az:, abfss:, s3:, gs:, oss:, hdfs: or memory: URL, or pass an ObjectStore of your own.`,
      );
  }
}
