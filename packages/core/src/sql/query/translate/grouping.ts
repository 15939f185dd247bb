/** The keys and the aggregates of a SELECT, and the GROUP BY that computes them. */
import type { BoundExpression, ColumnReference } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { pathToString } from "../../../schema/lookup.js";
import type { DataType } from "../../../schema/types.js";
import type { Relation, Translation } from "./context.js";
import { identityOf, typed } from "./expression-writer.js";
import { groupKey } from "./ordering.js";

interface Key {
  readonly column: ColumnReference;
  readonly value: BoundExpression;
}

export class Grouping {
  /** The grouping sets, if there are any, as the columns of their keys. */
  sets: readonly (readonly ColumnReference[])[] | undefined;
  readonly #name: string;
  readonly #keys = new Map<string, Key>();
  /** The identity of each key's value, by its column's id. */
  readonly #identities = new Map<string, string>();
  readonly #aggregates = new Map<string, ColumnReference>();

  constructor(
    private readonly translation: Translation,
    private readonly input: Relation,
    /** Whether it only serves to find out which items of SELECT hold aggregates. */
    readonly isTrial = false,
  ) {
    this.#name = translation.newName();
  }

  get keys(): ColumnReference[] {
    return [...this.#keys.values()].map(({ column }) => column);
  }

  get hasAggregates(): boolean {
    return this.#aggregates.size > 0;
  }

  isAggregate(value: BoundExpression): boolean {
    if (value.kind === "column" && value.id!.startsWith(`${this.#name}_a`)) return true;
    return this.translation.writer.inputsOf(value).some((input) => this.isAggregate(input));
  }

  addKey(value: BoundExpression): ColumnReference {
    const identity = this.identityOf(value);
    if (!this.#keys.has(identity)) {
      const id = `${this.#name}_k${this.#keys.size}`;
      const path = [value.kind === "column" ? value.path.at(-1)! : id];
      this.#keys.set(identity, { value, column: { kind: "column", id, type: value.type, path } });
      this.#identities.set(id, identity);
    }
    return this.#keys.get(identity)!.column;
  }

  /** Returns the key's column for an expression that is a key, and any other as it is. */
  matched(value: BoundExpression): BoundExpression {
    if (this.#keys.size === 0 || value.kind === "literal") return value;
    return this.#keys.get(this.identityOf(value))?.column ?? value;
  }

  /** Returns the column that holds an aggregate, given as DuckDB's SQL. */
  aggregate(call: string, type: DataType): ColumnReference {
    const sql = typed(call, type);
    const id = `${this.#name}_a${this.#aggregates.size}`;
    if (!this.#aggregates.has(sql))
      this.#aggregates.set(sql, { kind: "column", id, type, path: [id] });
    return this.#aggregates.get(sql)!;
  }

  /** Refuses an expression that reads a column of the input outside a key or an aggregate. */
  check(value: BoundExpression): void {
    if (value.kind === "column" && this.input.columns.some(({ id }) => id === value.id)) {
      throw invalid(
        `${pathToString(value.path)} is neither in GROUP BY nor inside an aggregate. Add it to GROUP BY, or use any_value.`,
      );
    }
    for (const input of this.translation.writer.inputsOf(value)) this.check(input);
  }

  /** The groups, with a column for each key and aggregate. */
  relation(): Relation {
    const { writer } = this.translation;
    const ids = (keys: readonly ColumnReference[]) => [...new Set(keys.map(({ id }) => id!))];
    const keys = [...this.#keys.values()].map(
      ({ column, value }) => `, ${groupKey(writer.write(value), value.type)} AS ${column.id}`,
    );
    const aggregates = [...this.#aggregates].map(([sql, { id }]) => `${sql} AS ${id}`);
    const items = [...ids(this.keys), ...aggregates].join(", ") || "count(*)";
    const sets = (this.sets ?? [this.keys]).map((set) => `(${ids(set).join(", ")})`);
    const groupBy =
      keys.length > 0 || this.sets ? ` GROUP BY GROUPING SETS (${sets.join(", ")})` : "";
    // Over no rows at all, Spark gives no group even for an empty grouping set.
    const having = this.sets ? " HAVING count(*) > 0" : "";
    const from = `(SELECT *${keys.join("")} FROM ${this.input.sql})`;
    return { sql: `(SELECT ${items} FROM ${from}${groupBy}${having})`, columns: [] };
  }

  /** An expression that holds a key's column is the same as one that holds the key's value. */
  private identityOf(value: BoundExpression): string {
    const restore = (node: BoundExpression): BoundExpression => {
      if ("operands" in node) return { ...node, operands: node.operands.map(restore) };
      const identity = node.kind === "column" && this.#identities.get(node.id!);
      if (!identity) return node;
      const held = this.#keys.get(identity)!.value;
      if (held.kind !== "column") return node.path.length === 1 ? held : node;
      return { ...held, type: node.type, path: [...held.path, ...node.path.slice(1)] };
    };
    return identityOf(restore(value));
  }
}
