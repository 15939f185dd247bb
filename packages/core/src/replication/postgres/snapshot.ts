/**
 * A snapshot that matches a position exactly: a temporary slot is created inside a transaction,
 * which takes the slot's snapshot. It goes when the connection does, however that ends.
 */
import { randomBytes } from "node:crypto";
import { VarveError } from "#errors";
import { PAGE_BYTES, PAGE_ROWS, type Row, type SourceOptions } from "../source.js";
import type { SourceSnapshot, TableRequest } from "../source.js";
import { Connection, parseLsn, quoteIdentifier } from "./connection.js";
import { sqlNameOf, type PostgresTable } from "./tables.js";

const FIRST_PAGE_ROWS = 64;
const MAX_TRIES = 5;

type Describe = (connection: Connection, request: TableRequest) => Promise<PostgresTable>;

export async function openSnapshot(
  options: SourceOptions,
  requests: readonly TableRequest[],
  describe: Describe,
): Promise<SourceSnapshot> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const connection = await Connection.open(options, { replication: true });
    let snapshot: SourceSnapshot | undefined;
    try {
      snapshot = await trySnapshot(connection, requests, describe);
    } finally {
      if (!snapshot) await connection.close();
    }
    if (snapshot) return snapshot;
  }
  throw new VarveError(
    "SOURCE_UNAVAILABLE",
    "The tables were altered or truncated each time that their copy began. Try again.",
  );
}

async function trySnapshot(
  connection: Connection,
  requests: readonly TableRequest[],
  describe: Describe,
): Promise<SourceSnapshot | undefined> {
  const slot = `varve_copy_${randomBytes(8).toString("hex")}`;
  await connection.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
  const [{ consistent_point }] = await connection.query(
    `CREATE_REPLICATION_SLOT ${slot} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT`,
  );
  const names = requests.map(sqlNameOf);
  await connection.query(`LOCK TABLE ${names.join()} IN ACCESS SHARE MODE`);

  const tables = new Map<string, PostgresTable>();
  for (const request of requests) {
    const table = await describe(connection, request);
    if (await wasRewritten(connection, table)) return undefined;
    tables.set(request.name, table);
  }
  return {
    position: parseLsn(consistent_point),
    tables,
    rows: ({ name }) => readRows(connection, tables.get(name)!),
    async estimate({ name }) {
      const { oid } = tables.get(name)!;
      const [{ rows }] = await connection.query(
        `SELECT reltuples AS rows FROM pg_class WHERE oid = ${oid}`,
      );
      return Number(rows) > 0 ? Math.round(Number(rows)) : undefined;
    },
    close: () => connection.close(),
  };
}

/** A table or partition that was replaced between the snapshot and the lock would look empty. */
async function wasRewritten(connection: Connection, table: PostgresTable): Promise<boolean> {
  const leaves =
    table.partitions === undefined
      ? `SELECT ${table.oid}::oid`
      : `SELECT relid::oid FROM pg_partition_tree(${table.oid}) WHERE isleaf`;
  const now = await connection.query(
    `SELECT oid, pg_relation_filenode(oid) AS file FROM (${leaves}) leaves(oid)`,
  );
  return (
    now.length !== table.files.size || now.some(({ oid, file }) => table.files.get(oid) !== file)
  );
}

async function* readRows(connection: Connection, table: PostgresTable): AsyncGenerator<Row[]> {
  const { columns, decoders, ownRows } = table;
  const list = columns.map(({ name }) => quoteIdentifier(name)).join();
  await connection.query(`DECLARE page NO SCROLL CURSOR FOR SELECT ${list} FROM ${ownRows}`);
  for (let count = FIRST_PAGE_ROWS; ;) {
    const page = await connection.arrays(`FETCH ${count} FROM page`);
    if (page.length === 0) break;
    let bytes = 1;
    yield page.map((values) => {
      const row: Row = {};
      values.forEach((text, index) => {
        bytes += text?.length ?? 0;
        row[columns[index].name] = text === null ? null : decoders[index](text);
      });
      return row;
    });
    count = Math.min(PAGE_ROWS, 4 * count, Math.ceil((count * PAGE_BYTES) / bytes));
  }
  await connection.query("CLOSE page");
}
