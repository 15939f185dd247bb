import { VarveError } from "#errors";
import type { Catalog, Namespace } from "../catalog/catalog.js";
import { checkByName } from "../operations/definition-rules.js";
import { checkChoice, checkInteger, checkOptions, checkText } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { parsePath } from "../schema/lookup.js";
import type { NewTableOptions } from "../table/create-table.js";
import { FORMAT_NAMES } from "../table/formats.js";
import type { TableRequest } from "./source.js";

/** A folder or URL below which each table gets a folder, or a namespace of a catalog. */
export type ReplicationTarget = string | { catalog: Catalog; namespace: Namespace };

type ForNewTables = "format" | "formatVersion" | "properties" | "storage" | "user" | "onWarning";

export interface ReplicateOptions extends LongCallOptions, Pick<NewTableOptions, ForNewTables> {
  /** Such as `orders` or `sales.orders`. Each replica is named after the last part. */
  tables: readonly string[];
  /** Keeps following until `signal` stops it. By default it ends once it has caught up. */
  follow?: boolean;
  /** Tables to copy afresh, with the columns that they now have. */
  recopy?: readonly string[];
  /** Columns to replicate as text, such as `orders.due`. It takes effect when a table is copied. */
  asText?: readonly string[];
  /** The time between commits, while commits are quicker than that. 500 by default. */
  maxDelayMs?: number;
  /** Names what is created in the database. By default it is derived from the target. */
  name?: string;
  /** Called after each round of commits, and every few seconds while nothing changes. */
  onStatus?: (status: ReplicationStatus) => void;
  /** Told of each copy, schema change and reconnection. */
  onNote?: (message: string) => void;
}

export interface DropReplicationOptions extends Pick<
  ReplicateOptions,
  "name" | "storage" | "signal"
> {
  /** Stops keeping the changes of only these tables. By default, of all. */
  tables?: readonly string[];
}

/** What a call has done to one table. */
export interface ReplicatedTable {
  table: string;
  url: string;
  version: number;
  rowsCopied: number;
  /** The source's inserts, updates, deletes and truncations that were applied. */
  changes: number;
}

export interface ReplicationResult {
  name: string;
  tables: ReplicatedTable[];
}

export interface ReplicationStatus extends ReplicationResult {
  /**
   * How long the oldest change of this round took from its commit in the database to its commit in
   * the table. It is 0 if there was none.
   */
  lagMs: number;
}

const invalid = (message: string) => new VarveError("INVALID_ARGUMENT", message);

export function checkReplicateOptions(options: ReplicateOptions): void {
  checkOptions("replicate", options, [
    ...["tables", "follow", "recopy", "asText", "maxDelayMs", "name", "onStatus", "onNote"],
    ...["format", "formatVersion", "properties", "storage", "user", "onWarning"],
    ...["signal", "onProgress"],
  ]);
  checkChoice("follow", options.follow, [true, false]);
  checkChoice("format", options.format, FORMAT_NAMES);
  checkByName("properties", options.properties);
  checkInteger("maxDelayMs", options.maxDelayMs, 0);
  if (namesIn("tables", options.tables).length === 0) throw invalid("tables must name a table.");
  const stray = namesIn("recopy", options.recopy).find((name) => !options.tables.includes(name));
  if (stray !== undefined) throw invalid(`recopy names "${stray}", which is not among the tables.`);
}

export function checkName(name: string | undefined): void {
  checkText("name", name);
  if (name === undefined || /^[a-z0-9_]{1,40}$/.test(name)) return;
  throw invalid("name must be at most 40 lower-case letters, digits and underscores.");
}

function namesIn(option: string, names: readonly string[] = []): readonly string[] {
  if (Array.isArray(names) && names.every((name) => typeof name === "string")) return names;
  throw invalid(`${option} must be an array of names.`);
}

export function tableRequests(
  options: Pick<Partial<ReplicateOptions>, "tables" | "asText">,
): TableRequest[] {
  const requests = namesIn("tables", options.tables).map((name) => {
    const path = parsePath(name);
    const table = path.at(-1)!;
    if (path.length > 2) throw invalid(`"${name}" is neither TABLE nor SCHEMA.TABLE.`);
    if (/[/\\?#%]|^\.*$/.test(table)) throw invalid(`"${name}" cannot be the name of a folder.`);
    return { name, schema: path.at(-2), table, asText: new Set<string>() };
  });
  const seen = new Set<string>();
  for (const { table } of requests) {
    if (seen.size < seen.add(table.toLowerCase()).size) continue;
    throw invalid(`Two tables would both be written to "${table}". Give them different targets.`);
  }
  for (const name of namesIn("asText", options.asText)) {
    const path = parsePath(name);
    const request = requests.find(({ table }) => table === path.at(-2));
    if (!request) throw invalid(`asText takes TABLE.COLUMN of one of the tables, not "${name}".`);
    request.asText.add(path.at(-1)!);
  }
  return requests;
}

/** No message here may repeat the text, which can hold a password. */
export function parseSourceUrl(text: string): URL {
  const url = typeof text === "string" && URL.canParse(text) ? new URL(text) : undefined;
  const isEncoded = (part: string) => !/%(?![\da-f]{2})/i.test(part);
  if (
    url &&
    /^(postgres|postgresql|mysql):$/.test(url.protocol) &&
    !`${url.pathname}${url.hash}`.includes("@") &&
    !/^\?[^=]*@/.test(url.search) &&
    [url.username, url.password, url.pathname].every(isEncoded)
  ) {
    return url;
  }
  throw invalid(
    "The source must be a URL such as postgres://user@host/database or mysql://user@host/database. In a password, write / as %2F, # as %23, ? as %3F and % as %25.",
  );
}
