/** The steps of a program that changes rows. */
import { check, showRow, type Row, type State, type Write } from "../model.js";
import type { Simulation } from "../simulation.js";
import { isVarveError, type StagedFiles } from "../varve.js";
import type { Step } from "./client.js";

const show = (rows: readonly Row[]) => `[${rows.map(showRow)}]`;

export const append: Step = async (client, table) => {
  const rows = client.simulation.newRows();
  const apply = (state: State) => ({ rows: [...state.rows, ...rows] });
  await client.write({ name: `append ${show(rows)}`, apply }, (options) =>
    table.append(rows, options),
  );
};

const upsert: Step = async (client, table) => {
  const { kind, random } = client.simulation;
  const rows = client.simulation.newRows();
  const equalityDeletes = kind.can.includes("delete by key") && random.chance(0.3);
  const apply = (state: State) => {
    const others = state.rows.filter(({ key }) => !rows.some((row) => row.key === key));
    // An upsert updates each row that has the key, whereas an equality delete leaves just one.
    const written = rows.flatMap((row) => {
      const matches = equalityDeletes ? 0 : state.rows.filter(({ key }) => key === row.key).length;
      return Array<Row>(Math.max(1, matches)).fill(row);
    });
    return { rows: [...others, ...written] };
  };
  const name = `upsert ${show(rows)}${equalityDeletes ? " with equality deletes" : ""}`;
  await client.write({ name, apply }, (options) =>
    table.upsert(rows, { ...options, on: ["key"], equalityDeletes }),
  );
};

const deleteKey: Step = async (client, table) => {
  const key = client.simulation.newKey();
  const write: Write = {
    name: `delete of key ${key}`,
    apply: (state) => ({ rows: state.rows.filter((row) => row.key !== key) }),
    maySkip: (state) => state.rows.every((row) => row.key !== key),
  };
  await client.write(write, (options) => table.delete({ ...options, where: `key = ${key}` }));
};

const moveRows: Step = async (client, table) => {
  const [from, to] = [client.simulation.newKey(), client.simulation.newKey()];
  const write: Write = {
    name: `update of key ${from} to ${to}`,
    apply: (state) => ({
      rows: state.rows.map((row) => (row.key === from ? { ...row, key: to } : row)),
    }),
    maySkip: (state) => from === to || state.rows.every((row) => row.key !== from),
  };
  const spec = { set: { key: to }, where: `key = ${from}` };
  await client.write(write, (options) => table.update({ ...options, ...spec }));
};

/** Appends a row only if its key is free, which is safe only if `basedOn` is serializable. */
const appendIfAbsent: Step = async (client, table) => {
  const [row] = client.simulation.newRows();
  const basedOn = await table.snapshot();
  if ((await basedOn.scan({ where: `key = ${row.key}` }).count()) > 0) return;
  const name = `append of ${showRow(row)} with basedOn`;
  const apply = ({ rows }: State) => {
    check(!rows.some(({ key }) => key === row.key), `${name} landed, though the key was taken.`);
    return { rows: [...rows, row] };
  };
  await client.write({ name, apply }, (options) => table.append([row], { ...options, basedOn }));
};

/** An append that must be in the table once, however many calls send it. */
function appendOnce(name: string, rows: readonly Row[], appId: string, version: number): Write {
  const isDone = (state: State) => (state.txns[appId] ?? 0) >= version;
  return {
    name: `${name} ${show(rows)}`,
    maySkip: isDone,
    apply(state) {
      check(!isDone(state), `${name} ${show(rows)} landed, though an earlier call had sent it.`);
      return { rows: [...state.rows, ...rows], txns: { ...state.txns, [appId]: version } };
    },
  };
}

const bufferedWriter: Step = async (client, table) => {
  const { simulation } = client;
  const { model, random, scheduler, trace } = simulation;
  // A writer commits its rows in order, so a commit's row count tells which rows it holds.
  let unacknowledged: Row[] = [];
  const landedAt = new Map<Row, number>();
  const refused = new Set<Row>();
  const apply: Write["apply"] = (state, { version, rowsAdded }) => {
    const rows = unacknowledged.slice(0, rowsAdded);
    check(rows.length === rowsAdded, "A buffered writer committed more rows than it was given.");
    check(!rows.some((row) => refused.has(row)), `${show(rows)} landed after a refusal.`);
    check(!model.holds(landedAt.get(rows[0])), `${show(rows)} landed twice.`);
    for (const row of rows) landedAt.set(row, version);
    return { rows: [...state.rows, ...rows] };
  };
  const writer = table.writer({ maxRows: 4, maxDelayMs: 100 });
  const writeDurably = async (rows: Row[]) => {
    unacknowledged.push(...rows);
    try {
      await writer.writeDurably(rows);
    } catch (error) {
      client.tolerate(error, "WRITER_CLOSED");
      const isUnknown = isVarveError(error, "COMMIT_OUTCOME_UNKNOWN");
      trace.count("writes", isUnknown ? "unknown" : "refused");
      if (isUnknown) return;
      check(!model.holds(landedAt.get(rows[0])), `${show(rows)} landed, but was refused: ${error}`);
      for (const row of rows) refused.add(row);
      return;
    }
    trace.count("writes", "acknowledged");
    check(landedAt.has(rows.at(-1)!), `${show(rows)} was acknowledged, but did not land.`);
    unacknowledged = unacknowledged.filter((row) => !rows.includes(row));
  };
  await client.during({ name: "a buffered writer", apply, commitsOften: true }, async () => {
    const calls = [];
    for (let left = 2 + random.below(3); left > 0; left--) {
      calls.push(writeDurably(simulation.newRows()).catch((error) => scheduler.fail(error)));
      await scheduler.sleep(random.duration(1, 300));
    }
    await Promise.all(calls);
    await writer.close();
  });
};

/** The steps that all writers share, so that two of them can send one batch at the same time. */
export function writerSteps(simulation: Simulation) {
  const { random } = simulation;
  let batch = { version: 1, rows: simulation.newRows() };
  let message: { id: string; rows: Row[]; json: string } | undefined;

  const appendWithTxn: Step = async (client, table) => {
    const { version, rows } = batch;
    const txn = { appId: "source", version: BigInt(version) };
    const write = appendOnce(`txn ${version}`, rows, txn.appId, version);
    const isDone = await client.write(
      write,
      (options) => table.append(rows, { ...options, txn }),
      "TXN_MISMATCH",
    );
    // A source does not always hear that its batch is done, and then sends it again.
    if (isDone && batch.version === version && random.chance(0.7)) {
      batch = { version: version + 1, rows: simulation.newRows() };
    }
  };

  const commitStaged: Step = async (client, table) => {
    if (!message || random.chance(0.5)) {
      const rows = simulation.newRows();
      const json = JSON.stringify(await table.stage(rows));
      message = { id: `staged ${rows[0].serial}`, rows, json };
    }
    const { id, rows, json } = message;
    const write = appendOnce("commitStaged", rows, id, 1);
    const staged = JSON.parse(json) as StagedFiles;
    await client.write(
      write,
      (options) => table.commitStaged(staged, options),
      "STAGED_FILES_EXPIRED",
    );
  };

  return {
    append,
    upsert,
    deleteKey,
    moveRows,
    appendIfAbsent,
    appendWithTxn,
    commitStaged,
    bufferedWriter,
  };
}
