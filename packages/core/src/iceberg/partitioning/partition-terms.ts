/** Partitioning as users write it: `region`, `day(ts)`, `bucket(16, id)`. */
import { VarveError } from "#errors";
import { pathToString, parsePath, resolvePath, fieldAt } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { FieldPath, Schema } from "../../schema/types.js";
import type { LocatedField, PartitionSpec } from "./partition-spec.js";
import { acceptsSource, parseTransform } from "./transforms.js";

export interface PartitionTerm {
  readonly source: LocatedField;
  /** In the metadata's spelling. */
  readonly transform: string;
}

const MAX_WIDTH = 2 ** 31 - 1;

export function specToTerms(spec: PartitionSpec): string[] {
  return spec.fields.flatMap(({ transform, source, name }, index) =>
    transform.kind === "void"
      ? []
      : termText(spec.json.fields[index].transform, source?.path ?? [name]),
  );
}

/** `transform` is in the metadata's spelling. */
export function termText(transform: string, path: FieldPath): string {
  const [parsed, column] = [parseTransform(transform), pathToString(path)];
  if (parsed.kind === "identity") return column;
  return "width" in parsed
    ? `${parsed.kind}(${parsed.width}, ${column})`
    : `${transform}(${column})`;
}

export function parseTerm(text: string, schema: Schema, verb = "partition"): PartitionTerm {
  const invalid = (reason: string) => invalidTerm(verb, text, reason);
  const named = schema.find((field) => field.name === text);
  const { transform, column } = named
    ? { transform: "identity", column: text }
    : splitCall(text, invalid);
  const source = named ? { path: [text], field: named } : resolvePath(schema, parsePath(column));
  const inStructs = source.path.every(
    (_, depth) =>
      depth === 0 || fieldAt(schema, source.path.slice(0, depth))?.type.kind === "struct",
  );
  if (!inStructs) throw invalid("its column lies inside an array or a map");
  if (!acceptsSource(parseTransform(transform), source.field.type)) {
    throw invalid(`${transform} does not apply to ${typeToString(source.field.type)}`);
  }
  return { source, transform };
}

function splitCall(
  text: string,
  invalid: (reason: string) => Error,
): { transform: string; column: string } {
  const call = /^\s*(\w+)\s*\((.*)\)\s*$/s.exec(text);
  if (!call) return { transform: "identity", column: text.trim() };
  const name = call[1].toLowerCase();
  const inside = call[2].trim();
  if (/^(identity|(year|month|day|hour)s?)$/.test(name)) {
    return { transform: name.replace(/s$/, ""), column: inside };
  }
  if (name !== "bucket" && name !== "truncate") throw invalid(`${name} is no transform`);
  const parts =
    /^(?<width>\d+)\s*,(?<column>.+)$/s.exec(inside) ??
    /^(?<column>.+),\s*(?<width>\d+)$/s.exec(inside);
  const width = Number(parts?.groups!.width);
  if (!parts || width < 1 || width > MAX_WIDTH) {
    throw invalid(`${name} takes a number from 1 to ${MAX_WIDTH} and a column`);
  }
  return { transform: `${name}[${width}]`, column: parts.groups!.column.trim() };
}

function invalidTerm(verb: string, text: string, reason: string): VarveError {
  return new VarveError(
    "INVALID_SCHEMA",
    `Cannot ${verb} by ${text}: ${reason}. Use a column, year(c), month(c), day(c), hour(c), bucket(N, c) or truncate(N, c).`,
  );
}
