/** Connects a replication's two ends, and connects them again after a failure that may pass. */
import { createHash } from "node:crypto";
import { isVarveError, throwIfAborted } from "#errors";
import { checkOptions } from "../runtime/options.js";
import { backOff } from "../runtime/sleep.js";
import { checkName, checkReplicateOptions, parseSourceUrl, tableRequests } from "./options.js";
import type { DropReplicationOptions, ReplicateOptions } from "./options.js";
import type { ReplicationResult, ReplicationTarget } from "./options.js";
import { Replica } from "./replica.js";
import { Replication } from "./replication.js";
import type { Source, SourceOptions, TableRequest } from "./source.js";
import { originOf } from "./stored-state.js";
import { openTarget, type Target } from "./target.js";

const RECONNECT_BACK_OFF = { firstMs: 500, maxMs: 30_000 };

async function connect(options: SourceOptions): Promise<Source> {
  return options.url.protocol === "mysql:"
    ? (await import("./mysql/mysql-source.js")).MysqlSource.connect(options)
    : (await import("./postgres/postgres-source.js")).PostgresSource.connect(options);
}

/** Replicas remember their replication's name, so that the target can be moved. */
async function defaultName(url: URL, target: Target, tables: readonly TableRequest[]) {
  for (const { table } of tables) {
    const state = await (await target.find(table))?.format.latest();
    const origin = state && originOf(state);
    if (origin) return origin.replication;
  }
  return createHash("sha256").update(`${url.pathname}\0${target.id}`).digest("hex").slice(0, 12);
}

export async function runReplication(
  sourceUrl: string,
  place: ReplicationTarget,
  options: ReplicateOptions,
): Promise<ReplicationResult> {
  const url = parseSourceUrl(sourceUrl);
  checkReplicateOptions(options);
  checkName(options.name);
  const { signal, follow, onNote: note = () => undefined } = options;
  const requests = tableRequests(options);
  const target = await openTarget(place, options);
  const name = options.name ?? (await defaultName(url, target, requests));
  const replicas = requests.map((request) => new Replica(request, target, options));
  const recopy = new Set(options.recopy);

  let replication: Replication | undefined;
  let failures: number | undefined;
  async function runOnce(): Promise<void> {
    replication = undefined;
    const source = await connect({ url, name, signal, note });
    try {
      for (const replica of replicas) {
        await replica.load({ toReplace: recopy.has(replica.request.name) });
      }
      await (replication = new Replication(source, name, replicas, recopy, options)).run();
    } catch (error) {
      // With no replica to resume, a slot would only make the database keep its log.
      const hasNoReplica = replicas.every(({ position }) => position === undefined);
      if (hasNoReplica && !isVarveError(error, "COMMIT_OUTCOME_UNKNOWN")) {
        await source.undoPrepare().catch(() => undefined);
      }
      throw error;
    } finally {
      await source.close();
      for (const replica of replicas) await replica.idle();
    }
  }

  for (;;) {
    try {
      await runOnce();
      return { name, tables: replicas.map(({ totals }) => totals) };
    } catch (error) {
      throwIfAborted(signal);
      if (replication?.hasStreamed) failures = 0;
      const mayPass =
        isVarveError(error) && (error.retryable || error.code === "COMMIT_OUTCOME_UNKNOWN");
      // A failure before the first success is more likely a mistake than an outage.
      if (!follow || !mayPass || failures === undefined) throw error;
      note(`${error.message} Trying again.`);
      await backOff(failures++, RECONNECT_BACK_OFF, signal);
    }
  }
}

export async function removeReplication(
  sourceUrl: string,
  place: ReplicationTarget,
  options: DropReplicationOptions,
): Promise<{ name: string; removed: string[] }> {
  const url = parseSourceUrl(sourceUrl);
  checkOptions("dropReplication", options, ["tables", "name", "storage", "signal"]);
  checkName(options.name);
  const requests = tableRequests(options);
  const name = options.name ?? (await defaultName(url, await openTarget(place, options), requests));
  const source = await connect({ url, name, signal: options.signal, note: () => undefined });
  try {
    return { name, removed: await source.remove(options.tables && requests) };
  } finally {
    await source.close();
  }
}
