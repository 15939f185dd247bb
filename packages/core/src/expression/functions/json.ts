/** The functions of JSON text and of variants. */
import { isVarveError } from "#errors";
import type { Scalar } from "../../columns/column.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { showValue } from "../../columns/value-errors.js";
import { variantToJson } from "../../columns/variant/read.js";
import { encodeVariant } from "../../columns/variant/write.js";
import { parseExactJson } from "../../runtime/exact-json.js";
import * as t from "../../schema/data-types.js";
import { parseSchema, parseType } from "../../schema/type-text.js";
import type { DataType } from "../../schema/types.js";
import type { BoundExpression } from "../bound.js";
import { caster, isDateOrTimestamp } from "../casts/cast.js";
import { textParser } from "../casts/from-text.js";
import { textFormatter } from "../casts/to-text.js";
import { fail, invalid } from "../errors.js";
import { typeName } from "../intervals.js";
import { numberLiteral } from "../syntax/literals.js";
import { patternWriter } from "./date-patterns.js";
import { compiling, fixed, lenient, prepared, requireConstant } from "./definition.js";
import type { FunctionTable, SqlFunction } from "./definition.js";
import {
  follow,
  isNull,
  parseJson,
  parsePath,
  plainText,
  printJson,
  quoteJson,
} from "./json-text.js";
import type { Json, Step } from "./json-text.js";

const { STRING } = t;
const variantOf = (json: Json) =>
  encodeVariant(parseExactJson(printJson(json, true), { rawDecimals: true }));

function typeArgument(name: string, argument: BoundExpression): DataType {
  const text = requireConstant(name, "type", argument);
  if (typeof text !== "string")
    throw invalid(`${name} takes a type as text, such as 'a int, b string'.`);
  try {
    const isColumns = !/^\s*\w+\s*(?:[<(].*)?$/s.test(text);
    return isColumns ? t.structType(parseSchema(text)) : parseType(text, { ignoreLengths: true });
  } catch (error) {
    throw isVarveError(error, "INVALID_SCHEMA") ? invalid(error.message) : error;
  }
}

function objectPath(path: string): Step[] | undefined {
  const steps = parsePath(path);
  if (steps?.includes("*") || steps?.indexOf(undefined) !== steps?.lastIndexOf(undefined))
    throw invalid("Varve takes one [*] in a JSON path, and no other wildcard.");
  return steps;
}

function getJsonObject(text: string, steps: readonly Step[] | undefined): string | null {
  const each = steps?.indexOf(undefined) ?? -1;
  const found = steps && follow(parseJson(text), each < 0 ? steps : steps.slice(0, each));
  if (!found || each < 0) return found ? plainText(found) : null;
  const items =
    found.kind === "array"
      ? found.items.flatMap((item) => follow(item, steps.slice(each + 1)) ?? [])
      : [];
  // Spark leaves out the brackets around a single match.
  return items.length === 0
    ? null
    : printJson(items.length === 1 ? items[0] : { kind: "array", items });
}

/** Converts as `from_json` does. A value that does not fit gives undefined, and such a field is null. */
function fromJson(json: Json, type: DataType): Scalar | undefined {
  if (type.kind === "variant") return variantOf(json);
  if (isNull(json)) return null;
  if (type.kind === "string") return plainText(json);
  if (json.kind === "object" && type.kind === "struct") {
    return type.fields.map((field) => {
      const found = json.entries.findLast(([key]) => key === field.name);
      return (found && fromJson(found[1], field.type)) ?? null;
    });
  }
  if (json.kind === "object" && type.kind === "map") {
    const entries = [...new Map(json.entries)].map(([key, item]) => [
      key,
      fromJson(item, type.value.type),
    ]);
    return entries.some(([, value]) => value === undefined) ? undefined : (entries as Scalar);
  }
  if (json.kind === "array" && type.kind === "array") {
    const items = json.items.map((item) => fromJson(item, type.element.type));
    return items.includes(undefined) ? undefined : (items as Scalar);
  }
  if (json.kind === "object" || json.kind === "array") return undefined;
  if (json.kind === "word") return type.kind === "boolean" ? json.text === "true" : undefined;
  if (json.kind === "number") {
    if (type.kind === "timestamp" && /^-?\d{1,12}$/.test(json.text))
      return BigInt(json.text) * 1_000_000n;
    return t.isNumeric(type) ? textParser(type)(json.text) : undefined;
  }
  if (type.kind === "binary") return Buffer.from(json.text, "base64");
  if (type.kind === "decimal") return textParser(type)(json.text.replaceAll(",", ""));
  const isSpecial = t.isFloating(type) && /^(?:NaN|[+-]?Infinity)$/.test(json.text);
  return isSpecial || isDateOrTimestamp(type) ? textParser(type)(json.text) : undefined;
}

const fromJsonText: SqlFunction = {
  signature(args) {
    if (args.length !== 2) return undefined;
    const result = typeArgument("from_json", args[1]);
    const fits = t.isNested(result) && (result.kind !== "map" || result.key.type.kind === "string");
    return fits ? { parameters: [STRING, STRING], result } : undefined;
  },
  kernel:
    ({ type }) =>
    (text: string) => {
      if (text.trim() === "") return null;
      const json = parseJson(text);
      const isLone =
        json?.kind === "object" && type.kind === "array" && type.element.type.kind === "struct";
      const value = json && fromJson(isLone ? { kind: "array", items: [json] } : json, type);
      // A record that cannot be read is a struct of nulls.
      return value ?? (type.kind === "struct" ? type.fields.map(() => null) : null);
    },
};

function jsonWriter(type: DataType): (value: Scalar) => string {
  const write = presentJsonWriter(type) as (value: Scalar) => string;
  return (value) => (value === null ? "null" : write(value));
}

function presentJsonWriter(type: DataType): (value: never) => string {
  const fields = t.childFields(type);
  const children = fields.map((child) => jsonWriter(child.type));
  const text = textFormatter(type);
  switch (type.kind) {
    case "struct":
      return (values: Scalar[]) =>
        `{${values.flatMap((value, at) => (value === null ? [] : `${quoteJson(fields[at].name)}:${children[at](value)}`)).join(",")}}`;
    case "array":
      return (items: Scalar[]) => `[${items.map(children[0]).join(",")}]`;
    case "map": {
      const key = type.key.type;
      if (key.kind !== "string" && !t.isNumeric(key))
        throw invalid(`A key of JSON cannot be ${typeName(key)}.`);
      return (entries: Scalar[][]) =>
        `{${entries.map(([name, value]) => `${quoteJson(textFormatter(key)(name))}:${children[1](value)}`).join(",")}}`;
    }
    case "variant":
      return ([metadata, value]: Uint8Array[]) => variantToJson(metadata, value);
    case "timestamp":
    case "timestamp_ntz": {
      const write = patternWriter(
        `yyyy-MM-dd'T'HH:mm:ss.SSS${type.kind === "timestamp" ? "XXX" : ""}`,
      );
      return (value: bigint) => `"${write(value)}"`;
    }
    case "binary":
    case "fixed":
      return (value: Uint8Array) => `"${asBuffer(value).toString("base64")}"`;
    case "float":
    case "double":
      return (value: number) => (Number.isFinite(value) ? text(value) : `"${value}"`);
    case "decimal":
      return (value: bigint) => javaDecimal(text(value));
    default:
      return type.kind === "boolean" || t.isIntegral(type)
        ? text
        : (value) => quoteJson(text(value));
  }
}

/** Java writes a decimal below a millionth with an exponent. */
function javaDecimal(text: string): string {
  const [, sign, zeros, digits] = /^(-?)0\.(0{6,})(\d+)$/.exec(text) ?? [];
  if (!digits) return text;
  return `${sign}${digits[0]}${digits.length > 1 ? `.${digits.slice(1)}` : ""}E-${zeros.length + 1}`;
}

/** Casts a part of a variant. What cannot be cast fails. */
function castJson(json: Json, type: DataType): Scalar {
  if (type.kind === "variant") return variantOf(json);
  if (isNull(json)) return null;
  if (type.kind === "string") return plainText(json, true);
  if (json.kind === "array" && type.kind === "array")
    return json.items.map((item) => castJson(item, type.element.type));
  if (json.kind === "object" && type.kind === "map" && type.key.type.kind === "string")
    return json.entries.map(([key, item]) => [key, castJson(item, type.value.type)]);
  if (json.kind === "object" && type.kind === "struct") {
    return type.fields.map((field) => {
      const found = json.entries.find(([key]) => key === field.name);
      return found ? castJson(found[1], field.type) : null;
    });
  }
  const scalar =
    json.kind === "number"
      ? numberLiteral(json.text)
      : "text" in json &&
        (json.kind === "word"
          ? { type: t.BOOLEAN, value: json.text === "true" }
          : { type: STRING, value: json.text });
  const convert = scalar && caster(scalar.type, type);
  if (!convert) return fail(`${showValue(printJson(json))} cannot be cast to ${typeName(type)}.`);
  return convert(scalar.value);
}

function variantPath(path: string): Step[] {
  const steps = parsePath(path);
  if (!steps || steps.includes(undefined))
    throw invalid(`${showValue(path)} is not a path into a variant.`);
  return steps;
}

const variantGet: SqlFunction = {
  signature(args) {
    if (args[0]?.type.kind !== "variant" || args.length < 2 || args.length > 3) return undefined;
    const result = args[2] ? typeArgument("variant_get", args[2]) : t.VARIANT;
    return { parameters: args.map((_, at) => (at ? STRING : t.VARIANT)), result };
  },
  kernel({ type, operands }) {
    const stepsOf = compiling(operands[1], variantPath);
    return ([metadata, value]: Uint8Array[], path: string) => {
      const found = follow(parseJson(variantToJson(metadata, value)), stepsOf(path), true);
      return found ? castJson(found, type) : null;
    };
  },
};

const parseVariant = fixed([STRING], t.VARIANT, (text: string) => {
  try {
    return encodeVariant(parseExactJson(text));
  } catch {
    return fail(
      `${showValue(text)} is not JSON that a variant can hold. Use try_parse_json to get NULL instead.`,
    );
  }
});

export const JSON_FUNCTIONS: FunctionTable = {
  parse_json: parseVariant,
  try_parse_json: lenient(parseVariant),
  get_json_object: prepared([STRING, STRING], STRING, ({ operands }) => {
    const stepsOf = compiling(operands[1], objectPath);
    return (text: string, path: string) => getJsonObject(text, stepsOf(path));
  }),
  "json field": fixed([STRING, STRING], STRING, (text: string, key: string) =>
    getJsonObject(text, [key]),
  ),
  json_array_length: fixed([STRING], t.INTEGER, (text: string) => {
    const json = parseJson(text);
    return json?.kind === "array" ? json.items.length : null;
  }),
  json_object_keys: fixed([STRING], t.arrayType(STRING), (text: string) => {
    const json = parseJson(text);
    return json?.kind === "object" ? json.entries.map(([key]) => key) : null;
  }),
  from_json: fromJsonText,
  to_json: {
    signature: ([value]) =>
      value && (t.isNested(value.type) || value.type.kind === "variant")
        ? { parameters: [value.type], result: STRING }
        : undefined,
    kernel: ({ operands }) => jsonWriter(operands[0].type),
  },
  variant_get: variantGet,
  try_variant_get: lenient(variantGet),
  is_variant_null: {
    ...fixed(
      [t.VARIANT],
      t.BOOLEAN,
      (value: Uint8Array[] | null) =>
        value !== null && variantToJson(value[0], value[1]) === "null",
    ),
    takesNulls: true,
  },
};
