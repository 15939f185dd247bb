import { type Location, parseLocation, pathWithin } from "./location.js";
import type { ObjectStore } from "./object-store.js";

/** A store, and the path of a folder within it. */
export interface Mount {
  readonly store: ObjectStore;
  readonly path: string;
}

/** What a folder can reach: one bucket, the local disk, or a store that the user gave. */
export interface Backend {
  /** The Azure storage account, which an `az:` URL does not name. */
  readonly account?: string;
  /** Finds the store and path of a folder. Returns undefined if this backend cannot reach it. */
  mount(folder: Location): Mount | undefined;
  localPath?(location: Location): string | undefined;
  /** Returns the folder's location with symbolic links resolved. */
  realFolder?(folder: Location): Location;
}

export function storeBackend(store: ObjectStore, root = parseLocation(store.url)): Backend {
  return {
    account: root.account,
    mount(folder) {
      const path = pathWithin(root, folder);
      return path === undefined ? undefined : { store, path };
    },
  };
}
