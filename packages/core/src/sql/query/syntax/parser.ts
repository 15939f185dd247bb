/** Reads a query in Spark SQL. */
import { keyOf } from "../../../expression/syntax/cursor.js";
import { checkDepth, type Syntax } from "../../../expression/syntax/tree.js";
import type { StatementText } from "../../statement-text.js";
import { ExpressionReader } from "./expressions.js";
import { FromReader } from "./from.js";
import type * as tree from "./tree.js";

type Body = tree.QuerySyntax["body"];
type Sets = number[][];

/** Spark's limit. */
const MAX_GROUPING_SETS = 4096;
const REFUSED: Readonly<Record<string, string>> = {
  QUALIFY: "Spark has no QUALIFY. Put the window in a subquery, and filter that with WHERE.",
  SORT: "SORT BY is not supported. Write ORDER BY.",
  CLUSTER: "CLUSTER BY is not supported. Write ORDER BY.",
  DISTRIBUTE: "DISTRIBUTE BY is not supported. Leave it out.",
};

export function selectAll(from: tree.RelationSyntax): tree.Select {
  return { kind: "select", items: [{ qualifier: [], except: [], start: from.start }], from };
}

export class QueryParser {
  readonly expressions: ExpressionReader;
  readonly relations: FromReader;
  private depth = 0;

  constructor(private readonly text: StatementText) {
    this.expressions = new ExpressionReader(text, () => this.query());
    this.relations = new FromReader(this.expressions);
  }

  query(): tree.QuerySyntax {
    const { cursor } = this.text;
    const { expressions, relations } = this;
    checkDepth(++this.depth);
    const outerCtes = relations.ctes.length;
    const ctes = cursor.accept("WITH") ? this.ctes() : [];
    const body = this.combined(["UNION", "EXCEPT", "MINUS"], () =>
      this.combined(["INTERSECT"], () => this.term()),
    );
    const orderBy = expressions.orderBy();
    if (Object.hasOwn(REFUSED, cursor.key)) throw cursor.error(REFUSED[cursor.key]);
    const isLimited = cursor.accept("LIMIT") && !cursor.accept("ALL");
    const limit = isLimited ? expressions.expression() : undefined;
    const offset = cursor.accept("OFFSET") ? expressions.expression() : undefined;
    relations.ctes.length = outerCtes;
    this.depth--;
    return { ctes, body, orderBy, limit, offset };
  }

  private ctes(): tree.Cte[] {
    const { cursor } = this.text;
    const { expressions, relations } = this;
    const mayRecurse = cursor.accept("RECURSIVE");
    const names = new Set<string>();
    return cursor.list(() => {
      const { start } = cursor.token;
      const name = cursor.name();
      if (names.size === names.add(name.toLowerCase()).size)
        throw cursor.error(`WITH defines ${name} twice.`, start);
      const columns = cursor.at("(") ? expressions.names() : undefined;
      cursor.expect("AS");
      const cte = { name, columns, start, isRecursive: false } as tree.Cte;
      if (mayRecurse) relations.ctes.push(cte);
      relations.unfinished.add(cte);
      cte.query = expressions.subquery();
      relations.unfinished.delete(cte);
      if (!mayRecurse) relations.ctes.push(cte);
      return cte;
    });
  }

  private combined(operators: readonly string[], read: () => Body): Body {
    const { cursor } = this.text;
    let left = read();
    for (let count = 0; operators.includes(cursor.key); checkDepth(++count >> 1)) {
      const { start } = cursor.token;
      const operator = keyOf(cursor.next()).replace("MINUS", "EXCEPT");
      const all = !cursor.accept("DISTINCT") && cursor.accept("ALL");
      left = { kind: "set", operator, all, left, right: read(), start };
    }
    return left;
  }

  private term(): Body {
    const { cursor } = this.text;
    const { expressions, relations } = this;
    if (cursor.at("(")) return { kind: "query", query: expressions.subquery() };
    if (cursor.at("VALUES") || cursor.accept("TABLE")) return selectAll(relations.primary());
    const first = cursor.accept("FROM") ? relations.from() : undefined;
    if (first && !cursor.at("SELECT"))
      return {
        ...selectAll(first),
        where: cursor.accept("WHERE") ? expressions.expression() : undefined,
      };
    if (!cursor.accept("SELECT")) throw cursor.expected("a query");
    const distinct = cursor.accept("DISTINCT");
    if (!distinct) cursor.accept("ALL");
    const items = cursor.list(() => expressions.star() ?? expressions.item());
    const from = first ?? (cursor.accept("FROM") ? relations.from() : undefined);
    const where = cursor.accept("WHERE") ? expressions.expression() : undefined;
    const groupBy = cursor.accept("GROUP", "BY") ? this.groupBy() : undefined;
    const having = cursor.accept("HAVING") ? expressions.expression() : undefined;
    const windows = new Map(cursor.accept("WINDOW") ? cursor.list(() => this.window()) : []);
    return { kind: "select", distinct, items, from, where, groupBy, having, windows };
  }

  private window(): [string, tree.WindowSpec] {
    const { cursor } = this.text;
    const name = cursor.name("a window's name");
    cursor.expect("AS");
    return [name.toLowerCase(), this.expressions.windowSpec()];
  }

  /** Each item gives some grouping sets, and the clause is their cross product. */
  private groupBy(): tree.GroupBy {
    const { cursor } = this.text;
    const { expressions } = this;
    const keys: Syntax[] = [];
    let hasSets = false;
    const unit = (): number[] => {
      if (cursor.accept("(", ")")) return [];
      const key = expressions.expression();
      const parts = key.kind === "call" && key.name === "struct" ? key.args : [key];
      return parts.map((part) => keys.push(part) - 1);
    };
    const limited = (sets: Sets) => {
      if (sets.length <= MAX_GROUPING_SETS) return sets;
      throw cursor.error(`GROUP BY can have at most ${MAX_GROUPING_SETS} grouping sets.`);
    };
    const product = (factors: readonly Sets[]): Sets =>
      factors.reduce(
        (all, sets) => limited(all.flatMap((a) => sets.map((b) => [...a, ...b]))),
        [[]],
      );
    const expand = (word: string, units: Sets): Sets =>
      word === "CUBE"
        ? product(units.map((keys) => [keys, []]))
        : [...units.map((_, at) => units.slice(0, units.length - at).flat()), []];
    const item = (): Sets => {
      const isListed = cursor.accept("GROUPING", "SETS");
      if (!isListed && !cursor.at("ROLLUP", "(") && !cursor.at("CUBE", "(")) return [unit()];
      hasSets = true;
      if (isListed) return expressions.inBrackets(() => cursor.list(item).flat());
      return expand(
        keyOf(cursor.next()),
        expressions.inBrackets(() => cursor.list(unit)),
      );
    };
    const items = cursor.list(item);
    if (cursor.at("GROUPING", "SETS")) return { keys, sets: item() };
    if (cursor.accept("WITH")) {
      if (!cursor.at("ROLLUP") && !cursor.at("CUBE")) throw cursor.expected("ROLLUP or CUBE");
      return { keys, sets: expand(keyOf(cursor.next()), items.flat()) };
    }
    return { keys, sets: hasSets ? product(items) : undefined };
  }
}
