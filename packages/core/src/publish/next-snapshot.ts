import type { Folder } from "#storage";
import { ERASURE_APP } from "../format/change-set.js";
import type { DataFile } from "../format/data-file.js";
import { openDataFile } from "../format/file-formats.js";
import type { TableState } from "../format/table-state.js";
import type { MetadataCommit, Update } from "../iceberg/catalog.js";
import { ADDED, DATA, type ContentFile } from "../iceberg/manifests/manifest-entry.js";
import { applyUpdates, nextTimestamp, NO_METADATA } from "../iceberg/metadata/apply-updates.js";
import { NAME_MAPPING_PROPERTY } from "../iceberg/metadata/name-mapping.js";
import { PUBLISHED_VERSION } from "../iceberg/metadata/properties.js";
import { countSummary } from "../iceberg/metadata/summary.js";
import { MAIN_BRANCH, type Snapshot } from "../iceberg/metadata/table-metadata.js";
import { CONCURRENT_REQUESTS } from "../iceberg/table-files.js";
import { TableShape } from "../iceberg/table-shape.js";
import { mergeManifests } from "../iceberg/write/merge-manifests.js";
import { writePositionDeletes } from "../iceberg/write/position-deletes.js";
import { removeFiles } from "../iceberg/write/remove-files.js";
import { newSnapshotId, SnapshotWriter } from "../iceberg/write/snapshot-writer.js";
import { mapConcurrently, mapOrdered } from "../runtime/concurrency.js";
import { withProgress, type LongCallOptions } from "../runtime/progress.js";
import { checkFile } from "./check-file.js";
import { fileDifference, vectorLabel } from "./file-difference.js";
import { publicationProperties, type PublishedTable, type Publication } from "./published-table.js";
import { NameMapping } from "./name-mapping.js";
import { publishedDefinition } from "./published-definition.js";
import { publishedMetrics } from "./published-metrics.js";

/** Every metadata file lists all snapshots, and a table can be published thousands of times a day. */
const KEPT_SNAPSHOTS = 100;
const CONCURRENT_VECTORS = 4;
/** The last erasure of the Delta table that the published manifests have followed. */
const PUBLISHED_ERASURE = "varve.published.erasure";

export interface PublishMetrics {
  filesAdded: number;
  filesRemoved: number;
  /** Position delete files, one for each new or changed deletion vector. */
  deleteFilesAdded: number;
}

/** A snapshot that has been worked out and checked, and of which nothing is stored yet. */
export interface NextSnapshot {
  readonly metrics: PublishMetrics;
  /** Stores its files, and gives the commit that publishes it. */
  write(): Promise<{ commit: MetadataCommit; snapshot: Snapshot }>;
  discard(): Promise<void>;
}

export async function nextSnapshot(
  { folder, iceberg }: { folder: Folder; iceberg: PublishedTable },
  state: TableState,
  current: Publication | undefined,
  { signal, onProgress }: LongCallOptions,
): Promise<NextSnapshot> {
  const before = current?.loaded.metadata;
  const { schema, updates, base } = publishedDefinition(state, current, iceberg.folder.url);
  const shape = new TableShape(applyUpdates(before ?? NO_METADATA, updates, 0));
  const { location, "default-spec-id": specId } = shape.metadata;
  const record = (path: string) => iceberg.record(location, path);
  const placeOf = (file: DataFile) => ({
    path: record(file.path),
    specId,
    partition: file.constants.map(({ value }) => value),
  });
  const { files: live } = await state.planFiles(undefined, { signal });
  const difference = await fileDifference(live, base, record, { signal });

  const mapping = new NameMapping(schema, base?.loaded.metadata.properties[NAME_MAPPING_PROPERTY]);
  const stored = schema.filter(({ name }) => !state.definition.partitionBy.includes(name));
  async function describe(file: DataFile): Promise<ContentFile> {
    const { fields, rowCount, size } = await openDataFile(folder, file, { signal });
    checkFile(file.path, fields, stored, state.matchColumnsBy);
    mapping.addFile(fields);
    const metrics = () => publishedMetrics(file, rowCount, schema);
    const format = file.format.toUpperCase();
    return { ...placeOf(file), content: DATA, format, rowCount, size, metrics };
  }
  const data: ContentFile[] = [];
  const newFiles = withProgress(difference.added, "publishing", onProgress);
  for await (const file of mapOrdered(newFiles, CONCURRENT_REQUESTS, describe)) data.push(file);

  const writer = new SnapshotWriter(iceberg.filesAt(location), shape, newSnapshotId(), { signal });
  async function writeDeletes(file: DataFile): Promise<ContentFile> {
    const { positions } = await state.readDeletes(file, { signal });
    return writePositionDeletes(writer, placeOf(file), positions!, vectorLabel(file));
  }

  async function write() {
    const deletes = await mapConcurrently(difference.masked, CONCURRENT_VECTORS, writeDeletes);
    const added = [...data, ...deletes];
    const { snapshotId } = writer;
    const own = await writer.writeManifests(
      added.map((file) => ({ status: ADDED, snapshotId, file })),
    );
    const erasure = state.txnVersions.get(ERASURE_APP);
    const kept = await removeFiles(writer, difference.manifests, {
      data: difference.removed,
      deletes: new Set(difference.replaced.map(({ path }) => path)),
      forgets: erasure !== before?.properties[PUBLISHED_ERASURE],
    });
    const parent = base?.snapshot;
    const timestamp = nextTimestamp(before);
    const summary = {
      ...countSummary({ added, removed: kept.removed, dataChange: true }, parent),
      [PUBLISHED_VERSION]: String(state.version),
    };
    const manifests = [...own.toReversed(), ...(await mergeManifests(writer, kept.manifests))];
    const snapshot = await writer.writeSnapshot(manifests, { parent, summary, timestamp });
    const properties = {
      ...publicationProperties(state.tableId, state.version),
      ...(erasure !== undefined && { [PUBLISHED_ERASURE]: erasure }),
      [NAME_MAPPING_PROPERTY]: mapping.toString(),
    };
    const all = [...updates, ...snapshotUpdates(shape.metadata.snapshots, snapshot, properties)];
    return { snapshot, commit: { requirements: [], updates: all, timestamp } };
  }

  const metrics = {
    filesAdded: data.length,
    filesRemoved: difference.removed.length,
    deleteFilesAdded: difference.masked.length,
  };
  return { metrics, write, discard: () => writer.discard().catch(() => undefined) };
}

function snapshotUpdates(
  earlier: readonly Snapshot[],
  snapshot: Snapshot,
  properties: Record<string, string>,
): Update[] {
  const surplus = earlier.slice(0, 1 - KEPT_SNAPSHOTS).map((each) => each["snapshot-id"]);
  const { "snapshot-id": id } = snapshot;
  return [
    { action: "add-snapshot", snapshot },
    { action: "set-snapshot-ref", "ref-name": MAIN_BRANCH, type: "branch", "snapshot-id": id },
    { action: "remove-snapshots", "snapshot-ids": surplus },
    { action: "set-properties", updates: properties },
  ];
}
