import type { ChangeSet } from "../../format/change-set.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import type { IcebergState } from "../iceberg-state.js";
import { ADDED, type ContentFile, type NewEntry } from "../manifests/manifest-entry.js";
import type { NewManifest } from "../manifests/manifest-list.js";
import { sequenceNumberOf } from "../metadata/snapshots.js";
import { writeEqualityDeletes } from "./equality-deletes.js";
import { toContentFile } from "./layout.js";
import { type MergedDelete, writeMergedDeletes } from "./position-deletes.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

/** The files that a commit adds. They inherit their sequence number, so a retry can reuse them. */
export interface NewFiles {
  readonly data: readonly NewEntry[];
  readonly deletes: readonly ContentFile[];
  readonly manifests: readonly NewManifest[];
}

export async function writeNewFiles(
  writer: SnapshotWriter,
  changes: ChangeSet,
  merged: readonly MergedDelete[],
  keySpecId: number | undefined,
): Promise<NewFiles> {
  const { files, shape, snapshot } = changes.writtenFor as IcebergState;
  const toEntry = (file: ContentFile, sequenceNumber?: number): NewEntry => ({
    status: ADDED,
    snapshotId: writer.snapshotId,
    sequenceNumber,
    file,
  });
  // Compacted files keep the sequence number that was read, so later equality deletes apply to them.
  const sequenceNumber = changes.dataChange ? undefined : sequenceNumberOf(snapshot);
  const data = changes.added.map((file) =>
    toEntry(toContentFile(file, files.paths, shape), sequenceNumber),
  );
  const byPosition = await writeMergedDeletes(writer, merged);
  const byKey = await mapConcurrently(changes.keyDeletes, 1, (keys) =>
    writeEqualityDeletes(writer, keySpecId!, keys),
  );
  const deletes = [...byPosition, ...byKey.flat()];
  const manifests = await writer.writeManifests([...data, ...deletes.map((file) => toEntry(file))]);
  return { data, deletes, manifests };
}
