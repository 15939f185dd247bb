/**
 * Writes are committed in order, one commit at a time, while the next ones gather. A failure that
 * retries do not cure stops the writer for good, so that no row lands after one that did not.
 */
import { Writable } from "node:stream";
import { isVarveError, messageOf, throwIfAborted, VarveError } from "#errors";
import { GaugeSource } from "../../runtime/gauges.js";
import { asArray, checkOptions } from "../../runtime/options.js";
import { settings } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { traced } from "../../runtime/telemetry.js";
import type { OpenTable } from "../open-table.js";
import type { IfUntyped } from "../typed-rows.js";
import { WriterCallbacks } from "./callbacks.js";
import { CommitGroup } from "./commit-group.js";
import { Compactor } from "./compactor.js";
import { copyRows } from "./copy-rows.js";
import {
  checkWriterOptions,
  type DurableWrite,
  type WriterOptions,
  type WriterWriteOptions,
} from "./options.js";
import { SourceOffsets } from "./source-offsets.js";
import { WriteBuffer, type PendingWrite } from "./write-buffer.js";
import { WriterFailure } from "./writer-failure.js";

export type * from "./options.js";

const DEFAULTS = { maxRows: 50_000, maxBytes: 32 * 2 ** 20, maxDelayMs: 1000 };

/**
 * Gathers rows into commits, so that a service need not commit row by row. `table.writer()` makes
 * one.
 *
 * @example
 * ```ts
 * const writer = events.writer({ maxDelayMs: 200 });
 * await writer.write({ id: 1, name: "page_view" });
 * await writer.close();
 * ```
 */
export class BufferedWriter<Row = object> {
  readonly #context: OpenTable;
  readonly #options: WriterOptions<Row>;
  readonly #buffer: WriteBuffer<Row>;
  readonly #offsets = new SourceOffsets();
  readonly #callbacks = new WriterCallbacks();
  readonly #compactor: Compactor | undefined;
  readonly #streams = new Set<Writable>();
  readonly #onAbort = () => this.#advance();
  readonly #backlog: GaugeSource;
  #rowsTaken = 0;
  #inCommit: readonly PendingWrite<Row>[] = [];
  #committing: Promise<void> | undefined;
  /** Writes received up to this time are committed without waiting for more. */
  #flushUpTo = -Infinity;
  #timer: NodeJS.Timeout | undefined;
  #room: { opened: Promise<void>; open: () => void } | undefined;
  #failure: WriterFailure<Row> | undefined;
  #closed = false;

  /** @internal */
  constructor(context: OpenTable, options: WriterOptions<Row> = {}) {
    checkWriterOptions(options);
    context.assertWritable();
    const { maxRows = DEFAULTS.maxRows, signal } = options;
    const { maxBytes = Math.min(DEFAULTS.maxBytes, settings().memoryLimit / 8) } = options;
    const { compact = options.on !== undefined } = options;
    this.#context = context;
    const { onInvalidRow } = options;
    this.#options = {
      ...options,
      onInvalidRow:
        onInvalidRow &&
        ((row, error) => this.#callbacks.runDuringCommit(() => onInvalidRow(row, error))),
    };
    this.#buffer = new WriteBuffer(maxRows, maxBytes);
    this.#backlog = new GaugeSource({ "varve.table": context.format.folder.url }, () => ({
      "writer.backlog.rows": this.#buffer.rows + sumOf(this.#inCommit, ({ rows }) => rows.length),
      "writer.backlog.bytes": this.#buffer.bytes + sumOf(this.#inCommit, ({ bytes }) => bytes),
    }));
    if (compact) this.#compactor = new Compactor(context, compact === true ? {} : compact, signal);
    signal?.addEventListener("abort", this.#onAbort);
  }

  /**
   * Buffers rows for one commit, and waits only while the buffer is full. If it throws, it took
   * none of the rows.
   *
   * @example
   * ```ts
   * await writer.write([{ id: 1 }, { id: 2 }]);
   * ```
   */
  async write<Input>(
    rows: Row | readonly Row[] | IfUntyped<Input>,
    options?: WriterWriteOptions,
  ): Promise<void> {
    this.#take(rows as Row, options);
    if (!this.#buffer.isFull || this.#callbacks.blocksCommit) return;
    let open!: () => void;
    const { opened } = (this.#room ??= {
      opened: new Promise((resolve) => (open = resolve)),
      open,
    });
    await this.#callbacks.waitingForCommit("write", () => opened);
  }

  /**
   * Like `write`, but resolves once the rows are committed. It does not hurry the commit.
   *
   * @example
   * ```ts
   * const { version } = await writer.writeDurably({ id: 3 });
   * ```
   */
  writeDurably<Input>(
    rows: Row | readonly Row[] | IfUntyped<Input>,
    options?: WriterWriteOptions,
  ): Promise<DurableWrite> {
    return this.#callbacks.waitingForCommit(
      "writeDurably",
      () => new Promise((resolve, reject) => this.#take(rows as Row, options, { resolve, reject })),
    );
  }

  /**
   * Resolves once every row written before the call is committed.
   *
   * @example
   * ```ts
   * await writer.write({ id: 4 });
   * await writer.flush();
   * ```
   */
  flush(): Promise<void> {
    return this.#callbacks.waitingForCommit("flush", () => this.#flush());
  }

  /**
   * Drops a source's buffered rows and lets its versions start again, then waits for the commit
   * that is under way. Resolves to the number of rows dropped.
   *
   * @example
   * ```ts
   * await writer.discard("clicks-0"); // Partition 0 went to another consumer.
   * ```
   */
  async discard(appId: string): Promise<number> {
    if (typeof appId !== "string") {
      throw new VarveError("INVALID_ARGUMENT", "discard takes a source's appId, as text.");
    }
    return this.#callbacks.waitingForCommit("discard", async () => {
      const dropped = this.#buffer.takeWhere(({ txn }) => txn?.appId === appId);
      const error = new VarveError("ABORTED", `The rows of "${appId}" were discarded.`);
      for (const { caller } of dropped) caller?.reject(error);
      this.#offsets.rewind(appId);
      const committing = this.#committing;
      this.#advance();
      await committing;
      this.#failure?.rethrow();
      return sumOf(dropped, ({ rows }) => rows.length);
    });
  }

  /**
   * Commits what is buffered, and refuses further rows.
   *
   * @example
   * ```ts
   * process.once("SIGTERM", () => writer.close());
   * ```
   */
  close(): Promise<void> {
    return this.#callbacks.waitingForCommit("close", async () => {
      this.#closed = true;
      try {
        await this.#flush();
      } finally {
        this.#options.signal?.removeEventListener("abort", this.#onAbort);
        this.#backlog.stop();
        await this.#compactor?.idle();
      }
    });
  }

  /**
   * After a failure, gives the rows that `write` took and that are certain not to be in the table.
   *
   * @example
   * ```ts
   * await writer.close().catch(() => events.append(writer.unwrittenRows()));
   * ```
   */
  unwrittenRows(): Row[] {
    this.#failure?.markSeen();
    return [...(this.#failure?.unwritten ?? [])];
  }

  /**
   * Gives an object stream of rows or arrays of rows. Ending or destroying it closes the writer.
   *
   * @example
   * ```ts
   * await pipeline(source, writer.toWritable());
   * ```
   */
  toWritable(): Writable {
    const stream = new Writable({
      objectMode: true,
      write: (rows: Row, _encoding, done) => void this.write(rows).then(() => done(), done),
      final: (done) => void this.close().then(() => done(), done),
      destroy: (error, done) => void this.close().then(() => done(error), done),
    });
    this.#streams.add(stream);
    return stream;
  }

  async #flush(): Promise<void> {
    const upTo = (this.#flushUpTo = this.#buffer.newest?.receivedAt ?? this.#flushUpTo);
    this.#advance();
    for (let isLast = false; this.#committing && !isLast;) {
      isLast = (this.#buffer.oldest?.receivedAt ?? Infinity) > upTo;
      await this.#committing;
    }
    await this.#callbacks.idle();
    this.#failure?.rethrow();
  }

  #take(
    input: Row | readonly Row[],
    options: WriterWriteOptions | undefined,
    caller?: PendingWrite<Row>["caller"],
  ): void {
    this.#failure?.rethrow();
    throwIfAborted(this.#options.signal);
    if (this.#closed) {
      throw new VarveError("WRITER_CLOSED", "The writer is closed. Open another with writer().");
    }
    if (options !== undefined) checkOptions("write", options, ["txn"]);
    if (input === undefined) throw new VarveError("INVALID_ARGUMENT", "Give a row, or an array.");
    const { rows, bytes } = copyRows(asArray(input));
    const txn = this.#offsets.receive(options?.txn);
    const [firstRow, receivedAt] = [this.#rowsTaken, performance.now()];
    const write = {
      rows,
      bytes,
      firstRow,
      txn,
      receivedAt,
      caller,
      rowsSkipped: 0,
      rowsInvalid: 0,
    };
    this.#rowsTaken += rows.length;
    if (!this.#buffer.oldest) this.#backlog.watch();
    this.#buffer.add(write);
    if (!this.#committing && (!this.#timer || this.#buffer.isFull)) this.#advance();
  }

  /** Starts a commit if one is due, or else the timer for it. */
  #advance(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { oldest, isFull } = this.#buffer;
    if (oldest && !this.#committing) {
      const { maxDelayMs = DEFAULTS.maxDelayMs, signal } = this.#options;
      const waitMs = oldest.receivedAt + maxDelayMs - performance.now();
      if (isFull || waitMs < 0 || oldest.receivedAt <= this.#flushUpTo || signal?.aborted) {
        this.#committing = this.#commit(this.#buffer.takeCommit()).then(() => {
          this.#committing = undefined;
          this.#advance();
        });
      } else {
        // The timer keeps the process alive, so that it does not end with rows in the buffer.
        this.#timer = setTimeout(() => this.#advance(), waitMs);
      }
    }
    if (this.#buffer.isFull) return;
    this.#room?.open();
    this.#room = undefined;
  }

  async #commit(writes: PendingWrite<Row>[]): Promise<void> {
    const group = new CommitGroup(writes, this.#context, this.#offsets, this.#options);
    let commit;
    try {
      this.#inCommit = writes;
      const table = this.#context.format.folder.url;
      commit = await traced("writer.commit", { table }, () => group.commit());
    } catch (error) {
      const later = group.refusal?.writes ?? [];
      if (group.unknownOutcome) return this.#stop(group.unknownOutcome, later, group.writes);
      return this.#stop(error, group.writes.concat(later));
    } finally {
      this.#inCommit = [];
    }
    for (const { caller, rows, rowsSkipped, rowsInvalid } of group.writes) {
      const { version } = commit;
      caller?.resolve({ version, rowsWritten: rows.length, rowsSkipped, rowsInvalid });
    }
    // This comes first, because onCommit can start the next commit.
    if (group.refusal) this.#stop(group.refusal.error, group.refusal.writes);
    if (!commit.committed) return;
    this.#compactor?.noteCommit(commit);
    const { onCommit } = this.#options;
    if (!onCommit) return;
    await this.#callbacks.runAfterCommit(
      () => onCommit(commit),
      (error) => this.#stop(error, []),
    );
  }

  /** `failed` are writes that did not land, and `uncertain` are those that may have. */
  #stop(error: unknown, failed: PendingWrite<Row>[], uncertain: PendingWrite<Row>[] = []): void {
    const writes = failed.concat(this.#buffer.takeWhere(() => true));
    this.#backlog.stop();
    const warn = (cause: unknown) => this.#context.warn("A buffered writer has stopped", cause);
    const failure = (this.#failure ??= new WriterFailure(error, warn));
    const isUnknown = isVarveError(error, "COMMIT_OUTCOME_UNKNOWN");
    if (isUnknown) failure.error = error;
    // A second failure is that of a commit which was under way, so its rows are the older ones.
    failure.unwritten = writes
      .flatMap(({ caller, rows }) => (caller ? [] : rows))
      .concat(failure.unwritten);

    const message = `The writer stopped before it tried these rows: ${messageOf(error)}`;
    const untried = new VarveError("WRITER_CLOSED", message, { cause: error });
    for (const { caller } of uncertain) caller?.reject(error);
    for (const { caller } of writes) caller?.reject(isUnknown ? untried : error);
    const streams = [...this.#streams].filter(({ destroyed }) => !destroyed);
    for (const stream of streams) stream.destroy(error as Error);
    const wasAborted = this.#options.signal?.aborted && isVarveError(error, "ABORTED");
    if (wasAborted || streams.length > 0 || writes.concat(uncertain).some(({ caller }) => caller)) {
      failure.markSeen();
    }
  }
}
