import { isVarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { TableView } from "../../engine/deleted-rows.js";
import type { TableContext } from "../../engine/run-transaction.js";
import type { DataFile } from "../../format/data-file.js";
import { faultOf, type Fault } from "../../format/fault.js";
import { openDataFile } from "../../format/file-formats.js";
import type { TableMaintenance } from "../../format/table-maintenance.js";
import type { TableFormat } from "../../format/table-format.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import { checkChoice, checkOptions } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { settings } from "../../runtime/settings.js";
import { RowVerifier } from "./verify-rows.js";

const CONCURRENT_FILES = 16;

export interface VerifyOptions extends LongCallOptions {
  /** Also reads every row, and checks statistics and constraints against them. */
  deep?: boolean;
}

export interface VerifyResult {
  /** The version that was checked, or -1 if the log is too damaged to tell. */
  version: number;
  ok: boolean;
  filesChecked: number;
  /** 0 unless the check was deep. */
  rowsChecked: number;
  faults: Fault[];
}

/** Damage is reported in the result. Only a failure to look, such as denied access, is thrown. */
export async function verify(
  { format }: TableContext,
  maintenance: TableMaintenance,
  options: VerifyOptions,
): Promise<VerifyResult> {
  checkOptions("verify", options, ["deep", "signal", "onProgress"]);
  checkChoice("deep", options.deep, [true, false]);
  const first = await examine(format, maintenance, options);
  if (first.ok || first.version < 0) return first;
  const head = await format.latest({ signal: options.signal }).catch(() => undefined);
  if ((head?.version ?? first.version) === first.version) return first;
  // The table moved on, so vacuum may have taken the files that seemed lost. Real damage shows again.
  const second = await examine(format, maintenance, options);
  const seen = new Set(first.faults.map(({ message }) => message));
  const faults = second.faults.filter(({ message }) => seen.has(message));
  return { ...second, ok: faults.length === 0, faults };
}

async function examine(
  format: TableFormat,
  maintenance: TableMaintenance,
  options: VerifyOptions,
): Promise<VerifyResult> {
  const { signal, onProgress } = options;
  const result = { version: -1, filesChecked: 0, rowsChecked: 0 };
  const faults = new Map<string, Fault>();
  const note = (fault: Fault) => faults.has(fault.message) || faults.set(fault.message, fault);
  try {
    const state = await format.latest({ signal });
    result.version = state.version;
    for await (const fault of maintenance.faults(state, { signal, deep: options.deep }))
      note(fault);

    const view = { folder: format.folder, state };
    const { files } = await state.planFiles(undefined, { signal });
    const rows = options.deep ? new RowVerifier(view) : undefined;
    const check = async (file: DataFile) => {
      const found = await fileFaults(view, file, { signal });
      return found.length > 0 || !rows ? found : rows.faultsIn(file, { signal });
    };
    for await (const found of mapOrdered(
      files,
      rows ? settings().workers + 1 : CONCURRENT_FILES,
      check,
    )) {
      found.forEach(note);
      const done = ++result.filesChecked;
      onProgress?.({ phase: "verifying", unit: "files", done, total: files.length });
    }
    result.rowsChecked = rows?.rowsRead ?? 0;
    const checked = new Set(await maintenance.filesOf(state, { signal }));
    for await (const fault of refFaults(format, maintenance, checked, { signal })) note(fault);
  } catch (error) {
    note(faultOf("log", error));
  }
  return { ...result, ok: faults.size === 0, faults: [...faults.values()] };
}

async function fileFaults(
  { folder, state }: TableView,
  file: DataFile,
  options: RequestOptions,
): Promise<Fault[]> {
  const { path } = file;
  const faults: Fault[] = [];
  const add = (kind: Fault["kind"], text: string) =>
    faults.push({ kind, path, message: `${path} ${text}.` });
  let kind: Fault["kind"] = "file";
  try {
    const size = (await folder.head(path, options))?.size;
    if (size === undefined) return [{ kind, path, message: `${path} is missing.` }];
    if (size !== file.size) add(kind, `has ${size} bytes, but the table recorded ${file.size}`);
    const { rowCount } = await openDataFile(folder, { format: file.format, path, size }, options);
    if (file.rowCount !== undefined && file.rowCount !== rowCount) {
      add(kind, `holds ${rowCount} rows, but the table recorded ${file.rowCount}`);
    }
    if (file.deleteFileCount === 0) return faults;
    kind = "deletes";
    const last = (await state.readDeletes(file, options)).positions?.at(-1) ?? -1;
    if (last >= rowCount) add(kind, `holds ${rowCount} rows, but row ${last} is marked as deleted`);
  } catch (error) {
    faults.push(faultOf(kind, error, path));
  }
  return faults;
}

/** A tag or branch promises that its version can be read. */
async function* refFaults(
  format: TableFormat,
  maintenance: TableMaintenance,
  checked: Set<string>,
  options: RequestOptions,
): AsyncGenerator<Fault> {
  for (const { name, kind } of await maintenance.refs(options)) {
    try {
      const files = await maintenance.filesOf(
        await format.stateAt({ ref: name }, options),
        options,
      );
      const paths = [...files].filter((path) => !checked.has(path));
      const check = async (path: string) => ({
        path,
        found: await format.folder.head(path, options),
      });
      for await (const { path, found } of mapOrdered(paths, CONCURRENT_FILES, check)) {
        if (found) checked.add(path);
        else
          yield {
            kind: "ref",
            path,
            message: `The ${kind} "${name}" needs ${path}, which is missing.`,
          };
      }
    } catch (error) {
      if (isVarveError(error, "REF_NOT_FOUND")) continue;
      const fault = faultOf("ref", error);
      yield { ...fault, message: `The ${kind} "${name}" cannot be read. ${fault.message}` };
    }
  }
}
