/**
 * Parses a schema string in the type system, as `ddl-parser.ts` does at run time.
 *
 * Each parser takes text and gives `[result, rest]`, or `undefined` if the text is not what it
 * expects. Only what decides a row's type is kept: expressions, comments and sizes are skipped.
 * Text is cut a word at a time, not a character at a time, because the compiler stores every
 * string that it makes, and allows a loop only 1,000 turns.
 */

/** A column or a member of a struct. `Type` is a type's name in lower case, or a nested type. */
export interface ParsedField<Name = string, Type = unknown, Null = null, IsFilled = boolean> {
  name: Name;
  type: Type;
  /** `null` if the field is nullable, and `never` if it is not. */
  null: Null;
  /** Whether a default or a generated value fills the field when a write leaves it out. */
  isFilled: IsFilled;
}

export interface ParsedArray<Element, Null> {
  element: Element;
  null: Null;
}

export interface ParsedMap<Key, Value, Null> {
  key: Key;
  value: Value;
  null: Null;
}

/** `Fields` is a union of `ParsedField`. */
export interface ParsedStruct<Fields> {
  fields: Fields;
}

/** A schema as a `ParsedStruct`, or `undefined` if it is not a literal or not valid. */
export type ParseSchema<Ddl extends string> = Ddl extends infer Text extends string
  ? Record<never, never> extends Record<Text, true>
    ? undefined
    : Fields<[never, ",", Text], ""> extends [infer Struct, string]
      ? Struct
      : undefined
  : never;

type Space = " " | "\n" | "\t" | "\r";
type Punctuation = "," | ":" | "<" | ">" | "(" | ")" | "[" | "]" | "-" | "/";

type Before<Text, Mark extends string> = Text extends `${infer Head}${Mark}${string}` ? Head : Text;
type After<Text, Mark extends string> = Text extends `${string}${Mark}${infer Tail}` ? Tail : "";
type BeforeAny<Text, Marks> = Marks extends [infer Mark extends string, ...infer Others]
  ? BeforeAny<Before<Text, Mark>, Others>
  : Text;

/** The text is cut at a space first, so that the other marks are sought in a few characters. */
type Word<Text> = BeforeAny<
  Before<Text, " ">,
  [",", "\n", "\t", "\r", ":", "<", ">", "(", ")", "[", "]", "-", "/", "'", '"', "`"]
>;

/** A string becomes `'`, a quoted name keeps its first backtick, and the end is `""`. */
type Token<Text> = Text extends `${infer First}${infer Rest}`
  ? First extends Space
    ? Token<Rest>
    : First extends Punctuation
      ? Text extends `--${string}`
        ? Token<After<Rest, "\n">>
        : Text extends `/*${infer Comment}`
          ? Token<After<Comment, "*/">>
          : [First, Rest]
      : First extends "'" | '"'
        ? ["'", AfterString<Rest, First>]
        : First extends "`"
          ? QuotedName<Rest, "`">
          : SplitAt<Text, Word<Text> & string>
  : ["", ""];

type SplitAt<Text, Head extends string> = Text extends `${Head}${infer Rest}`
  ? [Head, Rest]
  : never;

type AfterString<Text, Quote extends string> =
  Before<Text, Quote> extends `${string}\\${string}`
    ? AfterString<After<Text, "\\"> extends `${string}${infer Rest}` ? Rest : "", Quote>
    : After<Text, Quote>;

type QuotedName<Text, Name extends string> = Text extends `${infer Part}\`${infer Rest}`
  ? Rest extends `\`${infer More}`
    ? QuotedName<More, `${Name}${Part}\``>
    : [`${Name}${Part}`, Rest]
  : ["", ""];

/** The next token in lower case. */
type Keyword<Text> =
  Token<Text> extends [infer Found extends string, infer Rest] ? [Lowercase<Found>, Rest] : never;

/** The text after `Wanted` if that comes next, and otherwise the text as it is. */
type Skip<Text, Wanted> = Keyword<Text> extends [Wanted, infer Rest] ? Rest : Text;

/** Reads fields up to the token `End`. Four are read in a turn, to allow 4,000 columns. */
type Fields<State, End> = State extends [unknown, ",", string]
  ? Fields<AddField<AddField<AddField<AddField<State, End>, End>, End>, End>, End>
  : State extends [infer Found, End, infer Rest]
    ? [ParsedStruct<Found>, Rest]
    : undefined;

/** `State` is the fields so far, the token that ended the last one, and the rest of the text. */
type AddField<State, End> = State extends [infer Found, ",", infer Text]
  ? Token<Text> extends [infer Name, infer AfterName]
    ? Type<Skip<AfterName, ":">> extends [infer FieldType, infer AfterType]
      ? Options<AfterType, End> extends [infer Seen, infer Stop, infer Rest]
        ? [Found | FieldFrom<Name, FieldType, Seen>, Stop, Rest]
        : undefined
      : undefined
    : undefined
  : State;

type FieldFrom<Name, FieldType, Seen> = ParsedField<
  Name extends `\`${infer Unquoted}` ? Unquoted : Name,
  FieldType,
  "not null" extends Seen ? never : null,
  "filled" extends Seen ? true : false
>;

/** Skips to the end of a field, and notes the options that stand outside brackets. */
type Options<Text, End, Seen = never, Previous = ""> =
  Keyword<Text> extends [infer Found, infer Rest]
    ? Found extends "," | "" | End
      ? [Seen, Found, Rest]
      : Found extends "(" | "["
        ? Options<AfterBrackets<Rest>, End, Seen>
        : [Previous, Found] extends ["is", "not"]
          ? Options<Rest, End, Seen>
          : Options<Rest, End, Seen | OptionAt<Previous, Found>, Found>
    : never;

type OptionAt<Previous, Found> = [Previous, Found] extends ["not", "null"]
  ? "not null"
  : Found extends "default" | "generated"
    ? "filled"
    : never;

type AfterBrackets<Text> =
  Token<Text> extends [infer Found, infer Rest]
    ? Found extends ")" | "]" | ""
      ? Rest
      : AfterBrackets<Found extends "(" | "[" ? AfterBrackets<Rest> : Rest>
    : never;

/** A size, as in `decimal(9,2)`, is left for `Options` to skip. */
type Type<Text> =
  Keyword<Text> extends [infer Name, infer Rest]
    ? Name extends "array"
      ? Member<Skip<Rest, "<">> extends [infer Element, infer Null, ">", infer Tail]
        ? [ParsedArray<Element, Null>, Tail]
        : undefined
      : Name extends "map"
        ? MapType<Skip<Rest, "<">>
        : Name extends "struct"
          ? StructType<Skip<Rest, "<">>
          : Name extends Punctuation | ""
            ? undefined
            : [Name, Rest]
    : never;

type MapType<Text> =
  Member<Text> extends [infer Key, unknown, ",", infer Rest]
    ? Member<Rest> extends [infer Value, infer Null, ">", infer Tail]
      ? [ParsedMap<Key, Value, Null>, Tail]
      : undefined
    : undefined;

type StructType<Text> =
  Token<Text> extends [">", infer Rest]
    ? [ParsedStruct<never>, Rest]
    : Fields<[never, ",", Text], ">">;

/** An element, key or value: its type, its null, the token that ends it, and the rest. */
type Member<Text> =
  Type<Text> extends [infer Found, infer Rest]
    ? Options<Rest, ">"> extends [infer Seen, infer Stop, infer Tail]
      ? [Found, "not null" extends Seen ? never : null, Stop, Tail]
      : undefined
    : undefined;
