import { messageOf } from "#errors";
import { isRecord } from "../../columns/js/records.js";
import { parseExactJson, RawNumber } from "../../runtime/exact-json.js";
import * as types from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { DataType, Schema } from "../../schema/types.js";
import { inputError } from "../locations.js";
import { isSkipped, type RowBlock, type ReadContext, type Reader } from "../reader.js";
import { TypeConflict, type InferredType } from "../inferred-type.js";
import { textOf } from "../text.js";
import { LineSplitter, ObjectSplitter, type JsonRecord } from "./json-records.js";

type Row = Record<string, unknown>;

/** JSON Lines and JSON arrays. Rows stay objects, so a key left out differs from a null. */
export class JsonReader implements Reader {
  constructor(private readonly context: ReadContext) {}

  async infer(known: Schema, inferred: InferredType): Promise<void> {
    for await (const { data, lines } of this.read()) {
      for (const key of Object.keys(data[0])) inferred.mention(key);
      data.forEach((row, index) => {
        try {
          addMembers(row, known, () => inferred);
        } catch (error) {
          if (!(error instanceof TypeConflict)) throw error;
          throw error.at({ file: this.context.file.name, line: lines[index] });
        }
      });
      this.context.onInferring();
    }
  }

  async *read(): AsyncGenerator<RowBlock & { data: Row[]; lines: number[] }> {
    const { file, options } = this.context;
    const splitter = this.context.streaming
      ? new LineSplitter(file.name)
      : new ObjectSplitter(file.name);
    for await (const text of textOf(file, options.encoding))
      yield* this.#parse(splitter.push(text));
    yield* this.#parse(splitter.end());
  }

  /** Yields the rows before a bad one and then throws, so that `follow` can commit them. */
  *#parse(records: readonly JsonRecord[]) {
    const data: Row[] = [];
    const lines: number[] = [];
    try {
      for (const record of records) {
        const row = this.#parseRow(record);
        if (!row) continue;
        data.push(row);
        lines.push(record.line);
      }
    } finally {
      if (data.length > 0) yield { data, lines, length: data.length };
    }
  }

  #parseRow({ text, line }: JsonRecord): Row | undefined {
    const { file, options, reject } = this.context;
    try {
      const row = parseExactJson(text, { rawDecimals: true });
      if (!isRecord(row)) throw new Error("A row must be a JSON object.");
      if (!options.skipColumns) return row;
      return Object.fromEntries(Object.entries(row).filter(([key]) => !isSkipped(key, options)));
    } catch (cause) {
      const error = inputError({ file: file.name, line }, messageOf(cause).replace(/\s+/g, " "));
      if (!reject) throw error;
      reject(error, text);
      return undefined;
    }
  }
}

/** `inferredOf` is lazy, so that a known struct is recorded only if it has a new field. */
function addMembers(row: Row, known: Schema, inferredOf: () => InferredType): void {
  for (const key of Object.keys(row)) {
    const field = findField(known, key);
    if (field) addToKnown(row[key], field.type, () => inferredOf().member(key));
    else addValue(row[key], inferredOf().member(key));
  }
}

function addToKnown(value: unknown, type: DataType, inferredOf: () => InferredType): void {
  if (type.kind === "struct" && isRecord(value)) addMembers(value, type.fields, inferredOf);
  if (type.kind !== "array" || !Array.isArray(value)) return;
  for (const item of value) addToKnown(item, type.element.type, () => inferredOf().element());
}

function addValue(value: unknown, inferred: InferredType): void {
  if (value === null) return;
  if (typeof value === "string") return inferred.addType(types.STRING);
  if (typeof value === "boolean") return inferred.addType(types.BOOLEAN);
  if (typeof value === "number" || typeof value === "bigint" || value instanceof RawNumber) {
    return inferred.addNumbers(String(value));
  }
  if (Array.isArray(value)) {
    const element = inferred.element();
    for (const item of value) addValue(item, element);
  } else {
    inferred.addObject();
    addMembers(value as Row, [], () => inferred);
  }
}
