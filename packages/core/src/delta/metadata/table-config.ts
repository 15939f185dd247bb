import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { Capabilities, TableDefinition } from "../../format/table-state.js";
import { field, LONG } from "../../schema/data-types.js";
import { findField, pathToString } from "../../schema/lookup.js";
import type { Field, FieldPath, Schema } from "../../schema/types.js";
import type { DomainAction, MetadataAction, ProtocolAction } from "../log/actions.js";
import { clusteringPaths } from "./domains.js";
import { indexedColumns, leafColumns, startsWithPath } from "./indexed-columns.js";
import type { IndexedColumn } from "./indexed-columns.js";
import { invariantsOf } from "./invariants.js";
import { CONSTRAINT_PREFIX, PROPERTIES, readSettings } from "./properties.js";
import type { Properties, Settings } from "./properties.js";
import { assertReadable, assertWritable, featuresOf } from "./protocol.js";
import { corruptSchema, schemaFromJson, storedName } from "./schema-json.js";
import { assertKnownTypeChanges } from "./type-changes.js";

/** What a table's protocol and metadata mean. It exists only for a table that Varve can read. */
export class TableConfig {
  readonly features: ReadonlySet<string>;
  /** Every stored property, by key in order. */
  readonly configuration: Properties;
  readonly settings: Settings;
  readonly mapping: "none" | "name" | "id";
  readonly definition: TableDefinition;
  readonly capabilities: Capabilities;
  readonly partitionFields: Schema;
  /** The columns that data files hold. */
  readonly storedFields: Schema;
  readonly #clusterBy: readonly FieldPath[];
  #indexedColumns: readonly IndexedColumn[] | undefined;

  constructor(
    readonly protocol: ProtocolAction,
    readonly metadata: MetadataAction,
    readonly clustering?: DomainAction,
  ) {
    assertReadable(protocol);
    const provider = metadata.format?.provider ?? "parquet";
    if (provider.toLowerCase() !== "parquet") throw unsupported("data files in", provider);
    this.features = featuresOf(protocol);
    this.configuration = configurationOf(metadata);
    this.settings = readSettings(this.configuration);

    const mode = this.features.has("columnMapping") ? this.settings.mappingMode : "none";
    if (mode === "unknown") {
      throw unsupported("the columnMapping mode", this.configuration[PROPERTIES.mappingMode.key]);
    }
    this.mapping = mode;
    const { schemaString } = metadata;
    const schema = schemaString ? schemaFromJson(schemaString, mode !== "none") : [];
    assertKnownTypeChanges(schema);

    this.partitionFields = (metadata.partitionColumns ?? []).map((name) => {
      const column = findField(schema, name);
      if (!column) throw corruptSchema(`the partition column ${name} is missing`);
      return column;
    });
    const data = schema.filter((column) => !this.partitionFields.includes(column));
    this.storedFields = [...data, ...(this.#storesPartitions ? this.partitionFields : [])].filter(
      ({ type }) => type.kind !== "void",
    );
    const leaves = this.features.has("clustering") ? leafColumns(data) : [];
    this.#clusterBy = clusteringPaths(clustering).flatMap((stored) =>
      leaves.filter((leaf) => startsWithPath(leaf.storedPath, stored)).map((leaf) => leaf.path),
    );
    this.definition = {
      ...definitionOf(schema, this.partitionFields, this.configuration),
      ...(this.#clusterBy.length > 0 && { clusterBy: this.#clusterBy.map(pathToString) }),
    };
    this.capabilities = this.#capabilities();
  }

  /** The first version with an in-commit timestamp; Infinity if the table keeps none. */
  get timedFrom(): number {
    const timed = this.features.has("inCommitTimestamp") && this.settings.inCommitTimestamps;
    return timed ? this.settings.timedFromVersion : Infinity;
  }

  /** Whether new files get row ids, which they do even before readers may rely on them. */
  get assignsRowIds(): boolean {
    return this.features.has("rowTracking") && !this.settings.rowTrackingSuspended;
  }

  get indexedColumns(): readonly IndexedColumn[] {
    const data = this.storedFields.filter((column) => !this.partitionFields.includes(column));
    return (this.#indexedColumns ??= indexedColumns(data, this.settings, this.#clusterBy));
  }

  isPartitionedLike(other: TableConfig): boolean {
    const names = ({ partitionFields }: TableConfig) => partitionFields.map(storedName);
    return isDeepStrictEqual(names(this), names(other));
  }

  assertWritable(): void {
    assertWritable(this.protocol);
  }

  get #storesPartitions(): boolean {
    const { icebergCompatV1, icebergCompatV2, storesPartitions } = this.settings;
    return (
      storesPartitions ||
      icebergCompatV1 ||
      icebergCompatV2 ||
      this.features.has("materializePartitionColumns")
    );
  }

  #capabilities(): Capabilities {
    const { settings, features } = this;
    const { rowIdColumn, rowVersionColumn } = settings;
    const tracked = this.assignsRowIds && settings.rowTracking && rowIdColumn && rowVersionColumn;
    return {
      positionDeletes: settings.deletionVectors && features.has("deletionVectors"),
      keyDeletes: false,
      emptyPartitionIsNull: true,
      changeFeed: settings.changeDataFeed,
      changeFiles: settings.changeDataFeed,
      columnMapping: this.mapping !== "none",
      partitionEvolution: false,
      appendOnly: settings.appendOnly,
      isolation: settings.isolation,
      clusterBy: this.#clusterBy.map(pathToString),
      invariants: invariantsOf(this.definition.schema),
      ...(tracked && {
        rowTracking: { rowId: field(rowIdColumn, LONG), version: field(rowVersionColumn, LONG) },
      }),
    };
  }
}

export function configurationOf({ configuration }: MetadataAction): Properties {
  const entries = Object.entries(configuration ?? {}).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1))) as Properties;
}

function definitionOf(
  schema: Schema,
  partitionFields: readonly Field[],
  configuration: Properties,
): TableDefinition {
  const isConstraint = ([key]: [string, string]) => key.toLowerCase().startsWith(CONSTRAINT_PREFIX);
  const entries = Object.entries(configuration);
  return {
    schema,
    partitionBy: partitionFields.map(({ name }) => name),
    properties: Object.fromEntries(entries.filter((entry) => !isConstraint(entry))),
    constraints: Object.fromEntries(
      entries.filter(isConstraint).map(([key, sql]) => [key.slice(CONSTRAINT_PREFIX.length), sql]),
    ),
  };
}

function unsupported(what: string, feature: string): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `The table has ${what} ${feature}, which Varve cannot read. Use the engine that wrote it.`,
    { details: { feature } },
  );
}
