import type { Client, QueryResultRow } from "pg";
import { isVarveError, messageOf, missingDependency, VarveError } from "#errors";
import { serverName, type SourceOptions } from "../source.js";

/** Values arrive as text, so these fix how they are spelt. No time limit suits a copy. */
const SESSION = {
  DateStyle: "ISO",
  IntervalStyle: "postgres",
  TimeZone: "UTC",
  bytea_output: "hex",
  extra_float_digits: "3",
  row_security: "off",
  statement_timeout: "0",
  idle_in_transaction_session_timeout: "0",
};
/** SQLSTATEs of a lost connection, a shutdown, a lock that was not had, and a slot still in use. */
const TRANSIENT = /^(08|57P0[1235]|53300|40|55P03|55006)/;

export const quoteIdentifier = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteLiteral = (text: string) => `E'${text.replace(/['\\]/g, "$&$&")}'`;

export function parseLsn(text: string): bigint {
  const [high, low] = text.split("/").map((half) => BigInt(`0x${half}`));
  return (high << 32n) | low;
}

export const formatLsn = (lsn: bigint) =>
  `${(lsn >> 32n).toString(16)}/${BigInt.asUintN(32, lsn).toString(16)}`;

export async function loadPg() {
  try {
    return (await import("pg")).default;
  } catch (cause) {
    throw missingDependency("Replicating PostgreSQL", "pg", cause);
  }
}

/** A session whose values are all text, and whose failures are `VarveError`s. */
export class Connection {
  readonly #abort = () => void this.close();

  private constructor(
    readonly client: Client,
    readonly options: SourceOptions,
  ) {}

  /** A replication connection takes replication commands too, but no query parameters. */
  static async open(options: SourceOptions, { replication = false } = {}): Promise<Connection> {
    const { Client } = await loadPg();
    const config = {
      connectionString: options.url.href,
      fallback_application_name: "varve",
      connectionTimeoutMillis: 30_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      types: { getTypeParser: () => String },
      ...(replication && { replication: "database" }),
    };
    const connection = new Connection(new Client(config), options);
    // The next query reports a connection that was lost while idle.
    connection.client.on("error", () => undefined);
    // The control connection stays usable after an abort, for cleaning up.
    if (replication) options.signal?.addEventListener("abort", connection.#abort);
    try {
      await connection.client.connect();
      const settings = Object.entries(SESSION).map(([name, value]) => `SET ${name} = '${value}'`);
      await connection.client.query(settings.join(";"));
      return connection;
    } catch (error) {
      await connection.close();
      throw connection.explain(error);
    }
  }

  async query<Row extends QueryResultRow = Record<string, string>>(sql: string): Promise<Row[]> {
    return (await this.#explaining(this.client.query<Row>(sql))).rows;
  }

  async arrays(text: string): Promise<(string | null)[][]> {
    return (await this.#explaining(this.client.query({ text, rowMode: "array" }))).rows;
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener("abort", this.#abort);
    await this.client.end().catch(() => undefined);
  }

  explain(cause: unknown): VarveError {
    if (isVarveError(cause)) return cause;
    const { code = "", severity, hint } = cause as Record<string, string | undefined>;
    const isTransient = severity
      ? TRANSIENT.test(code)
      : !/SASL|SSL|certificate/.test(messageOf(cause));
    const text = [messageOf(cause) || code, hint].filter(Boolean).join(". ").replace(/\.?$/, ".");
    return new VarveError(
      isTransient ? "SOURCE_UNAVAILABLE" : "SOURCE_FAILED",
      `${serverName(this.options.url)}: ${text}`,
      { cause, details: { sqlState: severity && code } },
    );
  }

  #explaining<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      throw this.explain(error);
    });
  }
}
