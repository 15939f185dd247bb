import { mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, jest } from "@jest/globals";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { memoryTable, rowsOf } from "../support/tables.js";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
/** Vacuum options that keep only the latest version's files. */
export const NOW = { retainMs: 0, allowShortRetention: true };
/** The same, for the log too. */
export const ALL = { ...NOW, retainLogMs: 0 };

const FEED = { "delta.enableChangeDataFeed": "true" };
export const VECTORS = { "delta.enableDeletionVectors": "true" };
export const FORMATS = [
  ["Delta", { properties: { ...FEED, ...VECTORS } }],
  ["Iceberg", { format: "iceberg" }],
];

afterEach(() => jest.restoreAllMocks());

/** Moves the clock of this process, and so of its memory stores, until the test ends. */
export function pass(milliseconds) {
  const now = jest.isMockFunction(Date.now) ? Date.now.getMockImplementation() : Date.now;
  jest.spyOn(Date, "now").mockImplementation(() => now() + milliseconds);
}

export const rows = (...ids) => ids.map((id) => ({ id, name: `row ${id}` }));
export const SCHEMA = "id int, name string";

/** A table in a FaultyStore, whose versions 1 to `count` each replace all rows with one. */
export async function replacedTable(options, count = 3) {
  const table = await memoryTable({ schema: SCHEMA, ...options }, new FaultyStore());
  for (let id = 1; id <= count; id++) await table.overwrite(rows(id));
  return table;
}

export async function idsOf(table, at) {
  return (await rowsOf(at ? await table.snapshot(at) : table)).map(({ id }) => id);
}

/** The paths in a memory table's folder. */
export async function pathsOf(table, pattern = /./) {
  const paths = [];
  for await (const { path } of table.storage.list("table/"))
    paths.push(path.slice("table/".length));
  return paths.filter((path) => pattern.test(path)).sort();
}

/** A name such as a writer gives its data files. */
export const WRITERS_NAME = "part-00000-5f0c2a9e-7b1d-4c3e-9a68-0d4e2b7c1f35-c000.parquet";

export const putFile = (table, path, text = "x") =>
  table.storage.put(`table/${path}`, Buffer.from(text));

export function filesOnDisk(folder) {
  const paths = readdirSync(folder, { recursive: true });
  return paths.filter((path) => statSync(join(folder, path)).isFile()).sort();
}

export function plant(path, text = "x") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function backdate(folder, milliseconds) {
  for (const path of filesOnDisk(folder).map((name) => join(folder, name))) {
    const time = new Date(statSync(path).mtimeMs - milliseconds);
    utimesSync(path, time, time);
  }
}

/** Commits actions as another engine would. */
export function commitActions(table, version, ...actions) {
  const path = `_delta_log/${String(version).padStart(20, "0")}.json`;
  const text = actions.map((action) => `${JSON.stringify(action)}\n`).join("");
  return table.path ? plant(join(table.path, path), text) : putFile(table, path, text);
}

export const addAction = (path, size) => ({
  add: { path, size, partitionValues: {}, modificationTime: 0, dataChange: true },
});
export const removeAction = (path) => ({
  remove: { path, deletionTimestamp: Date.now(), dataChange: true },
});

/** Runs a consumer up to the latest version, and gives what it read as `type id`. */
export async function drain(table, name, options = {}) {
  const seen = [];
  const note = (batch) => seen.push(...batch.rows().map((row) => `${row._change_type} ${row.id}`));
  await table.consume(name, note, { follow: false, ...options });
  return seen;
}
