/** Deletes a table that has no catalog. Its files are all that there is of it. */
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { OpenTable } from "./open-table.js";

const METADATA = /^(?:_delta_log|metadata|_varve)\//;
const DATA = /\.(?:parquet|orc|avro|puffin|bin|crc)$|(?:^|\/)_SUCCESS$|\/$/;
const INNER_TABLE = /\/(?:_delta_log|metadata)\//;

/** Refuses, before it deletes anything, a folder that holds more than the table. */
export async function purgeTable({ format }: OpenTable, options: RequestOptions): Promise<void> {
  const { folder } = format;
  const refusal = (reason: string) =>
    new VarveError("UNSUPPORTED_FEATURE", `Cannot purge ${folder.url}, because ${reason}.`);
  const state = await format.latest(options);
  // This throws for a table that Varve must not change.
  state.writeLayout();
  await format.assertPermitted?.("vacuum", options);
  if (state.definition.properties["gc.enabled"]?.toLowerCase() === "false")
    throw refusal("gc.enabled is false, so another table may use its files");

  const [data, metadata]: string[][] = [[], []];
  for await (const { path } of folder.list("", options)) {
    if (METADATA.test(path)) metadata.push(path);
    else if (DATA.test(path) && !INNER_TABLE.test(path)) data.push(path);
    else throw refusal(`it also holds ${path}, which is not the table's. Move that first`);
  }
  // The metadata goes last, so that a purge that stops among the data files can be run again.
  await folder.delete(data, options);
  await folder.delete(metadata, options);
}
