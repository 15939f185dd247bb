import type { DropReplicationOptions, ReplicateOptions } from "./options.js";
import type { ReplicationResult, ReplicationTarget } from "./options.js";

export type {
  DropReplicationOptions,
  ReplicatedTable,
  ReplicateOptions,
  ReplicationResult,
  ReplicationStatus,
  ReplicationTarget,
} from "./options.js";

/**
 * Keeps tables in step with those of a PostgreSQL or MySQL database. The first call copies them, and
 * later ones apply what has changed since. It may be killed at any moment.
 *
 * @throws REPLICATION_GAP if the database no longer has changes that a table needs.
 * @throws SOURCE_SCHEMA_CHANGED if a column was dropped, renamed or narrowed.
 *
 * @example
 * ```ts
 * await replicate("postgres://varve@db/shop", "s3://lake/shop", { tables: ["orders", "customers"] });
 * ```
 */
export async function replicate(
  source: string,
  target: ReplicationTarget,
  options: ReplicateOptions,
): Promise<ReplicationResult> {
  return (await import("./run.js")).runReplication(source, target, options);
}

/**
 * Removes what `replicate` created in the database, which then no longer keeps its log for this
 * target. The replicas stay as they are.
 *
 * @example
 * ```ts
 * const { removed } = await dropReplication("postgres://varve@db/shop", "s3://lake/shop");
 * ```
 */
export async function dropReplication(
  source: string,
  target: ReplicationTarget,
  options: DropReplicationOptions = {},
): Promise<{ name: string; removed: string[] }> {
  return (await import("./run.js")).removeReplication(source, target, options);
}
