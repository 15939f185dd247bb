import { parseTimestampInteger } from "../../columns/text/temporal.js";
import * as types from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { NumberRange } from "../number-range.js";
import type { DateOrder, DecimalMark } from "../options.js";
import { hasShortYear, possibleOrders, spelledDate } from "./dates.js";
import { NumberShapes, type Cell } from "./number-shapes.js";
import { hasUnit, INTEGER, isCode, NULL_WORD, plainNumber, POINTED } from "./numbers.js";

const MARKS = [".", ","] as const;
const BOOLEAN = /^(true|false)$/i;
const ZONE = /:[\d.,]+ ?[A-Za-z+-]/;
/** Telephone numbers and IP addresses can look like grouped digits. */
const GROUPED_CODE = /^\d+([ .]\d{3}){2,}$/;

type Kind = "boolean" | "number" | "temporal" | "text";

/** What the values of one CSV column show: how they are spelled, and which type holds them all. */
export class ColumnProfile {
  /** The decimal mark and the date order, each from the first value that is not ambiguous. */
  mark: DecimalMark | undefined;
  order: DateOrder | undefined;
  /** The first ambiguous number, such as `1,234`, for each mark. */
  readonly ambiguous: Partial<Record<DecimalMark, Cell>> = {};
  /** The value that makes a column text although the others are numbers, dates or booleans. */
  firstText: Cell | undefined;
  kind: Kind | undefined;
  readonly shapes = new NumberShapes();

  readonly #ranges: Partial<Record<DecimalMark, NumberRange>> = {
    ".": new NumberRange(),
    ",": new NumberRange(),
  };
  #nullWord: Cell | undefined;
  #leadingText: Cell | undefined;
  #storedAsText: Cell | undefined;
  #hasTime = false;
  #hasZone = false;
  /** Whether every number is a code such as a telephone number, or text in a workbook. */
  #onlyCodes = true;

  /** If the column has a `declared` type, only its decimal mark and date order are looked for. */
  constructor(readonly declared: DataType | undefined) {
    if (!declared) return;
    const isTemporal = declared.kind === "date" || declared.kind.startsWith("timestamp");
    this.kind = types.isNumeric(declared) ? "number" : isTemporal ? "temporal" : "text";
  }

  /** `isNumber` is given for the cells of a workbook, and tells how they are stored. */
  add(text: string, line: number, isNumber?: boolean): void {
    if (text === "" || this.isDone) return;
    if (this.#leadingText) return this.#probe(text);
    if (this.#fits(text, line, isNumber) || this.declared) return;
    if (NULL_WORD.test(text)) {
      this.#nullWord ??= { text, line };
      return;
    }
    if (hasUnit(text) || (this.kind && !isCode(text))) this.firstText = { text, line };
    else if (!isCode(text)) this.#leadingText = { text, line };
    this.kind = "text";
  }

  /** Whether the column is known to be text, so that further values change nothing. */
  get isDone(): boolean {
    return this.kind === "text" && !this.#leadingText;
  }

  /** If the first value is text and the second is a number or a date, the first is reported. */
  #probe(text: string): void {
    const isValue =
      !isCode(text) && (plainNumber(text, ".") ?? plainNumber(text, ",") ?? spelledDate(text));
    if (isValue) this.firstText = this.#leadingText;
    this.#leadingText = undefined;
  }

  /** Call once, after the last value. */
  finish(): void {
    if (this.declared || !this.kind || this.kind === "text") return;
    const isCodes = this.kind === "number" && this.#onlyCodes;
    this.firstText = this.#nullWord ?? (isCodes ? this.#storedAsText : undefined);
    if (this.#nullWord || isCodes) this.kind = "text";
  }

  /** Gives the column's type or the range of its numbers, or `undefined` if it has no values. */
  found(mark: () => DecimalMark): DataType | NumberRange | undefined {
    if (this.kind === "boolean") return types.BOOLEAN;
    if (this.kind === "temporal") {
      if (this.#hasZone) return types.TIMESTAMP;
      return this.#hasTime ? types.TIMESTAMP_NTZ : types.DATE;
    }
    if (this.kind !== "number") return this.kind || this.#nullWord ? types.STRING : undefined;
    const range =
      this.#ranges[this.mark || this.ambiguous["."] || this.ambiguous[","] ? mark() : "."];
    return range?.type() ? range : types.STRING;
  }

  #fits(text: string, line: number, isNumber?: boolean): boolean {
    const { kind } = this;
    if ((kind ?? "number") === "number" && this.#addNumber(text, line, isNumber))
      this.kind = "number";
    else if ((kind ?? "temporal") === "temporal" && this.#addDate(text)) this.kind = "temporal";
    else if ((kind ?? "boolean") === "boolean" && BOOLEAN.test(text)) this.kind = "boolean";
    else return false;
    return true;
  }

  #addNumber(text: string, line: number, isNumber?: boolean): boolean {
    if (!this.declared && isCode(text)) return false;
    if (isNumber === false) this.#storedAsText ??= { text, line };
    this.shapes.addDayNumber(text, line);
    if ((isNumber || !this.#ranges[","]) && POINTED.test(text)) {
      if (!this.#ranges["."]) return false;
      this.#ranges["."].add(text);
      this.shapes.addOther();
      this.#onlyCodes &&= isNumber === false;
      return true;
    }
    const readings = INTEGER.test(text) ? [text, text] : MARKS.map((m) => plainNumber(text, m));
    if (!MARKS.some((mark, index) => this.#ranges[mark] && readings[index])) return false;
    const [withPoint, withComma] = readings;
    if (!withPoint || !withComma) this.mark ??= withPoint ? "." : ",";
    else if (withPoint !== withComma)
      this.ambiguous[text.includes(",") ? "," : "."] ??= { text, line };
    MARKS.forEach((mark, index) => {
      if (readings[index] === undefined) delete this.#ranges[mark];
      else this.#ranges[mark]?.add(readings[index]);
    });
    this.shapes.add(text, line);
    this.#onlyCodes &&= isNumber === false || GROUPED_CODE.test(text);
    return true;
  }

  #addDate(text: string): boolean {
    if (parseTimestampInteger(text, true) !== undefined) {
      this.#hasTime ||= text.includes(":");
      this.#hasZone ||= this.#hasTime && ZONE.test(text);
      return true;
    }
    const date = spelledDate(text);
    const orders = date ? possibleOrders(date) : [];
    if (!date || orders.length === 0) return false;
    // A version number such as 1.2.10 is no date.
    if (date.dotted && hasShortYear(date) && date.parts.join("").length < 6) return false;
    this.#hasTime ||= date.time !== "";
    this.#hasZone ||= ZONE.test(date.time);
    if (!date.order && orders.length === 1) this.order ??= orders[0];
    return true;
  }
}
