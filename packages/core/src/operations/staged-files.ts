import { createHash } from "node:crypto";
import { types } from "node:util";
import { VarveError } from "#errors";
import type { WrittenFile } from "../format/data-file.js";
import { sumOf } from "../runtime/sum-of.js";

const FORMAT_VERSION = 1;

/** Rows that are stored but not committed. It survives `JSON.stringify`, so it can go to another process. */
export interface StagedFiles {
  readonly formatVersion: number;
  readonly rows: number;
  readonly bytes: number;
  /** Opaque, as is `checksum`. */
  readonly content: string;
  readonly checksum: string;
}

export interface Staged {
  readonly tableId: string;
  readonly version: number;
  /** How many staged parts the table had taken at that version. Older messages lack it. */
  readonly partsCommitted?: number;
  readonly rules: string;
  readonly columns: readonly string[];
  readonly layout: readonly string[];
  readonly partitionBy: readonly string[];
  readonly files: readonly WrittenFile[];
}

const checksumOf = (content: string) => createHash("sha256").update(content).digest("base64url");

/** Tags the scalars that JSON cannot hold. */
function tagged(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  if (typeof value === "bigint") return { $long: String(value) };
  if (types.isUint8Array(value)) return { $bytes: Buffer.from(value).toString("base64") };
  if (Object.is(value, -0)) return { $float: "-0" };
  return typeof value === "number" && !Number.isFinite(value) ? { $float: String(value) } : value;
}

function untagged(_key: string, value: Record<string, string | undefined> | null): unknown {
  if (value?.$long !== undefined) return BigInt(value.$long);
  if (value?.$bytes !== undefined) return new Uint8Array(Buffer.from(value.$bytes, "base64"));
  return value?.$float === undefined ? value : Number(value.$float);
}

export function encodeStaged(staged: Staged): StagedFiles {
  const content = JSON.stringify(staged, tagged);
  return {
    formatVersion: FORMAT_VERSION,
    rows: sumOf(staged.files, ({ rowCount }) => rowCount),
    bytes: sumOf(staged.files, ({ size }) => size),
    content,
    checksum: checksumOf(content),
  };
}

export function decodeStaged(description: StagedFiles): Staged {
  const { formatVersion, content, checksum } = description ?? {};
  if (formatVersion > FORMAT_VERSION) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `These files were staged in format ${formatVersion}, by a newer Varve. Upgrade to commit them.`,
    );
  }
  if (typeof content !== "string" || checksum !== checksumOf(content)) {
    throw new VarveError("INVALID_ARGUMENT", "commitStaged takes what stage returned, unchanged.");
  }
  return JSON.parse(content, untagged) as Staged;
}
