import { join } from "node:path";
import { expect, test } from "@jest/globals";
import Libsql from "libsql";
import { Sqlite } from "../../src/catalog/sql/sqlite.js";
import { temporaryFolder } from "../support/tables.js";

test.each([
  ["a write behind a reader", "BEGIN; SELECT * FROM t", "UPDATE t SET n = n + 1", 2],
  ["a write behind a writer", "BEGIN IMMEDIATE", "UPDATE t SET n = n + 1", 2],
  ["a read behind a writer", "BEGIN EXCLUSIVE", "SELECT n FROM t", 1],
])("%s takes effect once, and leaves the file unlocked", async (_, lock, statement, n) => {
  const path = join(temporaryFolder(), "catalog.db");
  const other = new Libsql(path, { timeout: 0 });
  other.exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1)");
  const ours = new Sqlite(path, 60_000);
  await ours.query("SELECT n FROM t", []);
  other.exec(lock);
  const waiting = ours.query(statement, []);
  other.exec("COMMIT");
  await waiting;
  other.exec("BEGIN EXCLUSIVE");
  expect(other.prepare("SELECT n FROM t").all()).toEqual([{ n }]);
  other.exec("COMMIT");
});
