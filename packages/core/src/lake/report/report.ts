import { openFolder } from "#storage";
import type { Catalog } from "../../catalog/catalog.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { pathToString } from "../../schema/lookup.js";
import type { Table } from "../../table/table.js";
import { argumentOf, type FoundTable } from "../find-tables.js";
import type { LakeOptions } from "../lake.js";
import { failedTable, type LakeTable } from "../list-tables.js";
import type { Inspection } from "../needs.js";
import { survey } from "../survey.js";
import { page } from "./page.js";
import { commandLine, recommend } from "./recommendations.js";
import { heldFor, readFacts } from "./table-facts.js";

export interface ReportOptions extends LongCallOptions {
  /**
   * The words to add to each advised command, such as `["--storage-option", "s3.region=eu-west-1"]`.
   * A catalog's `--catalog` is added, if it is not among them.
   */
  commandFlags?: readonly string[];
}

export interface LakeReport {
  /** A whole page, which loads nothing else. */
  html: string;
  /** The tables that it covers, as `tables` lists them. */
  tables: LakeTable[];
}

export async function report(
  root: string | Catalog,
  { storage, namespace = [], exclude = [] }: LakeOptions,
  found: readonly FoundTable[],
  options: ReportOptions,
): Promise<LakeReport> {
  const { commandFlags = [], signal } = options;
  const now = Date.now();
  const read = (table: Table, inspection: Inspection) => readFacts(table, inspection, now, signal);
  const surveyed = (await survey(found, read, options)).map((each) =>
    each.error ? each : { ...each, facts: heldFor(each.sharedWith, each.facts) },
  );
  const tables = surveyed.flatMap(({ found: { name, argument }, facts }) =>
    facts ? [{ name, argument, ...facts }] : [],
  );
  const inStorage = typeof root === "string";
  const within = typeof namespace === "string" ? namespace : pathToString(namespace);
  const argument = inStorage ? argumentOf(await openFolder(root, storage)) : within;
  const flags = [
    ...(inStorage || commandFlags.includes("--catalog") ? [] : ["--catalog", root.url]),
    ...commandFlags,
  ];
  const excluded = exclude.map((glob) => `--exclude=${glob}`);
  const html = page({
    title: (inStorage ? argument.split(/[/\\]/).findLast(Boolean) : within) || "Lake",
    location: inStorage ? argument : root.url,
    isOneTable: surveyed.length === 1 && surveyed[0].found.argument === argument,
    now,
    tables,
    failures: surveyed.flatMap(({ found, error }) =>
      error ? [{ name: found.name, ...error }] : [],
    ),
    recommendations: recommend(tables, flags),
    maintainCommand: commandLine([
      "maintain",
      ...(argument ? [argument] : []),
      ...excluded,
      ...flags,
    ]),
  });
  return {
    html,
    tables: surveyed.map(({ found: { name }, facts, error }) =>
      error ? failedTable(name, error) : { name, ...facts.summary, error: null },
    ),
  };
}
