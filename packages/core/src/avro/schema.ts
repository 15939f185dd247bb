/**
 * Maps an Avro schema to columns, and to a plain schema with the same binary encoding.
 *
 * avsc decodes the plain schema, in which nothing is lost on the way: longs are bigints, text stays
 * bytes until it is checked, a map is an array of pairs, and a record's fields are named by position.
 */
import type { TimeUnit } from "../columns/arrow/values.js";
import { check, unsupported } from "../data-files/file-errors.js";
import type { FileColumn } from "../data-files/match-columns.js";
import * as t from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";
import { EXACT_LONG, type AvroSchema } from "./library.js";

export interface AvroColumn extends FileColumn<AvroColumn> {
  /** The name of its value in the decoded record or pair. */
  readonly key: string;
  readonly unit?: TimeUnit;
  readonly symbols?: readonly string[];
}

interface Node extends Omit<AvroColumn, "field" | "key"> {
  readonly type: DataType;
  readonly nullable?: boolean;
  readonly plain: AvroSchema;
}

type Definition = Exclude<AvroSchema, string | unknown[]>;

/** A named type can be used many times over, so a short schema can stand for a vast one. */
const MOST_COLUMNS = 100_000;

const PRIMITIVES = new Map<string, readonly [DataType, AvroSchema]>([
  ["null", [t.VOID, "null"]],
  ["boolean", [t.BOOLEAN, "boolean"]],
  ["int", [t.INTEGER, "int"]],
  ["long", [t.LONG, EXACT_LONG]],
  ["float", [t.FLOAT, "float"]],
  ["double", [t.DOUBLE, "double"]],
  ["bytes", [t.BINARY, "bytes"]],
  ["string", [t.STRING, "bytes"]],
]);
const UNITS: Partial<Record<string, TimeUnit>> = { millis: "ms", micros: "us", nanos: "ns" };

export function parseAvroSchema(text: string): {
  columns: readonly AvroColumn[];
  plain: AvroSchema;
} {
  const { type, children, plain, nullable } = new Parser().node(
    JSON.parse(text) as AvroSchema,
    "",
    0,
  );
  if (type.kind === "struct" && !nullable) return { columns: children, plain };
  throw unsupported("Avro values that are not records", "It holds bare values, and not records.");
}

class Parser {
  readonly #named = new Map<string, readonly [Definition, namespace: string]>();
  #count = 0;

  node(schema: AvroSchema, namespace: string, depth: number): Node {
    if (depth > 3 * t.MAX_NESTING || ++this.#count > MOST_COLUMNS) {
      throw unsupported(
        "recursive Avro type",
        "Its schema is recursive, or too large for a table.",
      );
    }
    if (Array.isArray(schema)) return this.#union(schema, namespace, depth + 1);
    const definition = typeof schema === "string" ? { type: schema } : schema;
    const { type: name } = definition;
    if (typeof name !== "string") return this.node(name, namespace, depth + 1);
    const primitive = PRIMITIVES.get(name);
    if (primitive) return withLogicalType(definition, ...primitive);
    if (name === "array" || name === "map") return this.#list(definition, namespace, depth + 1);
    if (["record", "error", "enum", "fixed"].includes(name)) {
      return this.#define(definition, namespace, depth + 1);
    }
    const known = this.#named.get(`${namespace}.${name}`) ?? this.#named.get(name);
    check(known !== undefined, "its schema names a type that it does not define");
    return this.node(...known, depth + 1);
  }

  #define(definition: Definition, outer: string, depth: number): Node {
    const name = String(definition.name);
    const stated = typeof definition.namespace === "string" ? definition.namespace : outer;
    const fullName = name.includes(".") || !stated ? name : `${stated}.${name}`;
    this.#named.set(fullName, [definition, outer]);
    if (definition.type === "enum") {
      const symbols = (definition.symbols as unknown[]).map(String);
      return { type: t.STRING, children: [], symbols, plain: "int" };
    }
    if (definition.type === "fixed") {
      const length = definition.size as number;
      const plain = { type: "fixed", name: this.#newName(), size: length };
      return withLogicalType(definition, { kind: "fixed", length }, plain);
    }
    const namespace = fullName.slice(0, Math.max(0, fullName.lastIndexOf(".")));
    const members = definition.fields!.map(({ type }) => this.node(type, namespace, depth));
    const children = definition.fields!.map((member, index) => {
      // Avro allows few characters in a name, so Iceberg keeps the true one beside it.
      const name =
        (member as { "iceberg-field-name"?: string })["iceberg-field-name"] ?? member.name;
      check(typeof name === "string", "a field has no name");
      return column(members[index], name, index, member["field-id"]);
    });
    const type =
      definition.logicalType === "variant"
        ? t.VARIANT
        : t.structType(children.map(({ field }) => field));
    return { type, children, plain: this.#record(members.map(({ plain }) => plain)) };
  }

  #list(definition: Definition, namespace: string, depth: number): Node {
    if (definition.type === "map") {
      const key = this.node("string", namespace, depth);
      const value = this.node(definition.values as AvroSchema, namespace, depth);
      const pair = [
        column(key, "key", 0, definition["key-id"]),
        column(value, "value", 1, definition["value-id"]),
      ];
      return map(pair, this.#record([key.plain, value.plain]));
    }
    const item = this.node(definition.items!, namespace, depth);
    // Iceberg stores a map whose keys are not strings as an array of pairs.
    if (definition.logicalType === "map" && item.children.length === 2) {
      return map(item.children, item.plain);
    }
    const element = column(item, "element", 0, definition["element-id"]);
    const plain = { type: "array", items: item.plain };
    return { type: { kind: "array", element: element.field }, children: [element], plain };
  }

  #union(schemas: readonly AvroSchema[], namespace: string, depth: number): Node {
    const branches = schemas.map((schema) => this.node(schema, namespace, depth));
    const values = branches.filter(({ plain }) => plain !== "null");
    if (values.length <= 1) {
      const plain = branches.map((branch) => branch.plain);
      return { ...(values[0] ?? branches[0]), nullable: values.length < branches.length, plain };
    }
    // Two branches may have become one plain type, which only records can tell apart.
    const plain = branches.map((branch) => this.#record([branch.plain]));
    return { type: t.BINARY, nullable: true, children: [], unsupported: "an Avro union", plain };
  }

  #record(types: readonly AvroSchema[]): AvroSchema {
    const fields = types.map((type, index) => ({ name: `_${index}`, type }));
    return { type: "record", name: this.#newName(), fields };
  }

  #newName(): string {
    return `t${++this.#count}`;
  }
}

function column(node: Node, name: string, index: number, id: unknown): AvroColumn {
  const field = t.field(name, node.type, node.nullable ?? node.type.kind === "void");
  return { ...node, key: `_${index}`, field: typeof id === "number" ? { ...field, id } : field };
}

function map([key, value]: readonly AvroColumn[], pair: AvroSchema): Node {
  const type: DataType = {
    kind: "map",
    key: { ...key.field, name: "key", nullable: false },
    value: { ...value.field, name: "value" },
  };
  return { type, children: [key, value], plain: { type: "array", items: pair } };
}

/** As the specification says, a logical type that is unknown or does not fit is ignored. */
function withLogicalType(definition: Definition, stored: DataType, plain: AvroSchema): Node {
  const as = (type: DataType, unit?: TimeUnit): Node => ({ type, unit, plain, children: [] });
  const { logicalType, precision, scale = 0 } = definition;
  const { kind } = stored;
  if (logicalType === "date" && kind === "integer") return as(t.DATE);
  if (logicalType === "time-millis" && kind === "integer") return as(t.TIME, "ms");
  if (logicalType === "time-micros" && kind === "long") return as(t.TIME, "us");
  if (logicalType === "uuid" && kind === "fixed" && stored.length === 16) return as(t.UUID);
  if (logicalType === "decimal" && (kind === "binary" || kind === "fixed")) {
    const [digits, places] = [Number(precision), Number(scale)];
    const isSound = Number.isInteger(digits) && Number.isInteger(places) && places >= 0;
    check(isSound && digits > 0 && places <= digits, "a decimal's precision is impossible");
    if (digits <= t.MAX_DECIMAL_PRECISION) return as(t.decimalType(digits, places));
    return { ...as(stored), unsupported: `a decimal of ${digits} digits` };
  }
  const [, local, unitName] = /^(local-)?timestamp-(\w+)$/.exec(String(logicalType)) ?? [];
  const unit = kind === "long" && Object.hasOwn(UNITS, unitName) ? UNITS[unitName] : undefined;
  if (!unit) return as(stored);
  const isLocal = local !== undefined || String(definition["adjust-to-utc"]) === "false";
  if (unit === "ns") return as(isLocal ? t.TIMESTAMP_NS : t.TIMESTAMPTZ_NS, unit);
  return as(isLocal ? t.TIMESTAMP_NTZ : t.TIMESTAMP, unit);
}
