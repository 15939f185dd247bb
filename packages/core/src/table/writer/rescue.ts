/**
 * Moves the fields that do not fit a table into one column, as JSON, so that a stream goes on and
 * loses nothing.
 *
 * Values are tried a column at a time, by the code that stores them. Only a column that fails is
 * halved down to the values that do not fit, so regular rows cost one more conversion and no more.
 * Structs are entered, so that one odd member does not take its siblings with it.
 */
import { types } from "node:util";
import { isVarveError, VarveError } from "#errors";
import { inferFields } from "../../columns/infer.js";
import { buildColumn, type BuildOptions } from "../../columns/js/build-column.js";
import { getterValue, isInstance, isRecord, type JsRecord } from "../../columns/js/records.js";
import { valueReader } from "../../columns/js/value-reader.js";
import { runTransaction, type TableContext } from "../../engine/run-transaction.js";
import type { TableState } from "../../format/table-state.js";
import type { InputOptions } from "../../operations/store-rows.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { field, STRING } from "../../schema/data-types.js";
import { mergeSchemas } from "../../schema/evolve.js";
import { findField } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import { typedFields } from "../../schema/typed-fields.js";
import type { DataType, Field, Schema } from "../../schema/types.js";
import { isRowError } from "./invalid-rows.js";

/** Deeper than any type nests. A circular value gets here, and its row stays invalid. */
const MAX_JSON_DEPTH = 1000;

/** A value, split into the part that the table stores and the part that is rescued. */
interface Split {
  readonly kept: unknown;
  readonly rescued?: unknown;
}

export interface RescueOptions extends InputOptions {
  readonly column: string;
  /** Tells the keys that are left as they are, because they identify or order a change. */
  readonly isControl: (key: string) => boolean;
}

/** Gives the latest state, after adding the rescue column if the table lacks it. */
export async function withRescueColumn(
  context: TableContext,
  name: string,
  signal: AbortSignal | undefined,
): Promise<TableState> {
  const state = await context.format.latest({ signal });
  const { type } = findField(state.definition.schema, name) ?? {};
  if (type?.kind === "string") return state;
  if (type) {
    const message = `The rescue column "${name}" holds JSON text, but it is ${typeToString(type)}. Name a string column, or a new one.`;
    throw new VarveError("INVALID_ARGUMENT", message);
  }
  await runTransaction(
    context,
    {
      name: "ADD COLUMNS",
      parameters: { columns: JSON.stringify([name]) },
      async run(transaction) {
        const { schema } = transaction.state.definition;
        if (findField(schema, name)) return;
        transaction.redefine({ schema: mergeSchemas(schema, [field(name, STRING)]) });
      },
    },
    { signal },
  );
  return withRescueColumn(context, name, signal);
}

/** Gives a replacement for each row that has a field which does not fit. */
export function rescueRows(
  rows: readonly unknown[],
  state: TableState,
  options: RescueOptions,
): Map<unknown, object> {
  const records = rows.filter(isRecord);
  const { schema } = state.definition;
  const column = findField(schema, options.column)!;
  const evolved = options.mergeSchema ? withNewColumns(records, state) : schema;
  const fields = evolved.filter(({ name }) => name !== column.name);
  const replacements = new Map<unknown, object>();
  splitRecords(records, fields, options).forEach(({ kept, rescued }, index) => {
    const row = records[index];
    if (kept === row) return;
    try {
      const json = rescued === undefined ? undefined : stringifyExactJson(toJsonValue(rescued, 0));
      replacements.set(row, { ...(kept as object), [column.name]: json });
    } catch (error) {
      if (!isRowError(error)) throw error;
    }
  });
  return replacements;
}

/** Where a new field's values disagree, the earliest give its type. */
export function withNewColumns(records: readonly JsRecord[], table: TableState): Schema {
  let state = table;
  const merge = (some: readonly JsRecord[]): void => {
    try {
      const known = state.definition.schema;
      const schema = mergeSchemas(known, typedFields(inferFields(some, known)));
      if (schema !== known) state = state.evolve({ ...state.definition, schema });
    } catch (error) {
      if (!isRowError(error) && !isVarveError(error, "UNSUPPORTED_FEATURE")) throw error;
      if (some.length > 1) {
        merge(some.slice(0, some.length >>> 1));
        merge(some.slice(some.length >>> 1));
        return;
      }
      const entries = Object.entries(some[0]);
      if (entries.length > 1) for (const [key, value] of entries) merge([{ [key]: value }]);
    }
  };
  merge(records);
  return state.definition.schema;
}

function splitRecords(
  records: readonly JsRecord[],
  fields: Schema,
  options: RescueOptions,
): Split[] {
  const kept: (JsRecord | undefined)[] = [];
  const rescued: (JsRecord | undefined)[] = [];
  const move = (row: number, key: string, split: Split) => {
    (kept[row] ??= plainCopy(records[row], fields))[key] = split.kept;
    if (split.rescued === undefined) return;
    (rescued[row] ??= Object.create(null) as JsRecord)[key] = split.rescued;
  };

  const { given, unknown } = groupByField(records, fields, options.isControl);
  for (const { row, key } of unknown) {
    const value = records[row][key];
    // With mergeSchema, a null is read back as one once its column exists.
    move(row, key, {
      kept: undefined,
      rescued: options.mergeSchema ? (value ?? undefined) : value,
    });
  }
  for (const [{ type }, places] of given) {
    const values = places.map(({ row, key }) => records[row][key]);
    for (const [index, split] of misfits(values, type, { ...options, isControl: () => false })) {
      move(places[index].row, places[index].key, split);
    }
  }
  return records.map((record, row) => ({ kept: kept[row] ?? record, rescued: rescued[row] }));
}

interface Place {
  readonly row: number;
  readonly key: string;
}

/** Of keys that differ only in case, the one that is spelled as the field goes to it, or else the first. */
function groupByField(
  records: readonly JsRecord[],
  fields: Schema,
  isControl: RescueOptions["isControl"],
) {
  const given = new Map<Field, Place[]>(fields.map((target) => [target, []]));
  const unknown: Place[] = [];
  const targets = new Map<string, Field | undefined>();
  records.forEach((record, row) => {
    for (const key in record) {
      if (record[key] === undefined || isControl(key)) continue;
      if (!targets.has(key)) targets.set(key, findField(fields, key));
      const target = targets.get(key);
      const places = target && given.get(target)!;
      const isTaken =
        places?.at(-1)?.row === row ||
        (key !== target?.name && Object.hasOwn(record, target?.name ?? key));
      (places && !isTaken ? places : unknown).push({ row, key });
    }
  });
  return { given, unknown };
}

/** The copy has no prototype, so that `__proto__` is an ordinary key. */
export function plainCopy(record: JsRecord, fields: Schema): JsRecord {
  const copy = Object.create(null) as JsRecord;
  for (const key in record) copy[key] = record[key];
  if (isInstance(record)) for (const { name } of fields) copy[name] ??= getterValue(record, name);
  return copy;
}

/** The values that do not fit `type` whole, by their index. */
function* misfits(
  values: readonly unknown[],
  type: DataType,
  options: RescueOptions,
  offset = 0,
): Generator<[number, Split]> {
  if (tryBuild(values, type, options)) return;
  if (type.kind === "struct" && values.every(isRecord)) {
    for (const [index, split] of splitRecords(values, type.fields, options).entries()) {
      if (split.kept !== values[index]) yield [offset + index, split];
    }
  } else if (values.length > 1) {
    const middle = values.length >>> 1;
    yield* misfits(values.slice(0, middle), type, options, offset);
    yield* misfits(values.slice(middle), type, options, offset + middle);
  } else {
    // An array or a map is rescued whole. If it only has keys too many, the rest is stored as well.
    const known = tryBuild(values, type, { ...options, unknownKeys: "ignore" });
    yield [offset, { kept: known ? valueReader(known)(0) : null, rescued: values[0] }];
  }
}

function tryBuild(values: readonly unknown[], type: DataType, options: BuildOptions) {
  try {
    return buildColumn(values, type, {}, options);
  } catch (error) {
    if (isVarveError(error)) return undefined;
    throw error;
  }
}

/** Gives what JSON lacks the spelling that a write accepts for it. */
export function toJsonValue(value: unknown, depth: number): unknown {
  if (depth > MAX_JSON_DEPTH)
    throw new VarveError("LIMIT_EXCEEDED", "A value is nested too deeply.");
  const below = (item: unknown) => toJsonValue(item, depth + 1);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (types.isUint8Array(value)) return Buffer.from(value).toString("base64");
  if (
    Array.isArray(value) ||
    types.isTypedArray(value) ||
    types.isMap(value) ||
    types.isSet(value)
  ) {
    return Array.from(value as Iterable<unknown>, below);
  }
  if (!isRecord(value) || typeof value.toJSON === "function") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, below(item)]));
}
