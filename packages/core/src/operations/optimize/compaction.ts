/**
 * The commit that swaps the files of some bins for their rewrites.
 *
 * Other writers may delete or update rows in the old files while they are rewritten. An update is a
 * delete, plus a new file that is not ours to touch. So it is enough to find each deleted row in the
 * new files, and to commit them with a deletion vector or position deletes of their own. If a winner
 * removed an old file, all of that file's rows count as deleted: those that still exist are in the
 * winner's files. The commit changes no row, so the change feed shows each delete once, in the
 * winner's commit.
 *
 * Iceberg's equality deletes need no carrying. The new files keep the sequence number of the version
 * that was read, so later equality deletes apply to them.
 *
 * A bin is left out of the commit, to be planned again, if its deletes cannot be carried.
 */
import { isRedefined, type LostRace, type Rebased } from "../../engine/conflicts.js";
import { NO_POSITIONS } from "../../engine/deleted-rows.js";
import type { Operation } from "../../engine/run-transaction.js";
import type { Transaction } from "../../engine/transaction.js";
import type { ChangeSet } from "../../format/change-set.js";
import type { DataFile, RowPositions, WrittenFile } from "../../format/data-file.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { sumOf } from "../../runtime/sum-of.js";
import { sizeOf, type Bin } from "./plan-bins.js";
import type { RowMoves } from "./row-moves.js";

const CONCURRENT_FILES = 8;

/** A bin and its new files, with what other writers have deleted from it since it was read. */
export class RewrittenBin {
  /** By path: each input as the table has it, if it does, and the destinations of its deleted rows. */
  readonly #changed = new Map<string, { file: DataFile | undefined; deleted: number[] }>();

  /** `moves` is absent where deletes cannot be carried. */
  constructor(
    readonly inputs: Bin,
    readonly outputs: readonly WrittenFile[],
    readonly moves: RowMoves | undefined,
    readonly rowGroupsCopied: number,
  ) {}

  /** The inputs that are still in the table, with the deletes that they have there. */
  get removed(): DataFile[] {
    return this.inputs.flatMap((file) => (this.#changed.get(file.path) ?? { file }).file ?? []);
  }

  /** The outputs that still have a live row, each with the positions of its deleted rows. */
  get added(): { file: WrittenFile; deleted: RowPositions }[] {
    const all = Float64Array.from([...this.#changed.values()].flatMap(({ deleted }) => deleted));
    all.sort();
    let [firstRow, next] = [0, 0];
    return this.outputs.flatMap((file) => {
      const from = next;
      while (next < all.length && all[next] < firstRow + file.rowCount) next++;
      const deleted = Uint32Array.from(all.subarray(from, next), (row) => row - firstRow);
      firstRow += file.rowCount;
      return deleted.length < file.rowCount ? [{ file, deleted }] : [];
    });
  }

  /** Catches up with the deletes of the `touched` inputs. Gives false if the bin has to be left out. */
  async carryDeletes(
    touched: Bin,
    live: ReadonlyMap<string, DataFile>,
    { head, signal }: LostRace,
  ): Promise<boolean> {
    const { moves } = this;
    if (!moves) return false;
    // Then most of the new files would be dead weight, as when another optimize took the same files.
    if (sizeOf(this.inputs.filter(({ path }) => !live.has(path))) > sizeOf(this.inputs) / 2) {
      return false;
    }
    await mapConcurrently(touched, CONCURRENT_FILES, async (input) => {
      const file = live.get(input.path);
      const positions =
        file && ((await head.readDeletes(file, { signal })).positions ?? NO_POSITIONS);
      this.#changed.set(input.path, { file, deleted: await moves.destinations(input, positions) });
    });
    return true;
  }
}

export class Compaction implements Operation {
  readonly name = "OPTIMIZE";

  constructor(
    /** The bins that the commit holds. A lost race may shorten the list. */
    public bins: readonly RewrittenBin[],
    readonly parameters: Operation["parameters"],
  ) {}

  async run(transaction: Transaction): Promise<void> {
    transaction.dataChange = false;
    for (const { inputs, outputs } of this.bins) {
      for (const file of inputs) transaction.remove(file);
      transaction.add(outputs);
    }
  }

  metrics(): Record<string, number> {
    const removed = this.bins.flatMap((bin) => bin.removed);
    const added = this.bins.flatMap((bin) => bin.added);
    return {
      numRemovedFiles: removed.length,
      numRemovedBytes: sizeOf(removed),
      numAddedFiles: added.length,
      numAddedBytes: sumOf(added, ({ file }) => file.size),
    };
  }

  async rebase(changes: ChangeSet, race: LostRace): Promise<Rebased> {
    const { head, winners, signal } = race;
    if (isRedefined(race, { ignoreHighWaterMarks: true })) {
      return { conflict: "the table's definition changed" };
    }
    // A restore adds an old file again, perhaps with rows that the rewrite skipped as deleted.
    const restored = new Set(winners.flatMap(({ added }) => added.map(({ path }) => path)));
    const touched = new Set([...winners.flatMap((winner) => winner.touched), ...restored]);
    const touchedIn = (bin: RewrittenBin) => bin.inputs.filter(({ path }) => touched.has(path));
    if (this.bins.every((bin) => touchedIn(bin).length === 0)) return { changes };

    const { files } = await head.planFiles(undefined, { signal });
    const live = new Map(files.map((file) => [file.path, file]));
    const stays = await mapConcurrently(this.bins, CONCURRENT_FILES, async (bin) => {
      const inputs = touchedIn(bin);
      if (inputs.some(({ path }) => restored.has(path))) return false;
      return inputs.length === 0 || bin.carryDeletes(inputs, live, race);
    });
    this.bins = this.bins.filter((_, index) => stays[index]);
    if (this.bins.length === 0) return { conflict: "it changed the files that were rewritten" };
    return { changes: this.#withCarriedDeletes(changes) };
  }

  #withCarriedDeletes(changes: ChangeSet): ChangeSet {
    const layout = changes.writtenFor.writeLayout();
    const added = this.bins.flatMap((bin) => bin.added);
    return {
      ...changes,
      operation: { ...changes.operation, metrics: this.metrics() },
      removed: this.bins.flatMap((bin) => bin.removed),
      added: added.map(({ file }) => file),
      positionDeletes: added
        .filter(({ deleted }) => deleted.length > 0)
        .map(({ file, deleted }) => ({ file: layout.asDataFile(file), positions: deleted })),
    };
  }
}
