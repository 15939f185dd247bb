import { VarveError } from "#errors";
import {
  childFields,
  DEFAULT_CRS,
  EDGE_ALGORITHMS,
  geospatialOf,
  isNested,
  MAX_DECIMAL_PRECISION,
  MAX_NESTING,
} from "./data-types.js";
import { pathToString } from "./lookup.js";
import type { DataType, FieldPath, Schema } from "./types.js";

/**
 * Checks the rules that every table format shares: distinct names, valid types and bounded nesting.
 */
export function validateSchema(fields: Schema, parent: FieldPath = []): void {
  const seen = new Map<string, string>();
  for (const { name, type } of fields) {
    const path = [...parent, name];
    if (name === "") throw invalid(path, "has an empty name. Give it one.");
    const earlier = seen.get(name.toLowerCase());
    if (earlier === name) throw invalid(path, "appears twice. Rename or remove one.");
    if (earlier !== undefined) {
      const other = pathToString([...parent, earlier]);
      throw invalid(path, `differs from ${other} only in case. Rename or remove one.`);
    }
    seen.set(name.toLowerCase(), name);

    const problem = typeProblem(type);
    if (problem) throw invalid(path, `has an invalid type: ${problem}.`);
    if (!isNested(type)) continue;
    if (path.length > MAX_NESTING) throw nestedTooDeeply(`Column ${pathToString([path[0]])}`);
    validateSchema(childFields(type), path);
  }
}

/** What is wrong with a type's own parameters, if anything. */
export function typeProblem(type: DataType): string | undefined {
  if (type.kind === "decimal") {
    if (!isBetween(type.precision, 1, MAX_DECIMAL_PRECISION)) {
      return `a decimal's precision must be from 1 to ${MAX_DECIMAL_PRECISION}, not ${type.precision}`;
    }
    if (!isBetween(type.scale, 0, type.precision)) {
      return `a decimal's scale must be from 0 to its precision ${type.precision}, not ${type.scale}`;
    }
  }
  const { crs = DEFAULT_CRS, algorithm = EDGE_ALGORITHMS[0] } = geospatialOf(type) ?? {};
  if (!/^[^\s,()'\\]+$/.test(crs)) return `"${crs}" is no coordinate system, such as 'srid:4326'`;
  if (!EDGE_ALGORITHMS.includes(algorithm))
    return `an edge algorithm is one of ${EDGE_ALGORITHMS.join(", ")}, not ${algorithm}`;
  if (type.kind === "fixed" && !isBetween(type.length, 1, 2 ** 31 - 1)) {
    return `a fixed length must be from 1 to 2147483647, not ${type.length}`;
  }
  return undefined;
}

export function nestedTooDeeply(subject: string): VarveError {
  return new VarveError(
    "LIMIT_EXCEEDED",
    `${subject} is nested more than ${MAX_NESTING} levels deep, which is the limit. Flatten it.`,
  );
}

function isBetween(value: number, least: number, most: number): boolean {
  return Number.isInteger(value) && value >= least && value <= most;
}

function invalid(path: FieldPath, problem: string): VarveError {
  const column = pathToString(path);
  return new VarveError("INVALID_SCHEMA", `Column ${column} ${problem}`, { details: { column } });
}
