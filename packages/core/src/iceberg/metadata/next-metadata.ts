import type { MetadataCommit } from "../catalog.js";
import { applyUpdates } from "./apply-updates.js";
import { numberProperty, type TableMetadata } from "./table-metadata.js";

/** Applies a commit to `base`, and adds the URL of the base's file to the metadata log. */
export function nextMetadata(
  base: TableMetadata,
  baseUrl: string,
  commit: MetadataCommit,
): TableMetadata {
  const metadata = applyUpdates(base, commit.updates, commit.timestamp);
  const previous = { "timestamp-ms": base["last-updated-ms"], "metadata-file": baseUrl };
  const kept = Math.max(1, numberProperty(metadata, "write.metadata.previous-versions-max", 100));
  return { ...metadata, "metadata-log": [...metadata["metadata-log"], previous].slice(-kept) };
}

/** Whether the table asks for its metadata files to be compressed. */
export function isGzipped({ properties }: TableMetadata): boolean {
  return properties["write.metadata.compression-codec"]?.toLowerCase() === "gzip";
}
