import { describe, expect, test } from "@jest/globals";
import { seededRandom } from "../support/random.js";
import { memoryTable } from "../support/tables.js";
import { randomPredicate } from "./predicates.js";
import { equalityUpsertStep, optimizeStep, ROW_STEPS, transactionStep } from "./steps.js";

const SEEDS = Number(process.env.VARVE_MODEL_SEEDS ?? 2);
const STEPS = 30;

const delta = (properties = {}, options = {}) => ({
  properties: {
    "delta.enableChangeDataFeed": "true",
    "delta.checkpointInterval": "7",
    ...properties,
  },
  ...options,
});
const VECTORS = { "delta.enableDeletionVectors": "true" };
const MAPPED = { "delta.columnMapping.mode": "name" };
const PARTITIONED = { partitionBy: ["part"] };

const TABLES = [
  ["plain", delta()],
  ["partitioned", delta({}, PARTITIONED)],
  ["deletion vectors", delta(VECTORS)],
  ["column mapping", delta(MAPPED, PARTITIONED)],
  [
    "every feature",
    delta(
      {
        ...VECTORS,
        "delta.columnMapping.mode": "id",
        "delta.enableRowTracking": "true",
        "delta.enableInCommitTimestamps": "true",
        "delta.checkpointPolicy": "v2",
      },
      PARTITIONED,
    ),
  ],
  ["Iceberg V1", { format: "iceberg", formatVersion: 1, ...PARTITIONED }],
  ["Iceberg V2", { format: "iceberg" }],
  ["Iceberg V2, sorted", { format: "iceberg", sortBy: ["v desc", "id"] }],
  ["Iceberg V3", { format: "iceberg", formatVersion: 3, ...PARTITIONED }],
  ["Iceberg V2, upgraded on the way", { format: "iceberg" }],
  ["Iceberg V2, hidden partitions", { format: "iceberg", partitionBy: ["bucket(2, id)", "part"] }],
];

const canonical = (rows, columns) =>
  rows
    .map((row) =>
      JSON.stringify([`${row.id}`, row.part, row.v, ...columns.map((name) => row[name] ?? null)]),
    )
    .sort();

/** A table beside the rows that it should hold, at each of its versions. */
class ModelRun {
  rows = [];
  columns = ["text"];
  versions = new Map();

  constructor(table, options, random) {
    Object.assign(this, { table, options, random, reopen: table.reopen });
  }

  async step() {
    const { random, options } = this;
    const isIceberg = options.format === "iceberg";
    const roll = random.below(20);
    if (roll === 0)
      return this.evolve(isIceberg || "delta.columnMapping.mode" in options.properties);
    if (roll === 1 && !isIceberg) return this.restore();
    if (roll === 2) this.table = await this.reopen();
    const steps = [...Object.values(ROW_STEPS), ROW_STEPS.append, transactionStep, optimizeStep];
    if (isIceberg && options.formatVersion !== 1) steps.push(equalityUpsertStep);
    const { write, apply } = random.pick(steps)(random, this.columns);
    const before = await this.table.snapshot();
    const previous = this.rows;
    const { version } = await write(this.table);
    this.rows = apply(previous);
    await this.checkFeed(previous, before.version, version);
  }

  async evolve(canRename) {
    const name = `c${this.random.below(1e6)}`;
    const [first, ...others] = this.columns;
    if (canRename && this.random.below(2) === 0) {
      await this.table.alter({ renameColumns: { [first]: name } });
      this.rows = this.rows.map(({ [first]: value, ...row }) => ({ ...row, [name]: value }));
      this.columns = [name, ...others];
    } else {
      await this.table.alter({ addColumns: `${name} string` });
      this.columns = [...this.columns, name];
    }
  }

  async restore() {
    const [version, past] = this.random.pick([...this.versions]);
    const { rows, columns } = this;
    const before = await this.table.snapshot();
    const result = await this.table.restore({ version });
    Object.assign(this, past);
    if (past.columns === columns) await this.checkFeed(rows, before.version, result.version);
  }

  /** Replaying the changes onto the rows before must give the rows after. */
  async checkFeed(previous, after, upTo) {
    if (upTo === after) return;
    const replayed = canonical(previous, this.columns);
    for await (const change of this.table.changes({ fromVersion: after + 1, toVersion: upTo })) {
      const [row] = canonical([change], this.columns);
      if (["insert", "update_postimage"].includes(change._change_type)) {
        replayed.push(row);
      } else {
        expect(replayed).toContain(row);
        replayed.splice(replayed.indexOf(row), 1);
      }
    }
    expect(replayed.sort()).toEqual(canonical(this.rows, this.columns));
  }

  async check(snapshot, { rows, columns }) {
    expect(snapshot.schema.map(({ name }) => name)).toEqual(["id", "part", "v", ...columns]);
    expect(canonical(await snapshot.scan().toArray(), columns)).toEqual(canonical(rows, columns));
    const { sql, holds } = randomPredicate(this.random);
    const matching = snapshot.scan({ where: sql });
    expect([sql, canonical(await matching.toArray(), columns)]).toEqual([
      sql,
      canonical(rows.filter(holds), columns),
    ]);
    expect(await matching.count()).toBe(rows.filter(holds).length);
  }

  async record() {
    const snapshot = await this.table.snapshot();
    await this.check(snapshot, this);
    // An Iceberg snapshot keeps the schema that it was made with.
    if (this.versions.has(snapshot.version)) return;
    this.versions.set(snapshot.version, { rows: this.rows, columns: this.columns });
  }
}

describe.each(TABLES)("random operations on a table: %s", (name, options) => {
  const seeds = Array.from({ length: SEEDS }, (_, index) => 1000 * name.length + index);

  test.each(seeds)("match a model at every version, with seed %d", async (seed) => {
    const schema = "id long not null, part string, v int, text string";
    const run = new ModelRun(
      await memoryTable({ schema, ...options }),
      options,
      seededRandom(seed),
    );
    if (!options.format) await run.record();
    await run.table.append((run.rows = [{ id: 0n, part: "a", v: 1, text: "first" }]));
    await run.record();
    for (let step = 0; step < STEPS; step++) {
      if (name.includes("upgraded") && step === STEPS / 2)
        await run.table.alter({ formatVersion: 3 });
      await run.step();
      await run.record();
    }
    const fresh = await run.reopen();
    for (const [version, past] of run.versions)
      await run.check(await fresh.snapshot({ version }), past);
    expect((await fresh.verify({ deep: true })).faults).toEqual([]);
  });
});
