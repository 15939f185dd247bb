import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { expr, MemoryStore, schemaToString, Table } from "varve";
import { sql } from "varve/sql";
import { failureOf, memoryTable, rowsOf, temporaryFolder } from "../support/tables.js";

/** Statements on a table `t`, which the first of them may create. */
function session(more = {}) {
  const options = {
    tables: { t: "memory:///t", u: "memory:///u" },
    storage: new MemoryStore(),
    ...more,
  };
  const run = (text, params?) => sql(text, { ...options, params });
  const open = (name = "t") => Table.open(`memory:///${name}`, { storage: options.storage });
  const values = async (name?) => (await rowsOf(await open(name))).map(Object.values);
  return { run, open, values, options };
}

describe.each(["delta", "iceberg"])("on %s", (format) => {
  async function orders() {
    const made = session();
    await made.run(
      `CREATE TABLE t (id int NOT NULL, amount decimal(8,2), day date) USING ${format} PARTITIONED BY (day)`,
    );
    await made.run("INSERT INTO t VALUES (1, 1.5, '2024-01-01'), (2, ?, DATE '2024-01-01' + 1)", [
      "2.25",
    ]);
    return made;
  }

  test("CREATE and INSERT store values in the columns' types", async () => {
    const { run, open, values } = await orders();
    await run("INSERT INTO t (day, id) SELECT day + 2, id + 2 FROM t WHERE id = 1");
    await run("INSERT INTO t BY NAME SELECT 4.005 AS amount, 4 AS id");
    await run("INSERT INTO TABLE t PARTITION (day = '2024-01-05') (SELECT 5, 5)");
    expect((await open()).format).toBe(format);
    expect(await values()).toEqual([
      [1, "1.50", "2024-01-01"],
      [2, "2.25", "2024-01-02"],
      [3, null, "2024-01-03"],
      [4, "4.01", null],
      [5, "5.00", "2024-01-05"],
    ]);
  });

  test("INSERT OVERWRITE replaces a partition, a range or everything", async () => {
    const { run, values } = await orders();
    const ids = async () => (await values()).map(([id]) => id);
    await run("INSERT OVERWRITE t PARTITION (day = ?) VALUES (3, 0)", ["2024-01-01"]);
    expect(await ids()).toEqual([2, 3]);
    await run("INSERT INTO t REPLACE WHERE id >= 3 SELECT 4, 0, NULL::DATE");
    expect(await ids()).toEqual([2, 4]);
    await run("INSERT OVERWRITE TABLE t SELECT id * 10, amount, day FROM t");
    expect(await ids()).toEqual([20, 40]);
    await run("INSERT OVERWRITE t FROM t WHERE false");
    expect(await ids()).toEqual([]);
  });

  test("UPDATE and DELETE take aliases and parameters, which stay out of history", async () => {
    const { run, open, values } = await orders();
    const { outcome } = await run("UPDATE t AS o SET o.amount = o.amount * $2 WHERE o.id IN $1", [
      [2, 9],
      1.1,
    ]);
    expect(outcome).toMatchObject({
      kind: "write",
      result: { committed: true, metrics: { rowsUpdated: 1 } },
    });
    const deleted = await run(expr`DELETE FROM t WHERE t.day < ${"2024-01-02"};`);
    expect(await deleted.toArray()).toMatchObject([
      { committed: true, metrics: { rowsDeleted: 1n } },
    ]);
    expect(await values()).toEqual([[2, "2.48", "2024-01-02"]]);
    expect(JSON.stringify((await (await open()).history())[0].parameters)).not.toContain("2024");
    await run("DELETE FROM t");
    expect(await values()).toEqual([]);
  });

  test("MERGE takes a table or a query, and every kind of clause", async () => {
    const { run, values } = await orders();
    await run("CREATE TABLE u AS SELECT id + 1 AS id, amount * 2 AS amount, day FROM t");
    await run(
      "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    );
    expect(await values()).toEqual([
      [1, "1.50", "2024-01-01"],
      [2, "3.00", "2024-01-01"],
      [3, "4.50", "2024-01-02"],
    ]);
    await run(
      `MERGE INTO t a USING (VALUES (2, 'drop'), (3, 'add'), (?, 'add')) AS b(k, op) ON a.id = b.k
       WHEN MATCHED AND op = ? THEN DELETE
       WHEN MATCHED THEN UPDATE SET a.amount = amount + k
       WHEN NOT MATCHED BY TARGET THEN INSERT (id, amount) VALUES (k, DEFAULT)
       WHEN NOT MATCHED BY SOURCE THEN UPDATE SET amount = 0`,
      [4, "drop"],
    );
    expect(await values()).toEqual([
      [1, "0.00", "2024-01-01"],
      [3, "7.50", "2024-01-02"],
      [4, null, null],
    ]);
    await run(
      "MERGE INTO t USING (FROM u WHERE false) s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE",
    );
    expect(await values()).toEqual([]);
  });

  test("OPTIMIZE, RESTORE, VACUUM and DESCRIBE", async () => {
    const { run, open, values, options } = await orders();
    const { version } = await (await open()).snapshot();
    await run("INSERT INTO t VALUES (3, 3, '2024-01-01')");
    const optimized = await run("OPTIMIZE t WHERE day = '2024-01-01' ZORDER BY (id, amount)");
    expect(optimized.outcome.result.metrics).toMatchObject({ filesRemoved: 2, filesAdded: 1 });
    await run(`RESTORE TABLE t TO VERSION AS OF ${version}`);
    expect(await values()).toHaveLength(2);
    expect((await failureOf(run("VACUUM t RETAIN 0 HOURS"))).code).toBe("RETENTION_TOO_SHORT");
    const dry = await sql("VACUUM t RETAIN 0 HOURS DRY RUN", {
      ...options,
      allowShortRetention: true,
    });
    expect((await dry.toArray())[0].filesDeleted).toBeGreaterThan(0n);
    const history = await (await run("DESCRIBE HISTORY t LIMIT 2")).toArray();
    expect(history.map((commit) => Number(commit.version))).toEqual(
      (await (await open()).history({ limit: 2 })).map((commit) => commit.version),
    );
    expect(await (await run("DESCRIBE DETAIL t")).toArray()).toMatchObject([
      { format, numFiles: 2n, numRows: 2n, partitionColumns: ["day"] },
    ]);
    expect((await (await run("DESCRIBE t")).toArray())[1]).toMatchObject({
      col_name: "amount",
      data_type: "decimal(8,2)",
    });
  });
});

test("CREATE takes constraints, defaults, generated columns, properties and a LOCATION", async () => {
  const path = join(temporaryFolder(), "t");
  const create = `CREATE TABLE IF NOT EXISTS orders (
      id int, m map<string, array<int>>, note string DEFAULT 'a, (b' COMMENT 'x', twice int GENERATED ALWAYS AS (id * 2),
      CONSTRAINT positive CHECK (id > 0)
    ) LOCATION ? TBLPROPERTIES (delta.appendOnly = true, 'my key' 'v')`;
  expect((await sql(create, { params: [path] })).outcome.result.committed).toBe(true);
  expect((await sql(create, { params: [path] })).outcome.result.committed).toBe(false);
  await sql(`INSERT INTO '${path}' VALUES (1, map('k', array(1)), DEFAULT, DEFAULT)`);
  const table = await Table.open(path);
  expect(await rowsOf(table)).toEqual([
    { id: 1, m: new Map([["k", [1]]]), note: "a, (b", twice: 2 },
  ]);
  expect((await table.snapshot()).properties).toMatchObject({
    "delta.appendOnly": "true",
    "my key": "v",
  });
  expect((await failureOf(sql(`INSERT INTO delta.\`${path}\` (id) VALUES (0)`))).code).toBe(
    "CONSTRAINT_VIOLATION",
  );
  expect((await failureOf(sql(`CREATE TABLE '${path}' AS SELECT 1 AS id`))).code).toBe(
    "TABLE_EXISTS",
  );
});

test("PARTITIONED BY takes quoted names, and definitions as in Hive", async () => {
  const { run, open } = session();
  await run("CREATE TABLE t (id int, `a b` int) PARTITIONED BY (`a b`, day date)");
  const { schema, partitionBy } = await (await open()).snapshot();
  expect([schema.map(({ name }) => name), partitionBy]).toEqual([
    ["id", "a b", "day"],
    ["a b", "day"],
  ]);
});

test("ALTER TABLE changes columns, constraints and properties", async () => {
  const { run, open } = session();
  await run("CREATE TABLE t (id int, a string, st struct<x:int>)");
  for (const change of [
    "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true', k = 1)",
    "UNSET TBLPROPERTIES IF EXISTS (k)",
    "ADD COLUMNS (b struct<p:int, q:int>, st.y long)",
    "ADD COLUMN `c d` decimal(4, 1)",
    "RENAME COLUMN a TO z",
    "DROP COLUMNS (b, st.x)",
    "ALTER COLUMN id TYPE bigint",
    "ALTER COLUMN id SET NOT NULL",
    "ALTER z SET DEFAULT 'none'",
    "CHANGE COLUMN z COMMENT 'why'",
    "ADD CONSTRAINT small CHECK (id < 10)",
    "ADD CONSTRAINT gone CHECK (id > 0)",
    "DROP CONSTRAINT gone",
    "DROP CONSTRAINT IF EXISTS gone",
  ]) {
    await run(`ALTER TABLE t ${change}`);
  }
  const { schema, constraints, properties } = await (await open()).snapshot();
  expect(schemaToString(schema).toLowerCase()).toBe(
    "id long not null, z string default 'none' comment 'why', st struct<y:long>, `c d` decimal(4,1)",
  );
  expect(constraints).toEqual({ small: "id < 10" });
  expect(properties).not.toHaveProperty("k");
});

test("CALL runs Iceberg's procedures", async () => {
  const { run, open, values } = session();
  await run("CREATE TABLE t USING iceberg AS SELECT 1 AS id");
  const { snapshotId } = await (await open()).snapshot();
  await run("INSERT INTO t VALUES (2)");
  const rewrite =
    "CALL system.rewrite_data_files(table => 't', strategy => 'sort', sort_order => 'zorder(id)', options => map('rewrite-all', 'true'))";
  expect((await run(rewrite)).outcome.result.metrics.filesRemoved).toBe(2);
  await run(`CALL lake.system.rollback_to_snapshot('t', ${snapshotId})`);
  expect(await values()).toEqual([[1]]);
  const expired = await run(
    "CALL system.expire_snapshots('t', now() + INTERVAL 1 DAY, retain_last => 1)",
  );
  expect(expired.outcome.result.versionsExpired).toBeGreaterThan(0);
  expect(await values()).toEqual([[1]]);
  const unknown = await failureOf(
    run("CALL system.rewrite_data_files('t', options => map('x', '1'))"),
  );
  expect(unknown).toMatchObject({
    code: "UNSUPPORTED_FEATURE",
    message: expect.stringContaining("option x"),
  });
});

test("an overwrite that was computed from the table does not replace a newer commit", async () => {
  const t = await memoryTable({ rows: [{ id: 1 }] });
  const competitor = await t.reopen();
  const { putIfAbsent } = t.storage;
  t.storage.putIfAbsent = async (...args) => {
    t.storage.putIfAbsent = putIfAbsent;
    await competitor.update({ set: { id: 2 } });
    return t.storage.putIfAbsent(...args);
  };
  const error = await failureOf(sql("INSERT OVERWRITE t SELECT id * 10 FROM t", { tables: { t } }));
  expect(error.code).toBe("COMMIT_CONFLICT");
  expect(await rowsOf(t)).toEqual([{ id: 2n }]);
});

describe.each(["delta", "iceberg"])("a write on %s whose query reads its table", (format) => {
  async function raced(statement, winnerId) {
    const t = await memoryTable({ format, schema: "id int", rows: [{ id: 1 }] });
    const competitor = await t.reopen();
    const { putIfAbsent } = t.storage;
    t.storage.putIfAbsent = async (...args) => {
      t.storage.putIfAbsent = putIfAbsent;
      await competitor.append([{ id: winnerId }]);
      return t.storage.putIfAbsent(...args);
    };
    const failure = await sql(statement, { tables: { t } }).then(
      () => undefined,
      ({ code }) => code,
    );
    return [failure, (await rowsOf(t)).map(({ id }) => id)];
  }
  const ifMissing = "SELECT 2 AS id WHERE NOT EXISTS (SELECT 1 FROM t WHERE id BETWEEN 2 AND 3)";

  test.each([
    `INSERT INTO t ${ifMissing}`,
    `INSERT INTO t REPLACE WHERE id = 2 ${ifMissing}`,
    `MERGE INTO t USING (${ifMissing}) s ON t.id = s.id AND t.id = 2 WHEN NOT MATCHED THEN INSERT *`,
  ])("conflicts only with rows that the query would have seen: %s", async (statement) => {
    expect(await raced(statement, 3)).toEqual(["COMMIT_CONFLICT", [1, 3]]);
    expect(await raced(statement, 9)).toEqual([undefined, [1, 2, 9]]);
  });

  test("depends on what its subquery read", async () => {
    const statement = "UPDATE t SET id = 2 WHERE id = 1 AND NOT EXISTS (FROM t WHERE id = 3)";
    expect(await raced(statement, 3)).toEqual(["COMMIT_CONFLICT", [1, 3]]);
    expect(await raced(statement, 9)).toEqual([undefined, [2, 9]]);
  });
});

describe("subqueries in DELETE and UPDATE", () => {
  async function idsAfter(statement, params?) {
    const t = await memoryTable({ schema: "id int", rows: [1, 2, 3, null].map((id) => ({ id })) });
    const s = await memoryTable({ schema: "id long, note string" });
    await s.append([1, 2, null].map((id) => ({ id, note: `n${id}` })));
    await sql(statement, { tables: { t, s }, params });
    return (await t.scan().toArray()).map(({ id }) => id).sort();
  }

  test.each([
    ["DELETE FROM t WHERE id IN (SELECT id FROM s)", [3, null]],
    ["DELETE FROM t WHERE id NOT IN (SELECT id FROM s)", [1, 2, 3, null]],
    ["DELETE FROM t WHERE id NOT IN (SELECT id FROM s WHERE id > 0)", [1, 2, null]],
    ["DELETE FROM t WHERE id NOT IN (SELECT id FROM s WHERE false)", []],
    ["DELETE FROM t x WHERE x.id < (SELECT max(id) FROM t)", [3, null]],
    ["DELETE FROM t WHERE id = 1 AND NOT EXISTS (FROM s WHERE id = 7 -- none\n)", [2, 3, null]],
    ["UPDATE t SET id = (SELECT id FROM s WHERE id = 9) WHERE id = 1", [2, 3, null, null]],
  ])("%s", async (statement, ids) => expect(await idsAfter(statement)).toEqual(ids));

  test("take parameters in the order in which they stand", async () => {
    const statement = "UPDATE t SET id = ? WHERE id IN (SELECT id FROM s WHERE note = ?) OR id = ?";
    expect(await idsAfter(statement, [7, "n1", 3])).toEqual([2, 7, 7, null]);
  });
});

test("as in Spark, a name before a dot is the table's before it is a struct's", async () => {
  const t = await memoryTable({ schema: "id int, t struct<id:int,x:int>" });
  await t.append([1, 2].map((id) => ({ id, t: { id: 3 - id, x: 0 } })));
  await sql("DELETE FROM t WHERE t.id = 1", { tables: { t } });
  await sql("UPDATE t SET t.id = t.t.id + 10, t.x = t.x + 1", { tables: { t } });
  expect(await rowsOf(t)).toEqual([{ id: 11, t: { id: 1, x: 1 } }]);
});

test.each([
  ["DELETE FROM t WHER id = 1", "INVALID_EXPRESSION", "position 20"],
  ["DELETE FROM t WHERE id = 1 LIMIT 1", "INVALID_EXPRESSION", "position 28"],
  ["DELETE FROM t WHERE id IN (SELECT 1, 2)", "INVALID_EXPRESSION", "one column"],
  ["DELETE FROM t WHERE id = (FROM range(2))", "QUERY_FAILED", "several rows"],
  ["DELETE FROM t WHERE EXISTS (SELECT 1 WHERE t.id = 1)", "INVALID_EXPRESSION", "position 44"],
  ["DELETE FROM t WHERE id IN (FROM range(1000001))", "LIMIT_EXCEEDED", "MERGE"],
  ["DELETE FROM t; DELETE FROM t", "INVALID_EXPRESSION", "one statement"],
  ["UPDATE t\nSET id = WHERE true", "INVALID_EXPRESSION", "line 2, column 10"],
  ["UPDATE t SET id = 1, ID = 2", "INVALID_EXPRESSION", "twice"],
  ["INSERT INTO t VALUES (1, 2)", "SCHEMA_MISMATCH", "2 values"],
  ["INSERT INTO t (id, id) VALUES (1, 2)", "SCHEMA_MISMATCH", "twice"],
  ["INSERT INTO t VALUES (true)", "INVALID_EXPRESSION", "boolean"],
  ["INSERT INTO t SELECT 1e30", "EVALUATION_FAILED", "cannot be cast"],
  [
    "INSERT OVERWRITE t SELECT if(i < 400000, i, raise_error('late')) FROM range(500000) r(i)",
    "QUERY_FAILED",
    "late",
  ],
  ["CREATE VIEW v AS SELECT 1", "UNSUPPORTED_FEATURE", "stores no views"],
  ["GRANT SELECT ON t", "INVALID_EXPRESSION", "Expected a query or one of"],
  ["DROP TABLE t", "UNSUPPORTED_FEATURE", "To drop it"],
  ["CALL system.nope('t')", "INVALID_EXPRESSION", "no procedure"],
  ["DELETE FROM old", "READ_ONLY", "Snapshot"],
])("%j is refused, and changes nothing", async (text, code, message) => {
  const t = await memoryTable({ rows: [{ id: 1 }] });
  const error = await failureOf(sql(text, { tables: { t, old: await t.snapshot() } }));
  expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
  expect((await t.snapshot()).version).toBe(0);
});

test("readOnly holds for a Table that was opened without it", async () => {
  const t = await memoryTable({ rows: [{ id: 1 }] });
  expect((await failureOf(sql("TRUNCATE TABLE t", { tables: { t }, readOnly: true }))).code).toBe(
    "READ_ONLY",
  );
});
