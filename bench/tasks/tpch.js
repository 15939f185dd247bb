/** TPC-H through Varve, beside DuckDB on the local tables' bare Parquet files. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Table } from "varve";
import { median } from "../harness/statistics.js";

const NAMES = "lineitem orders customer part partsupp supplier nation region".split(" ");
const RUNS = 3;

export function loadTpch({ input, root, format, storage }) {
  return async () => {
    const { sql } = await import("varve/sql");
    for (const name of NAMES) {
      const tables = { made: `${root}/${name}`, given: join(input, `${name}.parquet`) };
      await sql(`CREATE TABLE made USING ${format} AS FROM given`, { tables, storage });
    }
  };
}

async function timed(work) {
  const [started, cpu] = [performance.now(), process.cpuUsage()];
  const rows = await work();
  const { user, system } = process.cpuUsage(cpu);
  return { rows, ms: performance.now() - started, cpuMs: (user + system) / 1000 };
}

/** Spark rounds the quotient of decimals, where DuckDB gives a double. */
function assertSameRows(rows, expected, label) {
  assert.equal(rows.length, expected.length, label);
  expected.forEach((row, at) => {
    Object.values(rows[at]).forEach((value, column) => {
      const [ours, theirs] = [String(value), String(row[column])];
      assert.ok(ours === theirs || Math.abs(ours - theirs) < 1e-5, `${label}: ${ours}, ${theirs}`);
    });
  });
}

/** Varve reads the tables at `root`, and DuckDB the files of those at `localRoot`. */
export async function timeTpch({ input, root, localRoot, storage }) {
  const { sql } = await import("varve/sql");
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const options = { autoinstall_known_extensions: "false" };
  const duckDb = await (await DuckDBInstance.create(":memory:", options)).connect();
  const tables = {};
  for (const name of NAMES) {
    tables[name] = await Table.open(`${root}/${name}`, { storage });
    const files = await (await Table.open(join(localRoot, name))).files();
    const paths = files.map(({ path }) => `'${join(localRoot, name, path).replaceAll("'", "''")}'`);
    await duckDb.run(`CREATE VIEW ${name} AS FROM read_parquet([${paths}])`);
  }
  const ours = (query) => timed(async () => (await sql(query, { tables })).toArray());
  const bare = (query) => timed(async () => (await duckDb.runAndReadAll(query)).getRows());
  const medians = async (way, query) => {
    const runs = [];
    while (runs.length < RUNS) runs.push(await way(query));
    return { ms: median(runs.map(({ ms }) => ms)), cpuMs: median(runs.map(({ cpuMs }) => cpuMs)) };
  };
  return async () => {
    const queries = [];
    for (const query of JSON.parse(readFileSync(join(input, "queries.json"), "utf8"))) {
      const label = `Query ${queries.length + 1}`;
      assertSameRows((await ours(query)).rows, (await bare(query)).rows, label);
      queries.push({ ours: await medians(ours, query), bare: await medians(bare, query) });
    }
    return { facts: { queries, firstRows: await medians(ours, "FROM lineitem LIMIT 10") } };
  };
}
