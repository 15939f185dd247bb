import { VarveError } from "#errors";
import { NO_TXN_VERSION, type AppTransaction } from "../format/change-set.js";
import { asArray, checkOptions } from "../runtime/options.js";

/** An application's progress, such as an offset. A write whose `version` is stored already is skipped. */
export interface Txn {
  appId: string;
  version: bigint | number;
  /** Write only if this is the app's stored version; `null` if it must have none. */
  expected?: bigint | number | null;
}

function toLong(name: string, value: unknown): bigint {
  const isInteger = typeof value === "bigint" || Number.isSafeInteger(value);
  const long = isInteger ? BigInt(value as bigint | number) : undefined;
  if (long === undefined || BigInt.asIntN(64, long) !== long || long === NO_TXN_VERSION) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${name} must be a 64-bit integer above -2^63, not ${String(value)}.`,
    );
  }
  return long;
}

export function parseTxns(input: Txn | readonly Txn[] | undefined): AppTransaction[] {
  const appIds = new Set<string>();
  return asArray(input).map((txn) => {
    checkOptions("txn", txn, ["appId", "version", "expected"]);
    const { appId } = txn;
    if (typeof appId !== "string" || appId === "" || !appId.isWellFormed() || appIds.has(appId)) {
      throw new VarveError("INVALID_ARGUMENT", "Each txn needs an appId of its own, as text.");
    }
    appIds.add(appId);
    const version = toLong("txn.version", txn.version);
    const expected = txn.expected == null ? txn.expected : toLong("txn.expected", txn.expected);
    if (expected != null && version <= expected) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `The version of "${appId}" (${version}) must be above the expected one (${expected}).`,
      );
    }
    return { appId, version, expected };
  });
}

type Verdict = "new" | "replay" | "mismatch";

function classify({ version, expected }: AppTransaction, stored: bigint | undefined): Verdict {
  if (expected === undefined) return stored !== undefined && stored >= version ? "replay" : "new";
  if (stored === version) return "replay";
  return (stored ?? null) === expected ? "new" : "mismatch";
}

/**
 * Whether a write was committed before. It must be new, or a replay, for all of its apps alike:
 * anything between would double some rows or lose others.
 */
export function isReplay(
  txns: readonly AppTransaction[],
  stored: readonly (bigint | undefined)[],
): boolean {
  const verdicts = txns.map((txn, index) => classify(txn, stored[index]));
  if (verdicts.every((verdict) => verdict === "new")) return false;
  if (verdicts.every((verdict) => verdict === "replay")) return true;
  const apps = txns
    .map(({ appId, version, expected }, index) => ({
      appId,
      version,
      expected,
      stored: stored[index] ?? null,
    }))
    .filter((_, index) => verdicts[index] !== "new");
  const list = apps.map(({ appId, version, expected, stored }) => {
    const wanted = expected === undefined ? `below ${version}` : (expected ?? "none");
    return `"${appId}" is at ${stored ?? "none"}, expected ${wanted}`;
  });
  throw new VarveError(
    "TXN_MISMATCH",
    `Nothing was committed: ${list.join("; ")}. Resume from the stored versions.`,
    { details: { apps } },
  );
}
