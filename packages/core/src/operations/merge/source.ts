import { VarveError } from "#errors";
import { batchBytes, columnNamed, withColumn } from "../../columns/batch.js";
import type { Batch, Column } from "../../columns/column.js";
import { concat } from "../../columns/concat.js";
import { convertColumn } from "../../columns/convert.js";
import type { EpochUnit } from "../../columns/js/coerce.js";
import { constantColumn } from "../../columns/scalars.js";
import { takeBatch } from "../../columns/take.js";
import { chunksOf, type InputChunk } from "../../engine/write-input.js";
import { settings } from "../../runtime/settings.js";
import { commonFields } from "../../schema/common-fields.js";
import { findField, requireField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";

/** All the rows of a merge's source, in memory. */
export interface MergeSource {
  readonly batch: Batch;
  /** By column: 1 for each row that leaves it out. */
  readonly omitted: ReadonlyMap<string, Uint8Array>;
  /** The position of each row in the caller's input. */
  readonly inputRows: Uint32Array;
  /** Columns that steer the merge and are not data, such as the flag of a delete marker. */
  readonly controls: readonly string[];
}

interface Piece {
  readonly batch: Batch;
  readonly firstRow: number;
  readonly omitted: readonly (Uint8Array | undefined)[];
}

export async function loadSource(
  input: unknown,
  schema: Schema,
  { epochUnit, signal }: { epochUnit?: EpochUnit; signal?: AbortSignal },
): Promise<MergeSource> {
  const limit = Math.min(settings().memoryLimit / 4, 2 ** 30);
  const pieces: Piece[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(input, signal)) {
    const piece = pieceOf(chunk, schema, epochUnit);
    if ((bytes += batchBytes(piece.batch)) > limit) {
      throw new VarveError(
        "LIMIT_EXCEEDED",
        `The merge's source is over ${Math.round(limit / 2 ** 20)} MiB in memory (the limit is a quarter of memoryLimit, and at most 1 GiB). Merge it in parts.`,
      );
    }
    pieces.push(piece);
  }
  return joinPieces(pieces);
}

export function sourceOfChunk(
  chunk: InputChunk,
  schema: Schema,
  epochUnit?: EpochUnit,
): MergeSource {
  const source = joinPieces([{ ...pieceOf(chunk, schema, epochUnit), firstRow: 0 }]);
  return { ...source, inputRows: source.inputRows.map((row) => chunk.firstRow + row) };
}

function pieceOf(chunk: InputChunk, schema: Schema, epochUnit: EpochUnit | undefined): Piece {
  const batch = chunk.toBatch(chunk.fields(schema), epochUnit);
  refuseRepeatedNames(batch.fields);
  const omitted = batch.fields.map(({ name }, i) => batch.columns[i].valid && chunk.omitted(name));
  return { batch, firstRow: chunk.firstRow, omitted };
}

function joinPieces(pieces: readonly Piece[]): MergeSource {
  const fields = pieces.reduce<Schema>((all, { batch }) => commonFields(all, batch.fields), []);
  const length = pieces.reduce((sum, { batch }) => sum + batch.length, 0);
  const omitted = new Map<string, Uint8Array>();
  const columns = fields.map((field) => {
    const mask = new Uint8Array(length);
    const column = concat(pieces.map((piece) => columnOfPiece(piece, field, mask)));
    if (mask.includes(1)) omitted.set(field.name, mask);
    return column;
  });
  const inputRows = Uint32Array.from({ length }, (_, row) => row);
  return { batch: { fields, columns, length }, omitted, inputRows, controls: [] };
}

function refuseRepeatedNames(fields: Schema): void {
  const names = fields.map(({ name }) => name.toLowerCase());
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined) {
    throw new VarveError("SCHEMA_MISMATCH", `The source has column "${repeated}" twice.`);
  }
}

function columnOfPiece(
  { batch, firstRow, omitted }: Piece,
  field: Field,
  mask: Uint8Array,
): Column {
  const index = batch.fields.indexOf(findField(batch.fields, field.name)!);
  if (index < 0) {
    mask.fill(1, firstRow, firstRow + batch.length);
    return constantColumn(field.type, null, batch.length);
  }
  mask.set(omitted[index] ?? [], firstRow);
  return convertColumn(batch.columns[index], field.type, { name: field.name, firstRow });
}

export function takeSource(source: MergeSource, rows: Uint32Array): MergeSource {
  if (rows.length === source.batch.length) return source;
  const omitted = [...source.omitted].map(
    ([name, mask]) => [name, Uint8Array.from(rows, (row) => mask[row])] as const,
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
    const column = convertColumn(columnNamed(batch, field.name), type, { name: field.name });
    batch = withColumn(batch, { ...field, type }, column);
  }
  return { ...source, batch };
}
