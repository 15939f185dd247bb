import { describe, expect, test } from "@jest/globals";
import { isVarveError, Table } from "varve";
import { FLAVOURS, rowsOf } from "../support/tables.js";
import { faultyTable, range } from "./support.js";

const SCHEMA = { schema: "id int not null, note string, part int", partitionBy: ["part"] };
const row = (id, note) => ({ id, note, part: id % 2 });

/** Each step is a write, and its effect on the rows. */
const append = (...ids) => ({
  write: (table) => table.append(ids.map((id) => row(id, "new"))),
  apply: (rows) => rows.concat(ids.map((id) => row(id, "new"))),
});
const upsert = (note, ...ids) => ({
  write: (table) =>
    table.upsert(
      ids.map((id) => row(id, note)),
      { on: ["id"] },
    ),
  apply: (rows) =>
    rows.filter(({ id }) => !ids.includes(id)).concat(ids.map((id) => row(id, note))),
});
const remove = (gone) => ({
  write: (table) => table.delete({ where: `id = ${gone}` }),
  apply: (rows) => rows.filter(({ id }) => id !== gone),
});
const optimize = { write: (table) => table.optimize(), apply: (rows) => rows };

const byId = (rows) => rows.toSorted((a, b) => a.id - b.id);

/** After each step the table holds exactly what was acknowledged, or also a write that is in doubt. */
async function runSteps(options, steps, injectFaults) {
  const properties = {
    ...options.properties,
    ...(!options.format && { "delta.checkpointInterval": "2" }),
  };
  const { storage, url } = await faultyTable({ ...SCHEMA, ...options, properties });
  const table = await Table.open(url, { storage, onWarning: () => undefined });
  const callsBefore = storage.callCount;
  injectFaults(storage);
  let model = [];
  for (const step of steps) {
    const error = await step.write(table).then(
      () => undefined,
      (error) => error,
    );
    if (error && !isVarveError(error, "STORAGE_UNAVAILABLE", "COMMIT_OUTCOME_UNKNOWN")) throw error;
    const applied = byId(step.apply(model));
    const allowed = !error ? [applied] : error.retryable ? [model] : [model, applied];
    model =
      error || step === steps.at(-1)
        ? await rowsOf(await Table.open(url, { storage: storage.inner }))
        : applied;
    expect(allowed).toContainEqual(model);
  }
  const calls = storage.callCount - callsBefore;
  storage.heal();
  expect(await rowsOf(table)).toEqual(model);
  return { calls, faults: storage.injected.length };
}

describe.each(FLAVOURS)("%s", (_, options) => {
  test.each(["fail-before", "fail-after"])("%s at each call in turn", async (fault) => {
    const steps = [append(0, 1, 2), upsert("changed", 2, 4), append(5)];
    const { calls } = await runSteps(options, steps, () => undefined);
    for (const nth of range(1, calls + 1)) {
      const { faults } = await runSteps(options, steps, (store) =>
        store.inject(fault, {}, { nth }),
      );
      expect(faults).toBe(1);
    }
  });

  test.each([1, 2, 3])("failures and delays at random, seed %d", async (seed) => {
    const steps = range(0, 4).flatMap((round) => {
      const id = round * 4;
      return [
        append(id, id + 1, id + 2),
        upsert(`r${round}`, id, id + 3),
        remove(id + 1),
        optimize,
      ];
    });
    const inject = (store) => store.injectRandomly({ seed, rate: 0.08 });
    expect((await runSteps(options, steps, inject)).faults).toBeGreaterThan(5);
  });
});
