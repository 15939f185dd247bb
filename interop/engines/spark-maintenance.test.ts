import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { backdate, DAY } from "../../packages/core/test/maintenance/support.js";
import { rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";
import {
  afterEachMaintenanceCommand,
  maintenanceRows,
  convertedTable,
} from "../support/maintenance-steps.js";
import { expectSameHistory, SHORT } from "../support/maintenance-steps.js";
import { afterEachPublication, PUBLISH_CASES } from "../support/publish-samples.js";
import { deltaName, icebergName, sortRows, startSpark } from "../support/spark.js";

const TIME_LIMIT_MS = 600_000;
let spark;
beforeAll(async () => {
  spark = await startSpark({
    settings: { "spark.databricks.delta.retentionDurationCheck.enabled": "false" },
  });
}, 900_000);
afterAll(() => spark?.close());

const nameOf = ({ format, path }) => (format === "delta" ? deltaName(path) : icebergName(path));
const inSpark =
  (table) =>
  ({ version, snapshotId }) =>
    spark.sql(`SELECT * FROM ${nameOf(table)} VERSION AS OF ${snapshotId ?? version}`);

async function run(name, ...statements) {
  for (const text of statements) await spark.sql(text.replaceAll("$t", name));
}

async function expectSameRows(table, name, where = "true") {
  const theirs = sortRows(await spark.sql(`SELECT * FROM ${name} WHERE ${where}`), "id");
  expect({ where, rows: theirs }).toEqual({ where, rows: await rowsOf(table, { where }) });
}

describe("maintenance", () => {
  test.each([
    ["Delta", { properties: { "delta.enableDeletionVectors": "true" } }],
    ["Iceberg", { format: "iceberg" }],
  ])(
    "Spark reads a %s table and its history after each command, and writes on",
    async (_, options) => {
      const table = await afterEachMaintenanceCommand(options, (each, step) =>
        expectSameHistory(each, step, inSpark(each)),
      );
      await run(nameOf(table), "INSERT INTO $t VALUES (99, 'spark', 'c')");
      await expectSameRows(table, nameOf(table));
    },
    TIME_LIMIT_MS,
  );

  test(
    "Spark reads a converted table, also after optimize and vacuum",
    async () => {
      const table = await convertedTable();
      await expectSameHistory(table, "convert", inSpark(table));
      await table.append(maintenanceRows(6, 4));
      await table.optimize();
      await table.vacuum(SHORT);
      await expectSameHistory(table, "vacuum", inSpark(table));
    },
    TIME_LIMIT_MS,
  );

  test(
    "we verify, vacuum and publish Spark's Delta table, with sidecars and change files",
    async () => {
      const path = join(temporaryFolder(), "table");
      const name = deltaName(path);
      await run(
        name,
        `CREATE TABLE $t (id int, t timestamp, l array<int>, p string) USING delta PARTITIONED BY (p) TBLPROPERTIES (
        delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, delta.enableRowTracking = true,
        delta.checkpointPolicy = 'v2', delta.checkpointInterval = 2)`,
        "INSERT INTO $t SELECT id, timestamp_micros(id), array(id), if(id < 4, 'a b', null) FROM range(0, 8, 1, 1)",
        "DELETE FROM $t WHERE id = 1",
        "UPDATE $t SET l = null WHERE id = 2",
        "DELETE FROM $t WHERE id = 5",
      );
      backdate(path, 40 * DAY);
      const table = await Table.open(path);
      expect((await table.verify({ deep: true })).faults).toEqual([]);
      expect(await table.vacuum()).toMatchObject({ versionsExpired: 4 });
      expect((await (await Table.open(path)).verify({ deep: true })).faults).toEqual([]);
      await spark.run("spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()");
      await expectSameRows(table, name);

      await table.createTag("kept");
      await table.publish();
      await run(name, "VACUUM $t RETAIN 0 HOURS");
      expect(await table.refs()).toHaveLength(1);
      const side = icebergName(join(path, "_varve/iceberg"));
      for (const where of ["true", "t > timestamp_micros(3)"])
        await expectSameRows(table, side, where);
    },
    TIME_LIMIT_MS,
  );

  test(
    "we verify and vacuum Spark's Iceberg table, with its refs and statistics",
    async () => {
      const path = join(temporaryFolder(), "table");
      const name = icebergName(path);
      await run(
        name,
        "CREATE TABLE $t (id int, p string) USING iceberg PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        "INSERT INTO $t VALUES (1, 'a b')",
        "INSERT OVERWRITE $t VALUES (2, 'a b')",
        "ALTER TABLE $t CREATE TAG two",
        "INSERT OVERWRITE $t SELECT id, 'a b' FROM range(3, 6, 1, 1)",
        "DELETE FROM $t WHERE id = 4",
        "CALL tmp.system.compute_table_stats('$t')",
      );
      backdate(path, 40 * DAY);
      const table = await Table.open(path);
      expect((await table.verify({ deep: true })).faults).toEqual([]);
      const { files } = await table.vacuum({ ...SHORT, dryRun: true });
      expect(files.filter((file) => file.reason === "orphan" || /\.stats/.test(file.path))).toEqual(
        [],
      );
      expect(await table.vacuum(SHORT)).toMatchObject({
        versionsExpired: 2,
        held: [{ name: "two" }],
      });
      await table.createTag("ours");
      await expectSameRows(table, name);
      await expectSameRows(table, `${name} VERSION AS OF 'ours'`);
      expect(await spark.sql(`SELECT id FROM ${name} VERSION AS OF 'two'`)).toEqual([{ id: 2 }]);
    },
    TIME_LIMIT_MS,
  );
});

test.each(PUBLISH_CASES)(
  "Spark reads a published table %s",
  async (_, options) => {
    await afterEachPublication(options, async (table, _published, { filters }) => {
      const side = icebergName(join(table.path, "_varve/iceberg"));
      for (const where of ["true", ...filters]) await expectSameRows(table, side, where);
      if (filters.length < 2) return;
      await expectSameRows(table, side, "f > 5");
      // Spark can answer these from the bounds alone, which must not show.
      const exact = {
        t: "2026-01-01T00:00:00.000902Z",
        s: (await rowsOf(table)).at(-1).s,
        count: 9n,
      };
      expect(await spark.sql(`SELECT max(t) t FROM ${side}`)).toEqual([{ t: exact.t }]);
      expect(await spark.sql(`SELECT max(s) s FROM ${side}`)).toEqual([{ s: exact.s }]);
      expect(await spark.sql(`SELECT count(s) count FROM ${side}`)).toEqual([
        { count: exact.count },
      ]);
    });
  },
  TIME_LIMIT_MS,
);
