/** A new database on a running server, with the same few calls for PostgreSQL and MySQL. */
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import mysql from "mysql2/promise";
import pg from "pg";
import { replicate, Table } from "varve";
import { rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";

async function connect(url: string) {
  if (url.startsWith("mysql:")) {
    const options = { multipleStatements: true, supportBigNumbers: true, jsonStrings: true };
    // The test server makes its own certificate.
    const ssl = { rejectUnauthorized: false };
    const client = await mysql.createConnection({ uri: url, ssl, ...options });
    client.on("error", () => undefined);
    return { sql: async (text) => (await client.query(text))[0], close: () => client.destroy() };
  }
  const client = new pg.Client(url).on("error", () => undefined);
  await client.connect();
  return { sql: async (text) => (await client.query(text)).rows, close: () => client.end() };
}

export async function newDatabase(server, setup = "") {
  const name = `db_${randomBytes(4).toString("hex")}`;
  const admin = await connect(server.url());
  await admin.sql(`CREATE DATABASE ${name}`);
  await admin.close();
  const url = server.url(name);
  const { sql, close } = await connect(url);
  if (setup) await sql(setup);
  const lake = temporaryFolder();
  const open = (table = "t") => Table.open(join(lake, table));
  return {
    ...{ name, url, lake, sql, close, open },
    replicate: (options = {}, source = url) =>
      replicate(source, lake, { tables: ["t"], ...options }),
    rows: async (table = "t") => rowsOf(await open(table)),
  };
}
