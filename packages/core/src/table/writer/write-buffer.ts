import type { AppTransaction } from "../../format/change-set.js";
import type { DurableWrite } from "./options.js";

/** The rows of one call, which land in one commit. */
export interface PendingWrite<Row> {
  rows: Row[];
  readonly bytes: number;
  /** How many rows the writer took before these. */
  readonly firstRow: number;
  readonly txn: AppTransaction | undefined;
  readonly receivedAt: number;
  /** Set where the caller waits for the outcome. */
  readonly caller?: { resolve(outcome: DurableWrite): void; reject(error: unknown): void };
  rowsSkipped: number;
  rowsInvalid: number;
}

/** The writes that no commit has taken yet, oldest first. */
export class WriteBuffer<Row> {
  #writes: PendingWrite<Row>[] = [];
  #rows = 0;
  #bytes = 0;

  constructor(
    readonly maxRows: number,
    readonly maxBytes: number,
  ) {}

  get oldest(): PendingWrite<Row> | undefined {
    return this.#writes[0];
  }

  get newest(): PendingWrite<Row> | undefined {
    return this.#writes.at(-1);
  }

  get rows(): number {
    return this.#rows;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get isFull(): boolean {
    return this.#rows >= this.maxRows || this.#bytes >= this.maxBytes;
  }

  add(write: PendingWrite<Row>): void {
    this.#writes.push(write);
    this.#rows += write.rows.length;
    this.#bytes += write.bytes;
  }

  /** The oldest writes, up to the one that reaches a limit. */
  takeCommit(): PendingWrite<Row>[] {
    let [count, rows, bytes] = [0, 0, 0];
    for (; count < this.#writes.length && rows < this.maxRows && bytes < this.maxBytes; count++) {
      rows += this.#writes[count].rows.length;
      bytes += this.#writes[count].bytes;
    }
    this.#rows -= rows;
    this.#bytes -= bytes;
    return this.#writes.splice(0, count);
  }

  takeWhere(test: (write: PendingWrite<Row>) => boolean): PendingWrite<Row>[] {
    const all = this.#writes;
    [this.#writes, this.#rows, this.#bytes] = [[], 0, 0];
    for (const write of all) if (!test(write)) this.add(write);
    return all.filter(test);
  }
}
