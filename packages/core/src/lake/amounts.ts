/** Amounts as the lake's reasons and its report give them, to about three digits. */
const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB", "PB"];
const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

const WHOLE = new Intl.NumberFormat("en-US");
// A short "4B" would be read as bytes.
const SHORT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  compactDisplay: "long",
  maximumSignificantDigits: 3,
});

export const countText = (count: number): string => WHOLE.format(count);

export const shortCount = (count: number): string => (count < 1e6 ? WHOLE : SHORT).format(count);

export const countOf = (count: number, noun: string): string =>
  `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytesText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  const amount = bytes / 1024 ** power;
  return `${amount < 100 ? Number(amount.toPrecision(3)) : Math.round(amount)} ${BYTE_UNITS[power]}`;
}

export function durationText(milliseconds: number): string {
  const [unit, size] = TIME_UNITS.find(([, each]) => milliseconds >= each) ?? TIME_UNITS[3];
  return countOf(Math.max(0, Math.floor(milliseconds / size)), unit);
}

export function percentText(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;
}
