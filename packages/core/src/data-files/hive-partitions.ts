/** Folders of plain data files, as Hive and Spark lay them out. */
import { unescape } from "node:querystring";
import { VarveError } from "#errors";
import type { Scalar } from "../columns/column.js";
import { parseDate } from "../columns/text/temporal.js";
import { toScalar } from "../columns/values.js";
import { DATE, field, INTEGER, LONG, STRING } from "../schema/data-types.js";
import { requireField } from "../schema/lookup.js";
import { parseSchema } from "../schema/type-text.js";
import type { DataType, Field, Schema } from "../schema/types.js";

const NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__";
/**
 * Leading zeros and a plus sign do not match, because the number would not give back the folder's
 * name.
 */
const PLAIN_INTEGER = /^(?:0|-?[1-9]\d{0,17})$/;
const PLAIN_DATE = /^\d{4}-\d\d-\d\d$/;

/** Such a folder shows that some of the files beside it may be obsolete, or belong to another table. */
export const FOREIGN_LOG = /(?:^|\/)(?:_delta_log|_spark_metadata|\.hoodie)\//;

export function isHiddenName(name: string): boolean {
  return name.startsWith(".") || (name.startsWith("_") && !name.includes("="));
}

type FolderValues = (readonly [name: string, text: string | null])[];

export function folderValues(path: string): FolderValues {
  return path
    .split("/")
    .slice(0, -1)
    .filter((folder) => folder.indexOf("=") > 0)
    .map((folder) => {
      const text = folder.slice(folder.indexOf("=") + 1);
      return [unescape(folder.split("=")[0]), text === NULL_FOLDER ? null : unescape(text) || null];
    });
}

/** The partition columns that `name=value` folders give, and each file's values for them. */
export function hivePartitions(
  paths: readonly string[],
  declared: string | undefined,
): { fields: Schema; values: Scalar[][] } {
  const folders = paths.map(folderValues);
  const namesOf = (values: FolderValues) => values.map(([name]) => name).join("/");
  const odd = folders.findIndex((values) => namesOf(values) !== namesOf(folders[0]));
  if (odd >= 0) {
    throw new VarveError(
      "INVALID_INPUT",
      `${paths[0]} and ${paths[odd]} are not partitioned by the same columns. Move one of them.`,
      { details: { path: paths[odd] } },
    );
  }
  const fields = folders[0].map(([name], index) =>
    field(name, partitionType(folders.map((values) => values[index][1]))),
  );
  for (const { name, type } of declared === undefined ? [] : parseSchema(declared)) {
    const inferred = requireField(fields, name);
    fields[fields.indexOf(inferred)] = { ...inferred, type };
  }
  const values = folders.map((pairs, file) =>
    pairs.map(([, text], index) => partitionValue(fields[index], text, paths[file])),
  );
  return { fields, values };
}

export function partitionType(texts: readonly (string | null)[]): DataType {
  const present = [...new Set(texts)].filter((text) => text !== null);
  if (present.length === 0) return STRING;
  if (present.every((text) => PLAIN_INTEGER.test(text))) {
    return present.every((text) => Math.abs(Number(text)) < 2 ** 31) ? INTEGER : LONG;
  }
  return present.every((text) => PLAIN_DATE.test(text) && parseDate(text) !== undefined)
    ? DATE
    : STRING;
}

export function partitionValue({ name, type }: Field, text: string | null, path: string): Scalar {
  try {
    return toScalar(type, text === null ? null : asValue(type, text));
  } catch (cause) {
    throw new VarveError(
      "INVALID_VALUE",
      `The folder of ${path} gives ${name} the value ${JSON.stringify(text)}, which is no ${type.kind}.`,
      { cause, details: { path, column: name } },
    );
  }
}

function asValue({ kind }: DataType, text: string): unknown {
  if (kind === "boolean") return ["true", "false"].includes(text) ? text === "true" : text;
  if (["byte", "short", "integer"].includes(kind))
    return /^[+-]?\d+$/.test(text) ? Number(text) : text;
  if (["float", "double"].includes(kind)) return Number.isNaN(Number(text)) ? text : Number(text);
  // Spark names these folders in its session's zone, and Varve's is always UTC.
  return kind === "timestamp" && /:\d\d(?:\.\d+)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text)
    ? `${text}Z`
    : text;
}
