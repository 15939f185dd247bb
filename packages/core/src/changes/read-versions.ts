/** Reads a run of commits in order. Small ones are read ahead, whole, while earlier ones are used. */
import type { CommitChanges } from "../format/table-format.js";
import { collect, mapOrdered, type AnyIterable } from "../runtime/concurrency.js";
import { admit, explainFailure, withCheckedExpiry, type CommitRange } from "./refusals.js";
import type { Selection, SelectionOptions } from "./selection.js";
import { VersionReader, type ChangeChunk } from "./version-reader.js";

const COMMITS_AHEAD = 8;
const SMALL_COMMIT = { bytes: 256 * 1024, rows: 100_000 };

export interface VersionChanges {
  readonly reader: VersionReader;
  readonly chunks: AnyIterable<ChangeChunk>;
}

export interface VersionsRequest {
  readonly options: SelectionOptions;
  /** May be called for the commits in any order, and may throw to refuse one. */
  selectionFor(commit: CommitChanges): Promise<Selection>;
  /**
   * The offset at which to start in the first commit. If it is given, chunks carry their row
   * positions.
   */
  readonly offset?: number;
}

/**
 * Yields each commit's changes. If a commit is refused, the error comes after all earlier commits.
 */
export function readVersions(
  range: CommitRange,
  commits: AsyncIterable<CommitChanges>,
  request: VersionsRequest,
): AsyncGenerator<VersionChanges> {
  let nextOffset = request.offset;
  return mapOrdered(withCheckedExpiry(range, commits), COMMITS_AHEAD, async (found) => {
    const offset = nextOffset;
    nextOffset &&= 0;
    const commit = await admit(range, found, request.options);
    const view = { folder: range.format.folder, state: commit.state };
    const reader = new VersionReader(view, commit, await request.selectionFor(commit));
    async function* read() {
      try {
        yield* reader.read({ offset, signal: range.signal });
      } catch (error) {
        throw await explainFailure(range, commit, error);
      }
    }
    return { reader, chunks: isSmall(reader) ? await collect(read()) : read() };
  });
}

function isSmall({ files }: VersionReader): boolean {
  return (
    files.reduce((sum, { size }) => sum + size, 0) <= SMALL_COMMIT.bytes &&
    files.reduce((sum, { rowCount = 0 }) => sum + rowCount, 0) <= SMALL_COMMIT.rows
  );
}
