import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import { alter } from "./alter.js";
import { call } from "./call.js";
import { createNamespace, dropNamespace, dropTable } from "./catalog.js";
import type { Statement } from "./clauses.js";
import { create } from "./create.js";
import { deleteFrom, truncate, update } from "./delete-update.js";
import { describeDetail, describeHistory, describeTable } from "./describe.js";
import { explain } from "./explain.js";
import { insert, QUERY_STARTS } from "./insert.js";
import { merge } from "./merge.js";
import { optimize, restore, vacuum } from "./maintenance.js";
import { showNamespaces, showProperties, showTables, showViews } from "./show.js";
import { createView, dropView, refuseStoredView, use } from "./views.js";

/** The statements, by their first keywords. */
const STATEMENTS: Readonly<Record<string, Statement>> = {
  "CREATE NAMESPACE": createNamespace,
  "CREATE SCHEMA": createNamespace,
  "CREATE DATABASE": createNamespace,
  "CREATE TEMP VIEW": createView(false),
  "CREATE TEMPORARY VIEW": createView(false),
  "CREATE OR REPLACE TEMP VIEW": createView(true),
  "CREATE OR REPLACE TEMPORARY VIEW": createView(true),
  "CREATE VIEW": refuseStoredView,
  "CREATE OR REPLACE VIEW": refuseStoredView,
  "CREATE OR REPLACE": create("create or replace"),
  CREATE: create("create"),
  REPLACE: create("replace"),
  INSERT: insert,
  "DELETE FROM": deleteFrom,
  "TRUNCATE TABLE": truncate,
  UPDATE: update,
  MERGE: merge,
  "ALTER TABLE": alter,
  OPTIMIZE: optimize,
  VACUUM: vacuum,
  RESTORE: restore,
  "DESCRIBE HISTORY": describeHistory,
  "DESCRIBE DETAIL": describeDetail,
  "DESC HISTORY": describeHistory,
  "DESC DETAIL": describeDetail,
  DESCRIBE: describeTable,
  DESC: describeTable,
  CALL: call,
  "DROP TABLE": dropTable,
  "DROP NAMESPACE": dropNamespace,
  "DROP SCHEMA": dropNamespace,
  "DROP DATABASE": dropNamespace,
  "DROP VIEW": dropView,
  EXPLAIN: explain,
  USE: use,
  "SHOW TABLES": showTables,
  "SHOW VIEWS": showViews,
  "SHOW TBLPROPERTIES": showProperties,
  "SHOW NAMESPACES": showNamespaces,
  "SHOW SCHEMAS": showNamespaces,
  "SHOW DATABASES": showNamespaces,
};

export const runStatement: Statement = (text, tables) => {
  const { cursor } = text;
  const found = Object.entries(STATEMENTS).find(([keywords]) =>
    cursor.accept(...keywords.split(" ")),
  );
  if (found) return found[1](text, tables);
  if (!QUERY_STARTS.includes(cursor.key)) {
    const verbs = new Set(Object.keys(STATEMENTS).map((keywords) => keywords.split(" ")[0]));
    throw cursor.expected(`a query or one of ${[...verbs].join(", ")}`);
  }
  const query = QueryText.read(text);
  text.finish();
  return Query.open(query, tables, { trustsEarlierChecks: true });
};
