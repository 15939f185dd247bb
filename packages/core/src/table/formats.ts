/** The one place that tells the formats apart. Iceberg's code loads only for an Iceberg table. */
import { isVarveError, VarveError } from "#errors";
import {
  openFolder,
  type Folder,
  type ObjectStore,
  type RequestOptions,
  type StorageOptions,
} from "#storage";
import { DeltaFormat } from "../delta/delta-format.js";
import type { TableMaintenance } from "../format/table-maintenance.js";
import type { TableFormat } from "../format/table-format.js";
import type { IcebergFormat } from "../iceberg/iceberg-format.js";

export const FORMAT_NAMES = ["delta", "iceberg"] as const;

export type FormatName = (typeof FORMAT_NAMES)[number];

export function isFormatName(text: string): text is FormatName {
  return (FORMAT_NAMES as readonly string[]).includes(text);
}

/** What a table can do because of its format, at every version. */
export interface FormatCapabilities {
  /** Each version is a snapshot with a `snapshotId`, by which it can be read. */
  readonly snapshotIds: boolean;
  /** Vacuum expires old snapshots, as Spark's `expire_snapshots` procedure does. */
  readonly snapshotExpiry: boolean;
}

export const FORMAT_CAPABILITIES: Readonly<Record<FormatName, FormatCapabilities>> = {
  delta: Object.freeze({ snapshotIds: false, snapshotExpiry: false }),
  iceberg: Object.freeze({ snapshotIds: true, snapshotExpiry: true }),
};

export interface LocationOptions extends RequestOptions {
  /** Credentials for cloud storage, or a store of your own. */
  storage?: StorageOptions | ObjectStore;
  /** Reads an Iceberg table that was copied: paths under its recorded location resolve against the URL. */
  relocate?: boolean;
}

const METADATA_FILE = /^(?:(.*)[/\\])?metadata[/\\]([^/\\]*\.metadata\.json(?:\.gz)?)$/;

const loadIceberg = () => import("../iceberg/iceberg-format.js");

export async function newFormat(folder: Folder, name: FormatName): Promise<TableFormat> {
  return name === "delta"
    ? new DeltaFormat(folder)
    : (await loadIceberg()).IcebergFormat.atPath(folder, {});
}

/** Returns a new table's properties, with `formatVersion` among them if it is given. */
export function withFormatVersion(
  format: FormatName,
  options: { properties?: Readonly<Record<string, string>>; formatVersion?: number },
): Record<string, string> {
  const { properties, formatVersion } = options;
  if (formatVersion === undefined) return { ...properties };
  if (format === "iceberg") return { ...properties, "format-version": `${formatVersion}` };
  throw new VarveError(
    "INVALID_ARGUMENT",
    'formatVersion is for Iceberg tables. Give format: "iceberg" (--table-format iceberg) too.',
  );
}

/** The properties that let a new table delete and update rows without rewriting their files. */
export function rowChangeProperties(format: FormatName): Record<string, string> {
  return format === "delta" ? { "delta.enableDeletionVectors": "true" } : {};
}

/** Opens the folder at `url`, and loads the table in it. `format` is absent if it holds none. */
export async function findTable(
  url: string,
  { storage, relocate, signal }: LocationOptions,
): Promise<{ folder: Folder; format?: TableFormat }> {
  const [, root = ".", fileName] = METADATA_FILE.exec(url) ?? [];
  const folder = await openFolder(fileName ? root : url, storage);
  const delta = fileName ? undefined : await ifTable(new DeltaFormat(folder), signal);
  if (delta) return { folder, format: delta };

  const { IcebergFormat } = await loadIceberg();
  const metadataFile = fileName && `metadata/${fileName}`;
  const format = await ifTable(IcebergFormat.atPath(folder, { relocate, metadataFile }), signal);
  return { folder, format };
}

/** A catalog's table counts, although it cannot be opened by its folder. */
export async function holdsTable(url: string, options: LocationOptions): Promise<boolean> {
  try {
    return (await findTable(url, options)).format !== undefined;
  } catch (error) {
    if (isVarveError(error) && error.details.belongsToCatalog) return true;
    throw error;
  }
}

async function ifTable(
  format: TableFormat,
  signal?: AbortSignal,
): Promise<TableFormat | undefined> {
  try {
    await format.latest({ signal });
    return format;
  } catch (error) {
    if (isVarveError(error, "TABLE_NOT_FOUND")) return undefined;
    throw error;
  }
}

export function onBranch(format: TableFormat, name: string): TableFormat {
  if (format.name === "iceberg") return (format as IcebergFormat).onBranch(name);
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    "Delta tables have no branches. Tags are the nearest thing.",
  );
}

export function requireDelta(format: TableFormat, what: string): DeltaFormat {
  if (format instanceof DeltaFormat) return format;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `${what} is for Delta tables, and this is an Iceberg table.`,
  );
}

export async function maintenanceOf(format: TableFormat): Promise<TableMaintenance> {
  if (format instanceof DeltaFormat) {
    const { PublishedMaintenance } = await import("../publish/published-maintenance.js");
    return new PublishedMaintenance(format);
  }
  const { IcebergMaintenance } = await import("../iceberg/maintenance/iceberg-maintenance.js");
  return new IcebergMaintenance(format as IcebergFormat);
}
