/**
 * Tells a table of the consumers whose positions lie elsewhere, so that its vacuum heeds them without
 * having to reach that place.
 *
 * After a save, the consumer copies its position to `_varve/consumer-pins/NAME/PLACE-EPOCH.json`,
 * where PLACE is a digest of the positions' URL. The copy can only lag, which keeps more. Each owner
 * of the name writes an object of its own, so a fenced process cannot move its successor's pin.
 */
import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { Folder } from "#storage";
import type { TableContext } from "../../engine/run-transaction.js";
import { OWN_FOLDER } from "../../format/table-maintenance.js";
import { collect } from "../../runtime/concurrency.js";
import { nextVersion } from "../position.js";
import { decodeState, encodeState, folderNameOf } from "./position-store.js";
import type { PinCopy, PositionStore, SavedState } from "./position-store.js";

const PINS_FOLDER = `${OWN_FOLDER}consumer-pins`;
const PIN_PATH = /^([^/]+)\/([\da-f]{16})-(\d+)\.json$/;

const placeOf = ({ url }: Folder) => createHash("sha256").update(url).digest("hex").slice(0, 16);

async function listPins(folder: Folder, name?: string, signal?: AbortSignal) {
  const prefix = name === undefined ? "" : `${folderNameOf(name)}/`;
  const objects = await collect(folder.list(prefix, { signal }));
  return objects.flatMap(({ path }) => {
    const [, escaped, place, epoch] = PIN_PATH.exec(path) ?? [];
    return escaped
      ? [{ path, name: decodeURIComponent(escaped), place, epoch: Number(epoch) }]
      : [];
  });
}

/** The recorded consumers, less those of `except`, whose own positions the caller reads. */
export async function outsideConsumers(
  table: Folder,
  except?: Folder,
  signal?: AbortSignal,
): Promise<{ name: string; saved: SavedState }[]> {
  const folder = table.child(PINS_FOLDER);
  const pins = await listPins(folder, undefined, signal);
  const found = [];
  for (const { path, name, place } of pins) {
    if (except && place === placeOf(except)) continue;
    const stored = await folder.get(path, { signal });
    // A new owner has replaced it since the listing.
    if (!stored) return outsideConsumers(table, except, signal);
    const saved = decodeState(stored.bytes, folder.urlOf(path));
    if (saved) found.push({ name, saved });
  }
  return found;
}

/** Releases what the table keeps for such a consumer. Resolves to whether there is one. */
export async function dropOutsidePins(table: Folder, name: string, dryRun = false) {
  const folder = table.child(PINS_FOLDER);
  const paths = (await listPins(folder, name)).map(({ path }) => path);
  if (paths.length > 0 && !dryRun) await folder.delete(paths);
  return paths.length > 0;
}

/** With `isOptional`, the consumer goes on where the table takes no write. */
export function pinCopier(
  context: TableContext,
  store: PositionStore,
  isOptional: boolean,
): PinCopy {
  const folder = context.format.folder.child(PINS_FOLDER);
  const [{ name }, place] = [store, placeOf(store.folder)];
  let copied: string | undefined;
  let isRefused = false;

  async function copy(state: SavedState | undefined, epoch: number): Promise<void> {
    // Progress inside a version frees no file, so it costs no write.
    const version = state && `${state.position.version} ${nextVersion(state.position)}`;
    if (state && version === copied && state.expiresAfterMs === undefined) return;
    context.assertWritable();
    if (state) await folder.put(`${folderNameOf(name)}/${place}-${epoch}.json`, encodeState(state));
    if (!state || copied === undefined) {
      const pins = (await listPins(folder, name)).filter((pin) => pin.place === place);
      const stale = pins.filter((pin) => pin.epoch < epoch || (!state && pin.epoch === epoch));
      if (stale.length > 0) await folder.delete(stale.map(({ path }) => path));
    }
    copied = version;
  }

  return async (state, epoch) => {
    if (isRefused) return;
    try {
      await copy(state, epoch);
    } catch (cause) {
      if (!isVarveError(cause, "READ_ONLY", "STORAGE_DENIED")) throw cause;
      isRefused = isOptional;
      if (!isOptional) throw unrecorded(name, cause);
    }
  };
}

function unrecorded(name: string, cause: VarveError): VarveError {
  return new VarveError(
    cause.code,
    `Consumer "${name}" cannot be recorded in the table, so vacuum could delete changes that it has not read. Let it write to ${PINS_FOLDER}/, or accept that with allowUnprotected (--allow-unprotected) and give vacuum the same positions. ${cause.message}`,
    { cause, details: { name } },
  );
}
