import type { Row, RowEvent, SourceEvent } from "./source.js";

/** A rough size in memory of a change, from its size in the log. */
const memoryOf = ({ bytes, columns }: RowEvent) => 200 + 2 * bytes + 24 * columns.length;

type Change = Extract<SourceEvent, { kind: "row" | "truncate" }>;

/** What has become of one key. */
export interface NetRow {
  /** For a deleted key, only the key's columns count. */
  readonly row: Row;
  readonly deleted?: true;
  /** For a row that changed its key: the stored row that has the values which it leaves out. */
  readonly inheritsFrom?: Row;
}

/** The net effect on one table of whole source transactions, and the transaction that is open. */
export class PendingChanges {
  /** Whether every stored row goes, before `rows` apply. */
  truncates = false;
  readonly rows = new Map<unknown, NetRow>();
  count = 0;
  bytes = 0;
  openBytes = 0;
  #open: Change[] = [];

  constructor(readonly key: readonly string[]) {}

  add(change: Change): void {
    this.#open.push(change);
    if (change.kind === "row") this.openBytes += memoryOf(change);
  }

  /** Takes in the open transaction, and tells whether it changed this table. */
  commit(): boolean {
    if (this.#open.length === 0) return false;
    for (const change of this.#open) {
      if (change.kind === "row") this.#apply(change);
      else {
        this.rows.clear();
        this.truncates = true;
      }
    }
    this.count += this.#open.length;
    this.bytes += this.openBytes;
    [this.#open, this.openBytes] = [[], 0];
    return true;
  }

  /** Forgets the whole transactions, and keeps the open one. */
  clear(): void {
    this.rows.clear();
    [this.truncates, this.count, this.bytes] = [false, 0, 0];
  }

  #apply({ before, after, partial }: RowEvent): void {
    const oldId = this.#idOf(before ?? after!);
    const newId = after && before ? this.#idOf(after) : oldId;
    const earlier = partial ? this.rows.get(oldId) : undefined;
    if (!after || newId !== oldId) this.rows.set(oldId, { row: before!, deleted: true });
    if (!after) return;
    const inheritsFrom = earlier?.inheritsFrom ?? (partial && newId !== oldId ? before : undefined);
    this.rows.set(newId, { row: earlier ? { ...earlier.row, ...after } : after, inheritsFrom });
  }

  #idOf(row: Row): unknown {
    const first = row[this.key[0]];
    if (this.key.length === 1 && typeof first !== "object") return first;
    return JSON.stringify(this.key.map((name) => row[name]));
  }
}
