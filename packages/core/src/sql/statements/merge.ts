import type { SqlExpression } from "../../expression/sql.js";
import { merge as mergeOperation } from "../../operations/merge/merge.js";
import type { MergeSpec } from "../../operations/merge/spec.js";
import type { Schema } from "../../schema/types.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import {
  bracketed,
  readAlias,
  readAssignments,
  readColumnPath,
  readValue,
  toAssignments,
} from "./clauses.js";
import type { Assignment, Statement } from "./clauses.js";
import { inputOf, requireCount } from "./query-input.js";
import { writeFromQuery } from "./query-write.js";

type ListName = "whenMatched" | "whenNotMatched" | "whenNotMatchedBySource";

interface Clause {
  readonly list: ListName;
  readonly when: SqlExpression | undefined;
  readonly action: "update" | "insert" | "delete";
  readonly values: (schema: Schema) => "*" | readonly Assignment[] | true;
}

function readClause(text: StatementText): Clause {
  const { cursor } = text;
  cursor.expect("WHEN");
  const isMatched = !cursor.accept("NOT");
  cursor.expect("MATCHED");
  const inserts = !isMatched && (cursor.accept("BY", "TARGET") || !cursor.accept("BY", "SOURCE"));
  const list = isMatched ? "whenMatched" : inserts ? "whenNotMatched" : "whenNotMatchedBySource";
  const when = cursor.accept("AND") ? text.expression() : undefined;
  cursor.expect("THEN");
  if (inserts) return { list, when, action: "insert", values: readInsert(text) };
  if (cursor.accept("DELETE")) return { list, when, action: "delete", values: () => true };
  if (!cursor.accept("UPDATE", "SET")) throw cursor.expected("UPDATE SET or DELETE");
  const values = cursor.accept("*") ? "*" : readAssignments(text);
  return { list, when, action: "update", values: () => values };
}

function readInsert(text: StatementText): Clause["values"] {
  const { cursor } = text;
  cursor.expect("INSERT");
  if (cursor.accept("*")) return () => "*";
  const listed = cursor.at("(") ? bracketed(cursor, () => readColumnPath(cursor)) : undefined;
  const { start } = cursor.token;
  cursor.expect("VALUES");
  const values = bracketed(cursor, () => readValue(text));
  if (listed && listed.length !== values.length)
    throw text.error(start, `There are ${values.length} values for ${listed.length} columns.`);
  return (schema) => {
    if (!listed) requireCount(values.length, schema);
    return values.map((value, at) => [listed?.[at] ?? [schema[at].name], value]);
  };
}

export const merge: Statement = async (text, tables) => {
  const { cursor } = text;
  const mergeSchema = cursor.accept("WITH", "SCHEMA", "EVOLUTION") || undefined;
  cursor.expect("INTO");
  const name = readTableName(cursor);
  const target = readAlias(cursor, "USING") ?? name.parts.at(-1)!;
  cursor.expect("USING");
  const sourceText = QueryText.readRelation(text);
  cursor.expect("ON");
  const on = text.expression();
  const clauses = [readClause(text)];
  while (cursor.at("WHEN")) clauses.push(readClause(text));
  text.finish();

  const snapshot = await tables.snapshotToChange(name);
  const query = await Query.open(sourceText, tables);
  const lists: Record<ListName, object[]> = {
    whenMatched: [],
    whenNotMatched: [],
    whenNotMatchedBySource: [],
  };
  for (const { list, when, action, values } of clauses) {
    const given = values(snapshot.schema);
    lists[list].push({
      when,
      [action]:
        typeof given === "object" ? toAssignments(text, given, snapshot.schema, target) : given,
    });
  }
  const operation = mergeOperation(inputOf(query), {
    ...(lists as Pick<MergeSpec, ListName>),
    on,
    mergeSchema,
    aliases: { source: sourceText.alias ?? "source", target },
  });
  return writeFromQuery(snapshot, operation, [query], tables);
};
