/** Gives a copy the definition that its source has now, keeping the copy's files where it can. */
import { isDeepStrictEqual } from "node:util";
import { isVarveError, VarveError } from "#errors";
import type { Transaction } from "../../engine/transaction.js";
import type { TableDefinition, TableState } from "../../format/table-state.js";
import { childFields, sameType, withChildFields } from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import { schemaToString } from "../../schema/type-text.js";
import type { Field, Schema } from "../../schema/types.js";

/** Returns false if none of the copy's files can stay. */
export function followDefinition(transaction: Transaction, wanted: TableDefinition): boolean {
  const { base } = transaction;
  const { definition: current, capabilities } = base;
  const properties = { ...current.properties, ...wanted.properties };
  const { partitionBy, sortBy = [], clusterBy = [], constraints } = wanted;
  const rest = { partitionBy, sortBy, clusterBy, constraints, properties };
  const schema = aligned(wanted.schema, current.schema, false);
  const attempts = [
    { schema, replacesAllRows: false },
    { schema, replacesAllRows: true },
    // Iceberg never lets a column become NOT NULL.
    { schema: aligned(wanted.schema, current.schema, true), replacesAllRows: false },
  ];
  let refusal: VarveError | undefined;
  for (const { schema, replacesAllRows } of attempts) {
    try {
      const evolved = base.evolve({ ...rest, schema }, { replacesAllRows });
      if (isDeepStrictEqual(comparable(evolved), comparable(base))) return true;
      transaction.redefine({ ...rest, schema }, { replacesAllRows });
    } catch (error) {
      if (!isVarveError(error)) throw error;
      refusal = error;
      continue;
    }
    const isPartitionedAlike = isDeepStrictEqual(partitionBy, current.partitionBy);
    return !replacesAllRows && (isPartitionedAlike || capabilities.partitionEvolution);
  }
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `The copy cannot follow a change to its source, so copy to a new place. ${refusal!.message}`,
    { cause: refusal },
  );
}

function comparable({ definition, details }: TableState) {
  const { schema, sortBy = [], clusterBy = [], ...rest } = definition;
  const marks = schema.map(({ identity }) => identity?.highWaterMark);
  return { ...rest, sortBy, clusterBy, marks, schema: schemaToString(schema), details };
}

/**
 * Gives each wanted field the identity of the copy's field of that name. A new name in the place of
 * an old one of the same type is taken for a rename. A wrong guess costs only time, because files
 * are compared with their source after any change of columns.
 */
function aligned(wanted: Schema, current: Schema, loosens: boolean): Field[] {
  return wanted.map((field, index) => {
    const inPlace = current.at(index);
    const isRenamed =
      inPlace && !findField(wanted, inPlace.name) && sameType(inPlace.type, field.type);
    const old = findField(current, field.name) ?? (isRenamed ? inPlace : undefined);
    const nullable = field.nullable || (loosens && (old?.nullable ?? true));
    if (!old) return { ...field, nullable };
    const children = childFields(field.type);
    const type =
      old.type.kind === field.type.kind
        ? withChildFields(field.type, aligned(children, childFields(old.type), loosens))
        : field.type;
    const { id, physicalName, initialDefault, writeDefault } = old;
    const native = field.native ? { ...old.native, ...field.native } : old.native;
    return { ...field, type, nullable, id, physicalName, initialDefault, writeDefault, native };
  });
}
