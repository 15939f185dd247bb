import * as types from "./data-types.js";
import { DdlScanner } from "./ddl-scanner.js";
import type { DataType, Field, Identity } from "./types.js";
import { nestedTooDeeply, typeProblem } from "./validate.js";

/**
 * A `char(n)` or `varchar(n)` just after parsing. `recordLengths` then moves its length into the
 * column's metadata.
 */
export interface LimitedString {
  readonly kind: "string";
  readonly declared: string;
}

export function isLimitedString(type: DataType): type is LimitedString {
  return "declared" in type;
}

const SIMPLE_TYPES = new Map<string, DataType>(
  Object.entries({
    boolean: types.BOOLEAN,
    bool: types.BOOLEAN,
    byte: types.BYTE,
    tinyint: types.BYTE,
    short: types.SHORT,
    smallint: types.SHORT,
    integer: types.INTEGER,
    int: types.INTEGER,
    long: types.LONG,
    bigint: types.LONG,
    float: types.FLOAT,
    real: types.FLOAT,
    double: types.DOUBLE,
    string: types.STRING,
    text: types.STRING,
    binary: types.BINARY,
    date: types.DATE,
    time: types.TIME,
    timestamp: types.TIMESTAMP,
    timestamp_ltz: types.TIMESTAMP,
    timestamptz: types.TIMESTAMP,
    timestamp_ntz: types.TIMESTAMP_NTZ,
    timestamp_ns: types.TIMESTAMP_NS,
    timestamptz_ns: types.TIMESTAMPTZ_NS,
    uuid: types.UUID,
    variant: types.VARIANT,
    void: types.VOID,
    unknown: types.VOID,
  }),
);

const TYPE_CHOICES =
  "boolean, byte, short, integer, long, float, double, decimal(p,s), string, binary, date, time, " +
  "timestamp, timestamp_ntz, uuid, fixed(n), variant, array<t>, map<k,v> or struct<name:t>";

export function readTypeText(text: string): DataType {
  const scanner = new DdlScanner(text);
  const type = readType(scanner, 0);
  if (!scanner.atEnd) throw scanner.expected("the end of the type");
  return type;
}

export function readSchemaText(text: string): Field[] {
  const scanner = new DdlScanner(text);
  const fields = readFields(scanner, 0);
  if (!scanner.atEnd) throw scanner.expected("a comma, NOT NULL, DEFAULT, GENERATED or COMMENT");
  return fields;
}

function readFields(scanner: DdlScanner, depth: number): Field[] {
  const fields: Field[] = [];
  do fields.push(readField(scanner, depth));
  while (scanner.accept(","));
  return fields;
}

function readField(scanner: DdlScanner, depth: number): Field {
  const name = scanner.name();
  scanner.accept(":");
  const type = readType(scanner, depth);
  let options: Partial<Field> = {};
  for (;;) {
    const start = scanner.position;
    const option = readOption(scanner, depth);
    if (!option) return { name, type, nullable: true, ...options };
    if (Object.keys(option)[0] in options) {
      throw scanner.error("the column already has this option", start);
    }
    options = { ...options, ...option };
    if (["default", "generated", "identity"].filter((key) => key in options).length > 1) {
      throw scanner.error("a column takes only one of DEFAULT, GENERATED and IDENTITY", start);
    }
  }
}

function readOption(scanner: DdlScanner, depth: number): Partial<Field> | undefined {
  if (acceptNotNull(scanner)) return { nullable: false };
  if (scanner.accept("NULL")) return { nullable: true };
  if (scanner.accept("COMMENT")) return { comment: scanner.quotedText() };
  if (scanner.accept("DEFAULT")) return { default: scanner.expression(depth > 0 ? ",>" : ",") };
  if (!scanner.accept("GENERATED")) return undefined;
  if (scanner.accept("BY")) {
    scanner.expect("DEFAULT", "AS", "IDENTITY");
    return { identity: readIdentity(scanner, true) };
  }
  scanner.expect("ALWAYS", "AS");
  if (scanner.accept("IDENTITY")) return { identity: readIdentity(scanner, false) };
  scanner.expect("(");
  const generated = scanner.expression(")");
  scanner.expect(")");
  return { generated };
}

function readIdentity(scanner: DdlScanner, allowExplicit: boolean): Identity {
  let start: bigint | undefined;
  let step: bigint | undefined;
  const open = scanner.accept("(");
  while (open && !scanner.accept(")")) {
    const position = scanner.position;
    if (start === undefined && scanner.accept("START")) {
      scanner.expect("WITH");
      start = readLong(scanner);
    } else if (step === undefined && scanner.accept("INCREMENT")) {
      scanner.expect("BY");
      step = readLong(scanner);
      if (step === 0n) throw scanner.error("an identity cannot increment by 0", position);
    } else {
      throw scanner.expected('START WITH, INCREMENT BY or ")"');
    }
    scanner.accept(",");
  }
  return { start: start ?? 1n, step: step ?? 1n, allowExplicit };
}

function readLong(scanner: DdlScanner): bigint {
  const start = scanner.position;
  const value = scanner.integer();
  if (BigInt.asIntN(64, value) !== value) throw scanner.error("this does not fit a long", start);
  return value;
}

function acceptNotNull(scanner: DdlScanner): boolean {
  if (!scanner.accept("NOT")) return false;
  scanner.expect("NULL");
  return true;
}

function readType(scanner: DdlScanner, depth: number): DataType {
  const start = scanner.position;
  const word = scanner.word("a type");
  const name = word.toLowerCase();
  if (name === "struct" || name === "array" || name === "map") {
    if (depth >= types.MAX_NESTING) throw nestedTooDeeply(`The type at position ${start + 1}`);
    scanner.expect("<");
    return readNestedType(scanner, name, depth + 1);
  }
  if (name === "double") scanner.accept("precision");
  const type = SIMPLE_TYPES.get(name) ?? readSizedType(scanner, name);
  if (!type) {
    const hint = "Put backticks around a column name that has spaces";
    throw scanner.error(`"${word}" is not a type. Use ${TYPE_CHOICES}. ${hint}`, start);
  }
  const problem = typeProblem(type);
  if (problem) throw scanner.error(problem, start);
  return type;
}

function readNestedType(scanner: DdlScanner, kind: string, depth: number): DataType {
  if (kind === "struct" && scanner.accept(">")) return types.structType([]);
  let type: DataType;
  if (kind === "struct") {
    type = types.structType(readFields(scanner, depth));
  } else if (kind === "array") {
    type = types.arrayType(readType(scanner, depth), !acceptNotNull(scanner));
  } else {
    const key = readType(scanner, depth);
    acceptNotNull(scanner);
    scanner.expect(",");
    type = types.mapType(key, readType(scanner, depth), !acceptNotNull(scanner));
  }
  scanner.expect(">");
  return type;
}

function readSizedType(scanner: DdlScanner, name: string): DataType | LimitedString | undefined {
  switch (name) {
    case "decimal":
    case "dec":
    case "numeric": {
      if (!scanner.accept("(")) return types.decimalType(10, 0);
      const precision = Number(scanner.integer());
      const scale = scanner.accept(",") ? Number(scanner.integer()) : 0;
      scanner.expect(")");
      return types.decimalType(precision, scale);
    }
    case "fixed":
      scanner.expect("(");
      return { kind: "fixed", length: readLength(scanner) };
    case "geometry":
    case "geography":
      return readGeospatial(scanner, name);
    case "char":
    case "character":
      scanner.expect("(");
      return { kind: "string", declared: `char(${readLength(scanner)})` };
    case "varchar":
      if (!scanner.accept("(")) return types.STRING;
      return { kind: "string", declared: `varchar(${readLength(scanner)})` };
    default:
      return undefined;
  }
}

/** Reads the optional parameters of `geometry('srid:4326')` or `geography('srid:4326', karney)`. */
function readGeospatial(scanner: DdlScanner, kind: "geometry" | "geography"): DataType {
  if (!scanner.accept("(")) return types.geospatialType(kind);
  const crs = scanner.quotedText();
  const hasAlgorithm = kind === "geography" && scanner.accept(",");
  const algorithm = hasAlgorithm ? scanner.word("an edge algorithm").toLowerCase() : undefined;
  scanner.expect(")");
  return types.geospatialType(kind, crs, algorithm);
}

function readLength(scanner: DdlScanner): number {
  const start = scanner.position;
  const length = Number(scanner.integer());
  if (length < 0 || length >= 2 ** 31) throw scanner.error("this length is out of range", start);
  scanner.expect(")");
  return length;
}
