/** The flags of commands that commit. */
import { Option } from "commander";
import type { CommitOptions, NewTableOptions } from "#core";
import { inGroup } from "./common-options.js";
import { usageError } from "./failure.js";
import type { Session } from "./session.js";
import { bigInteger, commaList, keyValues } from "./values.js";

export interface AuthorFlags {
  user?: string;
  userMetadata?: string;
}

export interface CommitFlags extends AuthorFlags {
  appId?: string;
  appVersion?: bigint;
}

export const authorOptions = inGroup("Commit:", [
  new Option("--user <name>", "who to record in the commit; the system's user by default"),
  new Option("--user-metadata <text>", "a note to record in the commit"),
]);

export const commitOptions = [
  ...inGroup("Commit:", [
    new Option("--app-id <id>", "with --app-version: makes the write safe to repeat"),
    new Option("--app-version <n>", "skip the write if the app has reached it").argParser(
      bigInteger,
    ),
  ]),
  ...authorOptions,
];

export function commitOf(session: Session, flags: CommitFlags): Omit<CommitOptions, "basedOn"> {
  const { appId, appVersion: version, user, userMetadata } = flags;
  if ((appId === undefined) !== (version === undefined)) {
    throw usageError("--app-id and --app-version go together.");
  }
  const txn = appId === undefined ? undefined : { appId, version: version! };
  return { ...session.long, txn, user, userMetadata };
}

/** For the commands that change rows, which can also be tried out. */
export interface RowChangeFlags extends CommitFlags {
  dryRun?: boolean;
}

export const mergeSchemaOption = new Option("--merge-schema", "add the input's new columns");

export const propertyOption = new Option(
  "--property <key=value>",
  "set a table property; repeatable",
).argParser(keyValues);

export function partitionOption(): Option {
  const description = 'columns, or for Iceberg transforms too: "day(ts), bucket(16, id)"';
  return new Option("--partition-by <a,b>", description).argParser(commaList);
}

export function orderOptions(): Option[] {
  const options = [
    new Option("--sort-by <a,b>", 'for Iceberg, the order of rows in files: "region, ts desc"'),
    new Option("--cluster-by <a,b>", "for Delta, the columns that optimize clusters by"),
  ];
  return options.map((option) => option.argParser(commaList));
}

export interface NewTableFlags {
  partitionBy?: string[];
  sortBy?: string[];
  clusterBy?: string[];
  property?: Record<string, string>;
  constraint?: Record<string, string>;
  tableFormat?: "delta" | "iceberg";
  formatVersion?: "1" | "2" | "3";
}

export const formatOptions = [
  new Option("--table-format <format>", "delta by default").choices(["delta", "iceberg"]),
  new Option("--format-version <n>", "of an Iceberg table; 2 by default").choices(["1", "2", "3"]),
];

export const newTableOptions = inGroup("New table:", [
  partitionOption(),
  ...orderOptions(),
  propertyOption,
  new Option("--constraint <name=predicate>", "a CHECK constraint; repeatable").argParser(
    keyValues,
  ),
  ...formatOptions,
]);

export function definitionOf(flags: NewTableFlags): NewTableOptions {
  if (flags.formatVersion !== undefined && flags.tableFormat === undefined) {
    throw usageError("--format-version is for Iceberg tables. Give --table-format iceberg too.");
  }
  return {
    partitionBy: flags.partitionBy,
    sortBy: flags.sortBy,
    clusterBy: flags.clusterBy,
    properties: flags.property,
    constraints: flags.constraint,
    format: flags.tableFormat,
    formatVersion: flags.formatVersion && (Number(flags.formatVersion) as 1 | 2 | 3),
  };
}
