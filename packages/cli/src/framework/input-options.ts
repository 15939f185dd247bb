/** The flags that say how to read input files. */
import { Option } from "commander";
import type { FileOptions, InputFormat, InputOptions } from "#core";
import { inGroup } from "./common-options.js";
import { commaList, repeated, wholeNumber } from "./values.js";

const INPUT_FORMATS: InputFormat[] = [
  "csv",
  "jsonl",
  "json",
  "parquet",
  "orc",
  "avro",
  "arrow",
  "xlsx",
];

export interface InputFlags
  extends
    Omit<FileOptions, "format" | "nullValues" | "onNote" | "storage">,
    Pick<InputOptions, "epochUnit"> {
  inputFormat?: InputFormat;
  nullValue?: string[];
}

export const FILE_HELP =
  "CSV, JSON, Parquet, ORC, Avro, Arrow or .xlsx: files, folders, globs or URLs; - is standard input";

export const inputOptions = [
  ...inGroup("Input:", [
    new Option("--input-format <format>", "where the name does not tell").choices(INPUT_FORMATS),
    new Option("--encoding <name>", "of text that is not UTF-8, such as windows-1252"),
    new Option("--schema <columns>", 'types for new columns, such as "zip string, at date"'),
    new Option("--skip-columns <a,b>", "input columns to leave out").argParser(commaList),
    new Option("--sheet <name>", "the sheet of a workbook that has several"),
    new Option("--epoch-unit <unit>", "of numbers in timestamp columns").choices(["s", "ms", "us"]),
  ]),
  ...inGroup("CSV input:", [
    new Option("--delimiter <text>", 'such as ";" or tab; detected if left out'),
    new Option("--quote <kind>", 'none if " is a character like any other').choices([
      "double",
      "none",
    ]),
    new Option("--header-line <n>", "the line that holds the column names").argParser(wholeNumber),
    new Option("--no-header", "the file has no names; columns are in the table's order").conflicts(
      "headerLine",
    ),
    new Option("--skip-footer <n>", "closing rows to leave out, such as a total").argParser(
      wholeNumber,
    ),
    new Option("--null-value <text>", "text that means null; repeatable").argParser(repeated),
    new Option("--decimal <mark>", "the decimal mark").choices([".", ","]),
    new Option("--date-order <order>", "of dates such as 01/02/2026").choices([
      "dmy",
      "mdy",
      "ymd",
    ]),
    new Option("--base-year <year>", "two-digit years fall in the 100 years from it").argParser(
      wholeNumber,
    ),
    new Option("--keep-empty-rows", "read an empty row as a row of nulls"),
  ]),
];
