import { afterAll, afterEach, beforeAll, expect, test } from "@jest/globals";
import { failureOf } from "../../packages/core/test/support/tables.js";
import { startMysql } from "../support/mysql.js";
import { startPython } from "../support/python.js";
import { expectToSurviveKills } from "../support/replication-kills.js";
import { newDatabase } from "../support/source-databases.js";

const SIMPLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)";

let server, python, db;
beforeAll(async () => {
  [server, python] = await Promise.all([startMysql(), startPython()]);
}, 600_000);
afterEach(() => db?.close());
afterAll(() => Promise.all([server?.stop(), python?.close()]));

const source = () => db.sql("SELECT * FROM t ORDER BY id");

/** Each column's type, a value as SQL, and that value as Varve reads it. */
const VALUES = [
  ["bigint unsigned", "18446744073709551615", "18446744073709551615"],
  ["bigint", "-9223372036854775808", -(2n ** 63n)],
  ["int unsigned", "4294967295", 4294967295n],
  ["int", "-2147483648", -2147483648],
  ["mediumint", "-8388608", -8388608],
  ["tinyint unsigned", "255", 255],
  [
    "decimal(38,10)",
    "-1234567890123456789012345678.0000000001",
    "-1234567890123456789012345678.0000000001",
  ],
  ["decimal(65,30)", "0.5", `0.5${"0".repeat(29)}`],
  ["float", "1.2345678", Math.fround(1.2345678)],
  ["double", "0.30000000000000004", 0.1 + 0.2],
  ["timestamp(6)", "'2026-03-29 02:30:00.000001+05:45'", "2026-03-28T20:45:00.000001Z"],
  ["datetime(6)", "'9999-12-31 23:59:59.999999'", "9999-12-31T23:59:59.999999"],
  ["datetime(1)", "'1000-01-01 00:00:00.5'", "1000-01-01T00:00:00.500000"],
  ["date", "'2024-02-29'", "2024-02-29"],
  ["time(6)", "'-838:59:58.000001'", "-838:59:58.000001"],
  ["time(3)", "'-00:00:00.5'", "-00:00:00.500"],
  ["time(1)", "'12:00:01.9'", "12:00:01.9"],
  ["time", "'-00:01:00'", "-00:01:00"],
  ["year", "0", 0],
  ["year", "2155", 2155],
  ["enum('a,b', 'it''s')", "'it''s'", "it's"],
  ["set('x', 'y', 'z')", "'z,x'", "x,z"],
  ["bit(10)", "b'1000000001'", Uint8Array.of(2, 1)],
  ["binary(3)", "x'ff00'", Uint8Array.of(255, 0, 0)],
  ["blob", "x'00ff'", Uint8Array.of(0, 255)],
  ["varchar(300)", "'é😀 '", "é😀 "],
  ["char(9) CHARACTER SET latin1", "'€é'", "€é"],
  ["text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "'é'", "é"],
  ["point", "point(0, 0)", Uint8Array.of(0, 0, 0, 0, 1, 1, ...new Array(19).fill(0))],
  ["int AS (40 + 2) VIRTUAL", "DEFAULT", 42],
];

test.each(["delta", "iceberg"])(
  "values are exact in %s, in the copy and in the stream",
  async (format) => {
    const insert = (id) => `INSERT INTO t VALUES (${id}, ${VALUES.map(([, sql]) => sql)})`;
    const columns = VALUES.map(([type], i) => `c${i} ${type}`);
    db = await newDatabase(
      server,
      `CREATE TABLE t (id int PRIMARY KEY, ${columns}, KEY ((id + 1))); ${insert(1)}`,
    );
    await db.replicate({ format });
    await db.sql(insert(2));
    expect((await db.replicate()).tables).toMatchObject([{ rowsCopied: 0, changes: 1 }]);
    const values = Object.fromEntries(VALUES.map(([, , value], i) => [`c${i}`, value]));
    expect(await db.rows()).toEqual([1, 2].map((id) => ({ id, ...values })));
  },
);

test("JSON in the stream is the text that a query gives", async () => {
  db = await newDatabase(server, "CREATE TABLE t (id int PRIMARY KEY, doc json)");
  await db.replicate();
  const documents = [
    `'{"b": [1, -70000, 18446744073709551615, true, null], "10": {}, "9": "é\\\\n\\\\u0001", "__proto__": 1}'`,
    "'[1.0, -0.0, 0.1, 1e14, 1e15, 1.5e300, 1e-5, 1e-15, 1.5e-16, 1234567890123456.7, 123456789012345678e0]'",
    "json_array(1.50, -12345678901234567890.000000001, 0.001, x'00ff', repeat(x'ab', 90))",
    "json_array(date'2026-01-31', time'-01:02:03.5', timestamp'2026-01-31 01:02:03.000004')",
    "json_object('long', repeat('x', 70000), 'n', 70000, 'm', -1)",
    ...["'null'", "'-7'", `'""'`],
  ];
  await db.sql(`INSERT INTO t VALUES ${documents.map((sql, id) => `(${id}, ${sql})`)}`);
  await db.replicate();
  expect(await db.rows()).toEqual(await source());
});

test.each([
  ["ALTER TABLE t ADD a text, ADD INDEX (v); UPDATE t SET a = 'x' WHERE id = 1", 0],
  ["TRUNCATE t; INSERT INTO t VALUES (3, 3); FLUSH BINARY LOGS; UPDATE t SET id = 4", 0],
  ["CREATE TABLE u (t int PRIMARY KEY); ALTER TABLE u MODIFY t bigint; TRUNCATE u", 0],
  ["ALTER TABLE t ADD a int DEFAULT 7; ALTER TABLE t ALTER a SET DEFAULT NULL", 2],
  ["ALTER TABLE t DROP v; ALTER TABLE t ADD v int", 2],
  ["CREATE TABLE u LIKE t; INSERT INTO u VALUES (9, 9); RENAME TABLE t TO old, u TO t", 1],
  ["SET binlog_format = STATEMENT; UPDATE t SET v = 0", 2],
  ["SET binlog_row_image = MINIMAL; UPDATE t SET id = 5 WHERE id = 1", 2],
])("follows %s", async (sql, rowsCopied) => {
  db = await newDatabase(server, SIMPLE);
  await db.replicate();
  await db.sql(sql);
  expect((await db.replicate()).tables).toMatchObject([{ rowsCopied }]);
  expect(await db.rows()).toEqual(await source());
});

test("a purged binlog is a gap only if the table has not been past it", async () => {
  db = await newDatabase(server, SIMPLE);
  const purge = async () => {
    const [{ File }] = await db.sql("SHOW BINARY LOG STATUS");
    await db.sql(`PURGE BINARY LOGS TO '${File}'`);
  };
  await db.replicate();
  await db.sql("FLUSH BINARY LOGS");
  await db.replicate();
  await purge();
  await db.replicate();
  await db.sql("DELETE FROM t WHERE id = 1; FLUSH BINARY LOGS");
  await purge();
  const { code, message } = await failureOf(db.replicate());
  expect([code, message]).toEqual(["REPLICATION_GAP", expect.stringMatching(/purged.*--recopy t/)]);
  await db.replicate({ recopy: ["t"] });
  expect(await db.rows()).toEqual(await source());
});

test.each([
  ["its copy", undefined],
  ["a change in a later file", "FLUSH BINARY LOGS; UPDATE t SET v = 0"],
  ["an idle time", "FLUSH BINARY LOGS"],
])("a binlog that was reset and has regrown after %s is a gap", async (_, sql) => {
  db = await newDatabase(server, SIMPLE);
  // A file records its creation to the second, and a quick copy would end in that same second.
  await db.sql("DO SLEEP(1 - MICROSECOND(NOW(6)) / 1e6); RESET BINARY LOGS AND GTIDS");
  await db.replicate();
  if (sql) {
    await db.sql(`DO SLEEP(1); ${sql}`);
    await db.replicate();
    await db.replicate();
  }
  const reset = sql
    ? "DO SLEEP(1); RESET BINARY LOGS AND GTIDS TO 2"
    : "RESET BINARY LOGS AND GTIDS";
  await db.sql(`DELETE FROM t WHERE id = 1; ${reset}`);
  for (let id = 3; id < 9; id++) await db.sql(`INSERT INTO t VALUES (${id}, 0)`);
  const { code, message } = await failureOf(db.replicate());
  expect([code, message]).toEqual(["REPLICATION_GAP", expect.stringMatching(/log was reset, and/)]);
  await db.replicate({ recopy: ["t"] });
  await db.replicate();
  expect(await db.rows()).toEqual(await source());
});

test("each missing prerequisite is named with its fix", async () => {
  db = await newDatabase(
    server,
    "CREATE TABLE t (id int); CREATE USER app IDENTIFIED BY 'hunter2'",
  );
  await db.sql(`GRANT SELECT ON ${db.name}.* TO app; SET GLOBAL binlog_row_metadata = MINIMAL`);
  const url = db.url.replace(/\/\/.*@/, "//app:hunter2@");
  const runFix = async (pattern) => {
    const { message } = await failureOf(db.replicate({}, url));
    expect(message).toMatch(pattern);
    await db.sql(message.replace(/.*Run: /, "").replace("...", "id"));
  };
  await runFix(/SET PERSIST binlog_row_metadata = 'FULL'/);
  await runFix(/GRANT REPLICATION SLAVE/);
  await runFix(/has no key/);
  await runFix(/GRANT SELECT, LOCK TABLES/);
  await db.replicate({}, url);
  await db.sql("INSERT INTO t VALUES (1)");
  await db.replicate({}, url);
  expect(await db.rows()).toEqual([{ id: 1 }]);
  const wrong = await failureOf(db.replicate({}, url.replace("hunter2", "hunter3")));
  expect([wrong.code, wrong.message.includes("hunter")]).toEqual(["SOURCE_FAILED", false]);
});

test("legacy text in the stream is what a query gives, or its character set is refused", async () => {
  db = await newDatabase(
    server,
    "CREATE TABLE t (id int PRIMARY KEY, a varchar(256), b text, c enum('é€')) CHARACTER SET latin1",
  );
  await db.replicate();
  const everyByte = `x'${Buffer.from(Array.from({ length: 256 }, (_, i) => i)).toString("hex")}'`;
  await db.sql(`INSERT INTO t VALUES (1, ${everyByte}, ${everyByte}, 1)`);
  expect((await db.replicate()).tables).toMatchObject([{ rowsCopied: 0, changes: 1 }]);
  expect(await db.rows()).toEqual(await source());

  await db.sql("ALTER TABLE t ADD d text CHARACTER SET sjis; UPDATE t SET d = '〜'");
  const { message } = await failureOf(db.replicate());
  expect(message).toMatch(/column d .* is in sjis/);
  await db.sql("ALTER TABLE t MODIFY d text CHARACTER SET utf8mb4");
  await db.replicate();
  expect(await db.rows()).toEqual(await source());
});

test("a zero date stops it, and can be replicated as text", async () => {
  db = await newDatabase(
    server,
    "SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, due date)",
  );
  await db.sql("INSERT INTO t VALUES (1, '0000-00-00')");
  expect((await failureOf(db.replicate())).message).toMatch(/"0000-00-00".*--as-text t\.due/);
  await db.replicate({ asText: ["t.due"] });
  expect(await db.rows()).toEqual([{ id: 1, due: "0000-00-00" }]);
});

test.each(["delta", "iceberg"])(
  "20 kills under a random workload lose and double nothing in %s",
  async (format) => {
    db = await newDatabase(server);
    const dialect = {
      storeOutOfLine: "",
      widen: (table, column) => `ALTER TABLE ${table} MODIFY ${column} bigint`,
    };
    await expectToSurviveKills({ db, dialect, format, python, seed: format.length });
  },
  600_000,
);
