import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import * as t from "../../schema/data-types.js";
import type { DataType, MapType } from "../../schema/types.js";
import { constantOf } from "../bound.js";
import { commonType, commonTypeOf } from "../casts/coercion.js";
import { fail } from "../errors.js";
import type { FunctionTable, SqlFunction } from "./definition.js";
import { javaRegex } from "./java-regex.js";
import { split } from "./regexes.js";

type Entry = readonly [key: Scalar, value: Scalar];

const evens = <T>(items: readonly T[]) => items.filter((_, at) => at % 2 === 0);
const odds = <T>(items: readonly T[]) => items.filter((_, at) => at % 2 === 1);

function ofMap(
  resultOf: (map: MapType) => DataType,
  kernel: (entries: Entry[]) => Scalar,
): SqlFunction {
  return {
    signature: ([map]) =>
      map?.type.kind === "map" ? { parameters: [map.type], result: resultOf(map.type) } : undefined,
    kernel: () => kernel,
  };
}

function lookingUp(
  resultOf: (map: MapType) => DataType,
  finish: (entry: Entry | undefined) => Scalar,
): SqlFunction {
  return {
    signature([map, sought]) {
      if (map?.type.kind !== "map" || !sought) return undefined;
      const key = commonType(map.type.key.type, sought.type);
      if (!key || !t.isOrderable(key)) return undefined;
      return { parameters: [t.mapType(key, map.type.value.type), key], result: resultOf(map.type) };
    },
    kernel({ operands }) {
      const compare = scalarComparator(operands[1].type);
      return (entries: Entry[], sought: Scalar) =>
        finish(entries.find(([key]) => compare(key, sought) === 0));
    },
  };
}

/** Returns a function that gives back a map's entries if its keys are valid. */
function mapChecker(type: DataType): (entries: readonly Entry[]) => Scalar {
  const compare = scalarComparator((type as MapType).key.type);
  return (entries) => {
    const sorted = entries.map(([key]) => key).sort(compare);
    if (sorted.some((key, at) => key === null || (at > 0 && compare(sorted[at - 1], key) === 0)))
      fail("The keys of a map must differ, and cannot be NULL.");
    return entries;
  };
}

const makeMap: SqlFunction = {
  signature(args) {
    const types = args.map(({ type }) => type);
    const [key, value] = [commonTypeOf(evens(types)), commonTypeOf(odds(types))];
    if (args.length % 2 || !key || !value || !t.isOrderable(key)) return undefined;
    return {
      parameters: args.map((_, at) => (at % 2 ? value : key)),
      result: t.mapType(key, value),
    };
  },
  takesNulls: true,
  kernel({ type }) {
    const checked = mapChecker(type);
    return (...values: Scalar[]) =>
      checked(evens(values).map((key, at) => [key, values[2 * at + 1]]));
  },
};

/** Defines a function that builds a map from other values. */
function building(
  typeOf: (args: readonly DataType[]) => DataType | false | undefined,
  entriesOf: (...values: never[]) => readonly Entry[] | null,
  parameterOf: (arg: DataType, result: DataType) => DataType = (arg) => arg,
): SqlFunction {
  return {
    signature(args) {
      const types = args.map(({ type }) => type);
      const result = typeOf(types);
      if (!result || result.kind !== "map" || !t.isOrderable(result.key.type)) return undefined;
      return { parameters: types.map((type) => parameterOf(type, result)), result };
    },
    kernel({ type }) {
      const checked = mapChecker(type);
      return (...values) => {
        const entries = entriesOf(...values);
        return entries && checked(entries);
      };
    },
  };
}

const mapFromArrays = building(
  ([keys, values, extra]) =>
    keys?.kind === "array" &&
    values?.kind === "array" &&
    !extra &&
    t.mapType(keys.element.type, values.element.type),
  (keys: Scalar[], values: Scalar[]) =>
    keys.length === values.length
      ? keys.map((key, at) => [key, values[at]])
      : fail("map_from_arrays needs as many values as keys."),
);

const mapFromEntries = building(
  ([array, extra]) => {
    const pair =
      array?.kind === "array" && array.element.type.kind === "struct"
        ? array.element.type.fields
        : [];
    return pair.length === 2 && !extra && t.mapType(pair[0].type, pair[1].type);
  },
  (entries: Entry[]) => (entries.some((entry) => entry === null) ? null : entries),
);

const textToMap = building(
  ({ length }) => length >= 1 && length <= 3 && t.mapType(t.STRING, t.STRING),
  (text: string, between: string = ",", within: string = ":") =>
    split(text, javaRegex(between)).map((pair) => {
      const [key, value = null] = split(pair, javaRegex(within), 2);
      return [key, value];
    }),
  () => t.STRING,
);

const makeStruct: SqlFunction = {
  signature(args) {
    const names = evens(args).map(constantOf);
    if (args.length % 2 || !names.every((name) => typeof name === "string")) return undefined;
    const fields = odds(args).map(({ type }, at) => t.field(names[at], type));
    return { parameters: args.map(({ type }) => type), result: t.structType(fields) };
  },
  takesNulls: true,
  kernel:
    () =>
    (...values: Scalar[]) =>
      odds(values),
};

/** A field, by its index, of a struct or of each struct in an array. */
const pickField: SqlFunction = {
  signature([{ type }, index]) {
    const holder = type.kind === "array" ? type.element.type : type;
    const picked = t.childFields(holder)[constantOf(index) as number].type;
    return {
      parameters: [type, t.INTEGER],
      result: type.kind === "array" ? t.arrayType(picked) : picked,
    };
  },
  kernel: ({ operands }) =>
    operands[0].type.kind === "array"
      ? (structs: (Scalar[] | null)[], index: number) =>
          structs.map((struct) => struct?.[index] ?? null)
      : (struct: Scalar[], index: number) => struct[index],
};

export const MAPS_AND_STRUCTS: FunctionTable = {
  map: makeMap,
  "[], element_at, try_element_at": lookingUp(
    (map) => map.value.type,
    (entry) => entry?.[1] ?? null,
  ),
  map_contains_key: lookingUp(
    () => t.BOOLEAN,
    (entry) => entry !== undefined,
  ),
  map_keys: ofMap(
    (map) => t.arrayType(map.key.type),
    (entries) => entries.map(([key]) => key),
  ),
  map_values: ofMap(
    (map) => t.arrayType(map.value.type),
    (entries) => entries.map(([, value]) => value),
  ),
  "size, cardinality": ofMap(
    () => t.INTEGER,
    (entries) => entries.length,
  ),
  map_entries: ofMap(
    ({ key, value }) =>
      t.arrayType(t.structType([t.field("key", key.type), t.field("value", value.type)])),
    (entries) => entries,
  ),
  map_from_arrays: mapFromArrays,
  map_from_entries: mapFromEntries,
  map_concat: building(
    commonTypeOf,
    (...maps: Entry[][]) => maps.flat(),
    (_, result) => result,
  ),
  str_to_map: textToMap,
  named_struct: makeStruct,
  "pick field": pickField,
};
