import { isVarveError, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { TableContext } from "../../engine/run-transaction.js";
import type {
  FastForwardResult,
  Ref,
  RefKind,
  TableMaintenance,
} from "../../format/table-maintenance.js";
import type { StateSelector } from "../../format/table-format.js";
import { checkChoice, checkOptions } from "../../runtime/options.js";
import { withPinnedVersion } from "./pin-version.js";

const MAX_NAME_BYTES = 80;

export interface RefOptions {
  /** Checks, but changes nothing. */
  dryRun?: boolean;
  signal?: AbortSignal;
}

export async function listRefs(
  maintenance: TableMaintenance,
  options: RequestOptions,
): Promise<Ref[]> {
  checkOptions("refs", options, ["signal"]);
  return (await maintenance.refs(options)).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Repeating a call that succeeded is no error, so one whose reply was lost can be made again. */
export async function createRef(
  context: TableContext,
  maintenance: TableMaintenance,
  { name, kind, at }: { name: string; kind: RefKind; at?: StateSelector },
  options: RefOptions,
): Promise<Ref> {
  const request = begin(`Creating a ${kind}`, context, options);
  checkName(name, kind);
  const { format } = context;
  const state = await (at ? format.stateAt(at, request) : format.latest(request));
  maintenance.checkRef(name, kind, state);
  const { version, snapshotId } = state;
  const wanted = { name, kind, version, ...(snapshotId !== undefined && { snapshotId }) };

  async function exists(): Promise<boolean> {
    const found = await maintenance.findRef(name, request);
    if (!found) return false;
    const same = found.version === version && found.snapshotId === snapshotId;
    if (same && found.kind === kind) return true;
    throw new VarveError(
      "REF_EXISTS",
      `The table already has a ${found.kind} "${name}", at version ${found.version}. Drop it first, or choose another name.`,
      { details: { name, version: found.version } },
    );
  }

  if (await exists()) return wanted;
  await withPinnedVersion(
    format,
    maintenance,
    { name: `create ${kind} ${name}`, state },
    options,
    async () => {
      if (options.dryRun || (await maintenance.createRef(name, kind, state, request))) return;
      if (await exists()) return;
      throw new VarveError(
        "COMMIT_CONFLICT",
        `Another process created or dropped "${name}" at the same time. Try again.`,
      );
    },
  );
  return wanted;
}

/** Resolves to the ref as it was, with version -1 if its record was damaged. */
export async function dropRef(
  context: TableContext,
  maintenance: TableMaintenance,
  { name, kind }: { name: string; kind: RefKind },
  options: RefOptions,
): Promise<Ref> {
  const request = begin(`Dropping a ${kind}`, context, options);
  checkName(name, kind);
  const found = await maintenance.findRef(name, request).catch((error: unknown) => {
    if (isVarveError(error, "CORRUPT_FILE")) return { name, kind, version: -1 };
    throw error;
  });
  if (found?.kind !== kind) {
    const hint = found ? ` It has a ${found.kind} of that name.` : "";
    throw new VarveError("REF_NOT_FOUND", `The table has no ${kind} "${name}".${hint}`, {
      details: { name },
    });
  }
  if (!options.dryRun) await maintenance.dropRef(found, request);
  return found;
}

/** Moves `branch` up to the tag or branch `to`. */
export async function fastForward(
  context: TableContext,
  maintenance: TableMaintenance,
  { branch, to }: { branch: string; to: string },
  options: RefOptions,
): Promise<FastForwardResult> {
  begin("fastForward", context, options);
  checkName(branch, "branch");
  checkName(to, "branch");
  return maintenance.fastForward(branch, to, options);
}

function begin(call: string, context: TableContext, options: RefOptions): RequestOptions {
  checkOptions(call, options, ["dryRun", "signal"]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  if (!options.dryRun) context.assertWritable();
  return { signal: options.signal };
}

function checkName(name: string, kind: RefKind): void {
  const isPlain = typeof name === "string" && name !== "" && name === name.trim();
  if (isPlain && Buffer.byteLength(name) <= MAX_NAME_BYTES && !/[\p{Cc}\p{Cs}]/u.test(name)) return;
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${JSON.stringify(name)} cannot name a ${kind}. Give 1 to ${MAX_NAME_BYTES} bytes of text, without control characters or spaces at either end.`,
  );
}
