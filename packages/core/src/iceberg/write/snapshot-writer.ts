import { randomBytes, randomUUID } from "node:crypto";
import type { RequestOptions } from "#storage";
import type { Batch } from "../../columns/column.js";
import { deleteFiles, placeOf } from "../../format/outside-files.js";
import { ParquetWriter } from "../../parquet/parquet-writer.js";
import type { WrittenParquet } from "../../parquet/written-statistics.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import type { Schema } from "../../schema/types.js";
import { countEntries, encodeManifest } from "../manifests/encode-manifest.js";
import { DATA, EXISTING, type NewEntry } from "../manifests/manifest-entry.js";
import {
  encodeManifestList,
  type ManifestFile,
  type NewManifest,
  withSequenceNumber,
} from "../manifests/manifest-list.js";
import { featuresOf } from "../metadata/format-versions.js";
import { assignRowIds } from "../metadata/row-lineage.js";
import { nextVersion } from "../metadata/snapshots.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { ORDINAL_KEY } from "../metadata/v1-versions.js";
import { CONCURRENT_REQUESTS, type TableFiles } from "../table-files.js";
import type { TableShape } from "../table-shape.js";
import { newFilePath } from "./file-folders.js";
import { compressionOf } from "./layout.js";

const MAX_MANIFEST_ENTRIES = 20_000;

export function newSnapshotId(): bigint {
  return randomBytes(8).readBigUInt64LE() >> 1n || 1n;
}

/** Writes the files of a new snapshot, and can delete them if it is never committed. */
export class SnapshotWriter {
  readonly files: TableFiles;
  /** The table's metadata and schema just before the snapshot is added. */
  readonly shape: TableShape;
  readonly snapshotId: bigint;
  readonly options: RequestOptions;
  readonly #stored: string[] = [];

  constructor(files: TableFiles, shape: TableShape, snapshotId: bigint, options?: RequestOptions) {
    this.files = files;
    this.shape = shape;
    this.snapshotId = snapshotId;
    this.options = options ?? {};
  }

  /** Where a new file of this name goes. */
  pathOf(kind: "data" | "metadata", name: string): string {
    return newFilePath(this.files.paths, this.shape.metadata, kind, name);
  }

  /** Writes a delete file. Each batch becomes a row group. */
  async writeParquet(
    path: string,
    fields: Schema,
    groups: Iterable<readonly Batch[]>,
  ): Promise<WrittenParquet> {
    this.#stored.push(path);
    const options = { ...this.options, compression: compressionOf(this.shape.metadata, true) };
    const writer = new ParquetWriter(...placeOf(this.files.paths.folder, path), fields, options);
    try {
      for (const batches of groups) await writer.write(batches);
      return await writer.close();
    } catch (error) {
      await writer.abort();
      throw error;
    }
  }

  /** Writes manifests for the entries. Each holds one partition spec, and either data or deletes. */
  writeManifests(entries: readonly NewEntry[]): Promise<NewManifest[]> {
    const groups: NewEntry[][] = [];
    const open = new Map<string, NewEntry[]>();
    for (const entry of entries) {
      const key = `${entry.file.specId} ${entry.file.content === DATA}`;
      let group = open.get(key);
      if (!group || group.length === MAX_MANIFEST_ENTRIES) {
        open.set(key, (group = []));
        groups.push(group);
      }
      group.push(entry);
    }
    return mapConcurrently(groups, CONCURRENT_REQUESTS, async (group) => {
      const path = this.pathOf("metadata", `${randomUUID()}-m0.avro`);
      const names = { path: this.files.paths.record(path), snapshotId: this.snapshotId };
      const { bytes, manifest } = await encodeManifest(this.shape, group, names);
      await this.put(path, bytes);
      return manifest;
    });
  }

  /** Stores the manifest list, newest manifest first, and gives the snapshot that names it. */
  async writeSnapshot(
    manifests: readonly NewManifest[],
    facts: { parent: Snapshot | undefined; summary: Record<string, string>; timestamp: number },
  ): Promise<Snapshot> {
    const { metadata, schemaJson } = this.shape;
    const version = nextVersion(metadata);
    const { sequenceNumbers: sequenced, rowLineage } = featuresOf(metadata);
    const counted = await mapConcurrently(manifests, CONCURRENT_REQUESTS, (manifest) =>
      this.#withCounts(withSequenceNumber(manifest, sequenced ? version : 0)),
    );
    const lineage = rowLineage ? assignRowIds(metadata, counted) : undefined;
    const list = lineage?.manifests ?? counted;
    // Some catalogs store only files that are named as other engines name them.
    const path = this.pathOf("metadata", `snap-${this.snapshotId}-1-${randomUUID()}.avro`);
    const recorded = this.files.paths.record(path);
    const snapshot: Snapshot = {
      ...(sequenced && { "sequence-number": version }),
      "snapshot-id": this.snapshotId,
      ...(facts.parent && { "parent-snapshot-id": facts.parent["snapshot-id"] }),
      "timestamp-ms": facts.timestamp,
      summary: sequenced ? facts.summary : { ...facts.summary, [ORDINAL_KEY]: String(version) },
      "manifest-list": recorded,
      "schema-id": schemaJson["schema-id"],
      ...lineage?.range,
    };
    await this.put(path, await encodeManifestList(metadata["format-version"], snapshot, list));
    this.files.rememberList(recorded, list);
    return snapshot;
  }

  async discard(): Promise<void> {
    await deleteFiles(this.files.paths.folder, this.#stored.splice(0));
  }

  /** Fills in the counts that early V1 writers left out, because V2 requires them. */
  async #withCounts(manifest: ManifestFile): Promise<ManifestFile> {
    const {
      added_snapshot_id: id,
      added_rows_count: added,
      existing_rows_count: existing,
    } = manifest;
    if (id != null && added != null && existing != null) return manifest;
    const entries = await this.files.entriesOf(manifest, this.shape, this.options);
    const writer = entries.find((entry) => entry.status !== EXISTING) ?? entries.at(0);
    return {
      ...manifest,
      ...countEntries(entries),
      added_snapshot_id: manifest.added_snapshot_id ?? writer?.snapshotId ?? this.snapshotId,
    };
  }

  put(path: string, bytes: Uint8Array): Promise<void> {
    this.#stored.push(path);
    const [folder, name] = placeOf(this.files.paths.folder, path);
    return folder.put(name, bytes, this.options);
  }
}
