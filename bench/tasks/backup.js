/** Diff, copy and erase on a large table. */
import assert from "node:assert/strict";
import { Table } from "varve";

/** Changes one row in a thousand, and rewrites every file, so that nothing can be skipped. */
export async function rewriteTable({ table: url }) {
  const table = await Table.open(url);
  const { version: from } = await table.snapshot();
  const { metrics } = await table.update({ set: { kind: "changed" }, where: "id % 1000 = 0" });
  await table.optimize({ rewriteAll: true });
  return () => ({ facts: { from, changed: metrics.rowsUpdated } });
}

export async function diffTable({ table: url, from, changed }) {
  const table = await Table.open(url);
  return async () => {
    const summary = await (await table.diff({ from, key: ["id"] })).summary();
    assert.deepEqual(
      [summary.rowsAdded, summary.rowsRemoved, summary.rowsChanged],
      [0, 0, changed],
    );
  };
}

export async function copyTable({ table: url, target, rowsCopied }) {
  const table = await Table.open(url);
  return async () => assert.equal((await table.copyTo(target)).metrics.rowsCopied, rowsCopied);
}

export async function eraseRow({ table: url }) {
  const table = await Table.open(url);
  return async () => assert.equal((await table.erase({ where: "id = 7" })).rowsDeleted, 1);
}
