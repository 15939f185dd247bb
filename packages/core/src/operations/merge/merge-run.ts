import { VarveError } from "#errors";
import { columnNamed } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { differingRows } from "../../columns/differing-rows.js";
import { unionPositions } from "../../columns/positions.js";
import { filterBatch, takeBatch } from "../../columns/take.js";
import { NO_POSITIONS } from "../../engine/deleted-rows.js";
import { emptyAsNullFields, emptyRows } from "../../engine/empty-partitions.js";
import { readFiles, type FileBatch, type FileRows } from "../../engine/read-files.js";
import { RowRules, type GivenColumns } from "../../engine/row-rules.js";
import type { RowSearch } from "../../engine/row-search.js";
import { readWholeRows } from "../../engine/row-tracking.js";
import type { Transaction } from "../../engine/transaction.js";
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

const INSERTS_PER_BATCH = 65_536;

export interface BoundMerge {
  readonly source: MergeSource;
  /** Absent for an empty source. */
  readonly join: Join | undefined;
  readonly matched: readonly BoundClause[];
  readonly notMatched: readonly BoundClause[];
  readonly notMatchedBySource: readonly BoundClause[];
  /** Set where matched rows nearly always change, so that reading them to find out would not pay. */
  readonly assumesChanges?: boolean;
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
  readonly #matches = new PairsByFile();
  readonly #isSourceMatched: Uint8Array;

  constructor(transaction: Transaction, merge: BoundMerge, search: RowSearch) {
    this.#transaction = transaction;
    this.#merge = merge;
    this.#search = search;
    this.#editor = new RowEditor(transaction, search.planned);
    this.#rules = new RowRules(transaction.state);
    this.#isSourceMatched = new Uint8Array(merge.source.batch.length);
  }

  async run(onMatch?: (inputRow: number) => void): Promise<void> {
    const { source, join, matched, notMatched, notMatchedBySource } = this.#merge;
    if (join) await this.#findMatches(join);
    if (onMatch) source.inputRows.filter((_, row) => this.#isSourceMatched[row]).forEach(onMatch);
    if (matched.length > 0) await this.#applyMatched();
    if (notMatchedBySource.length > 0) await this.#applyNotMatchedBySource();
    if (notMatched.length > 0) await this.#applyNotMatched();
    await this.#editor.finish();
    recordIdentities(this.#transaction, this.#rules);
  }

  async #findMatches(join: Join): Promise<void> {
    const { view, signal } = this.#transaction;
    const { pruning, targetFields: fields } = join;
    const needsPairs = this.#merge.matched.length + this.#merge.notMatchedBySource.length > 0;
    const candidates = (await this.#search.candidates()).filter(({ file }) =>
      pruning.mightMatch(file.statistics),
    );
    const request = { fields, pruning, positions: true, signal };
    for await (const part of readFiles(view, this.#transaction.report(candidates), request)) {
      for (const { targetRows, sourceRows } of join.match(part.batch)) {
        for (const row of sourceRows) this.#isSourceMatched[row] = 1;
        const positions = targetRows.map((row) => part.positions[row]);
        this.#search.found(part.file, positions);
        if (needsPairs) this.#matches.add(part.file, positions, sourceRows);
      }
    }
  }

  #wholeRows(files: readonly FileRows[]): AsyncIterable<FileBatch> {
    const { view, signal } = this.#transaction;
    return readWholeRows(view, files, { positions: true, signal });
  }

  async #applyMatched(): Promise<void> {
    const { source, matched } = this.#merge;
    const [{ action, when }] = matched;
    if (action === "delete" && !when) {
      // Several source rows may match one row here, because they all delete it.
      for (const { file } of this.#matches.files)
        this.#editor.delete(file, this.#matches.positionsIn(file));
      return;
    }
    if (this.#merge.assumesChanges && replacesWholeRows(this.#transaction, source, matched)) {
      await this.#applyByProbe(undefined, this.#matches);
      return;
    }
    let open = this.#matches;
    for (const probe of await chooseProbeColumns(this.#transaction, source, matched, open)) {
      open = await this.#applyByProbe(probe, open);
    }
    for await (const paired of open.read((files) => this.#wholeRows(files))) {
      for (const { clause, targets, scope, sourceRows } of this.#decide(paired)) {
        await this.#change(clause, targets, scope, sourceRows);
      }
    }
  }

  /**
   * Updates the rows in which the probe column differs, or all if there is none. Gives the pairs that
   * are still undecided.
   */
  async #applyByProbe(probe: Field | undefined, pairs: PairsByFile): Promise<PairsByFile> {
    const { view, signal } = this.#transaction;
    const { source, matched } = this.#merge;
    const { schema } = view.state.definition;
    const tested = columnsRead(matched.flatMap(expressionsOf), "target", schema);
    const request = {
      fields: probe ? [...new Set([probe, ...tested])] : tested,
      positions: true,
      signal,
    };
    const open = new PairsByFile();
    for await (const paired of pairs.read((files) => readFiles(view, files, request))) {
      const unsettled = new Set<number>();
      for (const { clause, targets, sourceRows } of this.#decide(paired)) {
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
  *#decide({ part, targetRows, sourceRows }: PairedBatch): Generator<Decision> {
    const { source, matched } = this.#merge;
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
      const matched = this.#matches.positionsIn(file);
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

  async #applyNotMatched(): Promise<void> {
    const { source, notMatched } = this.#merge;
    const unmatched = source.inputRows
      .map((_, row) => row)
      .filter((row) => !this.#isSourceMatched[row]);
    for (let start = 0; start < unmatched.length; start += INSERTS_PER_BATCH) {
      const candidates = unmatched.subarray(start, start + INSERTS_PER_BATCH);
      const scope = sideBySide({ source: takeBatch(source.batch, candidates) });
      for (const { clause, rows } of dispatch(notMatched, scope)) {
        const sourceRows = rows.map((row) => candidates[row]);
        const given = this.#values(clause, () => takeBatch(scope, rows), sourceRows);
        const inputRow = (row: number) => source.inputRows[sourceRows[row]];
        this.#refuseEmptyKeys(given, inputRow);
        await this.#editor.insert(this.#rules.insert(given, rows.length, inputRow));
      }
    }
  }

  /** A value that the condition compares, but the table stores as null, would never match again. */
  #refuseEmptyKeys(given: GivenColumns, inputRow: (row: number) => number): void {
    for (const { name } of emptyAsNullFields(this.#transaction.state)) {
      const isKey = this.#merge.join?.targetFields.some((field) => field.name === name);
      const column = isKey ? given.get(name)?.column : undefined;
      const index = column ? emptyRows(column).indexOf(1) : -1;
      if (index >= 0) throw unmatchableKey(inputRow(index), name, "empty");
    }
  }

  async #change(
    clause: BoundClause,
    targets: FileBatch,
    scope: () => Batch,
    sourceRows?: Uint32Array,
  ): Promise<void> {
    if (clause.action === "delete") {
      this.#editor.delete(targets.file, targets.positions);
      return;
    }
    const given = this.#values(clause, scope, sourceRows, targets.batch);
    const inputRow = sourceRows && ((row: number) => this.#merge.source.inputRows[sourceRows[row]]);
    await this.#editor.update(targets, this.#rules.update(targets.batch, given, inputRow));
  }

  #values(
    { values }: BoundClause,
    scope: () => Batch,
    sourceRows?: Uint32Array,
    before?: Batch,
  ): GivenColumns {
    const { schema } = this.#transaction.state.definition;
    return values === "*"
      ? copiedColumns(this.#merge.source, sourceRows!, schema)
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
