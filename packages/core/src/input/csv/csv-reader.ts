import type { Batch } from "../../columns/column.js";
import { buildColumn } from "../../columns/js/build-column.js";
import { unescapeFormula } from "../../columns/text/formulas.js";
import { showValue } from "../../columns/value-errors.js";
import { ColumnInput } from "../../engine/write-input.js";
import * as types from "../../schema/data-types.js";
import { plainName } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { countOf, describeLocation, inputError, withLocation } from "../locations.js";
import { isDeclared, isSkipped, type RowBlock, type ReadContext, type Reader } from "../reader.js";
import type { InferredType } from "../inferred-type.js";
import { BadCell, cellConverter } from "./cells.js";
import { ClosingTotal } from "./closing-total.js";
import { Conventions, AmbiguousValue } from "./conventions.js";
import { isBlank, type CsvRecord } from "./csv-records.js";
import type { CsvRows, OpenRows } from "./csv-rows.js";
import { fieldFinder } from "./header.js";
import type { Layout } from "./layout.js";
import { spreadsheetDamage, type Cell } from "./number-shapes.js";

interface CsvColumn {
  readonly index: number;
  readonly heading: string;
  /** Its name in the table, or as a new column. */
  readonly name: string;
  readonly field: Field | undefined;
  readonly skipped: boolean;
}

/** Gives types to rows of text cells, which come from a CSV file or from a sheet of a workbook. */
export class CsvReader implements Reader {
  #layout: Layout | undefined;
  #conventions: Conventions | undefined;
  #total = new ClosingTotal();

  constructor(
    private readonly context: ReadContext,
    private readonly openRows: OpenRows,
  ) {}

  async infer(known: Schema, inferred: InferredType): Promise<void> {
    const rows = await this.#open(known);
    const columns = this.#columns(known);
    const added = columns.filter(({ field, skipped }) => !field && !skipped);
    for (const { name } of columns) inferred.mention(name);
    if (added.length === 0) return void (await rows.close());
    const conventions = (this.#conventions = this.#newConventions(columns));
    await this.#profile(rows, conventions);
    for (const profile of conventions.columns) profile.finish();
    // Lists are found first, so that their commas are no evidence for the other columns.
    for (const column of added) this.#keepListAsText(column, conventions);
    for (const column of added) {
      if (column.name !== column.heading && column.heading !== "") {
        this.context.note(
          `${describeLocation({ file: this.context.file.name, column: column.heading })}: named it ${column.name}.`,
        );
      }
      const found = this.#typeOf(column, conventions);
      if (found) inferred.member(column.name).addText(found);
      else if (column.heading !== "") inferred.member(column.name);
    }
  }

  async *read(schema: Schema): AsyncGenerator<RowBlock> {
    const { file, note, options, streaming } = this.context;
    this.#total = new ClosingTotal();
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
    if (last && !streaming && options.skipFooter !== 0 && this.#total.matches(last)) {
      const more = (options.skipFooter ?? 0) + 1;
      throw inputError(
        this.#location(last.line),
        `The last row is the total of the rows above it. Leave it out with \`skipFooter: ${more}\`, or keep it with \`skipFooter: 0\`.`,
      );
    }
    if (rows.emptyRows() === 0) return;
    const skipped = countOf(rows.emptyRows(), "empty row");
    note(`${file.name}: skipped ${skipped} (see \`keepEmptyRows\`).`);
  }

  async #open(known: Schema): Promise<CsvRows> {
    const rows = await this.openRows(known, this.#layout);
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
    const { declared, options } = this.context;
    // A table that has no column ids cannot have a name such as `Net Weight`. A new one gets them.
    const keepsNames =
      schema.every((field) => declared.includes(field)) ||
      schema.some(({ id }) => id !== undefined);
    return headings.map((written, index) => {
      const heading = (
        options.escapeFormulas === false ? written : unescapeFormula(written)
      ).replace(/\s*[\r\n]\s*/g, " ");
      const fresh = heading === "" ? `_c${index}` : keepsNames ? heading : plainName(heading);
      const field = find(heading || fresh);
      const name = field?.name ?? fresh;
      const skipped = [heading, plainName(heading), name].some((spelling) =>
        isSkipped(spelling, options),
      );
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

  #keepListAsText(column: CsvColumn, conventions: Conventions): void {
    const profile = conventions.columns[column.index];
    const { list } = profile.shapes;
    if (
      !list ||
      !this.#decide(list, column, () => conventions.isList(column.index, column.heading))
    )
      return;
    profile.kind = "text";
    const location = describeLocation(this.#location(list.line, column));
    this.context.note(
      `${location}: took ${showValue(list.text)} for a list, so the column is text (see \`schema\`).`,
    );
  }

  /** Reports an ambiguity at the cell that shows it. */
  #decide<T>(example: Cell, column: CsvColumn, decide: () => T): T {
    try {
      return decide();
    } catch (error) {
      if (!(error instanceof AmbiguousValue)) throw error;
      throw inputError(this.#location(example.line, column), error.message);
    }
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
    const damage = profile.kind === "number" && spreadsheetDamage(profile.shapes, column.heading);
    if (damage)
      throw inputError(this.#location(damage.line, column), damage.problem, "INVALID_VALUE");
    return this.#decide(example, column, () =>
      profile.found(() => conventions.markOf(column.index, example.text)),
    );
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
    const numbers = new Map<number, unknown[]>();
    const built = kept.map((column) => {
      const { index, field } = column;
      const declared = isDeclared(column.name, this.context);
      const convert = cellConverter({ type: field!.type, index, conventions, options, declared });
      const values = new Array<unknown>(records.length);
      if (types.isNumeric(field!.type)) numbers.set(index, values);
      let row = 0;
      try {
        for (; row < records.length; row++) {
          const cell = records[row].cells[index];
          values[row] = cell === null ? null : convert(cell, records[row].isNumber?.[index]);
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
    for (const [index, values] of numbers) this.#total.add(index, values);
    return { fields: kept.map(({ field }) => field!), columns: built, length: records.length };
  }
}
