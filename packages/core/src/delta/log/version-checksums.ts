/**
 * Version checksum files: `N.crc` records the count and the size of the live files at version N, and
 * its protocol and metadata. Spark opens a table from one, and refuses a table that disagrees with it.
 *
 * So the totals must be exact, yet a commit must not cost more as the table grows. They are the
 * totals of the version before, plus what the commit added, minus what it removed. Where those are
 * unknown, the files are counted if that is cheap, and otherwise no checksum is written until the
 * next checkpoint.
 */
import { fromUtf8, toUtf8, type Folder, type RequestOptions } from "#storage";
import { parseExactJson, stringifyExactJson } from "../../runtime/exact-json.js";
import type { Actions, FileAction, MetadataAction, ProtocolAction } from "./actions.js";
import { corruptLog } from "./log-errors.js";
import { checksumPath } from "./log-paths.js";
import type { Replay } from "./replay.js";

/** Set to `false`, this property saves each commit one request. */
export const WRITE_CHECKSUMS = "varve.versionChecksums";

export interface Totals {
  readonly numFiles: number;
  readonly tableSizeBytes: number;
}

export interface VersionChecksum extends Totals {
  readonly txnId?: string | null;
  /** Early versions of Spark left these two out. */
  readonly metadata?: MetadataAction | null;
  readonly protocol?: ProtocolAction | null;
}

/** What one of our commits did to the totals. */
interface Step {
  readonly before: Totals | undefined;
  /** The `txnId` of the commit before. */
  readonly previousId: string | undefined;
  /** Absent if the commit's actions do not tell, because it adds live files again. */
  readonly change: Totals | undefined;
}

const totalsOf = (files: readonly FileAction[]): Totals => ({
  numFiles: files.length,
  tableSizeBytes: files.reduce((sum, { size }) => sum + size!, 0),
});

const sum = (a: Totals, b: Totals, sign = 1): Totals => ({
  numFiles: a.numFiles + sign * b.numFiles,
  tableSizeBytes: a.tableSizeBytes + sign * b.tableSizeBytes,
});

export async function countTotals(replay: Replay, options?: RequestOptions): Promise<Totals> {
  return totalsOf(await replay.files.adds(options?.signal));
}

/** @throws CORRUPT_LOG if the file is there and holds no checksum. */
export async function readChecksum(
  folder: Folder,
  version: number,
  options?: RequestOptions,
): Promise<VersionChecksum | undefined> {
  const path = checksumPath(version);
  const stored = await folder.get(path, options);
  if (!stored) return undefined;
  let cause: unknown;
  try {
    const checksum = parseExactJson(fromUtf8(stored.bytes)) as VersionChecksum;
    if ([checksum.numFiles, checksum.tableSizeBytes].every(Number.isSafeInteger)) return checksum;
  } catch (error) {
    cause = error;
  }
  throw corruptLog(path, "it holds no version checksum", cause);
}

export class ChecksumWriter {
  readonly #steps = new WeakMap<Replay, Step>();
  readonly #totals = new WeakMap<Replay, Totals>();

  constructor(private readonly folder: Folder) {}

  /** Takes note of a commit of our own. `actions` is left out if it may add live files again. */
  committed(base: Replay, after: Replay, actions: Actions | undefined): void {
    const change = actions && sum(totalsOf(actions.adds), totalsOf(actions.removes), -1);
    this.#steps.set(after, {
      before: this.#totals.get(base),
      previousId: base.applied?.id,
      change,
    });
  }

  /** Writes the checksum of a version that we committed. `mayCount` says that its files are loaded. */
  async write(
    replay: Replay,
    { mayCount, isTimed }: { mayCount: boolean; isTimed: boolean },
  ): Promise<void> {
    const step = this.#steps.get(replay);
    const totals = step && (await this.#totalsAfter(step, replay, mayCount));
    if (!totals) return;
    this.#totals.set(replay, totals);
    const checksum = {
      txnId: replay.applied?.id,
      ...totals,
      numMetadata: 1,
      numProtocol: 1,
      inCommitTimestampOpt: isTimed ? replay.inCommitTimestamp : undefined,
      metadata: replay.metadata,
      protocol: replay.protocol,
    };
    // The version is ours, so a file that is there already was left by a commit that someone deleted.
    await this.folder.put(
      checksumPath(replay.version),
      toUtf8(`${stringifyExactJson(checksum)}\n`),
      { mayBeLost: true },
    );
  }

  async #totalsAfter({ before, previousId, change }: Step, replay: Replay, mayCount: boolean) {
    if (mayCount || !change) return countTotals(replay);
    if (before) return sum(before, change);
    // With no checkpoint behind it, a replay holds all of its files in memory.
    if (replay.checkpointVersion < 0) return countTotals(replay);
    const stored = await readChecksum(this.folder, replay.version - 1).catch(() => undefined);
    const isStale = previousId !== undefined && stored?.txnId !== previousId;
    return stored && !isStale ? sum(stored, change) : undefined;
  }
}
