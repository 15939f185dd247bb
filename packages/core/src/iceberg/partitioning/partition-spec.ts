import type { Scalar } from "../../columns/column.js";
import { formatDate } from "../../columns/text/temporal.js";
import { fromScalar } from "../../columns/values.js";
import { INTEGER } from "../../schema/data-types.js";
import type { DataType, Field, FieldPath, Schema } from "../../schema/types.js";
import { asBuffer } from "../metadata/single-value.js";
import type { SpecJson } from "../metadata/table-metadata.js";
import { acceptsSource, parseTransform, resultType, type Transform } from "./transforms.js";

export interface LocatedField {
  readonly path: FieldPath;
  readonly field: Field;
  /** For a dropped field, the last schema that had it. */
  readonly droppedFrom?: Schema;
}

export interface PartitionField {
  readonly id: number;
  readonly name: string;
  readonly transform: Transform;
  /** Absent if the schema that is being read lacks the column. */
  readonly source?: LocatedField;
  readonly type: DataType;
}

/** A partition spec with the types that one schema gives it. */
export interface PartitionSpec {
  readonly id: number;
  readonly json: SpecJson;
  readonly fields: readonly PartitionField[];
}

export function bindSpec(
  json: SpecJson,
  findSource: (id: number) => LocatedField | undefined,
): PartitionSpec {
  const fields = json.fields.map((field): PartitionField => {
    const source = findSource(field["source-id"]);
    const stated = parseTransform(field.transform);
    const usable = stated.kind === "void" || (source && acceptsSource(stated, source.field.type));
    const transform: Transform = usable ? stated : { kind: "unknown" };
    return {
      id: field["field-id"],
      name: field.name,
      transform,
      source: source?.droppedFrom ? undefined : source,
      type: resultType(transform, source?.field.type ?? INTEGER),
    };
  });
  return { id: json["spec-id"], json, fields };
}

export function isUnpartitioned(spec: PartitionSpec): boolean {
  return spec.fields.every((field) => field.transform.kind === "void");
}

export function partitionKey(specId: number, values: readonly Scalar[]): string {
  const texts = values.map((value) => {
    if (value === null || typeof value === "string") return value;
    return typeof value === "object"
      ? asBuffer(value as Uint8Array).toString("base64")
      : String(value);
  });
  return `${specId}${JSON.stringify(texts)}`;
}

/** Names and values as users read them, with a month as `2026-01` and an hour as `2026-01-31-23`. */
export function describePartition(
  spec: PartitionSpec,
  values: readonly Scalar[],
): [string, unknown][] {
  return spec.fields.flatMap((field, index): [string, unknown][] =>
    field.transform.kind === "void" ? [] : [[field.name, describeValue(field, values[index])]],
  );
}

function describeValue({ transform, type }: PartitionField, value: Scalar): unknown {
  if (value === null || transform.kind === "unknown") return value;
  const count = value as number;
  const twoDigits = (part: number) => String(part).padStart(2, "0");
  switch (transform.kind) {
    case "year":
      return 1970 + count;
    case "month": {
      const years = Math.floor(count / 12);
      return `${1970 + years}-${twoDigits(count - years * 12 + 1)}`;
    }
    case "hour": {
      const days = Math.floor(count / 24);
      return `${formatDate(days)}-${twoDigits(count - days * 24)}`;
    }
    default:
      return fromScalar(type, value);
  }
}
