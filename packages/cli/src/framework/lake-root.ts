/** What `tables`, `maintain` and `report` share: their ROOT, and their exit code. */
import { existsSync } from "node:fs";
import { Option } from "commander";
import type { Catalog, Lake, LakeError } from "#core";
import { errorKind, VarveError, type ErrorKind } from "#errors";
import { countOf } from "../output/units.js";
import type { OpenFlags } from "./common-options.js";
import { OutputClosed, usageError } from "./failure.js";
import type { Session } from "./session.js";
import { repeated } from "./values.js";

const CATALOG_URL =
  /^(?:jdbc:)?(?:https?|unity\+https?|glue|thrift|postgres(?:ql)?(?:\+\w+)?|sqlite):/i;
/** The order in which one table's failure outweighs another's. */
const GRAVEST_FIRST: ErrorKind[] = ["unknown-outcome", "corrupt", "refused", "usage", "retryable"];

export interface LakeFlags extends OpenFlags {
  exclude?: string[];
}

export const ROOT_ARGUMENT = {
  "[root]": "a folder, a bucket prefix, a catalog's URL or one table; with --catalog, a namespace",
};

export const excludeOption = new Option(
  "--exclude <glob>",
  "leave out the tables, folders or namespaces of this name; repeatable",
).argParser(repeated);

/** Gives the lake, and the flags with which another command reaches its tables. */
export async function openLake(
  session: Session,
  root: string | undefined,
  flags: LakeFlags,
): Promise<{ lake: Lake; accessFlags: string[] }> {
  const [{ Lake }, { catalogOf }] = await Promise.all([import("#core"), import("./tables.js")]);
  const { env } = session.io;
  const { catalog, storage, access } = session.tables;
  const shared = { exclude: flags.exclude, onWarning: access.onWarning };
  const inCatalog = (catalog: Catalog, url: string, namespace?: string) => ({
    lake: new Lake(catalog, { ...shared, namespace }),
    accessFlags: ["--catalog", catalog.url + harmlessQuery(url), ...accessFlags(flags)],
  });
  if (root !== undefined && CATALOG_URL.test(root)) {
    if (flags.catalog !== undefined)
      throw usageError("Give the catalog once: as ROOT or as --catalog.");
    return inCatalog(catalogOf({ ...flags, catalog: root }, env, storage)!, root);
  }
  if (root !== undefined && (!catalog || /^\.|[/\\:]/.test(root.replace(/`[^`]*`/g, "_")))) {
    const lake = new Lake(root, { ...shared, storage, relocate: flags.relocate });
    return { lake, accessFlags: accessFlags({ storageOption: flags.storageOption }) };
  }
  if (!catalog) throw usageError("Give a folder, a bucket prefix or a catalog.");
  if (root !== undefined && flags.catalog === undefined && existsSync(root)) {
    throw usageError(
      `${root} may be the folder here, or a namespace in VARVE_CATALOG_URL. Write ./${root}, or give --catalog.`,
    );
  }
  return inCatalog(catalog, flags.catalog ?? env.VARVE_CATALOG_URL!, root);
}

/** The parameters of a catalog's URL that choose the catalog and its TLS, and are no secret. */
function harmlessQuery(url: string): string {
  const kept = url.match(/(?<=[?&])(?:catalog|ssl|sslmode|sslrootcert)=[^&]*/g);
  return kept ? `?${kept.join("&")}` : "";
}

function accessFlags({ storageOption = {}, warehouse, sigv4 }: OpenFlags): string[] {
  return [
    ...Object.entries(storageOption).flatMap(([key, value]) => [
      "--storage-option",
      // An endpoint may have been pasted with a password or a signature.
      `${key}=${value.replace(/(?<=:\/\/)[^/]*@|\?.*/gs, "")}`,
    ]),
    ...(warehouse === undefined ? [] : ["--warehouse", warehouse]),
    ...(sigv4 === undefined ? [] : ["--sigv4", sigv4]),
  ];
}

/** Waits for the output, and then fails as the gravest of the tables did, if any did. */
export async function finish(
  printing: Promise<void>,
  results: readonly { name: string; error: LakeError | null }[],
): Promise<void> {
  const failures = results.flatMap(({ name, error }) => (error ? [{ name, ...error }] : []));
  await printing.catch((error: unknown) => {
    // The exit code must report failures even if standard output was closed.
    if (failures.length === 0 || !(error instanceof OutputClosed)) throw error;
  });
  if (failures.length === 0) return;
  const gravity = ({ code }: LakeError) => GRAVEST_FIRST.indexOf(errorKind(code));
  const [{ code }] = failures.toSorted((a, b) => gravity(a) - gravity(b));
  const lines = failures.map(({ name, message }) => `  ${name}: ${message}`);
  throw new VarveError(
    // The command line was right, whatever a table made of its part in it.
    errorKind(code) === "usage" ? "UNSUPPORTED_FEATURE" : code,
    [`${countOf(failures.length, "table")} failed, and any others were served.`, ...lines].join(
      "\n",
    ),
  );
}
