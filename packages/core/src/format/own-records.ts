/**
 * The small JSON records that Varve keeps under `_varve/`: tags, leases and consumer positions.
 * Each carries a format version, so that an older Varve refuses a newer record by name.
 */
import { VarveError } from "#errors";
import { fromUtf8, toUtf8 } from "#storage";

/** How one kind of record is stored. */
export interface RecordFormat<Content> {
  /** What messages call it, such as "tag". */
  readonly name: string;
  /** The member that holds the format version. */
  readonly versionKey: string;
  /** The version that is written, and the highest that is read. */
  readonly version: number;
  /** A sentence that tells the user what to do about a damaged record. */
  readonly remedy: string;
  isValid(record: Partial<Record<keyof Content, unknown>>): boolean;
}

export function encodeRecord(format: RecordFormat<never>, content: object): Uint8Array {
  return toUtf8(`${JSON.stringify({ [format.versionKey]: format.version, ...content })}\n`);
}

/** @throws UNSUPPORTED_FEATURE for a record in a newer format, and CORRUPT_FILE for a damaged one. */
export function decodeRecord<Content>(
  format: RecordFormat<Content>,
  bytes: Uint8Array,
  path: string,
): Content {
  const { name, remedy } = format;
  const details = { path };
  const damaged = (cause?: unknown) =>
    new VarveError("CORRUPT_FILE", `The ${name} in ${path} is damaged. ${remedy}`, {
      cause,
      details,
    });
  let record: Record<PropertyKey, unknown>;
  try {
    record = Object(JSON.parse(fromUtf8(bytes))) as typeof record;
  } catch (cause) {
    throw damaged(cause);
  }
  const version = record[format.versionKey];
  if (typeof version === "number" && version > format.version) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `The ${name} in ${path} has format version ${version}, and only a newer Varve reads format ${version}. Upgrade Varve.`,
      { details },
    );
  }
  if (typeof version !== "number" || !format.isValid(record)) throw damaged();
  return record as Content;
}

/** A user's name as a file name. Capitals are escaped too, because some disks ignore case. */
export function escapeName(name: string): string {
  return name.replace(/[^a-z0-9_-]+/g, (text) =>
    Buffer.from(text).toString("hex").replace(/../g, "%$&"),
  );
}
