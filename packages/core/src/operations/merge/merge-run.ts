import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { columnNamed } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { cutRows } from "../../columns/cut.js";
import { differingRows } from "../../columns/differing-rows.js";
import { rowsWhere } from "../../columns/gradual.js";
import { unionPositions } from "../../columns/positions.js";
import { filterBatch, selectedRows, takeBatch } from "../../columns/take.js";
import { NO_POSITIONS } from "../../engine/deleted-rows.js";
import { emptyAsNullFields, emptyRows } from "../../engine/empty-partitions.js";
import { readFiles, type FileBatch, type FileRows } from "../../engine/read-files.js";
import { RowRules, type GivenColumns } from "../../engine/row-rules.js";
import type { RowSearch } from "../../engine/row-search.js";
import { readWholeRows } from "../../engine/row-tracking.js";
import type { Transaction } from "../../engine/transaction.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { DataFile, RowPositions } from "../../format/data-file.js";
import type { Field } from "../../schema/types.js";
import { assignedColumns } from "../assignments.js";
import { RowEditor } from "../row-editor.js";
import { recordIdentities } from "../store-rows.js";
import { unmatchableKey } from "../upsert-checks.js";
import { copiedColumns, dispatch, expressionsOf, type BoundClause } from "./clauses.js";
import { PairsByFile, takePart, type PairedBatch } from "./file-pairs.js";
import type { Join } from "./join.js";
import { columnsRead, sideBySide } from "./sides.js";
import type { MergeSource } from "./source.js";
import { chooseProbeColumns, replacesWholeRows } from "./probe-columns.js";

export interface BoundMerge {
  /** Absent for an empty source. */
  readonly on: BoundExpression | undefined;
  readonly matched: readonly BoundClause[];
  readonly notMatched: readonly BoundClause[];
  readonly notMatchedBySource: readonly BoundClause[];
  /** Set where matched rows nearly always change, so that reading them to find out would not pay. */
  readonly assumesChanges?: boolean;
  readonly onMatch?: (inputRow: number) => void;
}

type OnPairs = (file: DataFile, positions: RowPositions, sourceRows: Uint32Array) => void;

interface SourceRows {
  readonly source: MergeSource;
  readonly rows: Uint32Array;
}

interface Decision {
  readonly clause: BoundClause;
  readonly targets: FileBatch;
  readonly scope: () => Batch;
  readonly sourceRows: Uint32Array;
}

/** One run of a merge: find the pairs by their keys, then read whole rows only where a clause may apply. */
export class MergeRun {
  readonly #transaction: Transaction;
  readonly #merge: BoundMerge;
  readonly #search: RowSearch;
  readonly #editor: RowEditor;
  readonly #rules: RowRules;

  constructor(transaction: Transaction, merge: BoundMerge, search: RowSearch) {
    this.#transaction = transaction;
    this.#merge = merge;
    this.#search = search;
    this.#editor = new RowEditor(transaction, search.planned);
    this.#rules = new RowRules(transaction.state);
  }

  /** Merges a source that is in memory. Any other goes through the methods below, a part at a time. */
  async apply(source: MergeSource, join: Join): Promise<void> {
    const pairs = new PairsByFile();
    const isMatched = await this.findMatches(join, (...found) => pairs.add(...found));
    this.reportMatches(source, isMatched);
    await this.applyMatched(source, pairs);
    await this.applyNotMatched(source, isMatched);
  }

  /** Call it once all matches have been found. */
  async finish(): Promise<void> {
    if (this.#deletesEveryMatch) {
      // Several source rows may match one row here, because they all delete it.
      for (const { file } of this.#search.planned)
        this.#editor.delete(file, this.#search.foundIn(file.path));
    }
    if (this.#merge.notMatchedBySource.length > 0) await this.#applyNotMatchedBySource();
    await this.#editor.finish();
    recordIdentities(this.#transaction, this.#rules);
  }

  get #deletesEveryMatch(): boolean {
    const first = this.#merge.matched.at(0);
    return first?.action === "delete" && !first.when;
  }

  /** Gives 1 for each source row that matches. `onPairs` hears of those that `applyMatched` needs. */
  async findMatches(join: Join, onPairs: OnPairs): Promise<Uint8Array> {
    const { view, signal } = this.#transaction;
    const isMatched = new Uint8Array(join.sourceRowCount);
    const { pruning, targetFields: fields } = join;
    const needsPairs = this.#merge.matched.length > 0 && !this.#deletesEveryMatch;
    const candidates = (await this.#search.candidates()).filter(({ file }) =>
      pruning.mightMatch(file.statistics),
    );
    const request = { fields, pruning, positions: true, signal };
    for await (const part of readFiles(view, this.#transaction.report(candidates), request)) {
      for (const { targetRows, sourceRows } of join.match(part.batch)) {
        for (const row of sourceRows) isMatched[row] = 1;
        const positions = targetRows.map((row) => part.positions[row]);
        this.#search.found(part.file, positions);
        if (needsPairs && positions.length > 0) onPairs(part.file, positions, sourceRows);
        await shareEventLoop();
      }
    }
    return isMatched;
  }

  reportMatches({ inputRows }: MergeSource, isMatched: Uint8Array): void {
    const { onMatch } = this.#merge;
    if (onMatch) for (const row of selectedRows(isMatched)) onMatch(inputRows[row]);
  }

  #wholeRows(files: readonly FileRows[]): AsyncIterable<FileBatch> {
    const { view, signal } = this.#transaction;
    return readWholeRows(view, files, { positions: true, signal });
  }

  async applyMatched(source: MergeSource, pairs: PairsByFile): Promise<void> {
    const { matched } = this.#merge;
    if (pairs.files.length === 0) return;
    if (this.#merge.assumesChanges && replacesWholeRows(this.#transaction, source, matched)) {
      await this.#applyByProbe(source, undefined, pairs);
      return;
    }
    let open = pairs;
    for (const probe of await chooseProbeColumns(this.#transaction, source, matched, open)) {
      open = await this.#applyByProbe(source, probe, open);
    }
    for await (const paired of open.read(source.batch, (files) => this.#wholeRows(files))) {
      for (const { clause, targets, scope, sourceRows } of this.#decide(source, paired)) {
        await this.#change(clause, targets, scope, { source, rows: sourceRows });
      }
    }
  }

  /**
   * Updates the rows in which the probe column differs, or all if there is none. Gives the pairs that
   * are still undecided.
   */
  async #applyByProbe(
    source: MergeSource,
    probe: Field | undefined,
    pairs: PairsByFile,
  ): Promise<PairsByFile> {
    const { view, signal } = this.#transaction;
    const { matched } = this.#merge;
    const { schema } = view.state.definition;
    const tested = columnsRead(matched.flatMap(expressionsOf), "target", schema);
    const request = {
      fields: probe ? [...new Set([probe, ...tested])] : tested,
      positions: true,
      signal,
    };
    const open = new PairsByFile();
    for await (const paired of pairs.read(source.batch, (files) =>
      readFiles(view, files, request),
    )) {
      const unsettled = new Set<number>();
      for (const { clause, targets, sourceRows } of this.#decide(source, paired)) {
        const { file, batch, positions } = targets;
        if (clause.action === "delete") {
          this.#editor.delete(file, positions);
          continue;
        }
        const inputRow = (row: number) => source.inputRows[sourceRows[row]];
        const after = this.#rules.insert(
          copiedColumns(source, sourceRows, schema),
          batch.length,
          inputRow,
        );
        const differs = probe
          ? differingRows([batch.columns[0]], [columnNamed(after, probe.name)], batch.length)
          : new Uint8Array(batch.length).fill(1);
        const changed = positions.filter((_, row) => differs[row]);
        if (changed.length > 0)
          await this.#editor.replace(file, changed, filterBatch(after, differs));
        for (const position of positions.filter((_, row) => !differs[row])) unsettled.add(position);
      }
      const positions = paired.targetRows.map((row) => paired.part.positions[row]);
      const isOpen = (_: number, pair: number) => unsettled.has(positions[pair]);
      open.add(paired.part.file, positions.filter(isOpen), paired.sourceRows.filter(isOpen));
    }
    return open;
  }

  /** The target rows that each clause takes. It refuses a row that two source rows would change. */
  *#decide(
    source: MergeSource,
    { part, targetRows, sourceRows }: PairedBatch,
  ): Generator<Decision> {
    const { matched } = this.#merge;
    const pairs = sideBySide({
      source: takeBatch(source.batch, sourceRows),
      target: takeBatch(part.batch, targetRows),
    });
    const claimedBy = new Int32Array(part.batch.length).fill(-1);
    for (const { clause, rows } of dispatch(matched, pairs)) {
      for (const pair of rows) {
        const earlier = claimedBy[targetRows[pair]];
        if (earlier >= 0)
          throw ambiguity(source.inputRows[earlier], source.inputRows[sourceRows[pair]]);
        claimedBy[targetRows[pair]] = sourceRows[pair];
      }
      const targets = takePart(
        part,
        rows.map((pair) => targetRows[pair]),
      );
      yield {
        clause,
        targets,
        scope: () => takeBatch(pairs, rows),
        sourceRows: rows.map((pair) => sourceRows[pair]),
      };
    }
  }

  async #applyNotMatchedBySource(): Promise<void> {
    const files = this.#search.planned.map(({ file, drop = NO_POSITIONS }) => {
      const matched = this.#search.foundIn(file.path);
      return { file, drop: unionPositions(drop, matched) };
    });
    for await (const part of this.#wholeRows(files)) {
      const scope = sideBySide({ target: part.batch });
      for (const { clause, rows } of dispatch(this.#merge.notMatchedBySource, scope)) {
        const targets = takePart(part, rows);
        this.#search.found(targets.file, targets.positions);
        await this.#change(clause, targets, () => takeBatch(scope, rows));
      }
    }
  }

  async applyNotMatched(source: MergeSource, isMatched: Uint8Array): Promise<void> {
    const { notMatched } = this.#merge;
    if (notMatched.length === 0) return;
    const unmatched = await rowsWhere(isMatched.length, (row) => isMatched[row] === 0);
    for (const candidates of cutRows(source.batch, unmatched)) {
      await shareEventLoop();
      const scope = sideBySide({ source: takeBatch(source.batch, candidates) });
      for (const { clause, rows } of dispatch(notMatched, scope)) {
        const sourceRows = rows.map((row) => candidates[row]);
        const given = this.#values(clause, () => takeBatch(scope, rows), {
          source,
          rows: sourceRows,
        });
        const inputRow = (row: number) => source.inputRows[sourceRows[row]];
        this.#refuseEmptyKeys(given, inputRow);
        await this.#editor.insert(this.#rules.insert(given, rows.length, inputRow));
      }
    }
  }

  /** A value that the condition compares, but the table stores as null, would never match again. */
  #refuseEmptyKeys(given: GivenColumns, inputRow: (row: number) => number): void {
    const fields = emptyAsNullFields(this.#transaction.state);
    for (const { name } of columnsRead([this.#merge.on!], "target", fields)) {
      const column = given.get(name)?.column;
      const index = column ? emptyRows(column).indexOf(1) : -1;
      if (index >= 0) throw unmatchableKey(inputRow(index), name, "empty");
    }
  }

  async #change(
    clause: BoundClause,
    targets: FileBatch,
    scope: () => Batch,
    from?: SourceRows,
  ): Promise<void> {
    if (clause.action === "delete") {
      this.#editor.delete(targets.file, targets.positions);
      return;
    }
    const given = this.#values(clause, scope, from, targets.batch);
    const inputRow = from && ((row: number) => from.source.inputRows[from.rows[row]]);
    await this.#editor.update(targets, this.#rules.update(targets.batch, given, inputRow));
  }

  #values(
    { values }: BoundClause,
    scope: () => Batch,
    from?: SourceRows,
    before?: Batch,
  ): GivenColumns {
    const { schema } = this.#transaction.state.definition;
    return values === "*"
      ? copiedColumns(from!.source, from!.rows, schema)
      : assignedColumns(values, schema, scope(), before);
  }
}

function ambiguity(...rows: number[]): VarveError {
  rows.sort((a, b) => a - b);
  return new VarveError(
    "AMBIGUOUS_MERGE",
    `Source rows ${rows.join(" and ")} match the same row of the table. Keep one of them, or use upsert with sequenceBy. Nothing was written.`,
    { details: { row: rows[1], rows } },
  );
}
