import { Option } from "commander";
import type { CommandGroup, CommandSpec } from "../framework/command.js";
import { usageError } from "../framework/failure.js";
import type { Session } from "../framework/session.js";
import { keyValues } from "../framework/values.js";

const NAMESPACE = { "<namespace>": "its levels joined by dots" };
const AT = "--catalog https://catalog.example.com";
const ifExistsOption = new Option("--if-exists", "succeed if it does not exist");

function catalogOf({ tables }: Session) {
  if (tables.catalog) return tables.catalog;
  throw usageError("Give --catalog URL, or set VARVE_CATALOG_URL.");
}

function nameOf({ tables }: Session, table: string) {
  const listed = tables.inCatalog(table);
  if (listed) return listed;
  throw usageError("Name the table as NAMESPACE.NAME.");
}

const namespaces: CommandSpec<object> = {
  name: "namespaces",
  summary: "List namespaces",
  arguments: { "[parent]": "list those inside this one" },
  examples: [`varve catalog namespaces ${AT}`],
  async run(session, [parent]) {
    const found = await catalogOf(session).listNamespaces({ parent, signal: session.signal });
    const quote = (level: string) =>
      /[.`]/.test(level) ? `\`${level.replaceAll("`", "``")}\`` : level;
    const records = found.map((levels) => ({ namespace: levels.map(quote).join(".") }));
    await session.printRecords(records, ["namespace"]);
  },
};

const tables: CommandSpec<object> = {
  name: "tables",
  summary: "List a namespace's tables",
  arguments: NAMESPACE,
  examples: [`varve catalog tables sales ${AT}`],
  async run(session, [namespace]) {
    const names = await catalogOf(session).listTables(namespace, { signal: session.signal });
    await session.printRecords(
      names.map((name) => ({ namespace, name })),
      ["namespace", "name"],
    );
  },
};

const createNamespace: CommandSpec<{ property?: Record<string, string>; ifNotExists?: boolean }> = {
  name: "create-namespace",
  summary: "Create a namespace",
  arguments: NAMESPACE,
  options: [
    new Option("--property <key=value>", "set a property; repeatable").argParser(keyValues),
    new Option("--if-not-exists", "succeed if it exists"),
  ],
  examples: [`varve catalog create-namespace sales ${AT}`],
  async run(session, [namespace], { property: properties, ifNotExists }) {
    const options = { properties, ifNotExists, signal: session.signal };
    await catalogOf(session).createNamespace(namespace, options);
    await session.printResult({ namespace }, `The namespace ${namespace} is in the catalog.`);
  },
};

const dropNamespace: CommandSpec<{ ifExists?: boolean }> = {
  name: "drop-namespace",
  summary: "Drop an empty namespace",
  arguments: NAMESPACE,
  options: [ifExistsOption],
  examples: [`varve catalog drop-namespace sales ${AT}`],
  async run(session, [namespace], { ifExists }) {
    await catalogOf(session).dropNamespace(namespace, { ifExists, signal: session.signal });
    await session.printResult({ namespace }, `The namespace ${namespace} is out of the catalog.`);
  },
};

const dropTable: CommandSpec<{ purge?: boolean; ifExists?: boolean }> = {
  name: "drop-table",
  summary: "Take a table out of the catalog",
  arguments: { "<table>": "NAMESPACE.NAME" },
  options: [new Option("--purge", "have the catalog delete its files too"), ifExistsOption],
  examples: [`varve catalog drop-table sales.orders ${AT}`],
  async run(session, [table], { purge, ifExists }) {
    const catalog = catalogOf(session);
    const { namespace, name } = nameOf(session, table);
    await catalog.dropTable(namespace, name, { purge, ifExists, signal: session.signal });
    await session.printResult({ table }, `The table ${table} is out of the catalog.`);
  },
};

const renameTable: CommandSpec<object> = {
  name: "rename-table",
  summary: "Give a table another name or namespace",
  arguments: {
    "<table>": "NAMESPACE.NAME",
    "<to>": "NAMESPACE.NAME, or a name in the same namespace",
  },
  examples: [`varve catalog rename-table staging.orders sales.orders ${AT}`],
  async run(session, [table, to]) {
    const catalog = catalogOf(session);
    const { namespace, name } = nameOf(session, table);
    const target = to.includes(".") ? nameOf(session, to) : { name: to };
    await catalog.renameTable(namespace, name, { ...target, signal: session.signal });
    await session.printResult({ table: to }, `The table ${table} is now ${to}.`);
  },
};

const registerTable: CommandSpec<object> = {
  name: "register-table",
  summary: "Give a name to a table that exists",
  arguments: {
    "<table>": "NAMESPACE.NAME",
    "<location>": "a Delta table's folder, or an Iceberg table's current metadata file",
  },
  examples: ["varve catalog register-table sales.visits s3://lake/visits --catalog glue:"],
  async run(session, [table, location]) {
    const catalog = catalogOf(session);
    const { namespace, name } = nameOf(session, table);
    const { format, url } = await catalog.registerTable(namespace, name, {
      location,
      signal: session.signal,
    });
    await session.printResult(
      { table, format, url },
      `The ${format} table at ${url} is now ${table}.`,
    );
  },
};

export const catalog: CommandGroup = {
  name: "catalog",
  summary: "List, create, rename and drop what a catalog holds",
  subcommands: [
    namespaces,
    tables,
    createNamespace,
    dropNamespace,
    registerTable,
    renameTable,
    dropTable,
  ],
};
