import { showValue } from "../../columns/value-errors.js";
import { DAY_NUMBER, digitsBeforeRounding, INTEGER, ROUNDED } from "./numbers.js";

const LIST = /^[1-9]\d*(?:[, ][1-9]\d*)+$/;
/** Shorter numbers with an exponent are more likely measurements than ids. */
const ID_DIGITS = 9;
const DATE_HEADING = /^(?:day|at)$|(?:^|[\s_-])(?:date|datum|fecha)(?:$|[\s_-])|_at$/i;

export interface Cell {
  readonly text: string;
  readonly line: number;
}

/** Signs that the values of a column, although they can be read as numbers, do not mean those. */
export class NumberShapes {
  /** Whether a bare integer is below 1000, as those beside `1.200` would be. */
  hasSmallInteger = false;
  /** Whether a fraction ends in a zero, which a program that prints bare integers leaves out. */
  hasTrailingZero = false;
  /** Whether all of each list's members are equally long, as ids are. */
  isEven = true;
  /** Whether a list has spaces or a third member, and so cannot hold a decimal comma. */
  isBeyondFraction = false;
  /** The first value, as long as every value could be a spreadsheet's day number. */
  dayNumber: Cell | null | undefined;
  #list: Cell | undefined;
  #rounded: Cell | undefined;
  /** Whether a value is neither an integer, a list nor a rounded id. */
  #hasOthers = false;

  /** The first value such as `101,102`, if all the others could be lists of integers too. */
  get list(): Cell | undefined {
    return this.#hasOthers || this.#rounded ? undefined : this.#list;
  }

  /** The first value such as `1.23457E+15`, if all the others are whole numbers. */
  get rounded(): Cell | undefined {
    return this.#hasOthers ? undefined : this.#rounded;
  }

  add(text: string, line: number): void {
    if (INTEGER.test(text)) {
      this.hasSmallInteger ||= text.length <= 3;
    } else if (LIST.test(text)) {
      const members = text.split(/[, ]/);
      this.#list ??= { text, line };
      this.isEven &&= members.every(({ length }) => length === members[0].length);
      this.isBeyondFraction ||= members.length > 2 || text.includes(" ");
    } else if (digitsBeforeRounding(text) >= ID_DIGITS) {
      this.#rounded ??= { text, line };
    } else {
      this.addOther();
      this.hasTrailingZero ||= text.endsWith("0");
    }
  }

  addDayNumber(text: string, line: number): void {
    if (this.dayNumber === null) return;
    this.dayNumber = DAY_NUMBER.test(text) ? (this.dayNumber ?? { text, line }) : null;
  }

  addOther(): void {
    this.#hasOthers = true;
  }
}

/** Finds the value that shows that a spreadsheet turned a new column's ids or dates into other numbers. */
export function spreadsheetDamage({ rounded, dayNumber }: NumberShapes, heading: string) {
  const confirm = "If it is a plain number, give the column's type with `schema`.";
  if (rounded) {
    return {
      line: rounded.line,
      problem: `${showValue(rounded.text)} lacks its last digits. ${ROUNDED} ${confirm}`,
    };
  }
  if (!dayNumber || !DATE_HEADING.test(heading.replace(/([a-z])([A-Z])/g, "$1_$2")))
    return undefined;
  return {
    line: dayNumber.line,
    problem: `${showValue(dayNumber.text)} looks like a spreadsheet's day number. Format the cells as dates. ${confirm}`,
  };
}
