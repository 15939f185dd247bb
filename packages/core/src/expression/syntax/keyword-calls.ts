/** The functions whose arguments are set apart by keywords, such as `CAST(x AS int)`. */
import { STRING } from "../../schema/data-types.js";
import { literal } from "../bound.js";
import { keyOf, type Cursor } from "./cursor.js";
import { readType } from "./literals.js";
import type { Syntax } from "./tree.js";

/** Reads an argument. With `valueOnly`, it stops before IN and the other predicates. */
type Read = (valueOnly?: boolean) => Syntax;
type Form = (cursor: Cursor, read: Read) => readonly [name: string, args: Syntax[]] | undefined;

const TRIMS: Readonly<Record<string, string>> = {
  BOTH: "btrim",
  LEADING: "ltrim",
  TRAILING: "rtrim",
};
const UNIT = /^(?:YEAR|QUARTER|MONTH|WEEK|DAY|DAYOFYEAR|HOUR|MINUTE|(?:MILLI|MICRO)?SECOND)$/;

const rest = (cursor: Cursor, read: Read) => (cursor.accept(",") ? cursor.list(read) : []);

function keywordAsText(cursor: Cursor): Syntax {
  const { text, start } = cursor.next();
  return { kind: "value", value: literal(STRING, text), start };
}

const substring: Form = (cursor, read) => {
  const args = [read()];
  if (!cursor.accept("FROM")) return ["substring", [...args, ...rest(cursor, read)]];
  args.push(read());
  return ["substring", cursor.accept("FOR") ? [...args, read()] : args];
};

/** `dateadd(DAY, 1, ts)` takes a unit, and `dateadd(day, 1)` a column. */
const withUnit =
  (name: string, plain: string): Form =>
  (cursor, read) => {
    if (!UNIT.test(cursor.key) || keyOf(cursor.peek()) !== ",") return undefined;
    const { text, start } = cursor.token;
    const args = [keywordAsText(cursor), ...rest(cursor, read)];
    return args.length === 3
      ? [name, args]
      : [plain, args.with(0, { kind: "name", parts: [text], start })];
  };

const FORMS = new Map<string, Form>(
  Object.entries({
    substring,
    substr: substring,
    extract: (cursor, read) => {
      const unit = keywordAsText(cursor);
      cursor.expect("FROM");
      return ["date_part", [unit, read()]];
    },
    position: (cursor, read) => {
      const sought = read(true);
      return ["locate", [sought, ...(cursor.accept("IN") ? [read()] : rest(cursor, read))]];
    },
    overlay: (cursor, read) => {
      const text = read();
      if (!cursor.accept("PLACING")) return ["overlay", [text, ...rest(cursor, read)]];
      const insert = read();
      cursor.expect("FROM");
      return ["overlay", [text, insert, read(), ...(cursor.accept("FOR") ? [read()] : [])]];
    },
    trim: (cursor, read) => {
      const sided = Object.hasOwn(TRIMS, cursor.key) && keyOf(cursor.peek()) !== ")";
      const name = sided ? TRIMS[keyOf(cursor.next())] : "btrim";
      if (cursor.accept("FROM")) return [name, [read()]];
      const first = read();
      if (!cursor.accept("FROM") && !cursor.accept(",")) return [name, [first]];
      return [name, name === "btrim" ? [read(), first] : [first, read()]];
    },
    struct: (cursor, read) => {
      if (cursor.at(")")) return undefined;
      let count = 0;
      const pairs = cursor.list((): Syntax[] => {
        const value = read();
        const implied = value.kind === "name" ? value.parts.at(-1)! : `col${count + 1}`;
        const name = cursor.accept("AS") ? cursor.name() : implied;
        count++;
        return [{ kind: "value", value: literal(STRING, name), start: value.start }, value];
      });
      return ["named_struct", pairs.flat()];
    },
    timestampadd: withUnit("timestampadd", "timestampadd"),
    timestampdiff: withUnit("timestampdiff", "timestampdiff"),
    dateadd: withUnit("timestampadd", "date_add"),
    date_add: withUnit("timestampadd", "date_add"),
    datediff: withUnit("timestampdiff", "datediff"),
    date_diff: withUnit("timestampdiff", "datediff"),
  } satisfies Record<string, Form>),
);

export const keywordCallNames = (): string[] => ["cast", "try_cast", ...FORMS.keys()];

/**
 * Reads a call with keyword syntax, starting at its opening bracket. For an ordinary call, it
 * returns undefined and leaves the cursor there.
 */
export function readKeywordCall(
  cursor: Cursor,
  written: string,
  start: number,
  read: Read,
): Syntax | undefined {
  const name = written.toLowerCase();
  const bracket = cursor.next().start;
  if (name === "cast" || name === "try_cast") {
    const operand = read();
    cursor.expect("AS");
    const type = readType(cursor);
    cursor.expect(")");
    return { kind: "cast", operand, type, lenient: name === "try_cast", start };
  }
  const found = FORMS.get(name)?.(cursor, read);
  if (!found) {
    cursor.moveTo(bracket);
    return undefined;
  }
  cursor.expect(")");
  return { kind: "call", name: found[0], args: found[1], start };
}
