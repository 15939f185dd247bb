/**
 * What the table must hold. Writes are applied in the order in which their commits land in storage,
 * each to the state before it, so a table that matches the model is also serializable.
 */
import type { Landing } from "./commit-logs.js";

/** No two rows that are ever written have the same `serial`. */
export interface Row {
  readonly key: number;
  readonly serial: number;
}

export interface State {
  readonly version: number;
  readonly rows: readonly Row[];
  /** The versions that made these rows. A restore takes out those that it undoes. */
  readonly lineage: readonly number[];
  /** The last `txn` version of each application. */
  readonly txns: Readonly<Record<string, number>>;
}

/** One call that may commit. */
export interface Write {
  readonly name: string;
  /** Gives what the commit changes, or throws if it should not have landed. */
  apply(state: State, landing: Landing): Partial<State>;
  /** Whether the call may rightly commit nothing in this state. */
  maySkip?(state: State): boolean;
  /** Set where one call makes several commits. */
  readonly commitsOften?: boolean;
  landedAt?: number;
  isRefused?: boolean;
}

/** A promise of Varve's that was broken. */
export class Violation extends Error {}

export function check(holds: unknown, problem: string): asserts holds {
  if (!holds) throw new Violation(problem);
}

export class Model {
  /** Every state that has been the latest, in order. A rollback brings an earlier version back. */
  readonly timeline: State[] = [{ version: 0, rows: [], lineage: [0], txns: {} }];

  get head(): State {
    return this.timeline.at(-1)!;
  }

  /** The returned function gives the states that have been the latest from now until it is called. */
  watch(): () => State[] {
    const start = this.timeline.length - 1;
    return () => this.timeline.slice(start);
  }

  at(version: number): State {
    const state = this.timeline.find((each) => each.version === version);
    check(state, `Version ${version} was seen, but never committed.`);
    return state;
  }

  /** Whether that commit is part of the table. Once a restore has undone it, it is as if it lost. */
  holds(version: number | undefined): boolean {
    return version !== undefined && this.head.lineage.includes(version);
  }

  land(write: Write | undefined, landing: Landing): void {
    const { version } = landing;
    check(write, `Version ${version} was committed by a call that should change nothing.`);
    check(!write.isRefused, `${write.name} was refused, but then landed as version ${version}.`);
    check(
      !this.holds(write.landedAt) || write.commitsOften,
      `${write.name} landed twice, as versions ${write.landedAt} and ${version}.`,
    );
    write.landedAt = version;
    const next = { ...this.head, ...write.apply(this.head, landing) };
    this.timeline.push({ ...next, version, lineage: [...next.lineage, version] });
  }
}

export function showRow({ key, serial }: Row): string {
  return `${key}:${serial}`;
}

export function checkRows(what: string, actual: readonly Row[], expected: readonly Row[]): void {
  const missing = expected.map(showRow);
  const extra = actual.map(showRow).filter((row) => {
    const at = missing.indexOf(row);
    if (at >= 0) missing.splice(at, 1);
    return at < 0;
  });
  if (missing.length + extra.length === 0) return;
  throw new Violation(`${what} lacks the rows [${missing}], and has [${extra}] too many.`);
}
