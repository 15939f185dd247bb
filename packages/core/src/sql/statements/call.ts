/** Iceberg's stored procedures, with the names and order that their arguments have in Spark. */
import { VarveError } from "#errors";
import { parseInstant } from "../../engine/instant.js";
import type { Literal } from "../../expression/bound.js";
import { invalid } from "../../expression/errors.js";
import { Cursor, keyOf } from "../../expression/syntax/cursor.js";
import type { Table } from "../../table/table.js";
import type { SqlOutcome } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { tableNameIn, type TableName } from "../table-name.js";
import type { Tables } from "../tables.js";
import { timeOf, versionOf } from "../time-travel.js";
import { bracketed, commitOptions, readColumnPath, type Statement } from "./clauses.js";
import { readZOrder } from "./maintenance.js";
import { rewriteOptions } from "./rewrite-options.js";

type Arguments = Readonly<Partial<Record<string, Literal>>>;

interface Procedure {
  /** The names of the parameters that follow `table`, in order. */
  readonly parameters: readonly string[];
  run(table: Table<unknown>, args: Arguments, tables: Tables): Promise<SqlOutcome>;
}

const unsupported = (what: string) =>
  new VarveError("UNSUPPORTED_FEATURE", `Varve has no ${what}.`);

function textOf(args: Arguments, name: string): string | undefined {
  const value = args[name]?.value;
  if (value === undefined || typeof value === "string") return value;
  throw invalid(`${name} must be text in quotes.`);
}

function required(args: Arguments, name: string): Literal {
  if (!args[name]) throw invalid(`The procedure needs ${name}.`);
  return args[name];
}

async function zOrderOf(table: Table<unknown>, args: Arguments): Promise<string[] | undefined> {
  const strategy = textOf(args, "strategy")?.toLowerCase();
  const order = textOf(args, "sort_order");
  if (order === undefined && (strategy ?? "binpack") === "binpack") return undefined;
  if (order === undefined && strategy === "sort") {
    const { sortBy, clusterBy } = await table.snapshot();
    if (sortBy.length + clusterBy.length > 0) return undefined;
    throw invalid("The table has no order of its own, so strategy 'sort' needs a sort_order.");
  }
  const cursor = new Cursor(order ?? "");
  const isZOrder = cursor.at("ZORDER", "(") && cursor.accept("ZORDER");
  const columns = order === undefined ? [] : readZOrder(cursor);
  cursor.accept("ASC");
  // A Z-order of one column is that column's order.
  if ((strategy ?? "sort") === "sort" && cursor.atEnd && (isZOrder || columns.length === 1))
    return columns;
  throw unsupported(
    "such rewrite. Use strategy 'binpack', or 'sort' with one column or zorder(a, b) as its sort_order",
  );
}

const PROCEDURES: Readonly<Record<string, Procedure>> = {
  rewrite_data_files: {
    parameters: ["strategy", "sort_order", "options", "where"],
    async run(table, args, { options: { signal, onProgress } }) {
      const options = {
        ...rewriteOptions(args.options),
        zOrderBy: await zOrderOf(table, args),
        where: textOf(args, "where"),
      };
      return { kind: "optimize", result: await table.optimize({ ...options, signal, onProgress }) };
    },
  },
  expire_snapshots: {
    parameters: ["older_than", "retain_last"],
    async run(table, { older_than: olderThan, retain_last: retainLast }, { options }) {
      const result = await table.vacuum({
        retainMs:
          olderThan &&
          Math.max(0, Date.now() - Math.floor(parseInstant("older_than", timeOf(olderThan)))),
        minVersions: retainLast && Number(retainLast.value),
        // As in Spark, an explicit `older_than` overrides the table's own snapshot retention.
        allowShortRetention: table.capabilities.snapshotExpiry || options.allowShortRetention,
        signal: options.signal,
        onProgress: options.onProgress,
      });
      return { kind: "vacuum", result };
    },
  },
  rollback_to_snapshot: {
    parameters: ["snapshot_id"],
    async run(table, args, tables) {
      const point = versionOf(required(args, "snapshot_id"));
      if (!("number" in point)) throw invalid("snapshot_id must be a whole number.");
      return {
        kind: "restore",
        result: await table.restore({ snapshotId: point.number, ...commitOptions(tables) }),
      };
    },
  },
  rollback_to_timestamp: {
    parameters: ["timestamp"],
    async run(table, args, tables) {
      const time = timeOf(required(args, "timestamp"));
      return { kind: "restore", result: await table.restore({ time, ...commitOptions(tables) }) };
    },
  },
};

function readArguments(text: StatementText, names: readonly string[]): Arguments {
  const { cursor } = text;
  const args: Record<string, Literal> = {};
  let position = 0;
  bracketed(cursor, () => {
    const { start } = cursor.token;
    const isNamed = ["=>", "="].includes(keyOf(cursor.peek()));
    const name = isNamed ? cursor.name().toLowerCase() : names[position++];
    if (isNamed) cursor.next();
    if (!names.includes(name) || name in args)
      throw text.error(start, `The arguments are ${names.join(", ")}, each at most once.`);
    const value = text.constant();
    if (value.value !== null) args[name] = value;
  });
  return args;
}

export const call: Statement = async (text, tables) => {
  const { start } = text.cursor.token;
  const path = readColumnPath(text.cursor);
  const [name, namespace, ...catalog] = path.map((part) => part.toLowerCase()).reverse();
  if (namespace !== "system" || !Object.hasOwn(PROCEDURES, name) || catalog.length > 1) {
    throw text.error(
      start,
      `Varve has no procedure ${path.join(".")}. It has system.${Object.keys(PROCEDURES).join(", system.")}.`,
    );
  }
  const procedure = PROCEDURES[name];
  const args = readArguments(text, ["table", ...procedure.parameters]);
  text.finish();
  required(args, "table");
  const written = tableNameIn(textOf(args, "table")!);
  // The procedure's catalog is the table's too, unless the table was given by that name.
  const isInCatalog =
    catalog.length > 0 &&
    !tables.isNamed(written) &&
    written.parts.length > 1 &&
    written.parts[0].toLowerCase() !== catalog[0];
  const table: TableName = isInCatalog
    ? { ...written, parts: [path[0], ...written.parts] }
    : written;
  return procedure.run(await tables.openToChange(table), args, tables);
};
