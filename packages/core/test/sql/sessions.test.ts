import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { DriverCatalog, MemoryStore, schemaToString, Table } from "varve";
import { sql, SqlSession } from "varve/sql";
import { memoryDriver } from "../catalog/memory-driver.js";
import { failureOf, rowsOf, storedFiles, temporaryFolder } from "../support/tables.js";

function open(more = {}) {
  const storage = new MemoryStore();
  const catalog = new DriverCatalog(memoryDriver(), { storage });
  const options = { tables: { t: "memory:///t" }, catalogs: { catalog }, storage, ...more };
  const session = new SqlSession(options);
  return {
    ...{ session, storage, options },
    values: async (text) => (await (await session.sql(text)).toArray()).map(Object.values),
    table: () => Table.open("memory:///t", { storage }),
  };
}

describe.each(["delta", "iceberg"])("on %s", (format) => {
  const ORDERS = `
    CREATE TABLE t (id int, day date) USING ${format} PARTITIONED BY (day);
    INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-01-01'), (3, '2024-01-02');
    INSERT INTO t VALUES (10, '2024-01-01');`;

  test("rewrite_data_files runs as guides spell it, in a catalog and on a named table", async () => {
    const call = `-- Compact.
      CALL catalog.system.rewrite_data_files(table = 'db.orders', /* all of it */
        options = map('rewrite-all', 'true', 'delete-file-threshold', '10'));`;
    for (const more of [{}, { tables: { "db.orders": "memory:///o" }, catalogs: {} }]) {
      const { session, options } = open(more);
      await session.script(`${more.tables ? "" : "CREATE NAMESPACE db;"}
        CREATE TABLE db.orders (id int) USING ${format};
        INSERT INTO db.orders VALUES (1); INSERT INTO db.orders VALUES (2)`);
      const few =
        "CALL system.rewrite_data_files('db.orders', options => map('min-input-files', 3))";
      expect((await sql(few, options)).outcome.result.committed).toBe(false);
      expect((await sql(call, options)).outcome.result.metrics).toMatchObject({
        filesRemoved: 2,
        filesAdded: 1,
      });
    }
  });

  test("CREATE OR REPLACE is one commit, which keeps the history", async () => {
    const { session, values, table } = open();
    await session.script(ORDERS);
    const before = await (await table()).snapshot();
    await session.sql(
      "CREATE OR REPLACE TABLE t (day date, id string NOT NULL, n int) AS SELECT day, 'x' || id, id FROM t WHERE id > 2",
    );
    const after = await (await table()).snapshot();
    expect([after.version, after.partitionBy]).toEqual([before.version + 1, []]);
    expect(schemaToString(after.schema)).toMatch(/^day date, id string not null, n int/i);
    expect(await values("SELECT id, n FROM t ORDER BY n")).toEqual([
      ["x3", 3],
      ["x10", 10],
    ]);
    expect(await values(`SELECT sum(id) FROM t VERSION AS OF ${before.version}`)).toEqual([[16n]]);

    const other = format === "delta" ? "iceberg" : "delta";
    await failureOf(session.sql(`CREATE OR REPLACE TABLE t (day date) USING ${other}`));
    await failureOf(session.sql("REPLACE TABLE t AS SELECT day, 1 / (n - 3) AS n FROM t"));
    expect((await (await table()).snapshot()).version).toBe(after.version);
    await session.sql("REPLACE TABLE t (day date)");
    expect(await values("FROM t")).toEqual([]);
  });

  test("a replaced table forgets the deletes of the old one", async () => {
    const { session, values, table } = open();
    const define = () => session.sql(`CREATE OR REPLACE TABLE t (id int, seq int) USING ${format}`);
    const spec = { on: ["id"], sequenceBy: "seq", deleteWhen: "seq = 9" };
    await define();
    await (await table()).upsert([{ id: 1, seq: 9 }], spec);
    await define();
    await (await table()).upsert([{ id: 1, seq: 1 }], spec);
    expect(await values("FROM t")).toEqual([[1, 1]]);
  });

  test("DROP TABLE deletes files only with PURGE, and only the table's", async () => {
    const { session, storage, values } = open();
    await session.script(`DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS other; ${ORDERS}`);
    expect((await failureOf(session.sql("DROP TABLE t"))).message).toContain("add PURGE");
    for (const path of [
      "t/notes.txt",
      "t/exports/may.parquet",
      "t/_old/model.bin",
      "t/metadata/notes.txt",
      "t/inner/_delta_log/0.checkpoint.parquet",
    ]) {
      await storage.put(path, Uint8Array.of(1));
      expect((await failureOf(session.sql("DROP TABLE t PURGE"))).message).toContain(
        path.split("/")[1],
      );
      await storage.delete([path]);
    }
    expect(await values("SELECT count(id) FROM t")).toEqual([[4n]]);
    await session.sql("DROP TABLE t PURGE");
    expect(await storedFiles({ storage })).toEqual([]);
    expect(await values("SHOW TABLES")).toEqual([]);
    await session.sql(`CREATE OR REPLACE TABLE t USING ${format} AS SELECT 1 AS one`);
    expect(await values("FROM t")).toEqual([[1]]);
  });

  test("EXPLAIN counts the files that are read and skipped", async () => {
    const { session } = open();
    await session.script(ORDERS);
    const explain = async (query) => (await session.sql(`EXPLAIN ${query}`)).toArray();
    expect(await explain("SELECT id FROM t WHERE day = '2024-01-01' AND id > 5")).toMatchObject([
      { table: "t", filesRead: 1n, filesSkipped: 2n, columns: ["id", "day"] },
    ]);
    expect(await explain("FROM t LIMIT 1")).toMatchObject([{ filesRead: 1n, filesSkipped: 2n }]);
    expect(await explain("FROM t WHERE false")).toMatchObject([
      { filesRead: 0n, filesSkipped: 3n },
    ]);
  });

  test("metadata tables can be queried like any other", async () => {
    const { session, values, table } = open();
    await session.script(`${ORDERS} ALTER TABLE t CREATE TAG v1;`);
    const { snapshotId, version } = await (await table()).snapshot();
    const id = snapshotId ?? BigInt(version);
    expect(
      await values("SELECT partition.day, record_count, file_count FROM t.partitions ORDER BY 1"),
    ).toEqual([
      ["2024-01-01", 3n, 2],
      ["2024-01-02", 1n, 1],
    ]);
    expect(await values("SELECT count(*), sum(record_count) FROM 'memory:///t'.files")).toEqual([
      [3n, 4n],
    ]);
    expect(await values(`SELECT count(*) FROM t.files VERSION AS OF ${version - 1}`)).toEqual([
      [2n],
    ]);
    expect(
      await values(`SELECT s.snapshot_id, h.is_current_ancestor, r.type FROM t.refs r
        JOIN t.snapshots s USING (snapshot_id) JOIN t.history h USING (snapshot_id) WHERE name = 'v1'`),
    ).toEqual([[id, true, "TAG"]]);
    expect((await values("DESCRIBE t.history"))[0][0]).toBe("made_current_at");
  });
});

test("Iceberg's own clauses and metadata", async () => {
  const { session, values, table } = open();
  await session.script(`
    CREATE TABLE t (id int, ts timestamp) USING iceberg
      TBLPROPERTIES ('format-version' = '1', 'write.delete.mode' = 'merge-on-read');
    /* Upgrade. */ ALTER TABLE t SET -- to V2
      FORMAT_VERSION 2;
    ALTER TABLE t ADD PARTITION FIELD bucket(4, id);
    ALTER TABLE t REPLACE PARTITION FIELD bucket(4,id) WITH days(ts);
    INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-01-01');
    DELETE FROM t WHERE id = 1;`);
  expect(await (await table()).describe()).toMatchObject({
    details: { formatVersion: 2 },
    partitionBy: ["day(ts)"],
  });
  expect(
    await values("SELECT content, record_count, partition.ts_day FROM t.files ORDER BY 1"),
  ).toEqual([
    [0, 2n, "2024-01-01"],
    [1, 1n, "2024-01-01"],
  ]);
  expect(await values("SELECT sum(added_delete_files_count) FROM t.manifests")).toEqual([[1n]]);
  expect(
    await values("SELECT summary['added-records'] FROM t.snapshots WHERE operation = 'append'"),
  ).toContainEqual(["2"]);
});

test("a script stops at its first error, and gives the line", async () => {
  const { session, table } = open();
  await session.sql("CREATE TABLE t (id int NOT NULL, note string)");
  const failures = [
    ["SELECT 1,\n  FROM", 5],
    ["INSERT INTO t\nVALUES (NULL, '')", 4],
    ["DELETE FROM t\nWHERE nope IN (SELECT 1)", 4],
    ["SELECT 1 / (id - id) FROM t", 4],
    ["\nSELECT 'open", 5],
  ];
  for (const [statement, line] of failures) {
    const error = await failureOf(
      session.script(
        `INSERT INTO t VALUES (1, ';');;\r\n-- a ; comment\n\n${statement};\nTRUNCATE TABLE t`,
      ),
    );
    expect(error.details).toMatchObject({ line, statementsCompleted: 1 });
    expect(error.message).toContain(`stopped at line ${line}.`);
  }
  expect(await rowsOf(await table())).toHaveLength(failures.length);
});

test("a script's parameters are numbered across its statements, and checked first", async () => {
  const { session, values } = open();
  const script = `CREATE TABLE t AS SELECT ? AS a UNION ALL SELECT 'kept';
    DELETE FROM t WHERE a IN (SELECT ?); INSERT INTO t VALUES (?)`;
  for (const params of [["x"], ["x", "x", "y", "z"]])
    await failureOf(session.script(script, { params }));
  expect(await session.script(script, { params: ["x", "x", "y"] })).toHaveLength(3);
  expect(await values("FROM t ORDER BY a")).toEqual([["kept"], ["y"]]);
});

test("a temporary view follows its tables, and ends with its session", async () => {
  const { session, values, options } = open();
  await session.script(`
    CREATE NAMESPACE a; CREATE NAMESPACE b;
    CREATE TABLE b.n AS SELECT 100 AS id; CREATE TABLE b.files AS SELECT 7 AS id;
    CREATE TABLE placed LOCATION 'memory:///placed' AS SELECT 5 AS id;
    USE a; CREATE TABLE n AS SELECT 1 AS id;
    CREATE TEMP VIEW v (twice) AS WITH w AS (SELECT id * 2 FROM n) FROM w;
    CREATE OR REPLACE TEMPORARY VIEW both_ AS SELECT x.twice + y.twice AS s FROM v x JOIN v y USING (twice);
    INSERT INTO n FROM placed; USE catalog.b;`);
  expect(await values("SELECT s, id FROM both_, n ORDER BY s")).toEqual([
    [4, 100],
    [20, 100],
  ]);
  expect(await values("SELECT id, file_count FROM catalog.b.files, b.n.partitions")).toEqual([
    [7, 1],
  ]);
  expect(await values("SHOW TABLES LIKE 'V|*l*e*'")).toEqual([
    ["", "placed", false],
    ["", "v", true],
    ["b", "files", false],
  ]);
  for (const [statement, problem] of [
    ["CREATE OR REPLACE TEMP VIEW v AS FROM both_", "itself"],
    ["CREATE TEMP VIEW v AS SELECT 1", "already has"],
    ["CREATE TEMP VIEW w AS SELECT nope FROM v", "nope"],
    ["DELETE FROM v", "temporary view"],
  ]) {
    expect((await failureOf(session.sql(statement))).message).toContain(problem);
  }
  await session.sql("DROP VIEW both_");
  expect(await values("SHOW VIEWS")).toEqual([["", "v", true]]);
  expect((await failureOf(sql("FROM v", options))).code).toBe("TABLE_NOT_FOUND");
  expect((await failureOf(sql("CREATE TEMP VIEW v AS SELECT 1"))).message).toContain("SqlSession");
});

test("readOnly lets a statement read what it was given, and nothing else", async () => {
  const folder = temporaryFolder();
  const [t, other, prices] = ["t", "other", "prices.csv"].map((name) => join(folder, name));
  for (const path of [t, other]) await Table.create(path, { rows: [{ id: 1 }] });
  writeFileSync(prices, "price\n5\n");
  const { session, values } = open({ tables: { t, prices }, readOnly: true, storage: undefined });
  await session.sql("CREATE TEMP VIEW v AS FROM t, prices");
  expect(await values("SELECT id, price, record_count FROM v, t.files")).toEqual([[1n, 5n, 1n]]);
  for (const statement of [
    ...[`'${other}'`, `'${prices}'`, `delta.\`${other}\``, `'${other}'.files`].map(
      (it) => `FROM ${it}`,
    ),
    `FROM table_changes('${other}', 0)`,
    `SELECT (SELECT max(id) FROM '${other}') FROM t`,
    `CREATE TEMP VIEW w AS FROM '${other}'`,
    ...["EXPLAIN FROM", "DESCRIBE", "DESCRIBE HISTORY", "SHOW TBLPROPERTIES"].map(
      (it) => `${it} '${other}'`,
    ),
    ...["DROP TABLE t PURGE", "CREATE OR REPLACE TABLE t (a int)", "ALTER TABLE t CREATE TAG a"],
  ]) {
    expect([statement, (await failureOf(session.sql(statement))).code]).toEqual([
      statement,
      "READ_ONLY",
    ]);
  }
  for (const statement of [`FROM read_csv('${prices}')`, "SELECT getenv('HOME')", "COPY t TO 'x'"])
    expect((await failureOf(session.sql(statement))).code).toBe("INVALID_EXPRESSION");
});
