/**
 * Reads a commit's files under another version's schema. A file's statistics and partition values
 * use the names and types of its own commit. Where those differ, the rows are first read under the
 * commit's schema, and then renamed, widened and filtered.
 */
import { columnNamed } from "../columns/batch.js";
import type { Batch, Column } from "../columns/column.js";
import { defaultScalar } from "../columns/default-values.js";
import { constantColumn } from "../columns/scalars.js";
import { filterBatch } from "../columns/take.js";
import type { TableView } from "../engine/deleted-rows.js";
import { readFiles, type FileBatch, type FileRows } from "../engine/read-files.js";
import type { ReadRequest } from "../engine/read-files.js";
import { cast } from "../expression/binding/nodes.js";
import { evaluate, matchingRows } from "../expression/evaluate.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import { isNested, sameType } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import type { Field, Schema } from "../schema/types.js";
import { isSameColumn } from "./schema-changes.js";

const counterpart = (own: Schema, wanted: Field) => own.find((old) => isSameColumn(old, wanted));

/**
 * Whether each wanted column either has the same name and type in `own`, or is absent from it under
 * any name.
 */
export function isUnchanged(own: Schema, wanted: Schema): boolean {
  return wanted.every((now) => {
    const old = findField(own, now.name);
    if (!old) return !counterpart(own, now);
    if (old.name !== now.name || !isSameColumn(old, now)) return false;
    return old.type.kind === "struct" && now.type.kind === "struct"
      ? isUnchanged(old.type.fields, now.type.fields)
      : sameType(old.type, now.type);
  });
}

/**
 * Returns the field to read for `wanted`. The file reader maps nested fields itself, so a renamed
 * nested column needs only a name that cannot clash.
 */
function toRead(own: Schema, wanted: Field): Field | undefined {
  const old = counterpart(own, wanted);
  if (!old || !isNested(old.type)) return old;
  if (old.name === wanted.name) return wanted;
  const physicalName = wanted.physicalName ?? old.name;
  return { ...wanted, name: `${wanted.name} (formerly ${old.name})`, physicalName };
}

function converted(batch: Batch, read: Field | undefined, { type, initialDefault }: Field): Column {
  if (!read) return constantColumn(type, defaultScalar(initialDefault, type), batch.length);
  return evaluate(cast({ kind: "column", type: read.type, path: [read.name] }, type), batch);
}

/**
 * Like `readFiles`, but the requested fields belong to another version's schema. The `hidden`
 * fields are added after them.
 */
export async function* readAsOtherColumns(
  view: TableView,
  files: AnyIterable<FileRows>,
  { fields, filter, ...request }: ReadRequest,
  hidden: Schema,
): AsyncGenerator<FileBatch> {
  const sources = fields.map((wanted) => toRead(view.state.definition.schema, wanted));
  const stored = [...new Set(sources.filter((source) => source !== undefined)), ...hidden];
  for await (const read of readFiles(view, files, { ...request, fields: stored })) {
    const columns = [
      ...fields.map((wanted, at) => converted(read.batch, sources[at], wanted)),
      ...hidden.map(({ name }) => columnNamed(read.batch, name)),
    ];
    const batch = { fields: [...fields, ...hidden], columns, length: read.batch.length };
    const mask = filter && matchingRows(filter, batch);
    yield {
      file: read.file,
      batch: mask ? filterBatch(batch, mask) : batch,
      positions: mask ? read.positions.filter((_, row) => mask[row]) : read.positions,
    };
  }
}
