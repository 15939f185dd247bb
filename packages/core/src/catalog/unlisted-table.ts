/** Tables that are in their folder but not yet in a catalog: new ones, and those being registered. */
import { isVarveError, VarveError } from "#errors";
import type { Folder } from "#storage";
import { firstVersionCommitter } from "../delta/commit/staging-committer.js";
import { DeltaFormat } from "../delta/delta-format.js";
import { asDeltaState } from "../delta/delta-state.js";
import { checksumPath, commitPath } from "../delta/log/log-paths.js";
import type { WriteResult } from "../engine/run-transaction.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import type { IcebergState } from "../iceberg/iceberg-state.js";
import { findTable, type LocationOptions, maintenanceOf } from "../table/formats.js";
import type { NewTable } from "./base-catalog.js";
import type { NewCatalogEntry } from "./driver.js";

export const CATALOG_MANAGED = "delta.feature.catalogManaged";

/**
 * Writes a new table's first version, with the properties that its catalog requires. Resolves to
 * `undefined` if the folder holds files, which the new table's vacuum would delete.
 */
export async function writeFirstVersion(
  folder: Folder,
  spec: NewTable,
  required: Readonly<Record<string, string>> = {},
): Promise<{ format: TableFormat; result: WriteResult } | undefined> {
  for await (const file of folder.list("", { signal: spec.signal }))
    if (file.size > 0) return undefined;
  const isManaged = CATALOG_MANAGED in required;
  const format =
    spec.format === "iceberg"
      ? (await import("../iceberg/pointer-table.js")).unlistedTable(folder)
      : new DeltaFormat(folder, isManaged ? firstVersionCommitter(folder) : undefined);
  const properties = {
    ...required,
    ...(isManaged && { "delta.enableInCommitTimestamps": "true" }),
  };
  try {
    return { format, result: await spec.writeFirst(format, properties) };
  } catch (error) {
    if (isVarveError(error, "TABLE_EXISTS")) return undefined;
    throw error;
  }
}

/**
 * Deletes the first version of a table that its catalog has certainly not added. It goes by name,
 * as a racing writer may have chosen the same folder, and never fails, as what stays is harmless.
 */
export async function discardUnlisted(format: TableFormat): Promise<void> {
  try {
    const state = await format.latest();
    const metadata =
      format.name === "iceberg"
        ? await icebergMetadata(state as IcebergState)
        : [commitPath(0), checksumPath(0)];
    const data = await (await maintenanceOf(format)).filesOf(state);
    await format.folder.delete([...metadata, ...data]);
  } catch {
    // The reason why the table was not added is what the caller needs to hear.
  }
}

async function icebergMetadata({ loaded, files, snapshot }: IcebergState): Promise<string[]> {
  const manifests = (await files.manifestsOf(snapshot)).map((each) => each.manifest_path);
  const recorded = [loaded!.file, snapshot?.["manifest-list"] ?? [], manifests].flat();
  return recorded.map((path) => files.paths.resolve(path));
}

/** Opens the table at a folder or metadata file that a user wants to register. */
export async function tableToRegister(
  location: string,
  options: LocationOptions,
): Promise<TableFormat> {
  const { folder, format } = await findTable(location, options);
  if (!format) {
    throw new VarveError("TABLE_NOT_FOUND", `There is no table at ${folder.url}. Check the path.`);
  }
  return format;
}

export function entryOf(format: TableFormat, state: TableState): NewCatalogEntry {
  const { schema, partitionBy, properties } = state.definition;
  const info = { location: format.folder.url, schema, partitionBy, properties };
  if (format.name === "iceberg") {
    return {
      ...info,
      format: "iceberg",
      metadataLocation: format.folder.urlOf((state as IcebergState).loaded!.file),
    };
  }
  const { protocol, metadata, clustering } = asDeltaState(state).config;
  const domains = clustering ? [clustering] : [];
  const log = { timestamp: state.timestamp, protocol, metadata, domains, removedProperties: [] };
  return { ...info, format: "delta", log };
}
