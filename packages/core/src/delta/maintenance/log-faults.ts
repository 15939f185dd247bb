/** Replays the whole log, and compares checkpoints and version checksums with the commits that led to it. */
import { isDeepStrictEqual } from "node:util";
import type { Folder, RequestOptions } from "#storage";
import { faultOf, type Fault } from "../../format/fault.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import { readCheckpoint } from "../checkpoint/read-checkpoint.js";
import { resolveLogPath } from "../files/file-paths.js";
import { vectorId } from "../log/actions.js";
import {
  missingCommit,
  READ_CONCURRENCY,
  readCommit,
  versionsBetween,
} from "../log/commit-file.js";
import { listLog, type ListedCheckpoint } from "../log/listing.js";
import { checksumPath, commitPath } from "../log/log-paths.js";
import { advance, ReplayBuilder, type Replay } from "../log/replay.js";
import {
  countTotals,
  readChecksum,
  type Totals,
  type VersionChecksum,
} from "../log/version-checksums.js";
import { schemaFromJson } from "../metadata/schema-json.js";

/** Each checkpoint costs a read of all the table's file actions, so only a deep check takes more. */
const NEWEST_CHECKPOINTS = 10;
/** So does each checksum. A lost file action also shows in every later one. */
const NEWEST_CHECKSUMS = { plain: 10, deep: 200 };

export async function* logFaults(
  folder: Folder,
  head: Replay,
  { deep, signal }: RequestOptions & { deep?: boolean },
): AsyncGenerator<Fault> {
  const listing = await listLog(folder, 0, { signal });
  const all = listing.checkpoints.filter(({ version }) => version <= head.version);
  const chosen = deep
    ? all
    : all.filter((_, at) => at === 0 || at >= all.length - NEWEST_CHECKPOINTS);
  const first = Math.min(listing.commits[0]?.version ?? Infinity, all[0]?.version ?? Infinity);
  const isCleanedUp = async (version: number) =>
    ((await listLog(folder, 0, { signal })).commits[0]?.version ?? Infinity) > version;

  const commits = mapOrdered(
    versionsBetween(first, head.version),
    READ_CONCURRENCY,
    async (version) => {
      try {
        const commit = await readCommit(folder, version, { signal });
        if (commit || (await isCleanedUp(version))) return { version, commit };
        throw missingCommit(version);
      } catch (error) {
        return { version, fault: faultOf("log", error) };
      }
    },
  );

  let replay: Replay | undefined;
  for await (const { version, commit, fault } of commits) {
    if (fault) yield fault;
    try {
      replay = commit && (replay || version === 0) ? advance(folder, replay, commit) : undefined;
    } catch (error) {
      yield faultOf("log", error, commitPath(version));
    }
    for (const listed of chosen.filter((checkpoint) => checkpoint.version === version)) {
      try {
        const stored = await loadCheckpoint(folder, listed, { signal });
        const difference = replay && (await firstDifference(folder, replay, stored, { signal }));
        const { path } = listed.files[0];
        if (difference === undefined) replay = stored;
        else
          yield {
            kind: "checkpoint",
            path,
            message: `${path} disagrees with the commits before it: ${difference}.`,
          };
      } catch (error) {
        const found = faultOf("checkpoint", error, listed.files[0].path);
        if (await folder.head(listed.files[0].path, { signal })) yield found;
      }
    }
    if (replay && version > head.version - NEWEST_CHECKSUMS[deep ? "deep" : "plain"]) {
      yield* checksumFaults(folder, replay, { signal });
    }
  }
  yield* repeatedFiles(folder, head, { signal });
}

async function* checksumFaults(
  folder: Folder,
  replay: Replay,
  options: RequestOptions,
): AsyncGenerator<Fault> {
  const path = checksumPath(replay.version);
  try {
    const stored = await readChecksum(folder, replay.version, options);
    const difference =
      stored && checksumDifference(stored, replay, await countTotals(replay, options));
    if (difference)
      yield {
        kind: "log",
        path,
        message: `${path} disagrees with the log: ${difference}. A commit or the checksum was changed after it was written.`,
      };
  } catch (error) {
    yield faultOf("log", error, path);
  }
}

function checksumDifference(
  stored: VersionChecksum,
  replay: Replay,
  counted: Totals,
): string | undefined {
  const [recorded, found] = [stored, counted].map(
    ({ numFiles, tableSizeBytes }) => `${numFiles} files of ${tableSizeBytes} bytes`,
  );
  if (recorded !== found) return `it records ${recorded}, and the log gives ${found}`;
  const own = {
    protocol: stored.protocol ?? replay.protocol,
    metadata: stored.metadata ?? replay.metadata,
  };
  return isDeepStrictEqual(essentials(own), essentials(replay))
    ? undefined
    : "it has another protocol, schema or partitioning";
}

async function loadCheckpoint(folder: Folder, listed: ListedCheckpoint, options: RequestOptions) {
  const checkpoint = await readCheckpoint(folder, listed, options);
  await checkpoint.contents.adds(options.signal);
  await checkpoint.contents.removes(options.signal);
  return new ReplayBuilder(folder).startAt(checkpoint).finish();
}

async function firstDifference(
  folder: Folder,
  replayed: Replay,
  stored: Replay,
  { signal }: RequestOptions,
): Promise<string | undefined> {
  if (!isDeepStrictEqual(essentials(replayed), essentials(stored))) {
    return "it has another protocol, schema or partitioning";
  }
  for (const [appId, { version }] of stored.txns) {
    const committed = replayed.txns.get(appId)?.version;
    if (committed !== undefined && BigInt(committed) !== BigInt(version)) {
      return `it has another txn version for "${appId}"`;
    }
  }
  const liveFiles = async ({ files }: Replay) =>
    new Map(
      (await files.adds(signal)).map((add) => [resolveLogPath(folder, add.path), vectorId(add)]),
    );
  const [expected, found] = [await liveFiles(replayed), await liveFiles(stored)];
  for (const [path, vector] of expected) {
    if (!found.has(path)) return `it lacks ${path}`;
    if (found.get(path) !== vector) return `it has another deletion vector for ${path}`;
  }
  const extra = [...found.keys()].find((path) => !expected.has(path));
  return extra === undefined ? undefined : `it holds ${extra}, which is not live`;
}

function essentials({ protocol, metadata }: Pick<Replay, "protocol" | "metadata">): unknown[] {
  return [
    protocol.minReaderVersion,
    protocol.minWriterVersion,
    protocol.writerFeatures?.toSorted() ?? [],
    metadata.id,
    metadata.schemaString ? schemaFromJson(metadata.schemaString, false) : [],
    metadata.partitionColumns ?? [],
  ];
}

async function* repeatedFiles(
  folder: Folder,
  head: Replay,
  { signal }: RequestOptions,
): AsyncGenerator<Fault> {
  const seen = new Set<string>();
  for (const add of await head.files.adds(signal)) {
    const path = resolveLogPath(folder, add.path);
    if (seen.has(path))
      yield { kind: "log", path, message: `${path} is live twice, so its rows are doubled.` };
    seen.add(path);
  }
}
