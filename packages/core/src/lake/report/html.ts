/** Markup. Whatever is put into an `html` template is escaped, unless it is markup already. */
import { UNPRINTABLE } from "../../output/shell-word.js";

export class Html {
  constructor(readonly text: string) {}
}

export type Content = Html | string | number | false | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  const pieces = parts.map((part, index) => part.replace(/\s*\n\s*/g, " ") + render(values[index]));
  return new Html(pieces.join(""));
}

function render(content: Content): string {
  if (content === false || content === undefined) return "";
  if (content instanceof Html) return content.text;
  if (typeof content === "object") return content.map(render).join("");
  // Control characters are spelled out, because some would reorder or hide the text around them.
  return String(content)
    .replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
