/** The steps of programs that only read. */
import { check, checkRows, showRow, type Row } from "../model.js";
import type { Simulation } from "../simulation.js";
import { isVarveError, type ChangeBatch, type ChangePosition } from "../varve.js";
import type { Step } from "./client.js";

export const scan: Step = async ({ simulation: { model, trace } }, table) => {
  const statesSince = model.watch();
  trace.note("starts scan");
  const snapshot = await table.snapshot();
  const state = statesSince().find(({ version }) => version === snapshot.version);
  check(
    state,
    `A reader saw version ${snapshot.version}, which was not the latest during the call.`,
  );
  checkRows(`A scan of version ${state.version}`, await snapshot.scan().toArray(), state.rows);
  trace.count("checks", "scans");
};

/** A consumer that keeps a copy of the table. The copy outlives crashes, as a database would. */
export class Follower {
  /** The copy as it was at each position that was reached, as a batch can come again. */
  readonly #copies = new Map<string, readonly Row[]>();
  #latest: readonly Row[] | undefined;
  #needsReset = false;
  #isSaved = false;
  #statesSinceStart: ReturnType<Simulation["model"]["watch"]>;

  constructor(
    private readonly simulation: Simulation,
    private readonly name: string,
  ) {
    this.#statesSinceStart = simulation.model.watch();
  }

  readonly consume: Step = async (client, table) => {
    const { random, trace, kind, model } = this.simulation;
    if (this.#needsReset) {
      this.#statesSinceStart = model.watch();
      await table.dropConsumer(this.name).catch((error: unknown) => {
        if (!isVarveError(error, "CONSUMER_NOT_FOUND")) throw error;
      });
      this.#needsReset = this.#isSaved = false;
      this.#latest = undefined;
    }
    trace.note("starts consume");
    const statesSince = model.watch();
    const options = { follow: false, maxRows: random.pick([3, 1000]), retryForMs: 10_000 };
    try {
      await table.consume(this.name, (batch) => this.#take(batch), options);
    } catch (error) {
      const states = this.#statesSinceStart();
      const wasRolledBack = states.some(({ version }, at) => version < states[at - 1]?.version);
      if (isVarveError(error, "CHANGES_ROLLED_BACK")) {
        check(wasRolledBack, `${this.name} got CHANGES_ROLLED_BACK, but nothing was rolled back.`);
      } else if (isVarveError(error, "CHANGES_EXPIRED")) {
        const isHeld = this.#isSaved && !wasRolledBack && kind.can.includes("keep history");
        check(!isHeld, `Changes that ${this.name} had yet to read expired: ${error.message}`);
      } else return client.tolerate(error, "CONSUMER_FENCED");
      trace.note(`must start again: ${error}`);
      trace.count("errors", error.code);
      this.#needsReset = true;
      return;
    }
    const copy = this.#latest ?? [];
    const sorted = (rows: readonly Row[]) => rows.map(showRow).sort().join();
    const isUpToDate = statesSince().some(({ rows }) => sorted(rows) === sorted(copy));
    if (!isUpToDate) checkRows(`After it caught up, ${this.name}`, copy, model.head.rows);
    this.#isSaved = true;
  };

  #take(batch: ChangeBatch<Row>): void {
    const { model, trace } = this.simulation;
    const { start, end } = batch;
    trace.note(`takes changes from ${placeOf(start)} to ${placeOf(end)}`);
    trace.count("checks", "batches");
    const copy = [...this.#copyAt(start)];
    for (const change of batch.rows()) {
      if (/insert|postimage/.test(change._change_type)) copy.push(change);
      else {
        const at = copy.findIndex((row) => showRow(row) === showRow(change));
        check(at >= 0, `${this.name} was told to delete ${showRow(change)}, which it never got.`);
        copy.splice(at, 1);
      }
    }
    if (end.offset === undefined) {
      checkRows(`At version ${end.version}, ${this.name}`, copy, model.at(end.version).rows);
    }
    this.#copies.set(placeOf(end), (this.#latest = copy));
  }

  /** A position moves without a batch only past commits that change no row. */
  #copyAt(start: ChangePosition): readonly Row[] {
    if (start.inSnapshot && start.offset === 0) return [];
    // The batch may come again, and must then start from the same rows.
    const place = placeOf(start);
    if (!this.#copies.has(place)) this.#copies.set(place, this.#latest ?? []);
    return this.#copies.get(place)!;
  }
}

function placeOf({ version, offset, inSnapshot }: ChangePosition): string {
  if (offset === undefined) return `version ${version}`;
  return `row ${offset} of ${inSnapshot ? "snapshot" : "commit"} ${version}`;
}
