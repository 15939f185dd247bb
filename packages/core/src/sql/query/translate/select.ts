/**
 * Translates a SELECT, as nested queries in Spark's order: FROM, WHERE, GROUP BY, HAVING, generators,
 * the items with their windows, DISTINCT and ORDER BY.
 */
import type { BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { isList, type Syntax } from "../../../expression/syntax/tree.js";
import type { GroupBy, Item, Select, SortItem } from "../syntax/tree.js";
import { idsOf, located, ONE_ROW, outputOf, referenceTo, sameName, withAlias } from "./context.js";
import type { Context, Output, Relation } from "./context.js";
import { identityOf } from "./expression-writer.js";
import { bindGenerator, generate } from "./generators.js";
import { Grouping } from "./grouping.js";
import { expandStar, findColumn, nameOf } from "./names.js";
import { groupKey, sortSql } from "./ordering.js";
import { QueryBinder } from "./query-binder.js";
import { translateRelation } from "./relations.js";

/** A column of the result. `place` is the index of its item, after stars are expanded. */
interface Selected extends Output {
  readonly place: number;
  readonly start: number;
  readonly isAggregate: boolean;
}

type Listed = Item | (Output & { readonly start: number });

/** The number that a key of GROUP BY or ORDER BY is, if it is written as one. */
function ordinalOf(syntax: Syntax, { text }: Context): number | undefined {
  if (syntax.kind !== "value" || isList(syntax.value) || syntax.value.type.kind !== "integer")
    return undefined;
  return /[-\d]/.test(text.source[syntax.start]) ? (syntax.value.value as number) : undefined;
}

function atOrdinal<T>(outputs: readonly T[], ordinal: number): T {
  if (ordinal >= 1 && ordinal <= outputs.length) return outputs[ordinal - 1];
  throw invalid(`There is no column ${ordinal}. The query has ${outputs.length}.`);
}

const isAll = (syntax: Syntax, { text }: Context) =>
  syntax.kind === "name" &&
  syntax.parts.length === 1 &&
  /^all\b/i.test(text.source.slice(syntax.start, syntax.start + 4));

class SelectTranslator {
  readonly #input: Relation;
  readonly #items: readonly Listed[];

  constructor(
    private readonly select: Select,
    private readonly context: Context,
    from: Relation,
  ) {
    const rows = new QueryBinder(context, from.columns);
    this.#input = select.where
      ? context.translation.filter(from, rows.condition(select.where))
      : from;
    this.#items = select.items.flatMap((item): Listed[] => {
      if ("value" in item) return [item];
      const expanded = located(context, item.start, () =>
        expandStar(item, from.columns, (part) => rows.bind(part)),
      );
      return expanded.map((output) => ({ ...output, start: item.start }));
    });
  }

  translate(orderBy: readonly SortItem[]): Relation {
    const { select, context } = this;
    const { translation } = context;
    const { columns } = this.#input;
    const grouping = new Grouping(translation, this.#input);
    const keyed = select.groupBy
      ? this.addKeys(select.groupBy, grouping)
      : new Map<number, BoundExpression>();
    const { outputs, generators } = this.bindItems(grouping, keyed);
    const having =
      select.having &&
      new QueryBinder(context, columns, {
        grouping,
        aliases: outputs,
        aliasWins: "over ungrouped",
      }).condition(select.having);
    const sorts = this.bindOrder(orderBy, grouping, outputs);

    let relation = this.#input;
    if (select.groupBy || having || grouping.hasAggregates) {
      const checked = [
        ...outputs,
        ...generators,
        ...sorts.map(([value, item]) => ({ value, start: item.value.start })),
        ...(having ? [{ value: having, start: select.having.start }] : []),
      ];
      for (const { value, start } of checked) located(context, start, () => grouping.check(value));
      relation = having ? translation.filter(grouping.relation(), having) : grouping.relation();
    }
    const from = generators.reduce((sql, { over }) => over(sql), relation.sql);
    return this.finish(from, outputs, sorts);
  }

  /** Adds the keys of GROUP BY. Returns those that are items of SELECT, by the item's place. */
  private addKeys({ keys, sets }: GroupBy, grouping: Grouping): Map<number, BoundExpression> {
    const { context } = this;
    const { columns } = this.#input;
    const { outputs } = this.bindItems(
      new Grouping(context.translation, this.#input, true),
      new Map(),
    );
    const keyed = new Map<number, BoundExpression>();
    const addItem = ({ place, value, name, isAggregate }: Selected) => {
      if (isAggregate) throw invalid(`${name} holds an aggregate, so it cannot be a key.`);
      keyed.set(place, grouping.addKey(value));
      return grouping.addKey(value);
    };
    if (keys.length === 1 && !sets && isAll(keys[0], context) && !findColumn(columns, ["all"])) {
      outputs.filter(({ isAggregate }) => !isAggregate).forEach(addItem);
      return keyed;
    }
    const plain = outputs.filter(({ isAggregate }) => !isAggregate);
    const binder = new QueryBinder(context, columns, { aliases: plain });
    const added = keys.map((key) =>
      located(context, key.start, () => {
        const ordinal = ordinalOf(key, context);
        if (ordinal !== undefined) return addItem(atOrdinal(outputs, ordinal));
        const isAlias =
          key.kind === "name" && key.parts.length === 1 && !findColumn(columns, key.parts);
        const [item, another] = isAlias
          ? outputs.filter(({ name }) => sameName(name, key.parts[0]))
          : [];
        return item && !another ? addItem(item) : grouping.addKey(binder.bind(key));
      }),
    );
    grouping.sets = sets?.map((set) => set.map((at) => added[at]));
    return keyed;
  }

  private bindItems(grouping: Grouping, keyed: ReadonlyMap<number, BoundExpression>) {
    const { context } = this;
    const outputs: Selected[] = [];
    const generators: { value: BoundExpression; start: number; over: (input: string) => string }[] =
      [];
    // An item can use the alias of an earlier one.
    const aliases: Selected[] = [];
    const windows = this.select.windows ?? new Map();
    const binder = new QueryBinder(context, this.#input.columns, { grouping, windows, aliases });
    for (const [place, item] of this.#items.entries()) {
      if (!("written" in item)) {
        outputs.push({ ...item, value: grouping.matched(item.value), place, isAggregate: false });
        continue;
      }
      const { start } = item.value;
      located(context, start, () => {
        const generator = bindGenerator(item.value, (arg) => binder.bind(arg));
        if (generator) {
          const { columns, over } = generate(context.translation, generator);
          generators.push({ value: generator.array, start, over });
          const named = withAlias(columns, { columns: item.aliases }).map(outputOf);
          outputs.push(...named.map((output) => ({ ...output, place, start, isAggregate: true })));
          return;
        }
        const value = keyed.get(place) ?? binder.bind(item.value);
        outputs.push({
          name: nameOf(item),
          value,
          place,
          start,
          isAggregate: grouping.isAggregate(value),
        });
        if (item.aliases) aliases.push(outputs.at(-1)!);
      });
    }
    return { outputs, generators };
  }

  private bindOrder(
    orderBy: readonly SortItem[],
    grouping: Grouping,
    outputs: readonly Selected[],
  ) {
    const { context } = this;
    const [first] = orderBy;
    if (
      orderBy.length === 1 &&
      isAll(first.value, context) &&
      !outputs.some(({ name }) => sameName(name, "all"))
    )
      return outputs.map(({ value }) => [value, first] as const);
    const windows = this.select.windows ?? new Map();
    const clause = { grouping, windows, aliases: outputs, aliasWins: "always" } as const;
    const binder = new QueryBinder(context, this.#input.columns, clause);
    return orderBy.map((item) =>
      located(context, item.value.start, () => {
        const ordinal = ordinalOf(item.value, context);
        return [
          ordinal === undefined ? binder.bind(item.value) : atOrdinal(outputs, ordinal).value,
          item,
        ] as const;
      }),
    );
  }

  /** Computes the outputs, and sorts by them or by further columns that the result leaves out. */
  private finish(
    from: string,
    outputs: readonly Selected[],
    sorts: readonly (readonly [BoundExpression, SortItem])[],
  ): Relation {
    const { context } = this;
    const { translation } = context;
    const { writer } = translation;
    const { distinct } = this.select;
    const columns = translation.newColumns(
      outputs.map(({ name, value }) => ({ name, type: value.type })),
    );
    const items = outputs.map(({ value, start }, at) => {
      const sql = writer.item(value);
      return `${distinct ? located(context, start, () => groupKey(sql, value.type)) : sql} AS ${columns[at].id}`;
    });
    const identities = sorts.length > 0 ? outputs.map(({ value }) => identityOf(value)) : [];
    const overOutputs = (node: BoundExpression): BoundExpression => {
      const same = outputs.findIndex(({ value }) => value === node);
      const at = same >= 0 ? same : identities.indexOf(identityOf(node));
      if (at >= 0) return referenceTo(columns[at]);
      if ("operands" in node) return { ...node, operands: node.operands.map(overOutputs) };
      if (node.kind !== "column") return node;
      if (distinct)
        throw invalid("With DISTINCT, ORDER BY can use only the columns of the result.");
      const extra = translation.compute([{ name: "", value: node }]);
      items.push(...extra.items);
      return referenceTo(extra.columns[0]);
    };
    const order = sorts
      .filter(([value]) => value.kind !== "literal")
      .map(([value, item]) =>
        located(context, item.value.start, () => sortSql(writer, overOutputs(value), item)),
      );
    const sql = `SELECT ${distinct ? "DISTINCT " : ""}${items.join(", ")} FROM ${from}`;
    if (order.length === 0) return { sql, columns };
    return { sql: `SELECT ${idsOf(columns)} FROM (${sql}) ORDER BY ${order.join(", ")}`, columns };
  }
}

/** `from` stands in for the FROM clause, if it is given. */
export function translateSelect(
  select: Select,
  orderBy: readonly SortItem[],
  context: Context,
  from = select.from ? translateRelation(select.from, context) : ONE_ROW,
): Relation {
  return new SelectTranslator(select, context, from).translate(orderBy);
}
