import type { Batch } from "../../columns/column.js";
import { buildColumn } from "../../columns/js/build-column.js";
import { showValue } from "../../columns/value-errors.js";
import { ColumnInput } from "../../engine/write-input.js";
import * as types from "../../schema/data-types.js";
import type { Field, Schema } from "../../schema/types.js";
import { countOf, describeLocation, inputError, withLocation } from "../locations.js";
import { isSkipped, type RowBlock, type ReadContext, type Reader } from "../reader.js";
import type { InferredType } from "../inferred-type.js";
import { BadCell, cellConverter } from "./cells.js";
import { Conventions, AmbiguousValue } from "./conventions.js";
import { isBlank, isTotal, type CsvRecord } from "./csv-records.js";
import { openRows, type CsvRows } from "./csv-rows.js";
import { fieldFinder, newColumnName } from "./header.js";
import type { Layout } from "./layout.js";

interface CsvColumn {
  readonly index: number;
  readonly heading: string;
  /** Its name in the table, or as a new column. */
  readonly name: string;
  readonly field: Field | undefined;
  readonly skipped: boolean;
}

export class CsvReader implements Reader {
  #layout: Layout | undefined;
  #conventions: Conventions | undefined;

  constructor(private readonly context: ReadContext) {}

  async infer(known: Schema, inferred: InferredType): Promise<void> {
    const rows = await this.#open(known);
    const columns = this.#columns(known);
    const added = columns.filter(({ field, skipped }) => !field && !skipped);
    for (const { name } of columns) inferred.mention(name);
    if (added.length === 0) return void (await rows.close());
    const conventions = (this.#conventions = this.#newConventions(columns));
    await this.#profile(rows, conventions);
    for (const profile of conventions.columns) profile.finish();
    for (const column of added) {
      const found = this.#typeOf(column, conventions);
      if (found) inferred.member(column.name).addText(found);
      else if (column.heading !== "") inferred.member(column.name);
    }
  }

  async *read(schema: Schema): AsyncGenerator<RowBlock> {
    const { file, note } = this.context;
    const rows = await this.#open(schema);
    let last: CsvRecord | undefined;
    try {
      const columns = this.#columns(schema);
      this.#refuseUnknown(columns, schema);
      const conventions = (this.#conventions ??= this.#newConventions(columns));
      for await (const records of rows.blocks) {
        yield* this.#blocks(records, columns, conventions);
        last = records.at(-1);
      }
    } finally {
      await rows.close();
    }
    if (last && isTotal(last.cells[0])) {
      note(
        `${describeLocation(this.#location(last.line))}: took what looks like a total as a row (see \`skipFooter\`).`,
      );
    }
    if (rows.emptyRows() === 0) return;
    const skipped = countOf(rows.emptyRows(), "empty row");
    note(`${file.name}: skipped ${skipped} (see \`keepEmptyRows\`).`);
  }

  async #open(known: Schema): Promise<CsvRows> {
    const rows = await openRows(this.context, known, this.#layout);
    this.#layout = rows.layout;
    return rows;
  }

  #location(line: number, column?: CsvColumn) {
    return {
      file: this.context.file.name,
      line,
      column: column && (column.heading || column.name),
    };
  }

  #columns(schema: Schema): CsvColumn[] {
    const { headings, firstDataLine } = this.#layout!;
    const find = fieldFinder(schema);
    const taken = new Set<string>();
    return headings.map((heading, index) => {
      const fresh = heading === "" ? `_c${index}` : newColumnName(heading);
      const field = find(heading || fresh);
      const name = field?.name ?? fresh;
      const skipped = [heading, name].some((spelling) => isSkipped(spelling, this.context.options));
      const column = { index, heading, name, field, skipped };
      if (!skipped && taken.size === taken.add(name.toLowerCase()).size) {
        const location = this.#location(firstDataLine - 1, column);
        throw inputError(location, "The header names this column twice. Rename one of the two.");
      }
      return column;
    });
  }

  #refuseUnknown(columns: readonly CsvColumn[], schema: Schema): void {
    const unknown = columns.find(({ field, skipped, heading }) => !field && !skipped && heading);
    if (!unknown) return;
    const names = schema.map(({ name }) => name);
    const advice = columns.some(({ field }) => field)
      ? "Add it with `mergeSchema`, or leave it out with `skipColumns`."
      : "No heading matches: check `delimiter`, `headerLine` and `header: false`.";
    throw inputError(
      this.#location(this.#layout!.firstDataLine - 1, unknown),
      `The table has no such column. It has ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}. ${advice}`,
      "SCHEMA_MISMATCH",
    );
  }

  #newConventions(columns: readonly CsvColumn[]): Conventions {
    const declared = columns.map(({ field, skipped }) => (skipped ? types.STRING : field?.type));
    return new Conventions(declared, this.#layout!.dialect.delimiter, this.context.options);
  }

  async #profile(rows: CsvRows, conventions: Conventions): Promise<void> {
    for await (const records of rows.blocks) {
      conventions.observe(records);
      this.context.onInferring();
    }
    conventions.exhausted = true;
  }

  #typeOf(column: CsvColumn, conventions: Conventions) {
    const profile = conventions.columns[column.index];
    if (profile.firstText) {
      const location = describeLocation(this.#location(profile.firstText.line, column));
      const value = showValue(profile.firstText.text);
      this.context.note(
        `${location}: ${value} makes the column text (see \`nullValues\`, \`schema\`).`,
      );
    }
    const example = profile.ambiguous[","] ?? profile.ambiguous["."] ?? { text: "", line: 0 };
    try {
      return profile.found(() => conventions.markOf(column.index, example.text));
    } catch (error) {
      if (!(error instanceof AmbiguousValue)) throw error;
      throw inputError(this.#location(example.line, column), error.message);
    }
  }

  /** If a value is ambiguous, looks for evidence in these records, then in the file, then fails. */
  async *#blocks(
    records: readonly CsvRecord[],
    columns: readonly CsvColumn[],
    conventions: Conventions,
  ): AsyncGenerator<RowBlock> {
    const { file, reject } = this.context;
    for (let attempt = 0; ; attempt++) {
      const isFinal = attempt === 2;
      let batch: Batch;
      try {
        batch = this.#batch(records, columns, conventions, isFinal);
      } catch (error) {
        if (error instanceof AmbiguousValue) {
          if (attempt === 0) conventions.observe(records);
          else if (!file.rereadable) conventions.exhausted = true;
          else if (!conventions.exhausted) await this.#profile(await this.#open([]), conventions);
          continue;
        }
        if (records.length > 1 && this.context.streaming) {
          for (const record of records) yield* this.#blocks([record], columns, conventions);
          return;
        }
        if (!reject) throw error;
        return reject(error, records[0].cells.join(this.#layout!.dialect.delimiter));
      }
      const lines = records.map(({ line }) => line);
      yield { data: new ColumnInput(batch), length: batch.length, lines };
      return;
    }
  }

  #batch(
    records: readonly CsvRecord[],
    columns: readonly CsvColumn[],
    conventions: Conventions,
    isFinal: boolean,
  ): Batch {
    const { options } = this.context;
    const kept = columns.filter(({ field, skipped }) => field && !skipped);
    for (const column of columns.filter(({ field, skipped }) => !field && !skipped)) {
      const filled = records.find(({ cells }) => !isBlank(cells[column.index]));
      if (!filled) continue;
      const problem = `The column has values and no name. Name it, or give \`skipColumns\` ${column.name}.`;
      throw inputError(this.#location(filled.line, column), problem);
    }
    const built = kept.map((column) => {
      const { index, field } = column;
      const convert = cellConverter({ type: field!.type, index, conventions, options });
      const values = new Array<unknown>(records.length);
      let row = 0;
      try {
        for (; row < records.length; row++) {
          const cell = records[row].cells[index];
          values[row] = cell === null ? null : convert(cell);
        }
        const site = { column: column.heading, rowOf: (row: number) => row };
        return buildColumn(values, field!.type, site, { epochUnit: options.epochUnit });
      } catch (error) {
        if (error instanceof BadCell || (error instanceof AmbiguousValue && isFinal)) {
          throw inputError(
            this.#location(records[row].line, column),
            error.message,
            "INVALID_VALUE",
          );
        }
        throw withLocation(error, (row) => this.#location(records[row].line));
      }
    });
    return { fields: kept.map(({ field }) => field!), columns: built, length: records.length };
  }
}
