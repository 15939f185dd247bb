/** Reads a table's description from MySQL's catalog, and refuses one that cannot be followed. */
import { refusal, type SourceTable, type TableRequest } from "../source.js";
import { isDecodedExactly } from "./charsets.js";
import { quoteIdentifier, type Connection } from "./connection.js";
import type { TableName } from "./statements.js";
import { typeOf } from "./types.js";

export interface MysqlTable extends TableName {
  readonly description: SourceTable;
  readonly sqlName: string;
  readonly estimate: number;
  /** The SQL that reads each column exactly. */
  readonly expressions: readonly string[];
}

export async function describeTable(
  connection: Connection,
  request: TableRequest,
): Promise<MysqlTable> {
  const where = "TABLE_SCHEMA = coalesce(?, database()) AND TABLE_NAME = ?";
  const select = (sql: string) => connection.query(sql, [request.schema ?? null, request.table]);
  const [found] = await select(`
    SELECT TABLE_SCHEMA AS db, TABLE_NAME AS name, ENGINE AS engine, TABLE_ROWS AS estimate,
      @@server_uuid AS server
    FROM information_schema.TABLES WHERE ${where}`);
  if (!found) {
    throw refusal(
      `The database has no table "${request.name}" that this user may read. Check the name and the URL's database, and GRANT SELECT on it.`,
    );
  }
  const sqlName = [found.db, found.name].map(quoteIdentifier).join(".");
  if (found.engine !== "InnoDB") {
    throw refusal(`${sqlName} is not an InnoDB table, so it cannot be copied consistently.`);
  }
  const key = await select(`
    SELECT COLUMN_NAME AS name FROM information_schema.STATISTICS
    WHERE ${where} AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX`);
  if (key.length === 0) {
    throw refusal(
      `${sqlName} has no key by which to follow its rows. Run: ALTER TABLE ${sqlName} ADD PRIMARY KEY (...)`,
    );
  }
  const listed = await select(`
    SELECT COLUMN_NAME AS name, COLUMN_TYPE AS type, CHARACTER_SET_NAME AS charset,
      IS_NULLABLE = 'NO' OR COLUMN_DEFAULT IS NOT NULL OR GENERATION_EXPRESSION <> '' AS backfilled
    FROM information_schema.COLUMNS WHERE ${where} ORDER BY ORDINAL_POSITION`);
  const columns = listed.map(({ name, type: text, charset, backfilled }) => {
    if (!isDecodedExactly(charset, text)) {
      throw refusal(
        `The column ${name} of ${sqlName} is in ${charset}, which Varve cannot read exactly from the binlog. Change the column to utf8mb4.`,
      );
    }
    const type = typeOf(text, request.asText.has(name));
    if (type) return { name, type, backfilled: Number(backfilled) === 1 };
    throw refusal(`The column ${name} of ${sqlName} is a ${text}, which Varve cannot replicate.`);
  });
  const expressions = listed.map(({ name, type }) => {
    const column = quoteIdentifier(name);
    // A query would round a FLOAT to six digits, and the client would take a geometry apart.
    if (/^(float|double)/.test(type)) return `${column} * 1e0`;
    return typeOf(type, false)?.kind === "binary" ? `CAST(${column} AS BINARY)` : column;
  });
  const identity = `${found.server} ${sqlName}`;
  return {
    description: { identity, key: key.map(({ name }) => name), columns },
    ...{ schema: found.db, table: found.name, sqlName, expressions },
    estimate: Number(found.estimate),
  };
}

/** Before MySQL 9.6, InnoDB carries out a foreign key's cascades without logging them. */
export async function refuseHiddenCascades(
  connection: Connection,
  { schema, table, sqlName }: MysqlTable,
): Promise<void> {
  const [native] = await connection.query("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'");
  if (native?.Value === "OFF") return;
  const [cascade] = await connection.query(
    `SELECT CONSTRAINT_NAME AS name FROM information_schema.REFERENTIAL_CONSTRAINTS
    WHERE CONSTRAINT_SCHEMA = ? AND TABLE_NAME = ? AND concat(UPDATE_RULE, DELETE_RULE) REGEXP 'CASCADE|SET'`,
    [schema, table],
  );
  if (!cascade) return;
  throw refusal(
    `The foreign key ${cascade.name} changes rows of ${sqlName} without writing them to the binlog, so its replica would drift. Make it RESTRICT, or use MySQL 9.6 or later with innodb_native_foreign_keys off.`,
  );
}
