import type { Scalar } from "../../columns/column.js";
import type { DataType } from "../../schema/types.js";
import { constantOf, type BoundExpression, type Call } from "../bound.js";
import { invalid, unlessFailing } from "../errors.js";

/** Computes the result for one row, from scalars of the signature's types. */
export type Kernel = (...values: never[]) => Scalar;

export interface Signature {
  /** The types to which the arguments are implicitly cast. */
  readonly parameters: readonly DataType[];
  readonly result: DataType;
}

export interface SqlFunction {
  /** Returns undefined if this overload does not accept these arguments. */
  signature(args: readonly BoundExpression[]): Signature | undefined;
  kernel(call: Call): Kernel;
  /** Whether the kernel handles nulls. If not, any null argument gives null without calling it. */
  readonly takesNulls?: boolean;
  /** Whether it can give different results for the same arguments. */
  readonly volatile?: boolean;
}

/**
 * Functions by name. A key can list aliases, separated by commas. The first overload that fits is
 * used.
 */
export type FunctionTable = Readonly<Record<string, SqlFunction | readonly SqlFunction[]>>;

/** A function of fixed types. Parameters past the first `required` may be left out. */
export function fixed(
  parameters: readonly DataType[],
  result: DataType,
  kernel: Kernel,
  required = parameters.length,
): SqlFunction {
  return prepared(parameters, result, () => kernel, required);
}

/** Like `fixed`, but builds the kernel for each call, so that it can prepare constant arguments. */
export function prepared(
  parameters: readonly DataType[],
  result: DataType,
  kernel: SqlFunction["kernel"],
  required = parameters.length,
): SqlFunction {
  const signature = ({ length }: readonly BoundExpression[]) =>
    length >= required ? { parameters: parameters.slice(0, length), result } : undefined;
  return { signature, kernel };
}

/** An overload that applies only if its first argument already is of one of `kinds`. */
export function onlyFor(kinds: readonly DataType["kind"][], definition: SqlFunction): SqlFunction {
  const signature = (args: readonly BoundExpression[]) =>
    kinds.includes(args[0]?.type.kind) ? definition.signature(args) : undefined;
  return { ...definition, signature };
}

/** The `try_` form of a function, which gives null where that fails. */
export function lenient(definition: SqlFunction): SqlFunction {
  const kernel = (call: Call): Kernel => {
    const strict = definition.kernel(call);
    return (...values) => unlessFailing(() => strict(...values), null);
  };
  return { ...definition, kernel };
}

/**
 * Caches the last compiled pattern. A constant pattern is compiled at once, so its errors come
 * early.
 */
export function compiling<T>(
  pattern: BoundExpression | undefined,
  compile: (text: string) => T,
): (text: string) => T {
  let last: { text: string; compiled: T } | undefined;
  const compiled = (text: string) =>
    (last?.text === text ? last : (last = { text, compiled: compile(text) })).compiled;
  const constant = constantOf(pattern);
  if (typeof constant === "string") compiled(constant);
  return compiled;
}

export function requireConstant(name: string, what: string, argument: BoundExpression): Scalar {
  const value = constantOf(argument);
  if (value === undefined) throw invalid(`${name} needs a constant as its ${what}.`);
  return value;
}
