import type { TextBatch, TextColumn } from "#core";
import { printable } from "./printable.js";
import { pad, textWidth, truncate } from "./text-width.js";

const GAP = "  ";
/** Text is never cut to fewer characters than this, so that a timestamp stays whole. */
const NARROWEST_CUT = 27;
/** One long value does not widen its column past this. */
const WIDEST_PADDING = 120;

const cellOf = ({ text }: TextColumn, row: number): string => printable(text(row) ?? "NULL");

/**
 * Aligns rows under a heading, by the widths of a sample of them. Given a terminal's width, it
 * cuts long text to fit, and shows rows that still do not fit as one line for each column.
 */
export class TableLayout {
  readonly #names: string[];
  readonly #numeric: boolean[];
  readonly #widths: number[];
  readonly #room: number | undefined;
  readonly #vertical: boolean;
  #rowsShown = 0;

  constructor(sample: readonly TextBatch[], sampleRows: number, room: number | undefined) {
    this.#room = room;
    this.#names = sample[0].columns.map(({ name }) => printable(name));
    this.#numeric = sample[0].columns.map(({ numeric }) => numeric);
    this.#widths = this.#names.map(textWidth);
    for (const { columns, length } of sample) {
      columns.forEach((column, index) => {
        for (let row = 0; row < Math.min(length, sampleRows); row++) {
          const width = Math.min(textWidth(cellOf(column, row)), WIDEST_PADDING);
          this.#widths[index] = Math.max(this.#widths[index], width);
        }
      });
    }
    this.#vertical = room !== undefined && !this.#shrinkTo(room) && sample[0].length > 0;
  }

  #shrinkTo(room: number): boolean {
    const widths = this.#widths;
    let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - room;
    for (; excess > 0; excess--) {
      const cuttable = widths.map((width, index) => (this.#numeric[index] ? 0 : width));
      const widest = Math.max(...cuttable);
      if (widest <= NARROWEST_CUT) return false;
      widths[cuttable.indexOf(widest)]--;
    }
    return true;
  }

  heading(): string {
    if (this.#vertical || this.#names.length === 0) return "";
    const rules = this.#widths.map((width) => "-".repeat(width));
    return `${this.#line(this.#names)}\n${this.#line(rules)}\n`;
  }

  row({ columns }: TextBatch, row: number): string {
    const cells = columns.map((column) => cellOf(column, row));
    if (!this.#vertical) return this.#line(cells);
    const labelWidth = Math.max(...this.#names.map(textWidth));
    const room = Math.max(this.#room! - labelWidth - GAP.length, NARROWEST_CUT);
    const lines = cells.map(
      (cell, index) => pad(this.#names[index], labelWidth) + GAP + truncate(cell, room),
    );
    return [`-- row ${++this.#rowsShown} `.padEnd(NARROWEST_CUT, "-"), ...lines].join("\n");
  }

  #line(cells: readonly string[]): string {
    const aligned = cells.map((cell, index) => {
      const width = this.#widths[index];
      if (this.#numeric[index]) return pad(cell, width, "left");
      const shown =
        this.#room === undefined ? cell : truncate(cell, Math.max(width, NARROWEST_CUT));
      return index === cells.length - 1 ? shown : pad(shown, width);
    });
    return aligned.join(GAP);
  }
}
