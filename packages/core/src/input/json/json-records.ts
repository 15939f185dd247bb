import { MAX_RECORD_LENGTH, RECORD_LIMIT } from "../limits.js";
import { inputError } from "../locations.js";

const [NEWLINE, SPACE, QUOTE, COMMA, BACKSLASH] = [10, 32, 34, 44, 92];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];

export interface JsonRecord {
  readonly text: string;
  readonly line: number;
}

export interface Splitter {
  push(text: string): JsonRecord[];
  end(): JsonRecord[];
}

function tooLong(file: string, line: number): Error {
  const problem = `The row that starts here is longer than ${RECORD_LIMIT}, or is never closed.`;
  return inputError({ file, line }, problem, "LIMIT_EXCEEDED");
}

/** Takes each line for a row, so that one bad line leaves the next ones readable. */
export class LineSplitter implements Splitter {
  #pending = "";
  #line = 1;

  constructor(private readonly file: string) {}

  push(text: string): JsonRecord[] {
    const lines = text.split("\n");
    lines[0] = this.#pending + lines[0];
    if (lines[0].length > MAX_RECORD_LENGTH) throw tooLong(this.file, this.#line);
    this.#pending = lines.pop()!;
    return lines
      .map((text) => ({ text, line: this.#line++ }))
      .filter(({ text }) => /\S/.test(text));
  }

  end(): JsonRecord[] {
    return this.push("\n");
  }
}

/**
 * Finds where each object starts and ends, in JSON Lines, in indented objects one after another,
 * or in arrays of objects. It only counts brackets: the objects are parsed afterwards.
 */
export class ObjectSplitter implements Splitter {
  #pending = "";
  #line = 1;
  #startLine = 1;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** What came last in the enclosing array, if there is one. */
  #array: "start" | "row" | "comma" | undefined;

  constructor(private readonly file: string) {}

  push(text: string): JsonRecord[] {
    const records: JsonRecord[] = [];
    let at = 0;
    while (at < text.length) {
      if (this.#depth === 0 && !this.#startsRow(text, at)) {
        at++;
        continue;
      }
      const end = this.#scanRow(text, at);
      this.#pending += text.slice(at, end);
      at = end;
      if (this.#pending.length > MAX_RECORD_LENGTH) throw tooLong(this.file, this.#startLine);
      if (this.#depth > 0) break;
      records.push({ text: this.#pending, line: this.#startLine });
      this.#pending = "";
    }
    return records;
  }

  end(): JsonRecord[] {
    const cut = "is never closed. Is the file cut short?";
    if (this.#depth > 0) throw this.#error(`The object that starts here ${cut}`, this.#startLine);
    if (this.#array) throw this.#error(`The array ${cut}`);
    return [];
  }

  #startsRow(text: string, at: number): boolean {
    const code = text.charCodeAt(at);
    const array = this.#array;
    if (code === OPEN_OBJECT && array !== "row") {
      this.#array &&= "row";
      this.#startLine = this.#line;
      return true;
    }
    if (code === NEWLINE) this.#line++;
    else if (code === OPEN_ARRAY && !array) this.#array = "start";
    else if (code === COMMA && array === "row") this.#array = "comma";
    else if (code === CLOSE_ARRAY && array) this.#array = undefined;
    else if (code !== SPACE && !/\s/.test(text[at]))
      throw this.#unexpected(text.slice(at, at + 30));
    return false;
  }

  /** Gives the position after the row's last bracket, or the end of the text. */
  #scanRow(text: string, at: number): number {
    let depth = this.#depth;
    let inString = this.#inString;
    if (this.#escaped) at++;
    while (at < text.length) {
      const code = text.charCodeAt(at++);
      if (code === QUOTE) inString = !inString;
      else if (code === NEWLINE) this.#lineBreak(inString);
      else if (inString) at += code === BACKSLASH ? 1 : 0;
      else if (code === OPEN_OBJECT || code === OPEN_ARRAY) depth++;
      else if ((code === CLOSE_OBJECT || code === CLOSE_ARRAY) && --depth === 0) break;
    }
    this.#depth = depth;
    this.#inString = inString;
    this.#escaped = at > text.length;
    return Math.min(at, text.length);
  }

  #lineBreak(inString: boolean): void {
    if (inString) throw this.#error("The text is not valid JSON: a string is not closed.");
    this.#line++;
  }

  #unexpected(text: string): Error {
    if (text.includes("\0")) return this.#error("The text holds NUL bytes. Check `encoding`.");
    const wanted = this.#array === "row" ? '"," or "]"' : "a row, which is a JSON object";
    return this.#error(`Expected ${wanted}, but found ${JSON.stringify(text.split("\n")[0])}.`);
  }

  #error(problem: string, line = this.#line): Error {
    return inputError({ file: this.file, line }, problem);
  }
}
