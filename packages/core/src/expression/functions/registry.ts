import type { Call } from "../bound.js";
import { ARITHMETIC } from "./arithmetic.js";
import { ARRAY_BUILDERS } from "./array-builders.js";
import { ARRAYS } from "./arrays.js";
import { DATE_ARITHMETIC } from "./date-arithmetic.js";
import { DATES } from "./dates.js";
import type { SqlFunction } from "./definition.js";
import { ENCODINGS } from "./encodings.js";
import { FORMATTING } from "./formatting.js";
import { JSON_FUNCTIONS } from "./json.js";
import { LIKE } from "./like.js";
import { MAPS_AND_STRUCTS } from "./maps-and-structs.js";
import { MATH } from "./math.js";
import { REGEXES } from "./regexes.js";
import { STRINGS } from "./strings.js";

/** A function whose name holds a space is internal: the binder calls it, and SQL text does not. */
export const FUNCTION_TABLES = {
  Numbers: [ARITHMETIC, MATH],
  "Dates and times": [DATES, DATE_ARITHMETIC],
  "Arrays, maps and structs": [ARRAYS, ARRAY_BUILDERS, MAPS_AND_STRUCTS],
  Strings: [STRINGS, LIKE, REGEXES, FORMATTING],
  "JSON and variants": [JSON_FUNCTIONS],
  "Digests and bytes": [ENCODINGS],
};

const FUNCTIONS = new Map<string, readonly SqlFunction[]>();
for (const [names, overloads] of Object.values(FUNCTION_TABLES)
  .flat()
  .flatMap((table) => Object.entries(table))) {
  for (const name of names.split(", ")) FUNCTIONS.set(name, overloadsOf(name).concat(overloads));
}

export function overloadsOf(name: string): readonly SqlFunction[] {
  return FUNCTIONS.get(name) ?? [];
}

export function definitionOf({ name, overload }: Call): SqlFunction {
  return overloadsOf(name)[overload];
}
