import fs from "node:fs";
import type { Backend } from "../backend.js";
import type { Location } from "../location.js";
import { locationOfPath, pathOfLocation } from "./file-locations.js";
import { LocalStore } from "./local-store.js";

/**
 * Each folder gets a store rooted at it, which is what keeps a delete inside the table. `host` is
 * the server of the table's Windows share, if it is on one.
 */
export function localBackend(host: string): Backend {
  // Windows signs in to any server that a path names, so a table's log must not choose one.
  const localPath = (location: Location) =>
    location.bucket === "" || location.bucket === host ? pathOfLocation(location) : undefined;
  const realFolders = new Map<string, Location>();
  return {
    mount(folder) {
      const path = localPath(folder);
      return path === undefined ? undefined : { store: new LocalStore(path), path: "" };
    },
    localPath,
    realFolder(folder) {
      const path = localPath(folder);
      if (path === undefined) return folder;
      if (!realFolders.has(path) && fs.existsSync(path)) {
        realFolders.set(path, locationOfPath(fs.realpathSync.native(path)));
      }
      return realFolders.get(path) ?? folder;
    },
  };
}
