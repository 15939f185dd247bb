/**
 * Reductions of changes by key. They treat the changes as a multiset, in which a removed row cancels
 * an equal added one, so they also hold where a key is null or occurs more than once.
 */
import { asStructColumn, columnNamed, selectColumns, withColumn } from "../columns/batch.js";
import type { Batch, Column } from "../columns/column.js";
import { KeyIndex } from "../columns/key-index.js";
import { columnOf } from "../columns/scalars.js";
import { take, takeBatch } from "../columns/take.js";
import { CHANGE_TYPE } from "../engine/change-log.js";
import { field, STRING, structType } from "../schema/data-types.js";
import type { Field, Schema } from "../schema/types.js";
import { removalMask, versionsOf } from "./change-rows.js";

const TYPES = ["delete", "insert", "update_preimage", "update_postimage", "update"];
const [DELETE, INSERT, PREIMAGE, POSTIMAGE, UPDATE] = TYPES.keys();
const NONE = -1;

export function beforeField(shown: Schema): Field {
  return field("_before", structType(shown));
}

const columnsNamed = (batch: Batch, names: readonly string[]) =>
  names.map((name) => columnNamed(batch, name));

/**
 * Pairs each removed row with the first unpaired added row that has equal `columns`, and the
 * reverse. Returns each row's partner, or NONE.
 */
function partners(columns: readonly Column[], removed: Uint8Array): Int32Array {
  const index = new KeyIndex();
  const keys = index.add(columns);
  const partner = new Int32Array(keys.length).fill(NONE);
  // Each key has a queue of unpaired rows, which are either all removals or all additions.
  const first = new Int32Array(index.size).fill(NONE);
  const last = new Int32Array(index.size);
  const next = new Int32Array(keys.length).fill(NONE);
  keys.forEach((key, row) => {
    const waiting = first[key];
    if (waiting === NONE) {
      first[key] = last[key] = row;
    } else if (removed[waiting] === removed[row]) {
      next[last[key]] = row;
      last[key] = row;
    } else {
      first[key] = next[waiting];
      partner[waiting] = row;
      partner[row] = waiting;
    }
  });
  return partner;
}

function takeAs(changes: Batch, rows: readonly number[], types: readonly number[]): Batch {
  const typeColumn = take(columnOf(STRING, TYPES), Uint32Array.from(types));
  return withColumn(takeBatch(changes, Uint32Array.from(rows)), CHANGE_TYPE, typeColumn);
}

/** Drops each pair of a removal and an addition of equal rows. */
export function cancelOpposites(changes: Batch, compared: Schema): Batch {
  if (compared.length === 0) return changes;
  const names = compared.map(({ name }) => name);
  const partner = partners(columnsNamed(changes, names), removalMask(changes));
  const rows = Uint32Array.from(partner.keys());
  return takeBatch(
    changes,
    rows.filter((row) => partner[row] === NONE),
  );
}

/**
 * Reduces each key's changes to a delete, an insert, or a pre-image and a post-image, with the
 * version of its last change.
 */
export function netChanges(all: Batch, key: readonly string[], compared: Schema): Batch {
  const changes = cancelOpposites(all, compared);
  const removed = removalMask(changes);
  const rows: number[] = [];
  const types: number[] = [];
  const commits: number[] = [];
  partners(columnsNamed(changes, key), removed).forEach((other, row) => {
    if (other === NONE) {
      rows.push(row);
      types.push(removed[row] ? DELETE : INSERT);
      commits.push(row);
    } else if (other < row) {
      rows.push(removed[row] ? row : other, removed[row] ? other : row);
      types.push(PREIMAGE, POSTIMAGE);
      commits.push(row, row);
    }
  });
  const net = takeAs(changes, rows, types);
  const stamps = Uint32Array.from(commits);
  // The last two columns are the commit's version and time.
  const stamped = changes.columns.slice(-2).map((column) => take(column, stamps));
  return { ...net, columns: [...net.columns.slice(0, -2), ...stamped] };
}

/**
 * Joins a removal and an addition of one key into an `update` row. With `perCommit`, both must be
 * in the same commit.
 */
export function pairUpdates(
  changes: Batch,
  key: readonly string[],
  shown: Schema,
  perCommit: boolean,
): Batch {
  const removed = removalMask(changes);
  const keys = [...columnsNamed(changes, key), ...(perCommit ? [versionsOf(changes)] : [])];
  const rows: number[] = [];
  const types: number[] = [];
  const before: number[] = [];
  partners(keys, removed).forEach((other, row) => {
    if (removed[row] && other !== NONE) return;
    rows.push(row);
    types.push(removed[row] ? DELETE : other === NONE ? INSERT : UPDATE);
    before.push(other);
  });
  const names = shown.map(({ name }) => name);
  const images = take(asStructColumn(selectColumns(changes, names)), Int32Array.from(before));
  return withColumn(takeAs(changes, rows, types), beforeField(shown), images);
}
