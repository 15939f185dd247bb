/**
 * Publishing is a race that anyone may win. Each try reads the Iceberg side, then the Delta head, and
 * commits on top of what it read, so the side never moves backwards. A pin, written before the head
 * is read, keeps vacuum from the files of that head until the side holds them itself.
 */
import { isVarveError, messageOf, throwIfAborted, VarveError } from "#errors";
import type { DeltaFormat } from "../delta/delta-format.js";
import { Mutex } from "../runtime/mutex.js";
import { withPin } from "../engine/version-floor.js";
import type { TableState } from "../format/table-state.js";
import type { Snapshot } from "../iceberg/metadata/table-metadata.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { backOff } from "../runtime/sleep.js";
import { IcebergSide, type Publication } from "./iceberg-side.js";
import { nextSnapshot, type NextSnapshot, type PublishMetrics } from "./next-snapshot.js";

const MAX_ATTEMPTS = 20;
const BACK_OFF = { firstMs: 10, maxMs: 1000 };
const NO_METRICS: PublishMetrics = { filesAdded: 0, filesRemoved: 0, deleteFilesAdded: 0 };

export interface PublishOptions extends LongCallOptions {
  /** Checks and counts, but writes nothing. */
  dryRun?: boolean;
}

export interface PublishResult {
  /** The Delta version that the Iceberg table shows. */
  version: number;
  /** Absent after a dry run that had something to publish. */
  snapshotId?: bigint;
  /** False after a dry run, or if the Iceberg table was up to date. */
  published: boolean;
  /** The URL of the Iceberg table. */
  location: string;
  /** For engines that register a table by its metadata file. Absent like `snapshotId`. */
  metadataFile?: string;
  metrics: PublishMetrics;
}

const publishers = new WeakMap<DeltaFormat, Publisher>();

/** One for each open table, so that manifests are read once and its calls never race each other. */
export function publisherOf(delta: DeltaFormat): Publisher {
  if (!publishers.has(delta)) publishers.set(delta, new Publisher(delta));
  return publishers.get(delta)!;
}

class Publisher {
  readonly #delta: DeltaFormat;
  readonly #side: IcebergSide;
  readonly #mutex = new Mutex();

  constructor(delta: DeltaFormat) {
    this.#delta = delta;
    this.#side = new IcebergSide(delta.folder);
  }

  publish(wanted: TableState, options: PublishOptions): Promise<PublishResult> {
    checkOptions("publish", options, ["dryRun", "signal", "onProgress"]);
    checkChoice("dryRun", options.dryRun, [true, false]);
    const { signal } = options;
    return this.#mutex.runExclusive(signal, async () => {
      const current = await this.#side.load({ signal });
      if (await this.#shows(current, wanted, signal)) return this.#result(current!);
      if (options.dryRun) {
        const { metrics } = await this.#next(wanted, current, options);
        return {
          version: wanted.version,
          published: false,
          location: this.#side.folder.url,
          metrics,
        };
      }
      const pin = { name: "publish", version: wanted.version, onwards: true };
      return withPin({ folder: this.#delta.folder }, pin, (assertHeld) =>
        this.#race(wanted, current, assertHeld, options),
      );
    });
  }

  async #race(
    wanted: TableState,
    current: Publication | undefined,
    assertHeld: () => void,
    options: PublishOptions,
  ): Promise<PublishResult> {
    const { signal } = options;
    let cause: unknown;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      throwIfAborted(signal);
      const head = await this.#delta.latest({ signal });
      let next: NextSnapshot | undefined;
      let snapshot: Snapshot | undefined;
      try {
        next = await this.#next(head, current, options);
        const written = await next.write();
        snapshot = written.snapshot;
        assertHeld();
        const outcome = await this.#side.catalog.commit(current?.loaded, written.commit);
        if (outcome.kind === "unknown") cause = outcome.cause;
        if (outcome.kind === "committed") {
          const made = { loaded: outcome.loaded, version: head.version, snapshot };
          return this.#result(made, next.metrics);
        }
      } catch (error) {
        await next?.discard();
        // Vacuum may have expired the snapshot that this try built on, once a winner replaced it.
        const wasOvertaken =
          isVarveError(error, "FILE_NOT_FOUND") && (await this.#hasMovedOn(current));
        if (!wasOvertaken) throw error;
      }
      await backOff(attempt, BACK_OFF, signal);
      current = await this.#side.load({ signal });
      // A commit that seems lost can be our own, so its files go only once a winner's is seen in its place.
      const winner = current?.loaded.metadata.snapshots.find(
        (each) => each["sequence-number"] === snapshot?.["sequence-number"],
      );
      const isOurs = winner !== undefined && winner["snapshot-id"] === snapshot?.["snapshot-id"];
      if (winner && !isOurs) await next?.discard();
      if (await this.#shows(current, wanted, signal))
        return this.#result(current!, isOurs ? next?.metrics : undefined);
    }
    throw new VarveError(
      "COMMIT_CONFLICT",
      `The table could not be published in ${MAX_ATTEMPTS} tries${cause ? ` (${messageOf(cause)})` : ""}. Publishing again is safe.`,
      { cause },
    );
  }

  #next(state: TableState, current: Publication | undefined, options: PublishOptions) {
    return nextSnapshot({ folder: this.#delta.folder, side: this.#side }, state, current, options);
  }

  /** A side that is ahead of the log itself, as after a return to a backup, shows nothing of use. */
  async #shows(
    current: Publication | undefined,
    wanted: TableState,
    signal?: AbortSignal,
  ): Promise<boolean> {
    if (!current || current.moved) return false;
    if (current.tableId === wanted.tableId && current.version <= wanted.version) {
      return current.version === wanted.version;
    }
    const head = await this.#delta.latest({ signal });
    return current.tableId === head.tableId && current.version <= head.version;
  }

  async #hasMovedOn(from: Publication | undefined): Promise<boolean> {
    return (await this.#side.load())?.loaded.file !== from?.loaded.file;
  }

  #result(
    { loaded, version, snapshot }: Pick<Publication, "loaded" | "version" | "snapshot">,
    metrics?: PublishMetrics,
  ): PublishResult {
    const { folder } = this.#side;
    return {
      version,
      snapshotId: snapshot?.["snapshot-id"],
      published: metrics !== undefined,
      location: folder.url,
      metadataFile: folder.urlOf(loaded.file),
      metrics: metrics ?? { ...NO_METRICS },
    };
  }
}
