const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

/** More digits than any double or decimal has, yet few enough to refuse `1e999999999` quickly. */
const MAX_DIGITS = 1100;

const POWERS_OF_TEN = Array.from({ length: 77 }, (_, exponent) => 10n ** BigInt(exponent));

export function powerOfTen(exponent: number): bigint {
  return POWERS_OF_TEN[exponent] ?? 10n ** BigInt(exponent);
}

/** Plain notation, with exactly `scale` digits after the point. A number must be a safe integer. */
export function formatDecimal(unscaled: bigint | number, scale: number): string {
  if (scale <= 0) return (BigInt(unscaled) * powerOfTen(-scale)).toString();
  const negative = unscaled < 0;
  const digits = (negative ? -unscaled : unscaled).toString().padStart(scale + 1, "0");
  return `${negative ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Reads `-12.50`, `.5` or `1.2e3`. The scale is as written, and never negative. */
export function parseDecimal(text: string): { unscaled: bigint; scale: number } | undefined {
  const match = text.length <= MAX_DIGITS ? DECIMAL.exec(text) : null;
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const scale = fraction.length - Number(exponent);
  if ((whole === "" && fraction === "") || Math.abs(scale) > MAX_DIGITS) return undefined;
  const unscaled = BigInt(sign + whole + fraction);
  return scale < 0 ? { unscaled: unscaled * powerOfTen(-scale), scale: 0 } : { unscaled, scale };
}

/** The same value at another scale, or undefined if that would drop a digit other than zero. */
export function rescale(unscaled: bigint, from: number, to: number): bigint | undefined {
  if (to === from) return unscaled;
  if (to > from) return unscaled * powerOfTen(to - from);
  const divisor = powerOfTen(from - to);
  return unscaled % divisor === 0n ? unscaled / divisor : undefined;
}

export function fitsPrecision(unscaled: bigint, precision: number): boolean {
  return (unscaled < 0n ? -unscaled : unscaled) < powerOfTen(precision);
}
