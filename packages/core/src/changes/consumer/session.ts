/** One run of a named consumer, from when a process takes the name until it stops. */
import { isVarveError, throwIfAborted } from "#errors";
import type { TableContext } from "../../engine/run-transaction.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { GaugeSource } from "../../runtime/gauges.js";
import { sleep } from "../../runtime/sleep.js";
import { checkSameTable, type ChangePosition } from "../position.js";
import { findStart, writableStore, type Resume } from "./find-start.js";
import { statusOf } from "./manage.js";
import type { ConsumerOptions } from "./options.js";
import {
  expiryOf,
  pinOf,
  saveNewPin,
  type Ownership,
  type ConsumerProgress,
  type SavedState,
} from "./position-store.js";
import { Retries, retrying } from "./retry.js";
import { selectionDigest } from "./selection-digest.js";
import { cutIntoSteps, type Step } from "./steps.js";
import { unreadVersions } from "./unread.js";

const POLL_INTERVAL_MS = { local: 25, remote: 1000 };

export class Session {
  #saved: SavedState;
  /** The consumer is new, starts in the past, and has not yet read anything there. */
  #isStartUnverified: boolean;

  private constructor(
    readonly name: string,
    readonly format: TableFormat,
    readonly ownership: Ownership,
    readonly options: ConsumerOptions,
    saved: SavedState,
    isStartUnverified: boolean,
  ) {
    this.#saved = saved;
    this.#isStartUnverified = isStartUnverified;
  }

  static async begin(
    context: TableContext,
    name: string,
    options: ConsumerOptions,
    resume?: Resume,
  ) {
    const { format } = context;
    const { signal, expiresAfterMs } = options;
    const store = await writableStore(context, name, options);
    // This is tried before taking the name too, so that a mistake does not fence a process that is doing fine.
    await retrying(options, () => findStart(format, store, options, resume));
    const ownership = await retrying(options, () => store.takeOwnership(signal));
    return retrying(options, async () => {
      const { previous, progress, isStartUnverified } = await findStart(
        format,
        store,
        options,
        resume,
      );
      const selection = selectionDigest(options);
      const state = { ...progress, savedAt: Date.now(), expiresAfterMs, selection };
      const pinned = (saved: SavedState) => pinOf(name, saved.position).version;
      if (previous && expiryOf(previous) > Date.now() && pinned(previous) <= pinned(state)) {
        await ownership.save(state);
      } else {
        await saveNewPin(format.folder, ownership, state, previous);
      }
      return new Session(name, format, ownership, options, state, isStartUnverified);
    });
  }

  get position(): ChangePosition {
    return this.#saved.position;
  }

  async save(progress: ConsumerProgress): Promise<void> {
    await this.#store(progress);
    this.#isStartUnverified = false;
  }

  /** Each step starts at the saved position, so the caller saves before it asks for the next. */
  async *steps(): AsyncGenerator<Step> {
    const attributes = { "varve.table": this.format.folder.url, "varve.consumer": this.name };
    const lag = new GaugeSource(attributes, () => this.#lag());
    try {
      lag.watch();
      for await (const step of this.#steps()) {
        lag.watch();
        yield step;
      }
    } finally {
      lag.stop();
    }
  }

  /** It reads the table afresh, because a consumer whose handler is stuck does not. */
  async #lag() {
    const { format, name } = this;
    const { lagVersions, lagMs } = await statusOf(format, await format.latest(), name, this.#saved);
    return {
      "consumer.lag.versions": lagVersions,
      "consumer.lag.time": lagMs === null ? undefined : lagMs / 1000,
    };
  }

  async *#steps(): AsyncGenerator<Step> {
    const { format, options } = this;
    const retries = new Retries(options);
    let finalHead: TableState | undefined;
    let drained: TableState | undefined;
    reading: for (;;) {
      try {
        const head = finalHead ?? (await this.#nextHead(drained, retries));
        if (options.follow === false) finalHead = head;
        drained = undefined;
        const versions = unreadVersions(format, this.#saved, head, options);
        for await (const step of cutIntoSteps(versions, options)) {
          throwIfAborted(options.signal);
          yield step;
          retries.succeeded();
          if (this.position === step.end.position) continue;
          finalHead = undefined;
          continue reading;
        }
        if (finalHead) return;
        drained = head;
      } catch (error) {
        await retries.after(error).catch((failure: unknown) => this.#giveUp(failure));
      }
    }
  }

  async #nextHead(drained: TableState | undefined, retries: Retries): Promise<TableState> {
    const { signal, expiresAfterMs = Infinity, pollIntervalMs } = this.options;
    const { folder } = this.format;
    const isLocal = folder.localPath("_varve") !== undefined || folder.url.startsWith("memory:");
    const interval = pollIntervalMs ?? POLL_INTERVAL_MS[isLocal ? "local" : "remote"];
    for (let polls = 0; ; polls++) {
      throwIfAborted(signal);
      const head = await this.format.latest({ signal });
      checkSameTable(this.position, head);
      if (head.version !== drained?.version || head.snapshotId !== drained.snapshotId) {
        // Polls do not check who owns the name, so a successor may have come during the wait.
        if (polls > 0) await this.ownership.assertHeld(signal);
        return head;
      }
      retries.succeeded();
      if (Date.now() - this.#saved.savedAt >= expiresAfterMs / 2) await this.#store(this.#saved);
      await sleep(Math.min(interval, expiresAfterMs / 4), signal);
    }
  }

  async #store(progress: ConsumerProgress): Promise<void> {
    const { expiresAfterMs, selection } = this.#saved;
    this.#saved = await retrying(this.options, async () => {
      const state = { ...progress, savedAt: Date.now(), expiresAfterMs, selection };
      await this.ownership.save(state);
      return state;
    });
  }

  /** A new consumer that cannot read from its start is not kept, so that another start can be given. */
  async #giveUp(error: unknown): Promise<never> {
    const isBadStart = isVarveError(
      error,
      "CHANGE_FEED_DISABLED",
      "CHANGES_EXPIRED",
      "CHANGES_NOT_APPEND_ONLY",
    );
    if (this.#isStartUnverified && isBadStart) {
      await this.ownership.save(undefined).catch(() => undefined);
    }
    throw error;
  }
}
