/**
 * Any number of processes may publish at once. Each attempt reads the published Iceberg table, then
 * the Delta head, and commits on top of what it read, so the Iceberg table never moves backwards. A
 * pin, written before the head is read, keeps vacuum from deleting that head's files meanwhile.
 */
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { DeltaFormat } from "../delta/delta-format.js";
import { Mutex } from "../runtime/mutex.js";
import { withPin } from "../engine/version-floor.js";
import { settleCommit } from "../format/commit-outcome.js";
import type { TableState } from "../format/table-state.js";
import type { MetadataCommit } from "../iceberg/catalog.js";
import { findCommitProof } from "../iceberg/history/commit-proof.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { backOff } from "../runtime/sleep.js";
import { PublishedTable, type Publication } from "./published-table.js";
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
  readonly #iceberg: PublishedTable;
  readonly #mutex = new Mutex();

  constructor(delta: DeltaFormat) {
    this.#delta = delta;
    this.#iceberg = new PublishedTable(delta.folder);
  }

  publish(wanted: TableState, options: PublishOptions): Promise<PublishResult> {
    checkOptions("publish", options, ["dryRun", "signal", "onProgress"]);
    checkChoice("dryRun", options.dryRun, [true, false]);
    const { signal } = options;
    return this.#mutex.runExclusive(signal, async () => {
      const current = await this.#iceberg.load({ signal });
      if (await this.#shows(current, wanted, signal)) return this.#result(current!);
      if (options.dryRun) {
        const { metrics } = await this.#next(wanted, current, options);
        return {
          version: wanted.version,
          published: false,
          location: this.#iceberg.folder.url,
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
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      throwIfAborted(signal);
      const head = await this.#delta.latest({ signal });
      let next: NextSnapshot | undefined;
      let mayBeCommitted = false;
      try {
        next = await this.#next(head, current, options);
        const { commit, snapshot } = await next.write();
        assertHeld();
        mayBeCommitted = true;
        const outcome = await this.#settle(current, commit);
        if (outcome.kind === "committed") {
          const made = { loaded: outcome.loaded, version: head.version, snapshot };
          return this.#result(made, next.metrics);
        }
        mayBeCommitted = false;
        if (outcome.kind === "refused") throw outcome.error;
      } catch (error) {
        // Vacuum may have expired the snapshot that this attempt built on, once a winner replaced it.
        const wasOvertaken =
          isVarveError(error, "FILE_NOT_FOUND") && (await this.#hasMovedOn(current));
        if (!wasOvertaken) throw error;
      } finally {
        if (!mayBeCommitted) await next?.discard();
      }
      await backOff(attempt, BACK_OFF, signal);
      current = await this.#iceberg.load({ signal });
      if (await this.#shows(current, wanted, signal)) return this.#result(current!);
    }
    throw new VarveError(
      "COMMIT_CONFLICT",
      `The table could not be published in ${MAX_ATTEMPTS} tries. Publishing again is safe.`,
    );
  }

  #settle(current: Publication | undefined, commit: MetadataCommit) {
    const { catalog, folder } = this.#iceberg;
    const files = current?.files ?? this.#iceberg.filesAt(folder.url);
    const sent = { catalog, files, base: current?.loaded, commit };
    return settleCommit(
      {
        send: () => catalog.commit(current?.loaded, commit),
        findProof: (mayArriveLate) => findCommitProof(sent, mayArriveLate),
      },
      { name: "the published snapshot", advice: "Publishing again is safe." },
    );
  }

  #next(state: TableState, current: Publication | undefined, options: PublishOptions) {
    return nextSnapshot(
      { folder: this.#delta.folder, iceberg: this.#iceberg },
      state,
      current,
      options,
    );
  }

  /**
   * Whether the published table shows `wanted` or a later version. One that is ahead of the Delta
   * log itself, as after the log was restored from a backup, does not count.
   */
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
    return (await this.#iceberg.load())?.loaded.file !== from?.loaded.file;
  }

  #result(
    { loaded, version, snapshot }: Pick<Publication, "loaded" | "version" | "snapshot">,
    metrics?: PublishMetrics,
  ): PublishResult {
    const { folder } = this.#iceberg;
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
