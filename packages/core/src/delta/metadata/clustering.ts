import { VarveError } from "#errors";
import { resolveStructPath } from "../../schema/column-path.js";
import { isNumeric } from "../../schema/data-types.js";
import { pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { Schema } from "../../schema/types.js";
import type { DomainAction } from "../log/actions.js";
import { clusteringDomain } from "./domains.js";
import { invalidColumn } from "./evolve-schema.js";
import { indexedColumns } from "./indexed-columns.js";
import type { Settings } from "./properties.js";

/** Spark's limit. It would refuse to write on to a table that has more. */
const MAX_COLUMNS = 4;
const WITH_BOUNDS = ["string", "date", "timestamp", "timestamp_ntz"];

/** The domain that clusters a table by these columns. `schema` has its physical names. */
export function declareClustering(
  names: readonly string[],
  schema: Schema,
  settings: Settings,
): DomainAction {
  if (names.length > MAX_COLUMNS) {
    throw new VarveError(
      "LIMIT_EXCEEDED",
      `A table is clustered by at most ${MAX_COLUMNS} columns, not ${names.length}.`,
    );
  }
  const indexed = new Map(
    indexedColumns(schema, settings, []).map(({ path, storedPath }) => [
      pathToString(path),
      storedPath,
    ]),
  );
  const seen = new Set<string>();
  const storedPaths = names.map((name) => {
    const { path, field } = resolveStructPath(schema, name);
    const column = pathToString(path);
    const problem =
      (!isNumeric(field.type) &&
        !WITH_BOUNDS.includes(field.type.kind) &&
        `a ${typeToString(field.type)} has no minimum and maximum in the log`) ||
      (!indexed.has(column) &&
        "the log keeps no statistics of it. List it in delta.dataSkippingStatsColumns") ||
      (seen.has(column) && "it is named twice");
    if (problem) throw invalidColumn(path, `cannot cluster the table: ${problem}.`);
    seen.add(column);
    return indexed.get(column)!;
  });
  return clusteringDomain(storedPaths);
}
