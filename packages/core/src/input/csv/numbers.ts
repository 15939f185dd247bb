import type { DecimalMark } from "../options.js";

const SPECIAL: Record<string, string> = { nan: "NaN", inf: "Infinity", infinity: "Infinity" };
const SPELLED = /^'?([+\-−]?)(nan|inf|infinity)$/i;

/** Sign, whole part (bare, in threes, or in the Indian way), its separator, fraction, exponent. */
const NUMBER = {
  ".": /^([+\-−]?)(\d*|[1-9]\d{0,2}([,'’ \u00a0\u202f\u2009])\d{3}(?:\3\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?([eE][+-]?\d+)?$/,
  ",": /^([+\-−]?)(\d*|[1-9]\d{0,2}([.'’ \u00a0\u202f\u2009])\d{3}(?:\3\d{3})*)(?:,(\d+))?([eE][+-]?\d+)?$/,
};

export const NULL_WORD = /^(null|none|n\/?a|#n\/a|\\N|-)$/i;
export const INTEGER = /^-?\d+$/;
export const POINTED = /^-?\d+\.\d+$/;

/** The number as JSON spells it, if `text` is one when `mark` is the decimal mark. */
export function plainNumber(text: string, mark: DecimalMark): string | undefined {
  return signedNumber(text, mark) ?? signedNumber(withLeadingSign(text), mark);
}

/** Accounts write -5 as (5) or 5-, and East Asian keyboards type full-width digits. */
function withLeadingSign(text: string): string {
  const narrow = text.replace(/[\uff0b-\uff19]/g, (character) => character.normalize("NFKC"));
  return narrow.replace(/^\((\d.*)\)$|^(\d.*)-$/, "-$1$2");
}

function signedNumber(text: string, mark: DecimalMark): string | undefined {
  const match = NUMBER[mark].exec(text) ?? SPELLED.exec(text);
  if (!match) return undefined;
  const [, sign, whole, , fraction, exponent = ""] = match;
  const minus = sign === "" || sign === "+" ? "" : "-";
  if (match.length === 3) return (minus + SPECIAL[whole.toLowerCase()]).replace("-NaN", "NaN");
  if (whole === "" && !fraction) return undefined;
  return minus + (whole.replace(/\D/g, "") || "0") + (fraction ? `.${fraction}` : "") + exponent;
}

/** Text that only looks like a number: `007`, `+4930123`, `12E3`, `1.`, `(1)`. A new column keeps it. */
export function isCode(text: string): boolean {
  return /^-?0\d|^\+[\d ]+$|^\d+[eE]\d+$|\.$|^\(\d+\)$|^\d+-$|^０[０-９]/.test(text);
}

/**
 * A spreadsheet shows a long id as 1.23457E+15, and saves it so, without its last digits. This
 * gives how many digits such a number had, or 0 for any other.
 */
export function digitsBeforeRounding(text: string): number {
  const [, fraction = "", exponent] = /^-?\d(?:[.,](\d+))?E\+(\d\d)$/.exec(text) ?? [];
  return fraction.length < Number(exponent) ? Number(exponent) + 1 : 0;
}

/** A spreadsheet keeps a date as the days since 1900, and saves those if the cell has no date format. */
export const DAY_NUMBER = /^[2-6]\d{4}([.,]\d+)?$/;

export const ROUNDED = "A spreadsheet has rounded it. Export the column with all its digits.";

export function hasUnit(text: string): boolean {
  return /^[-(]?\p{Sc} ?[-\d][\d.,]*\)?$|^-?\d[\d.,]*\s?[%\p{Sc}]$/u.test(text);
}
