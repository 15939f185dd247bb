/** MySQL as a source. It creates nothing in the database, whose binlog is kept for a fixed time. */
import { crc32 } from "node:zlib";
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import { alreadyRunning, LOCK_WAIT_SECONDS, PAGE_BYTES, PAGE_ROWS, refusal } from "../source.js";
import type { ChangeStream, Row, Source, SourceOptions, SourceSnapshot } from "../source.js";
import type { SourceTable, TableRequest } from "../source.js";
import { BinlogStream, positionOf, type FollowedTable } from "./binlog-stream.js";
import { Connection, explain } from "./connection.js";
import { describeTable, refuseHiddenCascades, type MysqlTable } from "./tables.js";
import { textIfAsked } from "./types.js";

const REQUIRED_SETTINGS = {
  binlog_format: "ROW",
  binlog_row_image: "FULL",
  binlog_row_metadata: "FULL",
  binlog_row_value_options: "",
  binlog_transaction_compression: "OFF",
};
const ACCESS_DENIED = [1044, 1142, 1143, 1227];
const PARSE_ERROR = 1064;
const FIRST_EVENT_OFFSET = 4;

const errnoOf = (error: unknown) => (isVarveError(error) ? Number(error.details.errno) : NaN);

export class MysqlSource implements Source {
  /** When each binlog file was created, by its number. */
  readonly #createdAt = new Map<bigint, number>();

  private constructor(
    readonly control: Connection,
    readonly options: SourceOptions,
  ) {}

  static async connect(options: SourceOptions): Promise<MysqlSource> {
    const control = await Connection.open(options);
    try {
      const lock = [`varve_${options.name}`, LOCK_WAIT_SECONDS];
      const [{ held }] = await control.query("SELECT GET_LOCK(?, ?) AS held", lock);
      if (Number(held) !== 1) throw alreadyRunning(options.name);
      return new MysqlSource(control, options);
    } catch (error) {
      control.close();
      throw error;
    }
  }

  async checkServer(): Promise<void> {
    const rows = await this.control.query(
      "SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name = 'log_bin'",
    );
    const settings = new Map(rows.map(({ Variable_name, Value }) => [Variable_name, Value]));
    if (settings.get("log_bin") !== "ON") {
      throw refusal("The server writes no binlog. Restart it with --log-bin.");
    }
    const wrong = Object.entries(REQUIRED_SETTINGS)
      .filter(([name, value]) => (settings.get(name) ?? value) !== value)
      .map(([name, value]) => `${name} = '${value}'`);
    if (wrong.length > 0) {
      throw refusal(
        `The binlog lacks what replication needs. Run: SET PERSIST ${wrong.join(", ")}`,
      );
    }
    // These two need one privilege each.
    const both = Promise.all([this.#logs(), this.control.query("SHOW REPLICAS")]);
    await this.#orGrant(both, "REPLICATION SLAVE, REPLICATION CLIENT ON *.*");
  }

  async describe(request: TableRequest): Promise<SourceTable> {
    const table = await describeTable(this.control, request);
    await refuseHiddenCascades(this.control, table);
    return table.description;
  }

  async gapAfter(position: bigint): Promise<string | undefined> {
    if (await this.#logAt(position)) return undefined;
    return "the binlog that it needs was purged or reset (see binlog_expire_logs_seconds)";
  }

  /** A reset numbers the files from 1 again, but each file records when it was created. */
  async fingerprintAt(position: bigint): Promise<string> {
    const number = position >> 32n;
    if (!this.#createdAt.has(number)) {
      const start = (number << 32n) + BigInt(FIRST_EVENT_OFFSET);
      // Another id leaves the replication's own stream connected.
      const stream = await this.#read([], start, this.#serverId(`${this.options.name} header`));
      try {
        while (!this.#createdAt.has(number)) {
          throwIfAborted(this.options.signal);
          await stream.next();
        }
      } finally {
        await stream.close();
      }
    }
    return String(this.#createdAt.get(number));
  }

  async prepare(requests: readonly TableRequest[]): Promise<void> {
    const { Binlog_Do_DB: only, Binlog_Ignore_DB: ignored } = await this.#status();
    for (const { schema } of await this.#describeAll(requests)) {
      if (only ? only.split(",").includes(schema) : !ignored.split(",").includes(schema)) continue;
      throw refusal(
        `The server keeps the database ${schema} out of its binlog. Restart it with other --binlog-do-db and --binlog-ignore-db options.`,
      );
    }
  }

  async undoPrepare(): Promise<void> {}

  async remove(): Promise<string[]> {
    return [];
  }

  /** Writers of the tables wait for the moment that it takes to start the snapshot and read the position. */
  async snapshot(requests: readonly TableRequest[]): Promise<SourceSnapshot> {
    const described = await this.#describeAll(requests);
    await this.#outlastCreation();
    const reader = await Connection.open(this.options);
    let position: bigint;
    let tables: MysqlTable[];
    try {
      const lock = `LOCK TABLES ${described.map(({ sqlName }) => `${sqlName} READ`).join()}`;
      const schemas = new Set(described.map(({ schema }) => `\`${schema}\`.*`));
      await this.#orGrant(
        this.control.query(lock),
        `SELECT, LOCK TABLES ON ${[...schemas].join(" and ")}`,
      );
      try {
        await reader.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
        position = await this.currentPosition();
        tables = await this.#describeAll(requests);
      } finally {
        await this.control.query("UNLOCK TABLES");
      }
      // This keeps schema changes out until the copy ends, and fails if the user may not read every column.
      for (const { sqlName } of tables) {
        await this.#orGrant(
          reader.query(`SELECT * FROM ${sqlName} LIMIT 1`),
          `SELECT ON ${sqlName}`,
        );
      }
    } catch (error) {
      reader.close();
      throw error;
    }
    const byName = new Map(requests.map(({ name }, index) => [name, tables[index]]));
    return {
      position,
      tables: new Map([...byName].map(([name, { description }]) => [name, description])),
      rows: ({ name }) => readRows(reader, byName.get(name)!),
      estimate: async ({ name }) => byName.get(name)!.estimate,
      close: async () => reader.close(),
    };
  }

  /** A reset in the second in which a file was created gives the same fingerprint, so that second must pass first. */
  async #outlastCreation(): Promise<void> {
    const createdAt = Number(await this.fingerprintAt(await this.currentPosition()));
    const sql = "DO SLEEP(IF(UNIX_TIMESTAMP() = ?, 1.05 - MICROSECOND(NOW(6)) / 1e6, 0))";
    await this.control.query(sql, [createdAt / 1000]);
  }

  async currentPosition(): Promise<bigint> {
    const { File, Position } = await this.#status();
    return positionOf(File, Position);
  }

  async stream(requests: readonly TableRequest[], from: bigint): Promise<ChangeStream> {
    const tables = (await this.#describeAll(requests)).map(({ schema, table }, index) => ({
      ...{ schema, table },
      request: requests[index],
    }));
    return this.#read(tables, from, this.#serverId(this.options.name));
  }

  /** The server ends any other connection with the same id, so it must be like no real replica's. */
  #serverId(name: string): number {
    return 2 ** 31 + (crc32(name) >>> 1);
  }

  async #read(tables: readonly FollowedTable[], from: bigint, serverId: number) {
    const file = await this.#logAt(from);
    if (!file) throw new VarveError("SOURCE_UNAVAILABLE", "The binlog was purged a moment ago.");
    const onFile = (name: string, createdAt: number) => {
      const number = positionOf(name, 0) >> 32n;
      if ((this.#createdAt.get(number) ?? createdAt) !== createdAt) {
        throw new VarveError("SOURCE_UNAVAILABLE", "The binlog was reset a moment ago.");
      }
      this.#createdAt.set(number, createdAt);
    };
    const offset = Number(BigInt.asUintN(32, from));
    return BinlogStream.open(this.control, tables, { file, offset, serverId, onFile });
  }

  async close(): Promise<void> {
    this.control.close();
  }

  async #describeAll(requests: readonly TableRequest[]): Promise<MysqlTable[]> {
    const tables = [];
    for (const request of requests) tables.push(await describeTable(this.control, request));
    return tables;
  }

  async #status(): Promise<Record<string, string>> {
    const [status] = await this.control.query("SHOW BINARY LOG STATUS").catch((error: unknown) => {
      if (errnoOf(error) !== PARSE_ERROR) throw error;
      // This is the statement's name before MySQL 8.2.
      return this.control.query("SHOW MASTER STATUS");
    });
    return status;
  }

  #logs() {
    return this.control.query("SHOW BINARY LOGS");
  }

  async #logAt(position: bigint): Promise<string | undefined> {
    return (await this.#logs()).find(
      ({ Log_name: name, File_size: size }) =>
        position >> 32n === positionOf(name, 0) >> 32n && position <= positionOf(name, size),
    )?.Log_name;
  }

  async #orGrant(work: Promise<unknown>, privileges: string): Promise<void> {
    try {
      await work;
    } catch (error) {
      if (!ACCESS_DENIED.includes(errnoOf(error))) throw error;
      const [{ user }] = await this.control.query("SELECT current_user() AS user");
      const account = user.replace(/^(.*)@(.*)$/, "'$1'@'$2'");
      throw refusal(`${account} lacks a privilege. Run: GRANT ${privileges} TO ${account}`);
    }
  }
}

async function* readRows(connection: Connection, table: MysqlTable): AsyncGenerator<Row[]> {
  const { columns } = table.description;
  const sql = `SELECT ${table.expressions.join()} FROM ${table.sqlName}`;
  const results = connection.client.query({ sql, rowsAsArray: true }).stream({ highWaterMark: 64 });
  // A query with no callback is not told of a lost connection.
  const fail = (error: Error) => results.destroy(error);
  connection.client.on("error", fail);
  let [page, bytes] = [[] as Row[], 0];
  try {
    for await (const values of results as AsyncIterable<unknown[]>) {
      const row: Row = {};
      columns.forEach(({ name, type }, index) => {
        row[name] = textIfAsked(type, values[index]);
        bytes += (values[index] as { length?: number } | null)?.length ?? 8;
      });
      if (page.push(row) < PAGE_ROWS && bytes < PAGE_BYTES) continue;
      throwIfAborted(connection.options.signal);
      yield page;
      [page, bytes] = [[], 0];
    }
  } catch (error) {
    throw explain(error, connection.options);
  } finally {
    connection.client.off("error", fail);
  }
  if (page.length > 0) yield page;
}
