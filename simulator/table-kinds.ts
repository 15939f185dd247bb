import { deltaLog, icebergLog, type CommitLog } from "./commit-logs.js";
import type { CreateOptions } from "./varve.js";
import type { Random } from "./world/random.js";
import { currentSnapshotOnly, type MetadataView } from "./world/rest-server.js";

export interface TableKind {
  readonly options: (random: Random) => CreateOptions;
  readonly log: (folder: string) => CommitLog;
  /** Set where the table is reached through a REST catalog. */
  readonly catalog?: { readonly view?: MetadataView };
  readonly can: readonly ("vacuum" | "restore" | "publish" | "keep history" | "delete by key")[];
}

function delta(random: Random): CreateOptions {
  const properties = {
    "delta.enableChangeDataFeed": "true",
    "delta.enableDeletionVectors": String(random.chance(0.5)),
    "delta.enableInCommitTimestamps": String(random.chance(0.3)),
    "delta.checkpointInterval": random.pick(["5", "20", "100"]),
    "varve.publish.iceberg": String(random.chance(0.1)),
  };
  return { format: "delta", properties };
}

function iceberg(random: Random): CreateOptions {
  const mode = random.pick(["merge-on-read", "copy-on-write"]);
  const properties = {
    "write.delete.mode": mode,
    "write.merge.mode": mode,
    "write.metadata.previous-versions-max": random.pick(["2", "100"]),
    "write.metadata.delete-after-commit.enabled": String(random.chance(0.3)),
    "commit.manifest.min-count-to-merge": random.pick(["4", "100"]),
  };
  return { format: "iceberg", formatVersion: 2, properties };
}

const icebergV3 = (random: Random): CreateOptions => ({ ...iceberg(random), formatVersion: 3 });

const ICEBERG_CAN = ["vacuum", "restore", "keep history", "delete by key"] as const;

export const TABLE_KINDS: Readonly<Record<string, TableKind>> = {
  delta: { options: delta, log: deltaLog, can: ["vacuum", "restore", "keep history", "publish"] },
  iceberg: { options: iceberg, log: icebergLog, can: ICEBERG_CAN },
  rest: { options: iceberg, log: icebergLog, catalog: {}, can: ICEBERG_CAN },
  "iceberg-v3": { options: icebergV3, log: icebergLog, can: ICEBERG_CAN },
  "rest-v3": { options: icebergV3, log: icebergLog, catalog: {}, can: ICEBERG_CAN },
  nessie: {
    options: iceberg,
    log: icebergLog,
    catalog: { view: currentSnapshotOnly },
    can: ["delete by key"],
  },
};
