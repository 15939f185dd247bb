/** PostgreSQL as a source. A replication has one publication and one logical slot, of one name. */
import { isVarveError } from "#errors";
import { sleep } from "../../runtime/sleep.js";
import { alreadyRunning, LOCK_WAIT_SECONDS, refusal } from "../source.js";
import type { ChangeStream, Source, SourceOptions, SourceSnapshot } from "../source.js";
import type { SourceTable, TableRequest } from "../source.js";
import { Connection, parseLsn } from "./connection.js";
import { PgoutputDecoder } from "./pgoutput.js";
import { SlotStream } from "./slot-stream.js";
import { openSnapshot } from "./snapshot.js";
import { describeTable, oidOf, type PostgresTable } from "./tables.js";
import { PostgresTypes } from "./types.js";

const POLL_MS = 100;

export class PostgresSource implements Source {
  readonly #slot: string;
  readonly #types: PostgresTypes;
  #isNew = false;

  private constructor(
    readonly control: Connection,
    readonly options: SourceOptions,
  ) {
    this.#slot = `varve_${options.name}`;
    this.#types = new PostgresTypes(control);
  }

  static async connect(options: SourceOptions): Promise<PostgresSource> {
    const source = new PostgresSource(await Connection.open(options), options);
    try {
      await source.#waitUntil(`pg_try_advisory_lock(hashtextextended('${source.#slot}', 0))`);
      await source.#waitForSlot();
      return source;
    } catch (error) {
      await source.close();
      throw error;
    }
  }

  async checkServer(): Promise<void> {
    const [{ level, role }] = await this.control.query(
      "SELECT current_setting('wal_level') AS level, quote_ident(current_user) AS role",
    );
    if (level !== "logical") {
      throw refusal(
        `The server's wal_level is ${level}, and replication needs logical. Run ALTER SYSTEM SET wal_level = logical, and restart the server.`,
      );
    }
    try {
      await (await Connection.open(this.options, { replication: true })).close();
    } catch (error) {
      if (!isDenied(error)) throw error;
      throw refusal(`${role} may not read the log. Run: ALTER ROLE ${role} REPLICATION`);
    }
  }

  async describe(request: TableRequest): Promise<SourceTable> {
    return plain(await this.#describe(this.control, request));
  }

  async gapAfter(position: bigint): Promise<string | undefined> {
    const slot = await this.#findSlot();
    const name = `the replication slot ${this.#slot}`;
    if (!slot) return `${name} is gone`;
    if (slot.wal_status === "lost") {
      return `${name} fell further behind than max_slot_wal_keep_size allows, or was idle too long`;
    }
    if (parseLsn(slot.confirmed_flush_lsn) <= position) return undefined;
    return `${name} has moved past it, as after a restore of the replica`;
  }

  async prepare(requests: readonly TableRequest[]): Promise<void> {
    const tables: PostgresTable[] = [];
    for (const request of requests) tables.push(await this.#describe(this.control, request));
    for (const { oid, sqlName } of tables) {
      const parent = tables.find(({ partitions, files }) => partitions && files.has(String(oid)));
      if (parent) throw refusal(`${sqlName} is a partition of ${parent.sqlName}. Name only one.`);
    }
    const members = await this.#members();
    const other = members?.find(({ oid }) => !tables.some((table) => table.oid === Number(oid)));
    if (other) {
      throw refusal(
        `This target also replicates ${other.name}, which would miss changes if the others went on alone. List it among the tables, or take it out with dropReplication (--drop --tables ${other.name}), or give this run a name (--name) of its own.`,
      );
    }
    const slot = await this.#findSlot();
    this.#isNew ||= !members && !slot;
    await this.#publish(
      tables.filter(({ isPublished }) => !isPublished),
      { create: !members },
    );
    // A slot that is older than its publication cannot be read. Every table is about to be copied.
    const isUnfit = slot && (slot.wal_status === "lost" || !members);
    if (isUnfit) await this.control.query(`SELECT pg_drop_replication_slot('${this.#slot}')`);
    if (slot && !isUnfit) return;
    this.options.note(`Creating the slot ${this.#slot}, which waits for open transactions to end.`);
    const connection = await Connection.open(this.options, { replication: true });
    await connection
      .query(`CREATE_REPLICATION_SLOT ${this.#slot} LOGICAL pgoutput NOEXPORT_SNAPSHOT`)
      .finally(() => connection.close());
  }

  async undoPrepare(): Promise<void> {
    if (this.#isNew) await this.remove();
  }

  async snapshot(requests: readonly TableRequest[]): Promise<SourceSnapshot> {
    const tables = new Map<string, SourceTable>();
    const snapshot = await openSnapshot(this.options, requests, async (connection, request) => {
      const table = await this.#describe(connection, request);
      tables.set(request.name, plain(table));
      for (const name of table.leftOut) {
        this.options.note(
          `The server does not publish the generated column ${request.name}.${name}, so it is left out.`,
        );
      }
      return table;
    });
    return { ...snapshot, tables };
  }

  async currentPosition(): Promise<bigint> {
    // This commit flushes the log, and with it whatever was committed asynchronously before.
    await this.control.query(
      "SET synchronous_commit = local; SELECT pg_logical_emit_message(true, 'varve', '')",
    );
    const [{ lsn }] = await this.control.query("SELECT pg_current_wal_flush_lsn() AS lsn");
    return parseLsn(lsn);
  }

  async stream(requests: readonly TableRequest[], from: bigint): Promise<ChangeStream> {
    const tables = new Map<number, TableRequest>();
    for (const request of requests) {
      tables.set((await this.#describe(this.control, request)).oid, request);
    }
    await this.#waitForSlot();
    const connection = await Connection.open(this.options, { replication: true });
    const decoder = new PgoutputDecoder(tables, this.#types);
    return new SlotStream(connection, decoder, { slot: this.#slot, from });
  }

  async remove(requests?: readonly TableRequest[]): Promise<string[]> {
    const members = await this.#members();
    let leaving = members ?? [];
    if (requests) {
      const oids = await this.control.arrays(
        `SELECT unnest(ARRAY[${requests.map(oidOf).join()}]::oid[])`,
      );
      leaving = leaving.filter(({ oid }) => oids.flat().includes(oid));
    }
    if (members && leaving.length < members.length) {
      for (const { name } of leaving) {
        await this.control.query(`ALTER PUBLICATION ${this.#slot} DROP TABLE ONLY ${name}`);
      }
      return leaving.map(({ name }) => `${name} from the publication ${this.#slot}`);
    }
    const removed = [];
    await this.#waitForSlot();
    if (await this.#findSlot()) {
      await this.control.query(`SELECT pg_drop_replication_slot('${this.#slot}')`);
      removed.push(`the replication slot ${this.#slot}`);
    }
    if (members) {
      await this.control.query(`DROP PUBLICATION ${this.#slot}`);
      removed.push(`the publication ${this.#slot}`);
    }
    return removed;
  }

  close(): Promise<void> {
    return this.control.close();
  }

  #describe(connection: Connection, request: TableRequest): Promise<PostgresTable> {
    return describeTable(connection, this.#types, this.#slot, request);
  }

  async #publish(tables: readonly PostgresTable[], { create }: { create: boolean }): Promise<void> {
    if (tables.length === 0) return;
    const [{ role, database, version }] = await this.control.query(`
      SELECT quote_ident(current_user) AS role, quote_ident(current_database()) AS database,
        current_setting('server_version_num') AS version`);
    const list = `TABLE ${tables.map(({ sqlName }) => `ONLY ${sqlName}`).join(", ")}`;
    const generated = Number(version) >= 180_000 ? ", publish_generated_columns = stored" : "";
    const sql = create
      ? `CREATE PUBLICATION ${this.#slot} FOR ${list} WITH (publish_via_partition_root = true${generated})`
      : `ALTER PUBLICATION ${this.#slot} ADD ${list}`;
    await this.control.query(sql).catch((error: unknown) => {
      if (!isDenied(error)) throw error;
      throw refusal(
        `To publish tables, ${role} must own them and have CREATE on the database ${database}. Grant that, or have their owner run: ${sql}`,
      );
    });
  }

  /** The publication's tables, or `undefined` if there is no publication. */
  async #members(): Promise<Record<string, string>[] | undefined> {
    const rows = await this.control.query(`
      SELECT prrelid AS oid, prrelid::regclass AS name
      FROM pg_publication p LEFT JOIN pg_publication_rel ON prpubid = p.oid
      WHERE pubname = '${this.#slot}'`);
    return rows.length > 0 ? rows.filter(({ oid }) => oid !== null) : undefined;
  }

  async #findSlot(): Promise<Record<string, string> | undefined> {
    const [slot] = await this.control.query(`
      SELECT wal_status, confirmed_flush_lsn FROM pg_replication_slots
      WHERE slot_name = '${this.#slot}' AND database = current_database()`);
    return slot;
  }

  #waitForSlot(): Promise<void> {
    return this.#waitUntil(
      `NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = '${this.#slot}' AND active)`,
    );
  }

  async #waitUntil(condition: string): Promise<void> {
    const deadline = performance.now() + 1000 * LOCK_WAIT_SECONDS;
    while ((await this.control.query(`SELECT ${condition} AS holds`))[0].holds !== "t") {
      if (performance.now() > deadline) throw alreadyRunning(this.options.name);
      await sleep(POLL_MS, this.options.signal);
    }
  }
}

const isDenied = (error: unknown) => isVarveError(error) && error.details.sqlState === "42501";

const plain = ({ identity, storage, partitions, key, columns }: SourceTable): SourceTable => ({
  identity,
  storage,
  partitions,
  key,
  columns,
});
