/** The three columns that turn a table's row into a change. */
import { VarveError } from "#errors";
import { columnNamed } from "../columns/batch.js";
import type { Batch, BytesColumn, Column, LongColumn } from "../columns/column.js";
import { positionsBetween } from "../columns/positions.js";
import { columnOf, constantColumn, scalarReader } from "../columns/scalars.js";
import { slice } from "../columns/slice.js";
import { take } from "../columns/take.js";
import type { ChangeType } from "../engine/change-log.js";
import { CHANGE_TYPE } from "../engine/change-log.js";
import type { FileBatch } from "../engine/read-files.js";
import type { RowPositions } from "../format/data-file.js";
import type { TableState } from "../format/table-state.js";
import { field, LONG, STRING, TIMESTAMP } from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";

const COMMIT_VERSION = field("_commit_version", LONG);

export const CHANGE_FIELDS = [CHANGE_TYPE, COMMIT_VERSION, field("_commit_timestamp", TIMESTAMP)];

export type Change<Row> = Row & {
  /** `update` comes only with `pairBy`, in place of the two images. */
  _change_type: ChangeType | "update";
  _commit_version: bigint;
  /** A Date under `timestamps: "date"`. */
  _commit_timestamp: string | Date;
  /** With `pairBy`: the row before an update, and otherwise null. */
  _before?: Row | null;
};

/** The change columns of one commit. Each holds one value, so its batches share them. */
export class ChangeColumns {
  readonly #longest = new Map<string, Column>();

  constructor(private readonly commit: TableState) {}

  /** Leave `type` out if the batch's last column is already `_change_type`. */
  addTo(batch: Batch, type?: ChangeType): Batch {
    const { length } = batch;
    const { version, timestamp } = this.commit;
    return {
      fields: [...(type ? batch.fields : batch.fields.slice(0, -1)), ...CHANGE_FIELDS],
      columns: [
        ...batch.columns,
        ...(type ? [this.#constant(STRING, type, length)] : []),
        this.#constant(LONG, BigInt(version), length),
        this.#constant(TIMESTAMP, BigInt(Math.floor(timestamp)) * 1000n, length),
      ],
      length,
    };
  }

  #constant(type: DataType, value: string | bigint, length: number): Column {
    const key = `${type.kind} ${value}`;
    const known = this.#longest.get(key);
    if (known && known.length >= length) return slice(known, 0, length);
    return this.#longest.set(key, constantColumn(type, value, length)).get(key)!;
  }
}

/** Adds `_change_type`: one image of an update for the rows at `updated`, and `side` for the others. */
export function withUpdateImages(
  { batch, positions }: FileBatch,
  side: "delete" | "insert",
  updated: RowPositions,
): Batch {
  const types = columnOf(STRING, [
    side,
    side === "delete" ? "update_preimage" : "update_postimage",
  ]);
  const near = positionsBetween(updated, positions[0], positions.at(-1)! + 1);
  let next = 0;
  const choices = positions.map((position) => {
    while (near[next] < position) next++;
    return Number(near[next] === position);
  });
  return {
    ...batch,
    fields: [...batch.fields, CHANGE_TYPE],
    columns: [...batch.columns, take(types, choices)],
  };
}

export function withoutChangeColumns({ fields, columns, length }: Batch): Batch {
  const count = fields.length - CHANGE_FIELDS.length;
  return { fields: fields.slice(0, count), columns: columns.slice(0, count), length };
}

export function versionsOf(changes: Batch): LongColumn {
  return columnNamed(changes, COMMIT_VERSION.name) as LongColumn;
}

const signature = (length: number, firstByte: number) => length * 256 + firstByte;
const signatures = (...types: string[]) =>
  types.map((type) => signature(type.length, type.charCodeAt(0)));
// The short names are not the protocol's, but some writers have stored them.
const REMOVALS = signatures("delete", "update_preimage", "update_pre");
const ADDITIONS = signatures("insert", "update_postimage", "update_post");

/** Returns 1 for each delete and pre-image, and 0 for each insert and post-image. */
export function removalMask(changes: Batch, path = "A change file"): Uint8Array {
  const types = columnNamed(changes, CHANGE_TYPE.name) as BytesColumn;
  const { offsets, bytes, valid } = types;
  const mask = new Uint8Array(changes.length);
  for (let row = 0, previous = -1, flag = 0; row < mask.length; row++) {
    const start = offsets[row];
    const type = valid?.[row] === 0 ? 0 : signature(offsets[row + 1] - start, bytes[start]);
    if (type !== previous) {
      flag = Number(REMOVALS.includes(type));
      if (!flag && !ADDITIONS.includes(type)) throw unknownType(types, row, path);
      previous = type;
    }
    mask[row] = flag;
  }
  return mask;
}

function unknownType(types: Column, row: number, path: string): VarveError {
  return new VarveError(
    "CORRUPT_FILE",
    `${path} holds the unknown change type ${JSON.stringify(scalarReader(types)(row))}. Restore the file from a backup.`,
    { details: { path } },
  );
}
