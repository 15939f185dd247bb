import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { pathToString, walkFields } from "../../schema/lookup.js";
import type { Update } from "../catalog.js";
import { LAST_ADDED } from "../metadata/apply-updates.js";
import { featuresOf } from "../metadata/format-versions.js";
import type { PartitionFieldJson, SpecJson, TableMetadata } from "../metadata/table-metadata.js";
import { parseTerm, type PartitionTerm } from "../partitioning/partition-terms.js";
import type { TableShape } from "../table-shape.js";
import { sortFieldsOf } from "./sort-orders.js";

export function specUpdates(shape: TableShape, partitionBy: readonly string[]): Update[] {
  const { metadata } = shape;
  const specs = metadata["partition-specs"];
  const wanted = partitionFields(shape, partitionBy);
  const current = specs.find((spec) => spec["spec-id"] === metadata["default-spec-id"]);
  const fields = featuresOf(metadata).stablePartitionFieldIds
    ? wanted
    : inTheirPlaces(current?.fields ?? [], wanted);
  const known = specs.find((spec) => isDeepStrictEqual(spec.fields, fields));
  if (known) {
    return known === current ? [] : [{ action: "set-default-spec", "spec-id": known["spec-id"] }];
  }
  return [
    { action: "add-spec", spec: newSpec(metadata, fields) },
    { action: "set-default-spec", "spec-id": LAST_ADDED },
  ];
}

export function newSpec(metadata: TableMetadata, fields: SpecJson["fields"]): SpecJson {
  const ids = metadata["partition-specs"].map((spec) => spec["spec-id"]);
  return { "spec-id": Math.max(-1, ...ids) + 1, fields };
}

/** A partition field that an earlier spec had keeps the id and name that it had there. */
function partitionFields(shape: TableShape, partitionBy: readonly string[]): PartitionFieldJson[] {
  const known = shape.metadata["partition-specs"].flatMap((spec) => spec.fields).reverse();
  const columns = columnIdsByName(shape);
  let lastId = shape.metadata["last-partition-id"];
  const fields: PartitionFieldJson[] = [];
  for (const text of partitionBy) {
    const term = parseTerm(text, shape.schema);
    const sourceId = term.source.field.id!;
    const isSame = (field: PartitionFieldJson) =>
      field["source-id"] === sourceId && field.transform === term.transform;
    if (fields.some(isSame)) {
      throw new VarveError("INVALID_SCHEMA", `The partitioning has ${text} twice. Remove one.`);
    }
    const isTaken = (name: string) =>
      [...known, ...fields].some((field) => field.name === name) ||
      (columns.has(name) && (term.transform !== "identity" || columns.get(name) !== sourceId));
    let name = usualName(term);
    while (isTaken(name)) name += `_${lastId + 1}`;
    fields.push(
      known.find(isSame) ?? {
        name,
        transform: term.transform,
        "source-id": sourceId,
        "field-id": ++lastId,
      },
    );
  }
  return fields;
}

function usualName({ source, transform }: PartitionTerm): string {
  const column = source.path.join(".");
  if (transform === "identity") return column;
  return `${column}_${transform.replace(/\[.*/, "").replace("truncate", "trunc")}`;
}

/** V1 identifies partition fields by position, so a dropped field stays, with the `void` transform. */
function inTheirPlaces(
  current: readonly PartitionFieldJson[],
  wanted: readonly PartitionFieldJson[],
): PartitionFieldJson[] {
  const remaining = new Map(wanted.map((field) => [field["field-id"], field]));
  const kept = current.map((field) => {
    const same = remaining.get(field["field-id"]);
    remaining.delete(field["field-id"]);
    return same ?? { ...field, transform: "void" };
  });
  return [...kept, ...remaining.values()];
}

function columnIdsByName({ schema }: TableShape): Map<string, number> {
  return new Map([...walkFields(schema)].map(({ path, field }) => [path.join("."), field.id!]));
}

/** Refuses a schema change after which other engines could not load the table. */
export function refuseBrokenReferences(before: TableShape, after: TableShape): void {
  const { metadata } = after;
  const partitionFields = metadata["partition-specs"].flatMap((spec) => spec.fields);
  const sortFields = sortFieldsOf(metadata);
  const identifiers = before.schemaJson["identifier-field-ids"] ?? [];
  const uses = new Map([
    ...identifiers.map((id) => [id, "it identifies the table's rows"] as const),
    ...sortFields.map((field) => [field["source-id"], "the sort order uses it"] as const),
    ...partitionFields.map(
      (field) => [field["source-id"], "the table is or was partitioned by it"] as const,
    ),
  ]);
  for (const { path, field } of walkFields(before.schema)) {
    const now = after.findField(field.id!)!;
    const loosened = identifiers.includes(field.id!) && now.field.nullable;
    if (uses.has(field.id!) && (now.droppedFrom || loosened)) {
      const change = now.droppedFrom ? "be dropped" : "become nullable";
      throw invalid(pathToString(path), `cannot ${change}, because ${uses.get(field.id!)}.`);
    }
  }
  const [earlier, columns] = [before, after].map(columnIdsByName);
  for (const { name, "source-id": sourceId } of partitionFields) {
    const id = columns.get(name);
    if (id !== undefined && id !== sourceId && id !== earlier.get(name)) {
      throw invalid(name, "would have the name of a partition field. Choose another name.");
    }
  }
}

function invalid(column: string, problem: string): VarveError {
  return new VarveError("INVALID_SCHEMA", `Column ${column} ${problem}`, { details: { column } });
}
