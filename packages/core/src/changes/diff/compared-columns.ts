/** Lines up the columns of two versions, so that their rows can be compared. */
import type { Batch } from "../../columns/column.js";
import { defaultScalar } from "../../columns/default-values.js";
import { constantColumn } from "../../columns/scalars.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { readFiles, type FileRows } from "../../engine/read-files.js";
import { cast } from "../../expression/binding/nodes.js";
import { evaluate } from "../../expression/evaluate.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
import { childFields, field, isNested, sameType, STRING } from "../../schema/data-types.js";
import { withChildFields } from "../../schema/data-types.js";
import { isWidening } from "../../schema/evolve.js";
import { findField, pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { DataType, Field, FieldPath, Schema } from "../../schema/types.js";
import { isSameColumn } from "../schema-changes.js";

/** One way in which the columns of two versions differ. */
export interface SchemaChange {
  change: "added" | "dropped" | "renamed" | "retyped";
  /** The column's path, as the later version has it unless it was dropped. */
  column: string;
  /** The name, for a rename, and otherwise the type. Null where the column did not exist. */
  from: string | null;
  to: string | null;
}

/** A column of the result, and what each version reads for it. */
export interface ComparedColumn {
  readonly field: Field;
  readonly before: Field | undefined;
  readonly after: Field;
}

const counterpart = (fields: Schema, wanted: Field) =>
  fields.find((each) => isSameColumn(each, wanted));

export function schemaChanges(before: Schema, after: Schema, at: FieldPath = []): SchemaChange[] {
  const dropped = before
    .filter((old) => !counterpart(after, old))
    .map((old) => changeOf("dropped", [...at, old.name], typeText(old), null));
  const others = after.flatMap((now) => {
    const old = counterpart(before, now);
    const path = [...at, now.name];
    if (!old) return [changeOf("added", path, null, typeText(now))];
    const renamed = old.name === now.name ? [] : [changeOf("renamed", path, old.name, now.name)];
    return [...renamed, ...typeChanges(old, now, path)];
  });
  return [...dropped, ...others];
}

function typeChanges(old: Field, now: Field, path: FieldPath): SchemaChange[] {
  const isAlike = isNested(now.type) && old.type.kind === now.type.kind;
  const isSame = old.nullable === now.nullable && (isAlike || sameType(old.type, now.type));
  const own = isSame ? [] : [changeOf("retyped", path, typeText(old), typeText(now))];
  if (!isAlike) return own;
  const [from, to] = [childFields(old.type), childFields(now.type)];
  return own.concat(
    now.type.kind === "struct"
      ? schemaChanges(from, to, path)
      : to.flatMap((child, index) => typeChanges(from[index], child, [...path, child.name])),
  );
}

const typeText = ({ type, nullable }: Field) => typeToString(type) + (nullable ? "" : " not null");

function changeOf(
  change: SchemaChange["change"],
  path: FieldPath,
  from: string | null,
  to: string | null,
): SchemaChange {
  return { change, column: pathToString(path), from, to };
}

/** The columns of `after`, each with a type that holds the values of both versions. */
export function comparedColumns(before: Schema, after: Schema): ComparedColumn[] {
  // Replacing a table gives every column a new id, and then only names can relate them.
  const isReplaced = !after.some((now) => counterpart(before, now));
  return after.map((now) => {
    const old = isReplaced ? findField(before, now.name) : counterpart(before, now);
    const type = old ? commonType(old.type, now.type) : now.type;
    // The file reader maps the members of a nested column itself.
    const toRead = (own: Field) =>
      type && isNested(type) && isNested(own.type) && old && isSameColumn(old, now)
        ? { ...own, type }
        : own;
    const isComparable = type && (!old || isSameColumn(old, now) || sameType(old.type, now.type));
    const result = field(now.name, isComparable ? type : STRING);
    return { field: result, before: old && toRead(old), after: toRead(now) };
  });
}

function commonType(from: DataType, to: DataType): DataType | undefined {
  if (isNested(to) && from.kind === to.kind) {
    const older = childFields(from);
    const children = childFields(to).map((child, index) => {
      const old = to.kind === "struct" ? counterpart(older, child) : older[index];
      const type = old ? commonType(old.type, child.type) : child.type;
      return type && { ...child, type, nullable: child.nullable || (old?.nullable ?? true) };
    });
    return children.every((child) => child !== undefined)
      ? withChildFields(to, children)
      : undefined;
  }
  if (sameType(from, to) || isWidening(from, to) || from.kind === "void") return to;
  return isWidening(to, from) || to.kind === "void" ? from : undefined;
}

/** Reads one version's rows as the compared columns. */
export async function* readCompared(
  view: TableView,
  files: AnyIterable<FileRows>,
  { columns, side }: { columns: readonly ComparedColumn[]; side: "before" | "after" },
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  const stored = columns.flatMap((column) => column[side] ?? []);
  const fields = columns.map((column) => column.field);
  for await (const { batch } of readFiles(view, files, { fields: stored, signal })) {
    const values = columns.map(({ field: { type }, after, [side]: own }) =>
      own
        ? evaluate(cast({ kind: "column", type: own.type, path: [own.name] }, type), batch)
        : constantColumn(type, defaultScalar(after.initialDefault, type), batch.length),
    );
    yield { fields, columns: values, length: batch.length };
  }
}
