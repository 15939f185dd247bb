/**
 * Tells what a statement in the binlog does to a table's rows, which no row event shows.
 *
 * It does not parse SQL. It knows the statements that are sure to leave the rows as they are, and
 * takes any other that may change the table for a rewrite. A needless rewrite costs only a copy.
 */

const TOKEN =
  /\/\*!\d*|\/\*[^]*?\*\/|(?:--\s|#).*|`(?:[^`]|``)*`|'(?:[^'\\]|\\[^]|'')*'|"(?:[^"\\]|\\[^]|"")*"|[\w$\u0080-\uffff]+|[(),.]/g;
const WRITES = /^(insert|replace|update|delete|load|with|select|do)\b/;
const REPLACES_TABLES = /^(drop|rename) tables?\b/;
const DROPS_DATABASE = /^drop (database|schema)\b/;
const HARMLESS_CLAUSE =
  /^((add|drop|alter|rename) (unique|index|key|fulltext|spatial|constraint|foreign|check)|alter (column )?\S+ (set|drop)|algorithm|lock|comment|auto_increment|force|stats_\w+)\b/;
const GIVES_VALUES = /\b(default(?! null)|not null|auto_increment|serial|as)\b/;

export interface TableName {
  readonly schema: string;
  readonly table: string;
}

/** `defaultSchema` is the database that the statement's session was using. */
export function effectOf(
  sql: string,
  defaultSchema: string,
  { schema, table }: TableName,
): "truncate" | "rewrite" | undefined {
  const tokens = (sql.match(TOKEN) ?? []).filter((token) => !/^(\/\*|--|#)/.test(token));
  const names = tokens.map((token) => (/^[`"]/.test(token) ? unquoted(token) : token));
  const words = tokens.map((token) => (/^['"`]/.test(token) ? "?" : token.toLowerCase()));
  const isTableAt = (at: number, same: (a: string, b: string) => boolean) =>
    same(names[at] ?? "", table) &&
    same(tokens[at - 1] === "." ? names[at - 2] : defaultSchema, schema);
  const isLike = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
  const text = words.join(" ");
  // The binlog does not name the tables that go with their database.
  if (DROPS_DATABASE.test(text)) return isLike(names.at(-1)!, schema) ? "rewrite" : undefined;
  if (!names.some((_, at) => isTableAt(at, isLike))) return undefined;

  if (WRITES.test(text) || REPLACES_TABLES.test(text)) return "rewrite";
  const [verb] = /^(truncate|alter)( table)?\b/.exec(text) ?? [];
  if (!verb) return undefined;
  const start = verb.split(" ").length;
  const target = tokens[start + 1] === "." ? start + 2 : start;
  if (verb.startsWith("truncate")) {
    // Whether names that differ in case are one table depends on the server, and a copy is right either way.
    return isTableAt(target, (a, b) => a === b) ? "truncate" : "rewrite";
  }
  if (!isTableAt(target, isLike)) return /\b(rename|exchange)\b/.test(text) ? "rewrite" : undefined;
  return clausesOf(words.slice(target + 1)).every(isHarmless) ? undefined : "rewrite";
}

const unquoted = (token: string) => token.slice(1, -1).replaceAll(token[0].repeat(2), token[0]);

function clausesOf(words: readonly string[]): string[] {
  const clauses: string[][] = [[]];
  let depth = 0;
  for (const word of words) {
    depth += Number(word === "(") - Number(word === ")");
    if (word === "," && depth === 0) clauses.push([]);
    else clauses.at(-1)!.push(word);
  }
  return clauses.map((clause) => clause.join(" "));
}

function isHarmless(clause: string): boolean {
  return HARMLESS_CLAUSE.test(clause) || (clause.startsWith("add ") && !GIVES_VALUES.test(clause));
}
