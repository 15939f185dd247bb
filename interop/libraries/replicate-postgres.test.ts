import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "@jest/globals";
import { configure, DriverCatalog, dropReplication, MemoryStore, replicate, settings } from "varve";
import { ok, refused } from "../../packages/cli/test/support/varve.js";
import { memoryDriver } from "../../packages/core/test/catalog/memory-driver.js";
import { failureOf, rowsOf } from "../../packages/core/test/support/tables.js";
import { startPostgres } from "../support/postgres.js";
import { startPython } from "../support/python.js";
import { expectToSurviveKills } from "../support/replication-kills.js";
import { newDatabase } from "../support/source-databases.js";

const FORMATS = ["delta", "iceberg"];
const SIMPLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)";
const SLOTS = "SELECT * FROM pg_replication_slots WHERE database = current_database()";

let server, python, db;
beforeAll(async () => {
  [server, python] = await Promise.all([startPostgres(), startPython()]);
}, 600_000);
afterEach(() => db?.close());
afterAll(() => Promise.all([server?.stop(), python?.close()]));

async function until(condition) {
  while (!(await condition())) await sleep(100);
}

/** Each column's type, a value as SQL, and that value as Varve reads it. */
const VALUES = [
  ["bigint", "-9223372036854775808", -(2n ** 63n)],
  ["smallint", "-7", -7],
  [
    "numeric(38,10)",
    "'1234567890123456789012345678.0123456789'",
    "1234567890123456789012345678.0123456789",
  ],
  ["numeric", "'1e45'::numeric + 0.10", `1${"0".repeat(45)}.10`],
  ["real", "0.1", Math.fround(0.1)],
  ["float8", "'0.30000000000000004'", 0.1 + 0.2],
  ["float8", "'-Infinity'", -Infinity],
  ["boolean", "false", false],
  ["timestamptz", "'2026-03-29 02:30:00.000001+05:45'", "2026-03-28T20:45:00.000001Z"],
  ["timestamp", "'1969-12-31 23:59:59.999999'", "1969-12-31T23:59:59.999999"],
  ["date", "'0044-03-15 BC'", "-0043-03-15"],
  ["date", "'12000-01-01'", "+12000-01-01"],
  ["timetz", "'24:00:00-03'", "24:00:00-03"],
  ["interval", "'1 month 2 microseconds'", "1 mon 00:00:00.000002"],
  ["uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
  ["jsonb", `'{"n": 12345678901234567890.10}'`, '{"n": 12345678901234567890.10}'],
  ["bytea", "'\\x00ff'", Uint8Array.of(0, 255)],
  ["text", "'é😀\t\\'", "é😀\t\\"],
  ["mood", "'so, so'", "so, so"],
  ["mood[]", "ARRAY['so, so'::mood]", ["so, so"]],
  ["price", "1.5", "1.50"],
  ["text[]", `ARRAY['NULL', NULL, 'a"b', '', '{']`, ["NULL", null, 'a"b', "", "{"]],
  ["bigint[]", "'{9007199254740993}'", [9007199254740993n]],
  ["timestamptz[]", "'{2026-01-01 00:00:00.5Z}'", ["2026-01-01T00:00:00.500000Z"]],
  ["int[]", "'{}'", []],
  ["int GENERATED ALWAYS AS (40 + 2) STORED", "DEFAULT", 42],
];

describe.each(FORMATS)("into %s", (format) => {
  test("values are exact, in the copy and in the stream", async () => {
    const insert = (id) => `INSERT INTO t VALUES (${id}, ${VALUES.map(([, sql]) => sql)})`;
    db = await newDatabase(
      server,
      `CREATE TYPE mood AS ENUM ('so, so'); CREATE DOMAIN price AS numeric(6,2);
      CREATE TABLE t (id int PRIMARY KEY, ${VALUES.map(([type], i) => `c${i} ${type}`)}); ${insert(1)}`,
    );
    await db.sql(`ALTER DATABASE ${db.name} SET TimeZone = 'Asia/Tokyo'`);
    await db.sql(`ALTER DATABASE ${db.name} SET DateStyle = German`);
    await db.replicate({ format });
    await db.sql(insert(2));
    expect((await db.replicate()).tables).toMatchObject([{ rowsCopied: 0, changes: 1 }]);
    const values = Object.fromEntries(VALUES.map(([, , value], i) => [`c${i}`, value]));
    expect(await db.rows()).toEqual([1, 2].map((id) => ({ id, ...values })));
  });

  test("an unchanged TOAST value stays, also when its row changes its key", async () => {
    db = await newDatabase(
      server,
      `CREATE TABLE t (id int PRIMARY KEY, v int, big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
      INSERT INTO t SELECT i, 0, repeat(i::text, 9000) FROM generate_series(1, 3) i`,
    );
    await db.replicate({ format });
    await db.sql(`UPDATE t SET v = 1; UPDATE t SET id = 9 WHERE id = 2;
      UPDATE t SET id = 2 WHERE id = 3; UPDATE t SET id = 3, v = 2 WHERE id = 9`);
    await db.replicate();
    expect(await db.rows()).toEqual(await db.sql("SELECT * FROM t ORDER BY id"));
  });

  test("added and widened columns evolve the table, and a dropped one stops it", async () => {
    db = await newDatabase(server, SIMPLE);
    await db.replicate({ format });
    const after = async (sql) => (await db.sql(sql), (await db.replicate()).tables[0].rowsCopied);
    expect(await after(`UPDATE t SET v = 5; ALTER TABLE t ADD "Née (x)" text`)).toBe(0);
    expect(await after("ALTER TABLE t ADD b numeric(4,1) DEFAULT 7")).toBe(2);
    expect(await after("ALTER TABLE t ALTER id TYPE bigint, ALTER b TYPE numeric(9,3)")).toBe(2);
    expect(await after("ALTER TABLE t ALTER v TYPE int USING v * 2")).toBe(2);
    const rows = [1n, 2n].map((id) => ({ id, v: 10, "Née (x)": null, b: "7.000" }));
    expect(await db.rows()).toEqual(rows);

    await db.sql(
      "ALTER TABLE t DROP v; ALTER TABLE t ALTER b TYPE text; DELETE FROM t WHERE id = 1",
    );
    const { code, message } = await failureOf(db.replicate());
    expect(code).toBe("SOURCE_SCHEMA_CHANGED");
    expect(message).toMatch(/"v" was dropped or renamed.*--recopy t/);
    expect(await db.rows()).toEqual(rows);
    await db.replicate({ recopy: ["t"] });
    expect(await db.rows()).toEqual([{ id: 2n, "Née (x)": null, b: "7.000" }]);
  });

  test("20 kills under a random workload lose and double nothing", async () => {
    db = await newDatabase(server);
    const dialect = {
      storeOutOfLine: "ALTER TABLE accounts ALTER note SET STORAGE EXTERNAL;",
      widen: (table, column) => `ALTER TABLE ${table} ALTER ${column} TYPE bigint`,
    };
    await expectToSurviveKills({ db, dialect, format, python, seed: format.length });
  }, 600_000);
});

test("a partitioned table is followed, also when its partitions change", async () => {
  const partition = (n) => `CREATE TABLE p${n} PARTITION OF t FOR VALUES FROM (${n}0) TO (${n}9)`;
  db = await newDatabase(
    server,
    `CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
    ${partition(1)}; ${partition(2)}; INSERT INTO t VALUES (10, 1), (11, 1), (20, 2)`,
  );
  await db.replicate();
  for (const [sql, rowsCopied] of [
    ["UPDATE t SET id = 21 WHERE id = 11; UPDATE p1 SET v = 5", 0],
    ["ALTER TABLE t ADD w int DEFAULT 4", 3],
    ["TRUNCATE p2", 1],
    [`${partition(3)}; INSERT INTO t VALUES (30), (31); ALTER TABLE t DETACH PARTITION p1`, 2],
  ]) {
    await db.sql(sql);
    expect((await db.replicate()).tables).toMatchObject([{ rowsCopied }]);
    expect(await db.rows()).toEqual(await db.sql("SELECT * FROM t ORDER BY id"));
  }
  const both = await failureOf(db.replicate({ tables: ["t", "p2"] }));
  expect(both.message).toContain("is a partition of");
});

test("a transaction that outgrows memory lands whole", async () => {
  db = await newDatabase(server, SIMPLE);
  await db.replicate();
  await db.sql("INSERT INTO t SELECT i, i FROM generate_series(3, 60000) i");
  const { memoryLimit } = settings();
  configure({ memoryLimit: 128 * 2 ** 20 });
  const { tables } = await db.replicate().finally(() => configure({ memoryLimit }));
  expect(tables).toMatchObject([{ version: 1, rowsCopied: 60_000 }]);
});

test("a value with no counterpart stops it, and can be replicated as text", async () => {
  db = await newDatabase(server, "CREATE TABLE t (id int PRIMARY KEY, due date)");
  await db.replicate();
  await db.sql("INSERT INTO t VALUES (1, 'infinity')");
  expect((await failureOf(db.replicate())).message).toMatch(/"infinity".*--as-text t\.due/);
  await db.replicate({ asText: ["t.due"], recopy: ["t"] });
  await db.sql("INSERT INTO t VALUES (2, '2026-01-31')");
  await db.replicate();
  expect((await db.rows()).map(({ due }) => due)).toEqual(["infinity", "2026-01-31"]);
});

test("following frees the log while the tables are idle, and outlasts a lost connection", async () => {
  db = await newDatabase(server, `${SIMPLE}; CREATE TABLE other (n int)`);
  const stop = new AbortController();
  const statuses = [];
  const following = failureOf(
    db.replicate({ follow: true, signal: stop.signal, onStatus: (s) => statuses.push(s) }),
  );
  await until(() => statuses.length > 0);
  await db.sql("INSERT INTO other SELECT generate_series(1, 10000)");
  const [{ lsn }] = await db.sql("SELECT pg_current_wal_lsn() AS lsn");
  await until(async () => (await db.sql(`${SLOTS} AND confirmed_flush_lsn >= '${lsn}'`)).length);
  expect(await (await db.open()).history()).toHaveLength(1);

  await db.sql(`SELECT pg_terminate_backend(active_pid) FROM (${SLOTS}) s; TRUNCATE t`);
  await until(() => statuses.at(-1).tables[0].changes === 1);
  expect(statuses.some(({ lagMs }) => lagMs > 0)).toBe(true);
  stop.abort();
  expect((await following).code).toBe("ABORTED");
  expect(await db.rows()).toEqual([]);
});

test.each([
  [
    "a lost slot",
    () => db.sql(`SELECT pg_drop_replication_slot(slot_name) FROM (${SLOTS}) s`),
    "is gone",
  ],
  ["a restored replica", async () => (await db.open()).restore({ version: 0 }), "moved past it"],
  ["a table that was made anew", () => db.sql(`DROP TABLE t; ${SIMPLE}`), "another table"],
])("%s is refused as a gap", async (_, cause, reason) => {
  db = await newDatabase(server, SIMPLE);
  await db.replicate();
  await db.sql("UPDATE t SET v = 3");
  await db.replicate();
  await cause();
  await db.sql("INSERT INTO t VALUES (3, 3)");
  const { code, message } = await failureOf(db.replicate());
  expect([code, message]).toEqual(["REPLICATION_GAP", expect.stringContaining(reason)]);
  await db.replicate({ recopy: ["t"] });
  await db.sql("DELETE FROM t WHERE id = 1");
  await db.replicate();
  expect(await db.rows()).toEqual(await db.sql("SELECT * FROM t ORDER BY id"));
});

test("each missing prerequisite is named with its fix, and leaves nothing behind", async () => {
  db = await newDatabase(
    server,
    "CREATE TABLE t (id int); CREATE ROLE app LOGIN PASSWORD 'hunter2'",
  );
  const url = db.url.replace(/\/\/.*@/, "//app:hunter2@");
  const message = async () => (await failureOf(db.replicate({}, url))).message;
  const runFix = async (pattern) => {
    const text = await message();
    expect(text).toMatch(pattern);
    expect(await db.sql(SLOTS)).toEqual([]);
    await db.sql(text.replace(/.*run: /i, ""));
  };
  await runFix(/ALTER ROLE app REPLICATION/);
  await runFix(/GRANT SELECT ON public.t TO app/);
  expect(await message()).toMatch(/has no key.*primary key/);
  await db.sql("ALTER TABLE t ADD PRIMARY KEY (id); INSERT INTO t VALUES (1)");
  await runFix(/must own them.*CREATE PUBLICATION/);
  await db.replicate({}, url);
  const table = await db.open();
  const stored = [await table.history(), (await table.snapshot()).properties];
  expect(JSON.stringify(stored)).not.toContain("hunter2");
  const wrong = await failureOf(db.replicate({}, url.replace("hunter2", "hunter3")));
  expect(wrong.message).toMatch(/^postgres:\/\/127[^@]*password authentication failed/);
});

test("a wrong wal_level is named with its fix", async () => {
  const plain = await startPostgres({ wal_level: "replica" });
  const failure = failureOf(replicate(plain.url(), "unused", { tables: ["t"] }));
  const { message } = await failure.finally(() => plain.stop());
  expect(message).toContain("ALTER SYSTEM SET wal_level = logical");
});

test("the command adds and removes tables, and removes what it created", async () => {
  db = await newDatabase(
    server,
    `${SIMPLE}; CREATE SCHEMA s; CREATE TABLE s."U" AS TABLE t; ALTER TABLE s."U" ADD PRIMARY KEY (id)`,
  );
  const command = (...flags) => ["replicate", db.url, db.lake, ...flags];
  await ok(command("--tables", "t"));
  await db.sql("DELETE FROM t WHERE id = 1");
  expect(await ok(command("--tables", "t,s.U"))).toMatchObject([
    { table: "t", changes: 1 },
    { table: "s.U", rowsCopied: 2 },
  ]);
  expect((await refused(command("--tables", "s.U"))).message).toContain("--drop --tables t");
  await ok(command("--drop", "--tables", "t"));
  await ok(command("--tables", "s.U"));
  expect((await refused(command("--tables", "t,s.U"))).code).toBe("REPLICATION_GAP");
  expect((await dropReplication(db.url, db.lake)).removed).toHaveLength(2);
  expect([await db.sql(SLOTS), await db.sql("TABLE pg_publication")]).toEqual([[], []]);
});

test("it replicates into a catalog", async () => {
  db = await newDatabase(server, SIMPLE);
  const catalog = new DriverCatalog(memoryDriver({}), { storage: new MemoryStore() });
  const run = () => replicate(db.url, { catalog, namespace: "shop" }, { tables: ["t"] });
  await run();
  await db.sql("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD w int DEFAULT 3");
  await run();
  await db.sql("UPDATE t SET v = 0");
  await run();
  expect(await rowsOf(await catalog.openTable("shop", "t"))).toEqual([{ id: 2, v: 0, w: 3 }]);
});
