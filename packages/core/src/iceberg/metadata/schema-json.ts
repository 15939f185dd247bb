import { VarveError } from "#errors";
import { DEFAULT_CRS, geospatialType } from "../../schema/data-types.js";
import type { DataType, Field, Geospatial, Schema, SimpleKind } from "../../schema/types.js";
import { withDefaults } from "./default-values.js";
import type { FieldJson, StructJson, TypeJson } from "./table-metadata.js";

const KINDS = new Map<string, SimpleKind>([
  ["boolean", "boolean"],
  ["int", "integer"],
  ["long", "long"],
  ["float", "float"],
  ["double", "double"],
  ["string", "string"],
  ["binary", "binary"],
  ["date", "date"],
  ["time", "time"],
  ["timestamptz", "timestamp"],
  ["timestamp", "timestamp_ntz"],
  ["uuid", "uuid"],
  ["timestamp_ns", "timestamp_ns"],
  ["timestamptz_ns", "timestamptz_ns"],
  ["variant", "variant"],
  ["unknown", "void"],
]);
const NAMES = new Map<string, string>([
  ...[...KINDS].map(([name, kind]) => [kind, name] as const),
  ["byte", "int"],
  ["short", "int"],
]);

/** The names under which files without field ids store each field, by its id. */
export type NameMapping = ReadonlyMap<number, readonly string[]>;

export function schemaFromJson(struct: StructJson, mapping?: NameMapping): Field[] {
  const toField = ({ id, name, required, type, doc, ...native }: FieldJson): Field =>
    withDefaults({
      name,
      type: toType(type, name),
      nullable: !required,
      id,
      ...(doc && { comment: doc }),
      // A field that the mapping leaves out is in no file that lacks ids, even under its own name.
      ...(mapping?.size && { mappedNames: mapping.get(id) ?? [] }),
      ...(Object.keys(native).length > 0 && { native }),
    });
  const toType = (json: TypeJson, owner: string): DataType => {
    if (typeof json === "string") return primitiveFromJson(json, owner);
    if (json.type === "list") {
      const { "element-id": id, "element-required": required, element: type } = json;
      return { kind: "array", element: toField({ id, name: "element", required, type }) };
    }
    if (json.type === "map") {
      const { "value-id": id, "value-required": required, value: type } = json;
      return {
        kind: "map",
        key: toField({ id: json["key-id"], name: "key", required: true, type: json.key }),
        value: toField({ id, name: "value", required, type }),
      };
    }
    return { kind: "struct", fields: json.fields.map(toField) };
  };
  return struct.fields.map(toField);
}

function primitiveFromJson(text: string, owner: string): DataType {
  const kind = KINDS.get(text);
  if (kind) return { kind };
  const decimal = /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(text);
  if (decimal) return { kind: "decimal", precision: Number(decimal[1]), scale: Number(decimal[2]) };
  const fixed = /^fixed\[\s*(\d+)\s*\]$/.exec(text);
  if (fixed) return { kind: "fixed", length: Number(fixed[1]) };
  const shape = /^(geometry|geography)(?:\(\s*([^,]*?)\s*(?:,\s*(\w+)\s*)?\))?$/i.exec(text);
  if (shape) {
    return geospatialType(
      shape[1].toLowerCase() as Geospatial["kind"],
      shape[2] || undefined,
      shape[3]?.toLowerCase(),
    );
  }
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `Column ${owner} has the type ${text}, which Varve does not know. Use another engine for this table.`,
  );
}

/** Every field must have its id. Byte and short become int. */
export function schemaToJson(fields: Schema): StructJson {
  return {
    type: "struct",
    fields: fields.map((field) => ({
      id: field.id!,
      name: field.name,
      required: !field.nullable,
      type: typeToJson(field),
      ...(field.comment && { doc: field.comment }),
      ...field.native,
    })),
  };
}

function typeToJson({ type }: Field): TypeJson {
  switch (type.kind) {
    case "struct":
      return schemaToJson(type.fields);
    case "array":
      return {
        type: "list",
        "element-id": type.element.id!,
        element: typeToJson(type.element),
        "element-required": !type.element.nullable,
      };
    case "map":
      return {
        type: "map",
        "key-id": type.key.id!,
        key: typeToJson(type.key),
        "value-id": type.value.id!,
        value: typeToJson(type.value),
        "value-required": !type.value.nullable,
      };
    case "decimal":
      return `decimal(${type.precision}, ${type.scale})`;
    case "fixed":
      return `fixed[${type.length}]`;
    case "binary":
      return type.geospatial ? geospatialText(type.geospatial) : type.kind;
    default:
      return NAMES.get(type.kind)!;
  }
}

function geospatialText({ kind, crs, algorithm }: Geospatial): string {
  if (algorithm) return `${kind}(${crs ?? DEFAULT_CRS}, ${algorithm})`;
  return crs ? `${kind}(${crs})` : kind;
}
