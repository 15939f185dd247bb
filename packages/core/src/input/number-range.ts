import { fitsDouble } from "../columns/infer.js";
import { parseDecimal } from "../columns/text/decimal.js";
import * as types from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";

const SHORT = 15;
const INTEGER = /^-?\d+$/;
const NOT_FINITE = /^(NaN|-?Infinity)$/;

/** What a type must hold for every number seen in a column to stay exact. */
export class NumberRange {
  #allLong = true;
  #allDouble = true;
  #allFinite = true;
  #wholeDigits = 0;
  #scale = 0;

  /** `text` is spelled as in JSON. */
  add(text: string): void {
    const point = text.indexOf(".");
    if (text.length <= SHORT && !/[eIN]/i.test(text)) {
      this.#wholeDigits = Math.max(this.#wholeDigits, point < 0 ? text.length : point);
      if (point < 0) return;
      this.#allLong = false;
      this.#scale = Math.max(this.#scale, text.length - point - 1);
    } else if (NOT_FINITE.test(text)) {
      this.#allLong = this.#allFinite = false;
    } else {
      this.#addLong(text);
    }
  }

  #addLong(text: string): void {
    const { unscaled, scale } = parseDecimal(text) ?? { unscaled: 0n, scale: Infinity };
    const digits = String(unscaled < 0n ? -unscaled : unscaled).length;
    this.#wholeDigits = Math.max(this.#wholeDigits, digits - scale);
    this.#scale = Math.max(this.#scale, scale);
    const isInteger = INTEGER.test(text) && scale === 0;
    this.#allLong &&= isInteger && BigInt.asIntN(64, unscaled) === unscaled;
    this.#allDouble &&= isInteger ? Number.isSafeInteger(Number(text)) : fitsDouble(text);
  }

  merge(other: NumberRange): void {
    this.#allLong &&= other.#allLong;
    this.#allDouble &&= other.#allDouble;
    this.#allFinite &&= other.#allFinite;
    this.#wholeDigits = Math.max(this.#wholeDigits, other.#wholeDigits);
    this.#scale = Math.max(this.#scale, other.#scale);
  }

  /** `undefined` if no numeric type holds them all. */
  type(): DataType | undefined {
    if (this.#allLong) return types.LONG;
    if (this.#allDouble) return types.DOUBLE;
    const most = types.MAX_DECIMAL_PRECISION;
    const fits = this.#allFinite && this.#wholeDigits + this.#scale <= most;
    return fits ? types.decimalType(most, this.#scale) : undefined;
  }
}
