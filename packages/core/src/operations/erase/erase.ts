/**
 * Erases rows from every file of a table, together with the table's history.
 *
 * 1. Search all files for the rows, which also gives their keys.
 * 2. Delete them, as an ordinary commit that consumers see.
 * 3. Rewrite every file that has deletes. An older form of a row may lie behind one, and need not
 *    match the predicate any more.
 * 4. Commit ERASE. It names no file, drops the rows' `sequenceBy` tombstones, and makes the format
 *    forget removed files, whose paths and partition values may be personal.
 * 5. Vacuum all that came before that commit: files, log and metadata.
 * 6. Search all files again, and name whatever kept an earlier version.
 *
 * Each step is safe to repeat, so a run that was stopped or held back is finished by the next.
 */
import { VarveError } from "#errors";
import type { ObjectMeta } from "#storage";
import { runTransaction, type TableContext } from "../../engine/run-transaction.js";
import { tombstoneFiles } from "../../engine/tombstones.js";
import { bindPredicate } from "../../expression/bind.js";
import type { ExpressionInput } from "../../expression/sql.js";
import { ERASURE_APP } from "../../format/change-set.js";
import { isOutside } from "../../format/outside-files.js";
import type { Pin, TableMaintenance } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import { checkChoice, checkInteger, checkOptions } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { sleep } from "../../runtime/sleep.js";
import { sumOf } from "../../runtime/sum-of.js";
import { clearJournal } from "../copy/copy-journal.js";
import { deleteRows, predicateParameter } from "../delete.js";
import { vacuum, type VacuumFindings, type VacuumResult } from "../maintenance/vacuum.js";
import { optimize } from "../optimize/optimize.js";
import { ErasedKeys } from "./erased-keys.js";
import { hiddenTraces, removeEmptyFolders } from "./hidden-traces.js";
import { obstacle, type Obstacle } from "./obstacles.js";
import { RowFinder } from "./row-finder.js";
import { mayHoldRows, searchFiles, type SearchedFile } from "./stored-files.js";

const OPERATION = "ERASE";
const KEEP_NOTHING = { retainMs: 0, retainLogMs: 0, minVersions: 1, allowShortRetention: true };
const POLL_MS = 250;
const NAMED_OBSTACLES = 3;

export interface EraseOptions extends LongCallOptions {
  where: ExpressionInput;
  /** Changes nothing, and tells what would go and what stands in the way. */
  dryRun?: boolean;
  /** Rewrites every file, which also sheds the values of dropped columns. */
  rewriteAll?: boolean;
  /** How long to wait for consumers to read the erasure. By default, it does not wait. */
  waitMs?: number;
}

/** After a dry run, the counts are of what would be done. */
export interface EraseResult {
  dryRun: boolean;
  /** True only if the check found nothing left. */
  erased: boolean;
  version: number;
  rowsDeleted: number;
  /** The files that held matching rows at the start, those of earlier versions included. */
  filesWithRows: string[];
  filesRewritten: number;
  /** Data, log and metadata files. A dry run leaves out those that the erasure itself replaces. */
  filesDeleted: number;
  /** The versions that left the table's history. */
  versionsExpired: number;
  obstacles: Obstacle[];
}

/** What erasure needs from the layers above it. */
export interface ErasedTable {
  readonly context: TableContext;
  readonly maintenance: TableMaintenance;
  consumerPins(): Promise<Pin[]>;
  /** Brings the table's published form up to date, if it has one. */
  republish(): Promise<void>;
}

export async function erase(table: ErasedTable, options: EraseOptions): Promise<EraseResult> {
  const known = ["where", "dryRun", "rewriteAll", "waitMs", "signal", "onProgress"];
  checkOptions("erase", options, known);
  checkChoice("dryRun", options.dryRun, [true, false]);
  checkChoice("rewriteAll", options.rewriteAll, [true, false]);
  checkInteger("waitMs", options.waitMs, 0);
  if (options.where === undefined) throw new VarveError("INVALID_ARGUMENT", "erase needs a where.");
  const result = await new Erasure(table, options).run();
  if (result.dryRun || result.erased) return result;
  const { obstacles } = result;
  const named = obstacles.slice(0, NAMED_OBSTACLES).map(({ message }) => message);
  if (obstacles.length > named.length) named.push(`There are ${obstacles.length} causes in all.`);
  throw new VarveError(
    "ERASURE_INCOMPLETE",
    `The rows are deleted, but storage may still hold them. ${named.join(" ")} Then erase again.`,
    { details: { result } },
  );
}

class Erasure {
  readonly #startedAt = Date.now();
  readonly #long: LongCallOptions;

  constructor(
    readonly table: ErasedTable,
    readonly options: EraseOptions,
  ) {
    this.#long = { signal: options.signal, onProgress: options.onProgress };
  }

  async run(): Promise<EraseResult> {
    const { context, maintenance } = this.table;
    const { where, dryRun = false, rewriteAll, signal } = this.options;
    const head = await context.format.latest({ signal });
    // A table that cannot be vacuumed is refused before its rows are deleted.
    maintenance.retention(head);
    if (!dryRun) context.assertWritable();
    await context.format.assertPermitted?.("optimize", { signal });
    if (!dryRun) await context.format.assertPermitted?.("vacuum", { signal });

    const finder = this.#finder(head);
    const keys = new ErasedKeys(head, finder.filter);
    const noting = { fields: keys.fields, onRows: keys.note.bind(keys) };
    const found = await searchFiles(finder, { phase: "searching", ...noting, ...this.#long });
    const deleted = await runTransaction(context, deleteRows(where), { dryRun, ...this.#long });
    const start = {
      dryRun,
      rowsDeleted: deleted.metrics.rowsDeleted,
      filesWithRows: found.flatMap(({ path, rows }) => (rows ? [path] : [])).sort(),
    };
    if (dryRun) return { ...start, ...(await this.#preview(head, found)), erased: false };

    const policy = { zOrderBy: [], maxDeleteFiles: 0, rewriteAll, ...this.#long };
    const { metrics } = await optimize(
      context,
      policy,
      (file) => rewriteAll === true || file.deleteFileCount > 0,
    );
    const { since, staleTombstones } = await this.#commitErasure(keys);
    await this.table.republish();
    await clearJournal(context.format.folder, { signal });
    await this.#waitForConsumers(since);

    const vacuumed = await this.#vacuum(false);
    const { result } = vacuumed;
    const obstacles = await this.#keepersOfHistory(result, since);
    if (obstacles.length === 0) await this.#deleteTombstoneFiles(staleTombstones);
    const left = await searchFiles(this.#finder(await context.format.latest({ signal })), {
      phase: "checking",
      outside: [...vacuumed.plan.released].filter(isOutside),
      ...this.#long,
    });
    const held = new Set(vacuumed.plan.holdings.flatMap(({ paths }) => [...paths]));
    const isExplained = ({ path }: SearchedFile) => obstacles.length > 0 && held.has(path);
    const unexplained = left.filter((file) => !isExplained(file));
    const hidden = await hiddenTraces(context.format.folder, vacuumed.plan, { signal });
    await removeEmptyFolders(context.format.folder, hidden.emptyPartitions, { signal });
    obstacles.push(...(await this.#leftOvers(vacuumed, unexplained, hidden.files)));
    return {
      ...start,
      erased: obstacles.length === 0,
      version: result.version,
      filesRewritten: metrics.filesRemoved,
      filesDeleted: result.filesDeleted + result.logFilesDeleted,
      versionsExpired: result.versionsExpired,
      obstacles,
    };
  }

  #finder(state: TableState): RowFinder {
    const { where, signal } = this.options;
    const view = { folder: this.table.context.format.folder, state };
    return new RowFinder(view, bindPredicate(where, state.definition.schema), signal);
  }

  async #preview(head: TableState, found: readonly SearchedFile[]) {
    const { maintenance } = this.table;
    const { rewriteAll, signal } = this.options;
    const vacuumed = await this.#vacuum(true);
    const { filesDeleted, logFilesDeleted } = vacuumed.result;
    const { files } = await head.planFiles(undefined, { signal });
    const withRows = new Set(found.map(({ path }) => path));
    const refs = (await maintenance.refs({ signal })).filter(({ name, kind }) => {
      return kind !== "branch" || name !== "main";
    });
    const pins = [...refs, ...(await this.table.consumerPins())];
    const { recent, otherFiles } = vacuumed.found;
    const strays = new Set([...recent.map(({ path }) => path), ...otherFiles]);
    const leftOvers = await this.#leftOvers(
      vacuumed,
      found.filter(({ path }) => strays.has(path)),
      (await hiddenTraces(this.table.context.format.folder, vacuumed.plan, { signal })).files,
    );
    return {
      version: head.version,
      filesRewritten: sumOf(files, ({ path, deleteFileCount }) =>
        Number(rewriteAll === true || deleteFileCount > 0 || withRows.has(path)),
      ),
      filesDeleted: filesDeleted + logFilesDeleted,
      versionsExpired: (await maintenance.logFacts(head, { signal })).logLength,
      obstacles: [...pins.map(({ kind, name }) => obstacle(kind, name)), ...leftOvers],
    };
  }

  /** `since` is the version from which on the table's history holds no trace. */
  async #commitErasure(keys: ErasedKeys): Promise<{ since: number; staleTombstones: string[] }> {
    const { context } = this.table;
    const { where, signal } = this.options;
    let removedTombstones = 0;
    let staleTombstones: string[] = [];
    const { version } = await runTransaction(
      context,
      {
        name: OPERATION,
        parameters: predicateParameter(where),
        async run(transaction) {
          const last = (await transaction.txnVersion(ERASURE_APP)) ?? 0n;
          const now = BigInt(Date.now());
          transaction.dataChange = false;
          transaction.carry([{ appId: ERASURE_APP, version: now > last ? now : last + 1n }]);
          // Listed on each run, because the winner of a race may have written more of them.
          staleTombstones = await tombstoneFiles(context.format.folder, { signal });
          removedTombstones = await keys.removeIn(transaction);
        },
      },
      { signal },
    );
    // A consumer that has read an earlier run's commit need not read this one, if nothing lies between.
    let since = version;
    if (removedTombstones > 0) return { since, staleTombstones };
    const state = await context.format.stateAt({ version }, { signal });
    for await (const entry of context.format.history(state, { signal })) {
      if (entry.operation !== OPERATION) break;
      since = entry.version;
    }
    return { since, staleTombstones };
  }

  async #waitForConsumers(since: number): Promise<void> {
    const { waitMs = 0, signal } = this.options;
    for (const end = Date.now() + waitMs; Date.now() < end; await sleep(POLL_MS, signal)) {
      if ((await this.table.consumerPins()).every(({ version }) => version >= since)) return;
    }
  }

  async #vacuum(dryRun: boolean): Promise<VacuumFindings & { result: VacuumResult }> {
    const { context, maintenance } = this.table;
    const options = { ...KEEP_NOTHING, dryRun, ...this.#long };
    let findings: VacuumFindings | undefined;
    const pins = () => this.table.consumerPins();
    const result = await vacuum(context, maintenance, options, pins, (seen) => (findings = seen));
    return { ...findings!, result };
  }

  /** Whatever keeps a version before `since` keeps its statistics, even if it keeps no row. */
  async #keepersOfHistory({ held }: VacuumResult, since: number): Promise<Obstacle[]> {
    const { format } = this.table.context;
    const { signal } = this.options;
    const keepers = held.filter(({ kind, version }) => kind === "branch" || version < since);
    if (keepers.length > 0) return keepers.map(({ kind, name }) => obstacle(kind, name));
    for await (const { version } of format.history(await format.latest({ signal }), { signal })) {
      if (version < since) return [obstacle("history", `version ${version}`)];
    }
    return [];
  }

  /** `stale` was listed before the ERASE commit, which wrote all tombstones anew. */
  async #deleteTombstoneFiles(stale: readonly string[]): Promise<void> {
    const { signal } = this.options;
    if (stale.length > 0) await this.table.context.format.folder.delete(stale, { signal });
  }

  /** What vacuum does not delete, and that holds the rows or cannot be checked. */
  async #leftOvers(
    { plan, found }: VacuumFindings,
    searched: readonly SearchedFile[],
    hidden: readonly ObjectMeta[],
  ): Promise<Obstacle[]> {
    const recent = [...found.recent, ...((await plan.recentLog?.(this.#long)) ?? [])];
    const uncommitted = new Set(recent.map(({ path }) => path));
    const others = new Set(found.otherFiles);
    const isInTable = (path: string) => !found.otherTables.some((each) => path.startsWith(each));
    const kindOf = (path: string) =>
      uncommitted.has(path) ? "uncommitted" : others.has(path) || isOutside(path) ? "file" : "rows";
    // A file that was begun after the erasure is a running writer's, and holds nothing old.
    const unchecked = recent.filter(
      ({ path, lastModified }) => !mayHoldRows(path) && lastModified <= this.#startedAt,
    );
    const paths = [
      ...searched.map(({ path }) => path).filter(isInTable),
      ...unchecked.map(({ path }) => path),
      ...found.otherFiles.filter((path) => !mayHoldRows(path)),
    ];
    return [
      ...found.otherTables.map((path) => obstacle("table", path)),
      ...paths.map((path) => obstacle(kindOf(path), path)),
      ...hidden
        .filter(({ path, lastModified }) => isInTable(path) && lastModified <= this.#startedAt)
        .map(({ path }) => obstacle("file", path)),
    ];
  }
}
