/** avsc, which is loaded at its first use, and the parts of a container file that it decodes. */
import type { Schema as AvscSchema } from "avsc";
import { compileSkip } from "./bounds.js";

export interface AvroField {
  readonly name: string;
  readonly type: AvroSchema;
  readonly "field-id"?: number;
  readonly default?: null;
}

export type AvroSchema =
  | string
  | AvroSchema[]
  | {
      readonly type: string;
      readonly fields?: readonly AvroField[];
      readonly items?: AvroSchema;
      readonly [attribute: string]: unknown;
    };

export const MAGIC = Buffer.from("Obj\x01");
export const SYNC_BYTES = 16;
/** The name of a `long` that is decoded as a bigint. */
export const EXACT_LONG = "varve.bigint";

let loading: ReturnType<typeof importAvro> | undefined;

export function loadAvro(): ReturnType<typeof importAvro> {
  return (loading ??= importAvro());
}

async function importAvro() {
  const { default: avsc } = await import("avsc");
  const exactLong = avsc.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
    toBuffer: (value: bigint) => {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeBigInt64LE(value);
      return bytes;
    },
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (value: unknown) => typeof value === "bigint",
    compare: (a: bigint, b: bigint) => Math.sign(Number(a - b)),
  });
  const compile = (schema: AvroSchema) =>
    avsc.Type.forSchema(schema as AvscSchema, { registry: { [EXACT_LONG]: exactLong } });
  const header = compile({ type: "map", values: "string" });
  const block = compile({
    type: "record",
    name: "block",
    fields: [
      { name: "count", type: "long" },
      { name: "data", type: "bytes" },
    ],
  });
  return { compile, header, block, skipHeader: compileSkip(header), skipBlock: compileSkip(block) };
}
