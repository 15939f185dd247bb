import { VarveError } from "#errors";
import { columnAt } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { checkNames } from "../runtime/options.js";
import { resolveStructPath } from "../schema/column-path.js";
import { childFields, structType } from "../schema/data-types.js";
import { pathToString } from "../schema/lookup.js";
import type { FieldPath, Schema } from "../schema/types.js";

/** The columns that a reader asked for. A field of a struct becomes a column named by its path. */
export interface Selection {
  readonly fields: Schema;
  /** Where each of `fields` lies in the table. */
  readonly paths: readonly FieldPath[];
  /** What to read from files: structs hold only the fields that are needed. */
  readonly read: Schema;
  project(batch: Batch): Batch;
}

/**
 * `readWhole` names the columns that must not be cut down, because a filter reads them too.
 * `alsoRead` are read whether they are selected or not.
 */
export function selectFields(
  schema: Schema,
  names: readonly string[] | undefined,
  readWhole: readonly string[] = [],
  alsoRead: readonly FieldPath[] = [],
): Selection {
  checkNames("columns", names);
  const located = names
    ? names.map((name) => resolveStructPath(schema, name))
    : schema.map((field) => ({ path: [field.name], field }));
  const fields = located.map(({ path, field }) =>
    path.length === 1 ? field : { ...field, name: pathToString(path), nullable: true },
  );
  if (new Set(fields.map(({ name }) => name)).size < fields.length) {
    throw new VarveError("INVALID_ARGUMENT", `columns names a column twice: ${names?.join(", ")}.`);
  }
  const paths = located.map(({ path }) => path);
  const needed = [...paths, ...alsoRead].map((path) =>
    readWhole.includes(path[0]) ? path.slice(0, 1) : path,
  );
  return {
    fields,
    paths,
    read: names ? narrowed(schema, needed) : schema,
    project: (batch) => ({
      fields,
      columns: paths.map((path) => columnAt(batch, path)),
      length: batch.length,
    }),
  };
}

function narrowed(fields: Schema, paths: readonly FieldPath[]): Schema {
  return fields.flatMap((field) => {
    const below = paths.filter(([name]) => name === field.name).map((path) => path.slice(1));
    if (below.length === 0) return [];
    if (below.some((path) => path.length === 0)) return [field];
    return [{ ...field, type: structType(narrowed(childFields(field.type), below)) }];
  });
}
