/**
 * Keeps a set of replicas in step with one database, over one connection to it.
 *
 * It alternates between two steps. Aligning compares each replica with its source table, and adds
 * columns, copies the table from a snapshot, or stops. Streaming reads the log from the lowest
 * position among the replicas, and each replica skips what it has. When the stream or the catalog
 * shows that a table has changed, the changes in memory are dropped and aligning starts again.
 *
 * Three rules make a kill at any moment harmless:
 *
 * 1. A commit holds whole source transactions, and the position after the last of them.
 * 2. The database is told of a position only once every replica has stored it.
 * 3. Nothing else is remembered, so a restart and a realignment are the same thing.
 */
import { throwIfAborted, VarveError } from "#errors";
import { mapConcurrently } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import { sumOf } from "../runtime/sum-of.js";
import type { ReplicateOptions } from "./options.js";
import { PendingChanges } from "./pending-changes.js";
import type { Replica } from "./replica.js";
import { compareTables, fits } from "./schema-changes.js";
import type { ChangeStream, ColumnShape, Source, SourceEvent, SourceTable } from "./source.js";
import type { LogPlace } from "./stored-state.js";

const DEFAULT_DELAY_MS = 500;
/** How often idle tables are checked for schema changes, and the position is confirmed. */
const CHECKPOINT_MS = 5000;
const CONCURRENT_COMMITS = 4;
const MIB = 2 ** 20;

/** A replica's changes in memory. */
interface Followed {
  readonly replica: Replica;
  readonly changes: PendingChanges;
  /** The columns that were last found to fit the replica. */
  columns?: readonly ColumnShape[];
}

export class Replication {
  /** Set once it has got as far as reading the log. */
  hasStreamed = false;
  /** The replicas whose rows in the log had columns that they lack. */
  readonly #misfits = new Set<Replica>();
  /** Why each of these replicas is to be copied again, unless its table has changed too much. */
  readonly #stale = new Map<Replica, string>();
  readonly #maxTransactionBytes = Math.min(settings().memoryLimit / 8, 512 * MIB);
  readonly #maxPendingBytes = Math.min(settings().memoryLimit / 32, 64 * MIB);
  #followed = new Map<string, Followed>();
  /** The end of the last whole transaction that was read. */
  #position = 0n;
  /** When the database committed the oldest change that is pending. */
  #oldestChange: number | undefined;

  constructor(
    readonly source: Source,
    readonly name: string,
    readonly replicas: readonly Replica[],
    /** The names of the tables that the user wants copied afresh. Each is removed once it is. */
    readonly recopy: Set<string>,
    readonly options: ReplicateOptions,
  ) {}

  /** Resolves once the replicas have caught up, which is never if they follow. */
  async run(): Promise<void> {
    await this.source.checkServer();
    let goal: bigint | undefined;
    for (;;) {
      await this.#align();
      if (!this.options.follow) goal ??= await this.source.currentPosition();
      this.#position = this.replicas.map(({ position }) => position!).reduce(lower);
      const stream = await this.source.stream(this.#requests(this.replicas), this.#position);
      try {
        if (await this.#follow(stream, goal)) return;
      } finally {
        await stream.close();
      }
    }
  }

  #requests(replicas: readonly Replica[]) {
    return replicas.map(({ request }) => request);
  }

  async #align(): Promise<void> {
    const toCopy: Replica[] = [];
    for (const replica of this.replicas) if (await this.#needsCopy(replica)) toCopy.push(replica);
    this.#misfits.clear();
    this.#stale.clear();
    await this.source.prepare(this.#requests(this.replicas));
    if (toCopy.length === 0) return;
    const snapshot = await this.source.snapshot(this.#requests(toCopy));
    try {
      const { fingerprint } = await this.#placeAt(snapshot.position);
      for (const replica of toCopy) {
        const { name } = replica.request;
        // The table may have changed again since it was compared.
        if (this.#goesOn(replica)) compare(replica, snapshot.tables.get(name)!);
        await replica.copy(snapshot, this.name, fingerprint);
        this.recopy.delete(name);
        this.#report(0);
      }
    } finally {
      await snapshot.close();
    }
  }

  async #placeAt(position: bigint): Promise<LogPlace> {
    return { position, fingerprint: await this.source.fingerprintAt?.(position) };
  }

  #goesOn({ position, request }: Replica): boolean {
    return position !== undefined && !this.recopy.has(request.name);
  }

  /** Adds columns to the replica if that is all that it needs. */
  async #needsCopy(replica: Replica): Promise<boolean> {
    const { request, origin, position } = replica;
    const note = this.options.onNote;
    const table = await this.source.describe(request);
    const unknown = [...request.asText].find((text) => !table.columns.some((c) => c.name === text));
    if (unknown !== undefined && !origin?.asText.includes(unknown)) {
      throw new VarveError("UNKNOWN_COLUMN", `"${request.name}" has no column "${unknown}".`);
    }
    if (!this.#goesOn(replica)) {
      note?.(`Copying ${request.name}.`);
      return true;
    }
    const gap = await this.source.gapAfter(position!);
    if (gap !== undefined) throw replica.gap(gap);
    if ((await this.#placeAt(position!)).fingerprint !== replica.fingerprint) {
      throw replica.gap("the database's log was reset, and holds other changes by now");
    }
    const change = compare(replica, table);
    let reason = change.action === "copy" ? change.reason : this.#stale.get(replica);
    if (change.action === "none" && this.#misfits.has(replica)) {
      reason ??= "its columns changed, and changed back";
    }
    if (reason !== undefined) note?.(`Copying ${request.name} again, because ${reason}.`);
    else if (change.action === "add-columns") {
      note?.(`Altering ${request.name}, because ${change.reason}.`);
      await replica.addColumns(table);
    }
    return reason !== undefined;
  }

  /** Gives true once it has reached `goal`, and false if the replicas need aligning. */
  async #follow(stream: ChangeStream, goal: bigint | undefined): Promise<boolean> {
    const { maxDelayMs = DEFAULT_DELAY_MS, signal } = this.options;
    this.#oldestChange = undefined;
    this.#followed = new Map(
      this.replicas.map((replica) => [
        replica.request.name,
        { replica, changes: new PendingChanges(replica.origin!.key) },
      ]),
    );
    const all = [...this.#followed.values()];
    let commitDue = performance.now() + maxDelayMs;
    let checkpointDue = performance.now() + CHECKPOINT_MS;
    for (;;) {
      throwIfAborted(signal);
      for (const event of await stream.next()) if (!this.#take(event)) return false;
      this.hasStreamed = true;

      const started = performance.now();
      const changed = all.filter(({ changes }) => changes.count > 0);
      const isFull = sumOf(changed, ({ changes }) => changes.bytes) > this.#maxPendingBytes;
      const isDone = goal !== undefined && this.#position >= goal;
      const isDue = isDone || isFull || started >= commitDue;
      const isCheckpoint = isDone || (isDue && started >= checkpointDue);
      if (!isCheckpoint && !(isDue && changed.length > 0)) continue;

      if (await this.#anyAltered(isCheckpoint ? all : changed)) return false;
      const place = await this.#placeAt(this.#position);
      await this.#commit(changed, place);
      if (isCheckpoint) {
        await mapConcurrently(this.replicas, CONCURRENT_COMMITS, (r) => r.skipTo(place));
        stream.confirm(this.#position);
        checkpointDue = started + CHECKPOINT_MS;
      }
      if (isDone) return true;
      // Slow commits leave time for reading, so that their batches grow until they keep up.
      const ended = performance.now();
      commitDue = Math.max(started + maxDelayMs, ended + (ended - started) / 4);
    }
  }

  /** Gives false if the event's table needs aligning. */
  #take(event: SourceEvent): boolean {
    if (event.kind === "commit") {
      if (event.position > this.#position) this.#position = event.position;
      for (const { changes } of this.#followed.values()) {
        if (changes.commit()) this.#oldestChange ??= event.time;
      }
      return true;
    }
    const followed = this.#followed.get(event.table)!;
    const { replica, changes } = followed;
    if (event.at < replica.position!) return true;
    if (event.kind === "unsupported") throw replica.gap(event.reason);
    if (event.kind === "rewrite") {
      this.#stale.set(replica, event.reason);
      return false;
    }
    if (event.kind === "row" && event.columns !== followed.columns) {
      followed.columns = event.columns;
      if (!fits(event.columns, replica.origin!)) {
        this.#misfits.add(replica);
        return false;
      }
    }
    changes.add(event);
    return changes.openBytes < MIB || this.#transactionFits();
  }

  /** A transaction that outgrows memory cannot be split, but a snapshot after it holds it whole. */
  #transactionFits(): boolean {
    const all = [...this.#followed.values()];
    if (sumOf(all, ({ changes }) => changes.openBytes) <= this.#maxTransactionBytes) return true;
    const largest = all.reduce((a, b) => (a.changes.openBytes >= b.changes.openBytes ? a : b));
    this.#stale.set(largest.replica, "one transaction changed more of it than fits in memory");
    return false;
  }

  async #anyAltered(followed: readonly Followed[]): Promise<boolean> {
    for (const { replica } of followed) {
      const table = await this.source.describe(replica.request);
      if (compare(replica, table).action !== "none") return true;
    }
    return false;
  }

  async #commit(changed: readonly Followed[], place: LogPlace): Promise<void> {
    await mapConcurrently(changed, CONCURRENT_COMMITS, async ({ replica, changes }) => {
      await replica.apply(changes, place);
      changes.clear();
    });
    this.#report(Math.max(0, Date.now() - (this.#oldestChange ?? Infinity)));
    this.#oldestChange = undefined;
  }

  #report(lagMs: number): void {
    const tables = this.replicas.map(({ totals }) => ({ ...totals }));
    this.options.onStatus?.({ name: this.name, tables, lagMs });
  }
}

const lower = (a: bigint, b: bigint) => (a < b ? a : b);

/** Throws if the replica cannot follow the table as it now is. */
function compare(replica: Replica, table: SourceTable) {
  const { origin, request } = replica;
  if (table.identity !== origin!.identity) {
    throw replica.gap("its source is another table by now, or was taken out of the replication");
  }
  const change = compareTables(origin!, table);
  if (change.action !== "stop") return change;
  throw new VarveError(
    "SOURCE_SCHEMA_CHANGED",
    `The replication has stopped at "${request.name}", because ${change.reason}. Its replica is left as it was. To give that the table's new columns, copy it again with ${replica.recopyAdvice}.`,
    { details: { table: request.name } },
  );
}
