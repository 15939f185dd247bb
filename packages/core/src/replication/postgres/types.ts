/** PostgreSQL's types as column types. A type with no exact counterpart is replicated as its text. */
import * as types from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { loadPg, type Connection } from "./connection.js";

export interface PostgresType {
  readonly type: DataType;
  /** Turns the text of a value into what a write takes. */
  readonly decode: (text: string) => unknown;
}

export const TEXT: PostgresType = { type: types.STRING, decode: (text) => text };
const INTEGER: PostgresType = { type: types.INTEGER, decode: Number };
const LONG: PostgresType = { ...TEXT, type: types.LONG };
const NUMERIC_OID = 1700;
const TEXT_ARRAY_OID = 1009;

/** PostgreSQL has no year 0, and gives years past 9999 no sign. */
function isoDate(text: string): string {
  if (text[4] === "-" && !text.endsWith(" BC")) return text;
  const [, digits, rest, era] = /^(\d+)(-.*?)( BC)?$/.exec(text) ?? [];
  if (!digits) return text;
  if (!era) return `+${text}`;
  const year = Number(digits) - 1;
  return `${year > 0 ? "-" : ""}${String(year).padStart(4, "0")}${rest}`;
}

const BUILT_IN = new Map<number, PostgresType>([
  [16, { type: types.BOOLEAN, decode: (text) => text === "t" }],
  [17, { type: types.BINARY, decode: (text) => Buffer.from(text.slice(2), "hex") }],
  [20, LONG],
  [21, INTEGER],
  [23, INTEGER],
  [26, LONG],
  [700, { type: types.FLOAT, decode: Number }],
  [701, { type: types.DOUBLE, decode: Number }],
  [1082, { type: types.DATE, decode: isoDate }],
  [1114, { type: types.TIMESTAMP_NTZ, decode: isoDate }],
  [1184, { type: types.TIMESTAMP, decode: isoDate }],
]);

function numeric(modifier: number): PostgresType {
  const [precision, scale] = [(modifier - 4) >> 16, (modifier - 4) & 0x7ff];
  const fits = modifier >= 4 && precision <= types.MAX_DECIMAL_PRECISION && scale <= precision;
  return fits ? { ...TEXT, type: types.decimalType(precision, scale) } : TEXT;
}

/** Looks types up in the catalog, and remembers them. */
export class PostgresTypes {
  readonly #known = new Map<string, PostgresType>();

  constructor(readonly connection: Connection) {}

  async of(oid: number, modifier: number): Promise<PostgresType> {
    const key = `${oid} ${modifier}`;
    if (!this.#known.has(key)) this.#known.set(key, await this.#lookUp(oid, modifier));
    return this.#known.get(key)!;
  }

  async #lookUp(oid: number, modifier: number): Promise<PostgresType> {
    if (oid === NUMERIC_OID) return numeric(modifier);
    if (BUILT_IN.has(oid)) return BUILT_IN.get(oid)!;
    const [found] = await this.connection.query(`
      SELECT t.typbasetype AS base, t.typtypmod AS modifier, e.oid AS element
      FROM pg_type t LEFT JOIN pg_type e ON e.typarray = t.oid AND e.typdelim = ','
      WHERE t.oid = ${oid}`);
    if (Number(found?.base) > 0) return this.of(Number(found.base), Number(found.modifier));
    return found?.element ? arrayOf(await this.of(Number(found.element), modifier)) : TEXT;
  }
}

async function arrayOf(element: PostgresType): Promise<PostgresType> {
  const parsers = (await loadPg()).types;
  const parse = (parsers.getTypeParser as (oid: number) => (text: string) => unknown[])(
    TEXT_ARRAY_OID,
  );
  return {
    type: types.arrayType(element.type),
    // An array with several dimensions, or with a lower bound other than 1, is refused as it is.
    decode: (text) =>
      /^(\[|\{\{)/.test(text)
        ? text
        : parse(text).map((item) => (item === null ? null : element.decode(item as string))),
  };
}
