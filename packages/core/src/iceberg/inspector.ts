import type { TableInspector } from "../format/table-inspector.js";
import type { IcebergState } from "./iceberg-state.js";
import { fileKey } from "./manifests/manifest-entry.js";
import type { SnapshotArchive } from "./metadata/snapshot-archive.js";
import { versionOf } from "./metadata/snapshots.js";
import { IcebergFile } from "./read/iceberg-file.js";

export function inspectorOf(state: IcebergState, archive: SnapshotArchive): TableInspector {
  return {
    async snapshotLog(options) {
      const { metadata } = await archive.complete(state.loaded!, options);
      const snapshots = metadata.snapshots.map((snapshot) => {
        const { operation = null, ...summary } = snapshot.summary ?? {};
        return {
          snapshotId: snapshot["snapshot-id"],
          parentId: snapshot["parent-snapshot-id"],
          version: versionOf(metadata, snapshot["snapshot-id"]),
          timestamp: snapshot["timestamp-ms"],
          manifestList: snapshot["manifest-list"],
          operation,
          summary,
        };
      });
      return {
        snapshots: snapshots.sort((a, b) => a.timestamp - b.timestamp),
        madeCurrent: metadata["snapshot-log"].map((entry) => ({
          snapshotId: entry["snapshot-id"],
          timestamp: entry["timestamp-ms"],
        })),
      };
    },

    deleteFiles(files) {
      const found = new Map<string, IcebergFile>();
      for (const { deletes, entry, context } of files as readonly IcebergFile[]) {
        for (const file of deletes) {
          const key = fileKey(file);
          if (!found.has(key)) found.set(key, new IcebergFile({ ...entry, file }, context));
        }
      }
      return [...found.values()].map(({ path, format, size, rowCount, partition, entry }) => ({
        ...{ path, format, size, rowCount, partition },
        content: entry.file.content,
      }));
    },

    async manifests(options) {
      const manifests = await state.files.manifestsOf(state.snapshot, options);
      return manifests.map((manifest) => ({
        path: manifest.manifest_path,
        size: manifest.manifest_length,
        content: manifest.content,
        specId: manifest.partition_spec_id,
        addedSnapshotId: manifest.added_snapshot_id,
        addedFiles: manifest.added_files_count,
        existingFiles: manifest.existing_files_count,
        deletedFiles: manifest.deleted_files_count,
      }));
    },
  };
}
