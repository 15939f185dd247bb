/** Constants in DuckDB's SQL, each with exactly its type. */
import type { Scalar } from "../../../columns/column.js";
import { asBuffer, formatUuid } from "../../../columns/text/bytes.js";
import { formatDecimal } from "../../../columns/text/decimal.js";
import { formatTime } from "../../../columns/text/temporal.js";
import { variantToJson } from "../../../columns/variant/read.js";
import { childFields, isNanos } from "../../../schema/data-types.js";
import type { DataType } from "../../../schema/types.js";
import { quoteIdentifier, quoteString, typeSql } from "../../duckdb/to-duckdb.js";

/** DuckDB keeps the ends of a timestamp's range for its infinities, which compare the same way. */
const INFINITE_COUNT = 2n ** 63n - 1n;

export function literalSql(type: DataType, value: Scalar): string {
  return `CAST(${value === null ? "NULL" : untyped(type, value)} AS ${typeSql(type)})`;
}

function untyped(type: DataType, value: Scalar): string {
  const children = childFields(type);
  const all = (at: number, values: readonly Scalar[]) =>
    `[${values.map((item) => literalSql(children[at].type, item)).join(", ")}]`;
  const items = value as readonly Scalar[];
  switch (type.kind) {
    case "string":
      return quoteString(value as string);
    case "float":
    case "double":
      return `'${Object.is(value, -0) ? "-0" : (value as number)}'`;
    case "decimal":
      return `'${formatDecimal(value as bigint, type.scale)}'`;
    case "binary":
    case "fixed":
      return `from_hex('${asBuffer(value as Uint8Array).toString("hex")}')`;
    case "uuid":
      return `'${formatUuid(value as Uint8Array)}'`;
    case "date":
      return `DATE '1970-01-01' + ${value as number}`;
    case "time":
      return `'${formatTime(value as bigint)}'`;
    case "timestamp":
    case "timestamp_ntz":
    case "timestamp_ns":
    case "timestamptz_ns":
      return timestampSql(type, value as bigint);
    case "variant":
      return quoteString(variantToJson(...(value as [Uint8Array, Uint8Array])));
    case "array":
      return all(0, items);
    case "map":
      return `map(${[0, 1]
        .map((at) =>
          all(
            at,
            (items as Scalar[][]).map((entry) => entry[at]),
          ),
        )
        .join(", ")})`;
    case "struct": {
      const fields = children.map(
        (child, at) => `${quoteIdentifier(child.name)} := ${literalSql(child.type, items[at])}`,
      );
      return `struct_pack(${fields.join(", ")})`;
    }
    default:
      return `${value as bigint}`;
  }
}

function timestampSql(type: DataType, count: bigint): string {
  if (count >= INFINITE_COUNT) return "'infinity'";
  if (count <= -INFINITE_COUNT) return "'-infinity'";
  const suffix = isNanos(type) ? "_ns" : type.kind === "timestamp" ? "tz" : "";
  return `make_timestamp${suffix}(${count}::BIGINT)`;
}
