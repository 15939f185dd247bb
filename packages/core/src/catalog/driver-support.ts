/** Results and errors that the built-in drivers share. */
import { VarveError } from "#errors";
import type { CatalogWriteResult } from "../format/catalog-write.js";

export const COMMITTED: CatalogWriteResult = { kind: "committed" };
export const LOST: CatalogWriteResult = { kind: "lost" };

export function refused(error: unknown): CatalogWriteResult {
  return { kind: "refused", error };
}

export function noNamespace(url: string, namespace: readonly string[]): VarveError {
  return new VarveError(
    "CATALOG_FAILED",
    `The catalog at ${url} has no namespace ${namespace.join(".")}. List its namespaces, or create it.`,
    { details: { status: 404 } },
  );
}

export function namespaceNotEmpty(namespace: readonly string[]): VarveError {
  return new VarveError(
    "CATALOG_FAILED",
    `The namespace ${namespace.join(".")} is not empty. Drop what it holds first.`,
    { details: { status: 409 } },
  );
}

export function notDeltaOrIceberg(name: string, kind: string): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `${name} is not a Delta or Iceberg table: the catalog lists it as ${kind}. Use the engine that made it.`,
    { details: { listedAs: kind } },
  );
}

/** A name as part of a folder's, with nothing in it that a path or URL gives a meaning to. */
export function safeInPath(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** The folder of a new table: in its namespace's folder, or else below the warehouse. */
export function folderIn(
  places: {
    namespace: string | undefined;
    warehouse: string | undefined;
    levels: readonly string[];
  },
  folderName: string,
): string {
  const { namespace, warehouse, levels } = places;
  const parent = namespace || warehouse;
  if (parent)
    return [parent.replace(/\/+$/, ""), ...(namespace ? [] : levels), folderName].join("/");
  throw new VarveError(
    "INVALID_ARGUMENT",
    "The catalog has no folder for the new table. Give the catalog a warehouse (--warehouse), the namespace a property location, or the table a location.",
  );
}
