/** Turns the definition that a user wants into Delta metadata and a protocol. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { EvolveOptions, TableDefinition } from "../../format/table-state.js";
import { resolveColumn } from "../../schema/column-path.js";
import { sameType } from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { validateSchema } from "../../schema/validate.js";
import type { MetadataAction } from "../log/actions.js";
import { declareClustering } from "./clustering.js";
import { checkConfig } from "./config-rules.js";
import { alignStatisticsColumns, evolveProperties } from "./evolve-properties.js";
import { asNewFields, assignMapping, evolveFields, invalidColumn } from "./evolve-schema.js";
import { FEATURES } from "./features.js";
import { CONSTRAINT_PREFIX, invalidProperty, PROPERTIES, readSettings } from "./properties.js";
import type { Properties } from "./properties.js";
import { NO_PROTOCOL, raiseProtocol } from "./protocol.js";
import { schemaToJson } from "./schema-json.js";
import { TableConfig } from "./table-config.js";
import { recordedChanges } from "./type-changes.js";

/** `old` is absent for a new table. */
export function evolveConfig(
  old: TableConfig | undefined,
  wanted: TableDefinition,
  { replacesAllRows }: EvolveOptions = {},
): TableConfig {
  validateSchema(wanted.schema);
  if (wanted.sortBy?.length) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "A Delta table has no sort order. Cluster it with clusterBy (--cluster-by) instead.",
      { details: { feature: "sortBy" } },
    );
  }
  const { properties, features, least } = evolveProperties(
    old?.definition.properties,
    wanted.properties,
  );
  const isUnchanged = ({ name, type }: Field) =>
    wanted.schema.some((field) => field.name === name && sameType(field.type, type));
  const before = (old?.definition.schema ?? []).filter((f) => !replacesAllRows || isUnchanged(f));
  const schema = mappedSchema(old, before, wanted.schema, properties);
  if (old) allowWidening(before, schema, properties);
  alignStatisticsColumns(properties, schema, old?.definition);
  nameTrackingColumns(properties);

  const settings = readSettings(properties);
  const used = FEATURES.filter(({ isUsed }) => isUsed?.(settings, { ...wanted, schema }));
  const { clusterBy = [] } = wanted;
  // Unchanged names keep the domain, also where a column in it was renamed.
  const isSameClustering = isDeepStrictEqual(clusterBy, old?.capabilities.clusterBy ?? []);
  const clustering = isSameClustering
    ? old?.clustering
    : declareClustering(clusterBy, schema, settings);
  const needed = [
    ...used.map(({ name }) => name),
    ...features,
    ...(clusterBy.length > 0 ? ["clustering"] : []),
  ];
  const metadata: MetadataAction = {
    ...(old?.metadata ?? { id: randomUUID(), createdTime: Date.now() }),
    format: { provider: "parquet", options: old?.metadata.format?.options ?? {} },
    schemaString: schemaToJson(schema),
    partitionColumns: wanted.partitionBy.map((term) => partitionColumn(schema, term)),
    configuration: { ...properties, ...constraintProperties(wanted.constraints) },
  };
  const protocol = raiseProtocol(old?.protocol ?? NO_PROTOCOL, needed, least);
  const config = new TableConfig(protocol, metadata, clustering);
  checkConfig(config, old);
  return config;
}

function mappedSchema(
  old: TableConfig | undefined,
  before: Schema,
  wanted: Schema,
  properties: Record<string, string>,
): Schema {
  const { key } = PROPERTIES.mappingMode;
  const { icebergCompatV1, icebergCompatV2 } = readSettings(properties);
  if (icebergCompatV1 || icebergCompatV2) properties[key] ??= "name";
  const { mappingMode: mode, maxColumnId } = readSettings(properties);
  if (old && mode !== old.mapping && !(old.mapping === "none" && mode === "name")) {
    throw invalidProperty(
      key,
      `cannot change from ${old.mapping} to ${mode}, because data files would have to be rewritten. An existing table can only go from none to name.`,
    );
  }
  const mapping = { before: old?.mapping !== "none", after: mode !== "none" };
  const schema = old ? evolveFields(before, wanted, mapping) : asNewFields(wanted);
  if (!mapping.after) return schema;
  const assigned = assignMapping(schema, maxColumnId, icebergCompatV2);
  properties[PROPERTIES.maxColumnId.key] = String(assigned.maxColumnId);
  return assigned.schema;
}

/** Widening a column enables type widening, unless the table has explicitly turned it off. */
function allowWidening(old: Schema, schema: Schema, properties: Record<string, string>): void {
  const { key } = PROPERTIES.typeWidening;
  if ([...recordedChanges(schema)].length <= [...recordedChanges(old)].length) return;
  properties[key] ??= "true";
  if (!readSettings(properties).typeWidening) {
    throw invalidProperty(key, "is false, so no column can be widened. Set it to true.");
  }
}

function nameTrackingColumns(properties: Record<string, string>): void {
  const { rowTracking, rowTrackingSuspended } = readSettings(properties);
  if (!rowTracking) return;
  if (rowTrackingSuspended) {
    throw invalidProperty(
      PROPERTIES.rowTracking.key,
      "cannot be true while tracking is suspended.",
    );
  }
  properties[PROPERTIES.rowIdColumn.key] ??= `_row-id-col-${randomUUID()}`;
  properties[PROPERTIES.rowVersionColumn.key] ??= `_row-commit-version-col-${randomUUID()}`;
}

function partitionColumn(schema: Schema, term: string): string {
  if (!findField(schema, term) && /^\w+\(/.test(term)) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `A Delta table is partitioned by columns, not by transforms such as ${term}. Partition by a generated column, or use an Iceberg table.`,
      { details: { feature: "partition transforms" } },
    );
  }
  const { path } = resolveColumn(schema, term);
  if (path.length > 1) throw invalidColumn(path, "is nested, so it cannot be a partition column.");
  return path[0];
}

function constraintProperties(constraints: Properties): Properties {
  const entries = Object.entries(constraints).map(([name, sql]) => [CONSTRAINT_PREFIX + name, sql]);
  return Object.fromEntries(entries) as Properties;
}
