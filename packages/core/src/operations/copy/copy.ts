/**
 * Makes a table hold the rows of one version of another, in one commit.
 *
 * Each source file is written anew, without its deleted rows, and read back. The names of its copies
 * start with a tag of the file and its deletes. So the copy's own list of files tells a later run
 * what is there already, and what its source has dropped. Files that are written but not committed
 * are recorded in a journal, from which a run that was stopped resumes.
 *
 * The commit stores a fingerprint of the copy's files as a `txn` version. If the files differ from
 * it, someone else has written to the copy, and only history can show that no row was changed.
 */
import { createHash } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { TableView } from "../../engine/deleted-rows.js";
import type { Operation } from "../../engine/run-transaction.js";
import { columnId } from "../../engine/tombstones.js";
import type { Transaction } from "../../engine/transaction.js";
import { NO_TXN_VERSION, OWN_APP_PREFIX } from "../../format/change-set.js";
import type { DataFile, WrittenFile } from "../../format/data-file.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableDefinition, TableState } from "../../format/table-state.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { settings } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { walkFields } from "../../schema/lookup.js";
import { schemaToString } from "../../schema/type-text.js";
import { CopyJournal } from "./copy-journal.js";
import { TombstoneCopier } from "./copy-tombstones.js";
import { FileCopier, tagInName, tagOf } from "./file-copier.js";
import { followDefinition } from "./follow-definition.js";

const FINGERPRINT_APP = `${OWN_APP_PREFIX}copy`;
/** A source column that was dropped and added again has the same name, and other values. */
const COLUMNS_APP = `${FINGERPRINT_APP}.columns`;
const TOMBSTONES_APP = `${FINGERPRINT_APP}.tombstones`;
const CHANGES_NO_ROW = /^(?:OPTIMIZE|ERASE|VACUUM .*|SET TBLPROPERTIES)$/;
const CHECKED_AT_ONCE = 16;
/** What one file that is being copied may take of `memoryLimit`. */
const BYTES_PER_COPIER = 256 * 2 ** 20;
const MAX_COPIERS = 4;

export interface CopySpec {
  readonly source: TableView;
  readonly target: TableFormat;
  readonly definition: TableDefinition;
  readonly deep?: boolean;
  readonly discardChanges?: boolean;
}

export interface CopyMetrics {
  /** The source's files that this run copied. */
  filesCopied: number;
  /** Those that a run before had copied, but not committed. */
  filesResumed: number;
  /** Those that the copy had already. */
  filesUnchanged: number;
  /** The copy's files that left it. */
  filesRemoved: number;
  /** The rows and bytes that the commit added. */
  rowsCopied: number;
  bytesCopied: number;
}

export class Copy implements Operation {
  readonly name = "COPY";
  readonly parameters: Operation["parameters"];
  readonly counts: CopyMetrics = {
    ...{ filesCopied: 0, filesResumed: 0, filesUnchanged: 0 },
    ...{ filesRemoved: 0, rowsCopied: 0, bytesCopied: 0 },
  };
  /** What the copy's store would not take. */
  readonly differences = new Set<string>();

  constructor(readonly spec: CopySpec) {
    const { folder, state } = spec.source;
    this.parameters = { source: folder.url, sourceVersion: String(state.version) };
  }

  metrics(): Record<string, number> {
    return { ...this.counts };
  }

  async run(transaction: Transaction): Promise<void> {
    const { source, definition, deep } = this.spec;
    const { base, signal } = transaction;
    const present = (await transaction.plan(undefined, { serializable: true })).map((r) => r.file);
    const stored = await transaction.txnVersion(FINGERPRINT_APP);
    const isIntact = stored === undefined ? present.length === 0 : stored === fingerprint(present);
    if (!isIntact) await this.#refuseChanges(transaction);

    const mayKeep = followDefinition(transaction, definition);
    const hasNewColumns =
      schemaToString(base.definition.schema) !==
      schemaToString(transaction.state.definition.schema);
    const columns = columnsFingerprint(source);
    const compares =
      deep || !isIntact || hasNewColumns || columns !== (await transaction.txnVersion(COLUMNS_APP));
    const copier = new FileCopier(source, transaction.view, signal);
    const { files } = await source.state.planFiles(undefined, { signal });
    const copies = mayKeep ? await copiesByTag(transaction) : new Map<string, DataFile[]>();

    let done = 0;
    const keptOf = await mapConcurrently(
      files,
      compares ? copiers() : CHECKED_AT_ONCE,
      async (file) => {
        const own = copies.get(tagOf(file));
        const isRight =
          own &&
          (await copier.arePresent(own)) &&
          (!compares || (await copier.holdRowsOf(file, own)));
        transaction.onProgress?.({
          phase: "checking",
          unit: "files",
          done: ++done,
          total: files.length,
        });
        return isRight ? own : undefined;
      },
    );
    const missing = files.filter((_, index) => !keptOf[index]);
    const added = await this.#copyFiles(transaction, copier, missing);

    const kept = keptOf.flatMap((own) => own ?? []);
    const keptPaths = new Set(kept.map(({ path }) => path));
    const removed = present.filter(({ path }) => !keptPaths.has(path));
    for (const file of removed) transaction.remove(file);
    transaction.add(added);
    Object.assign(this.counts, {
      filesUnchanged: files.length - missing.length,
      filesRemoved: removed.length,
      rowsCopied: sumOf(added, ({ rowCount }) => rowCount),
      bytesCopied: sumOf(added, ({ size }) => size),
    });

    const own: [string, bigint][] = [
      [COLUMNS_APP, columns],
      [FINGERPRINT_APP, fingerprint([...kept, ...added])],
    ];
    transaction.carry(changedTxns(base, source.state, own));
    await this.#copyTombstones(transaction);
  }

  async #copyTombstones(transaction: Transaction): Promise<void> {
    const copier = new TombstoneCopier(this.spec.source, transaction);
    const stored = (await transaction.txnVersion(TOMBSTONES_APP)) ?? digestOf([]);
    if (stored === digestOf(await copier.describe())) return;
    try {
      await copier.copy();
      transaction.carry([{ appId: TOMBSTONES_APP, version: digestOf(await copier.describe()) }]);
    } catch (error) {
      // The buckets of some catalogs take only the format's own files.
      if (!isVarveError(error, "STORAGE_DENIED")) throw error;
      this.differences.add("the tombstones of sequenceBy are left out, as the store denies them");
    }
  }

  async #copyFiles(
    { signal, onProgress }: Transaction,
    copier: FileCopier,
    files: readonly DataFile[],
  ): Promise<WrittenFile[]> {
    const journal = new CopyJournal(copier.target, copier.source, { signal });
    const total = sumOf(files, ({ size }) => size);
    let done = 0;
    const written = await mapConcurrently(files, copiers(), async (file) => {
      let copies = await journal.find(tagOf(file));
      if (copies && (await copier.arePresent(copies))) this.counts.filesResumed++;
      else {
        copies = await copier.copy(file);
        await journal.save(tagOf(file), copies);
        this.counts.filesCopied++;
      }
      onProgress?.({ phase: "copying", unit: "bytes", done: (done += file.size), total });
      return copies;
    });
    return written.flat();
  }

  async #refuseChanges({ base, signal }: Transaction): Promise<void> {
    const { target, discardChanges } = this.spec;
    if (discardChanges) return;
    let cause = "its history no longer shows how";
    for await (const { version, operation } of target.history(base, { signal })) {
      if (operation === this.name) return;
      if (CHANGES_NO_ROW.test(operation ?? "")) continue;
      cause = `its version ${version} is a ${operation ?? "commit"}`;
      break;
    }
    throw new VarveError(
      "TABLE_EXISTS",
      `The copy at ${target.folder.url} was changed since it was made: ${cause}. Copy to another place, or undo those changes with discardChanges (--discard-changes).`,
    );
  }
}

/** With the source's `txn` versions, its writers go on from the copy and neither skip nor repeat a write. */
function changedTxns(copy: TableState, source: TableState, own: [string, bigint][]) {
  const appIds = new Set([...copy.txnVersions.keys(), ...source.txnVersions.keys()]);
  const versionIn = ({ txnVersions }: TableState, appId: string) =>
    BigInt(txnVersions.get(appId) ?? NO_TXN_VERSION);
  return [...appIds]
    .filter((appId) => !appId.startsWith(OWN_APP_PREFIX))
    .map((appId) => ({ appId, version: versionIn(source, appId) }))
    .concat(own.map(([appId, version]) => ({ appId, version })))
    .filter(({ appId, version }) => version !== versionIn(copy, appId));
}

function columnsFingerprint({ state }: TableView): bigint {
  const fields = [...walkFields(state.definition.schema)];
  return digestOf(fields.map(({ path, field }) => JSON.stringify([path, columnId(field)])));
}

function fingerprint(files: readonly Pick<DataFile, "path" | "deletesKey">[]): bigint {
  return digestOf(files.map(({ path, deletesKey = "" }) => `${path}\0${deletesKey}`).sort());
}

/** A 63-bit number, which a `txn` version can hold. */
function digestOf(lines: readonly string[]): bigint {
  const hash = createHash("sha256");
  for (const line of lines) hash.update(`${line}\n`);
  return hash.digest().readBigUInt64BE() >> 1n;
}

function copiers(): number {
  return Math.max(1, Math.min(MAX_COPIERS, Math.floor(settings().memoryLimit / BYTES_PER_COPIER)));
}

/** The files are planned again, so that they are read under the copy's new columns. */
async function copiesByTag({ state, signal }: Transaction): Promise<Map<string, DataFile[]>> {
  const copies = new Map<string, DataFile[]>();
  for (const file of (await state.planFiles(undefined, { signal })).files) {
    const tag = tagInName(file.path);
    if (tag !== undefined && !copies.get(tag)?.push(file)) copies.set(tag, [file]);
  }
  return copies;
}
