import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { settleCommit } from "../../format/commit-outcome.js";
import { backOff } from "../../runtime/sleep.js";
import type { LoadedMetadata, MetadataChange, Requirement, TableCatalog } from "../catalog.js";
import { nextTimestamp } from "../metadata/apply-updates.js";
import { findRef, type TableMetadata } from "../metadata/table-metadata.js";

const MAX_ATTEMPTS = 200;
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
 * asked again whenever the table has moved on, and gives nothing once its change is there, whoever
 * made it. So a change that landed without our knowing is not made twice.
 */
export async function commitMetadata(
  catalog: TableCatalog,
  uuid: string | undefined,
  build: (metadata: TableMetadata) => MetadataChange | undefined,
  options?: RequestOptions,
): Promise<TableMetadata> {
  let base = await loadTable(catalog, uuid, options);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const change = build(base.metadata);
    if (!change) return base.metadata;
    const sameTable: Requirement[] =
      uuid === undefined ? [] : [{ type: "assert-table-uuid", uuid }];
    const commit = {
      requirements: [...sameTable, ...change.requirements],
      updates: change.updates,
      timestamp: nextTimestamp(base.metadata),
    };
    const sentOn = base;
    const outcome = await settleCommit(
      {
        send: () => catalog.commit(sentOn, commit),
        async findProof() {
          await backOff(attempt, BACK_OFF);
          base = await loadTable(catalog, uuid);
          return base.file === sentOn.file ? undefined : { kind: "lost" };
        },
      },
      { name: "the change to the table's metadata", advice: "The operation is safe to repeat." },
    );
    if (outcome.kind === "committed") return outcome.loaded.metadata;
    if (outcome.kind === "refused") throw outcome.error;
    if (base === sentOn) {
      await backOff(attempt, BACK_OFF, options?.signal);
      base = await loadTable(catalog, uuid, options);
    }
  }
  throw new VarveError(
    "COMMIT_CONFLICT",
    `Other writers won ${MAX_ATTEMPTS} races in a row, and nothing was changed. Try again.`,
  );
}

/** Requires that the ref is still where `metadata` has it, or is still absent. */
export function refUnmoved(metadata: TableMetadata, ref: string): Requirement {
  const id = findRef(metadata, ref)?.["snapshot-id"] ?? null;
  return { type: "assert-ref-snapshot-id", ref, "snapshot-id": id };
}
