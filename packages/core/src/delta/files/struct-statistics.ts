/** Statistics as the typed struct that a checkpoint may hold beside their JSON, or in its place. */
import type { Scalar } from "../../columns/column.js";
import { fitsPrecision } from "../../columns/text/decimal.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { BOOLEAN, field, LONG, structType } from "../../schema/data-types.js";
import type { DataType, Field } from "../../schema/types.js";
import type { AddAction } from "../log/actions.js";
import type { IndexedColumn } from "../metadata/indexed-columns.js";
import type { TableConfig } from "../metadata/table-config.js";
import { formatBound, hasBounds, parseBound, withOffsetSlack, type Side } from "./bound-values.js";
import { countAt, statisticAt } from "./read-statistics.js";

/** The last zone whose offset had seconds, Monrovia's, gave it up in January 1972. */
const WHOLE_MINUTE_OFFSETS_SINCE = BigInt(Date.UTC(1972, 1)) * 1000n;

export function structStatisticsToJson(type: DataType, scalar: Scalar): string | undefined {
  return scalar === null ? undefined : stringifyExactJson(toJson(type, scalar, "min", true));
}

function toJson(type: DataType, scalar: Scalar, side: Side, isRoot = false): unknown {
  if (scalar === null) return undefined;
  if (type.kind === "boolean") return scalar;
  // A typed bound was parsed from such text too, and no longer shows that it had an offset.
  if (type.kind === "timestamp" && (scalar as bigint) < WHOLE_MINUTE_OFFSETS_SINCE) {
    return formatBound(type, withOffsetSlack(scalar as bigint, side), side);
  }
  if (type.kind !== "struct") return formatBound(type, scalar, side);
  const members = type.fields.map(({ name, type: member }, index) => {
    const memberSide = isRoot && name === "maxValues" ? "max" : side;
    return [name, toJson(member, (scalar as Scalar[])[index], memberSide)];
  });
  return Object.fromEntries(members);
}

export function statisticsType({ indexedColumns, features }: TableConfig): DataType {
  const bounded = indexedColumns.filter((column) => hasBounds(column.type));
  const sections = [
    field("minValues", nest(bounded, 0)),
    field("maxValues", nest(bounded, 0)),
    field("nullCount", nest(indexedColumns, 0, LONG)),
  ];
  return structType([
    field("numRecords", LONG),
    ...sections.filter(({ type }) => type.kind === "struct" && type.fields.length > 0),
    ...(features.has("deletionVectors") ? [field("tightBounds", BOOLEAN)] : []),
  ]);
}

function nest(columns: readonly IndexedColumn[], depth: number, leafType?: DataType): DataType {
  const names = new Set(columns.map((column) => column.storedPath[depth]));
  const fields = [...names].map((name): Field => {
    const below = columns.filter((column) => column.storedPath[depth] === name);
    const isLeaf = below[0].storedPath.length === depth + 1;
    return field(name, isLeaf ? (leafType ?? below[0].type) : nest(below, depth + 1, leafType));
  });
  return structType(fields);
}

/** Gives an add's statistics as a value of `statisticsType`. */
export function structStatistics(config: TableConfig): (add: AddAction) => Scalar {
  const type = statisticsType(config);
  return ({ stats }) => (stats ? fromJson(stats, type, []) : null);
}

function fromJson(stats: string, type: DataType, path: readonly string[]): Scalar {
  if (type.kind === "struct") {
    return type.fields.map((member) => fromJson(stats, member.type, [...path, member.name]));
  }
  const [section, ...storedPath] = path;
  if (section === "numRecords" || section === "nullCount") {
    const count = countAt(stats, section, storedPath);
    return count === undefined ? null : BigInt(count);
  }
  const text = statisticAt(stats, section, storedPath);
  if (text === undefined) return null;
  if (type.kind === "string") return text;
  // Timestamps stay truncated to milliseconds, because readers widen the maximum themselves.
  const raise = section === "maxValues" && type.kind === "decimal";
  const bound = parseBound(type, text, raise ? "max" : "min") ?? null;
  const fits =
    type.kind !== "decimal" || bound === null || fitsPrecision(bound as bigint, type.precision);
  return fits ? bound : null;
}
