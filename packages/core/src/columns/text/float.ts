import { parseDecimal, rescale } from "./decimal.js";

/** The shortest decimal that rounds to this 32-bit float: 0.1, not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  for (let digits = 6; digits < 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return Number(value.toPrecision(9));
}

/** The double that prints as the same number as `text`, if there is one. */
export function exactDouble(text: string): number | undefined {
  const value = Number(text);
  const printed = String(value);
  if (printed === text) return value;
  const [given, held] = [parseDecimal(text), parseDecimal(printed)];
  const same = given && held && rescale(given.unscaled, given.scale, held.scale) === held.unscaled;
  return same ? value : undefined;
}
