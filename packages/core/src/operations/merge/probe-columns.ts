/**
 * A merge that replaces whole rows reads the old ones only to tell whether they change, and one
 * column that differs is enough to tell. So a sample of the matches picks probe columns: narrow ones
 * that differed in every sampled row. The merge reads each probe column for the rows that are still
 * undecided, and reads whole rows only for those that are left.
 */
import { batchBytes, columnNamed } from "../../columns/batch.js";
import { differingRows } from "../../columns/differing-rows.js";
import { takeBatch } from "../../columns/take.js";
import { readFiles } from "../../engine/read-files.js";
import type { Transaction } from "../../engine/transaction.js";
import { sumOf } from "../../runtime/sum-of.js";
import { sameType } from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { Field } from "../../schema/types.js";
import { expressionsOf, type BoundClause } from "./clauses.js";
import type { PairsByFile } from "./file-pairs.js";
import { columnsRead } from "./sides.js";
import type { MergeSource } from "./source.js";

/** In files with fewer rows than this, the sample would cost about as much as it saves. */
const LEAST_STORED_ROWS = 50_000;
const SAMPLE_ROWS = 32;
/** One undecided row costs the read of its whole row group, so a second column usually pays off. */
const MAX_PROBE_COLUMNS = 2;

export function replacesWholeRows(
  { state }: Transaction,
  source: MergeSource,
  clauses: readonly BoundClause[],
): boolean {
  const { changeFiles, rowTracking } = state.capabilities;
  // Identity and generated values are taken from the old row.
  const isGiven = ({ name, generated, identity }: Field) =>
    !identity && generated === undefined && findField(source.batch.fields, name);
  const omitsValues = [...source.omitted.keys()].some((name) =>
    findField(state.definition.schema, name),
  );
  return (
    !changeFiles &&
    !rowTracking &&
    !omitsValues &&
    state.definition.schema.every(isGiven) &&
    clauses.some(({ values }) => values === "*") &&
    clauses.every(({ action, values }) => action === "delete" || values === "*")
  );
}

export async function chooseProbeColumns(
  transaction: Transaction,
  source: MergeSource,
  clauses: readonly BoundClause[],
  pairs: PairsByFile,
): Promise<Field[]> {
  const { view, signal } = transaction;
  const { files } = pairs;
  if (sumOf(files, ({ file }) => file.rowCount ?? 0) < LEAST_STORED_ROWS) return [];
  if (!replacesWholeRows(transaction, source, clauses)) return [];

  const fields = view.state.definition.schema.filter(({ name, type }) => {
    const given = findField(source.batch.fields, name);
    return given && sameType(given.type, type);
  });
  const tested = columnsRead(clauses.flatMap(expressionsOf), "target", fields);
  const [{ file }] = files;
  const sample = [{ file, keep: pairs.positionsIn(file).subarray(0, SAMPLE_ROWS) }];
  const read = () => readFiles(view, sample, { fields, positions: true, signal });
  for await (const { part, targetRows, sourceRows } of pairs.read(source.batch, read)) {
    const [before, after] = [
      takeBatch(part.batch, targetRows),
      takeBatch(source.batch, sourceRows),
    ];
    const probes = fields.flatMap((field, index) => {
      const old = before.columns[index];
      const given = columnNamed(after, findField(after.fields, field.name)!.name);
      if (differingRows([old], [given], before.length).includes(0)) return [];
      const size = batchBytes({ fields: [field], columns: [old], length: old.length });
      return [{ field, size: tested.includes(field) ? 0 : size }];
    });
    // A column that the clauses test is read anyway, and the narrowest are the quickest.
    probes.sort((a, b) => a.size - b.size);
    return probes.slice(0, MAX_PROBE_COLUMNS).map(({ field }) => field);
  }
  return [];
}
