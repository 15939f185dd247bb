/** Statements that name things for the rest of a session. */
import { VarveError } from "#errors";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import { nameRow } from "./catalog.js";
import { bracketed, readColumnPath, type Statement } from "./clauses.js";

export const createView =
  (replaces: boolean): Statement =>
  async (text, tables) => {
    const { cursor } = text;
    const name = cursor.name("the view's name");
    const columns = cursor.at("(") ? bracketed(cursor, () => cursor.name("a column")) : undefined;
    if (cursor.accept("COMMENT")) text.quoted("a comment");
    cursor.expect("AS");
    const written = QueryText.read(text);
    text.finish();
    const { defined, current } = tables.requireSession("A temporary view");
    const old = defined.get(name.toLowerCase());
    if (old && !(replaces && "view" in old)) {
      const advice = "view" in old ? " Write CREATE OR REPLACE to replace it." : "";
      throw new VarveError("TABLE_EXISTS", `The session already has ${old.name}.${advice}`);
    }
    const view = columns ? written.withColumns(columns) : written;
    for (const reference of view.references) {
      if (!("name" in reference)) continue;
      for (const table of [reference.name, reference.name.parent]) if (table) table.scope = current;
    }
    // It is checked under its own name, so that a view which would refer to itself is refused.
    await Query.open(view, tables.withView(name, view));
    defined.set(name.toLowerCase(), { name, view });
    return nameRow("name", [name]);
  };

export const refuseStoredView: Statement = () => {
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    "Varve stores no views. Write CREATE TEMPORARY VIEW, which lasts for the script or session.",
  );
};

export const dropView: Statement = async (text, tables) => {
  const ifExists = text.cursor.accept("IF", "EXISTS");
  const name = text.cursor.name("the view's name");
  text.finish();
  if (tables.view({ parts: [name], isQuoted: false }))
    tables.session!.defined.delete(name.toLowerCase());
  else if (!ifExists)
    throw new VarveError("TABLE_NOT_FOUND", `No temporary view is named ${name}.`);
  return nameRow("name", [name]);
};

export const use: Statement = async (text, tables) => {
  const { cursor } = text;
  for (const word of ["NAMESPACE", "SCHEMA", "DATABASE"])
    if (["word", "name"].includes(cursor.peek().kind) && cursor.accept(word)) break;
  const parts = readColumnPath(cursor);
  text.finish();
  const session = tables.requireSession("USE");
  const current = tables.namespaceOf(parts, { mayBeEmpty: true });
  // This fails for a namespace that is not there.
  if (current.namespace.length > 0)
    await current.catalog.listTables(current.namespace, { signal: tables.options.signal });
  session.current = current;
  return nameRow("namespace", current.namespace);
};
