/**
 * Keeps a snapshot's manifests few. Once a spec has enough small ones, the newest are merged. An
 * older one joins them only if it is no larger than they are together, so that an entry is
 * rewritten a logarithmic number of times.
 *
 * Merged manifests are also kept small. Every commit writes a row for each manifest, and removing
 * one file, as most upserts do, rewrites all of its manifest. The sum of the two is least when a
 * manifest holds about the square root of the table's files.
 */
import { mapConcurrently } from "../../runtime/concurrency.js";
import { EXISTING } from "../manifests/manifest-entry.js";
import { liveFileCount, type ManifestFile, type NewManifest } from "../manifests/manifest-list.js";
import { booleanProperty, numberProperty } from "../metadata/table-metadata.js";
import type { TableShape } from "../table-shape.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

const MIN_COUNT = 100;
const TARGET_SIZE = 8 * 1024 * 1024;
/** The entries that a merged manifest may hold, for each unit of that square root, and at least. */
const ENTRIES_PER_ROOT = 4;
const MIN_MAX_ENTRIES = 128;
const CONCURRENT_MERGES = 2;
const FEW = 2;

/**
 * `manifests` is newest first. Those that the writer's own snapshot made are left alone. With `all`,
 * every small manifest is merged, however few there are.
 */
export async function mergeManifests(
  writer: SnapshotWriter,
  manifests: readonly NewManifest[],
  all = false,
): Promise<NewManifest[]> {
  const { files, shape, options } = writer;
  const merged = new Map<NewManifest, NewManifest[]>();
  await mapConcurrently(binsOf(writer, manifests, all), CONCURRENT_MERGES, async (bin) => {
    const entries = await files.allLiveEntries(bin.toReversed(), bin[0].content, shape, options);
    const written = await writer.writeManifests(
      entries.map((entry) => ({ ...entry, status: EXISTING })),
    );
    for (const member of bin) merged.set(member, member === bin[0] ? written.reverse() : []);
  });
  return manifests.flatMap((manifest) => merged.get(manifest) ?? manifest);
}

/** How many fewer manifests there would be after merging all the small ones. */
export function manifestsSaved(shape: TableShape, manifests: readonly ManifestFile[]): number {
  const live = manifests.filter((manifest) => liveFileCount(manifest) !== 0);
  return binsOf({ shape }, live, true).reduce((sum, bin) => sum + bin.length - 1, 0);
}

/**
 * Groups the manifests that a commit must write again. A compaction changes many small ones, and
 * writing one for each would take so long that a steady writer would win every race.
 */
export function rewrittenTogether(
  shape: TableShape,
  manifests: readonly ManifestFile[],
): ManifestFile[][] {
  const joins = manifests.length > FEW && mayMerge(shape);
  const bins = joins ? binsOf({ shape }, manifests, true) : [];
  const joined = new Set(bins.flat());
  return [...bins, ...manifests.filter((each) => !joined.has(each)).map((each) => [each])];
}

function mayMerge({ metadata }: TableShape): boolean {
  return booleanProperty(metadata, "commit.manifest-merge.enabled", true);
}

function binsOf(
  { shape, snapshotId }: { shape: TableShape; snapshotId?: bigint },
  manifests: readonly NewManifest[],
  all: boolean,
) {
  const { metadata } = shape;
  const minCount = numberProperty(metadata, "commit.manifest.min-count-to-merge", MIN_COUNT);
  const targetSize = numberProperty(metadata, "commit.manifest.target-size-bytes", TARGET_SIZE);
  if (!all && !mayMerge(shape)) return [];

  const fileCount = manifests.reduce((sum, manifest) => sum + entryCount(manifest), 0);
  const maxEntries = Math.max(MIN_MAX_ENTRIES, ENTRIES_PER_ROOT * Math.sqrt(fileCount));
  // The share of a merged manifest that one manifest would fill, by bytes or by entries.
  const shareOf = (manifest: ManifestFile) =>
    Math.max(manifest.manifest_length / targetSize, entryCount(manifest) / maxEntries);

  const groups = new Map<string, ManifestFile[]>();
  for (const manifest of manifests as readonly ManifestFile[]) {
    const { partition_spec_id: specId, content } = manifest;
    const isOwn = snapshotId !== undefined && manifest.added_snapshot_id === snapshotId;
    if (isOwn || shareOf(manifest) > 1 / 2) continue;
    if (shape.spec(specId).fields.some(({ transform }) => transform.kind === "unknown")) continue;
    const key = `${specId} ${content}`;
    if (!groups.get(key)?.push(manifest)) groups.set(key, [manifest]);
  }
  if (all) return [...groups.values()].flatMap((group) => pack(group, shareOf));
  return [...groups.values()]
    .filter((group) => group.length >= minCount)
    .flatMap((group) => pack(newest(group, minCount / 2), shareOf));
}

function entryCount(manifest: NewManifest): number {
  return liveFileCount(manifest) ?? 1;
}

/** At least `atLeast` of the newest, and then each older one that is no larger than those before it. */
function newest(group: readonly ManifestFile[], atLeast: number): ManifestFile[] {
  let entries = 0;
  const end = group.findIndex((manifest, index) => {
    const count = entryCount(manifest);
    const outweighs = index >= Math.max(2, atLeast) && count > entries;
    entries += count;
    return outweighs;
  });
  return group.slice(0, end < 0 ? undefined : end);
}

function pack(
  manifests: readonly ManifestFile[],
  shareOf: (manifest: ManifestFile) => number,
): ManifestFile[][] {
  const bins: ManifestFile[][] = [];
  let room = 0;
  for (const manifest of manifests) {
    if (shareOf(manifest) > room) {
      bins.push([]);
      room = 1;
    }
    bins.at(-1)!.push(manifest);
    room -= shareOf(manifest);
  }
  return bins.filter((bin) => bin.length > 1);
}
