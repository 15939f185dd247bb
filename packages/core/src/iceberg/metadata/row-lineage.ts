/**
 * Row lineage: each row has an id, and the sequence number of the commit that last changed it.
 *
 * New rows store neither, so that a commit can be retried without writing its files again. Ids are
 * inherited instead. A snapshot takes a range from the table's `next-row-id`, and its manifest list
 * shares that out among the data manifests that have none. A manifest shares its range out among
 * its files that have none, and a row's id is its file's first id plus its position. Whatever is
 * written again keeps its ids by storing them: an entry in a new manifest, or a row in a new file.
 */
import type { Capabilities } from "../../format/table-state.js";
import { LONG } from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { DATA_MANIFEST, type ManifestFile } from "../manifests/manifest-list.js";
import type { Snapshot, TableMetadata } from "./table-metadata.js";

const ROW_ID = 2147483540;
const LAST_UPDATED_SEQUENCE_NUMBER = 2147483539;

/** The columns in which a rewritten row keeps its lineage. Readers find them by their ids. */
export function lineageFields(schema: Schema): Capabilities["rowTracking"] {
  const hidden = (id: number, name: string): Field =>
    findField(schema, name) ? hidden(id, `${name}_`) : { id, name, type: LONG, nullable: true };
  return {
    rowId: hidden(ROW_ID, "_row_id"),
    version: hidden(LAST_UPDATED_SEQUENCE_NUMBER, "_last_updated_sequence_number"),
  };
}

export function nextRowId(metadata: TableMetadata): number {
  // Some early writers left the member out, and ids must not be given twice even then.
  return (
    metadata["next-row-id"] ??
    metadata.snapshots.reduce((next, snapshot) => Math.max(next, rowIdAfter(snapshot)), 0)
  );
}

/** The first row id past those that the snapshot assigned. */
export function rowIdAfter(snapshot: Snapshot): number {
  return (snapshot["first-row-id"] ?? 0) + (snapshot["added-rows"] ?? 0);
}

/** Gives a range of row ids to each data manifest that has none. They must have their row counts. */
export function assignRowIds(metadata: TableMetadata, list: readonly ManifestFile[]) {
  const first = nextRowId(metadata);
  let next = first;
  const manifests = list.map((manifest) => {
    if (manifest.content !== DATA_MANIFEST || manifest.first_row_id != null) return manifest;
    const assigned = { ...manifest, first_row_id: next };
    next += manifest.added_rows_count! + manifest.existing_rows_count!;
    return assigned;
  });
  return { manifests, range: { "first-row-id": first, "added-rows": next - first } };
}
