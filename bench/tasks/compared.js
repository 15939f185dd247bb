/** Varve's side of the comparisons. peer.py has the same tasks under the same names. */
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import * as arrow from "apache-arrow";
import { Table } from "varve";
import { eventRows } from "../data/events.js";
import { batchesOf, schemaOf } from "../data/tables.js";

const SNAPPY_ICEBERG = { "write.parquet.compression-codec": "snappy" };

function createTable({ range }, { table, format, properties, storage }) {
  return Table.create(table, {
    schema: schemaOf(range),
    format,
    properties: format === "iceberg" ? { ...SNAPPY_ICEBERG, ...properties } : properties,
    storage,
  });
}

const arrowInput = ({ range }) => new arrow.Table([...batchesOf(range)]);

/** A table of the input's rows, in `commits` appends of equal size. */
export async function build({ input, commits, ...options }) {
  const table = await createTable(input, options);
  const { rows } = input.range;
  return async () => {
    for (let commit = 0; commit < commits; commit++) {
      const [first, end] = [commit, commit + 1].map((n) => Math.floor((n * rows) / commits));
      await table.append(batchesOf({ ...input.range, first, rows: end - first }));
    }
  };
}

export async function smallAppends({ table: url, storage, input, first, appends, size }) {
  const rows = eventRows({ ...input.range, first, rows: appends * size });
  return async () => {
    const table = await Table.open(url, { storage });
    for (let i = 0; i < appends; i++) await table.append(rows.slice(i * size, (i + 1) * size));
  };
}

export async function appendArrow({ input, ...options }) {
  const [table, events] = [await createTable(input, options), arrowInput(input)];
  return async () => void (await table.append(events));
}

export async function appendRows({ input, ...options }) {
  const [table, rows] = [await createTable(input, options), eventRows(input.range)];
  return async () => void (await table.append(rows));
}

export function planFiles({ table, storage, where }) {
  return async () => {
    const files = await (await Table.open(table, { storage })).files({ where });
    const names = () => files.map(({ path }) => path.split("/").at(-1));
    return {
      rows: () => new arrow.Table({ name: arrow.vectorFromArray(names(), new arrow.Utf8()) }),
    };
  };
}

export function scan({ table, columns, where }) {
  return async () => {
    const result = await (await Table.open(table)).scan({ columns, where }).toArrow();
    return { rows: () => result };
  };
}

export function upsert({ table, input }) {
  const source = arrowInput(input);
  return async () => void (await (await Table.open(table)).upsert(source, { on: ["id"] }));
}

export function optimize({ table, zOrderBy, targetSize }) {
  return async () => void (await (await Table.open(table)).optimize({ zOrderBy, targetSize }));
}

export function readChanges({ table, fromVersion }) {
  return async () => {
    const changes = await (await Table.open(table)).changes({ fromVersion }).toArrow();
    const compared = changes.schema.names.filter((name) => name !== "_commit_timestamp");
    return { rows: () => changes.select(compared) };
  };
}

/** A whole process of the CLI, from its start to its exit. */
export function command({ verb, table, file }) {
  const [usage, cli] = ["./report-usage.cjs", "../../dist/cli/src/main.js"].map((path) =>
    fileURLToPath(new URL(path, import.meta.url)),
  );
  const args = ["-r", usage, cli, verb, table, file, ...(verb === "merge" ? ["--on", "id"] : [])];
  return () => {
    const output = execFileSync(process.execPath, args, { encoding: "utf8" });
    return { usage: JSON.parse(output.trim().split("\n").at(-1)) };
  };
}
