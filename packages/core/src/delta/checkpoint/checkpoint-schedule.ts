import type { Folder } from "#storage";
import type { DeltaState } from "../delta-state.js";
import { listLog } from "../log/listing.js";

/**
 * Says when one of our commits should be followed by a checkpoint: at each multiple of the interval,
 * or later if that one was missed.
 */
export class CheckpointSchedule {
  readonly #folder: Folder;
  #tableId: string | undefined;
  #newestKnown = -1;
  #firstCommit = 0;
  #lastDue = -1;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  async isDue(state: DeltaState): Promise<boolean> {
    const { version, tableId } = state;
    if (tableId !== this.#tableId) {
      this.#tableId = tableId;
      this.#firstCommit = version;
      this.#newestKnown = this.#lastDue = -1;
    }
    const interval = state.config.settings.checkpointInterval;
    const boundary = version - (version % interval);
    if (boundary === 0 || Math.max(this.#newestKnown, state.replay.checkpointVersion) >= boundary) {
      return false;
    }
    if (version > boundary) {
      // A winner that has just committed the boundary is probably still writing its checkpoint.
      const leftToWinner = boundary > this.#firstCommit && this.#lastDue < boundary;
      if (leftToWinner && version - boundary < interval / 2) return false;
      const newest = (await listLog(this.#folder, boundary)).checkpoints.at(-1);
      this.#newestKnown = newest?.version ?? this.#newestKnown;
      if (newest) return false;
    }
    this.#lastDue = version;
    return true;
  }

  written({ version, tableId }: DeltaState): void {
    if (tableId === this.#tableId) this.#newestKnown = Math.max(this.#newestKnown, version);
  }
}
