import { readFileSync } from "node:fs";
import type { Connection as Client, ConnectionOptions } from "mysql2";
import { isVarveError, messageOf, missingDependency, VarveError } from "#errors";
import { serverName, type SourceOptions } from "../source.js";

/** Too many connections, a shutdown, a lock that was not had, a table altered under a snapshot, and a kill. */
const TRANSIENT = new Set([1040, 1053, 1205, 1213, 1317, 1412, 4031]);
const PARAMETERS = ["ssl-mode", "ssl-ca", "allowPublicKeyRetrieval"];
const SSL_MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"];

export const quoteIdentifier = (name: string) => `\`${name.replaceAll("`", "``")}\``;

/** As in MySQL's own client, the default is TLS if the server has it. */
function sslModeOf({ searchParams }: URL): string {
  const mode =
    searchParams.get("ssl-mode") ?? (searchParams.has("ssl-ca") ? "VERIFY_CA" : "PREFERRED");
  const isKnown = [...searchParams.keys()].every((name) => PARAMETERS.includes(name));
  if (isKnown && SSL_MODES.includes(mode.toUpperCase())) return mode.toUpperCase();
  throw new VarveError(
    "INVALID_ARGUMENT",
    `A MySQL URL takes the parameters ${PARAMETERS.join(", ")}. The modes are ${SSL_MODES.join(", ")}.`,
  );
}

/** The options under which a query and the binlog give the same values, as exact text. */
function clientOptions(url: URL, sslMode: string): ConnectionOptions {
  const ca = url.searchParams.get("ssl-ca") ?? undefined;
  const ssl = {
    ca: ca && readFileSync(ca),
    rejectUnauthorized: sslMode.startsWith("VERIFY"),
    verifyIdentity: sslMode === "VERIFY_IDENTITY",
  };
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || 3306),
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password) || process.env.MYSQL_PWD,
    database: decodeURIComponent(url.pathname.slice(1)) || undefined,
    ssl: sslMode === "DISABLED" ? undefined : ssl,
    allowPublicKeyRetrieval: url.searchParams.get("allowPublicKeyRetrieval") === "true",
    charset: "utf8mb4",
    timezone: "Z",
    ...{ dateStrings: true, jsonStrings: true, supportBigNumbers: true },
  };
}

export function explain(cause: unknown, { url }: SourceOptions): VarveError {
  if (isVarveError(cause)) return cause;
  const { errno = 0, code, sqlState, fatal, syscall } = cause as Record<string, unknown>;
  const isLost = (fatal === true || syscall !== undefined) && !/SSL|AUTH|ENOENT/.test(String(code));
  const isTransient = TRANSIENT.has(Number(errno)) || (!sqlState && isLost);
  return new VarveError(
    isTransient ? "SOURCE_UNAVAILABLE" : "SOURCE_FAILED",
    `${serverName(url)}: ${(messageOf(cause) || String(code)).replace(/\.?$/, ".")}`,
    { cause, details: { errno: sqlState ? errno : undefined } },
  );
}

/** A session whose failures are `VarveError`s. */
export class Connection {
  private constructor(
    readonly client: Client,
    readonly options: SourceOptions,
    readonly config: ConnectionOptions,
  ) {}

  static async open(options: SourceOptions): Promise<Connection> {
    const sslMode = sslModeOf(options.url);
    try {
      return await Connection.#open(options, clientOptions(options.url, sslMode));
    } catch (thrown) {
      const error = explain(thrown, options);
      const lacksTls = (error.cause as { code?: string })?.code === "HANDSHAKE_NO_SSL_SUPPORT";
      if (!lacksTls || sslMode !== "PREFERRED") throw error;
      return Connection.#open(options, clientOptions(options.url, "DISABLED"));
    }
  }

  static async #open(options: SourceOptions, config: ConnectionOptions): Promise<Connection> {
    let mysql;
    try {
      mysql = (await import("mysql2")).default;
    } catch (cause) {
      throw missingDependency("Replicating MySQL", "mysql2", cause);
    }
    const connection = new Connection(mysql.createConnection(config), options, config);
    // The next query reports a connection that was lost while idle.
    connection.client.on("error", () => undefined);
    try {
      // A copy may read slowly, and nothing may wait long for a lock, as writers would queue behind it.
      await connection.query(`
        SET time_zone = '+00:00', sql_mode = '', max_execution_time = 0, lock_wait_timeout = 10,
          net_write_timeout = 3600, wait_timeout = 604800, sql_select_limit = 18446744073709551615,
          transaction_isolation = 'REPEATABLE-READ', autocommit = 1`);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  query<Row = Record<string, string>>(sql: string, values?: unknown[]): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      this.client.query(sql, values, (error, rows) =>
        error ? reject(explain(error, this.options)) : resolve(rows as Row[]),
      );
    });
  }

  close(): void {
    this.client.destroy();
  }
}
