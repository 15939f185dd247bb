export const LOG_FOLDER = "_delta_log/";
export const SIDECAR_FOLDER = `${LOG_FOLDER}_sidecars/`;
export const STAGED_FOLDER = `${LOG_FOLDER}_staged_commits/`;
export const LAST_CHECKPOINT = `${LOG_FOLDER}_last_checkpoint`;

const padded = (version: number) => String(version).padStart(20, "0");

/** Sorts just before every log file of `version`. */
export function versionPrefix(version: number): string {
  return LOG_FOLDER + padded(version);
}

export function commitPath(version: number): string {
  return `${versionPrefix(version)}.json`;
}

export function checksumPath(version: number): string {
  return `${versionPrefix(version)}.crc`;
}

export function stagedCommitPath(version: number, uuid: string): string {
  return `${STAGED_FOLDER}${padded(version)}.${uuid}.json`;
}

export function checkpointPath(version: number): string {
  return `${versionPrefix(version)}.checkpoint.parquet`;
}

export type LogFileName =
  | { readonly kind: "commit" | "checksum"; readonly version: number }
  /** `parts` is set for one part of a multi-part checkpoint. */
  | { readonly kind: "checkpoint"; readonly version: number; readonly parts?: number }
  | { readonly kind: "compaction"; readonly version: number; readonly end: number };

const VERSIONED = /^_delta_log\/(\d{20})\.(.+)$/;
const WHOLE_CHECKPOINT = /^checkpoint\.(?:parquet|[\da-fA-F-]{36}\.(?:json|parquet))$/;
const CHECKPOINT_PART = /^checkpoint\.(\d{10})\.(\d{10})\.parquet$/;
const COMPACTION = /^(\d{20})\.compacted\.json$/;

export function parseLogPath(path: string): LogFileName | undefined {
  const match = VERSIONED.exec(path);
  if (!match) return undefined;
  const version = Number(match[1]);
  const rest = match[2];
  if (rest === "json") return { kind: "commit", version };
  if (rest === "crc") return { kind: "checksum", version };
  if (WHOLE_CHECKPOINT.test(rest)) return { kind: "checkpoint", version };
  const part = CHECKPOINT_PART.exec(rest);
  if (part && Number(part[1]) >= 1 && Number(part[1]) <= Number(part[2])) {
    return { kind: "checkpoint", version, parts: Number(part[2]) };
  }
  const compaction = COMPACTION.exec(rest);
  return compaction ? { kind: "compaction", version, end: Number(compaction[1]) } : undefined;
}
