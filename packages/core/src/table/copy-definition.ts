/** Works out how much of a table's definition its copy can hold, in the same format or the other. */
import { isVarveError } from "#errors";
import type { Folder } from "#storage";
import type { DataFile } from "../format/data-file.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import { BINARY, geospatialOf, INTEGER, STRING } from "../schema/data-types.js";
import { findField, mapFields, pathToString, walkFields } from "../schema/lookup.js";
import { parseSchema, schemaToString, typeToString } from "../schema/type-text.js";
import type { DataType, Field, Schema } from "../schema/types.js";
import { newFormat, withFormatVersion, type FormatName } from "./formats.js";

/** Holds the id of the table that a copy was made of. */
export const SOURCE_PROPERTY = "varve.copy.source";

/** These speak of the source's own files, or of a position that is not copied. */
const OF_THE_SOURCE = [
  /^write\.[\w-]+\.path$/,
  /^(?:schema\.name-mapping\.default|gc\.enabled|io\.unitycatalog\.tableId)$/,
  /^varve\.(?:copy|replicate)\./,
  /^delta\.(?:columnMapping\.max|inCommitTimestampEnablement|rowTracking|requireCheckpoint)/,
];
const OF_A_FORMAT = /^(?:delta|write|read|commit|history|varve)\.(?!tombstoneRetentionDays$)/;
/** A later run must be able to take rows out of the copy. */
const APPEND_ONLY = "delta.appendOnly";

const SUBSTITUTES: Record<FormatName, Partial<Record<DataType["kind"], DataType>>> = {
  delta: { uuid: STRING, time: STRING, void: STRING, fixed: BINARY },
  iceberg: { byte: INTEGER, short: INTEGER },
};

export interface CopyShape {
  readonly format: FormatName;
  readonly formatVersion: number | undefined;
  /** The copy as it is, if there is one. */
  readonly copy: TableState | undefined;
}

export async function copyDefinition(
  source: { name: FormatName; folder: Folder; state: TableState; files: readonly DataFile[] },
  { format, formatVersion, copy }: CopyShape,
): Promise<{ definition: TableDefinition; differences: string[] }> {
  const { state } = source;
  const own = state.definition;
  const isSameFormat = source.name === format;
  const differences: string[] = [];
  const schema = isSameFormat ? declared(own.schema) : converted(own.schema, format, differences);
  // A copy's format version rises with its source's, and never falls.
  const least = Math.max(leastVersion(state) ?? 0, (copy?.details.formatVersion as number) || 0);
  const version = formatVersion ?? (format === "iceberg" && least > 0 ? least : undefined);
  const properties = withFormatVersion(format, { formatVersion: version });
  let definition: TableDefinition = { schema, partitionBy: [], constraints: {}, properties };

  // A draft is only a check of the definition, so nothing is stored in this folder.
  const drafts = await newFormat(source.folder, format);
  const { capabilities } = drafts.draft(definition);
  function keep(what: string, change: Partial<TableDefinition>, isWanted = true): void {
    try {
      if (!isWanted) return void differences.push(`${what} is left out`);
      drafts.draft({ ...definition, ...change });
      definition = { ...definition, ...change };
    } catch (error) {
      if (!isVarveError(error)) throw error;
      differences.push(`${what} is left out`);
    }
  }

  for (const [key, value] of Object.entries(own.properties)) {
    if (OF_THE_SOURCE.some((pattern) => pattern.test(key))) continue;
    const isWanted = key !== APPEND_ONLY && (isSameFormat || !OF_A_FORMAT.test(key));
    keep(
      `the property ${key}`,
      { properties: { ...definition.properties, [key]: value } },
      isWanted,
    );
  }
  const losesEmpty = capabilities.emptyPartitionIsNull && !state.capabilities.emptyPartitionIsNull;
  for (const term of own.partitionBy) {
    const isSafe = !losesEmpty || !mayBeEmpty(findField(own.schema, term), source.files);
    keep(`the partitioning by ${term}`, { partitionBy: [...definition.partitionBy, term] }, isSafe);
  }
  const { sortBy, clusterBy } = own;
  if (sortBy?.length) keep(`the sort order ${sortBy.join(", ")}`, { sortBy });
  if (clusterBy?.length) keep(`the clustering by ${clusterBy.join(", ")}`, { clusterBy });
  for (const [name, sql] of Object.entries(own.constraints)) {
    keep(`the constraint ${name}`, { constraints: { ...definition.constraints, [name]: sql } });
  }
  const marked = { ...definition.properties, [SOURCE_PROPERTY]: state.tableId };
  return { definition: { ...definition, properties: marked }, differences };
}

/** Drops the ids and physical names, and keeps how far each identity column has counted. */
function declared(schema: Schema): Schema {
  return parseSchema(schemaToString(schema)).map((field, index) => {
    const { identity } = schema[index];
    return identity ? { ...field, identity } : field;
  });
}

function converted(schema: Schema, format: FormatName, differences: string[]): Schema {
  return mapFields(schema, (field, path) => {
    const { name, nullable, comment } = field;
    const column = pathToString(path);
    const substitute = geospatialOf(field.type) ? BINARY : SUBSTITUTES[format][field.type.kind];
    if (substitute) differences.push(`the column ${column} is ${typeToString(substitute)}`);
    if ((field.generated ?? field.identity ?? field.default) !== undefined) {
      differences.push(`the column ${column} has its values, and no rule for new ones`);
    }
    const type = substitute ?? field.type;
    return { name, type, nullable, ...(comment !== undefined && { comment }) };
  });
}

function leastVersion({ details, definition }: TableState): number | undefined {
  const kinds = [...walkFields(definition.schema)].map(({ field }) => field.type.kind);
  const isExtended = kinds.includes("variant") || kinds.includes("void");
  return (details.formatVersion as number | undefined) ?? (isExtended ? 3 : undefined);
}

/** Whether a row may have an empty value in this column. */
function mayBeEmpty(field: Field | undefined, files: readonly DataFile[]): boolean {
  if (!field || !["string", "binary"].includes(field.type.kind)) return false;
  return files.some(({ constants }) => {
    const constant = constants.find(({ path }) => path.length === 1 && path[0] === field.name);
    return !constant || (constant.value as string | Uint8Array | null)?.length === 0;
  });
}
