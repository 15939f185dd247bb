import * as core from "#core";
import type { Status } from "../output/status.js";
import type { OpenFlags } from "./common-options.js";
import { usageError } from "./failure.js";
import type { Io } from "./io.js";
import { storageOptions } from "./storage-options.js";

/** Reaches the tables that a command line names: by path or URL, or in a catalog. */
export class Tables {
  /** For every call that opens or creates a table by its location. */
  readonly access: Pick<core.OpenOptions, "storage" | "signal" | "onWarning">;
  readonly storage: core.StorageOptions;
  readonly catalog: core.Catalog | undefined;

  constructor(
    private readonly flags: OpenFlags,
    { env, signal }: Io,
    status: Status,
  ) {
    this.storage = storageOptions(flags.storageOption);
    const onWarning = (warning: Error) => status.warn(warning.message);
    this.access = { storage: this.storage, signal, onWarning };
    this.catalog = catalogOf(flags, env, this.storage);
  }

  /** With a catalog, `sales.orders` is in it, and whatever has a slash or no dot is a location. */
  inCatalog(table: string): { namespace: string[]; name: string } | undefined {
    const unquoted = table.replace(/`[^`]*`/g, "_");
    if (!this.catalog || /[/\\:]/.test(unquoted) || !/^[^.].*\../.test(table)) return undefined;
    const path = core.parsePath(table);
    return { namespace: path.slice(0, -1), name: path.at(-1)! };
  }

  open(table: string): Promise<core.Table> {
    const { relocate, branch } = this.flags;
    const listed = this.inCatalog(table);
    if (!listed) return core.Table.open(table, { ...this.access, relocate, branch });
    const { signal, onWarning } = this.access;
    return this.catalog!.openTable(listed.namespace, listed.name, { branch, signal, onWarning });
  }

  /** What the library takes for `--positions`. */
  positions(url: string | undefined) {
    return url === undefined ? undefined : { url, storage: this.storage };
  }

  /** `undefined` if there is no such table yet, and a write may create it. */
  async find(table: string): Promise<core.Table | undefined> {
    try {
      return await this.open(table);
    } catch (error) {
      const canCreate = this.flags.branch === undefined;
      if (canCreate && core.isVarveError(error, "TABLE_NOT_FOUND")) return undefined;
      throw error;
    }
  }
}

export function catalogOf(flags: OpenFlags, env: Io["env"], storage: core.StorageOptions) {
  const url = flags.catalog ?? env.VARVE_CATALOG_URL;
  if (!url) {
    if (flags.warehouse !== undefined) throw usageError("--warehouse needs --catalog.");
    if (flags.sigv4 !== undefined) throw usageError("--sigv4 needs --catalog.");
    return undefined;
  }
  // A variable that was set for one kind of catalog must not get in the way of another.
  const isRest = /^https?:/i.test(url);
  const isUnity = /^unity\+/i.test(url);
  return core.catalogFromUrl(url, {
    warehouse: flags.warehouse ?? ((!isUnity && env.VARVE_CATALOG_WAREHOUSE) || undefined),
    sigv4: flags.sigv4 ?? ((isRest && env.VARVE_CATALOG_SIGV4) || undefined),
    ...((isRest || isUnity) && authOf(env)),
    storage,
  });
}

function authOf(env: Io["env"]): core.CatalogOptions {
  const { VARVE_CATALOG_CLIENT_ID: clientId, VARVE_CATALOG_CLIENT_SECRET: clientSecret } = env;
  if (!clientId !== !clientSecret) {
    throw usageError("Set both VARVE_CATALOG_CLIENT_ID and VARVE_CATALOG_CLIENT_SECRET.");
  }
  const { VARVE_CATALOG_TOKEN_URL: tokenUrl, VARVE_CATALOG_SCOPE: scope } = env;
  return {
    token: env.VARVE_CATALOG_TOKEN || undefined,
    oauth: clientId && clientSecret ? { clientId, clientSecret, tokenUrl, scope } : undefined,
  };
}
