/** The updates that give the published Iceberg table a Delta version's schema and partitioning. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { TableState } from "../format/table-state.js";
import type { Update } from "../iceberg/catalog.js";
import { newSpec } from "../iceberg/definition/evolve-spec.js";
import { LAST_ADDED, NO_METADATA } from "../iceberg/metadata/apply-updates.js";
import { DELETE_AFTER_COMMIT } from "../iceberg/metadata/properties.js";
import { schemaToJson } from "../iceberg/metadata/schema-json.js";
import {
  FIRST_PARTITION_FIELD_ID,
  type TableMetadata,
} from "../iceberg/metadata/table-metadata.js";
import { TableShape } from "../iceberg/table-shape.js";
import { walkFields } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import type { Publication } from "./published-table.js";
import { isEvolution, publishedSchema } from "./published-schema.js";

const FIXED_PROPERTIES = {
  // The data files are the Delta table's, so no Iceberg engine may delete them.
  "gc.enabled": "false",
  // Delta's bounds need not occur in the rows. Under this mode, Spark answers no MIN or MAX from them.
  "write.metadata.metrics.default": "none",
  [DELETE_AFTER_COMMIT]: "true",
};

export interface PublishedDefinition {
  readonly schema: Schema;
  readonly updates: readonly Update[];
  /**
   * The publication to build on. Absent if Iceberg cannot evolve its schema, so every file is
   * published again.
   */
  readonly base: Publication | undefined;
}

export function publishedDefinition(
  state: TableState,
  current: Publication | undefined,
  location: string,
): PublishedDefinition {
  const metadata = current?.loaded.metadata ?? NO_METADATA;
  const shape = current && new TableShape(metadata);
  const { definition } = state;
  const schema = publishedSchema(
    definition.schema,
    shape?.schema ?? [],
    metadata["last-column-id"],
  );
  const partitionFields = definition.partitionBy.map((name, index) => ({
    name,
    transform: "identity",
    "source-id": schema.find((field) => field.name === name)!.id!,
    "field-id": FIRST_PARTITION_FIELD_ID + index,
  }));

  const continues =
    shape !== undefined &&
    !current?.moved &&
    current?.tableId === state.tableId &&
    isEvolution(shape.schema, schema) &&
    isDeepStrictEqual(shape.defaultSpec.json.fields, partitionFields);
  if (continues) {
    const isSame = isDeepStrictEqual(shape.schemaJson.fields, schemaToJson(schema).fields);
    return { schema, updates: isSame ? [] : schemaUpdates(metadata, schema), base: current };
  }
  const updates: Update[] = [
    ...(current ? forgetting(metadata) : creating()),
    ...(!current || current.moved ? [{ action: "set-location" as const, location }] : []),
    ...schemaUpdates(metadata, schema),
    { action: "add-spec", spec: newSpec(metadata, partitionFields) },
    { action: "set-default-spec", "spec-id": LAST_ADDED },
    { action: "set-properties", updates: FIXED_PROPERTIES },
  ];
  return { schema, updates, base: undefined };
}

function creating(): Update[] {
  return [
    { action: "assign-uuid", uuid: randomUUID() },
    { action: "upgrade-format-version", "format-version": 2 },
    { action: "add-sort-order", "sort-order": { "order-id": 0, fields: [] } },
  ];
}

function forgetting({ snapshots, schemas, "partition-specs": specs }: TableMetadata): Update[] {
  return [
    { action: "remove-snapshots", "snapshot-ids": snapshots.map((each) => each["snapshot-id"]) },
    { action: "remove-schemas", "schema-ids": schemas.map((each) => each["schema-id"]) },
    { action: "remove-partition-specs", "spec-ids": specs.map((each) => each["spec-id"]) },
  ];
}

function schemaUpdates({ schemas }: TableMetadata, schema: Schema): Update[] {
  const id = Math.max(-1, ...schemas.map((each) => each["schema-id"])) + 1;
  const lastId = [...walkFields(schema)].reduce((last, { field }) => Math.max(last, field.id!), 0);
  return [
    {
      action: "add-schema",
      schema: { ...schemaToJson(schema), "schema-id": id },
      "last-column-id": lastId,
    },
    { action: "set-current-schema", "schema-id": LAST_ADDED },
  ];
}
