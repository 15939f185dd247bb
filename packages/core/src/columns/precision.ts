/**
 * An input's timestamps have nanoseconds only where the table does. Many tools label every timestamp
 * as nanoseconds, so the label alone must not give a new column a type that few tables can have.
 */
import * as t from "../schema/data-types.js";
import { findField, walkFields } from "../schema/lookup.js";
import type { DataType, Schema } from "../schema/types.js";
import type { Batch } from "./column.js";
import { convertColumn } from "./convert.js";

const ZONED = [t.TIMESTAMP, t.TIMESTAMPTZ_NS];
const LOCAL = [t.TIMESTAMP_NTZ, t.TIMESTAMP_NS];

export function inTablePrecision(fields: Schema, table: Schema): Schema {
  return fields.map((field) => {
    const type = typeInPrecision(field.type, () => findField(table, field.name)?.type ?? t.VOID);
    return type === field.type ? field : { ...field, type };
  });
}

function typeInPrecision(type: DataType, known: () => DataType): DataType {
  if (t.isNested(type)) {
    return t.withChildFields(type, inTablePrecision(t.childFields(type), t.childFields(known())));
  }
  const [micros, nanos] =
    [ZONED, LOCAL].find((pair) => pair.some(({ kind }) => kind === type.kind)) ?? [];
  return !micros ? type : t.isNanos(known()) ? nanos : micros;
}

/** @throws INVALID_VALUE if that would drop digits. */
export function toTablePrecision(batch: Batch, table: Schema, firstRow?: number): Batch {
  if (!hasNanos(batch.fields)) return batch;
  const fields = inTablePrecision(batch.fields, table);
  const columns = fields.map(({ name, type }, at) =>
    convertColumn(batch.columns[at], type, { name, firstRow }),
  );
  return { ...batch, fields, columns };
}

export function hasNanos(fields: Schema): boolean {
  return [...walkFields(fields)].some(({ field }) => t.isNanos(field.type));
}
