/**
 * A consumer's position as `txn` versions of the table that it writes to.
 *
 * One number holds the whole position and grows with it, so it serves as the compare-and-set: the
 * version in its high bits, and below them how far into that version. A second, written whenever the
 * version changes, holds a digest of the source's table id and snapshot id in its low bits, so that
 * a source that was replaced or rolled back is not taken for the same.
 */
import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Txn } from "../../engine/app-transactions.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { positionAfter, positionInside, type ChangePosition } from "../position.js";
import type { ConsumerProgress, SavedState } from "./position-store.js";

const LOW_BITS = 34n;
const WHOLE_VERSION = (1n << LOW_BITS) - 1n;
const MOST_VERSIONS = 2 ** 29;
const MOST_ROWS = 2 ** 33 - 1;

export interface TxnSource {
  readonly url: string;
  snapshot(options: RequestOptions): Promise<{
    /** @internal */
    readonly state: TableState;
    txnVersion(appId: string, options: RequestOptions): Promise<bigint | undefined>;
  }>;
}

function progressOf({ version, offset, inSnapshot }: ChangePosition): bigint {
  if (version >= MOST_VERSIONS || (offset ?? 0) >= MOST_ROWS) {
    throw new VarveError(
      "LIMIT_EXCEEDED",
      "A position that is committed with rows holds versions below 2^29, and fewer than 2^33 rows of one version. Use an ordinary consumer with an upsert.",
    );
  }
  const low = offset === undefined ? WHOLE_VERSION : BigInt(offset * 2 + (inSnapshot ? 1 : 0));
  return (BigInt(version) << LOW_BITS) + low;
}

function sourceOf({ version, tableId, snapshotId = "" }: ChangePosition): bigint {
  const digest = createHash("sha256").update(`${tableId} ${snapshotId}`).digest();
  return (BigInt(version) << LOW_BITS) + (digest.readBigUInt64BE() & WHOLE_VERSION);
}

export class TargetPosition {
  readonly #progressId: string;
  readonly #sourceId: string;
  #stored: bigint | undefined;

  constructor(
    readonly source: TableFormat,
    readonly target: TxnSource,
    readonly name: string,
    readonly options: { signal?: AbortSignal; follow?: boolean; isMirror?: boolean },
  ) {
    this.#progressId = `varve.consumer.${name}`;
    this.#sourceId = `varve.source.${name}`;
  }

  /** The txns that move the target to `end`, provided that it has not moved since it was last read. */
  txnsFor(end: ChangePosition): Txn[] {
    const stored = this.#stored;
    const progress = {
      appId: this.#progressId,
      version: progressOf(end),
      expected: stored ?? null,
    };
    if (stored === undefined || stored >> LOW_BITS < end.version) {
      return [progress, { appId: this.#sourceId, version: sourceOf(end) }];
    }
    if (progress.version > stored) return [progress];
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "The source's versions went back, as they do when another engine upgrades an Iceberg V1 table. Start a new consumer.",
    );
  }

  committed(end: ChangePosition): void {
    this.#stored = progressOf(end);
  }

  /** The target's position, if it is no longer the one that was last seen. */
  async movedTo(): Promise<ChangePosition | undefined> {
    const { stored, source } = await this.#read();
    if (stored === undefined || stored === this.#stored) return undefined;
    const position = await this.#decode(stored, source);
    this.#stored = stored;
    return position;
  }

  /** Where to resume: at the target's position, unless the consumer was reset to a later one. */
  async resume(saved: SavedState | undefined): Promise<ConsumerProgress | undefined> {
    const { stored, source, tableId } = await this.#read();
    if (this.options.follow !== false) await this.#refuseOwnTable(tableId);
    this.#stored = stored;
    if (stored === undefined) {
      if (!saved || saved.chosen) return saved;
      throw new VarveError(
        "TXN_MISMATCH",
        `Consumer "${this.name}" has read up to version ${saved.position.version}, but the target holds no position of it. If the target is new, reset the consumer.`,
      );
    }
    if (saved?.chosen && progressOf(saved.position) > stored) {
      if (!(this.options.isMirror && saved.position.inSnapshot)) return saved;
      throw new VarveError(
        "TXN_MISMATCH",
        `Consumer "${this.name}" was reset to a new snapshot, but the target holds its earlier copy, whose rows would stay or be doubled. Mirror into a new table.`,
      );
    }
    if (saved && progressOf(saved.position) === stored && sourceOf(saved.position) === source) {
      return { position: saved.position, columns: saved.columns };
    }
    return { position: await this.#decode(stored, source), columns: saved?.columns };
  }

  async #refuseOwnTable(targetId: string): Promise<void> {
    if (this.target.url !== this.source.folder.url) return;
    if ((await this.source.latest({ signal: this.options.signal })).tableId !== targetId) return;
    throw new VarveError(
      "INVALID_ARGUMENT",
      "A consumer that writes to its own table would follow its own commits for ever. Write to another table, or give follow: false.",
    );
  }

  async #read() {
    const request = { signal: this.options.signal };
    const snapshot = await this.target.snapshot(request);
    const stored = await snapshot.txnVersion(this.#progressId, request);
    const source = await snapshot.txnVersion(this.#sourceId, request);
    return { stored, source, tableId: snapshot.state.tableId };
  }

  async #decode(stored: bigint, source: bigint | undefined): Promise<ChangePosition> {
    const request = { signal: this.options.signal };
    const version = Number(stored >> LOW_BITS);
    const low = stored & WHOLE_VERSION;
    const head = await this.source.latest(request);
    let state = { tableId: head.tableId, version, snapshotId: undefined as bigint | undefined };
    if (head.snapshotId !== undefined) {
      const found = await this.source.stateAt({ version }, request).catch((error: unknown) => {
        if (!isVarveError(error, "VERSION_NOT_FOUND")) throw error;
      });
      state = { ...state, snapshotId: found?.snapshotId };
    }
    if (sourceOf(positionAfter(state)) !== source) {
      throw new VarveError(
        "TABLE_REPLACED",
        `The target holds version ${version} of consumer "${this.name}", but not of this table's history. The source was replaced or rolled back, or another source uses the name. Start a consumer with a new name.`,
        { details: { version } },
      );
    }
    if (low === WHOLE_VERSION) return positionAfter(state);
    return positionInside(state, Number(low >> 1n), (low & 1n) === 1n);
  }
}
