import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { columnNamed, withColumn } from "../../columns/batch.js";
import type { Batch, Column } from "../../columns/column.js";
import { concatSteps } from "../../columns/concat.js";
import { convertColumn } from "../../columns/convert.js";
import type { EpochUnit } from "../../columns/js/coerce.js";
import { constantColumn } from "../../columns/scalars.js";
import { sliceBatch } from "../../columns/slice.js";
import { takeBatch } from "../../columns/take.js";
import type { InputChunk } from "../../engine/write-input.js";
import { inRanges, ROWS_PER_STEP, runGradually } from "../../runtime/steps.js";
import { commonFields } from "../../schema/common-fields.js";
import { sameType } from "../../schema/data-types.js";
import { findField, requireField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";

/** The rows of a merge's source, or some of them, in memory. */
export interface MergeSource {
  readonly batch: Batch;
  /** By column: 1 for each row that leaves it out. */
  readonly omitted: ReadonlyMap<string, Uint8Array>;
  /** The position of each row in the caller's input. */
  readonly inputRows: Uint32Array;
  /** Columns that steer the merge and are not data, such as the flag of a delete marker. */
  readonly controls: readonly string[];
}

export function sourceOfChunk(
  chunk: InputChunk,
  schema: Schema,
  epochUnit?: EpochUnit,
): MergeSource {
  const batch = chunk.toBatch(chunk.fields(schema), epochUnit);
  refuseRepeatedNames(batch.fields);
  const omitted = new Map<string, Uint8Array>();
  batch.fields.forEach(({ name }, i) => {
    const mask = batch.columns[i].valid && chunk.omitted(name);
    if (mask) omitted.set(name, mask);
  });
  const inputRows = new Uint32Array(batch.length);
  for (let row = 0; row < batch.length; row++) inputRows[row] = chunk.firstRow + row;
  return { batch, omitted, inputRows, controls: [] };
}

/** Gives the rows of all `parts` as `fields`. A part leaves out the columns that it lacks. */
export async function joinSources(
  parts: readonly MergeSource[],
  fields: Schema,
): Promise<MergeSource> {
  const length = parts.reduce((sum, { batch }) => sum + batch.length, 0);
  const inputRows = new Uint32Array(length);
  let end = 0;
  const starts = parts.map((part) => (end += part.batch.length) - part.batch.length);
  parts.forEach((part, i) => inputRows.set(part.inputRows, starts[i]));
  const omitted = new Map<string, Uint8Array>();
  const columns: Column[] = [];
  for (const field of fields) {
    const mask = new Uint8Array(length);
    const pieces: Column[] = [];
    for (const [i, part] of parts.entries()) {
      if (i > 0) await shareEventLoop();
      pieces.push(columnOfPart(part, field, mask.subarray(starts[i])));
    }
    columns.push(await runGradually(concatSteps(pieces)));
    if (Buffer.from(mask.buffer).includes(1)) omitted.set(field.name, mask);
  }
  const controls = parts.at(0)?.controls ?? [];
  return { batch: { fields, columns, length }, omitted, inputRows, controls };
}

/** Applies `change` to a range of rows at a time. The columns that it passes on are not copied. */
export async function changeGradually(
  source: MergeSource,
  change: (part: MergeSource) => MergeSource,
): Promise<MergeSource> {
  const { batch, inputRows } = source;
  if (batch.length <= ROWS_PER_STEP) return change(source);
  const parts: { before: Batch; after: MergeSource }[] = [];
  const omitted = new Map<string, Uint8Array>();
  await inRanges(batch.length, (start, end) => {
    const masks = [...source.omitted]
      .map(([name, mask]) => [name, mask.subarray(start, end)] as const)
      .filter(([, mask]) => mask.includes(1));
    const before = sliceBatch(batch, start, end);
    const rows = inputRows.subarray(start, end);
    const after = change({ ...source, batch: before, omitted: new Map(masks), inputRows: rows });
    parts.push({ before, after });
    for (const [name, mask] of after.omitted) {
      if (!omitted.has(name)) omitted.set(name, new Uint8Array(batch.length));
      omitted.get(name)!.set(mask, start);
    }
  });
  const [{ before: first, after: sample }] = parts;
  const columns: Column[] = [];
  for (const [index, column] of sample.batch.columns.entries()) {
    const from = first.columns.indexOf(column);
    const pieces = parts.map(({ after }) => after.batch.columns[index]);
    const isPassedOn = parts.every(({ before }, part) => before.columns[from] === pieces[part]);
    columns.push(isPassedOn ? batch.columns[from] : await runGradually(concatSteps(pieces)));
  }
  const { fields } = sample.batch;
  return { ...sample, batch: { fields, columns, length: batch.length }, omitted, inputRows };
}

/**
 * Gives the columns of two runs of net changes together. Where a column goes back to its default, a
 * run has it in the type of `table`.
 */
export function netFields(table: Schema): (earlier: Schema, later: Schema) => Schema {
  return (earlier, later) =>
    commonFields(earlier, later).map((common) => {
      const [own, stored] = [later, table].map((fields) => findField(fields, common.name));
      const type = own && stored && sameType(own.type, stored.type) ? own.type : common.type;
      return { ...common, type, nullable: true };
    });
}

function refuseRepeatedNames(fields: Schema): void {
  const names = fields.map(({ name }) => name.toLowerCase());
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined) {
    throw new VarveError("SCHEMA_MISMATCH", `The source has column "${repeated}" twice.`);
  }
}

function columnOfPart(
  { batch, inputRows, omitted }: MergeSource,
  field: Field,
  mask: Uint8Array,
): Column {
  const own = findField(batch.fields, field.name);
  if (!own) {
    mask.fill(1, 0, batch.length);
    return constantColumn(field.type, null, batch.length);
  }
  mask.set(omitted.get(own.name) ?? []);
  const place = { name: field.name, firstRow: inputRows[0] };
  return convertColumn(columnNamed(batch, own.name), field.type, place);
}

/** `rows` must ascend, with no repeats. */
export function takeSource(source: MergeSource, rows: Uint32Array): MergeSource {
  return rows.length === source.batch.length ? source : pickRows(source, rows);
}

export function pickRows(source: MergeSource, rows: Uint32Array): MergeSource {
  const omitted = [...source.omitted].map(
    ([name, mask]) => [name, new Uint8Array(rows.length).map((_, at) => mask[rows[at]])] as const,
  );
  return {
    ...source,
    batch: takeBatch(source.batch, rows),
    omitted: new Map(omitted),
    inputRows: rows.map((row) => source.inputRows[row]),
  };
}

/** Gives the named source columns the types that they have in the table, so that they compare exactly. */
export function withTableTypes(
  source: MergeSource,
  names: readonly string[],
  schema: Schema,
): MergeSource {
  let { batch } = source;
  for (const name of names) {
    const { type } = requireField(schema, name);
    const field = findField(batch.fields, name);
    if (!field) {
      throw new VarveError("SCHEMA_MISMATCH", `The source has no column "${name}".`, {
        details: { column: name },
      });
    }
    const place = { name: field.name, firstRow: source.inputRows[0] };
    const column = convertColumn(columnNamed(batch, field.name), type, place);
    batch = withColumn(batch, { ...field, type }, column);
  }
  return { ...source, batch };
}
