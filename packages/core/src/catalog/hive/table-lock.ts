/** The exclusive table lock that Iceberg's writers take in a Hive Metastore around a commit. */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { VarveError } from "#errors";
import { backOff } from "../../runtime/sleep.js";
import type { MetastoreClient } from "./metastore-client.js";
import { List, type Struct, TYPES } from "./thrift.js";

const [EXCLUSIVE, TABLE_LEVEL] = [3, 2];
const [ACQUIRED, WAITING] = [1, 2];
const BACK_OFF = { firstMs: 20, maxMs: 2000 };
/** As long as Iceberg's Java client waits. */
const MAX_WAIT_MS = 3 * 60_000;

export interface TableLock {
  /** Renews the lock, and throws if it has expired, as it does while a process is paused. */
  confirm(): Promise<void>;
  /** Never fails: the metastore expires a lock that stays behind. */
  release(): Promise<void>;
  /** While this is set, `release` leaves the lock to expire, as a request made under it may still land. */
  isKept: boolean;
}

export async function lockTable(
  client: MetastoreClient,
  database: string,
  table: string,
): Promise<TableLock> {
  const agent = `Varve-${randomUUID()}`;
  const component = {
    1: EXCLUSIVE,
    2: TABLE_LEVEL,
    3: database.toLowerCase(),
    4: table.toLowerCase(),
  };
  const request = { 1: new List(TYPES.struct, [component]), 3: "varve", 4: hostname(), 5: agent };
  let id: bigint | undefined;

  /** If the reply to `lock` was lost, the lock is found by the name of its agent. */
  async function release() {
    try {
      if (id === undefined) {
        const shown = await client.call<Struct>("show_locks", {
          1: { 1: component[3], 2: component[4] },
        });
        const locks = ((shown[1] as List | undefined)?.items ?? []) as Struct[];
        id = locks.find((lock) => lock[13] === agent)?.[1] as bigint | undefined;
      }
      if (id !== undefined) await client.call("unlock", { 1: { 1: id } });
    } catch {
      // The outcome of the commit is what the caller needs to hear.
    }
  }

  try {
    let reply = await client.call<Struct>("lock", { 1: request });
    id = reply[1] as bigint;
    const deadline = Date.now() + MAX_WAIT_MS;
    for (let tries = 0; reply[2] === WAITING && Date.now() < deadline; tries++) {
      await backOff(tries, BACK_OFF);
      reply = await client.call<Struct>("check_lock", { 1: { 1: id } });
    }
    if (reply[2] === ACQUIRED) {
      const lock: TableLock = {
        isKept: false,
        confirm: () => client.call<undefined>("heartbeat", { 1: { 1: id } }),
        release: async () => (lock.isKept ? undefined : release()),
      };
      return lock;
    }
    throw new VarveError(
      "CATALOG_UNAVAILABLE",
      `Another writer holds the lock on ${database}.${table} in ${client.url}. Try again later, or look at SHOW LOCKS in Hive.`,
    );
  } catch (error) {
    await release();
    throw error;
  }
}
