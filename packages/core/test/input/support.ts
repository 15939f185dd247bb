import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { fromFiles, MemoryStore, schemaToString, Table } from "varve";
import { failureOf } from "../support/tables.js";

export const named = (name, content) => ({ name, stream: Readable.from([Buffer.from(content)]) });

/** Appends to a table in memory, which `into` defines or else the source does. */
export async function load(source, { into, write, ...options } = {}) {
  const storage = new MemoryStore();
  if (into) await Table.create("memory://t", { schema: into, storage, format: write?.format });
  const isContent =
    Buffer.isBuffer(source) || (typeof source === "string" && source.includes("\n"));
  const files = fromFiles(isContent ? named("input", source) : source, options);
  await Table.appendTo("memory://t", files, { storage, ...write });
  const table = await Table.open("memory://t", { storage });
  const lines = (await text(table.scan().encode("jsonl"))).split("\n").filter(Boolean);
  const rows = lines.map((line) => JSON.parse(line));
  const { schema, properties } = await table.snapshot();
  return {
    schema: schemaToString(schema),
    properties,
    rows,
    last: rows.map((row) => Object.values(row).at(-1)),
  };
}

export const refusal = async (source, options) => (await failureOf(load(source, options))).message;
