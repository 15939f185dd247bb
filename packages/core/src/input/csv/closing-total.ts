/**
 * Tells whether a file's last row adds up the rows above it. Its numbers decide, and its label only
 * says how much evidence is needed: a company may be named Total, and a total may have no label.
 */
import { isBlank, type CsvRecord } from "./csv-records.js";

const TOTAL =
  /(?:^|\s)(?:(?:sub)?tota(?:l|ls|le|li|al|lt|ux|is|les)|sum|sum[am]a?|som|somm[ae]|soma|\p{L}*summe|(?:ins)?gesamt\p{L}*|razem|celkem|spolu|összesen|yhteensä|toplam|ukupno|итого|всего|разом|σύνολο|合計|合计|总计|總計|総計|합계|المجموع)(?:[\s:.]|$)/iu;

export function isTotal(cell: string | null): boolean {
  return TOTAL.test(cell ?? "");
}

interface Sum {
  above: number;
  /** How many numbers other than zero make up `above`. */
  terms: number;
  last: number;
}

export class ClosingTotal {
  readonly #sums = new Map<number, Sum>();

  /** Takes the next values of the numeric column at `index`. */
  add(index: number, values: readonly unknown[]): void {
    let { above, terms, last } = this.#sums.get(index) ?? { above: 0, terms: 0, last: 0 };
    for (const value of values) {
      above += last;
      if (last !== 0) terms++;
      last = Number(value) || 0;
    }
    this.#sums.set(index, { above, terms, last });
  }

  /** `record` is the last one whose values were added. */
  matches({ cells }: CsvRecord): boolean {
    const filled = [...this.#sums].filter(([, { last }]) => last !== 0);
    const label = cells.findIndex(isTotal);
    if (label >= 0) {
      // Subtotals among the rows make their sum twice the total.
      return filled.some(
        ([index, sum]) => index > label && (addsUp(sum, 1) || (sum.terms > 3 && addsUp(sum, 2))),
      );
    }
    const sums = filled.map(([, sum]) => sum);
    if (sums.length === 0 || cells.length < 2 || !sums.every((sum) => addsUp(sum, 1))) return false;
    const others = cells.filter((_, index) => !filled.some(([at]) => at === index));
    if (others.length === 0) return false;
    return others.every(isBlank)
      ? sums.every(({ terms, last }) => terms >= 2 && Math.abs(last) >= 10)
      : sums.every(({ terms, last }) => terms >= 3 && Math.abs(last) >= 100);
  }
}

/** Amounts that were rounded to cents can miss their total by one. */
function addsUp({ above, terms, last }: Sum, times: number): boolean {
  const isCounting = terms === 2 && last === 3;
  const slack = Number.isInteger(last) || Math.abs(last) < 10 ? 0 : 0.011;
  return !isCounting && Math.abs(above - times * last) <= slack + Math.abs(last) * 1e-12;
}
