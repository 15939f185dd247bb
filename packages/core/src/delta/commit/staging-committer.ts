/**
 * Commits to a catalog-managed table. Each commit is written to a staged file under a new name, and
 * counts once the catalog has ratified that file. Publishing then copies it into `_delta_log`.
 */
import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";
import { compareCommitFile, putCommitFile } from "../../format/put-commit.js";
import { commitPath, STAGED_FOLDER, stagedCommitPath } from "../log/log-paths.js";
import type { DeltaCommitter, LogTail, ProposedCommit, TailCommit } from "./committer.js";
import { PutIfAbsentCommitter } from "./put-if-absent-committer.js";
import type { CommitRatifier, CommitSummary, InlineCommit, StagedCommit } from "./ratifier.js";

export class StagingCommitter implements DeltaCommitter {
  readonly #folder: Folder;
  readonly #ratifier: CommitRatifier;
  /** The file of each commit that was sent before, so that a repeat proposes the same one. */
  readonly #sent = new WeakMap<ProposedCommit, StagedCommit>();

  constructor(folder: Folder, ratifier: CommitRatifier) {
    this.#folder = folder;
    this.#ratifier = ratifier;
  }

  async commit(proposed: ProposedCommit): ReturnType<DeltaCommitter["commit"]> {
    const sentBefore = this.#sent.get(proposed);
    let staged: StagedCommit;
    try {
      staged = sentBefore ?? (await this.#stage(proposed));
    } catch (error) {
      return { kind: "refused", error };
    }
    this.#sent.set(proposed, staged);

    const result = await this.#ratify(staged, summaryOf(proposed));
    if (result.kind === "refused") {
      if (!sentBefore) await this.#discard(staged);
      return result;
    }
    const winner = result.kind === "committed" ? "ours" : await this.#winnerOf(proposed);
    if (winner === "ours") return { kind: "committed", file: fileOf(staged) };
    if (winner === "theirs") await this.#discard(staged);
    return { kind: "lost", certain: winner === "theirs" };
  }

  async logTail(options: RequestOptions = {}): Promise<LogTail> {
    const { latestVersion, commits } = await this.#ratifier.getCommits(options);
    return { latestVersion, commits: commits.map(tailCommit) };
  }

  async permits(operation: "optimize" | "vacuum", options: RequestOptions = {}): Promise<boolean> {
    return (await this.#ratifier.permits?.(operation, options)) ?? false;
  }

  async publish(upTo: number, options: RequestOptions = {}): Promise<void> {
    const folder = this.#folder;
    const { commits } = await this.#ratifier.getCommits(options);
    const due = commits.filter(({ version }) => version <= upTo);
    for (const commit of due.sort((a, b) => a.version - b.version)) {
      const { version, file, bytes } = tailCommit(commit);
      const { path } = file;
      const staged = bytes ? { bytes } : await folder.get(path, options);
      // Another client may have published the commit, and then deleted its staged file.
      if (!staged && (await folder.head(commitPath(version), options))) continue;
      const found = staged && (await putCommitFile(folder, commitPath(version), staged.bytes));
      if (found?.kind === "refused") throw found.error;
      if (found?.kind === "ours") continue;
      throw new VarveError(
        "CORRUPT_LOG",
        `Version ${version} of ${folder.url} cannot be published: the ratified commit ${path} is missing, or differs from ${commitPath(version)}.`,
        { details: { path, version } },
      );
    }
    if (due.length > 0) await this.#ratifier.markPublished(due.at(-1)!.version, options);
  }

  async #ratify(staged: StagedCommit, summary: CommitSummary): Promise<CatalogWriteResult> {
    const result = await this.#ratifier.ratify(staged, summary);
    const isFull =
      result.kind === "refused" &&
      isVarveError(result.error) &&
      result.error.details.status === 429;
    if (!isFull) return result;
    try {
      await this.publish(staged.version - 1);
    } catch (error) {
      return { kind: "refused", error };
    }
    return this.#ratifier.ratify(staged, summary);
  }

  async #stage({ version, bytes }: ProposedCommit): Promise<StagedCommit> {
    const path = stagedCommitPath(version, randomUUID());
    await this.#folder.put(path, bytes);
    return { version, path, size: bytes.length, lastModified: Date.now() };
  }

  /** The catalog also answers `lost` to the repeat of a request that it has accepted. */
  async #winnerOf({ version, bytes }: ProposedCommit): Promise<"ours" | "theirs" | "missing"> {
    const { latestVersion, commits } = await this.#ratifier.getCommits({});
    if (latestVersion < version) return "missing";
    const winner = commits.find((commit) => commit.version === version);
    if (winner && "content" in winner)
      return Buffer.compare(winner.content, bytes) === 0 ? "ours" : "theirs";
    return (await compareCommitFile(this.#folder, winner?.path ?? commitPath(version), bytes)).kind;
  }

  /** A staged file that was never ratified is harmless, so a failure to delete it is ignored. */
  async #discard({ path }: StagedCommit): Promise<void> {
    await this.#folder.delete([path]).catch(() => undefined);
  }
}

/** Writes version 0 of a catalog-managed table straight to its log, before the catalog knows it. */
export function firstVersionCommitter(folder: Folder): DeltaCommitter {
  const committer = new PutIfAbsentCommitter(folder, () => undefined);
  return {
    async commit(proposed) {
      // On a local disk, Delta Kernel stages its commits only into a folder that exists.
      const staging = folder.localPath(STAGED_FOLDER);
      if (staging) await mkdir(staging, { recursive: true }).catch(() => undefined);
      return committer.commit(proposed);
    },
    async logTail(options) {
      return { latestVersion: (await folder.head(commitPath(0), options)) ? 0 : -1, commits: [] };
    },
  };
}

function summaryOf({ base, actions }: ProposedCommit): CommitSummary {
  const { info, protocol, metadata, domains } = actions;
  const removedProperties = Object.keys(base.config.configuration).filter(
    (key) => metadata && !Object.hasOwn(metadata.configuration ?? {}, key),
  );
  return { timestamp: Number(info!.timestamp), protocol, metadata, removedProperties, domains };
}

function tailCommit(commit: StagedCommit | InlineCommit): TailCommit {
  const { version } = commit;
  if (!("content" in commit)) return { version, file: fileOf(commit) };
  const { content: bytes } = commit;
  const file = fileOf({
    version,
    path: commitPath(version),
    size: bytes.length,
    lastModified: Date.now(),
  });
  return { version, file, bytes };
}

/** A staged file is never replaced, so its unique name serves as its etag. */
function fileOf({ path, size, lastModified }: StagedCommit) {
  return { path, size, lastModified, etag: path };
}
