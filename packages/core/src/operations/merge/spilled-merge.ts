/**
 * Merges a source that is on disk, and reads the table's whole rows only once.
 *
 * 1. The source's columns that the condition reads are joined with the table's, as many rows at a
 *    time as fit in memory. They are mostly narrow, so the rounds are few.
 * 2. Source rows without a match are inserted. Each of the others goes into an external sort, under
 *    the file and position of the row that it matches.
 * 3. The sort gives parts that follow the table's files, and each is merged like a source in memory.
 *    All the source rows of one target row are in one part, so an ambiguous match is still seen.
 */
import { compactBatch, selectColumns } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { orderingSteps } from "../../columns/compare.js";
import { concatBatchSteps } from "../../columns/concat.js";
import { cutRows } from "../../columns/cut.js";
import { take } from "../../columns/take.js";
import type { SpilledBatch, SpillFile } from "../../engine/spill-file.js";
import type { Transaction } from "../../engine/transaction.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { ColumnCondition } from "../../expression/statistics.js";
import type { DataFile } from "../../format/data-file.js";
import { runGradually } from "../../runtime/steps.js";
import type { Schema } from "../../schema/types.js";
import { PairsByFile } from "./file-pairs.js";
import { Join } from "./join.js";
import type { MergeRun } from "./merge-run.js";
import { columnsRead } from "./sides.js";
import { pickRows, type MergeSource } from "./source.js";
import { integerColumn, integersOf, sourceLimit, SourceSort } from "./spilled-source.js";
import { workingBytes, type SpilledSource } from "./spilled-source.js";

/** Bounds the pairs that are sorted in one go. */
const MOST_ROWS_IN_ROUND = 2 ** 21;

/** The joins of a spilled source's rounds. Their keys wait on disk, for a conflict check too. */
export class SpilledJoins {
  /** For each round, a condition that every row that it matches meets. */
  readonly conditions: ColumnCondition[] = [];
  readonly #rounds: SpilledBatch[][] = [];

  private constructor(
    private readonly on: BoundExpression,
    private readonly schema: Schema,
    private readonly spill: SpillFile,
  ) {}

  static async of(source: SpilledSource, on: BoundExpression, { state, scratch }: Transaction) {
    const joins = new SpilledJoins(on, state.definition.schema, scratch.openSpill());
    const names = columnsRead([on], "source", source.sample.batch.fields).map(({ name }) => name);
    let [bytes, rows] = [Infinity, 0];
    for await (const { batch } of source.parts()) {
      if (bytes > sourceLimit() || rows > MOST_ROWS_IN_ROUND) {
        joins.#rounds.push([]);
        [bytes, rows] = [0, 0];
      }
      const keys = compactBatch(selectColumns(batch, names));
      joins.#rounds.at(-1)!.push(await joins.spill.write(keys));
      bytes += workingBytes(keys);
      rows += keys.length;
    }
    for (const round of joins.#rounds) {
      joins.conditions.push(await Join.rangeOf(on, await joins.#keys(round), joins.schema));
    }
    return joins;
  }

  /** Each join is over the source's next few parts. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Join> {
    for (const round of this.#rounds) yield Join.of(this.on, await this.#keys(round), this.schema);
  }

  async #keys(round: readonly SpilledBatch[]): Promise<Batch> {
    const parts: Batch[] = [];
    for (const spilled of round) parts.push(await this.spill.read(spilled));
    return runGradually(concatBatchSteps(parts));
  }
}

/** The pairs of one round, ordered by source row. A file is given by its index among those planned. */
interface RoundPairs {
  readonly sourceRows: Uint32Array;
  readonly files: Uint32Array;
  readonly positions: Uint32Array;
}

export async function mergeSpilled(
  run: MergeRun,
  source: SpilledSource,
  joins: SpilledJoins,
  files: readonly DataFile[],
): Promise<void> {
  const indexOfFile = new Map(files.map(({ path }, index) => [path, index]));
  const sort = new SourceSort(source.sample, 2);
  const parts = source.parts();
  try {
    for await (const join of joins) {
      const found: Batch[] = [];
      const isMatched = await run.findMatches(join, (file, positions, sourceRows) => {
        const indices = new Uint32Array(positions.length).fill(indexOfFile.get(file.path)!);
        const columns = [sourceRows, indices, positions].map(integerColumn);
        const fields = columns.map(({ type }) => ({ name: "", type, nullable: false }));
        found.push({ fields, columns, length: positions.length });
      });
      const pairs = await bySourceRow(found);
      for (let first = 0, pair = 0; first < isMatched.length;) {
        const part = (await parts.next()).value as MergeSource;
        const end = first + part.batch.length;
        run.reportMatches(part, isMatched.subarray(first, end));
        await run.applyNotMatched(part, isMatched.subarray(first, end));
        const firstPair = pair;
        while (pairs.sourceRows[pair] < end) pair++;
        const rows = pairs.sourceRows.subarray(firstPair, pair).map((row) => row - first);
        await addPairs(sort, part, rows, pairs, firstPair);
        first = end;
      }
    }
    for await (const { source: part, keys } of sort.parts()) {
      await run.applyMatched(part, byFile(files, integersOf(keys[0]), integersOf(keys[1])));
    }
  } finally {
    await sort.close();
  }
}

async function bySourceRow(found: Batch[]): Promise<RoundPairs> {
  const none = new Uint32Array(0);
  if (found.length === 0) return { sourceRows: none, files: none, positions: none };
  const { columns } = await runGradually(concatBatchSteps(found.splice(0)));
  const key = { column: columns[0], descending: false, nullsFirst: true };
  const order = await runGradually(orderingSteps([key]));
  const [sourceRows, files, positions] = columns.map((column) => integersOf(take(column, order)));
  return { sourceRows, files, positions };
}

/** One source row may match many of the table's, so the copies are made a few at a time. */
async function addPairs(
  sort: SourceSort,
  part: MergeSource,
  rows: Uint32Array,
  { files, positions }: RoundPairs,
  pair: number,
): Promise<void> {
  for (const some of cutRows(part.batch, rows)) {
    const keys = [files, positions].map((all) => all.slice(pair, pair + some.length));
    await sort.add(pickRows(part, some), keys.map(integerColumn));
    pair += some.length;
  }
}

/** Each row of a sorted part is one pair. */
function byFile(files: readonly DataFile[], indices: Uint32Array, positions: Uint32Array) {
  const pairs = new PairsByFile();
  const rows = indices.map((_, row) => row);
  for (let start = 0, end = 0; start < rows.length; start = end) {
    while (indices[end] === indices[start]) end++;
    pairs.add(files[indices[start]], positions.subarray(start, end), rows.subarray(start, end));
  }
  return pairs;
}
