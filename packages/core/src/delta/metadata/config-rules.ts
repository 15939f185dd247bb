/** What must hold between a table's schema, partitioning, properties and features. */

import { VarveError } from "#errors";
import { isNested } from "../../schema/data-types.js";
import { findField, pathToString, walkFields } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import { invalidColumn } from "./evolve-schema.js";
import { checkPublishable } from "./publishing-rules.js";
import type { TableConfig } from "./table-config.js";
import { isIcebergWidening, recordedChanges } from "./type-changes.js";

const CHANGE_COLUMNS = ["_change_type", "_commit_version", "_commit_timestamp"];

/** `old` is absent for a new table. */
export function checkConfig(config: TableConfig, old: TableConfig | undefined): void {
  checkColumns(config);
  checkPartitioning(config);
  checkIcebergCompatibility(config, old);
  checkPublishable(config, old);
  if (
    old &&
    config.clustering === old.clustering &&
    config.capabilities.clusterBy.length < old.capabilities.clusterBy.length
  ) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `The table is clustered by ${old.capabilities.clusterBy.join(", ")}, and a clustering column cannot be dropped.`,
    );
  }
}

function checkColumns({ definition: { schema }, settings }: TableConfig): void {
  for (const { path, field } of walkFields(schema)) {
    const { type, identity, generated } = field;
    if (type.kind === "struct" && type.fields.length === 0) {
      throw invalidColumn(path, "is a struct without fields, which Parquet cannot store.");
    }
    if (path.length > 1 && (identity ?? generated ?? field.default) !== undefined) {
      throw invalidColumn(
        path,
        "is nested. Only top-level columns are generated or have defaults.",
      );
    }
    if (identity && (type.kind !== "long" || identity.step === 0n)) {
      throw invalidColumn(path, "is an identity column, so it must be a long with a nonzero step.");
    }
    if (generated !== undefined && type.kind === "variant") {
      throw invalidColumn(path, "is a variant, which cannot be generated.");
    }
  }
  const reserved = [
    ...(settings.changeDataFeed ? CHANGE_COLUMNS : []),
    ...[settings.rowIdColumn, settings.rowVersionColumn],
  ];
  for (const name of reserved) {
    if (!findField(schema, name)) continue;
    throw invalidColumn([name], "has a name that the change feed or row tracking uses. Rename it.");
  }
}

export function checkPartitioning(config: TableConfig): void {
  const { partitionFields, definition } = config;
  partitionFields.forEach(({ name, type, identity }, index) => {
    if (isNested(type) || type.kind === "variant" || type.kind === "void") {
      throw invalidColumn([name], `is ${typeToString(type)}, which cannot be a partition column.`);
    }
    if (identity) throw invalidColumn([name], "is an identity column, so it cannot partition.");
    if (definition.partitionBy.indexOf(name) < index) {
      throw invalidColumn([name], "is given twice as a partition column.");
    }
  });
  if (partitionFields.length === definition.schema.length) {
    throw new VarveError(
      "INVALID_SCHEMA",
      "A table needs at least one column that is not a partition column.",
    );
  }
  if (partitionFields.length > 0 && config.features.has("clustering")) {
    throw new VarveError("INVALID_SCHEMA", "A table is partitioned or clustered, never both.");
  }
}

function checkIcebergCompatibility(config: TableConfig, old: TableConfig | undefined): void {
  const { settings, features, definition } = config;
  const { icebergCompatV1: v1, icebergCompatV2: v2 } = settings;
  const feature = v2 || !features.has("icebergCompatV1") ? "icebergCompatV2" : "icebergCompatV1";
  const refuse = (what: string) =>
    new VarveError("UNSUPPORTED_FEATURE", `A table with ${feature} cannot ${what}.`, {
      details: { feature },
    });
  if (!features.has(feature)) return;
  for (const { from, to, text } of recordedChanges(definition.schema)) {
    if (!isIcebergWidening(from, to)) throw refuse(`widen ${text}, as Iceberg cannot`);
  }
  if (!v1 && !v2) return;
  if (v1 && v2) throw refuse("have icebergCompatV1 turned on too");
  if (config.mapping === "none") throw refuse("do without column mapping");
  if (v1 ? features.has("deletionVectors") : settings.deletionVectors) {
    throw refuse("have deletion vectors");
  }
  const banned = ["variant", "void", ...(v1 ? ["array", "map"] : [])];
  for (const { path, field } of walkFields(definition.schema)) {
    if (!banned.includes(field.type.kind)) continue;
    throw refuse(`hold the ${field.type.kind} column ${pathToString(path)}`);
  }
  if (old?.partitionFields.length && !config.isPartitionedLike(old)) {
    throw refuse("change its partition columns");
  }
  if (old && !old.settings[feature]) {
    throw refuse("keep files that were written without it. Turn it on when you create the table");
  }
}
