import type { Folder } from "#storage";
import { checkFloor } from "../../engine/version-floor.js";
import type { Pin } from "../../format/table-maintenance.js";
import { snapshotIdOf, type ChangePosition } from "../position.js";
import type { Claim } from "./position-store.js";
import type { SavedState } from "./saved-state.js";

/** What vacuum must keep for a consumer: the last version it read whole, and all that follows. */
export function pinOf(name: string, position: ChangePosition): Pin {
  const pin = { kind: "consumer", name, onwards: true } as const;
  if (position.offset !== undefined && !position.inSnapshot) {
    return { ...pin, version: position.version - 1 };
  }
  const snapshotId = snapshotIdOf(position);
  return { ...pin, version: position.version, ...(snapshotId !== undefined && { snapshotId }) };
}

/**
 * Saves a position that no earlier save protects. If a running vacuum may have missed it, this puts
 * `previous` back and throws COMMIT_CONFLICT.
 */
export async function saveNewPin(
  table: Folder,
  claim: Claim,
  state: SavedState,
  previous: SavedState | undefined,
): Promise<void> {
  await claim.save(state);
  try {
    await checkFloor(table, pinOf(claim.store.name, state.position));
  } catch (error) {
    await claim.save(previous);
    throw error;
  }
}
