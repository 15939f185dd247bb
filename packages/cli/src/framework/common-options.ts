/** The flags that every command takes, and those that several share. */
import { Option } from "commander";
import type { OutputFormat } from "./command.js";
import { bigInteger, byteSize, commaList, keyValues, wholeNumber } from "./values.js";

export interface CommonFlags extends OpenFlags {
  format?: OutputFormat;
  output?: string;
  escapeFormulas?: boolean;
  truncate: boolean;
  quiet?: boolean;
  memoryLimit?: number;
  workers?: number;
  tempDir?: string;
}

export interface OpenFlags {
  storageOption?: Record<string, string>;
  catalog?: string;
  warehouse?: string;
  sigv4?: string;
  relocate?: boolean;
  branch?: string;
}

/** Gives copies, because commands share options and may list them under different headings. */
export function inGroup(heading: string, options: readonly Option[]): Option[] {
  return options.map((option) =>
    Object.assign(new Option(option.flags), option).helpGroup(heading),
  );
}

export function commonOptions(printsRows: boolean): Option[] {
  const formats = ["table", "jsonl", "csv", ...(printsRows ? ["parquet", "arrow"] : [])];
  const file = new Option("-o, --output <file>", "write to a file, in the format of its extension");
  return [
    ...inGroup("Output:", [
      new Option("-f, --format <format>", "how to print the result").choices(formats),
      ...(printsRows ? [file] : []),
      new Option("--escape-formulas", "make CSV safe to open in a spreadsheet; the default"),
      new Option("--no-escape-formulas", "write and read CSV with the exact text"),
      new Option("--no-truncate", "do not cut long values to fit the terminal"),
      new Option("-q, --quiet", "show no progress and no notes"),
    ]),
    ...inGroup("Storage and resources:", [
      new Option("--storage-option <key=value>", "such as s3.region=eu-west-1").argParser(
        keyValues,
      ),
      new Option(
        "--catalog <url>",
        "https:, glue:, unity+https:, thrift:, postgres: or sqlite:; a table is then NAMESPACE.NAME",
      ),
      new Option("--warehouse <name>", "the catalog's warehouse, or the folder for its new tables"),
      new Option(
        "--sigv4 <service>",
        "sign requests to a REST catalog for an AWS service, such as s3tables",
      ),
      new Option("--memory-limit <size>", "memory for buffers, such as 512MB").argParser(byteSize),
      new Option(
        "--workers <n>",
        "row groups to work on ahead; 0 compresses on the main thread",
      ).argParser(wholeNumber),
      new Option("--temp-dir <folder>", "where large work spills"),
    ]),
  ];
}

export const relocateOption = new Option(
  "--relocate",
  "read an Iceberg table that was copied from its recorded location",
);
export const branchOption = new Option("--branch <name>", "work on a branch of an Iceberg table");
export const dryRunOption = new Option("--dry-run", "report what would change, and change nothing");
export const positionsOption = new Option(
  "--positions <url>",
  "where consumers keep their positions, if not in the table",
);
export const columnsOption = new Option("--columns <a,b>", "only these columns").argParser(
  commaList,
);

export function whereOption(description: string): Option {
  return new Option("--where <predicate>", `${description}, in Spark SQL`);
}

export interface WhenFlags {
  atVersion?: number;
  atTime?: string;
  ref?: string;
  snapshot?: bigint;
}

const WHEN = ["atVersion", "atTime", "ref", "snapshot"];

export const whenOptions = inGroup("Version (at most one):", [
  new Option("--at-version <n>", "a version number").argParser(wholeNumber),
  new Option("--at-time <iso>", "the version in force then, such as 2026-01-31T12:00Z"),
  new Option("--ref <name>", "a tag or a branch"),
  new Option("--snapshot <id>", "an Iceberg snapshot id").argParser(bigInteger),
]).map((option) => option.conflicts(WHEN.filter((name) => name !== option.attributeName())));

/** What `table.snapshot()` takes; `undefined` for the latest version. */
export function selectorOf({ atVersion, atTime, ref, snapshot }: WhenFlags) {
  if (atVersion !== undefined) return { version: atVersion };
  if (atTime !== undefined) return { time: atTime };
  if (ref !== undefined) return { ref };
  return snapshot === undefined ? undefined : { snapshotId: snapshot };
}
