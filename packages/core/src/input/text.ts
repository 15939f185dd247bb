import { TextDecoder } from "node:util";
import { VarveError } from "#errors";
import type { InputFile } from "./input-file.js";
import { peek } from "./peek.js";
import { inputError } from "./locations.js";

export function countOccurrences(text: string, character: string, from = 0, to = text.length) {
  let count = 0;
  let at = text.indexOf(character, from);
  for (; at >= 0 && at < to; at = text.indexOf(character, at + 1)) count++;
  return count;
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `\`encoding\` ${encoding} is unknown. Try utf-8, utf-16le or windows-1252.`,
    );
  }
}

/** The file's text, in the encoding that its byte order mark or `encoding` states, or else UTF-8. */
export async function* textOf(file: InputFile, encoding = "utf-8"): AsyncGenerator<string> {
  const { head, all } = await peek(file.bytes(), (head) => Buffer.concat(head).length >= 2);
  const mark = Buffer.concat(head).toString("hex", 0, 2);
  const decoder = decoderFor(
    { fffe: "utf-16le", feff: "utf-16be", efbb: "utf-8" }[mark] ?? encoding,
  );
  let line = 1;
  const decode = (bytes?: Uint8Array): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      const lenient = new TextDecoder(decoder.encoding).decode(bytes).replace(/^\ufffd+/, "");
      line += countOccurrences(lenient, "\n", 0, lenient.indexOf("\ufffd"));
      throw inputError(
        { file: file.name, line },
        `The text is not valid ${decoder.encoding.toUpperCase()}. Name its encoding, as in \`encoding: "windows-1252"\`.`,
      );
    }
  };
  for await (const bytes of all) {
    const text = decode(bytes);
    line += countOccurrences(text, "\n");
    yield text;
  }
  yield decode();
}
