/** Runs a random workload with schema changes, and kills the replicator again and again meanwhile. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect } from "@jest/globals";
import { seededRandom } from "../../packages/core/test/support/random.js";
import { sortedBy } from "../../packages/core/test/support/tables.js";

const CLI = fileURLToPath(new URL("../../dist/cli/src/main.js", import.meta.url));
const KILLS = 20;
const KILLS_IN_FIRST_COPY = 3;
const ACCOUNTS = 3000;
const TABLES = ["accounts", "events"];
const PEERS = {
  delta: "result = delta_rows(path)",
  iceberg: "result = rows(iceberg_table(path).scan().to_arrow())",
};

/** Every transaction keeps the sum of the balances at 0, so half of one would show. */
class Workload {
  #ids = Array.from({ length: ACCOUNTS }, (_, id) => id);
  #nextId = ACCOUNTS;
  #columns = ["visits"];
  #alterations = 0;

  constructor(
    readonly db,
    readonly dialect,
    readonly random,
  ) {}

  async setUp() {
    await this.db.sql(`
      CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL, visits int, note text);
      CREATE TABLE events (id int, part varchar(9), amount int, PRIMARY KEY (part, id));
      ${this.dialect.storeOutOfLine}
      INSERT INTO accounts VALUES ${this.#ids.map((id) => `(${id}, 0, 0, ${this.#note(id)})`)}`);
  }

  #note(seed) {
    return seed % 20 === 0 ? `repeat('n${seed}', 800)` : `'n${seed}'`;
  }

  #statements() {
    const { below, pick } = this.random;
    // Most changes go to a few rows, so that they pile up within one commit.
    const at = below(below(4) ? 25 : this.#ids.length - 1);
    const [id, other, fresh, amount] = [this.#ids[at], this.#ids.at(-1), this.#nextId++, below(99)];
    const add = (to, sum) => `UPDATE accounts SET balance = balance + ${sum} WHERE id = ${to}`;
    const insert = (key) =>
      `INSERT INTO accounts (id, balance, note) VALUES (${key}, 0, ${this.#note(20 * below(3) + below(2))})`;
    const empty = add(
      other,
      `(SELECT balance FROM (SELECT balance FROM accounts WHERE id = ${id} LIMIT 1) a)`,
    );
    const remove = `DELETE FROM accounts WHERE id = ${id}`;
    return pick([
      () => [add(id, amount), add(other, -amount)],
      () => [
        add(id, amount),
        `INSERT INTO events VALUES (${fresh}, 'p${below(3)}', 1)`,
        add(other, -amount),
      ],
      () => [`UPDATE accounts SET id = ${(this.#ids[at] = fresh)} WHERE id = ${id}`],
      () => [`UPDATE accounts SET ${pick(this.#columns)} = ${amount} WHERE id % 97 = ${below(97)}`],
      () => [`UPDATE accounts SET note = ${this.#note(20 * fresh)} WHERE id = ${id}`],
      () => (this.#ids.splice(at, 0, fresh), [insert(fresh)]),
      () => [insert(fresh), `DELETE FROM accounts WHERE id = ${fresh}`, insert(fresh)],
      () => (this.#ids.splice(at, 1), [empty, remove]),
      () => [empty, remove, insert(id)],
      () => [`UPDATE events SET part = 'moved', amount = amount + 1 WHERE id % 7 = ${below(7)}`],
      () => [`DELETE FROM events WHERE id % 11 = ${below(11)}`],
    ])();
  }

  async step() {
    const count = 1 + this.random.below(4);
    const statements = Array.from({ length: count }, () => this.#statements()).flat();
    await this.db.sql(`BEGIN; ${statements.join("; ")}; COMMIT`);
  }

  async alter() {
    const column = `c${++this.#alterations}`;
    const [plain, filled] = ["int", "int DEFAULT 7"].map(
      (type) => `ALTER TABLE accounts ADD ${column} ${type}`,
    );
    const widen = this.dialect.widen("accounts", this.#columns.at(-1));
    const statement = [plain, "TRUNCATE TABLE events", filled, widen][this.#alterations % 4];
    await this.db.sql(statement);
    if (statement.includes(" ADD ")) this.#columns.push(column);
  }
}

/** Starts the replicator, and kills it a moment after it has printed something that matches. */
async function runAndKill(db, format, pattern, delayMs) {
  const child = spawn(process.execPath, [
    ...[CLI, "replicate", db.url, db.lake, "--tables", TABLES.join(), "--follow"],
    ...["--table-format", format, "--max-delay", "20ms"],
  ]);
  const exited = once(child, "close");
  let log = "";
  const matched = new Promise((resolve) =>
    child.stderr.on("data", (chunk) => pattern.test((log += chunk)) && resolve(undefined)),
  );
  await Promise.race([exited, matched.then(() => sleep(delayMs))]);
  child.kill("SIGKILL");
  expect({ log, end: await exited }).toEqual({ log, end: [null, "SIGKILL"] });
}

const comparable = (rows) =>
  sortedBy(
    rows.map((row) =>
      Object.fromEntries(
        Object.entries(row).map(([name, value]) => [name, value === null ? null : String(value)]),
      ),
    ),
    "id",
  );

export async function expectToSurviveKills({ db, dialect, format, python, seed }) {
  const workload = new Workload(db, dialect, seededRandom(seed));
  const { below } = seededRandom(seed + 1);
  await workload.setUp();
  let [isRunning, alterationsDue] = [true, 0];
  const working = (async () => {
    for (; isRunning; await sleep(15)) {
      await workload.step();
      for (; alterationsDue > 0; alterationsDue--) await workload.alter();
    }
  })();
  try {
    for (let kill = 0; kill < KILLS; kill++) {
      const isEarly = kill < KILLS_IN_FIRST_COPY;
      const pattern = isEarly || kill % 4 === 0 ? /\S/ : /Applied/;
      // A schema change comes while the replicator runs, or while it is down.
      if (!isEarly && kill % 2 === 1) setTimeout(() => alterationsDue++, below(900));
      await Promise.race([working, runAndKill(db, format, pattern, below(isEarly ? 200 : 500))]);
    }
  } finally {
    isRunning = false;
    await working;
  }
  await db.replicate({ tables: TABLES, format });

  for (const name of TABLES) {
    const source = comparable(await db.sql(`SELECT * FROM ${name}`));
    expect(comparable(await db.rows(name))).toEqual(source);
    const path = join(db.lake, name);
    expect(comparable(await python.run(PEERS[format], { path }))).toEqual(source);
  }
  const accounts = await db.open("accounts");
  expect((await accounts.snapshot()).schema.length).toBeGreaterThan(6);
  for (const { version } of await accounts.history({ limit: 40 })) {
    const rows = await (
      await accounts.snapshot({ version })
    )
      .scan({ columns: ["balance"] })
      .toArray();
    expect([version, rows.reduce((sum, { balance }) => sum + balance, 0)]).toEqual([version, 0]);
  }
}
