import { VarveError } from "#errors";
import type { Scalar } from "../../columns/column.js";
import { defaultScalar } from "../../columns/default-values.js";
import { scalarReader } from "../../columns/scalars.js";
import { bindAssignment } from "../../expression/bind.js";
import { caster } from "../../expression/casts/cast.js";
import { evaluate } from "../../expression/evaluate.js";
import { isDeterministic } from "../../expression/references.js";
import { geospatialOf, isNested, sameType } from "../../schema/data-types.js";
import { pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { Field, FieldPath } from "../../schema/types.js";
import { defaultToJson, INITIAL_DEFAULT, WRITE_DEFAULT } from "../metadata/default-values.js";

/**
 * Stores the field's `default` among its `native` members. A new field gets it as its initial default
 * too. An `old` one keeps the initial default that it had.
 */
export function withStoredDefaults(field: Field, old: Field | undefined, path: FieldPath): Field {
  const { type } = field;
  const native = { ...field.native };
  const store = (key: string, value: Scalar) => {
    if (value === null) delete native[key];
    else native[key] = defaultToJson(type, value);
  };
  if (old && !isNested(type) && !sameType(old.type, type)) {
    const promote = caster(old.type, type)!;
    store(INITIAL_DEFAULT, promote(defaultScalar(old.initialDefault, old.type)));
    store(WRITE_DEFAULT, promote(defaultScalar(old.writeDefault, old.type)));
  }
  if (field.default !== old?.default) {
    const value = constantDefault(field, path);
    store(WRITE_DEFAULT, value);
    if (!old) store(INITIAL_DEFAULT, value);
  }
  if (!old && !field.nullable && field.default !== undefined && !(WRITE_DEFAULT in native)) {
    throw invalid(path, "is NOT NULL, so its default cannot be null.");
  }
  return { ...field, native };
}

function constantDefault(field: Field, path: FieldPath): Scalar {
  const { type, default: sql } = field;
  if (sql === undefined) return null;
  const bound = bindAssignment(sql, [], field);
  if (!isDeterministic(bound)) {
    throw invalid(
      path,
      `cannot default to ${sql}, because Iceberg stores a default as a constant.`,
    );
  }
  const value = scalarReader(evaluate(bound, { fields: [], columns: [], length: 1 }))(0);
  if (value === null) return null;
  // The specification allows some nested defaults, but other engines then refuse the whole table.
  if (isNested(type) || type.kind === "variant" || geospatialOf(type)) {
    const advice = type.kind === "struct" ? " Give its fields defaults instead." : "";
    throw invalid(
      path,
      `is ${typeToString(type)}, which can only default to null in Iceberg.${advice}`,
    );
  }
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw invalid(path, `cannot default to ${value}, which Iceberg's JSON cannot hold.`);
  }
  return value;
}

function invalid(path: FieldPath, problem: string): VarveError {
  const column = pathToString(path);
  return new VarveError("INVALID_SCHEMA", `Column ${column} ${problem}`, { details: { column } });
}
