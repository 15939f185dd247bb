/**
 * Keeps a spreadsheet from running CSV text as a formula, by putting `'` before it. Text that
 * already looks escaped gets one more, so that reading undoes exactly what writing did.
 */
const FORMULA = /^'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])/;

export function escapeFormula(text: string): string {
  return FORMULA.test(text) ? `'${text}` : text;
}

export function unescapeFormula(text: string): string {
  return text[0] === "'" && FORMULA.test(text) ? text.slice(1) : text;
}
