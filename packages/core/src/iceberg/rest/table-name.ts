import type { TableIdentifier } from "../../format/table-identifier.js";

export { type TableIdentifier as TableName, tableNotFound } from "../../format/table-identifier.js";

export function tablePath({ namespace, name }: TableIdentifier): (string | readonly string[])[] {
  return ["namespaces", namespace, "tables", name];
}
