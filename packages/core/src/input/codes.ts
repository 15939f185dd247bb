import { showValue } from "../columns/value-errors.js";

/** A postal code such as `02134`, or a telephone number, which a numeric column would change. */
export function isPaddedCode(text: string): boolean {
  return /^(?:0\d+|\+\d{8,})$/.test(text);
}

export function paddedCodeProblem(text: string): string {
  return (
    `${showValue(text)} would lose its leading ${text[0] === "0" ? "zero" : "plus"} in a column of numbers. ` +
    "A code needs a string column. If it is a number, confirm the column's type with `schema`."
  );
}
