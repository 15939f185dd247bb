/** Sort orders, which users write as terms such as `region`, `ts desc` and `day(ts) nulls last`. */
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { columnAt } from "../../columns/batch.js";
import type { WriteLayout } from "../../format/table-state.js";
import type { Update } from "../catalog.js";
import { LAST_ADDED } from "../metadata/apply-updates.js";
import type { SortFieldJson, TableMetadata } from "../metadata/table-metadata.js";
import { parseTerm, termText } from "../partitioning/partition-terms.js";
import { acceptsSource, parseTransform, transformColumn } from "../partitioning/transforms.js";
import type { TableShape } from "../table-shape.js";

/** The id that is reserved for no order. */
const UNSORTED = 0;
const MODIFIERS = /^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?\s*$/is;

export function sortFieldsOf(metadata: TableMetadata): readonly SortFieldJson[] {
  const id = metadata["default-sort-order-id"];
  return metadata["sort-orders"].find((order) => order["order-id"] === id)?.fields ?? [];
}

/** Nulls sort below every value unless a term says otherwise. */
const usualNullOrder = (direction: string) => (direction === "desc" ? "nulls-last" : "nulls-first");

export function sortTerms(shape: TableShape): string[] {
  return sortFieldsOf(shape.metadata).map((field) => {
    const { transform, direction, "null-order": nulls } = field;
    const term = termText(transform, shape.findField(field["source-id"])?.path ?? []);
    const unusual = nulls === usualNullOrder(direction) ? "" : ` ${nulls.replace("-", " ")}`;
    return `${term}${direction === "desc" ? " desc" : ""}${unusual}`;
  });
}

/** How new files are sorted. They are not, if the order has a transform that Varve cannot compute. */
export function sortOrderOf(shape: TableShape): WriteLayout["sortOrder"] {
  const fields = sortFieldsOf(shape.metadata).map((field) => ({
    source: shape.findField(field["source-id"]),
    transform: parseTransform(field.transform),
    descending: field.direction === "desc",
    nullsFirst: field["null-order"] === "nulls-first",
  }));
  const isComputable = fields.every(
    ({ source, transform }) =>
      source && !source.droppedFrom && acceptsSource(transform, source.field.type),
  );
  if (fields.length === 0 || !isComputable) return undefined;
  return {
    id: shape.metadata["default-sort-order-id"],
    keys: (batch) =>
      fields.map(({ source, transform, ...direction }) => ({
        column: transformColumn(transform, columnAt(batch, source!.path)),
        ...direction,
      })),
  };
}

export function sortOrderUpdates(shape: TableShape, sortBy: readonly string[]): Update[] {
  const fields = sortBy.map((text) => parseSortTerm(text, shape));
  const keys = fields.map((field) => `${field["source-id"]} ${field.transform}`);
  const repeated = keys.findIndex((key, at) => keys.indexOf(key) < at);
  if (repeated >= 0) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `The sort order has ${sortBy[repeated]} twice. Remove one.`,
    );
  }
  if (isDeepStrictEqual(fields, sortFieldsOf(shape.metadata))) return [];
  const orders = shape.metadata["sort-orders"];
  const known = orders.find((order) => isDeepStrictEqual(order.fields, fields));
  if (known) return [{ action: "set-default-sort-order", "sort-order-id": known["order-id"] }];
  const id =
    fields.length === 0
      ? UNSORTED
      : Math.max(UNSORTED, ...orders.map((order) => order["order-id"])) + 1;
  return [
    { action: "add-sort-order", "sort-order": { "order-id": id, fields } },
    { action: "set-default-sort-order", "sort-order-id": LAST_ADDED },
  ];
}

function parseSortTerm(text: string, { schema }: TableShape): SortFieldJson {
  const isName = schema.some(({ name }) => name === text);
  const [, term = text, stated = "asc", nulls] = isName ? [] : MODIFIERS.exec(text)!;
  const { source, transform } = parseTerm(term, schema, "sort");
  const direction = stated.toLowerCase() as SortFieldJson["direction"];
  const nullOrder = nulls ? `nulls-${nulls.toLowerCase()}` : usualNullOrder(direction);
  return {
    transform,
    "source-id": source.field.id!,
    direction,
    "null-order": nullOrder as SortFieldJson["null-order"],
  };
}
