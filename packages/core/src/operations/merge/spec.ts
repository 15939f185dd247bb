import { VarveError } from "#errors";
import type { ExpressionInput } from "../../expression/sql.js";
import { asArray, checkOptions } from "../../runtime/options.js";
import type { Assignments } from "../assignments.js";
import type { InputOptions } from "../store-rows.js";

/** `update: "*"` takes every column that the source row has. */
export type MatchedClause =
  { when?: ExpressionInput; update: "*" | Assignments } | { when?: ExpressionInput; delete: true };

export interface NotMatchedClause {
  when?: ExpressionInput;
  insert: "*" | Assignments;
}

export type NotMatchedBySourceClause =
  { when?: ExpressionInput; update: Assignments } | { when?: ExpressionInput; delete: true };

/** An option for our own callers: a function that hears of each input row that matches, and may throw. */
export const ON_MATCH = Symbol("onMatch");

/** Of each list of clauses, a row takes the first whose `when` holds. */
export interface MergeSpec extends InputOptions {
  /** Key columns, or a condition such as `t.id = s.id AND t.current`. */
  on: readonly string[] | ExpressionInput;
  whenMatched?: MatchedClause | readonly MatchedClause[];
  whenNotMatched?: NotMatchedClause | readonly NotMatchedClause[];
  whenNotMatchedBySource?: NotMatchedBySourceClause | readonly NotMatchedBySourceClause[];
  /** The names of the two sides in expressions. By default `source` or `s`, and `target` or `t`. */
  aliases?: { source: string; target: string };
  /** @internal */
  [ON_MATCH]?: (inputRow: number) => void;
}

export interface Clause {
  readonly when: ExpressionInput | undefined;
  readonly action: "update" | "delete" | "insert";
  readonly values: "*" | Assignments | undefined;
}

export interface Clauses {
  readonly matched: readonly Clause[];
  readonly notMatched: readonly Clause[];
  readonly notMatchedBySource: readonly Clause[];
}

function parseList(name: string, input: unknown, actions: readonly Clause["action"][]): Clause[] {
  const invalid = (problem: string) => new VarveError("INVALID_ARGUMENT", `${name}: ${problem}`);
  const list = asArray(input) as readonly Record<string, unknown>[];
  return list.map((clause, index) => {
    checkOptions(name, clause, ["when", ...actions]);
    const [action, another] = actions.filter((candidate) => clause[candidate] !== undefined);
    if (!action || another) throw invalid(`each clause needs one of: ${actions.join(", ")}.`);
    if (action === "delete" && clause.delete !== true) throw invalid("delete can only be true.");
    if (clause.when === undefined && index < list.length - 1) {
      throw invalid("only the last clause can go without a when.");
    }
    const values = action === "delete" ? undefined : (clause[action] as Clause["values"]);
    if (values === "*" && name === "whenNotMatchedBySource") {
      throw invalid('there is no source row for "*" to copy.');
    }
    return { when: clause.when as Clause["when"], action, values };
  });
}

export function parseClauses(spec: MergeSpec): Clauses {
  const changes = ["update", "delete"] as const;
  const clauses = {
    matched: parseList("whenMatched", spec.whenMatched, changes),
    notMatched: parseList("whenNotMatched", spec.whenNotMatched, ["insert"]),
    notMatchedBySource: parseList("whenNotMatchedBySource", spec.whenNotMatchedBySource, changes),
  };
  if (Object.values(clauses).flat().length === 0) {
    throw new VarveError("INVALID_ARGUMENT", "A merge needs at least one clause.");
  }
  return clauses;
}
