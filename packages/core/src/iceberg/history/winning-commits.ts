import { isVarveError, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { WinningCommit, WinningCommitsOptions } from "../../format/table-format.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { IcebergState } from "../iceberg-state.js";
import { type ContentFile, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { ancestorsOf, versionOf } from "../metadata/snapshots.js";
import { isRewrite } from "../metadata/summary.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { onlyTargetOf } from "../read/delete-index.js";
import { IcebergFile } from "../read/iceberg-file.js";
import { diffSnapshot } from "./snapshot-diff.js";

const CONCURRENT_READS = 8;

/** The snapshots that were committed to the branch after `base`, up to `head`, oldest first. */
export async function* winningCommitsBetween(
  base: IcebergState,
  head: IcebergState,
  { mayOmit, ...options }: WinningCommitsOptions = {},
): AsyncGenerator<WinningCommit> {
  if (!base.loaded) return;
  const line = await descent(base, head);
  if (!line) throw unknownWinners("the table was rolled back, or its snapshots expired");
  if (mayOmit) return;
  try {
    yield* mapOrdered(line, CONCURRENT_READS, (snapshot) => describe(head, snapshot, options));
  } catch (cause) {
    if (!isVarveError(cause, "FILE_NOT_FOUND", "UNSUPPORTED_FEATURE")) throw cause;
    throw unknownWinners("their files cannot be read", cause);
  }
}

/** The snapshots after `base` up to `head`, oldest first, if `head` descends from `base`. */
async function descent(base: IcebergState, head: IcebergState): Promise<Snapshot[] | undefined> {
  if (head.snapshotId === base.snapshotId) return [];
  const line: Snapshot[] = [];
  for (const snapshot of ancestorsOf(head.metadata, head.snapshot)) {
    line.push(snapshot);
    const parentId = await head.files.parentIdOf(snapshot).catch((cause: unknown) => {
      if (!isVarveError(cause, "FILE_NOT_FOUND")) throw cause;
      throw unknownWinners("their snapshots expired", cause);
    });
    if ((parentId ?? undefined) === base.snapshotId) return line.reverse();
  }
  return undefined;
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
    version: versionOf(head.metadata, snapshot["snapshot-id"])!,
    blindAppend: snapshot.summary?.operation === "append",
    added: added.map((entry) => new IcebergFile(entry, { paths, shape: head.shape })),
    touched: [...touched, ...targets.flat()].map((path) => paths.resolve(path)),
    deletesByKey: deletes.length > byPosition.length,
  };
}

function unknownWinners(reason: string, cause?: unknown): VarveError {
  return new VarveError(
    "COMMIT_CONFLICT",
    `what other writers changed is unknown, because ${reason}`,
    {
      cause,
    },
  );
}
