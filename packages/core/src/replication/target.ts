import { isVarveError, VarveError } from "#errors";
import { openFolder } from "#storage";
import { isCatalog } from "../catalog/catalog.js";
import { asArray, checkOptions } from "../runtime/options.js";
import type { Schema } from "../schema/types.js";
import { createTable } from "../table/create-table.js";
import { rowChangeProperties } from "../table/formats.js";
import type { OpenTable } from "../table/open-table.js";
import { Table } from "../table/table.js";
import type { ReplicateOptions, ReplicationTarget } from "./options.js";
import { POSITION_APP } from "./stored-state.js";

export interface FirstCopy {
  readonly schema: Schema;
  readonly properties: Readonly<Record<string, string>>;
  readonly rows: unknown;
  readonly position: bigint;
}

/** Where the replicas are: below one folder, or in one namespace of a catalog. */
export interface Target {
  /** The same for every spelling of one place. */
  readonly id: string;
  find(name: string): Promise<OpenTable | undefined>;
  /** The table has the rows and the position, unless it can only be created empty. */
  create(name: string, copy: FirstCopy): Promise<{ table: OpenTable; isEmpty: boolean }>;
}

type Options = Omit<ReplicateOptions, "tables">;

export async function openTarget(target: ReplicationTarget, options: Options): Promise<Target> {
  if (typeof target === "string") return inFolder(target, options);
  checkOptions("The target", target, ["catalog", "namespace"]);
  if (isCatalog(target.catalog) && target.namespace) return inCatalog(target, options);
  throw new VarveError(
    "INVALID_ARGUMENT",
    "The target must be a folder, a URL, or { catalog, namespace }.",
  );
}

async function inFolder(root: string, options: Options): Promise<Target> {
  const { storage, signal, user, onWarning, format = "delta", formatVersion } = options;
  const access = { storage, signal, user, onWarning };
  const urlOf = (name: string) => `${root.replace(/\/+$/, "")}/${name}`;
  return {
    id: (await openFolder(root, storage)).url,
    find: (name) => ifFound(Table.open(urlOf(name), access)),
    async create(name, { schema, rows, position, ...copy }) {
      const properties = {
        ...rowChangeProperties(format),
        ...options.properties,
        ...copy.properties,
      };
      const txn = { appId: POSITION_APP, version: position };
      const definition = { ...access, format, formatVersion, schema, properties, txn };
      const { context, result } = await createTable(urlOf(name), definition, {
        rows,
        ifExists: "fail",
      });
      return { table: context, isEmpty: !result.committed };
    },
  };
}

function inCatalog(
  { catalog, namespace }: Exclude<ReplicationTarget, string>,
  options: Options,
): Target {
  const { signal, user, onWarning, format = catalog.formats[0], formatVersion } = options;
  const access = { signal, user, onWarning };
  return {
    id: JSON.stringify([catalog.url, asArray(namespace).join(".")]),
    find: (name) => ifFound(catalog.openTable(namespace, name, access)),
    async create(name, { schema, ...copy }) {
      const properties = {
        ...rowChangeProperties(format),
        ...options.properties,
        ...copy.properties,
      };
      await catalog.createNamespace(namespace, { ifNotExists: true, signal });
      const definition = { ...access, format, formatVersion, schema, properties };
      const { context } = await catalog.createTable(namespace, name, definition);
      return { table: context, isEmpty: true };
    },
  };
}

async function ifFound(opening: Promise<{ context: OpenTable }>): Promise<OpenTable | undefined> {
  try {
    return (await opening).context;
  } catch (error) {
    if (isVarveError(error, "TABLE_NOT_FOUND")) return undefined;
    throw error;
  }
}
