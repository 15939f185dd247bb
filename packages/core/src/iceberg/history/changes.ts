import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { requireFileFormat } from "../../format/file-formats.js";
import type { ChangeSource } from "../../format/table-format.js";
import type { IcebergState } from "../iceberg-state.js";
import type { ManifestEntry } from "../manifests/manifest-entry.js";
import { DATA_MANIFEST, DELETE_MANIFEST } from "../manifests/manifest-list.js";
import { ancestorsOf, versionOf } from "../metadata/snapshots.js";
import { isRewrite } from "../metadata/summary.js";
import type { Snapshot, TableMetadata } from "../metadata/table-metadata.js";
import { DeleteIndex } from "../read/delete-index.js";
import { IcebergFile } from "../read/iceberg-file.js";
import { diffSnapshot, entryKey, subtract } from "./snapshot-diff.js";

/** `head` and its ancestors from `fromVersion` on, oldest first. Other branches leave gaps. */
export function snapshotsSince(
  metadata: TableMetadata,
  head: Snapshot | undefined,
  fromVersion: number,
): Snapshot[] {
  const version = (snapshot: Snapshot) => versionOf(metadata, snapshot["snapshot-id"])!;
  const line: Snapshot[] = [];
  for (const snapshot of ancestorsOf(metadata, head)) {
    if (version(snapshot) < fromVersion) return line.reverse();
    line.push(snapshot);
  }
  const oldest = line.at(-1);
  if (!oldest || version(oldest) === fromVersion) return line.reverse();
  // Some engines clear the parent's id when it expires, but the version still shows it.
  const resumeFrom = version(oldest);
  const startsLate =
    resumeFrom > 1 && metadata.snapshots.every((each) => version(each) >= resumeFrom);
  if (oldest["parent-snapshot-id"] === undefined && !startsLate) return line.reverse();
  throw new VarveError(
    "CHANGES_EXPIRED",
    `The snapshots before version ${resumeFrom} have expired. Resume from version ${resumeFrom}, or start again from a full scan.`,
    { details: { resumeFrom } },
  );
}

/** What the state's own snapshot changed, deletes first. */
export async function changeSources(
  state: IcebergState,
  options?: RequestOptions,
): Promise<ChangeSource[]> {
  const { files, shape } = state;
  const snapshot = state.snapshot!;
  if (isRewrite(snapshot)) return [];
  const diff = await diffSnapshot(state, snapshot, options);
  const { addedData, removedData, addedDeletes, removedDeletes } = diff;
  const manifests = await files.manifestsOf(snapshot, options);
  const live = (content: number) => files.allLiveEntries(manifests, content, shape, options);

  // An append needs no delete file: none that came before it reaches its rows.
  const deletes = removedData.length + addedDeletes.length > 0 ? await live(DELETE_MANIFEST) : [];
  const [before, after] = [
    [...subtract(deletes, addedDeletes, entryKey), ...removedDeletes],
    deletes,
  ].map((entries) => {
    const context = { paths: files.paths, shape, deletes: new DeleteIndex(shape, entries) };
    return (entry: ManifestEntry) => {
      requireFileFormat(entry.file);
      return new IcebergFile(entry, context);
    };
  });
  const newDeletes = new DeleteIndex(shape, addedDeletes);
  const kept =
    addedDeletes.length > 0 ? subtract(await live(DATA_MANIFEST), addedData, entryKey) : [];
  return [
    ...removedData.map((entry) => ({ kind: "delete" as const, file: before(entry) })),
    ...kept
      .filter((entry) => newDeletes.deletesFor(entry).length > 0)
      .map((entry) => ({
        kind: "difference" as const,
        before: before(entry),
        after: after(entry),
      })),
    ...addedData.map((entry) => ({ kind: "insert" as const, file: after(entry) })),
  ];
}
