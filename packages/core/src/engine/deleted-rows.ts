import type { Folder, RequestOptions } from "#storage";
import type { Batch } from "../columns/column.js";
import { KeyIndex } from "../columns/key-index.js";
import { unionPositions } from "../columns/positions.js";
import type { FileReader } from "../data-files/file-reader.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import { openDataFile } from "../format/file-formats.js";
import type { TableState } from "../format/table-state.js";
import type { Schema } from "../schema/types.js";
import { schemaToString } from "../schema/type-text.js";

/** A table at one version, with the folder that its files are read from. */
export interface TableView {
  readonly folder: Folder;
  readonly state: TableState;
}

export const NO_POSITIONS: RowPositions = new Uint32Array(0);

const keyIndexes = new WeakMap<Batch, KeyIndex>();

function indexOf(keys: Batch): KeyIndex {
  let index = keyIndexes.get(keys);
  if (!index) {
    index = new KeyIndex();
    index.add(keys.columns);
    keyIndexes.set(keys, index);
  }
  return index;
}

function groupByFields(keys: readonly Batch[]): { fields: Schema; indexes: KeyIndex[] }[] {
  const groups = new Map<string, { fields: Schema; indexes: KeyIndex[] }>();
  for (const batch of keys.filter(({ length }) => length > 0)) {
    const name = `${batch.fields.map(({ id }) => id).join()} ${schemaToString(batch.fields)}`;
    const group = groups.get(name) ?? { fields: batch.fields, indexes: [] };
    group.indexes.push(indexOf(batch));
    groups.set(name, group);
  }
  return [...groups.values()];
}

/** The positions of a file's deleted rows, whether they were deleted by position or by key. */
export async function deletedRows(
  { folder, state }: TableView,
  file: DataFile,
  { signal, opened }: RequestOptions & { opened?: FileReader } = {},
): Promise<RowPositions> {
  if (file.deleteFileCount === 0) return NO_POSITIONS;
  const deletes = await state.readDeletes(file, { signal });
  let deleted = deletes.positions ?? NO_POSITIONS;
  for (const { fields, indexes } of groupByFields(deletes.keys ?? [])) {
    opened ??= await openDataFile(folder, file, { signal });
    const keys = opened.project(fields, {
      matchBy: state.matchColumnsBy,
      constants: file.constants,
    });
    const found: number[] = [];
    for (let group = 0; group < opened.rowGroups.length; group++) {
      for (const { batch, positions } of await keys.read(group, { positions: true, signal })) {
        const hits = indexes.map((index) => index.find(batch.columns));
        for (let row = 0; row < batch.length; row++) {
          if (hits.some((hit) => hit[row] >= 0)) found.push(positions![row]);
        }
      }
    }
    deleted = unionPositions(deleted, Uint32Array.from(found));
  }
  return deleted;
}
