import { VarveError } from "#errors";

/** A table's name in a catalog. */
export interface TableIdentifier {
  /** The namespace's levels, of which there is at least one. */
  readonly namespace: readonly string[];
  readonly name: string;
}

export function dottedName({ namespace, name }: TableIdentifier): string {
  return [...namespace, name].join(".");
}

export function tableExists(table: TableIdentifier, advice: string): VarveError {
  return new VarveError("TABLE_EXISTS", `The catalog has a table ${dottedName(table)}. ${advice}`);
}

export function tableNotFound(catalogUrl: string, table: TableIdentifier): VarveError {
  return new VarveError(
    "TABLE_NOT_FOUND",
    `The catalog at ${catalogUrl} has no table ${dottedName(table)}. List the namespace's tables, or create it.`,
  );
}
