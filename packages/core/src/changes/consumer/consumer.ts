import { isVarveError, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Batch } from "../../columns/column.js";
import type { Txn } from "../../engine/app-transactions.js";
import type { TableContext } from "../../engine/run-transaction.js";
import { checkNames, checkOptions } from "../../runtime/options.js";
import { ChangeBatch } from "./change-batch.js";
import { appendChanges, upsertChanges, type MirrorWrites } from "./mirror.js";
import { checkConsumerOptions, type ConsumerOptions } from "./options.js";
import { folderNameOf } from "./position-store.js";
import { retrying } from "./retry.js";
import { Session } from "./session.js";
import type { Step } from "./steps.js";
import { TargetPosition, type TxnSource } from "./target-position.js";

export type ChangeHandler<Row = Record<string, unknown>> = (batch: ChangeBatch<Row>) => unknown;

/** The part of a Table that `writeTo` uses. */
interface Target<Writes> extends TxnSource {
  transaction(
    build: (writes: Writes) => unknown,
    options: RequestOptions & { txn: Txn[] },
  ): Promise<unknown>;
}

/**
 * A named reader of a table's changes, which remembers how far it got. It takes the name when it
 * starts to read, and ends without an error when its `signal` aborts.
 *
 * @example
 * ```ts
 * const consumer = orders.consumer("cache", { follow: false });
 * for await (const batch of consumer) console.log(batch.rows());
 * ```
 */
export class Consumer<Row = Record<string, unknown>> implements AsyncIterable<ChangeBatch<Row>> {
  readonly name: string;
  readonly #context: TableContext;
  readonly #options: ConsumerOptions;

  /** @internal */
  constructor(context: TableContext, name: string, options: ConsumerOptions) {
    folderNameOf(name);
    checkConsumerOptions(options);
    this.name = name;
    this.#context = context;
    this.#options = { ...options };
  }

  /**
   * Gives the changes in batches. A batch's position is saved when the loop comes back for the next
   * one.
   *
   * @example
   * ```ts
   * for await (const batch of orders.consumer("log")) console.log(batch.length);
   * ```
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<ChangeBatch<Row>> {
    try {
      const session = await Session.begin(this.#context, this.name, this.#options);
      for await (const step of session.steps()) {
        let saving: Promise<void> | undefined;
        const save = () => (saving ??= session.save(step.end));
        if (step.changes) yield batchOf<Row>(session, step.changes, step, save);
        await save();
      }
    } catch (error) {
      this.#throwUnlessStopped(error);
    }
  }

  /**
   * Writes to another table exactly once. The writes that `build` lists for a batch are committed
   * together with the batch's position. `build` can be called again for a batch that did not land.
   *
   * @example
   * ```ts
   * await orders.consumer("audit").writeTo(audit, (batch, writes) => {
   *   writes.append(batch.added());
   * });
   * ```
   */
  writeTo<Writes>(
    target: Target<Writes>,
    build: (batch: ChangeBatch<Row>, writes: Writes) => unknown,
  ): Promise<void> {
    return this.#write(target, build, this.#options);
  }

  /**
   * Keeps `target` a copy of the table, exactly once. Without `on`, the consumer must be
   * `appendsOnly`.
   *
   * @example
   * ```ts
   * await orders.consumer("mirror").mirrorTo(copy, { on: ["id"] });
   * ```
   */
  async mirrorTo(
    target: Target<MirrorWrites>,
    options: { on?: readonly string[] } = {},
  ): Promise<void> {
    checkOptions("mirrorTo", options, ["on"]);
    const { on } = options;
    checkNames("on", on);
    if (on ? on.length === 0 : !this.#options.appendsOnly) {
      throw new VarveError("INVALID_ARGUMENT", "on must give the columns that identify a row.");
    }
    await this.#write(
      target,
      ({ columns }, writes) =>
        on ? upsertChanges(columns, writes, on) : appendChanges(columns, writes),
      { ...this.#options, netBy: on, pairBy: undefined, isMirror: true },
    );
  }

  async #write<Writes>(
    target: Target<Writes>,
    build: (batch: ChangeBatch<Row>, writes: Writes) => unknown,
    options: ConsumerOptions & { isMirror?: true },
  ): Promise<void> {
    if (typeof target?.transaction !== "function") {
      throw new VarveError("INVALID_ARGUMENT", "Give the Table to write to.");
    }
    const { signal } = options;
    const stored = new TargetPosition(this.#context.format, target, this.name, options);
    try {
      const session = await Session.begin(this.#context, this.name, options, (saved) =>
        stored.resume(saved),
      );
      for await (const step of session.steps()) {
        const batch = step.changes && batchOf<Row>(session, step.changes, step, refuseEarlySave);
        const txn = stored.txnsFor(step.end.position);
        try {
          await retrying(options, () =>
            target.transaction((writes) => batch && build(batch, writes), { txn, signal }),
          );
        } catch (error) {
          if (!isVarveError(error, "TXN_MISMATCH")) throw error;
          // Either this process was fenced, or the one that it fenced landed one more batch.
          await retrying(options, () => session.ownership.assertHeld(signal));
          const moved = await retrying(options, () => stored.movedTo());
          if (!moved) throw error;
          await session.save({ position: moved });
          continue;
        }
        stored.committed(step.end.position);
        await session.save(step.end);
      }
    } catch (error) {
      this.#throwUnlessStopped(error);
    }
  }

  #throwUnlessStopped(error: unknown): void {
    if (!(this.#options.signal?.aborted && isVarveError(error, "ABORTED"))) throw error;
  }
}

function batchOf<Row>(session: Session, changes: Batch, step: Step, save: () => Promise<void>) {
  const { position: start, options } = session;
  return new ChangeBatch<Row>({ changes, start, end: step.end.position, options, save });
}

async function refuseEarlySave(): Promise<void> {
  throw new VarveError(
    "INVALID_ARGUMENT",
    "writeTo commits the position with the rows. Do not call save().",
  );
}

/** Calls `handler` with each batch, and saves the batch's position once it has succeeded. */
export async function consume<Row>(
  context: TableContext,
  name: string,
  handler: ChangeHandler<Row>,
  options: ConsumerOptions,
): Promise<void> {
  if (typeof handler !== "function") {
    throw new VarveError("INVALID_ARGUMENT", "consume takes a name, and then a function.");
  }
  for await (const batch of new Consumer<Row>(context, name, options)) await handler(batch);
}
