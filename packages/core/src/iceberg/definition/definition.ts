/** Reads a table's definition from its metadata, and turns a new definition into metadata updates. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { TableDefinition } from "../../format/table-state.js";
import type { StagedTable, Update } from "../catalog.js";
import { applyUpdates, LAST_ADDED, NO_METADATA } from "../metadata/apply-updates.js";
import {
  DEFAULT_FORMAT_VERSION,
  featuresOf,
  FORMAT_FEATURES,
  FORMAT_VERSIONS,
} from "../metadata/format-versions.js";
import { DELETE_AFTER_COMMIT, userProperties } from "../metadata/properties.js";
import type { TableMetadata } from "../metadata/table-metadata.js";
import { specToTerms } from "../partitioning/partition-terms.js";
import { TableShape } from "../table-shape.js";
import { followColumns, propertyUpdates } from "./evolve-properties.js";
import { schemaUpdates } from "./evolve-schema.js";
import { refuseBrokenReferences, specUpdates } from "./evolve-spec.js";
import { sortOrderUpdates, sortTerms } from "./sort-orders.js";

const FORMAT_VERSION = "format-version";

export function definitionOf(shape: TableShape): TableDefinition {
  const sortBy = sortTerms(shape);
  return {
    schema: shape.schema,
    ...(sortBy.length > 0 && { sortBy }),
    partitionBy: specToTerms(shape.defaultSpec),
    properties: userProperties(shape.metadata),
    constraints: {},
  };
}

export function creationUpdates(
  location: string,
  definition: TableDefinition,
  staged?: StagedTable,
): Update[] {
  // Each metadata file lists every snapshot, so keeping them all takes quadratic space.
  const defaults = {
    [FORMAT_VERSION]: String(DEFAULT_FORMAT_VERSION),
    ...(staged?.properties ?? { [DELETE_AFTER_COMMIT]: "true" }),
  };
  const properties = { ...defaults, ...definition.properties };
  return [
    { action: "assign-uuid", uuid: staged?.uuid ?? randomUUID() },
    { action: "set-location", location },
    { action: "add-sort-order", "sort-order": { "order-id": 0, fields: [] } },
    { action: "set-default-sort-order", "sort-order-id": LAST_ADDED },
    ...definitionUpdates(undefined, { ...definition, properties }, { isNew: true }),
  ];
}

/** With `isNew`, changes that would be unsafe for existing rows are allowed. */
export function definitionUpdates(
  shape: TableShape | undefined,
  definition: TableDefinition,
  { isNew, allowsNotNull }: { isNew: boolean; allowsNotNull?: boolean },
): Update[] {
  const [constraint] = Object.keys(definition.constraints);
  if (constraint !== undefined) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `Iceberg has no place for CHECK constraints, so other engines would not enforce "${constraint}". Use NOT NULL, or a Delta table.`,
      { details: { feature: "checkConstraints" } },
    );
  }
  if (definition.clusterBy?.length) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "An Iceberg table has no clustering columns. Give it a sort order with sortBy (--sort-by) instead.",
      { details: { feature: "clusterBy" } },
    );
  }
  const { [FORMAT_VERSION]: formatVersion, ...properties } = definition.properties;
  const before = shape?.metadata ?? NO_METADATA;
  const upgrade = upgradeUpdates(before, formatVersion);
  const features = featuresOf(applyUpdates(before, upgrade, 0));
  const updates = [
    ...upgrade,
    ...propertyUpdates(before, followColumns(properties, shape?.schema ?? [], definition.schema)),
    ...schemaUpdates(shape, definition.schema, { isNew, allowsNotNull, features }),
  ];
  // Unchanged terms keep the spec, also where a column in them was renamed.
  if (!shape || !isDeepStrictEqual(specToTerms(shape.defaultSpec), definition.partitionBy)) {
    const reshaped = new TableShape(applyUpdates(before, updates, 0));
    updates.push(...specUpdates(reshaped, definition.partitionBy));
  }
  if (!isDeepStrictEqual(shape ? sortTerms(shape) : [], definition.sortBy ?? [])) {
    const reshaped = new TableShape(applyUpdates(before, updates, 0));
    updates.push(...sortOrderUpdates(reshaped, definition.sortBy ?? []));
  }
  const after = new TableShape(applyUpdates(before, updates, 0));
  if (shape) refuseBrokenReferences(shape, after);
  return updates;
}

function upgradeUpdates(metadata: TableMetadata, wanted: string | undefined): Update[] {
  const current = metadata["format-version"];
  if (wanted === undefined || wanted === String(current)) return [];
  const version = FORMAT_VERSIONS.find((each) => String(each) === wanted);
  if (version === undefined || version < current) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      version === undefined
        ? `Varve writes the Iceberg format versions ${FORMAT_VERSIONS.join(", ")}, not ${wanted}.`
        : `An Iceberg table cannot go back from format version ${current} to ${version}. Copy its rows into a new table.`,
    );
  }
  const upgrade: Update = { action: "upgrade-format-version", "format-version": version };
  const lacksUuid =
    FORMAT_FEATURES[version].requiredTableUuid &&
    metadata !== NO_METADATA &&
    metadata["table-uuid"] === undefined;
  return lacksUuid ? [{ action: "assign-uuid", uuid: randomUUID() }, upgrade] : [upgrade];
}
