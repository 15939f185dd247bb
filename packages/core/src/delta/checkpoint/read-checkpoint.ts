/**
 * Reads a checkpoint of any kind: classic, multi-part, or V2 in Parquet or JSON with sidecars. The
 * actions that describe the table are read at once; files and tombstones when they are first needed.
 */
import { isVarveError } from "#errors";
import { readRequired, type Folder, type RequestOptions } from "#storage";
import type { Batch, StructColumn } from "../../columns/column.js";
import type { Statistics } from "../../expression/statistics.js";
import { openParquet, type ParquetFile } from "../../parquet/parquet-file.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { childFields, field, structType } from "../../schema/data-types.js";
import { fieldAt } from "../../schema/lookup.js";
import type { Field } from "../../schema/types.js";
import { decodeLogPath } from "../files/file-paths.js";
import type { FileSource } from "../files/file-set.js";
import { groupActions, type Action, type Actions, type AddAction } from "../log/actions.js";
import type { SidecarAction } from "../log/actions.js";
import { checkAction, parseActions } from "../log/commit-file.js";
import type { ListedCheckpoint } from "../log/listing.js";
import { corruptLog } from "../log/log-errors.js";
import { SIDECAR_FOLDER } from "../log/log-paths.js";
import { Lazy } from "../../runtime/mutex.js";
import { jsonReader } from "./action-columns.js";
import { collectAdds, lacksStatistics } from "./checkpoint-adds.js";
import { ADD_TYPE, REMOVE_FIELD, TABLE_FIELDS, V2_FIELDS } from "./checkpoint-schema.js";

const CONCURRENCY = 4;

export interface Checkpoint extends ListedCheckpoint {
  /** The actions that describe the table and not its files. */
  readonly actions: Actions;
  /** Relative to the table's folder. */
  readonly sidecarPaths: readonly string[];
  readonly contents: FileSource;
}

interface Part {
  readonly path: string;
  readonly size?: number;
}

export async function readCheckpoint(
  folder: Folder,
  listed: ListedCheckpoint,
  options?: RequestOptions,
): Promise<Checkpoint> {
  const [{ path }] = listed.files;
  const isJson = path.endsWith(".json");
  const actions = isJson
    ? parseActions((await readRequired(folder, path, options)).bytes, path)
    : groupActions(await readRows(folder, listed.files, [...TABLE_FIELDS, ...V2_FIELDS], options));
  if (!actions.protocol || !actions.metadata) {
    throw corruptLog(path, `the ${actions.protocol ? "metaData" : "protocol"} action is missing`);
  }
  const sidecars = actions.sidecars.map(sidecarPart);
  const parts = [...(isJson ? [] : listed.files), ...sidecars];
  // `concat` is slow in a process that has loaded apache-arrow, which defines `Symbol.isConcatSpreadable`.
  const adds = new Lazy(async (signal) => {
    const stored = await readAdds(folder, parts, { signal });
    return actions.adds.length === 0 ? stored : [...actions.adds, ...stored];
  });
  const removes = new Lazy(async (signal) => {
    const rows = await readRows(folder, parts, [REMOVE_FIELD], { signal });
    return actions.removes.concat(groupActions(rows).removes);
  });
  return {
    ...listed,
    actions,
    sidecarPaths: sidecars.map((sidecar) => sidecar.path),
    contents: { adds: (signal) => adds.get(signal), removes: (signal) => removes.get(signal) },
  };
}

/** Sidecars always lie in the table's own sidecar folder, so only the name in a path counts. */
function sidecarPart(sidecar: SidecarAction): Part {
  const name = decodeLogPath(sidecar.path).split(/[/\\]/).at(-1)!;
  if (/^\.*$/.test(name)) throw corruptLog(sidecar.path, "a checkpoint gives this as a sidecar");
  return { path: SIDECAR_FOLDER + name, size: sidecar.sizeInBytes ?? undefined };
}

async function readAdds(folder: Folder, parts: readonly Part[], options: RequestOptions) {
  const read = await mapParts(folder, parts, options, async (file) => {
    const parsed = fieldAt(file.fields, ["add", "stats_parsed"]);
    // Statistics as a struct are slow to read, and needed only where the text is absent.
    if (!parsed || fieldAt(file.fields, ["add", "stats"])) {
      const batches = await readBatches(file, [field("add", ADD_TYPE)], options);
      if (!parsed || !batches.some(({ columns }) => lacksStatistics(columns[0] as StructColumn))) {
        return batches;
      }
    }
    return readBatches(file, [field("add", structType([...ADD_TYPE.fields, parsed]))], options);
  });
  const adds: AddAction[] = [];
  for (const { path, batch } of read) collectAdds(batch.columns[0] as StructColumn, path, adds);
  return adds;
}

async function readRows(
  folder: Folder,
  parts: readonly Part[],
  fields: readonly Field[],
  options: RequestOptions = {},
): Promise<Action[]> {
  const actions: Action[] = [];
  const read = await mapParts(folder, parts, options, (file) => readBatches(file, fields, options));
  for (const { path, batch } of read) {
    batch.columns.forEach((column, index) => {
      const { name } = batch.fields[index];
      const readJson = jsonReader(column);
      for (let row = 0; row < column.length; row++) {
        if (column.valid?.[row] === 0) continue;
        const action = { [name]: readJson(row) } as Action;
        // The validator does not accept bigint values.
        const txn = action.txn && { ...action.txn, version: Number(action.txn.version) };
        checkAction(txn ? { txn } : action, path, "a row");
        actions.push(action);
      }
    });
  }
  return actions;
}

/**
 * Tests an action's first member, which is always a required one. Adds are most rows, so they are
 * never skipped.
 */
function mayHold(statistics: Statistics, { name, type }: Field): boolean {
  return (
    name === "add" || statistics.bounds([name, childFields(type)[0].name])?.hasValues !== false
  );
}

async function readBatches(
  file: ParquetFile,
  fields: readonly Field[],
  { signal }: RequestOptions,
): Promise<Batch[]> {
  const stored = fields.filter(({ name }) => fieldAt(file.fields, [name]));
  const projection = file.project(stored, { matchBy: "name" });
  const wanted = [...file.rowGroups.keys()].filter((group) =>
    stored.some((action) => mayHold(projection.statistics(group), action)),
  );
  const groups = await mapConcurrently(wanted, CONCURRENCY, (group) =>
    projection.read(group, { signal }),
  );
  return groups.flat().map(({ batch }) => batch);
}

async function mapParts(
  folder: Folder,
  parts: readonly Part[],
  { signal }: RequestOptions,
  read: (file: ParquetFile) => Promise<Batch[]>,
): Promise<{ path: string; batch: Batch }[]> {
  const all = await mapConcurrently(parts, CONCURRENCY, async ({ path, size }) => {
    try {
      const batches = await read(await openParquet(folder, path, { size, signal }));
      return batches.map((batch) => ({ path, batch }));
    } catch (cause) {
      if (!isVarveError(cause, "CORRUPT_FILE", "SCHEMA_MISMATCH", "INVALID_VALUE")) throw cause;
      throw corruptLog(path, `the checkpoint cannot be read (${cause.message})`, cause);
    }
  });
  return all.flat();
}
