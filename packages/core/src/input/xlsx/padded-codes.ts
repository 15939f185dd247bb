/** Formats such as `00000` and `000-00-0000` show a code, whose leading zeros the number has lost. */

const TOKEN = /"[^"]*"|\[[^\]]*\]|[\\_*].|./gs;
const CONDITION = /^\[(<=?|>=?|<>|=)(\d+)\]$/;
/** Decimals, thousands, percentages, exponents, fractions, dates and `General`. */
const NOT_IN_CODES = /^[.,%/@bdeghmsy]$|^\[[hms]+\]$/i;

/** One of a format's alternatives, which semicolons separate. */
type Section = readonly string[];

const isDigit = (token: string) => /^[0#?]$/.test(token);

/** Gives a function that writes a whole number as the sheet shows it, if the format pads it. */
export function codeByFormat(format: string): ((value: number) => string | undefined) | undefined {
  const all: string[][] = [[]];
  for (const token of format.match(TOKEN) ?? []) {
    if (token === ";") all.push([]);
    else all.at(-1)!.push(token);
  }
  // The sections after the first without a condition are for negative numbers, zero and text.
  const last = all.findIndex((section) => !section.some((token) => CONDITION.test(token)));
  const sections = last < 0 ? all : all.slice(0, last + 1);
  if (!sections.some(pads) || sections.flat().some((token) => NOT_IN_CODES.test(token))) return;
  return (value) => {
    const section = sections.find((each) => each.every((token) => admits(token, value)));
    const isCode = section?.some(isDigit) && Number.isSafeInteger(value) && value >= 0;
    return isCode ? write(section!, value) : undefined;
  };
}

function pads(section: Section): boolean {
  return section.some(isDigit) && /^\D*0/.test(write(section, 1));
}

function admits(token: string, value: number): boolean {
  const [, signs, limit] = CONDITION.exec(token) ?? [];
  return !signs || signs.includes(value < +limit ? "<" : value > +limit ? ">" : "=");
}

/** Digits fill the places from the right, and the first place takes all that are left. */
function write(section: Section, value: number): string {
  const digits = [...String(value)];
  const first = section.findIndex(isDigit);
  return section.reduceRight((text, token, index) => {
    if (!isDigit(token)) return token.replace(/^[[_*].*|^\\|^"|"$/gs, "") + text;
    const taken = digits.splice(index === first ? 0 : -1).join("");
    return (taken || (token === "0" ? "0" : "")) + text;
  }, "");
}
