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

export type FormatName = "delta" | "iceberg";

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

/** The table at `url`, loaded; or the folder, if it holds none. */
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
