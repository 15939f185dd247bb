import { Option } from "commander";
import type { Alteration } from "#core";
import { TABLE_ARGUMENT, type CommandSpec } from "../framework/command.js";
import { usageError } from "../framework/failure.js";
import { keyValues, repeated } from "../framework/values.js";
import {
  type CommitFlags,
  commitOf,
  commitOptions,
  orderOptions,
  partitionOption,
  propertyOption,
} from "../framework/write-options.js";
import { writeSummary } from "../output/write-summary.js";

type Pairs = Record<string, string>;

interface Flags extends CommitFlags {
  addColumn?: string[];
  renameColumn?: Pairs;
  dropColumn?: string[];
  widenColumn?: string[];
  setNotNull?: string[];
  dropNotNull?: string[];
  setDefault?: Pairs;
  dropDefault?: string[];
  comment?: Pairs;
  property?: Pairs;
  unsetProperty?: string[];
  partitionBy?: string[];
  sortBy?: string[];
  clusterBy?: string[];
  formatVersion?: string;
}

const listOption = (flags: string, text: string) => new Option(flags, text).argParser(repeated);
const pairOption = (flags: string, text: string) => new Option(flags, text).argParser(keyValues);

export const alter: CommandSpec<Flags> = {
  name: "alter",
  summary: "Change columns, properties or partitioning, without rewriting data",
  details: "Flags can be repeated, and make one commit. A nested field is named as address.city.",
  arguments: TABLE_ARGUMENT,
  options: [
    listOption("--add-column <definition>", 'such as "note string"'),
    pairOption("--rename-column <old=new>", "on Delta, this needs column mapping"),
    listOption("--drop-column <column>", "on Delta, this needs column mapping"),
    listOption("--widen-column <definition>", 'such as "id long"'),
    listOption("--set-not-null <column>", "after checking the rows that are there"),
    listOption("--drop-not-null <column>", "allow nulls"),
    pairOption("--set-default <column=expression>", "for later writes that leave the column out"),
    listOption("--drop-default <column>", "remove a default"),
    pairOption("--comment <column=text>", "describe a column"),
    propertyOption,
    listOption("--unset-property <key>", "remove a table property"),
    partitionOption(),
    ...orderOptions(),
    new Option("--format-version <n>", "upgrade an Iceberg table; it cannot be undone").choices([
      "1",
      "2",
      "3",
    ]),
    ...commitOptions,
  ],
  examples: [
    'varve alter orders --add-column "note string"',
    "varve alter orders --property delta.columnMapping.mode=name --rename-column note=remark",
  ],
  async run(session, [url], flags) {
    const alteration: Alteration = {
      formatVersion:
        flags.formatVersion === undefined ? undefined : (Number(flags.formatVersion) as 1 | 2 | 3),
      properties: combine(flags.property, each(flags.unsetProperty, null)),
      dropColumns: flags.dropColumn,
      renameColumns: flags.renameColumn,
      addColumns: flags.addColumn,
      widenColumns: flags.widenColumn,
      nullable: combine(each(flags.setNotNull, false), each(flags.dropNotNull, true)),
      defaults: combine(flags.setDefault, each(flags.dropDefault, null)),
      comments: flags.comment,
      partitionBy: flags.partitionBy,
      sortBy: flags.sortBy,
      clusterBy: flags.clusterBy,
    };
    if (Object.values(alteration).every((change) => change === undefined)) {
      throw usageError("Give a change to make. varve help alter lists them.");
    }
    const options = { ...alteration, ...commitOf(session, flags) };
    const result = await (await session.open(url)).alter(options);
    await session.printResult(result, writeSummary(result, "altered the table"));
  },
};

function each<T>(names: string[] | undefined, value: T): Record<string, T> | undefined {
  return names && Object.fromEntries(names.map((name) => [name, value]));
}

function combine<A, B>(
  set: Record<string, A> | undefined,
  dropped: Record<string, B> | undefined,
): Record<string, A | B> | undefined {
  const both = Object.keys(set ?? {}).find((name) => Object.hasOwn(dropped ?? {}, name));
  if (both !== undefined) throw usageError(`The flags for ${both} contradict each other.`);
  return set || dropped ? { ...set, ...dropped } : undefined;
}
