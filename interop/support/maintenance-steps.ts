import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "@jest/globals";
import { Table } from "varve";
import { diskTable, rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";
import { sortRows } from "./rows.js";

export const SHORT = { retainMs: 0, retainLogMs: 0, allowShortRetention: true };

export const maintenanceRows = (first, count) =>
  Array.from({ length: count }, (_, at) => ({
    id: first + at,
    v: `v${first + at}`,
    p: at % 2 ? "a b" : "c",
  }));

/** Runs each maintenance command in turn, and awaits `check` after it. */
export async function afterEachMaintenanceCommand(options, check) {
  const table = await diskTable({
    schema: "id int, v string, p string",
    partitionBy: ["p"],
    ...options,
    rows: maintenanceRows(0, 6),
  });
  await table.append(maintenanceRows(6, 6));
  await table.delete({ where: "id in (1, 8)" });
  const steps = {
    tag: () => table.createTag("before"),
    optimize: () => table.optimize(),
    "z-order": () => table.optimize({ zOrderBy: ["id", "v"] }),
    "vacuum with a tag": () => table.vacuum(SHORT),
    restore: () => table.restore({ ref: "before" }),
    "vacuum of all history": async () => {
      await table.dropTag("before");
      await table.update({ set: { v: "new" }, where: "id = 4" });
      expect((await table.vacuum(SHORT)).filesDeleted).toBeGreaterThan(0);
    },
  };
  for (const [step, run] of Object.entries(steps)) {
    await run();
    await check(table, step);
  }
  return table;
}

/** `read` gives a peer's rows at a snapshot. It must agree on every version that Varve can read. */
export async function expectSameHistory(table, step, read) {
  const tagged = (await table.refs()).map(({ version }) => version);
  const listed = (await table.history()).map(({ version }) => version);
  for (const version of new Set([...listed, ...tagged])) {
    const snapshot = await table.snapshot({ version });
    // A tag keeps the Delta log that follows it, but not those versions' files.
    const mayBeGone = version !== listed[0] && !tagged.includes(version);
    const rows = await rowsOf(snapshot).catch((error) => {
      if (!mayBeGone || error.code !== "FILE_NOT_FOUND") throw error;
    });
    if (rows)
      expect({ step, version, rows: sortRows(await read(snapshot), "id") }).toEqual({
        step,
        version,
        rows,
      });
  }
}

/** A Hive-partitioned folder of Parquet files, converted in place. */
export async function convertedTable() {
  const source = await diskTable({
    schema: "id int, v string, p string",
    partitionBy: ["p"],
    rows: maintenanceRows(0, 6),
  });
  const path = join(temporaryFolder(), "folder");
  cpSync(source.path, path, { recursive: true, filter: (each) => basename(each) !== "_delta_log" });
  await Table.convert(path);
  return Object.assign(await Table.open(path), { path });
}
