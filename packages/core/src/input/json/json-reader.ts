import { isRecord } from "../../columns/js/records.js";
import { RawNumber } from "../../runtime/exact-json.js";
import * as types from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { DataType, Schema } from "../../schema/types.js";
import { isPaddedCode, paddedCodeProblem } from "../codes.js";
import { MAX_RECORD_LENGTH } from "../limits.js";
import { inputError } from "../locations.js";
import { isDeclared, isSkipped, type RowBlock, type ReadContext, type Reader } from "../reader.js";
import { TypeConflict, type InferredType } from "../inferred-type.js";
import { textOf } from "../text.js";
import { JsonRows, tooLong, wholeObject, type Row } from "./json-rows.js";

type OnRow = (row: Row, line: number) => void;

/** JSON Lines and JSON arrays. Rows stay objects, so a key left out differs from a null. */
export class JsonReader implements Reader {
  constructor(private readonly context: ReadContext) {}

  async infer(known: Schema, inferred: InferredType): Promise<void> {
    for await (const { data, lines } of this.read([])) {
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

  async *read(schema: Schema): AsyncGenerator<RowBlock & { data: Row[]; lines: number[] }> {
    const { file, options, streaming, refuseBlank } = this.context;
    const checked = schema.filter(
      ({ name }) => !isDeclared(name, this.context) && !isSkipped(name, options),
    );
    let [data, lines]: [Row[], number[]] = [[], []];
    const onRow: OnRow = (row, line) => {
      this.#refusePaddedCodes(row, line, checked);
      if (options.skipColumns) {
        row = Object.fromEntries(Object.entries(row).filter(([key]) => !isSkipped(key, options)));
      }
      data.push(row);
      lines.push(line);
    };
    /** Yields the rows before a bad one and then throws, so that `follow` can commit them. */
    const rowsOf = function* (parse: () => void) {
      try {
        parse();
      } finally {
        if (data.length > 0) yield { data, lines, length: data.length };
        [data, lines] = [[], []];
      }
    };
    const rows = streaming ? this.#lineByLine(onRow) : new JsonRows(file.name, onRow);
    for await (const text of textOf(file, options.encoding)) yield* rowsOf(() => rows.push(text));
    yield* rowsOf(() => rows.end());
    if (refuseBlank && rows.isBlank) {
      const problem =
        "It is empty and has no rows, so the program that wrote it may have failed. To remove rows and add none, use delete.";
      throw inputError({ file: file.name }, problem);
    }
  }

  #refusePaddedCodes(row: Row, line: number, schema: Schema): void {
    for (const { name, type } of schema) {
      const code = paddedCodeIn(row[name], type);
      if (code === undefined) continue;
      const location = { file: this.context.file.name, line, column: name };
      throw inputError(location, paddedCodeProblem(code), "INVALID_VALUE");
    }
  }

  /** Parses each line by itself, so that one bad line leaves the next ones readable. */
  #lineByLine(onRow: OnRow): Pick<JsonRows, "push" | "end" | "isBlank"> {
    const { file, reject } = this.context;
    let [pending, line] = ["", 1];
    const parse = (text: string) => {
      const row = wholeObject(text);
      if (row) return onRow(row, line);
      const found: Row[] = [];
      const rows = new JsonRows(file.name, (row) => found.push(row), line);
      rows.push(text);
      rows.end();
      for (const row of found) onRow(row, line);
    };
    const push = (arrived: string) => {
      const lines = arrived.split("\n");
      lines[0] = pending + lines[0];
      if (lines[0].length > MAX_RECORD_LENGTH) throw tooLong(file.name, line);
      pending = lines.pop()!;
      for (const text of lines) {
        try {
          parse(text);
        } catch (error) {
          if (!reject) throw error;
          reject(error, text);
        }
        line++;
      }
    };
    return { push, end: () => push("\n"), isBlank: false };
  }
}

function paddedCodeIn(value: unknown, type: DataType): string | undefined {
  if (typeof value === "string")
    return types.isNumeric(type) && isPaddedCode(value) ? value : undefined;
  if (type.kind === "array" && Array.isArray(value)) {
    return value.map((item) => paddedCodeIn(item, type.element.type)).find(Boolean);
  }
  if (type.kind !== "struct" || !isRecord(value)) return undefined;
  return type.fields.map((field) => paddedCodeIn(value[field.name], field.type)).find(Boolean);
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
