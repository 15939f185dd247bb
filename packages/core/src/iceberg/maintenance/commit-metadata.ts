import { messageOf, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { backOff } from "../../runtime/sleep.js";
import type { LoadedMetadata, MetadataChange, Requirement, TableCatalog } from "../catalog.js";
import { nextTimestamp } from "../metadata/apply-updates.js";
import { findRef, type TableMetadata } from "../metadata/table-metadata.js";

const MAX_ATTEMPTS = 200;
const MAX_UNKNOWN_OUTCOMES = 6;
const BACK_OFF = { firstMs: 4, maxMs: 400 };

/** Throws unless the catalog still holds the table `uuid`. */
export async function loadTable(
  catalog: TableCatalog,
  uuid: string | undefined,
  options?: RequestOptions,
): Promise<LoadedMetadata> {
  const loaded = await catalog.load(options);
  if (loaded && (uuid === undefined || loaded.metadata["table-uuid"] === uuid)) return loaded;
  throw new VarveError(
    loaded ? "TABLE_REPLACED" : "TABLE_NOT_FOUND",
    `The table was ${loaded ? "dropped and created again" : "dropped"} during the operation.`,
  );
}

/**
 * Commits a change that makes no snapshot, and resolves to the metadata that holds it. `build` is
 * asked again after each failed try, and gives nothing once its change is there, whoever made it.
 */
export async function commitMetadata(
  catalog: TableCatalog,
  uuid: string | undefined,
  build: (metadata: TableMetadata) => MetadataChange | undefined,
  options?: RequestOptions,
): Promise<TableMetadata> {
  let unknownOutcomes = 0;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const base = await loadTable(catalog, uuid, options);
    const change = build(base.metadata);
    if (!change) return base.metadata;
    const sameTable: Requirement[] =
      uuid === undefined ? [] : [{ type: "assert-table-uuid", uuid }];
    const outcome = await catalog.commit(base, {
      requirements: [...sameTable, ...change.requirements],
      updates: change.updates,
      timestamp: nextTimestamp(base.metadata),
    });
    if (outcome.kind === "committed") return outcome.loaded.metadata;
    if (outcome.kind === "unknown" && ++unknownOutcomes === MAX_UNKNOWN_OUTCOMES) {
      throw new VarveError(
        "COMMIT_OUTCOME_UNKNOWN",
        `Whether the table's metadata was changed is unknown: ${messageOf(outcome.cause)} No file was deleted, and the operation is safe to repeat.`,
        { cause: outcome.cause },
      );
    }
    await backOff(attempt, BACK_OFF, options?.signal);
  }
  throw new VarveError(
    "COMMIT_CONFLICT",
    `Other writers won ${MAX_ATTEMPTS} races in a row, and nothing was changed. Try again.`,
  );
}

/** That the ref is still where `metadata` has it, or still absent. */
export function refUnmoved(metadata: TableMetadata, ref: string): Requirement {
  const id = findRef(metadata, ref)?.["snapshot-id"] ?? null;
  return { type: "assert-ref-snapshot-id", ref, "snapshot-id": id };
}
