/** The protocol's features that Varve implements. A table that needs any other is refused by name. */
import type { TableDefinition } from "../../format/table-state.js";
import { walkFields } from "../../schema/lookup.js";
import type { Field } from "../../schema/types.js";
import { INVARIANTS } from "./invariants.js";
import type { Settings } from "./properties.js";
import { typeChangesOf } from "./type-changes.js";

export interface Feature {
  readonly name: string;
  /** Whether it is a reader feature as well as a writer feature. */
  readonly forReaders?: boolean;
  /** The legacy writer version (below 7) that implies the feature. */
  readonly sinceWriter?: number;
  /** The name that it had as a preview, which means the same. */
  readonly previewName?: string;
  readonly requires?: readonly string[];
  /** Whether a table definition needs the feature. Absent if it is only enabled explicitly. */
  readonly isUsed?: Usage;
}

type Usage = (settings: Settings, definition: TableDefinition) => boolean;

function anyField(test: (field: Field) => boolean): Usage {
  return (_, { schema }) => [...walkFields(schema)].some(({ field }) => test(field));
}

const isRequired = ({ nullable }: Field) => !nullable;
const hasNestedInvariant = anyField(
  ({ type, native }) =>
    native?.[INVARIANTS] !== undefined || (type.kind === "struct" && type.fields.some(isRequired)),
);
const hasWidened = anyField((field) => typeChangesOf(field).length > 0);

export const FEATURES: readonly Feature[] = [
  { name: "appendOnly", sinceWriter: 2, isUsed: (settings) => settings.appendOnly },
  {
    name: "invariants",
    sinceWriter: 2,
    isUsed: (settings, definition) =>
      definition.schema.some(isRequired) || hasNestedInvariant(settings, definition),
  },
  {
    name: "checkConstraints",
    sinceWriter: 3,
    isUsed: (_, { constraints }) => Object.keys(constraints).length > 0,
  },
  { name: "changeDataFeed", sinceWriter: 4, isUsed: (settings) => settings.changeDataFeed },
  {
    name: "generatedColumns",
    sinceWriter: 4,
    isUsed: anyField(({ generated }) => generated !== undefined),
  },
  {
    name: "columnMapping",
    forReaders: true,
    sinceWriter: 5,
    isUsed: (settings) => settings.mappingMode !== "none",
  },
  {
    name: "identityColumns",
    sinceWriter: 6,
    isUsed: anyField(({ identity }) => identity !== undefined),
  },
  { name: "allowColumnDefaults", isUsed: anyField((field) => field.default !== undefined) },
  { name: "deletionVectors", forReaders: true, isUsed: (settings) => settings.deletionVectors },
  {
    name: "timestampNtz",
    forReaders: true,
    isUsed: anyField(({ type }) => type.kind === "timestamp_ntz"),
  },
  {
    name: "typeWidening",
    previewName: "typeWidening-preview",
    forReaders: true,
    isUsed: (settings, definition) => settings.typeWidening || hasWidened(settings, definition),
  },
  {
    name: "variantType",
    previewName: "variantType-preview",
    forReaders: true,
    isUsed: anyField(({ type }) => type.kind === "variant"),
  },

  {
    name: "variantShredding",
    previewName: "variantShredding-preview",
    forReaders: true,
    requires: ["variantType"],
  },
  {
    name: "inCommitTimestamp",
    previewName: "inCommitTimestamp-preview",
    isUsed: (settings) => settings.inCommitTimestamps,
  },
  { name: "domainMetadata" },
  { name: "rowTracking", requires: ["domainMetadata"], isUsed: (settings) => settings.rowTracking },
  { name: "clustering", requires: ["domainMetadata"] },
  { name: "v2Checkpoint", forReaders: true, isUsed: (settings) => settings.v2Checkpoints },
  { name: "vacuumProtocolCheck", forReaders: true },
  { name: "catalogManaged", forReaders: true, requires: ["inCommitTimestamp"] },
  { name: "checkpointProtection" },
  { name: "materializePartitionColumns" },
  {
    name: "icebergCompatV1",
    requires: ["columnMapping"],
    isUsed: (settings) => settings.icebergCompatV1,
  },
  {
    name: "icebergCompatV2",
    requires: ["columnMapping"],
    isUsed: (settings) => settings.icebergCompatV2,
  },
];

export function findFeature(name: string): Feature | undefined {
  return FEATURES.find((feature) => feature.name === name || feature.previewName === name);
}
