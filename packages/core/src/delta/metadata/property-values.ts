/** The kinds of value that table properties hold. */

export interface ValueKind<T> {
  /** The words that complete the message "must be ...". */
  readonly expected: string;
  /** `undefined` if the text is not of this kind. */
  parse(text: string): T | undefined;
}

export const TEXT: ValueKind<string> = { expected: "text", parse: (text) => text };

/** Accepts one of the choices, in upper or lower case. */
export function oneOf<const T>(values: Record<string, T>): ValueKind<T> {
  return {
    expected: `one of ${Object.keys(values).join(", ")}`,
    parse: (text) =>
      Object.entries(values).find(([name]) => name.toLowerCase() === text.toLowerCase())?.[1],
  };
}

export const FLAG = oneOf<boolean>({ true: true, false: false });

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): ValueKind<number> {
  const range =
    most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return {
    expected: `a whole number ${range}`,
    parse: (text) => {
      const value = /^-?\d+$/.test(text) ? Number(text) : NaN;
      return value >= least && value <= most ? value : undefined;
    },
  };
}

export const BYTES: ValueKind<number> = {
  expected: "a size such as 134217728 or 128mb",
  parse: (text) => {
    const match = /^(\d+) ?([kmgt]?)b?$/i.exec(text);
    const power = ["", "k", "m", "g", "t"].indexOf(match?.[2].toLowerCase() ?? "");
    return Number(match?.[1]) * 1024 ** power || undefined;
  },
};

export const DAY_MS = 86_400_000;

const UNIT_MS: Record<string, number> = {
  week: 7 * DAY_MS,
  day: DAY_MS,
  hour: 3_600_000,
  minute: 60_000,
  second: 1000,
  millisecond: 1,
  microsecond: 0.001,
};

/** In milliseconds. As in Spark, months and years are refused, since their length varies. */
export const DURATION: ValueKind<number> = {
  expected: 'a duration such as "interval 7 days", in weeks, days, hours, minutes or seconds',
  parse: (text) => {
    const words = text.trim().toLowerCase().split(/\s+/);
    if (words[0] === "interval") words.shift();
    let total = words.length === 0 ? NaN : 0;
    for (let at = 0; at < words.length; at += 2) {
      const count = /^\d+$/.test(words[at]) ? Number(words[at]) : NaN;
      total += count * UNIT_MS[words.at(at + 1)?.replace(/s$/, "") ?? ""];
    }
    return Number.isNaN(total) ? undefined : total;
  },
};
