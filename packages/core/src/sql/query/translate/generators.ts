/** The functions that turn one row into several. Each comes down to unnesting an array. */
import { call, cast, coalesce } from "../../../expression/binding/nodes.js";
import { literal, type BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { typeName } from "../../../expression/intervals.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import { childFields, INTEGER, STRING, VOID } from "../../../schema/data-types.js";
import { requireArguments } from "./aggregates.js";
import { referenceTo, type Output, type Relation, type Translation } from "./context.js";
import { wholeConstant } from "./windows.js";

type Args = readonly BoundExpression[];

export interface Generator {
  readonly array: BoundExpression;
  /** Whether each field of the elements becomes a column. If not, the element is the one column. */
  readonly spreads: boolean;
  readonly hasPosition?: boolean;
  /** Whether a row with no elements is kept, with nulls. */
  readonly isOuter?: boolean;
}

export const structOf = (outputs: readonly Output[]): BoundExpression =>
  call(
    "named_struct",
    outputs.flatMap(({ name, value }) => [literal(STRING, name), value]),
  );

function explode(name: string, args: Args): Generator {
  requireArguments(name, args.length, 1, 1);
  const [{ type }] = args;
  const options = { hasPosition: name.startsWith("pos"), isOuter: name.endsWith("_outer") };
  const spreads = name.startsWith("inline");
  if (type.kind === "map" && !spreads)
    return { array: call("map_entries", args), spreads: true, ...options };
  if (type.kind === "array" && (!spreads || type.element.type.kind === "struct"))
    return { array: args[0], spreads, ...options };
  throw invalid(`${name} does not take ${typeName(type)}.`);
}

function jsonTuple(name: string, [json, ...keys]: Args): Generator {
  requireArguments(name, keys.length + 1, 2, Infinity);
  const fields = keys.map((key, at) => ({
    name: `c${at}`,
    value: call("json field", [json, key]),
  }));
  return { array: call("array", [structOf(fields)]), spreads: true };
}

function stack(name: string, [count, ...values]: Args): Generator {
  requireArguments(name, values.length + 1, 2, Infinity);
  const height = wholeConstant(count, "The number of rows", 1);
  if (height > values.length) throw invalid("stack needs at least one value for each row.");
  const width = Math.ceil(values.length / height);
  const cell = (row: number, at: number) => values[row * width + at] ?? literal(VOID, null);
  const rows = Array.from({ length: height }, (_, row) => row);
  const types = Array.from(
    { length: width },
    (_, at) => coalesce(rows.map((row) => cell(row, at))).type,
  );
  const structs = rows.map((row) =>
    structOf(types.map((type, at) => ({ name: `col${at}`, value: cast(cell(row, at), type) }))),
  );
  return { array: call("array", structs), spreads: true };
}

const GENERATORS: Readonly<Record<string, (name: string, args: Args) => Generator>> = {
  explode,
  explode_outer: explode,
  posexplode: explode,
  posexplode_outer: explode,
  inline: explode,
  inline_outer: explode,
  json_tuple: jsonTuple,
  stack,
};

export const GENERATOR_NAMES = Object.keys(GENERATORS);

/** Returns undefined if the expression is no call of a generator. */
export function bindGenerator(
  syntax: Syntax,
  bind: (syntax: Syntax) => BoundExpression,
): Generator | undefined {
  if (syntax.kind !== "call" || !GENERATOR_NAMES.includes(syntax.name)) return undefined;
  return GENERATORS[syntax.name](syntax.name, syntax.args.map(bind));
}

/**
 * Returns the generator's columns, and a function that adds them to a relation, whose rows it
 * repeats for each element.
 */
export function generate(
  translation: Translation,
  { array, spreads, hasPosition, isOuter }: Generator,
): { columns: Relation["columns"]; over: (input: string) => string } {
  const [{ type }] = childFields(array.type);
  const [list, position, element] = translation.newColumns([
    { name: "list", type: array.type },
    { name: "pos", type: INTEGER },
    { name: "col", type },
  ]);
  const whole = referenceTo(element);
  const values = spreads
    ? childFields(type).map(({ name }, at) => ({
        name,
        value: call("pick field", [whole, literal(INTEGER, at)]),
      }))
    : [{ name: "col", value: whole }];
  const numbered = hasPosition ? [{ name: "pos", value: referenceTo(position) }] : [];
  const { columns, items } = translation.compute([...numbered, ...values]);
  const elements = isOuter
    ? `CASE WHEN len(${list.id}) > 0 THEN ${list.id} ELSE [NULL] END`
    : list.id;
  const unnested = [
    `unnest(${elements}) AS ${element.id}`,
    ...numbered.map(() => `unnest(range(len(${list.id})))::INTEGER AS ${position.id}`),
  ];
  const over = (input: string) => {
    const listed = `(SELECT *, ${translation.writer.write(array)} AS ${list.id} FROM ${input})`;
    return `(SELECT *, ${items.join(", ")} FROM (SELECT *, ${unnested.join(", ")} FROM ${listed}))`;
  };
  return { columns, over };
}
