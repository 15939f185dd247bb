/** The casts that DuckDB computes itself, because they are known to mean what they mean in Spark. */
import { castKeepsOrder } from "../../../expression/binding/comparisons.js";
import type { BoundExpression, CastMode } from "../../../expression/bound.js";
import { isDateOrTimestamp, isNumber } from "../../../expression/casts/cast.js";
import { intervalUnit, kindOf } from "../../../expression/intervals.js";
import { isFloating, isIntegral } from "../../../schema/data-types.js";
import type { DataType } from "../../../schema/types.js";
import { typeSql } from "../../duckdb/to-duckdb.js";

/** What a rule has to work with, beside the node itself. */
export interface NativeOperands {
  readonly type: DataType;
  readonly operands: readonly BoundExpression[];
  /** The SQL of each operand. */
  readonly args: readonly string[];
  /** Whether the operands are short and deterministic, so that the SQL may hold them twice. */
  readonly mayRepeat: boolean;
  /** Returns SQL in which Varve computes the node. */
  readonly evaluated: () => string;
}

/** The widest decimal that a double holds exactly. */
const DOUBLE_DIGITS = 15;
const DAY = String.raw`[1-9]\d{3}-\d\d-\d\d`;
const TIME = String.raw`${DAY}[ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?`;
/** The usual spellings of each type, which both engines read alike. */
const PLAIN_TEXT: Partial<Record<DataType["kind"], string>> = {
  integer: String.raw`-?\d+`,
  long: String.raw`-?\d+`,
  double: String.raw`-?\d{1,20}(\.\d{1,20})?`,
  date: DAY,
  timestamp: TIME,
  timestamp_ntz: TIME,
};

export const isWhole = (type: DataType): boolean => isIntegral(type) && !intervalUnit(type);

/** DuckDB's own functions of an instant go through ICU, which is slow, and these avoid it. */
export const localSql = (sql: string, type: DataType): string =>
  type.kind === "timestamp" ? `make_timestamp(epoch_us(${sql}))` : `CAST(${sql} AS TIMESTAMP)`;
export const fromLocal = (sql: string, type: DataType): string =>
  type.kind === "timestamp" ? `make_timestamptz(epoch_us(${sql}))` : sql;

/** The two engines write years of other than four digits differently. */
export function inUsualYears({ mayRepeat, evaluated }: NativeOperands, time: string, text: string) {
  const isUnusual = `year(${time}) NOT BETWEEN 1000 AND 9999`;
  return mayRepeat && `CASE WHEN ${isUnusual} THEN ${evaluated()} ELSE ${text} END`;
}

function fromText({ type, args: [text], mayRepeat, evaluated }: NativeOperands) {
  const pattern = PLAIN_TEXT[type.kind];
  if (!pattern || !mayRepeat) return undefined;
  const local = `TRY_CAST(${text} AS ${type.kind === "timestamp" ? "TIMESTAMP" : typeSql(type)})`;
  const usual = `CASE WHEN regexp_full_match(${text}, '${pattern}') THEN ${fromLocal(local, type)} END`;
  return `coalesce(${usual}, ${evaluated()})`;
}

/** Returns SQL that still has to be cast to the node's type. */
export function nativeCast(node: NativeOperands, mode: CastMode): string | false | undefined {
  const [to, from, sql] = [node.type, node.operands[0].type, node.args[0]];
  // The operand still has to be computed, since it may be a `raise_error`.
  if (from.kind === "void") return `CASE WHEN ${sql} IS NULL THEN NULL END`;
  if (intervalUnit(from) || intervalUnit(to)) return kindOf(from) === kindOf(to) && sql;
  if (from.kind === "string") return fromText(node);
  if (mode === "try") return undefined;
  if (isDateOrTimestamp(from) && isDateOrTimestamp(to)) return fromLocal(localSql(sql, from), to);
  if (to.kind === "string" && from.kind === "date")
    return inUsualYears(node, sql, `CAST(${sql} AS VARCHAR)`);
  if (to.kind === "string") return (isWhole(from) || from.kind === "boolean") && sql;
  if (from.kind === "boolean") return isWhole(to) && sql;
  if (!isNumber(from) || !isNumber(to)) return undefined;
  if (isWhole(from)) return !(from.kind === "long" && to.kind === "float") && sql;
  // Spark takes the double 2^63 to the largest long, where DuckDB fails.
  if (isWhole(to)) return !(isFloating(from) && to.kind === "long") && `trunc(${sql})`;
  if (from.kind === "decimal" && to.kind === "double")
    return from.precision <= DOUBLE_DIGITS && sql;
  return castKeepsOrder(from, to) && sql;
}

/** Whether a cast that DuckDB computes can fail for some row. */
export function castMayFail(from: DataType, to: DataType): boolean {
  return from.kind === "string" || (isNumber(from) && isNumber(to) && !castKeepsOrder(from, to));
}
