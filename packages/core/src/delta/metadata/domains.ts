/** The two metadata domains that Varve understands. Every other one is carried along as it is. */
import { parseExactJson, stringifyExactJson } from "../../runtime/exact-json.js";
import type { FieldPath } from "../../schema/types.js";
import type { DomainAction } from "../log/actions.js";
import { corruptLog } from "../log/log-errors.js";
import { LOG_FOLDER } from "../log/log-paths.js";

export const CLUSTERING = "delta.clustering";
/** The `clusteringProvider` of the files that Varve clusters. */
export const CLUSTERING_PROVIDER = "varve";
export const ROW_TRACKING = "delta.rowTracking";

function member<T>(action: DomainAction, key: string, isValid: (value: unknown) => value is T): T {
  const fault = `the domain ${action.domain} has no valid ${key}`;
  let value: unknown;
  try {
    value = (parseExactJson(action.configuration) as Record<string, unknown>)[key];
  } catch (cause) {
    throw corruptLog(LOG_FOLDER, fault, cause);
  }
  if (!isValid(value)) throw corruptLog(LOG_FOLDER, fault);
  return value;
}

const isLong = (value: unknown): value is number | bigint =>
  typeof value === "bigint" || Number.isInteger(value);

const isPathList = (value: unknown): value is (string | string[])[] =>
  Array.isArray(value) && value.flat().every((name) => typeof name === "string");

/** Columns have their physical names. The protocol gives each column as a name, and Spark as a list of names. */
export function clusteringPaths(action: DomainAction | undefined): FieldPath[] {
  return action ? member(action, "clusteringColumns", isPathList).map((path) => [path].flat()) : [];
}

export function clusteringDomain(clusteringColumns: readonly FieldPath[]): DomainAction {
  const configuration = JSON.stringify({ clusteringColumns, domainName: CLUSTERING });
  return { domain: CLUSTERING, configuration, removed: false };
}

export function highestRowId(action: DomainAction | undefined): bigint {
  return action ? BigInt(member(action, "rowIdHighWaterMark", isLong)) : -1n;
}

export function rowTrackingDomain(rowIdHighWaterMark: bigint): DomainAction {
  const configuration = stringifyExactJson({ rowIdHighWaterMark });
  return { domain: ROW_TRACKING, configuration, removed: false };
}
