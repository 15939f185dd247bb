/**
 * An `.xlsx` file is a ZIP archive of XML parts. Sheets are streamed from it, and only the strings
 * that cells share are held in memory.
 */
import { posix } from "node:path";
import { SaxesParser } from "saxes";
import yauzl from "yauzl";
import { isVarveError, messageOf } from "#errors";
import type { InputFile } from "../input-file.js";
import { inputError } from "../locations.js";
import { builtInFormat } from "./cell-text.js";

const MAX_HELD_BYTES = 512 * 2 ** 20;

/** Elements are named without their namespace prefix. `close` gets the text since the last tag. */
export interface XmlHandlers {
  open?(name: string, attributes: Readonly<Record<string, string | undefined>>): void;
  close?(name: string, text: string): void;
}

export interface Sheet {
  readonly name: string;
  readonly part: string;
  readonly hidden: boolean;
}

export class Workbook {
  readonly sheets: Sheet[] = [];
  readonly strings: string[] = [];
  /** The number format of each cell style. */
  readonly formats: string[] = [];
  countsFrom1904 = false;

  private constructor(private readonly file: InputFile) {}

  static async open(file: InputFile): Promise<Workbook> {
    const workbook = new Workbook(file);
    const parts = await workbook.#readParts();
    await workbook.#readSheets(parts);
    const partOf = (type: string) => [...parts.values()].find((part) => part.type === type)?.path;
    await workbook.#readStrings(partOf("sharedStrings"));
    await workbook.#readFormats(partOf("styles"));
    return workbook;
  }

  /** Parses a part, and yields after each piece of it. */
  async *parse(part: string, handlers: XmlHandlers, limit = Infinity): AsyncGenerator<void> {
    const location = { file: this.file.name };
    const local = (name: string) => name.slice(name.indexOf(":") + 1);
    const parser = new SaxesParser();
    let text = "";
    parser.on("opentag", ({ name, attributes }) => {
      text = "";
      handlers.open?.(local(name), attributes);
    });
    for (const event of ["text", "cdata"] as const) parser.on(event, (more) => (text += more));
    parser.on("closetag", ({ name }) => handlers.close?.(local(name), text));
    let archive: yauzl.ZipFile | undefined;
    try {
      archive = await yauzl.openPromise(this.file.path!, { autoClose: false });
      const entry = await entryNamed(archive, part);
      if (entry.uncompressedSize > limit) {
        throw inputError(
          location,
          `Its part ${part} is larger than the limit of 512 MiB. Save the sheet as CSV.`,
          "LIMIT_EXCEEDED",
        );
      }
      const decoder = new TextDecoder("utf-8", { fatal: true });
      for await (const bytes of await archive.openReadStreamPromise(entry)) {
        parser.write(decoder.decode(bytes as Buffer, { stream: true }));
        yield;
      }
      parser.close();
    } catch (error) {
      if (isVarveError(error)) throw error;
      const cause = messageOf(error).replace(/\.$/, "");
      throw inputError(
        location,
        `It is no .xlsx workbook, or is damaged or locked with a password: ${cause}.`,
      );
    } finally {
      archive?.close();
    }
  }

  async #read(part: string | undefined, handlers: XmlHandlers): Promise<void> {
    if (part === undefined) return;
    const pieces = this.parse(part, handlers, MAX_HELD_BYTES);
    while (!(await pieces.next()).done);
  }

  async #readParts() {
    const parts = new Map<string | undefined, { type: string; path: string }>();
    await this.#read("xl/_rels/workbook.xml.rels", {
      open(_, { Id, Type = "", Target = "" }) {
        parts.set(Id, { type: posix.basename(Type), path: posix.resolve("/xl", Target).slice(1) });
      },
    });
    return parts;
  }

  #readSheets(parts: ReadonlyMap<string | undefined, { type: string; path: string }>) {
    return this.#read("xl/workbook.xml", {
      open: (element, attributes) => {
        const { name = "", state = "visible", date1904 } = attributes;
        if (element === "workbookPr")
          this.countsFrom1904 ||= date1904 === "1" || date1904 === "true";
        if (element !== "sheet") return;
        const part = parts.get(
          Object.entries(attributes).find(([key]) => key.endsWith(":id"))?.[1],
        );
        if (part?.type === "worksheet")
          this.sheets.push({ name, part: part.path, hidden: state !== "visible" });
      },
    });
  }

  #readStrings(part: string | undefined) {
    const text = new RichText();
    return this.#read(part, {
      open: (element) => text.open(element),
      close: (element, content) => {
        text.close(element, content);
        if (element === "si") this.strings.push(text.take());
      },
    });
  }

  #readFormats(part: string | undefined) {
    const custom = new Map<string | undefined, string | undefined>();
    let section = "";
    return this.#read(part, {
      open: (element, { numFmtId, formatCode }) => {
        if (["numFmts", "cellStyleXfs", "cellXfs", "dxfs"].includes(element)) section = element;
        if (section === "numFmts") custom.set(numFmtId, formatCode);
        if (section === "cellXfs" && element === "xf")
          this.formats.push(custom.get(numFmtId ?? "0") ?? builtInFormat(Number(numFmtId)));
      },
    });
  }
}

async function entryNamed(archive: yauzl.ZipFile, part: string): Promise<yauzl.Entry> {
  for await (const entry of archive.eachEntry()) {
    if (entry.fileName.toLowerCase() === part.toLowerCase()) return entry;
  }
  throw new Error(`the archive has no ${part}`);
}

/** Joins the runs of a string, without the hints on how to pronounce it. */
export class RichText {
  #text = "";
  #inHint = false;

  open(element: string): void {
    if (element === "rPh") this.#inHint = true;
  }

  close(element: string, text: string): void {
    if (element === "rPh") this.#inHint = false;
    if (element === "t" && !this.#inHint) this.#text += text;
  }

  take(): string {
    const text = this.#text;
    this.#text = "";
    return unescaped(text);
  }
}

/** A workbook spells the characters that XML does not allow by their codes. */
export function unescaped(text: string): string {
  return text.replace(/_x([\dA-F]{4})_/gi, (_, code: string) =>
    String.fromCharCode(parseInt(code, 16)),
  );
}
