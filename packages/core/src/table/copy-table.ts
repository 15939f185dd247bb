import { isVarveError, VarveError } from "#errors";
import type { Folder, ObjectStore, StorageOptions } from "#storage";
import { runTransaction } from "../engine/run-transaction.js";
import { withPin } from "../engine/version-floor.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import { clearJournal } from "../operations/copy/copy-journal.js";
import { Copy, type CopyMetrics } from "../operations/copy/copy.js";
import { rulesFingerprint } from "../operations/new-rows.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { copyDefinition, SOURCE_PROPERTY } from "./copy-definition.js";
import { createTable, type NewTableOptions } from "./create-table.js";
import { findTable, FORMAT_NAMES, newFormat, type FormatName } from "./formats.js";
import { OpenTable } from "./open-table.js";
import { splitPointInTime, type PointInTime } from "./point-in-time.js";
import type { Table } from "./table.js";

/** A path or URL, or a name in a catalog. */
export type CopyTarget =
  | string
  | {
      /** A `Catalog`, of which a copy needs only this much. */
      catalog: {
        readonly formats: readonly FormatName[];
        openTable(namespace: string | readonly string[], name: string): Promise<Table>;
        createTable(
          namespace: string | readonly string[],
          name: string,
          options: Omit<NewTableOptions, "storage">,
        ): Promise<Table>;
      };
      namespace: string | readonly string[];
      name: string;
    };

export interface CopyOptions extends PointInTime, LongCallOptions {
  /** The format of a new copy. By default it is the source's. */
  format?: FormatName;
  /** For Iceberg. By default it is the source's, or the least that holds the columns from 2 on. */
  formatVersion?: 1 | 2 | 3;
  /** Credentials for the target's store, or a store of your own. */
  storage?: StorageOptions | ObjectStore;
  /** Also compares the rows that were copied before with their source, and repairs what differs. */
  deep?: boolean;
  /** Undoes what others have written to the copy, where that would otherwise be an error. */
  discardChanges?: boolean;
}

export interface CopyResult {
  sourceVersion: number;
  /** The copy's location, format and version. */
  url: string;
  format: FormatName;
  version: number;
  /** False if the copy was up to date. */
  committed: boolean;
  /** Where the copy's definition differs from the source's, such as a constraint that it cannot hold. */
  differences: string[];
  metrics: CopyMetrics;
}

const OPTIONS = ["format", "formatVersion", "storage", "deep", "discardChanges"];

export async function copyTable(
  context: OpenTable,
  target: CopyTarget,
  options: CopyOptions,
): Promise<CopyResult> {
  const { selector, rest } = splitPointInTime(options);
  checkOptions("copyTo", rest, [...OPTIONS, "signal", "onProgress"]);
  checkChoice("format", options.format, FORMAT_NAMES);
  checkChoice("formatVersion", options.formatVersion, [1, 2, 3]);
  checkChoice("deep", options.deep, [true, false]);
  checkChoice("discardChanges", options.discardChanges, [true, false]);
  if (typeof target !== "string" && !target?.catalog) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "copyTo needs a path, a URL or { catalog, namespace, name }.",
    );
  }
  const { format, access } = context;
  const { signal } = options;
  const state = await (selector ? format.stateAt(selector, { signal }) : format.latest({ signal }));
  const run = () => copyState(context, state, target, options);
  if (access.readOnly) return run();
  // Without the pin, a vacuum of the source can make the copy fail, but never make it wrong.
  const place = { folder: format.folder, tolerates: (error: unknown) => isVarveError(error) };
  const { version, snapshotId } = state;
  return withPin(place, { name: "copy", version, snapshotId, onwards: false }, run);
}

async function copyState(
  context: OpenTable,
  state: TableState,
  target: CopyTarget,
  options: CopyOptions,
): Promise<CopyResult> {
  const { signal, onProgress, deep, discardChanges } = options;
  const { name, folder } = context.format;
  const place = await placeOf(target, context, options);
  const current = await place.existing?.latest({ signal });
  if (current) requireOwnCopy(place.existing!, current, state, options);

  const format = place.existing?.name ?? options.format ?? place.formatLike(name);
  const { files } = await state.planFiles(undefined, { signal });
  const { definition, differences } = await copyDefinition(
    { name, folder, state, files },
    { format, formatVersion: options.formatVersion, copy: current },
  );
  const start = current
    ? { table: place.existing!, base: current }
    : await place.start(format, definition);
  requireOwnCopy(start.table, start.base, state, options);

  const source = { folder, state };
  const copy = new Copy({ source, target: start.table, definition, deep, discardChanges });
  const { version, committed } = await runTransaction(
    new OpenTable(start.table, { ...context.access, readOnly: false }),
    copy,
    { base: start.base, signal, onProgress },
  );
  await clearJournal(start.table.folder).catch((error: unknown) => {
    context.warn("The copy is complete, but its journal could not be deleted", error);
  });
  const { url } = start.table.folder;
  const metrics = copy.counts;
  differences.push(...copy.differences);
  return { sourceVersion: state.version, url, format, version, committed, differences, metrics };
}

interface Place {
  readonly existing: TableFormat | undefined;
  /** The format for a copy of a table in `format`. */
  formatLike(format: FormatName): FormatName;
  /** Gives the state on which the first copy is committed. */
  start(
    format: FormatName,
    definition: TableDefinition,
  ): Promise<{ table: TableFormat; base: TableState }>;
}

async function placeOf(
  target: CopyTarget,
  { format: source, user }: OpenTable,
  { storage, signal }: CopyOptions,
): Promise<Place> {
  const started = async (table: TableFormat) => ({ table, base: await table.latest({ signal }) });
  if (typeof target !== "string") {
    const { catalog, namespace, name } = target;
    const found = await catalog.openTable(namespace, name).catch((error: unknown) => {
      if (!isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    });
    return {
      existing: found?.context.format,
      formatLike: (format) => (catalog.formats.includes(format) ? format : catalog.formats[0]),
      async start(format, definition) {
        const spec = { ...definition, format, user, signal };
        return started((await catalog.createTable(namespace, name, spec)).context.format);
      },
    };
  }
  const { folder, format: existing } = await findTable(target, { storage, signal });
  if (!existing) refuseNesting(source.folder, folder);
  return {
    existing,
    formatLike: (format) => format,
    async start(format, definition) {
      const table = await newFormat(folder, format);
      const [base, again] = [table.draft(definition), table.draft(definition)];
      if (rulesFingerprint(base) === rulesFingerprint(again)) return { table, base };
      // Column mapping names columns at random, and a run that resumes must find the same names.
      await createTable(
        table,
        { ...definition, user, signal },
        { rows: undefined, ifExists: "fail" },
      );
      return started(table);
    },
  };
}

function refuseNesting({ url: source }: Folder, { url: target }: Folder): void {
  if (!`${target}/`.startsWith(`${source}/`) && !source.startsWith(`${target}/`)) return;
  throw new VarveError(
    "INVALID_ARGUMENT",
    `One of ${source} and ${target} lies inside the other. Give the copy a folder of its own.`,
  );
}

function requireOwnCopy(
  { name, folder }: TableFormat,
  copy: TableState,
  source: TableState,
  { format = name }: CopyOptions,
): void {
  const problem =
    (copy.definition.properties[SOURCE_PROPERTY] !== source.tableId &&
      "it is no copy of this table") ||
    (format !== name && `its format is ${name}`);
  if (!problem) return;
  throw new VarveError(
    "TABLE_EXISTS",
    `There is a table at ${folder.url}, and ${problem}. Nothing was changed. Copy to another place.`,
  );
}
