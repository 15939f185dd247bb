import type { TableIdentifier } from "../../format/table-identifier.js";

export function tablePath({ namespace, name }: TableIdentifier): (string | readonly string[])[] {
  return ["namespaces", namespace, "tables", name];
}
