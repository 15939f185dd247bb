/**
 * Finds the rows in JSON text as it arrives: in JSON Lines, in indented objects one after another,
 * or in arrays of objects.
 *
 * A line that is a whole object goes to `JSON.parse`, which is the fastest. All other text goes to
 * a streaming parser. That reports line breaks, so the line of each row and each error is known.
 */
import { Tokenizer, TokenParser, TokenType, type ParsedTokenInfo } from "@streamparser/json";
import { isVarveError } from "#errors";
import { parseExactJson } from "../../runtime/exact-json.js";
import { MAX_RECORD_LENGTH, RECORD_LIMIT } from "../limits.js";
import { inputError } from "../locations.js";

/** A line without an end is parsed once this much of it has come. */
const LONG_LINE = 1 << 20;
const PIECE = 1 << 16;
/** Python writes these, though JSON does not have them. */
const NOT_FINITE = /(NaN|-?Infinity)/;
const CUT_WORD = /-?[A-Za-z]{0,8}$/;

const MISTAKES: [RegExp, string][] = [
  [/^(\/[/*]|#)/, "JSON has no comments."],
  [/^['‘’“”„]/, 'Text needs straight double quotes, as in "text".'],
  [/^(True|False|None)\b/, "Write true, false or null."],
  [/^```/, "That is a Markdown code fence. Remove the fences."],
  [/^\0/, "The text holds NUL bytes. Check `encoding`."],
  [/^[\u00a0\u200b\ufeff]/, "That starts with an invisible character, which JSON does not allow."],
];

export type Row = Record<string, unknown>;

const parseExactly = (text: string) => parseExactJson(text, { rawDecimals: true });

class ExactTokenizer extends Tokenizer {
  protected override parseNumber(text: string): number {
    return (text.length < 16 && !/e/i.test(text) ? Number(text) : parseExactly(text)) as number;
  }
}

export class JsonRows {
  /** Whether there has been nothing but white space. */
  isBlank = true;
  readonly #tokenizer = new ExactTokenizer({ separator: "\n", emitPartialTokens: true });
  readonly #parser = new TokenParser({ paths: ["$"], separator: "" });
  #pending = "";
  #row: { readonly line: number; length: number } | undefined;
  #inString = false;
  #lastToken: TokenType | undefined;
  /** What came last in the enclosing array, if there is one. */
  #array: "start" | "row" | "comma" | undefined;

  constructor(
    private readonly file: string,
    private readonly onRow: (row: Row, line: number) => void,
    private line = 1,
  ) {
    this.#tokenizer.onToken = (token) => this.#take(token);
    this.#parser.onValue = ({ value }) => {
      onRow(value as Row, this.#row!.line);
      this.#row = undefined;
    };
  }

  push(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#pending + lines[0];
    this.#pending = lines.pop()!;
    let taken = 0;
    while (taken < lines.length && !this.#array) this.#takeLine(lines[taken++]);
    if (taken < lines.length) this.#stream(`${lines.slice(taken).join("\n")}\n`);
    if (this.#pending.length < LONG_LINE) return;
    const held = CUT_WORD.exec(this.#pending.slice(-9))![0];
    this.#stream(this.#pending.slice(0, this.#pending.length - held.length));
    this.#pending = held;
  }

  end(): void {
    this.#stream(this.#pending);
    const cut = "is never closed. Is the file cut short?";
    if (this.#row) throw this.#error(`The object that starts here ${cut}`, this.#row.line);
    if (this.#array) throw this.#error(`The array ${cut}`);
    this.#stream("\n");
  }

  #takeLine(text: string): void {
    const row = this.#row ? undefined : wholeObject(text);
    if (!row) return this.#stream(`${text}\n`);
    this.isBlank = false;
    this.onRow(row, this.line++);
  }

  #stream(text: string): void {
    // Files that were joined keep their byte order marks.
    if (!this.#row) text = text.replace(/^[\ufeff\u00a0]+/, "");
    text.split(NOT_FINITE).forEach((part, index) => {
      if (index % 2 === 1 && !this.#inString) {
        this.#write(" ");
        return this.#take({ token: TokenType.NUMBER, value: Number(part), offset: 0 });
      }
      for (let at = 0; at < part.length; at += PIECE) this.#write(part.slice(at, at + PIECE));
    });
  }

  #write(text: string): void {
    try {
      this.#tokenizer.write(text);
    } catch (error) {
      if (isVarveError(error)) throw error;
      const position = Number(/chunk position "(\d+)"/.exec((error as Error).message)?.[1] ?? 0);
      throw this.#invalid(Buffer.from(text).toString("utf8", position, position + 120));
    }
    if (!this.#row || (this.#row.length += text.length) <= MAX_RECORD_LENGTH) return;
    throw tooLong(this.file, this.#row.line);
  }

  #take(info: ParsedTokenInfo): void {
    const { token, partial = false } = info;
    this.#inString = partial && token === TokenType.STRING;
    if (token === TokenType.SEPARATOR) return void this.line++;
    if (partial && this.#row) return;
    this.isBlank = false;
    if (!this.#row && !this.#startsRow(info)) return;
    try {
      this.#parser.write(info);
    } catch (error) {
      if (isVarveError(error)) throw error;
      const closes = token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET;
      if (closes && this.#lastToken === TokenType.COMMA) {
        throw this.#error(
          `The text is not valid JSON: a comma comes before ${shown(info)}. Remove it.`,
        );
      }
      const start =
        this.#row!.line < this.line ? `, in the object that starts on line ${this.#row!.line}` : "";
      throw this.#error(
        `The text is not valid JSON: ${shown(info)} is out of place${start}. Is a value, a comma or a bracket missing?`,
      );
    }
    this.#lastToken = token;
  }

  #startsRow(info: ParsedTokenInfo): boolean {
    const [{ token }, array] = [info, this.#array];
    if (token === TokenType.LEFT_BRACE && array !== "row") {
      this.#array &&= "row";
      this.#row = { line: this.line, length: 0 };
      return true;
    }
    if (token === TokenType.LEFT_BRACKET && !array) this.#array = "start";
    else if (token === TokenType.COMMA && array === "row") this.#array = "comma";
    else if (token === TokenType.RIGHT_BRACKET && array) this.#array = undefined;
    else {
      const wanted = array === "row" ? '"," or "]"' : "a row, which is a JSON object";
      throw this.#error(`Expected ${wanted}, but found ${shown(info)}.`);
    }
    return false;
  }

  /** `rest` starts at the first character that cannot be JSON. */
  #invalid(rest: string): Error {
    if (/^[\r\n]/.test(rest))
      return this.#error("The text is not valid JSON: the line ends inside a string or a value.");
    const advice =
      MISTAKES.find(([pattern]) => pattern.test(rest))?.[1] ??
      "Check the quotes and backslashes there.";
    return this.#error(
      `The text is not valid JSON, from ${JSON.stringify(rest.split(/[\r\n]/)[0].slice(0, 30))}. ${advice}`,
    );
  }

  #error(problem: string, line = this.line): Error {
    return inputError({ file: this.file, line }, problem);
  }
}

export function tooLong(file: string, line: number): Error {
  const problem = `The row that starts here is longer than ${RECORD_LIMIT}, or is never closed.`;
  return inputError({ file, line }, problem, "LIMIT_EXCEEDED");
}

/** Gives the row that a line holds, if it holds one and nothing else. */
export function wholeObject(line: string): Row | undefined {
  if (line[0] !== "{" || line.length > MAX_RECORD_LENGTH || !line.trimEnd().endsWith("}"))
    return undefined;
  try {
    return parseExactly(line) as Row;
  } catch {
    return undefined;
  }
}

function shown({ value }: ParsedTokenInfo): string {
  return typeof value === "string" ? JSON.stringify(value.slice(0, 30)) : String(value);
}
