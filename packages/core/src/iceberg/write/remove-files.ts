/** Takes files out of a snapshot, by rewriting the manifests that list them. */
import { VarveError } from "#errors";
import { mapConcurrently } from "../../runtime/concurrency.js";
import {
  type ContentFile,
  DELETED,
  EQUALITY_DELETES,
  EXISTING,
  fileKey,
  type ManifestEntry,
  type NewEntry,
  POSITION_DELETES,
} from "../manifests/manifest-entry.js";
import {
  DATA_MANIFEST,
  DELETE_MANIFEST,
  liveFileCount,
  type ManifestFile,
  type NewManifest,
} from "../manifests/manifest-list.js";
import { DeleteIndex, onlyTargetOf } from "../read/delete-index.js";
import { CONCURRENT_REQUESTS } from "../table-files.js";
import { rewrittenTogether } from "./merge-manifests.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

export interface Removal {
  /** The data files to remove. If one is already gone, the commit conflicts. */
  readonly data: readonly ManifestEntry[];
  /** The `fileKey` of each delete file to remove. They may be gone already. */
  readonly deletes: ReadonlySet<string>;
  /** A compaction's new files. Equality deletes that apply to them must be kept. */
  readonly rewrittenTo?: readonly NewEntry[];
  /** Leaves no entry for a removed file, neither of this commit nor of an earlier one. */
  readonly forgets?: boolean;
}

/** Also removes the delete files that apply to none of the remaining data files. */
export async function removeFiles(
  writer: SnapshotWriter,
  manifests: readonly ManifestFile[],
  removal: Removal,
): Promise<{ manifests: NewManifest[]; removed: ContentFile[] }> {
  if (
    removal.data.length + removal.deletes.size === 0 &&
    !removal.rewrittenTo &&
    !removal.forgets
  ) {
    return { manifests: [...manifests], removed: [] };
  }
  const { files, shape, options, snapshotId } = writer;
  const data = await findAgain(writer, manifests, removal.data);
  const gone = [...data, ...(await obsoleteDeletes(writer, manifests, removal))];
  const goneKeys = new Set(gone.map(({ file }) => fileKey(file)));
  const losses = new Map<string | undefined, number>();
  for (const { manifestPath: path } of gone) losses.set(path, (losses.get(path) ?? 0) + 1);
  const changed = manifests.filter(
    ({ manifest_path: path, deleted_files_count: deleted }) =>
      losses.has(path) || (removal.forgets && deleted !== 0),
  );
  // The next commit drops a manifest that has no live file, so those are joined apart.
  const isEmptied = (each: ManifestFile) =>
    (losses.get(each.manifest_path) ?? 0) === liveFileCount(each);
  const bins = [changed.filter(isEmptied), changed.filter((each) => !isEmptied(each))].flatMap(
    (alike) => rewrittenTogether(shape, alike),
  );
  const rewritten = new Map<ManifestFile, NewManifest[]>();
  await mapConcurrently(bins, CONCURRENT_REQUESTS, async (bin) => {
    const live = await files.allLiveEntries(bin.toReversed(), bin[0].content, shape, options);
    const written = await writer.writeManifests(
      live.flatMap((entry): NewEntry[] => {
        if (!goneKeys.has(fileKey(entry.file))) return [{ ...entry, status: EXISTING }];
        const file = withoutValues(entry.file);
        return removal.forgets ? [] : [{ ...entry, status: DELETED, snapshotId, file }];
      }),
    );
    for (const member of bin) rewritten.set(member, member === bin[0] ? written : []);
  });
  return {
    manifests: manifests.flatMap((manifest) => rewritten.get(manifest) ?? manifest),
    removed: gone.map(({ file }) => file),
  };
}

/** Finds the entries in the current manifests. A concurrent commit may have merged them elsewhere. */
async function findAgain(
  { files, shape, options }: SnapshotWriter,
  manifests: readonly ManifestFile[],
  wanted: readonly ManifestEntry[],
): Promise<ManifestEntry[]> {
  const paths = new Set(wanted.map(({ file }) => file.path));
  const sources = new Set(wanted.map((entry) => entry.manifestPath));
  const likely = manifests.filter((manifest) => sources.has(manifest.manifest_path));
  const searched = likely.length === sources.size ? likely : manifests;
  const found = (await files.allLiveEntries(searched, DATA_MANIFEST, shape, options)).filter(
    ({ file }) => paths.has(file.path),
  );
  for (const { file } of found) paths.delete(file.path);
  if (paths.size === 0) return found;
  throw new VarveError(
    "COMMIT_CONFLICT",
    `Another writer removed ${[...paths][0]}. Nothing was committed. Try again on the latest version.`,
  );
}

async function obsoleteDeletes(
  { files, shape, options }: SnapshotWriter,
  manifests: readonly ManifestFile[],
  { data, deletes: replaced, rewrittenTo }: Removal,
): Promise<ManifestEntry[]> {
  const live = (content: number) => files.allLiveEntries(manifests, content, shape, options);
  const deletes = await live(DELETE_MANIFEST);
  if (deletes.length === 0) return [];
  const removed = new Set<string | undefined>(data.map(({ file }) => file.path));
  const dataFileCount = manifests
    .filter((manifest) => manifest.content === DATA_MANIFEST)
    .reduce((sum, manifest) => sum + (liveFileCount(manifest) ?? Infinity), 0);
  if (!rewrittenTo && dataFileCount > data.length) {
    return deletes.filter(
      ({ file }) => replaced.has(fileKey(file)) || removed.has(onlyTargetOf(file)),
    );
  }
  // Only compaction and a full overwrite pay for matching every delete file with every data file.
  const index = new DeleteIndex(shape, deletes);
  const needed = new Set<ContentFile>();
  for (const entry of await live(DATA_MANIFEST)) {
    if (removed.has(entry.file.path)) continue;
    for (const file of index.deletesFor(entry)) needed.add(file);
  }
  for (const entry of rewrittenTo ?? []) {
    for (const file of index.deletesFor(entry as ManifestEntry)) {
      if (file.content === EQUALITY_DELETES) needed.add(file);
    }
  }
  return deletes.filter(({ file }) => replaced.has(fileKey(file)) || !needed.has(file));
}

/** Drops a removed file's bounds, as they hold row values. Those of position deletes hold only paths. */
function withoutValues(file: ContentFile): ContentFile {
  return file.content === POSITION_DELETES ? file : { ...file, metrics: () => ({}) };
}
