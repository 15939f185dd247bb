import { isVarveError, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { WinningCommit, WinningCommitsOptions } from "../../format/table-format.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { IcebergState } from "../iceberg-state.js";
import { type ContentFile, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { recordedCommitIds } from "../metadata/properties.js";
import { ancestorsOf, findSnapshot, versionOf } from "../metadata/snapshots.js";
import { commitIdOf, isRewrite } from "../metadata/summary.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { onlyTargetOf } from "../read/delete-index.js";
import { IcebergFile } from "../read/iceberg-file.js";
import { diffSnapshot } from "./snapshot-diff.js";

const CONCURRENT_READS = 8;
const NO_ROWS = { blindAppend: false, added: [], touched: [], deletesByKey: false };

/**
 * First come the commits that leave this branch's rows alone: those with no snapshot, and those on
 * another branch or rolled back since. A writer may have to recognise its own among them.
 */
export async function* winningCommitsBetween(
  base: IcebergState,
  head: IcebergState,
  { idsOnly, ...options }: WinningCommitsOptions = {},
): AsyncGenerator<WinningCommit> {
  const earlierIds = recordedCommitIds(base.metadata);
  for (const id of recordedCommitIds(head.metadata)) {
    if (earlierIds.includes(id)) continue;
    yield { ...NO_ROWS, id, version: head.version, snapshotId: head.snapshotId };
  }
  const line = base.loaded && descent(base, head);
  const onLine = new Set(idsOnly ? [] : line);
  for (const snapshot of head.metadata.snapshots) {
    if (onLine.has(snapshot) || findSnapshot(base.metadata, snapshot["snapshot-id"])) continue;
    yield { ...NO_ROWS, ...identify(head, snapshot) };
  }
  if (!base.loaded) return;
  if (!line) throw untold("the table was rolled back, or its snapshots expired");
  if (idsOnly) return;
  try {
    yield* mapOrdered(line, CONCURRENT_READS, (snapshot) => describe(head, snapshot, options));
  } catch (cause) {
    if (!isVarveError(cause, "FILE_NOT_FOUND", "UNSUPPORTED_FEATURE")) throw cause;
    throw untold("their files cannot be read", cause);
  }
}

/** The snapshots after `base` up to `head`, oldest first, if `head` descends from `base`. */
function descent(base: IcebergState, head: IcebergState): Snapshot[] | undefined {
  if (head.snapshotId === base.snapshotId) return [];
  const line: Snapshot[] = [];
  for (const snapshot of ancestorsOf(head.metadata, head.snapshot)) {
    line.push(snapshot);
    if (snapshot["parent-snapshot-id"] === base.snapshotId) return line.reverse();
  }
  return undefined;
}

function identify({ metadata }: IcebergState, snapshot: Snapshot) {
  const snapshotId = snapshot["snapshot-id"];
  return { id: commitIdOf(snapshot), snapshotId, version: versionOf(metadata, snapshotId)! };
}

async function describe(
  head: IcebergState,
  snapshot: Snapshot,
  options?: RequestOptions,
): Promise<WinningCommit> {
  const { paths, deletes: reader } = head.files;
  const diff = await diffSnapshot(head, snapshot, options);
  const touched = diff.removedData.map(({ file }) => file.path);
  const targetsOf = async (file: ContentFile) =>
    onlyTargetOf(file) ?? [...(await reader.positionsIn(file)).keys()];
  const deletes = isRewrite(snapshot) ? [] : diff.addedDeletes.map(({ file }) => file);
  const byPosition = deletes.filter((file) => file.content === POSITION_DELETES);
  const targets = await Promise.all(byPosition.map(targetsOf));
  const added = isRewrite(snapshot) ? [] : diff.addedData;
  return {
    ...identify(head, snapshot),
    blindAppend: snapshot.summary?.operation === "append",
    added: added.map((entry) => new IcebergFile(entry, { paths, shape: head.shape })),
    touched: [...touched, ...targets.flat()].map((path) => paths.resolve(path)),
    deletesByKey: deletes.length > byPosition.length,
  };
}

function untold(reason: string, cause?: unknown): VarveError {
  return new VarveError("COMMIT_CONFLICT", `what other writers did cannot be told, as ${reason}`, {
    cause,
  });
}
