/**
 * A field's defaults, which the schema's JSON holds as constants. `initial-default` is the value in
 * files that lack the field, and never changes. `write-default` is the value for a write that leaves
 * the field out, and users see it as the field's `default`, in SQL.
 */
import { messageOf, VarveError } from "#errors";
import type { Scalar } from "../../columns/column.js";
import { shortestFloat } from "../../columns/text/float.js";
import { fromScalar, toScalar } from "../../columns/values.js";
import { literal } from "../../expression/bound.js";
import { parameterText } from "../../expression/parameters.js";
import { childFields, STRING } from "../../schema/data-types.js";
import type { DataType, Field } from "../../schema/types.js";
import { asBuffer } from "./single-value.js";

export const INITIAL_DEFAULT = "initial-default";
export const WRITE_DEFAULT = "write-default";

type DefaultKey = typeof INITIAL_DEFAULT | typeof WRITE_DEFAULT;

/** Adds the members that the defaults among the field's `native` members stand for. */
export function withDefaults(field: Field): Field {
  if (!field.native) return field;
  const { type } = field;
  const [initial, write] = [defaultOf(field, INITIAL_DEFAULT), defaultOf(field, WRITE_DEFAULT)];
  return {
    ...field,
    ...(initial !== null && { initialDefault: { type, value: initial } }),
    ...(write !== null && { writeDefault: { type, value: write }, default: toSql(type, write) }),
  };
}

function defaultOf({ name, type, native }: Field, key: DefaultKey): Scalar {
  try {
    return fromJson(type, native?.[key], key);
  } catch (cause) {
    throw new VarveError(
      "CORRUPT_LOG",
      `The ${key} of column ${name} is no value of its type: ${messageOf(cause)} Correct it with the engine that set it.`,
      { cause, details: { column: name } },
    );
  }
}

function fromJson(type: DataType, json: unknown, key: DefaultKey): Scalar {
  if (json === undefined || json === null) return null;
  switch (type.kind) {
    case "struct": {
      const members = json as Record<number, unknown>;
      return type.fields.map((field) =>
        field.id! in members
          ? fromJson(field.type, members[field.id!], key)
          : defaultOf(field, key),
      );
    }
    case "array":
      return (json as unknown[]).map((item) => fromJson(type.element.type, item, key));
    case "map": {
      const { keys, values } = json as Record<string, unknown[]>;
      return keys.map((each, at) => [
        fromJson(type.key.type, each, key),
        fromJson(type.value.type, values[at], key),
      ]);
    }
    case "binary":
    case "fixed":
      if (!/^(?:[\da-f]{2})*$/i.test(json as string)) throw new Error("It is not hexadecimal.");
      return new Uint8Array(Buffer.from(json as string, "hex"));
    default:
      return toScalar(type, json);
  }
}

/** A value in the specification's JSON form. */
export function defaultToJson(type: DataType, value: Scalar): unknown {
  if (value === null) return null;
  const items = value as Scalar[];
  switch (type.kind) {
    case "struct":
      return Object.fromEntries(
        type.fields.map((field, at) => [field.id!, defaultToJson(field.type, items[at])]),
      );
    case "array":
      return items.map((item) => defaultToJson(type.element.type, item));
    case "map": {
      const [keys, values] = childFields(type).map((part, at) =>
        (items as Scalar[][]).map((entry) => defaultToJson(part.type, entry[at])),
      );
      return { keys, values };
    }
    case "binary":
    case "fixed":
      return asBuffer(value as Uint8Array).toString("hex");
    case "float":
      return shortestFloat(value as number);
    case "long":
      // As the JSON's parser gives it, so that the schema equals itself once it is read back.
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    case "timestamp":
    case "timestamptz_ns":
      return (fromScalar(type, value) as string).replace(/Z$/, "+00:00");
    default:
      return fromScalar(type, value);
  }
}

const quoted = (text: string) => parameterText(literal(STRING, text));

/** SQL that gives the value when it is assigned to a column of `type`. */
function toSql(type: DataType, value: Scalar): string {
  if (value === null) return "NULL";
  const items = value as Scalar[];
  const call = (name: string, args: string[]) => `${name}(${args.join(", ")})`;
  switch (type.kind) {
    case "struct":
      return call(
        "named_struct",
        type.fields.flatMap((field, at) => [quoted(field.name), toSql(field.type, items[at])]),
      );
    case "array":
      return call(
        "array",
        items.map((item) => toSql(type.element.type, item)),
      );
    case "map":
      return call(
        "map",
        items.flat().map((item, at) => toSql(childFields(type)[at % 2].type, item)),
      );
    case "binary":
    case "fixed":
      return `X'${defaultToJson(type, value) as string}'`;
    case "float":
      return String(shortestFloat(value as number));
    default: {
      const shown = fromScalar(type, value) as string | number | bigint | boolean;
      return typeof shown === "string" && type.kind !== "decimal" ? quoted(shown) : String(shown);
    }
  }
}
