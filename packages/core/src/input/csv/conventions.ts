/**
 * Decides what `1,234` and `01/02/2026` mean in each column: by an option, by the column's other
 * values, or by the file's other columns where they agree. The first decision holds for the whole
 * column, so a later value in the other spelling is an error.
 */
import { showValue } from "../../columns/value-errors.js";
import type { DataType } from "../../schema/types.js";
import type { DateOrder, DecimalMark, ReadOptions } from "../options.js";
import { ColumnProfile } from "./column-profile.js";
import type { CsvRecord } from "./csv-records.js";

/** A value can be read in two ways. Users see the message only if no other value decides it. */
export class AmbiguousValue extends Error {}

const LIST_HEADING = /(?:^|[\s_-])(?:ids|list|tags|codes)$|[a-z]I[dD]s$/;

export class Conventions {
  readonly columns: readonly ColumnProfile[];
  /** Whether there are no more values to take evidence from. */
  exhausted = false;
  readonly #marks = new Map<number, DecimalMark>();
  readonly #orders = new Map<number, DateOrder>();

  constructor(
    declared: readonly (DataType | undefined)[],
    private readonly delimiter: string,
    private readonly options: ReadOptions,
  ) {
    this.columns = declared.map((type) => new ColumnProfile(type));
  }

  observe(records: readonly CsvRecord[]): void {
    this.columns.forEach((column, index) => {
      for (const { cells, line, isNumber } of records) {
        if (column.isDone) break;
        column.add(cells[index]?.trim() ?? "", line, isNumber?.[index]);
      }
    });
  }

  /**
   * Decides whether a new column's `101,102` is a list, and so text. It is one if the heading says
   * so, or if its members are equally long where a decimal comma is unlikely.
   */
  isList(index: number, heading: string): boolean {
    const { kind, shapes, mark } = this.columns[index];
    if (kind !== "number" || !shapes.list) return false;
    if (LIST_HEADING.test(heading) || LIST_HEADING.test(heading.toLowerCase())) return true;
    if (this.options.decimal) return false;
    const hasDecimalCommas =
      !this.delimiter.startsWith(",") ||
      this.columns.some(
        (other) => other.kind === "number" && other.mark === "," && !other.shapes.list,
      );
    if (shapes.isEven) return shapes.isBeyondFraction || !hasDecimalCommas;
    if (hasDecimalCommas || mark !== ",") return false;
    throw new AmbiguousValue(
      `${showValue(shapes.list.text)} could be a list or hold a decimal comma, and no other value tells. ` +
        'Give `decimal: ","`, or make the column a string with `schema`.',
    );
  }

  markOf(index: number, text: string): DecimalMark {
    const mark = this.options.decimal ?? this.#marks.get(index) ?? this.#chooseMark(index);
    if (mark === undefined) {
      throw new AmbiguousValue(
        `${showValue(text)} could hold a decimal mark or a thousands separator, and no other value tells. ` +
          'Name the decimal mark with `decimal: "."` or `decimal: ","`.',
      );
    }
    this.#marks.set(index, mark);
    return mark;
  }

  #chooseMark(index: number): DecimalMark | undefined {
    const { mark, ambiguous, shapes } = this.columns[index];
    if (mark || !(ambiguous["."] ?? ambiguous[","])) return mark;
    const elsewhere = this.#agreed("number", (column) => column.mark);
    // Locales that write 1.234 for a thousand and more separate their fields by something else.
    if (ambiguous[","] || !this.delimiter.startsWith(",")) return elsewhere;
    if (elsewhere) return elsewhere === "." ? "." : undefined;
    return shapes.hasSmallInteger && shapes.hasTrailingZero ? undefined : ".";
  }

  orderOf(index: number, text: string, dotted: boolean | undefined): DateOrder {
    const order =
      this.options.dateOrder ??
      this.#orders.get(index) ??
      this.columns[index].order ??
      this.#agreed("temporal", (column) => column.order) ??
      (dotted && this.exhausted ? "dmy" : undefined);
    if (order === undefined) {
      throw new AmbiguousValue(
        `${showValue(text)} could have the day or the month first, and no other value tells. ` +
          'Give `dateOrder: "dmy"` or `dateOrder: "mdy"`.',
      );
    }
    this.#orders.set(index, order);
    return order;
  }

  #agreed<T>(kind: ColumnProfile["kind"], read: (column: ColumnProfile) => T | undefined) {
    const columns = this.columns.filter((column) => column.kind === kind);
    const seen = new Set(columns.map(read).filter((value) => value !== undefined));
    return seen.size === 1 ? [...seen][0] : undefined;
  }
}
