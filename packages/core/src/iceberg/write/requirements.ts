import type { Requirement, Update } from "../catalog.js";
import type { IcebergState } from "../iceberg-state.js";

/** What must still hold in the catalog for `updates` to follow `base` on `branch`. */
export function requirementsOf(
  base: IcebergState,
  branch: string,
  updates: readonly Update[],
): Requirement[] {
  if (!base.loaded) return [{ type: "assert-create" }];
  const { metadata } = base.loaded;
  const requirements: Requirement[] = [
    { type: "assert-ref-snapshot-id", ref: branch, "snapshot-id": base.snapshotId ?? null },
    { type: "assert-current-schema-id", "current-schema-id": base.shape.schemaJson["schema-id"] },
    { type: "assert-default-spec-id", "default-spec-id": metadata["default-spec-id"] },
  ];
  if (metadata["table-uuid"] !== undefined) {
    requirements.push({ type: "assert-table-uuid", uuid: metadata["table-uuid"] });
  }
  if (updates.some(({ action }) => action === "add-schema")) {
    requirements.push({
      type: "assert-last-assigned-field-id",
      "last-assigned-field-id": metadata["last-column-id"],
    });
  }
  if (updates.some(({ action }) => action === "add-spec")) {
    requirements.push({
      type: "assert-last-assigned-partition-id",
      "last-assigned-partition-id": metadata["last-partition-id"],
    });
  }
  if (updates.some(({ action }) => action === "set-default-sort-order")) {
    requirements.push({
      type: "assert-default-sort-order-id",
      "default-sort-order-id": metadata["default-sort-order-id"],
    });
  }
  return requirements;
}
